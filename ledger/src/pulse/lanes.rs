//! Lane certificates: a quorum of a shard has each put a transaction's approval into a batch of its own lane.

use std::collections::HashMap;

use super::messages::{LaneHeader, lane_batch};
use crate::rules::inclusion::{InclusionCheck, InclusionClaim};
use crate::rules::quorum::{Committee, QuorumCheck, QuorumClaim, Validator, Vote};
use crate::verdict::require;
use crate::{Check, Digest, RefusalKind, Rejection, Verdict};

/// A shard, as the validator's own state has it.
#[derive(Clone, Debug)]
pub struct Shard {
    chain: Digest,
    epoch: u64,
    number: u16,
    committee: Committee,
}

/// One validator's part of a lane certificate.
#[derive(Clone, Copy, Debug)]
pub struct LaneVote<'a> {
    /// The batch that holds the approval. It names the validator.
    pub header: &'a LaneHeader,
    /// The validator's signature on that header, as in a [`Vote`].
    pub signature: &'a [u8],
    /// The approval's place in the batch.
    pub index: u64,
    /// Leaf upward.
    pub path: &'a [Digest],
}

/// Turns the lane certificates of one shard into checks, and their verdicts back into one for each certificate.
///
/// A header is checked once, however many certificates share it. The checks can go to a judge or to a server.
#[derive(Debug)]
pub struct LaneCertificates<'a> {
    shard: &'a Shard,
    checks: Vec<Check>,
    /// For each header, the signatures that came with it, each with the index of its check.
    headers: HashMap<&'a LaneHeader, Vec<(&'a [u8], usize)>>,
    /// For each certificate, the indices of the checks that it needs.
    certificates: Vec<Result<Vec<usize>, Rejection>>,
}

impl Shard {
    /// Every seat weighs one, whatever weight it is given here. `chain` is the chain's identity.
    pub fn new(chain: Digest, epoch: u64, number: u16, committee: &Committee) -> Self {
        let seats = committee.seats().iter().map(|seat| Validator { weight: 1, ..seat.clone() });
        Self { chain, epoch, number, committee: Committee::new(seats.collect()).expect("the seats were a committee") }
    }
}

impl<'a> LaneCertificates<'a> {
    /// None yet.
    pub fn new(shard: &'a Shard) -> Self {
        Self { shard, checks: Vec::new(), headers: HashMap::new(), certificates: Vec::new() }
    }

    /// Adds the certificate of a transaction whose sender is in this shard, and that has this [approval](super::messages::approval).
    pub fn add(&mut self, approval: &Digest, votes: &[LaneVote<'a>]) {
        let needed = self.seats_of(votes).map(|seats| {
            let both = |(seat, vote)| [self.add_header(seat, vote), self.add_path(approval, vote)];
            seats.into_iter().zip(votes).flat_map(both).collect()
        });
        self.certificates.push(needed);
    }

    /// What decides the certificates that have been added.
    pub fn checks(&self) -> &[Check] {
        &self.checks
    }

    /// A verdict for each certificate, from one for each of the [checks](Self::checks). It is refused if one that it needs is, and
    /// none is invalid.
    pub fn verdicts(&self, of_checks: &[Verdict]) -> Vec<Verdict> {
        let missing = RefusalKind::Malformed.because("there must be one verdict for each check");
        let verdict = |needed: &Result<Vec<usize>, Rejection>| match needed {
            Err(rejection) => Verdict::Invalid(rejection.clone()),
            Ok(_) if of_checks.len() != self.checks.len() => Verdict::Refused(missing.clone()),
            Ok(needed) => {
                let failed =
                    needed.iter().map(|&check| &of_checks[check]).filter(|verdict| **verdict != Verdict::Valid);
                failed.min_by_key(|verdict| matches!(verdict, Verdict::Refused(_))).cloned().unwrap_or(Verdict::Valid)
            }
        };
        self.certificates.iter().map(verdict).collect()
    }

    /// Applies every rule that needs no hashing.
    fn seats_of(&self, votes: &[LaneVote<'_>]) -> Result<Vec<usize>, Rejection> {
        let Shard { chain, epoch, number, committee } = self.shard;
        for LaneVote { header, .. } in votes {
            require(header.chain == *chain, "a lane header is of another chain")?;
            require((header.epoch, header.shard) == (*epoch, *number), "a lane header is of another epoch or shard")?;
        }
        committee.seats_of(votes.iter().map(|vote| &vote.header.validator))
    }

    fn add_header(&mut self, seat: usize, &LaneVote { header, signature, .. }: &LaneVote<'a>) -> usize {
        /// A sender could bring any number of false signatures for one header, so only the latest are compared.
        const COMPARED: usize = 4;
        let known = self.headers.entry(header).or_default();
        let is_same = |other: &[u8]| std::ptr::eq(other, signature) || other == signature;
        if let Some(&(_, check)) = known.iter().rev().take(COMPARED).find(|(other, _)| is_same(other)) {
            return check;
        }
        known.push((signature, self.checks.len()));
        let committee = Committee::new(vec![self.shard.committee.seats()[seat].clone()]).expect("it is one seat");
        let votes = vec![Vote { validator: header.validator, signature: signature.into() }];
        self.push(Check::Quorum(QuorumCheck { claim: QuorumClaim { committee, message: lane_batch(header) }, votes }))
    }

    fn add_path(&mut self, approval: &Digest, &LaneVote { header, index, path, .. }: &LaneVote<'_>) -> usize {
        let claim = InclusionClaim { root: header.root, size: header.size, index, data: approval.into() };
        self.push(Check::Inclusion(InclusionCheck { claim, path: path.into() }))
    }

    fn push(&mut self, check: Check) -> usize {
        self.checks.push(check);
        self.checks.len() - 1
    }
}
