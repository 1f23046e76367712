//! `proofhouse grant`: a token for one more client, and with the first, a certificate for the server.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, anyhow, ensure};
use bytesize::ByteSize;
use serde::Serialize;
use serde_json::json;
use zeroize::Zeroizing;

use super::config::{Client, Config, Tls, USUAL_PATH};
use super::io::{self, NewFile};
use super::report::{print, print_json};
use super::{Context, Status};
use crate::server::{Right, sha256};

#[derive(clap::Args)]
pub struct Args {
    /// The client's name, which its jobs are kept under. A second token for a name shares its jobs
    name: String,
    /// The server's configuration file, which is made or added to
    #[arg(long, value_name = "FILE", default_value = USUAL_PATH)]
    config: PathBuf,
    /// The names and addresses that clients reach the server by. They make a certificate, if there is none
    #[arg(long, value_name = "HOSTS", value_delimiter = ',')]
    hosts: Vec<String>,
    /// What the client may do
    #[arg(long, value_delimiter = ',', default_value = "verify,submit,subscribe")]
    rights: Vec<Right>,
    /// The feeds that it may submit to [default: all]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    feeds: Option<Vec<String>>,
    /// The most bytes of its jobs that may wait [default: only the server's limit]
    #[arg(long, value_name = "SIZE")]
    quota: Option<ByteSize>,
    /// The highest priority that its jobs may have [default: 1]
    #[arg(long, value_name = "N")]
    highest_priority: Option<u32>,
}

#[derive(Serialize)]
struct Addition {
    tls: Option<Tls>,
    client: [Client; 1],
}

pub fn run(
    Args { name, config: path, hosts, rights, feeds, quota, highest_priority }: Args,
    context: &Context,
) -> Result<Status> {
    let before = if path.try_exists()? { io::read_text(&path)? } else { String::new() };
    let named = Config::parse(&before).with_context(|| format!("in {}", path.display()))?.tls;

    let mut secret = Zeroizing::new([0; 32]);
    getrandom::fill(&mut *secret).map_err(|error| anyhow!("cannot draw a token: {error}"))?;
    let token = Zeroizing::new(format!("ph_{}", hex::encode(&secret[..])));
    let client = Client {
        name,
        token_sha256: Some(sha256(token.as_bytes())),
        certificate_sha256: None,
        rights,
        feeds,
        quota,
        highest_priority,
    };
    let beside = |extension: &str| Path::new(path.file_name().unwrap_or_default()).with_extension(extension);
    let usual = || Tls { certificate: beside("crt"), key: beside("key"), client_ca: None };
    let tls = (!hosts.is_empty() && named.is_none()).then(usual);
    let addition = format!("\n{}", toml::to_string(&Addition { tls, client: [client] })?);
    Config::parse(&(before.clone() + &addition))?;

    if !hosts.is_empty() {
        certify(hosts, named.unwrap_or_else(usual), path.parent().unwrap_or(Path::new("")))?;
    }
    // Appending keeps the file's owner, mode and comments.
    let append = || std::fs::File::options().create(true).append(true).open(&path)?.write_all(addition.as_bytes());
    append().with_context(|| format!("cannot write {}", path.display()))?;
    let file = format!("{}{}", if before.is_empty() { "the new file " } else { "" }, path.display());
    tracing::info!("the token is shown only now. It works once a server is started anew with {file}");
    if context.json { print_json(&json!({ "token": &**token })) } else { print(&**token) }.map(|()| Status::Valid)
}

fn certify(hosts: Vec<String>, Tls { certificate, key, .. }: Tls, folder: &Path) -> Result<()> {
    let (certificate, key) = (folder.join(certificate), folder.join(key));
    ensure!(
        !certificate.exists(),
        "there is a certificate already. Leave out --hosts, or for a new one first delete {} and {}",
        certificate.display(),
        key.display()
    );
    let (key_file, certificate_file) = (NewFile::secret(&key)?, NewFile::first(&certificate)?);
    let made = rcgen::generate_simple_self_signed(hosts).context("--hosts takes names and IP addresses")?;
    key_file.write(made.signing_key.serialize_pem().as_bytes())?;
    certificate_file.write(made.cert.pem().as_bytes())?;
    tracing::info!("clients trust the server with --ca {}", certificate.display());
    Ok(())
}
