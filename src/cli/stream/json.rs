//! How terms, payments and stream files are spelled in JSON.

use std::path::Path;

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use proofhouse_offchain::stream::{BuiltStream, ChainHasher, Payment, Received, StreamFile, StreamFileError, Terms};
use proofhouse_proto::files::{self, Place};
use proofhouse_proto::forms::{Hex, Integer};
use proofhouse_verifier::Digest;
use proofhouse_verifier::rules::settlement::check_shape;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_with::serde_as;
use zeroize::{Zeroize, Zeroizing};

use crate::cli::io;

/// Other fields are ignored, so that a stream file can be given in place of its terms.
#[serde_as]
#[derive(Serialize, Deserialize)]
pub struct TermsJson {
    #[serde_as(as = "Hex")]
    anchor: Digest,
    #[serde_as(as = "Integer")]
    length: u64,
    #[serde_as(as = "Integer")]
    spacing: u64,
    #[serde_as(as = "Hex")]
    checkpoints: Digest,
}

#[serde_as]
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PaymentJson {
    #[serde_as(as = "Integer")]
    position: u64,
    #[serde_as(as = "Hex")]
    value: Digest,
    #[serde_as(as = "Option<Vec<Hex>>")]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    path: Option<Vec<Digest>>,
}

/// It is read one part at a time, the header first, since the version says what the other fields are.
#[derive(Serialize)]
struct StreamFileJson {
    #[serde(flatten)]
    header: Header,
    #[serde(flatten)]
    terms: TermsJson,
    #[serde(flatten)]
    secrets: Secrets,
}

#[serde_as]
#[derive(Serialize, Deserialize)]
struct Header {
    version: u32,
    #[serde_as(as = "Option<Hex>")]
    checksum: Option<Digest>,
}

#[serde_as]
#[derive(Serialize, Deserialize)]
struct Secrets {
    #[serde_as(as = "Hex")]
    seed: Digest,
    #[serde_as(as = "Vec<Hex>")]
    elements: Vec<Digest>,
}

/// Tells a stream file from bare terms.
#[derive(Deserialize)]
struct MaybeSeed {
    seed: Option<IgnoredAny>,
}

impl Drop for Secrets {
    fn drop(&mut self) {
        self.seed.zeroize();
        self.elements.zeroize();
    }
}

impl From<Terms> for TermsJson {
    fn from(Terms { anchor, length, spacing, checkpoints }: Terms) -> Self {
        Self { anchor, length, spacing, checkpoints }
    }
}

impl From<TermsJson> for Terms {
    fn from(TermsJson { anchor, length, spacing, checkpoints }: TermsJson) -> Self {
        Self { anchor, length, spacing, checkpoints }
    }
}

impl From<Payment> for PaymentJson {
    fn from(Payment { position, value, path }: Payment) -> Self {
        Self { position, value, path }
    }
}

impl From<PaymentJson> for Payment {
    fn from(PaymentJson { position, value, path }: PaymentJson) -> Self {
        Self { position, value, path }
    }
}

/// Each entry's line, and its payment.
pub fn read_payments(path: &Path) -> Result<(Vec<Place>, Vec<Received>)> {
    let entries = files::objects::<PaymentJson>(&io::read(path)?);
    ensure!(!entries.is_empty(), "{} has no payments", path.display());
    Ok(entries.into_iter().map(|entry| (entry.place(), entry.value.map(Payment::from))).unzip())
}

/// Reads terms. A stream file may be given in their place, and must then be undamaged.
pub fn read_terms(path: &Path, hasher: ChainHasher) -> Result<Terms> {
    let file = Zeroizing::new(io::read(path)?);
    if single_object(&file).is_ok_and(|MaybeSeed { seed }| seed.is_some()) {
        let stream = decode_stream(&file, hasher).with_context(|| not_a_stream_file(path))?;
        return Ok(Terms::of(&stream));
    }
    decode_terms(&file).with_context(|| not_terms(path))
}

/// Reads the terms in a file and ignores its other fields, so that a damaged stream file will do.
pub fn read_terms_only(path: &Path) -> Result<Terms> {
    let file = Zeroizing::new(io::read(path)?);
    decode_terms(&file).with_context(|| not_terms(path))
}

pub fn read_stream(path: &Path, hasher: ChainHasher) -> Result<BuiltStream> {
    let file = Zeroizing::new(io::read(path)?);
    decode_stream(&file, hasher).with_context(|| not_a_stream_file(path))
}

pub fn encode_stream(stream: &BuiltStream) -> Result<Zeroizing<Vec<u8>>> {
    let StreamFile { version, checksum, terms, seed, mut elements } = StreamFile::of(stream);
    // The buffer never grows, which would leave a copy of the secrets in freed memory.
    let mut bytes = Zeroizing::new(Vec::with_capacity(512 + 72 * elements.len()));
    let json = StreamFileJson {
        header: Header { version, checksum },
        terms: terms.into(),
        secrets: Secrets { seed: *seed, elements: std::mem::take(&mut elements) },
    };
    serde_json::to_writer_pretty(&mut *bytes, &json)?;
    bytes.push(b'\n');
    Ok(bytes)
}

fn decode_terms(file: &[u8]) -> Result<Terms> {
    let terms: TermsJson = single_object(file)?;
    check_shape(terms.length, terms.spacing)?;
    Ok(terms.into())
}

fn decode_stream(file: &[u8], hasher: ChainHasher) -> Result<BuiltStream> {
    let Header { version, checksum } = single_object(file)?;
    StreamFile::check_version(version)?;
    let terms = single_object::<TermsJson>(file)?.into();
    let mut secrets: Secrets = single_object(file)?;
    let elements = std::mem::take(&mut secrets.elements).into();
    let file = StreamFile { version, checksum, terms, seed: secrets.seed.into(), elements };
    file.into_stream(hasher).map_err(|error| match error {
        StreamFileError::WrongChecksum | StreamFileError::Inconsistent => {
            anyhow!("{error}. `stream recover` rebuilds a stream from its seed and terms")
        }
        _ => error.into(),
    })
}

fn single_object<T: DeserializeOwned + Send>(file: &[u8]) -> Result<T> {
    match <[_; 1]>::try_from(files::objects(file)) {
        Ok([entry]) => Ok(entry.value?),
        Err(entries) => match entries.iter().find_map(|entry| entry.value.as_ref().err()) {
            Some(refusal) if refusal.reason.starts_with("not JSON") => bail!("{}", refusal.reason),
            _ => bail!("it has {} entries, and should have one", entries.len()),
        },
    }
}

fn not_terms(path: &Path) -> String {
    format!("{} is not a stream's terms", path.display())
}

fn not_a_stream_file(path: &Path) -> String {
    format!("cannot use {} as a stream file", path.display())
}
