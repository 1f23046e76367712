//! The digests that a proof's leaves run between.

use proofhouse_kernels::Backend;
use proofhouse_kernels::keccak::Sponge;
use proofhouse_ledger::{ClaimList, Digest};

use super::{Entry, Goal, Signers, encoding, goals_of, link, list_post, posts_of};
use crate::Failure;

/// The claims whose posts make one group.
pub const GROUP_CLAIMS: usize = 16;
/// The most claims in a proof, as a signature's number has 24 bits for its claim.
pub const MAX_CLAIMS: usize = 1 << 24;
/// The claims that are in memory at a time: a group for each SIMD lane.
const CLAIMS_AT_ONCE: usize = 8 * GROUP_CLAIMS;

/// What some claims come to.
pub struct Statement {
    /// A digest of every field of every claim, and of their order. It is where the list ends.
    pub claims: Digest,
    /// The digest of the list from each group on.
    lists: Vec<Digest>,
}

impl Statement {
    /// Applies every rule that needs no evidence. `exceptions` says [which keys signed](Signers).
    pub fn of(claims: &dyn ClaimList, mut exceptions: &[u8]) -> Result<Self, Failure> {
        let (backend, count) = (Backend::detect(), claims.count());
        if !(1..=MAX_CLAIMS).contains(&count) {
            return Err(Failure::ClaimCount { found: count });
        }
        let (mut heads, mut encoded) = (Vec::new(), Vec::<Digest>::new());
        // Reused, since a group's keys would make each grow many times.
        let mut buffers = vec![Vec::new(); CLAIMS_AT_ONCE / GROUP_CLAIMS];
        for first in (0..count).step_by(CLAIMS_AT_ONCE) {
            let claims = Vec::from_iter((first..count).take(CLAIMS_AT_ONCE).map(|index| claims.claim(index)));
            let bytes = &mut buffers[..claims.len().div_ceil(GROUP_CLAIMS)];
            bytes.iter_mut().for_each(Vec::clear);
            let (mut goals, mut counts) = (Vec::with_capacity(2 * claims.len()), vec![0; bytes.len()]);
            for (index, claim) in (first..).zip(&claims) {
                claim.precheck().map_err(|rule| Failure::Claim { index, rule })?;
                let own = goals_of(index, claim, &Signers::read(index, claim, &mut exceptions)?)?;
                let group = (index - first) / GROUP_CLAIMS;
                counts[group] += own.iter().map(Goal::post_count).sum::<usize>();
                encoding::append(claim, &mut bytes[group]);
                goals.extend(own);
            }
            let posts = posts_of(backend, &goals);
            let mut rest = posts.as_slice();
            let lists = counts.into_iter().map(|count| (rest.split_off(..count).expect("they were counted"), None));
            heads.extend(link(backend, &Vec::from_iter(lists)).into_iter().map(|digests| digests[0]));
            encoded.extend(Sponge::SHAKE128.hash_many::<32>(backend, bytes));
        }
        if !exceptions.is_empty() {
            return Err(Failure::Signers);
        }

        let claims = Sponge::SHAKE128.hash_many(backend, &[encoded.as_flattened()])[0];
        let mut rest = claims;
        for head in heads.iter_mut().rev() {
            rest = Entry { post: list_post(head), rest: Some(rest) }.digest();
            *head = rest;
        }
        Ok(Self { claims, lists: heads })
    }

    /// The digest of the list from this group on.
    pub fn list(&self, group: usize) -> Digest {
        self.lists.get(group).copied().unwrap_or(self.claims)
    }
}
