//! The three files of a stream: the payer's secret one, the public terms, and payments.

use std::path::Path;

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use proofhouse_proto::files;
use proofhouse_proto::forms::{Hex, Integer};
use proofhouse_prover::stream::{BuiltStream, Plan};
use proofhouse_verifier::Digest;
use proofhouse_verifier::hash::{Domain, sha3_256};
use proofhouse_verifier::rules::settlement::check_shape;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_with::serde_as;
use zeroize::{Zeroize, Zeroizing};

use crate::cli::{Context, io};

/// The format of a stream file. Version 1 is the same without the checksum.
const VERSION: u32 = 2;

/// What a payer publishes. A stream file holds these fields too, so it can stand in for them.
#[serde_as]
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Terms {
    #[serde_as(as = "Hex")]
    pub anchor: Digest,
    #[serde_as(as = "Integer")]
    pub length: u64,
    #[serde_as(as = "Integer")]
    pub spacing: u64,
    #[serde_as(as = "Hex")]
    pub checkpoints: Digest,
}

/// The element at a position. With a path, it can be settled by a jump.
#[serde_as]
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Payment {
    #[serde_as(as = "Integer")]
    pub position: u64,
    #[serde_as(as = "Hex")]
    pub value: Digest,
    #[serde_as(as = "Option<Vec<Hex>>")]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<Vec<Digest>>,
}

#[serde_as]
#[derive(Deserialize, Serialize)]
struct Format {
    version: u32,
    #[serde_as(as = "Option<Hex>")]
    checksum: Option<Digest>,
}

/// What tells a stream file from terms alone.
#[derive(Deserialize)]
struct Seeded {
    seed: Option<IgnoredAny>,
}

#[serde_as]
#[derive(Deserialize, Serialize)]
struct Secrets {
    #[serde_as(as = "Hex")]
    seed: Digest,
    #[serde_as(as = "Vec<Hex>")]
    elements: Vec<Digest>,
}

impl Drop for Secrets {
    fn drop(&mut self) {
        self.seed.zeroize();
        self.elements.zeroize();
    }
}

#[derive(Serialize)]
struct StreamFile {
    #[serde(flatten)]
    format: Format,
    #[serde(flatten)]
    terms: Terms,
    #[serde(flatten)]
    secrets: Secrets,
}

fn only_object<T: DeserializeOwned>(file: &[u8]) -> Result<T> {
    match <[_; 1]>::try_from(files::objects(file)) {
        Ok([entry]) => Ok(entry.value?),
        Err(entries) => bail!("it has {} entries where one belongs", entries.len()),
    }
}

impl Terms {
    pub fn of(stream: &BuiltStream) -> Self {
        let (length, spacing) = (stream.plan().length(), stream.plan().spacing());
        Self { anchor: stream.anchor(), length, spacing, checkpoints: stream.root() }
    }

    /// Reads terms, or a stream file in their place, which must then be whole.
    pub fn read(path: &Path, context: &Context) -> Result<Self> {
        let file = Zeroizing::new(io::read(path)?);
        if only_object(&file).is_ok_and(|Seeded { seed }| seed.is_some()) {
            return decode_stream(&file, path, context).map(|stream| Self::of(&stream));
        }
        Self::decode(&file, path)
    }

    /// The terms in a file, whatever else it holds.
    pub fn decode(file: &[u8], path: &Path) -> Result<Self> {
        let terms =
            only_object::<Self>(file).and_then(|terms| Ok(check_shape(terms.length, terms.spacing).map(|()| terms)?));
        terms.with_context(|| format!("{} is not a stream's terms", path.display()))
    }
}

/// Of the values and not of their text, which an editor may respell.
fn checksum(Terms { anchor, length, spacing, checkpoints }: &Terms, Secrets { seed, elements }: &Secrets) -> Digest {
    let parts = [anchor, &length.to_le_bytes()[..], &spacing.to_le_bytes(), checkpoints, seed, elements.as_flattened()];
    sha3_256(&Zeroizing::new(Domain("proofhouse/stream-file").message(&parts)))
}

pub fn encode_stream(stream: &BuiltStream) -> Result<Zeroizing<Vec<u8>>> {
    let (terms, secrets) =
        (Terms::of(stream), Secrets { seed: *stream.plan().seed(), elements: stream.elements().to_vec() });
    let format = Format { version: VERSION, checksum: Some(checksum(&terms, &secrets)) };
    // Room for all of it, so that growing leaves no copy behind.
    let mut bytes = Zeroizing::new(Vec::with_capacity(512 + 72 * secrets.elements.len()));
    serde_json::to_writer_pretty(&mut *bytes, &StreamFile { format, terms, secrets })?;
    bytes.push(b'\n');
    Ok(bytes)
}

pub fn read_stream(path: &Path, context: &Context) -> Result<BuiltStream> {
    decode_stream(&Zeroizing::new(io::read(path)?), path, context)
}

fn decode_stream(file: &[u8], path: &Path, context: &Context) -> Result<BuiltStream> {
    check_stream(file, context).with_context(|| format!("cannot use {} as a stream file", path.display()))
}

fn check_stream(file: &[u8], context: &Context) -> Result<BuiltStream> {
    let Format { version, checksum: stated } = only_object(file)?;
    ensure!((1..=VERSION).contains(&version), "it has format version {version}, and this build knows 1 to {VERSION}");
    let (terms, mut secrets): (Terms, Secrets) = (only_object(file)?, only_object(file)?);
    let damaged = |how| anyhow!("it is damaged: {how}. `stream recover` rebuilds a stream from its seed and terms");
    if stated != (version > 1).then(|| checksum(&terms, &secrets)) {
        return Err(damaged("its checksum does not match"));
    }
    let plan = Plan::new(secrets.seed, terms.length, terms.spacing)?;
    let damaged = || damaged("its seed, elements and terms do not belong together");
    if secrets.elements.len() as u64 != plan.checkpoints() {
        return Err(damaged());
    }
    let (top, to_top) = (secrets.elements.last().copied().unwrap_or(terms.anchor), plan.steps_to_top());
    let stream =
        BuiltStream::from_parts(&context.backend, plan, terms.anchor, std::mem::take(&mut secrets.elements).into());
    let whole = stream.root() == terms.checkpoints
        && stream.elements().first().is_none_or(|&first| first == terms.anchor)
        && super::walk(vec![(secrets.seed, to_top)], context) == [top];
    if whole { Ok(stream) } else { Err(damaged()) }
}
