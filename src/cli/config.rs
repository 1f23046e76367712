//! A server's configuration file. Its paths are relative to the folder that it is in.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use bytesize::ByteSize;
use proofhouse_batch::Limits;
use proofhouse_batch::jobs::Name;
use proofhouse_proto::forms::Hex;
use proofhouse_verifier::Digest;
use serde::{Deserialize, Serialize, Serializer};
use serde_with::{DisplayFromStr, serde_as};

use super::database::Database;
use super::io;
use super::nats::Nats;
use crate::server::{Caller, Clients, Credential, Right, tls};

/// The file that every command uses, unless it is told otherwise.
pub const USUAL_PATH: &str = "proofhouse.toml";

#[serde_as]
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Config {
    pub listen: Option<String>,
    pub data_dir: Option<PathBuf>,
    #[serde_as(as = "Option<DisplayFromStr>")]
    retention: Option<humantime::Duration>,
    pub local_proving: Option<bool>,
    pub allow_anonymous: Option<bool>,
    /// By the names of their options.
    #[serde(default)]
    limits: BTreeMap<String, ByteSize>,
    pub tls: Option<Tls>,
    #[serde(default, rename = "client")]
    pub clients: Vec<Client>,
    #[serde(default)]
    pub nats: Nats,
    #[serde(default)]
    pub database: Database,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Tls {
    pub certificate: PathBuf,
    pub key: PathBuf,
    /// With this, every connection must show a certificate that it has signed.
    pub client_ca: Option<PathBuf>,
}

#[serde_as]
#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Client {
    pub name: String,
    #[serde_as(as = "Option<Hex>")]
    pub token_sha256: Option<Digest>,
    #[serde_as(as = "Option<Hex>")]
    pub certificate_sha256: Option<Digest>,
    pub rights: Vec<Right>,
    pub feeds: Option<Vec<String>>,
    #[serde(serialize_with = "exact_size", skip_serializing_if = "Option::is_none")]
    pub quota: Option<ByteSize>,
    pub highest_priority: Option<u32>,
    #[serde_as(as = "Option<DisplayFromStr>")]
    pub expires: Option<humantime::Timestamp>,
}

impl Tls {
    /// The files that are named after a configuration file, and are in its folder.
    pub fn beside(config: &Path) -> Self {
        let beside = |extension: &str| Path::new(config.file_name().unwrap_or_default()).with_extension(extension);
        Self { certificate: beside("crt"), key: beside("key"), client_ca: None }
    }
}

/// With a unit only if that takes no rounding.
fn exact_size<S: Serializer>(size: &Option<ByteSize>, serializer: S) -> Result<S::Ok, S::Error> {
    match size {
        Some(size) if size.to_string().parse() != Ok(*size) => size.0.serialize(serializer),
        size => size.serialize(serializer),
    }
}

/// What comes along when text is copied from a page, and is hard to see or easy to take for TOML.
fn pasted_mark(line: &str) -> Option<&'static str> {
    let marks =
        [("\u{a0}", "a no-break space"), ("“", "curly quotes"), ("‘", "curly quotes"), ("```", "a Markdown fence")];
    marks.into_iter().find(|(mark, _)| line.contains(mark)).map(|(_, name)| name)
}

impl Config {
    /// The file that was named, or else the usual one if it is there.
    pub fn find(named: Option<&Path>) -> Result<Self> {
        let usual = Path::new(USUAL_PATH);
        // A link that leads nowhere is an error, and no reason to serve without clients.
        named.or(usual.symlink_metadata().is_ok().then_some(usual)).map_or_else(|| Ok(Self::default()), Self::read)
    }

    pub fn read(path: &Path) -> Result<Self> {
        let mut config = Self::parse(&io::read_text(path)?).with_context(|| format!("in {}", path.display()))?;
        let (Self { data_dir, tls, nats, database, .. }, folder) =
            (&mut config, path.parent().unwrap_or(Path::new("")));
        let tls =
            tls.iter_mut().flat_map(|tls| [&mut tls.certificate, &mut tls.key].into_iter().chain(&mut tls.client_ca));
        tls.chain(data_dir).chain(nats.paths()).chain(database.paths()).for_each(|path| *path = folder.join(&*path));
        Ok(config)
    }

    /// An error gives the key and the line. It does not show that line, where a token may have been pasted by mistake.
    pub fn parse(text: &str) -> Result<Self> {
        let line =
            |error: &toml::de::Error| error.span().map_or(1, |span| text[..span.start].matches('\n').count() + 1);
        let document = toml::Deserializer::parse(text).map_err(|error| {
            let pasted = text.lines().nth(line(&error) - 1).and_then(pasted_mark);
            let hint = pasted.map(|mark| format!(" (the line has {mark})")).unwrap_or_default();
            anyhow!("line {}: {}{hint}", line(&error), error.message())
        })?;
        let config: Self = serde_path_to_error::deserialize(document)
            .map_err(|error| anyhow!("{}, line {}: {}", error.path(), line(error.inner()), error.inner().message()))?;
        config.limits(Limits::for_memory(0))?;
        config.clients().map(|_| config)
    }

    /// The one that was named, or else this file's, or else the user's.
    pub fn data_dir(&self, named: Option<PathBuf>) -> Result<PathBuf> {
        let folder = named.or(self.data_dir.clone()).or_else(|| Some(dirs::data_local_dir()?.join("proofhouse")));
        folder.context("this user has no data folder: give --data-dir")
    }

    pub fn retention(&self) -> Option<Duration> {
        self.retention.map(Into::into)
    }

    pub fn limits(&self, mut limits: Limits) -> Result<Limits> {
        for (name, size) in &self.limits {
            let known = limits.by_name().map(|(name, _)| name).join(", ");
            *limits.named(name).with_context(|| format!("limits.{name} is none of {known}"))? = size.0;
        }
        Ok(limits)
    }

    pub fn clients(&self) -> Result<Clients> {
        let (allow_anonymous, mut shown) = (self.allow_anonymous, HashSet::new());
        ensure!(
            allow_anonymous != Some(true) || self.clients.is_empty(),
            "allow-anonymous is only for a server with no clients"
        );
        let known = |(index, client): (usize, &Client)| {
            let key = |field: &str| format!("client[{index}].{field}");
            let (credential, digest) = match (client.token_sha256, client.certificate_sha256) {
                (Some(token), None) => (Credential::Token(token), token),
                (None, Some(certificate)) => (Credential::Certificate(certificate), certificate),
                _ => bail!("client[{index}] needs either token-sha256 or certificate-sha256"),
            };
            ensure!(shown.insert(digest), "client[{index}] has the token or certificate of an earlier one");
            let feeds =
                client.feeds.as_ref().map(|feeds| feeds.iter().map(|feed| Name::parse("a feed", feed)).collect());
            let caller = Caller {
                name: Name::parse("it", &client.name).with_context(|| key("name"))?,
                rights: client.rights.clone(),
                feeds: feeds.transpose().with_context(|| key("feeds"))?,
                quota: client.quota.map_or(u64::MAX, |quota| quota.0),
                highest_priority: client.highest_priority.unwrap_or(1).max(1),
                expires: client.expires.as_deref().copied(),
            };
            Ok((credential, caller.into()))
        };
        Ok(Clients { known: self.clients.iter().enumerate().map(known).collect::<Result<_>>()?, allow_anonymous })
    }

    pub fn tls(&self) -> Result<Option<tls::Tls>> {
        let Some(Tls { certificate, key, client_ca }) = &self.tls else { return Ok(None) };
        let certificate = io::read_text(certificate).context("tls.certificate")?;
        let key = io::read_text(key).context("tls.key")?;
        let client_ca = client_ca.as_deref().map(io::read_text).transpose().context("tls.client-ca")?;
        let loaded = tls::load(&certificate, &key, client_ca.as_deref());
        loaded.map(Some).context("tls: the certificate, key or client-ca cannot be used")
    }
}
