//! What a proof of a check hides, and how large that makes it.

use proofhouse_ledger::{ChainWalk, Check, PathEvidence, Rejection, SignatureEntry, SignatureSet, WalkEnd, Work};

use crate::hints::{self, batch_root};
use crate::scheme::ProvedScheme;
use crate::signatures::{HiddenSignature, SignatureTask};
use crate::size::CircuitSize;
use crate::task::Task;

/// The signatures of a check whose claim fits a bundle, in the order of their keys.
pub fn signatures(check: &Check) -> Result<Vec<HiddenSignature<'_>>, Rejection> {
    let Work::Signatures(SignatureSet { context, message, mut entries }) = check.work()? else { return Ok(Vec::new()) };
    let message = SignatureTask::message([context, &message.bytes_with(batch_root)]);
    entries.sort_by_key(|entry| entry.key_index);
    let hidden = |SignatureEntry { scheme, key, signature, .. }| {
        Some(HiddenSignature { scheme: ProvedScheme::new(scheme)?, key, message: message.clone(), signature })
    };
    Ok(entries.into_iter().filter_map(hidden).collect())
}

/// The evidence for each of a check's tasks that has a path, which it fits.
pub fn paths(check: &Check) -> Result<Vec<PathEvidence<'_>>, Rejection> {
    Ok(match check.work()? {
        Work::ChainWalk { walk: ChainWalk { end: WalkEnd::Checkpoint { .. }, .. }, path } => {
            vec![PathEvidence { start: &[], siblings: path.into() }]
        }
        Work::MerklePaths { check, .. } => {
            check.paths_with_evidence()?.into_iter().map(|(_, evidence)| evidence).collect()
        }
        Work::ChainWalk { .. } | Work::Signatures(_) => Vec::new(),
    })
}

impl CircuitSize {
    /// At least what a check adds to a proof, found with no hashing.
    pub fn of(check: &Check) -> Self {
        let hints = || {
            let mut written = Vec::new();
            hints::write(check, &mut written);
            written.len() as u64
        };
        match check.work() {
            Ok(Work::ChainWalk { walk, .. }) => Task::ChainWalk(walk).size(),
            Ok(Work::MerklePaths { hashes, .. }) => {
                // A public leaf is no part of the circuit. No row takes more than seven cells, nor any path three more.
                let rows = if let Check::Inclusion(check) = check { check.path.len() as u64 } else { hashes };
                Self { rows, cells: 7 * rows + 3, gates: 0, hints: hints() }
            }
            Ok(Work::Signatures(SignatureSet { entries, .. })) if check.claim().is_ok() => {
                let schemes = entries.iter().filter_map(|entry| ProvedScheme::new(entry.scheme));
                schemes.map(SignatureTask::largest_size).sum::<Self>() + Self { hints: hints(), ..Self::default() }
            }
            Ok(Work::Signatures(_)) | Err(_) => Self::default(),
        }
    }
}
