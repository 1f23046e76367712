//! The cryptography of TLS.

use std::sync::Arc;

use rustls::crypto::CryptoProvider;

/// The provider that tonic and async-nats are built with too.
#[allow(deprecated, reason = "the other provider adds minutes of C to every build")]
pub fn provider() -> Arc<CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}
