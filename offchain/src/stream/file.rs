//! The file in which a payer keeps a stream: its fields, its versions, and the checks that find damage.

use proofhouse_kernels::Digest;
use proofhouse_ledger::Rejection;
use proofhouse_ledger::hash::{Domain, sha3_256};
use thiserror::Error;
use zeroize::Zeroizing;

use super::build::BuiltStream;
use super::hasher::ChainHasher;
use super::payment::Terms;
use super::plan::Plan;

/// The format that is written. Version 1 is the same without the checksum.
const VERSION: u32 = 2;

/// The values in a stream file. The caller reads and writes them as JSON.
pub struct StreamFile {
    /// The format's version.
    pub version: u32,
    /// A hash of the fields below, from version 2 on.
    pub checksum: Option<Digest>,
    /// What the payer has published.
    pub terms: Terms,
    /// The chain's top element. Secret.
    pub seed: Zeroizing<Digest>,
    /// The element at each checkpoint, the anchor first. Secret.
    pub elements: Zeroizing<Vec<Digest>>,
}

/// Why a stream file cannot be used.
#[derive(Debug, Error)]
#[expect(missing_docs, reason = "each variant's message says what it is")]
pub enum StreamFileError {
    #[error("it has format version {0}, and this build knows 1 to {VERSION}")]
    UnknownVersion(u32),
    #[error("it is damaged: its checksum does not match")]
    WrongChecksum,
    #[error("it is damaged: its seed, elements and terms do not belong together")]
    Inconsistent,
    #[error(transparent)]
    Shape(#[from] Rejection),
}

impl StreamFile {
    /// The file that keeps this stream.
    pub fn of(stream: &BuiltStream) -> Self {
        let mut file = Self {
            version: VERSION,
            checksum: None,
            terms: Terms::of(stream),
            seed: Zeroizing::new(*stream.plan().seed()),
            elements: Zeroizing::new(stream.elements().to_vec()),
        };
        file.checksum = file.expected_checksum();
        file
    }

    /// Whether this build knows a version. Ask before decoding the other fields, which a later version may change.
    pub fn check_version(version: u32) -> Result<(), StreamFileError> {
        if (1..=VERSION).contains(&version) { Ok(()) } else { Err(StreamFileError::UnknownVersion(version)) }
    }

    /// The stream, unless the file is damaged.
    pub fn into_stream(self, hasher: ChainHasher) -> Result<BuiltStream, StreamFileError> {
        Self::check_version(self.version)?;
        if self.checksum != self.expected_checksum() {
            return Err(StreamFileError::WrongChecksum);
        }
        let Self { terms, seed, elements, .. } = self;
        let plan = Plan::new(*seed, terms.length, terms.spacing)?;
        if elements.len() as u64 != plan.checkpoints() {
            return Err(StreamFileError::Inconsistent);
        }
        let stream = BuiltStream::from_parts(hasher.engine, plan, terms.anchor, elements);
        let top = stream.elements().last().unwrap_or(&terms.anchor);
        let is_consistent = stream.root() == terms.checkpoints
            && stream.elements().first().is_none_or(|&first| first == terms.anchor)
            && hasher.walk(*seed, stream.plan().steps_to_top()) == *top;
        if is_consistent { Ok(stream) } else { Err(StreamFileError::Inconsistent) }
    }

    /// It covers the values and not their text, which an editor may reformat.
    fn expected_checksum(&self) -> Option<Digest> {
        if self.version == 1 {
            return None;
        }
        let Terms { anchor, length, spacing, checkpoints } = &self.terms;
        let parts: [&[u8]; 6] = [
            anchor,
            &length.to_le_bytes(),
            &spacing.to_le_bytes(),
            checkpoints,
            &*self.seed,
            self.elements.as_flattened(),
        ];
        let message = Zeroizing::new(Domain("proofhouse/stream-file").message(&parts));
        Some(sha3_256(&message))
    }
}
