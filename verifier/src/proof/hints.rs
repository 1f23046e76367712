//! What claims leave open about their hashing, and the tasks that claims come to once that is known.
//!
//! ```text
//! storage   le16 with a bit for each leaf that is not full ‖ le16 length of each such leaf
//! cohort    le128 burst ‖ le128 rate, for each sibling
//! state     le16 depth; then for an absent key 0x00, or 0x01 ‖ the key and value of the entry in its place
//! ```

use super::ProofError;
use super::reader::take;
use super::segments::Task;
use crate::rules::cohort::Sums;
use crate::rules::state::Entry;
use crate::rules::storage::LEAF_BYTES;
use crate::{Check, Claim, Rejection};

/// Appends the hints for a check that [`Check::hashes`] accepts.
pub fn write(check: &Check, hints: &mut Vec<u8>) {
    match check {
        Check::Storage(check) => {
            let short = || check.lengths().enumerate().filter(|&(_, length)| length < LEAF_BYTES);
            hints.extend(short().map(|(leaf, _)| 1_u16 << leaf).sum::<u16>().to_le_bytes());
            hints.extend(short().flat_map(|(_, length)| (length as u16).to_le_bytes()));
        }
        Check::Cohort(check) => hints.extend(check.path.iter().flat_map(|node| node.sums.to_bytes())),
        Check::State(check) => {
            hints.extend((check.siblings.len() as u16).to_le_bytes());
            if check.claim.value.is_none() {
                hints.push(check.terminal.is_some().into());
                hints.extend(check.terminal.iter().flat_map(|entry| [entry.key, entry.value]).flatten());
            }
        }
        _ => {}
    }
}

/// Takes the hints for these claims from the front of `hints`, and applies every rule that needs no evidence.
pub fn tasks(claims: &[Claim], hints: &mut &[u8]) -> Result<Vec<Task>, ProofError> {
    let mut tasks = Vec::with_capacity(claims.len());
    for (index, claim) in claims.iter().enumerate() {
        let (broken, malformed) = (|rule: Rejection| ProofError::Claim { index, rule }, ProofError::Hint { index });
        claim.screen().map_err(broken)?;
        match claim {
            Claim::Chain(claim) => tasks.push(Task::Descent(claim.descent())),
            Claim::Settlement(claim) => tasks.push(Task::Descent(claim.descent().map_err(broken)?)),
            Claim::Inclusion(claim) => tasks.push(Task::Ascent(claim.ascent().map_err(broken)?)),
            Claim::Log(claim) => tasks.push(Task::Ascent(claim.ascent().map_err(broken)?)),
            Claim::Storage(claim) => {
                let short = u32::from(u16::from_le_bytes(take(hints)?));
                let mut lengths = vec![LEAF_BYTES; claim.challenges.into()];
                for (_, length) in lengths.iter_mut().enumerate().filter(|(leaf, _)| short >> leaf & 1 == 1) {
                    *length = u16::from_le_bytes(take(hints)?).into();
                }
                // Nothing but a short leaf is marked.
                if lengths.iter().filter(|&&length| length < LEAF_BYTES).count() != short.count_ones() as usize {
                    return Err(malformed);
                }
                tasks.extend(claim.ascents(&lengths).map_err(broken)?.into_iter().map(Task::Ascent));
            }
            Claim::Cohort(claim) => {
                let sums = (0..claim.height().map_err(broken)?).map(|_| Ok(Sums::from_bytes(&take(hints)?)));
                let sums = sums.collect::<Result<Vec<_>, ProofError>>()?;
                tasks.push(Task::Ascent(claim.ascent(sums.into_iter()).map_err(broken)?));
            }
            Claim::State(claim) => {
                let depth = u16::from_le_bytes(take(hints)?).into();
                let terminal = match claim.value {
                    Some(value) => Some(Entry { key: claim.key, value }),
                    None => match take(hints)? {
                        [0] => None,
                        [1] => Some(Entry { key: take(hints)?, value: take(hints)? }),
                        _ => return Err(malformed),
                    },
                };
                tasks.push(Task::Ascent(claim.ascent(depth, terminal).map_err(broken)?));
            }
        }
    }
    Ok(tasks)
}
