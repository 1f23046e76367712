//! Storage deals, and the other checks on trees.

use proofhouse_verifier::Refusal;
use proofhouse_verifier::rules::cohort::{CohortCheck, CohortClaim, Member, SumNode, Sums};
use proofhouse_verifier::rules::inclusion::{InclusionCheck, InclusionClaim};
use proofhouse_verifier::rules::log::{LogCheck, LogClaim};
use proofhouse_verifier::rules::state::{Entry, StateCheck, StateClaim};
use proofhouse_verifier::rules::storage::{Leaf, StorageCheck, StorageClaim};

use super::{amount, digest, digests, each, inside, malformed, required, wire};
use crate::v1;

fn sums(burst: &str, rate: &str) -> Result<Sums, Refusal> {
    Ok(Sums { burst: amount("burst", burst)?, rate: amount("rate", rate)? })
}

impl TryFrom<v1::StorageClaim> for StorageClaim {
    type Error = Refusal;

    fn try_from(claim: v1::StorageClaim) -> Result<Self, Refusal> {
        let challenges = claim.challenges.try_into().map_err(|_| malformed("challenges is past one byte".into()))?;
        Ok(Self {
            deal_id: digest("deal_id", &claim.deal_id)?,
            root: digest("root", &claim.root)?,
            beacon: digest("beacon", &claim.beacon)?,
            size: claim.size,
            round: claim.round,
            challenges,
        })
    }
}

impl From<&StorageClaim> for v1::StorageClaim {
    fn from(claim: &StorageClaim) -> Self {
        Self {
            deal_id: claim.deal_id.into(),
            root: claim.root.into(),
            beacon: claim.beacon.into(),
            challenges: claim.challenges.into(),
            size: claim.size,
            round: claim.round,
        }
    }
}

impl TryFrom<v1::StorageCheck> for StorageCheck {
    type Error = Refusal;

    fn try_from(check: v1::StorageCheck) -> Result<Self, Refusal> {
        let leaf = |leaf: v1::Leaf| Ok(Leaf { path: digests("path", &leaf.path)?, data: leaf.data });
        Ok(Self { claim: required("claim", check.claim)?.try_into()?, leaves: each("leaves", check.leaves, leaf)? })
    }
}

impl From<&StorageCheck> for v1::StorageCheck {
    fn from(check: &StorageCheck) -> Self {
        Self {
            claim: Some((&check.claim).into()),
            leaves: check
                .leaves
                .iter()
                .map(|leaf| v1::Leaf { data: leaf.data.clone(), path: wire(&leaf.path) })
                .collect(),
        }
    }
}

impl TryFrom<v1::InclusionClaim> for InclusionClaim {
    type Error = Refusal;

    fn try_from(claim: v1::InclusionClaim) -> Result<Self, Refusal> {
        Ok(Self { root: digest("root", &claim.root)?, size: claim.size, index: claim.index, data: claim.data })
    }
}

impl From<&InclusionClaim> for v1::InclusionClaim {
    fn from(claim: &InclusionClaim) -> Self {
        Self { root: claim.root.into(), size: claim.size, index: claim.index, data: claim.data.clone() }
    }
}

impl TryFrom<v1::InclusionCheck> for InclusionCheck {
    type Error = Refusal;

    fn try_from(check: v1::InclusionCheck) -> Result<Self, Refusal> {
        Ok(Self { claim: required("claim", check.claim)?.try_into()?, path: digests("path", &check.path)? })
    }
}

impl From<&InclusionCheck> for v1::InclusionCheck {
    fn from(check: &InclusionCheck) -> Self {
        Self { claim: Some((&check.claim).into()), path: wire(&check.path) }
    }
}

impl TryFrom<v1::LogClaim> for LogClaim {
    type Error = Refusal;

    fn try_from(claim: v1::LogClaim) -> Result<Self, Refusal> {
        Ok(Self {
            old_root: digest("old_root", &claim.old_root)?,
            new_root: digest("new_root", &claim.new_root)?,
            old_size: claim.old_size,
            new_size: claim.new_size,
        })
    }
}

impl From<&LogClaim> for v1::LogClaim {
    fn from(claim: &LogClaim) -> Self {
        Self {
            old_root: claim.old_root.into(),
            new_root: claim.new_root.into(),
            old_size: claim.old_size,
            new_size: claim.new_size,
        }
    }
}

impl TryFrom<v1::LogCheck> for LogCheck {
    type Error = Refusal;

    fn try_from(check: v1::LogCheck) -> Result<Self, Refusal> {
        Ok(Self { claim: required("claim", check.claim)?.try_into()?, path: digests("path", &check.path)? })
    }
}

impl From<&LogCheck> for v1::LogCheck {
    fn from(check: &LogCheck) -> Self {
        Self { claim: Some((&check.claim).into()), path: wire(&check.path) }
    }
}

impl TryFrom<v1::SumNode> for SumNode {
    type Error = Refusal;

    fn try_from(node: v1::SumNode) -> Result<Self, Refusal> {
        Ok(Self { hash: digest("hash", &node.hash)?, sums: sums(&node.burst, &node.rate)? })
    }
}

impl From<&SumNode> for v1::SumNode {
    fn from(node: &SumNode) -> Self {
        Self { hash: node.hash.into(), burst: node.sums.burst.to_string(), rate: node.sums.rate.to_string() }
    }
}

impl TryFrom<v1::CohortMember> for Member {
    type Error = Refusal;

    fn try_from(member: v1::CohortMember) -> Result<Self, Refusal> {
        Ok(Self {
            account: member.account.map(|bytes| digest("account", &bytes)).transpose()?,
            card: digest("card", &member.card)?,
            budget: amount("budget", &member.budget)?,
            sums: sums(&member.burst, &member.rate)?,
        })
    }
}

impl From<&Member> for v1::CohortMember {
    fn from(member: &Member) -> Self {
        Self {
            account: member.account.map(Vec::from),
            card: member.card.into(),
            budget: member.budget.to_string(),
            burst: member.sums.burst.to_string(),
            rate: member.sums.rate.to_string(),
        }
    }
}

impl TryFrom<v1::CohortClaim> for CohortClaim {
    type Error = Refusal;

    fn try_from(claim: v1::CohortClaim) -> Result<Self, Refusal> {
        Ok(Self {
            root: inside("root", required("root", claim.root)?.try_into())?,
            count: claim.count,
            index: claim.index,
            member: inside("member", required("member", claim.member)?.try_into())?,
        })
    }
}

impl From<&CohortClaim> for v1::CohortClaim {
    fn from(claim: &CohortClaim) -> Self {
        Self {
            root: Some((&claim.root).into()),
            count: claim.count,
            index: claim.index,
            member: Some((&claim.member).into()),
        }
    }
}

impl TryFrom<v1::CohortCheck> for CohortCheck {
    type Error = Refusal;

    fn try_from(check: v1::CohortCheck) -> Result<Self, Refusal> {
        Ok(Self {
            claim: required("claim", check.claim)?.try_into()?,
            path: each("path", check.path, SumNode::try_from)?,
        })
    }
}

impl From<&CohortCheck> for v1::CohortCheck {
    fn from(check: &CohortCheck) -> Self {
        Self { claim: Some((&check.claim).into()), path: check.path.iter().map(Into::into).collect() }
    }
}

impl TryFrom<v1::StateClaim> for StateClaim {
    type Error = Refusal;

    fn try_from(claim: v1::StateClaim) -> Result<Self, Refusal> {
        Ok(Self {
            root: digest("root", &claim.root)?,
            key: digest("key", &claim.key)?,
            value: claim.value.map(|bytes| digest("value", &bytes)).transpose()?,
        })
    }
}

impl From<&StateClaim> for v1::StateClaim {
    fn from(claim: &StateClaim) -> Self {
        Self { root: claim.root.into(), key: claim.key.into(), value: claim.value.map(Vec::from) }
    }
}

impl TryFrom<v1::StateCheck> for StateCheck {
    type Error = Refusal;

    fn try_from(check: v1::StateCheck) -> Result<Self, Refusal> {
        let entry = |entry: v1::StateEntry| {
            Ok(Entry { key: digest("key", &entry.key)?, value: digest("value", &entry.value)? })
        };
        Ok(Self {
            claim: required("claim", check.claim)?.try_into()?,
            siblings: digests("siblings", &check.siblings)?,
            terminal: inside("terminal", check.terminal.map(entry).transpose())?,
        })
    }
}

impl From<&StateCheck> for v1::StateCheck {
    fn from(check: &StateCheck) -> Self {
        Self {
            claim: Some((&check.claim).into()),
            siblings: wire(&check.siblings),
            terminal: check.terminal.map(|entry| v1::StateEntry { key: entry.key.into(), value: entry.value.into() }),
        }
    }
}
