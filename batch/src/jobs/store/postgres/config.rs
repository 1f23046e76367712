//! How to reach PostgreSQL.

use std::path::Path;
use std::time::Duration;

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::cluster::is_local;
use crate::jobs::store::error::{Result, StoreError};

/// A machine that stops answering is given up after this long.
const NETWORK_TIMEOUT: Duration = Duration::from_secs(5);

/// How to reach PostgreSQL.
#[derive(Clone)]
pub struct PostgresConfig {
    pub(super) config: Config,
    pub(super) tls: MakeRustlsConnect,
}

impl PostgresConfig {
    /// Another machine is reached over TLS unless `allow_plaintext`. Its certificate is always verified, against `ca` or else
    /// the system's certificates. No error repeats the URL, which may hold a password.
    pub fn new(url: &str, password: Option<&str>, ca: Option<&Path>, allow_plaintext: bool) -> Result<Self> {
        // The driver knows only the modes that say whether to encrypt.
        let url = url.replace("sslmode=verify-full", "sslmode=require").replace("sslmode=verify-ca", "sslmode=require");
        let mut config: Config = url.parse()?;
        if let Some(password) = password {
            config.password(password);
        }
        let is_on_this_machine =
            config.get_hosts().iter().all(|host| !matches!(host, Host::Tcp(host) if !is_local(host)))
                && config.get_hostaddrs().iter().all(|address| address.is_loopback());
        let needs_tls = ca.is_some() || !(allow_plaintext || is_on_this_machine);
        let mode = match config.get_ssl_mode() {
            SslMode::Disable if needs_tls => {
                return Err(StoreError::Postgres("its URL turns off TLS, so others could read jobs' checks".into()));
            }
            SslMode::Prefer if needs_tls => SslMode::Require,
            SslMode::Prefer => SslMode::Disable,
            mode => mode,
        };
        config.ssl_mode(mode).connect_timeout(NETWORK_TIMEOUT).tcp_user_timeout(NETWORK_TIMEOUT);
        config.keepalives_idle(NETWORK_TIMEOUT).keepalives_interval(NETWORK_TIMEOUT);

        let mut roots = RootCertStore::empty();
        match ca {
            Some(ca) => {
                let found =
                    CertificateDer::pem_file_iter(ca).and_then(Iterator::collect::<std::result::Result<Vec<_>, _>>);
                let found = found.map_err(|error| StoreError::Postgres(format!("{}: {error}", ca.display())))?;
                roots.add_parsable_certificates(found)
            }
            None => roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs),
        };
        let tls = ClientConfig::builder_with_provider(crate::tls::provider()).with_safe_default_protocol_versions();
        let tls = tls.expect("ring has them").with_root_certificates(roots).with_no_client_auth();
        Ok(Self { config, tls: MakeRustlsConnect::new(tls) })
    }

    /// Names its connections in `pg_stat_activity`.
    pub(super) fn named(&self, name: &str) -> Self {
        let mut named = self.clone();
        named.config.application_name(name);
        named
    }
}
