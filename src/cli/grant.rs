//! `proofhouse grant`: a token for one more client, and with the first, a certificate for the server.

use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::{Context as _, Result, anyhow, ensure};
use bytesize::ByteSize;
use proofhouse_batch::jobs::{JobError, Name};
use serde::Serialize;
use serde_json::json;
use zeroize::Zeroizing;

use super::certify::{CertificateFiles, USUAL_LIFETIME};
use super::config::{Client, Tls, USUAL_PATH};
use super::config_edit::ConfigEdit;
use super::io::NewFile;
use super::report::{print, print_json};
use super::{Context, Status, deadline};
use crate::server::{Right, sha256};

const USUAL_RIGHTS: [Right; 3] = [Right::Verify, Right::Submit, Right::Subscribe];

#[derive(clap::Args)]
pub struct Args {
    /// The client's name, which its jobs are kept under. A further token for a name shares its jobs, and keeps each of
    /// its limits that is not given anew
    #[arg(value_parser = name)]
    name: String,
    /// Write the token to this new file, which only you can read [default: standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// The server's configuration file, which is made or added to
    #[arg(long, value_name = "FILE", default_value = USUAL_PATH)]
    config: PathBuf,
    /// The names and addresses that clients reach the server by. They make a certificate, if there is none
    #[arg(long, value_name = "HOSTS", value_delimiter = ',')]
    hosts: Vec<String>,
    #[command(flatten)]
    limits: Limits,
}

#[derive(clap::Args)]
struct Limits {
    /// What the client may do [default: verify,submit,subscribe]
    #[arg(long, value_delimiter = ',')]
    rights: Option<Vec<Right>>,
    /// The feeds that it may submit to and read [default: all]
    #[arg(long, value_name = "NAMES", value_delimiter = ',', value_parser = name)]
    feeds: Option<Vec<String>>,
    /// The most bytes of its jobs that may wait [default: only the server's limit]
    #[arg(long, value_name = "SIZE")]
    quota: Option<ByteSize>,
    /// The highest priority that its jobs may have [default: 1]
    #[arg(long, value_name = "N")]
    highest_priority: Option<u32>,
    /// When this token stops working, such as 2027-06-30T00:00:00Z, or after how long, such as 90d [default: never]
    #[arg(long, value_name = "WHEN", value_parser = deadline::parse)]
    expires: Option<SystemTime>,
}

#[derive(Serialize)]
struct Addition {
    tls: Option<Tls>,
    client: Vec<Client>,
}

fn name(text: &str) -> Result<String, JobError> {
    Name::parse("it", text).map(|_| text.into())
}

/// What all of the lists have, if there are any.
fn common<'a, T: Clone + PartialEq + 'a>(mut lists: impl Iterator<Item = &'a Vec<T>>) -> Option<Vec<T>> {
    let mut common = lists.next()?.clone();
    lists.for_each(|list| common.retain(|item| list.contains(item)));
    Some(common)
}

impl Limits {
    /// A limit that was not given is the narrowest among the name's earlier credentials, so that none widens by itself.
    fn client(self, name: String, token: &str, listed: &[Client]) -> Result<Client> {
        let earlier = || listed.iter().filter(|client| client.name == name);
        let rights = self.rights.or_else(|| common(earlier().map(|it| &it.rights))).unwrap_or(USUAL_RIGHTS.into());
        let feeds = self.feeds.or_else(|| common(earlier().flat_map(|it| &it.feeds)));
        ensure!(!rights.is_empty(), "the tokens of {name} have no right in common: give --rights");
        ensure!(
            feeds.as_ref().is_none_or(|it| !it.is_empty()),
            "the tokens of {name} have no feed in common: give --feeds"
        );
        Ok(Client {
            token_sha256: Some(sha256(token.as_bytes())),
            certificate_sha256: None,
            rights,
            feeds,
            quota: self.quota.or_else(|| earlier().flat_map(|it| it.quota).min()),
            // `None`, which stands for the lowest priority, is also the least `Option`.
            highest_priority: self.highest_priority.or_else(|| earlier().map(|it| it.highest_priority).min().flatten()),
            expires: self.expires.map(Into::into),
            name,
        })
    }
}

pub fn run(Args { name, out, config: path, hosts, limits }: Args, context: &Context) -> Result<Status> {
    let out = out.as_deref().map(NewFile::secret).transpose()?;
    #[cfg(unix)]
    if out.is_none() {
        make_output_private().context("others could read the token in the file that it is sent to: give --out")?;
    }
    let (mut edit, config) = ConfigEdit::open(&path, true)?;

    let mut secret = Zeroizing::new([0; 32]);
    getrandom::fill(&mut *secret).map_err(|error| anyhow!("cannot draw a token: {error}"))?;
    let token = Zeroizing::new(format!("ph_{}", hex::encode(&secret[..])));
    let client = limits.client(name, &token, &config.clients)?;
    let granted = describe(&client);
    let usual = || Tls::beside(&path);
    let tls = (!hosts.is_empty() && config.tls.is_none()).then(usual);
    edit.append(&toml::to_string(&Addition { tls, client: vec![client] })?)?;

    if !hosts.is_empty() {
        let files = CertificateFiles::of(&config.tls.unwrap_or_else(usual), &path);
        ensure!(
            !files.certificate.exists(),
            "there is a certificate already. Leave out --hosts, or renew it with `certify`"
        );
        files.issue(hosts, USUAL_LIFETIME)?;
    }
    edit.save()?;
    tracing::info!(
        "{granted}. The token is given only now, and works once a server reads {}: at its start, or at SIGHUP",
        path.display()
    );
    match out {
        Some(file) => file.write(Zeroizing::new(format!("{}\n", *token)).as_bytes())?,
        None if context.json => print_json(&json!({ "token": &**token }))?,
        None => print(&**token)?,
    }
    Ok(Status::Valid)
}

fn describe(Client { name, rights, feeds, quota, .. }: &Client) -> String {
    let rights = Vec::from_iter(rights.iter().map(Right::to_string)).join(", ");
    let feeds = feeds.as_ref().map_or("every feed".into(), |feeds| feeds.join(", "));
    let quota = quota.map_or("no quota".into(), |quota| format!("a quota of {quota}"));
    format!("{name} may {rights}, on {feeds}, with {quota}")
}

/// A shell makes the file of `grant NAME > FILE` under the user's umask, which as a rule lets everyone read it.
#[cfg(unix)]
fn make_output_private() -> std::io::Result<()> {
    use std::os::fd::AsFd;
    use std::os::unix::fs::PermissionsExt;
    let output = std::fs::File::from(std::io::stdout().as_fd().try_clone_to_owned()?);
    let metadata = output.metadata()?;
    let mode = metadata.permissions().mode();
    if metadata.is_file() && mode & 0o077 != 0 {
        output.set_permissions(PermissionsExt::from_mode(mode & 0o700))
    } else {
        Ok(())
    }
}
