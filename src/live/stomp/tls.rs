//! The certificates to trust, and a TLS session for each connection.

use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::{ClientConfig, ClientConnection, RootCertStore};

use crate::{Error, Result};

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
        roots.add_parsable_certificates(match pem {
            Some(pem) => CertificateDer::pem_slice_iter(pem.as_bytes()).flatten().collect(),
            None => rustls_native_certs::load_native_certs().certs,
        });
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but is small to build")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let builder = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .expect("ring supports the default versions");
        Ok(Self {
            config: Arc::new(builder.with_root_certificates(roots).with_no_client_auth()),
            name,
        })
    }

    pub fn has_certificate(pem: &str) -> bool {
        let certificates = CertificateDer::pem_slice_iter(pem.as_bytes()).flatten();
        RootCertStore::empty().add_parsable_certificates(certificates).0 > 0
    }

    pub(super) fn session(&self) -> Result<ClientConnection> {
        ClientConnection::new(self.config.clone(), self.name.clone())
            .map_err(|cause| Error::failure(format!("cannot start TLS: {cause}")))
    }
}
