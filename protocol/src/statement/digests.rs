//! The digests that a proof's leaves run between.

use proofhouse_kernels::Backend;
use proofhouse_kernels::keccak::Sponge;
use proofhouse_ledger::{Claim, ClaimList, Digest};

use super::batches::Members;
use super::repeats::Seen;
use super::{Entry, Goal, Post, encoding, goals_of, link, list_post, numbers_taken, posts_of};
use crate::Failure;

/// The claims whose posts make one group.
pub const GROUP_CLAIMS: usize = 16;
/// The most claims in a proof, as a batch's number has 24 bits.
pub const MAX_CLAIMS: usize = 1 << 24;
/// The claims that are in memory at a time: a group for each SIMD lane.
const CLAIMS_AT_ONCE: usize = 8 * GROUP_CLAIMS;

/// What some claims come to.
pub struct Statement {
    /// A digest of every field of every claim, and of their order. It is where the list ends.
    pub claims: Digest,
    /// The digest of the list from each group on.
    lists: Vec<Digest>,
    /// The [numbers](Goal::number) of the goals that are left out because they repeat earlier ones, in ascending order.
    pub repeats: Vec<u32>,
}

impl Statement {
    /// Applies every rule that needs no evidence. `members` is the proof's [list](super::list_members) of batches' members.
    pub fn of(claims: &dyn ClaimList, members: &[u8]) -> Result<Self, Failure> {
        let (backend, count) = (Backend::detect(), claims.count());
        if !(1..=MAX_CLAIMS).contains(&count) {
            return Err(Failure::ClaimCount { found: count });
        }
        let (mut heads, mut encoded) = (Vec::new(), Vec::<Digest>::new());
        let (mut members, mut number, mut seen, mut repeats) = (Members::new(members), 0, Seen::default(), Vec::new());
        // Reused, since a group's keys would make each grow many times.
        let mut buffers = vec![Vec::new(); CLAIMS_AT_ONCE / GROUP_CLAIMS];
        for first in (0..count).step_by(CLAIMS_AT_ONCE) {
            let claims = Vec::from_iter((first..count).take(CLAIMS_AT_ONCE).map(|index| claims.claim(index)));
            let bytes = &mut buffers[..claims.len().div_ceil(GROUP_CLAIMS)];
            bytes.iter_mut().for_each(Vec::clear);
            let (mut goals, mut groups) = (Vec::with_capacity(2 * claims.len()), Vec::with_capacity(2 * claims.len()));
            for (index, claim) in (first..).zip(&claims) {
                claim.precheck().map_err(|rule| Failure::Claim { index, rule })?;
                let place = if let Claim::Transaction(_) = **claim { members.place(index)? } else { None };
                goals.extend(goals_of(index, claim, number, place)?);
                number += numbers_taken(claim) as u32;
                let group = (index - first) / GROUP_CLAIMS;
                groups.resize(goals.len(), group);
                encoding::append(claim, &mut bytes[group]);
            }
            let mut lists = vec![Vec::new(); bytes.len()];
            let posts = posts_of(backend, &goals);
            let posted = with_posts(&goals, &posts);
            for ((&(goal, posts), is_repeat), group) in posted.iter().zip(seen.repeats(backend, &posted)).zip(groups) {
                if is_repeat { repeats.extend(goal.number()) } else { lists[group].extend_from_slice(posts) }
            }
            let lists = Vec::from_iter(lists.iter().map(|posts| (posts.as_slice(), None)));
            heads.extend(link(backend, &lists).into_iter().map(|digests| digests.first().copied()));
            encoded.extend(Sponge::SHAKE128.hash_many::<32>(backend, bytes));
        }
        members.finish()?;

        let claims = Sponge::SHAKE128.hash_many(backend, &[encoded.as_flattened()])[0];
        let (mut lists, mut rest) = (vec![claims; heads.len()], claims);
        for (list, head) in lists.iter_mut().zip(heads).rev() {
            // A group whose goals are all repeats has no entry.
            rest = head.map_or(rest, |head| Entry { post: list_post(&head), rest: Some(rest) }.digest());
            *list = rest;
        }
        Ok(Self { claims, lists, repeats })
    }

    /// The digest of the list from this group on.
    pub fn list(&self, group: usize) -> Digest {
        self.lists.get(group).copied().unwrap_or(self.claims)
    }
}

/// Each goal with its own of the posts.
fn with_posts<'a>(goals: &'a [Goal<'a>], mut posts: &'a [Post]) -> Vec<(&'a Goal<'a>, &'a [Post])> {
    goals.iter().map(|goal| (goal, posts.split_off(..goal.post_count()).expect("they were counted"))).collect()
}
