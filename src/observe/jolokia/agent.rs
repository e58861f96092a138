//! Asks a broker's Jolokia agent over HTTP. It reads attributes, and runs only `listConsumers` and `browse`.

use std::cell::Cell;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value as Json, json};
use ureq::http::{HeaderValue, Response, Uri};
use ureq::tls::{Certificate, RootCerts, TlsConfig};

use super::ADDRESSES;
use crate::observe::beans::ATTRIBUTES;
use crate::observe::excerpt;
use crate::observe::observed::Dumps;
use crate::observe::sample::{Browsed, Sample};
use crate::text::shell_word;
use crate::vendor::Vendor;
use crate::{Error, Result, format, tls};

/// Long enough for counters to move, and short enough to wait for.
pub(crate) const USUAL_INTERVAL: Duration = Duration::from_secs(10);
/// How Jolokia says that it does not allow an `Origin`.
const REFUSED_ORIGIN: &str = "is not allowed to call this agent";
const TRIES_FOR_CONSUMERS: usize = 3;
/// Covers the domains of Classic and of Artemis.
const MBEANS: &str = "org.apache.activemq*:*";

/// How sources are read. It has no `Debug`, so that the password cannot be printed by mistake.
pub(crate) struct Access<'a> {
    pub user: Option<&'a str>,
    pub password: Option<&'a str>,
    pub allows_cleartext_login: bool,
    pub ca_file: Option<&'a Path>,
    pub origin: Option<&'a str>,
    /// How long one reply may take.
    pub timeout: Duration,
    /// The largest reply or dump.
    pub max_bytes: u64,
    /// The time between samples.
    pub interval: Option<Duration>,
}

pub(in crate::observe) struct Agent {
    client: ureq::Agent,
    url: String,
    /// The `Origin` headers to try in turn, and the index of that in use.
    origins: Vec<String>,
    origin: Cell<usize>,
    authorization: Option<String>,
    password: Option<String>,
    max_bytes: u64,
    interval: Duration,
}

impl Agent {
    pub fn new(address: &str, access: &Access) -> Result<Self> {
        let url = parse(address).map_err(|cause| {
            // The address is not repeated, as it may hold a password.
            Error::bad_input(format!("the broker's address {cause}"))
                .help(format!("write http://HOST:8161/api/jolokia or the like: {ADDRESSES}"))
        })?;
        let is_secure = url.starts_with("https:");
        if access.ca_file.is_some() && !is_secure {
            return Err(Error::bad_input("--ca-file is for TLS, and http:// is plain text")
                .help("write https://"));
        }
        if access.user.is_some() && !is_secure && !access.allows_cleartext_login {
            tls::check_cleartext_login(&host_of(&url), "https")?;
        }
        let mut authorization = None;
        if let Some(user) = access.user {
            let login = format!("{user}:{}", access.password.unwrap_or_default());
            authorization = Some(format!("Basic {}", BASE64_STANDARD.encode(login)));
        }
        Ok(Self {
            client: http_client(access, is_secure)?,
            origins: access.origin.map_or(own_origins(&url), |origin| vec![origin.to_owned()]),
            origin: Cell::new(0),
            url,
            authorization,
            password: access.password.filter(|password| !password.is_empty()).map(str::to_owned),
            max_bytes: access.max_bytes,
            interval: access.interval.unwrap_or(USUAL_INTERVAL),
        })
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn origin(&self) -> &str {
        &self.origins[self.origin.get()]
    }

    pub fn interval(&self) -> Duration {
        self.interval
    }

    pub fn sample_twice(&self) -> Result<[Sample; 2]> {
        let start = Instant::now();
        let first = self.sample()?;
        std::thread::sleep(self.interval.saturating_sub(start.elapsed()));
        Ok([first, self.sample()?])
    }

    pub fn sample(&self) -> Result<Sample> {
        let mut dumps = Dumps::default();
        let mut read = read_request();
        read["attribute"] = ATTRIBUTES.split(' ').collect();
        while let Err(error) = self.ask(&read, &mut dumps) {
            let next = self.origin.get() + 1;
            if next == self.origins.len() || !error.message().contains(REFUSED_ORIGIN) {
                return Err(error);
            }
            self.origin.set(next);
        }
        if let Some(request) = dumps.samples.last().and_then(consumers_request) {
            // The call fails if a consumer closes during it. Without it the sample has only totals.
            (0..TRIES_FOR_CONSUMERS).any(|_| self.ask(&request, &mut dumps).is_ok());
        }
        let no_sample = || Error::failure(format!("{} gave no MBean of a broker", self.url));
        dumps.samples.pop().ok_or_else(no_sample)
    }

    pub fn browse(&self, mbean: &str) -> Result<Vec<Browsed>> {
        let mut dumps = Dumps::default();
        self.ask(&json!({ "type": "exec", "mbean": mbean, "operation": "browse()" }), &mut dumps)?;
        Ok(dumps.browsed)
    }

    fn ask(&self, request: &Json, dumps: &mut Dumps) -> Result<()> {
        let mut post = self.client.post(&self.url).header("Origin", self.origin());
        if let Some(authorization) = &self.authorization {
            post = post.header("Authorization", authorization);
        }
        let sent = post.content_type("application/json").send(request.to_string());
        let mut response = sent.map_err(|cause| self.unreachable(cause))?;
        self.check_status(&response)?;
        let body = response.body_mut().with_config().limit(self.max_bytes).read_to_vec();
        let body = body.map_err(|cause| self.unfinished(cause))?;
        super::read(&String::from_utf8_lossy(&body), &self.url, dumps).map_err(|error| {
            error.hiding(self.password.as_deref()).into_failure().context(&self.url)
        })
    }

    fn check_status(&self, response: &Response<ureq::Body>) -> Result<()> {
        let url = &self.url;
        let status = response.status();
        let error = Error::failure(format!("{url} answered {status}"));
        let login = "give --user, and --password or BROKERSIM_PASSWORD";
        Err(match status.as_u16() {
            200 => return Ok(()),
            300..=399 => {
                let location = response.headers().get("Location").map(HeaderValue::to_str);
                let to = excerpt(location.and_then(Result::ok).unwrap_or("another address"), 200);
                Error::failure(format!("{url} redirects to {to}, and no redirect is followed"))
                    .hiding(self.password.as_deref())
                    .help(format!("if that is a login page, {login}; otherwise give that address"))
            }
            401 | 403 if self.authorization.is_none() => {
                error.help(format!("it needs a login: {login}"))
            }
            401 => error.help("it refused the login"),
            403 => error.help("it refused the login, or the Origin header, which --origin sets"),
            404 | 405 => error.help(ADDRESSES),
            _ => error,
        })
    }

    fn unreachable(&self, cause: ureq::Error) -> Error {
        let error = match cause {
            ureq::Error::Timeout(_) => return self.unfinished(cause),
            ureq::Error::Http(_) => return Error::bad_input("--origin is not fit for a header"),
            ureq::Error::Io(cause) => cause.to_string(),
            cause => cause.to_string(),
        };
        let advice = if error.contains("certificate") {
            "--ca-file names the certificates to trust".to_owned()
        } else {
            format!(
                "where you cannot reach the broker, run this on its machine twice, 10 s apart, and give the two files: {}",
                curl_line(Some(&self.url), None, None)
            )
        };
        Error::failure(format!("cannot read {}: {error}", self.url)).help(advice)
    }

    fn unfinished(&self, cause: ureq::Error) -> Error {
        let url = &self.url;
        match cause {
            ureq::Error::Timeout(_) => Error::failure(format!("{url} did not answer in time"))
                .help("--timeout allows a slow broker more time"),
            ureq::Error::BodyExceedsLimit(_) => {
                let limit = format::bytes(self.max_bytes as f64);
                Error::failure(format!("the reply of {url} is over the limit of {limit}"))
                    .help("--max-reply allows a larger one")
            }
            cause => Error::failure(format!("the reply of {url} is cut short: {cause}")),
        }
    }
}

fn http_client(access: &Access, is_secure: bool) -> Result<ureq::Agent> {
    let pem = access.ca_file.map(tls::read_certificates).transpose()?;
    let trusted = if is_secure { tls::trusted(pem.as_deref()) } else { Vec::new() };
    let roots = trusted.iter().map(|der| Certificate::from_der(der).to_owned()).collect();
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::Specific(Arc::new(roots)))
        .unversioned_rustls_crypto_provider(tls::provider());
    // With no redirect and no proxy, the login goes to the host that the user named and no other.
    let config = ureq::Agent::config_builder()
        .max_redirects(0)
        .proxy(None)
        .max_idle_connections(0)
        .http_status_as_error(false)
        .timeout_global(Some(access.timeout))
        .tls_config(tls.build());
    Ok(config.build().new_agent())
}

fn read_request() -> Json {
    json!({ "type": "read", "mbean": MBEANS, "config": { "ignoreErrors": true } })
}

/// The request for the consumers of an Artemis broker, which have no MBeans.
fn consumers_request(sample: &Sample) -> Option<Json> {
    if sample.make != Vendor::Artemis {
        return None;
    }
    let mut quoted = String::new();
    for character in sample.broker.name.as_ref()?.chars() {
        if matches!(character, '"' | '\\' | '*' | '?') {
            quoted.push('\\');
        }
        quoted.push(character);
    }
    Some(json!({
        "type": "exec",
        "mbean": format!("org.apache.activemq.artemis:broker=\"{quoted}\""),
        "operation": "listConsumers(java.lang.String,int,int)",
        "arguments": [r#"{"field":"","operation":"","value":""}"#, 1, 1_000_000],
    }))
}

/// A command that saves a dump. Artemis's consumers are in it only if a `sample` gives the broker's name.
pub(crate) fn curl_line(
    url: Option<&str>,
    origin: Option<&str>,
    sample: Option<&Sample>,
) -> String {
    let url = url.unwrap_or(match sample {
        Some(Sample { make: Vendor::Artemis, .. }) => "http://localhost:8161/console/jolokia/",
        _ => "http://localhost:8161/api/jolokia/",
    });
    // Without TLS, curl too should send the login only on the broker's own machine.
    let host = host_of(url);
    let is_safe = url.starts_with("https:") || tls::is_loopback(&host);
    let url = if is_safe { url } else { &url.replacen(&format!("//{host}"), "//localhost", 1) };
    let request = match sample.and_then(consumers_request) {
        Some(consumers) => json!([read_request(), consumers]),
        None => read_request(),
    };
    format!(
        "curl -sS -u USER -H {} -H 'Content-Type: application/json' -d {} {} > dump-$(date +%s).json",
        shell_word(&format!("Origin: {}", origin.unwrap_or(&own_origins(url)[0]))),
        shell_word(&request.to_string()),
        shell_word(url),
    )
}

/// The address with a slash at its end, and without any request that was pasted with it.
fn parse(address: &str) -> Result<String, &'static str> {
    if address.contains('@') {
        return Err("takes no login: use --user and --password, or their environment variables");
    }
    let uri: Uri = address.trim().parse().map_err(|_| "is not a valid URL")?;
    let Some(scheme @ ("http" | "https")) = uri.scheme_str() else {
        return Err("must be that of Jolokia, with http:// or https://");
    };
    let authority = uri.authority().ok_or("has no host")?;
    let path = uri.path().split("/read/").next().unwrap_or_default().trim_end_matches('/');
    Ok(format!("{scheme}://{authority}{path}/"))
}

/// `url` has been through [`parse`].
fn host_of(url: &str) -> String {
    let uri: Uri = url.parse().unwrap_or_default();
    uri.host().unwrap_or_default().to_owned()
}

/// The stock consoles want an origin. Artemis's allows only the host that it was created for, which
/// for loopback is most often `localhost`.
fn own_origins(url: &str) -> Vec<String> {
    let literal = url.split('/').take(3).collect::<Vec<_>>().join("/");
    let named = literal.replace("//127.0.0.1:", "//localhost:").replace("//[::1]:", "//localhost:");
    let mut origins = vec![named, literal];
    origins.dedup();
    origins
}
