//! Where a broker is, and how to log in to it.

use std::fmt;
use std::net::{TcpStream, ToSocketAddrs};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::{ClientConfig, ClientConnection, RootCertStore};

use crate::{Error, Result};

/// It has no `Debug`, so that the password cannot be printed by mistake.
pub(crate) struct Endpoint {
    pub(super) host: String,
    port: u16,
    tls: Option<(Arc<ClientConfig>, ServerName<'static>)>,
    pub(super) user: Option<String>,
    pub(super) password: Option<String>,
    /// How long the broker may take to answer.
    pub patience: Duration,
    /// The longest frame, either way.
    pub most_frame_bytes: usize,
}

impl Endpoint {
    /// Over TLS the certificates in `ca_file` are trusted, or without it the system's.
    pub fn new(
        url: &str,
        ca_file: Option<&Path>,
        patience: Duration,
        most_frame_bytes: usize,
    ) -> Result<Self> {
        let (is_secure, host, port) = parse(url).map_err(|cause| {
            // The address is not repeated, as it may hold a password.
            Error::bad_input(format!("--broker {cause}"))
                .help("write stomp://HOST:PORT, or stomp+ssl://HOST:PORT for TLS")
        })?;
        if ca_file.is_some() && !is_secure {
            return Err(Error::bad_input("--ca-file is for TLS, and stomp:// is plain text")
                .help("write stomp+ssl://HOST:PORT"));
        }
        let name = || {
            ServerName::try_from(host.to_owned())
                .map_err(|_| Error::bad_input("--broker has no valid host name"))
        };
        let tls = if is_secure { Some((tls_config(ca_file)?, name()?)) } else { None };
        let host = host.to_owned();
        Ok(Self { host, port, tls, user: None, password: None, patience, most_frame_bytes })
    }

    pub fn log_in_as(self, user: Option<String>, password: Option<String>) -> Result<Self> {
        if user.iter().chain(&password).any(|text| text.contains(['\r', '\n', '\0'])) {
            return Err(Error::bad_input(
                "STOMP cannot send a login that holds a line break or NUL",
            ));
        }
        Ok(Self { user, password, ..self })
    }

    /// The broker's words, fit to print: brief, on one line, and without the login.
    pub(super) fn quote(&self, text: &str) -> String {
        let secrets = self.password.iter().chain(&self.user).filter(|secret| !secret.is_empty());
        let text = secrets.fold(text.to_owned(), |text, secret| text.replace(secret, "***"));
        let line = text.trim().lines().next().unwrap_or("");
        line.chars().map(|c| if c.is_control() { ' ' } else { c }).take(400).collect()
    }

    pub(super) fn connect(&self) -> Result<(TcpStream, Option<ClientConnection>)> {
        let failed = |cause: &dyn fmt::Display| {
            Error::failure(format!("cannot connect to {self}: {cause}"))
                .help("is the broker running, with a STOMP connector on that port?")
        };
        let addresses = (self.host.as_str(), self.port).to_socket_addrs();
        let mut outcome = Err(std::io::Error::other("the host has no address"));
        for address in addresses.map_err(|cause| failed(&cause))?.take(4) {
            outcome = outcome.or_else(|_| TcpStream::connect_timeout(&address, self.patience));
        }
        // Without `nodelay`, a small frame can wait 40 ms for the acknowledgement of the last.
        let prepare = |socket: TcpStream| {
            socket.set_nodelay(true).and(socket.set_nonblocking(true)).map(|()| socket)
        };
        let socket = outcome.and_then(prepare).map_err(|cause| failed(&cause))?;
        let session = self.tls.clone().map(|(config, name)| ClientConnection::new(config, name));
        Ok((socket, session.transpose().map_err(|cause| failed(&cause))?))
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scheme = if self.tls.is_some() { "stomp+ssl" } else { "stomp" };
        match self.host.contains(':') {
            true => write!(f, "{scheme}://[{}]:{}", self.host, self.port),
            false => write!(f, "{scheme}://{}:{}", self.host, self.port),
        }
    }
}

/// Whether it is TLS, the host and the port.
fn parse(url: &str) -> Result<(bool, &str, u16), &'static str> {
    if url.contains('@') {
        return Err("takes no login: use --user and --password, or their environment variables");
    }
    let (scheme, rest) = url.trim().split_once("://").ok_or("has no scheme")?;
    let is_secure = match scheme.to_ascii_lowercase().as_str() {
        "stomp" | "stomp+nio" => false,
        "stomp+ssl" | "stomp+nio+ssl" => true,
        _ => return Err("has a scheme that is not STOMP's"),
    };
    let (host, port) = rest.trim_end_matches('/').rsplit_once(':').ok_or("has no port")?;
    let port = port.parse().ok().filter(|&port| port > 0);
    let port = port.ok_or("must end in a port from 1 to 65535")?;
    let is_name = |c: char| c.is_ascii_alphanumeric() || "-._".contains(c);
    match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
        Some(host) if host.parse::<std::net::Ipv6Addr>().is_ok() => Ok((is_secure, host, port)),
        None if !host.is_empty() && host.chars().all(is_name) => Ok((is_secure, host, port)),
        _ => Err("has no valid host name"),
    }
}

fn tls_config(ca_file: Option<&Path>) -> Result<Arc<ClientConfig>> {
    let certificates = match ca_file {
        Some(path) => CertificateDer::pem_file_iter(path)
            .and_then(Iterator::collect)
            .map_err(|cause| Error::bad_input(format!("--ca-file {}: {cause}", path.display())))?,
        None => rustls_native_certs::load_native_certs().certs,
    };
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates);
    if let (Some(path), true) = (ca_file, roots.is_empty()) {
        let cause = format!("--ca-file {} holds no PEM certificate", path.display());
        return Err(Error::bad_input(cause));
    }
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but is small to build")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .expect("ring supports the default versions");
    Ok(Arc::new(builder.with_root_certificates(roots).with_no_client_auth()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_names_scheme_host_and_port() {
        assert_eq!(parse("stomp://mq.test:61613/"), Ok((false, "mq.test", 61613)));
        assert_eq!(parse("STOMP+SSL://[::1]:1"), Ok((true, "::1", 1)));
        let bad =
            ["", "h:1", "tcp://h:1", "stomp://h", "stomp://:1", "stomp://h:0", "stomp://h:1?a=b"];
        for url in bad.into_iter().chain(["stomp://me:secret@h:1", "stomp://a\nb:1"]) {
            assert!(parse(url).is_err(), "{url}");
        }
    }
}
