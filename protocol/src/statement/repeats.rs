//! A signature or a threshold that an earlier goal equals, but for its numbers, is left out of the statement.

use std::collections::HashSet;

use proofhouse_kernels::Backend;
use proofhouse_kernels::keccak::Sponge;
use proofhouse_ledger::Digest;

use super::goals::Goal;
use super::lists::Post;
use super::signing::{SignatureGoal, ThresholdGoal};
use crate::scheme::ProvedScheme;

/// A digest of each such goal so far.
#[derive(Default)]
pub(super) struct Seen {
    digests: HashSet<Digest>,
}

impl Seen {
    /// For each goal, given with its posts, whether it is a repeat.
    pub fn repeats(&mut self, backend: Backend, goals: &[(&Goal<'_>, &[Post])]) -> Vec<bool> {
        let described = Vec::from_iter(goals.iter().filter_map(|&(goal, posts)| description(goal, &posts[0])));
        let mut digests = Sponge::SHAKE128.hash_many(backend, &described).into_iter();
        let is_repeat = |(goal, _): &(&Goal<'_>, _)| {
            goal.number().and_then(|_| digests.next()).is_some_and(|digest| !self.digests.insert(digest))
        };
        goals.iter().map(is_repeat).collect()
    }
}

/// Bytes that only equal goals share, for just those goals that have a number. The first byte tells the three forms apart.
fn description(goal: &Goal<'_>, post: &Post) -> Option<Vec<u8>> {
    match goal {
        // After the number, the post has hashes of the key and of the message. They are shorter than the key.
        Goal::Signature(SignatureGoal { scheme: ProvedScheme::MlDsa44, .. }) => Some([&[0], &post[5..]].concat()),
        Goal::Signature(SignatureGoal { scheme, key, message, .. }) => Some([&[tag(*scheme)], *key, message].concat()),
        Goal::Threshold(ThresholdGoal { needed, seats }) => {
            let mut bytes =
                [&[u8::MAX, needed.families][..], &needed.weight.to_le_bytes(), &(seats.len() as u64).to_le_bytes()]
                    .concat();
            for seat in seats.iter() {
                bytes.extend([seat.families, seat.signatures.len() as u8].into_iter().chain(seat.weight.to_le_bytes()));
                seat.signatures.iter().for_each(|own| bytes.extend([tag(own.scheme)].iter().chain(own.key)));
            }
            // All of a threshold's signatures are on one message.
            bytes.extend_from_slice(&seats[0].signatures[0].message);
            Some(bytes)
        }
        _ => None,
    }
}

/// It fixes the length of a key.
fn tag(scheme: ProvedScheme) -> u8 {
    match scheme {
        ProvedScheme::MlDsa44 => 0,
        ProvedScheme::SlhDsa(set) => set.parameters().d as u8,
    }
}
