//! The ledger's hashes, as the kernels take them.

use proofhouse_kernels::keccak::{Chain, Merkle};
use proofhouse_kernels::{Engine, ParameterSet};
use proofhouse_ledger::rules::chain::STEP;
use proofhouse_ledger::tree::NODE;
use proofhouse_ledger::{Digest, Rejection, Scheme};

pub(super) const CHAIN: Chain = Chain { prefix: STEP.prefix() };
pub(super) const LIST_MERKLE: Merkle = Merkle { prefix: NODE.prefix() };

/// SHA3-256 of each message.
pub(super) fn hash_all(engine: &dyn Engine, messages: &[impl AsRef<[u8]>]) -> Vec<Digest> {
    engine.sha3_256(&[], &messages.iter().map(AsRef::as_ref).collect::<Vec<_>>())
}

/// Rules on each check. A device cannot hit the right root by accident, but it can miss it, so the CPU confirms its rejections.
pub(super) fn confirmed<C: Copy>(
    engine: &dyn Engine,
    checks: &[C],
    rule: impl Fn(&dyn Engine, &[C]) -> Vec<Result<(), Rejection>>,
) -> Vec<Result<(), Rejection>> {
    if checks.is_empty() {
        return Vec::new();
    }
    let from_devices = engine.results_from_devices();
    let mut rulings = rule(engine, checks);
    if engine.results_from_devices() != from_devices {
        let rejected = checks.iter().zip(&mut rulings).filter(|(_, ruling)| ruling.is_err());
        let (checks, doubted): (Vec<C>, Vec<_>) = rejected.map(|(&check, ruling)| (check, ruling)).unzip();
        for (doubted, ruling) in doubted.into_iter().zip(rule(&engine.cpu(), &checks)) {
            if ruling.is_ok() {
                engine.report_contradiction();
            }
            *doubted = ruling;
        }
    }
    rulings
}

/// The kernels' name for a scheme.
pub(super) fn parameter_set(scheme: Scheme) -> ParameterSet {
    match scheme {
        Scheme::MlDsa44 => ParameterSet::MlDsa44,
        Scheme::MlDsa65 => ParameterSet::MlDsa65,
        Scheme::MlDsa87 => ParameterSet::MlDsa87,
        Scheme::SlhDsa128s => ParameterSet::SlhDsa128s,
        Scheme::SlhDsa128f => ParameterSet::SlhDsa128f,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ledgers_figures_for_each_scheme_are_those_that_the_kernels_derive() {
        for scheme in Scheme::ALL {
            let set = parameter_set(scheme);
            assert_eq!((scheme.name(), scheme.lengths()), (set.name(), set.lengths()));
            assert!((0..300).all(|bytes| scheme.hashes(bytes) == set.hashes(bytes)), "{scheme}");
        }
    }
}
