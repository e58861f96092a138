//! A TLS session for each connection.

use std::sync::Arc;

use rustls::pki_types::ServerName;
use rustls::{ClientConfig, ClientConnection, RootCertStore};

use crate::{Error, Result, tls};

pub(in crate::live) struct Tls {
    config: Arc<ClientConfig>,
    name: ServerName<'static>,
}

impl Tls {
    /// Trusts the certificates in `pem`, or without it the system's.
    pub fn new(host: &str, pem: Option<&str>) -> Result<Self> {
        let name = ServerName::try_from(host.to_owned())
            .map_err(|_| Error::bad_input("--broker has no valid host name"))?;
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(tls::trusted(pem));
        let builder = ClientConfig::builder_with_provider(tls::provider())
            .with_safe_default_protocol_versions()
            .expect("ring supports the default versions");
        Ok(Self {
            config: Arc::new(builder.with_root_certificates(roots).with_no_client_auth()),
            name,
        })
    }

    pub(super) fn session(&self) -> Result<ClientConnection> {
        ClientConnection::new(self.config.clone(), self.name.clone())
            .map_err(|cause| Error::failure(format!("cannot start TLS: {cause}")))
    }
}
