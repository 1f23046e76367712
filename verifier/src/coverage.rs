//! What proved claims mean for a validator's own.

use std::collections::HashSet;

use proofhouse_ledger::rules::log::LogClaim;
use proofhouse_ledger::rules::quorum::QuorumClaim;
use proofhouse_ledger::{ChainWalk, Claim, Rejection};

/// What a bundle says about a validator's own claim.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Coverage {
    /// The claim is valid.
    Proved,
    /// The bundle says nothing about it. It may still be valid.
    Unproved,
    /// The claim's own figures break a rule, so no evidence or bundle could make it valid.
    Rejected(Rejection),
}

/// All that some true claims establish.
#[derive(Debug)]
pub(crate) struct Facts(HashSet<Fact>);

/// What a claim says of hashing. Two claims with equal facts stand or fall together.
#[derive(Debug, PartialEq, Eq, Hash)]
enum Fact {
    ChainWalk(ChainWalk),
    /// One whose every field enters the hashing.
    Whole(Claim),
}

impl Facts {
    pub fn of(claims: &[Claim]) -> Self {
        Self(claims.iter().flat_map(Fact::of).collect())
    }

    pub fn cover(&self, claim: &Claim) -> Coverage {
        match Fact::of(claim) {
            Ok(fact) if self.0.contains(&fact) => Coverage::Proved,
            Ok(_) => Coverage::Unproved,
            Err(rejection) => Coverage::Rejected(rejection),
        }
    }
}

impl Fact {
    fn of(claim: &Claim) -> Result<Self, Rejection> {
        claim.precheck()?;
        Ok(match claim {
            Claim::Chain(claim) => Self::ChainWalk(claim.chain_walk()),
            Claim::Settlement(claim) => Self::ChainWalk(claim.chain_walk()?),
            // The root of a log of no entries is not read.
            &Claim::Log(claim) if claim.old_size == 0 => {
                Self::Whole(Claim::Log(LogClaim { old_root: [0; 32], ..claim }))
            }
            Claim::Quorum(QuorumClaim { committee, message }) => {
                Self::Whole(Claim::Quorum(QuorumClaim { committee: committee.clone().sorted(), message: *message }))
            }
            Claim::Storage(_)
            | Claim::Signature(_)
            | Claim::Authorization(_)
            | Claim::Batch(_)
            | Claim::Inclusion(_)
            | Claim::Log(_)
            | Claim::Cohort(_)
            | Claim::State(_)
            | Claim::Transaction(_)
            | Claim::Share(_)
            | Claim::AuthRoot(_) => Self::Whole(claim.clone()),
        })
    }
}

#[cfg(test)]
mod tests {
    use proofhouse_bench::{Signer, Workload};
    use proofhouse_ledger::Scheme;
    use proofhouse_ledger::rules::batch::BatchClaim;

    use super::*;

    /// Asserts what a proved claim says of itself, and of itself with each change.
    macro_rules! assert_coverage {
        ($kind:ident, $proved:expr, $own:ident: $($($change:expr),+ => $coverage:pat,)+) => {{
            let proved: Claim = $proved;
            let facts = Facts::of(std::slice::from_ref(&proved));
            assert_eq!(facts.cover(&proved), Coverage::Proved);
            $($(
                let Claim::$kind(mut $own) = proved.clone() else { panic!("another kind") };
                $change;
                assert!(matches!(facts.cover(&Claim::$kind($own)), $coverage), "{}", stringify!($change));
            )+)+
        }};
    }

    #[test]
    fn a_settlement_is_matched_by_its_hashing_and_judged_on_its_own_figures() {
        let mut workload = Workload::new(1);
        assert_coverage!(Chain, workload.chain(5).claim().unwrap(), own:
            own.head[0] ^= 1, own.value[0] ^= 1, own.steps += 1 => Coverage::Unproved,
        );
        assert_coverage!(Settlement, workload.walk(5).claim().unwrap(), own:
            own.stream_id[0] ^= 1, own.stream.escrow += 500 => Coverage::Proved,
            own.stream.head[0] ^= 1, own.stream.position += 1, own.value[0] ^= 1 => Coverage::Unproved,
        );
        assert_coverage!(Settlement, workload.jump(63, 8, 21).claim().unwrap(), own:
            (own.stream.position, own.stream.head) = (9, [9; 32]) => Coverage::Proved,
            own.stream.checkpoints[0] ^= 1, own.position -= 1, own.value[0] ^= 1, own.stream.length = 64,
                (own.position, own.checkpoint) = (13, Some(1)) => Coverage::Unproved,
            own.stream.escrow -= 1, own.stream.position = own.position => Coverage::Rejected(_),
        );
    }

    #[test]
    fn no_near_miss_on_a_tree_is_proved() {
        let mut workload = Workload::new(2);
        assert_coverage!(Storage, workload.storage(9, 2, 1).claim().unwrap(), own:
            own.deal_id[0] ^= 1, own.root[0] ^= 1, own.size += 1, own.challenges -= 1, own.round ^= 1,
                own.beacon[0] ^= 1 => Coverage::Unproved,
            own.challenges = 0 => Coverage::Rejected(_),
        );
        assert_coverage!(Inclusion, workload.inclusion(8, 3).claim().unwrap(), own:
            own.root[0] ^= 1, own.size += 1, own.index ^= 1, own.data.push(0) => Coverage::Unproved,
        );
        assert_coverage!(Log, workload.log(6, 11).claim().unwrap(), own:
            own.old_root[0] ^= 1, own.new_root[0] ^= 1, own.old_size = 0, own.new_size += 1 => Coverage::Unproved,
        );
        assert_coverage!(Log, workload.log(0, 11).claim().unwrap(), own:
            own.old_root[0] ^= 1 => Coverage::Proved,
            own.new_root[0] ^= 1, own.old_size = 1, own.new_size += 1 => Coverage::Unproved,
        );
        assert_coverage!(Cohort, workload.cohort(8).claim().unwrap(), own:
            own.root.hash[0] ^= 1, own.root.sums.rate += 1, own.count += 1, own.index ^= 1, own.member.card[0] ^= 1,
                own.member.account = Some([0; 32]), own.member.budget ^= 1, own.member.sums.burst ^= 1 => Coverage::Unproved,
        );
        assert_coverage!(State, workload.state(3, true).claim().unwrap(), own:
            own.root[0] ^= 1, own.key[31] ^= 1, own.value = None, own.value = Some([0; 32]) => Coverage::Unproved,
        );
    }

    #[test]
    fn no_near_miss_of_a_signature_is_proved() {
        let mut workload = Workload::new(3);
        let signers = [0, 1].map(|_| workload.signer(Scheme::MlDsa44));
        assert_coverage!(Signature, workload.signature(&signers[0]).claim().unwrap(), own:
            own.public_key[0] ^= 1, own.context.pop(), own.message[0] ^= 1 => Coverage::Unproved,
            own.scheme = Scheme::MlDsa65 => Coverage::Rejected(_),
        );
        let claim = Signer::authorize(&signers, b"context", b"message").claim;
        assert_coverage!(Authorization, Claim::Authorization(claim.clone()), own:
            own.context.pop(), own.message.pop(), own.policy.keys[1].key[0] ^= 1, own.policy.min_signatures += 1,
                own.policy.min_families += 1 => Coverage::Unproved,
        );
        let claim = BatchClaim {
            policy: claim.policy,
            context: claim.context,
            signer: [1; 32],
            digests: vec![[2; 32], [3; 32]],
        };
        assert_coverage!(Batch, Claim::Batch(claim), own:
            own.context.pop(), own.signer[0] ^= 1, own.digests.reverse(), own.policy.keys.pop() => Coverage::Unproved,
        );
    }
}
