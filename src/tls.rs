//! The certificates to trust and the ciphers to use, for every connection to a broker.

use std::path::Path;
use std::sync::Arc;

use rustls::RootCertStore;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use crate::{Error, Result};

/// The text of `--ca-file`.
pub(crate) fn read_certificates(path: &Path) -> Result<String> {
    let name = path.display();
    let bytes = std::fs::read(path)
        .map_err(|cause| Error::bad_input(format!("--ca-file {name}: {cause}")))?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
        .filter(|pem| RootCertStore::empty().add_parsable_certificates(trusted(Some(pem))).0 > 0)
        .ok_or_else(|| Error::bad_input(format!("--ca-file {name} holds no PEM certificate")))
}

/// The certificates in `pem`, or without it the system's.
pub(crate) fn trusted(pem: Option<&str>) -> Vec<CertificateDer<'static>> {
    match pem {
        Some(pem) => CertificateDer::pem_slice_iter(pem.as_bytes()).flatten().collect(),
        None => rustls_native_certs::load_native_certs().certs,
    }
}

pub(crate) fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::aws_lc_rs::default_provider())
}
