//! `proofhouse certify`: a server's certificate.
//!
//! An authority of the server's own signs it, and follows it in the same file. So a client that trusts an old copy of that file
//! also trusts each later certificate.

use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context as _, Result, ensure};
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair,
    KeyUsagePurpose,
};
use serde_json::json;
use x509_cert::ext::pkix::SubjectAltName;
use x509_cert::ext::pkix::name::GeneralName;

use super::config::{Config, Tls, USUAL_PATH};
use super::config_edit::ConfigEdit;
use super::io::{self, NewFile};
use super::report::{print, print_json};
use super::{Context, Status};
use crate::server::tls;

const DAY: Duration = Duration::from_secs(24 * 3600);
pub const USUAL_LIFETIME: Duration = DAY.saturating_mul(365);
const AUTHORITY_LIFETIME: Duration = DAY.saturating_mul(3650);
/// The subject of the certificates that 0.1.0 made.
const FIRST_RELEASES_SUBJECT: &str = "CN=rcgen self signed cert";

#[derive(clap::Args)]
pub struct Args {
    /// The names and addresses that clients reach the server by [default: those of the old certificate]
    #[arg(long, value_name = "HOSTS", value_delimiter = ',')]
    hosts: Vec<String>,
    /// How long it is valid, at most ten years [default: 365d]
    #[arg(long, value_name = "SPAN")]
    lifetime: Option<humantime::Duration>,
    /// The server's configuration file, which is made or added to if it has no [tls]
    #[arg(long, value_name = "FILE", default_value = USUAL_PATH)]
    config: PathBuf,
}

pub struct CertificateFiles {
    pub certificate: PathBuf,
    key: PathBuf,
    authority_key: PathBuf,
}

pub fn run(Args { mut hosts, lifetime, config: path }: Args, context: &Context) -> Result<Status> {
    let lifetime = lifetime.map_or(USUAL_LIFETIME, Into::into);
    ensure!(!lifetime.is_zero() && lifetime <= AUTHORITY_LIFETIME, "--lifetime must be from 1s to ten years");
    let (mut edit, Config { tls: listed, .. }) = ConfigEdit::open(&path, !hosts.is_empty())?;
    let files = CertificateFiles::of(listed.as_ref().unwrap_or(&Tls::beside(&path)), &path);
    if files.certificate.exists() {
        let old = tls::parse(&io::read_text(&files.certificate)?)?;
        let is_ours =
            old.issuer.to_string().starts_with("CN=Proofhouse") || old.subject.to_string() == FIRST_RELEASES_SUBJECT;
        ensure!(
            is_ours,
            "{} is from {}, so it is not replaced: renew it there",
            files.certificate.display(),
            old.issuer
        );
        if hosts.is_empty() {
            hosts = old.get::<SubjectAltName>()?.into_iter().flat_map(|(_, names)| names.0).filter_map(host).collect();
        }
    }
    ensure!(!hosts.is_empty(), "there is no certificate yet: give --hosts");
    let expires = humantime::format_rfc3339_seconds(files.issue(hosts.clone(), lifetime)?).to_string();
    if listed.is_none() {
        edit.append(&format!("[tls]\n{}", toml::to_string(&Tls::beside(&path))?))?;
        edit.save()?;
    }
    tracing::info!("a running server that has TLS applies this at SIGHUP");
    let certificate = files.certificate.display().to_string();
    if context.json {
        print_json(&json!({ "certificate": certificate, "hosts": hosts, "expires": expires }))
    } else {
        print(format!("{certificate}: for {}, until {expires}", hosts.join(", ")))
    }?;
    Ok(Status::Valid)
}

fn host(name: GeneralName) -> Option<String> {
    match name {
        GeneralName::DnsName(name) => Some(name.to_string()),
        GeneralName::IpAddress(bytes) => {
            let (v4, v6) = (<[u8; 4]>::try_from(bytes.as_bytes()), <[u8; 16]>::try_from(bytes.as_bytes()));
            Some(v4.map(IpAddr::from).or(v6.map(IpAddr::from)).ok()?.to_string())
        }
        _ => None,
    }
}

/// It is valid from a day ago, for clocks that are behind.
fn parameters(hosts: Vec<String>, subject: &str, lifetime: Duration) -> Result<CertificateParams> {
    let (mut parameters, now) =
        (CertificateParams::new(hosts).context("--hosts takes names and IP addresses")?, SystemTime::now());
    parameters.distinguished_name.push(DnType::CommonName, subject);
    (parameters.not_before, parameters.not_after) = ((now - DAY).into(), (now + lifetime).into());
    Ok(parameters)
}

impl CertificateFiles {
    /// The paths of `tls` are relative to the folder of `config`.
    pub fn of(tls: &Tls, config: &Path) -> Self {
        let [certificate, key] = [&tls.certificate, &tls.key].map(|path| config.with_file_name("").join(path));
        Self { authority_key: key.with_extension("authority.key"), certificate, key }
    }

    /// Writes a new key and its certificate, and returns when that expires.
    pub fn issue(&self, hosts: Vec<String>, lifetime: Duration) -> Result<SystemTime> {
        let subject = format!("{:.64}", hosts[0]);
        let mut server = parameters(hosts, &subject, lifetime)?;
        server.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth, ExtendedKeyUsagePurpose::ClientAuth];
        server.use_authority_key_identifier_extension = true;
        let mut authority = parameters(Vec::new(), "Proofhouse authority", AUTHORITY_LIFETIME)?;
        (authority.is_ca, authority.key_usages) =
            (IsCa::Ca(BasicConstraints::Constrained(0)), vec![KeyUsagePurpose::KeyCertSign]);

        let certificate_file = NewFile::public(&self.certificate)?;
        if !self.authority_key.exists() {
            NewFile::secret(&self.authority_key)?.write(KeyPair::generate()?.serialize_pem().as_bytes())?;
            tracing::info!("give each client a copy of {}, for its --ca", self.certificate.display());
        }
        let authority =
            CertifiedIssuer::self_signed(authority, KeyPair::from_pem(&io::read_text(&self.authority_key)?)?)?;
        // A key with no certificate beside it is not ours to replace.
        ensure!(
            self.certificate.exists() || !self.key.exists(),
            "{} exists, so it is not replaced",
            self.key.display()
        );
        let (key, draft) = (KeyPair::generate()?, self.key.with_extension("new.key"));
        let chain = server.signed_by(&key, &authority)?.pem() + &authority.pem();
        _ = std::fs::remove_file(&draft);
        NewFile::secret(&draft)?.write(key.serialize_pem().as_bytes())?;
        certificate_file.write(chain.as_bytes())?;
        std::fs::rename(draft, &self.key).with_context(|| format!("cannot replace {}", self.key.display()))?;
        Ok(server.not_after.into())
    }
}
