//! What a task is.

use proofhouse_ledger::rules::cohort::SumNode;
use proofhouse_ledger::rules::state::StateCheck;
use proofhouse_ledger::{Digest, PathEvidence, SharePaths};
use proofhouse_protocol::scheme::ProvedScheme;
use proofhouse_protocol::statement::{Goal, PathEnd, PathGoal, Post, SignatureGoal};

use super::{Blocks, EntryEvidence, SeatEvidence};

/// A threshold has a task for each seat that is read, and an `auth_root` has some for each entry. Any other goal has one.
pub(crate) struct Task<'a> {
    pub goal: Goal<'a>,
    pub evidence: Evidence<'a>,
}

pub(crate) enum Evidence<'a> {
    None,
    Path(PathEvidence<'a>),
    State(&'a StateCheck),
    Cohort(&'a [SumNode]),
    Share(SharePaths<'a>),
    Signature(&'a [u8]),
    Seat(Box<SeatEvidence<'a>>),
    Entry(Box<EntryEvidence<'a>>),
    Blocks(Box<Blocks<'a>>),
}

/// One signature that a task verifies.
#[derive(Clone, Copy)]
pub(crate) struct Verification<'a, 'b> {
    pub goal: &'b SignatureGoal<'a>,
    pub signature: &'a [u8],
    /// Only an entry of an `auth_root` may.
    pub fails: bool,
}

impl<'a> Task<'a> {
    /// The value and the steps of its walk, which is the one part of any task that leaves can share.
    pub fn walk(&self) -> Option<(Digest, u64)> {
        match self.goal {
            Goal::Walk(walk) => Some((walk.value, walk.steps)),
            Goal::Path(PathGoal { end: PathEnd::Checkpoint { value, steps, .. }, .. }) => Some((value, steps)),
            _ => None,
        }
    }

    /// Whether it is its goal's first task, which takes that goal from the statement's list.
    pub fn opens_goal(&self) -> bool {
        match &self.evidence {
            Evidence::Seat(seat) => seat.index == 0,
            Evidence::Entry(entry) => entry.before.is_start(),
            Evidence::Blocks(blocks) => blocks.before.is_start(),
            _ => true,
        }
    }

    /// What its goal's earlier tasks leave on the bus.
    pub fn unfinished(&self) -> Vec<Post> {
        match &self.evidence {
            _ if self.opens_goal() => Vec::new(),
            Evidence::Seat(seat) => vec![seat.entry.post(seat.needed)],
            Evidence::Entry(entry) => entry.before.posts(),
            Evidence::Blocks(blocks) => blocks.before.posts(),
            _ => Vec::new(),
        }
    }

    pub fn verifications(&self) -> Vec<Verification<'a, '_>> {
        let valid = |(goal, &signature)| Verification { goal, signature, fails: false };
        match (&self.goal, &self.evidence) {
            (Goal::Signature(goal), Evidence::Signature(signature)) => vec![valid((goal, signature))],
            (_, Evidence::Seat(own)) => own.seat.signatures.iter().zip(&own.signatures).map(valid).collect(),
            (_, Evidence::Entry(own)) => {
                let (signature, fails) = (own.entry.strings()[2], !own.is_valid);
                own.goal.iter().map(|goal| Verification { goal, signature, fails }).collect()
            }
            _ => Vec::new(),
        }
    }
}

impl<'a> Verification<'a, '_> {
    pub fn lattice_key(&self) -> Option<&'a [u8]> {
        (self.goal.scheme == ProvedScheme::MlDsa44).then_some(self.goal.key)
    }
}
