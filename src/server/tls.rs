//! A server's TLS settings.

use anyhow::{Context, Result, ensure};
use proofhouse_batch::tls::provider;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::server::WebPkiClientVerifier;
use tokio_rustls::rustls::{RootCertStore, ServerConfig};
use x509_cert::der::Decode;

fn certificates(pem: &str) -> Result<Vec<CertificateDer<'static>>> {
    let found = CertificateDer::pem_slice_iter(pem.as_bytes()).collect::<Result<Vec<_>, _>>()?;
    ensure!(!found.is_empty(), "it holds no certificate in PEM");
    Ok(found)
}

#[derive(Clone)]
pub struct Tls {
    pub(super) acceptor: TlsAcceptor,
    /// When its certificate expires, in seconds since 1970.
    pub(super) expiry: u64,
}

/// The first certificate of a file.
pub fn parse(pem: &str) -> Result<x509_cert::TbsCertificate> {
    Ok(x509_cert::Certificate::from_der(&certificates(pem)?[0])?.tbs_certificate)
}

/// From files' text. With `client_ca`, every connection must show a certificate that it has signed.
pub fn load(certificate: &str, key: &str, client_ca: Option<&str>) -> Result<Tls> {
    let builder = ServerConfig::builder_with_provider(provider()).with_safe_default_protocol_versions()?;
    let builder = match client_ca {
        Some(ca) => {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(certificates(ca).context("client-ca")?);
            let verifier = WebPkiClientVerifier::builder_with_provider(roots.into(), provider()).build();
            builder.with_client_cert_verifier(verifier.context("client-ca")?)
        }
        None => builder.with_no_client_auth(),
    };
    let key = PrivateKeyDer::from_pem_slice(key.as_bytes()).context("key")?;
    let mut config = builder.with_single_cert(certificates(certificate).context("certificate")?, key)?;
    config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
    let expiry = parse(certificate)?.validity.not_after.to_unix_duration().as_secs();
    Ok(Tls { acceptor: std::sync::Arc::new(config).into(), expiry })
}
