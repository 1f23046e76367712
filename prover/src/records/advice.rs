//! What turns each chip's records into its committed bits.

use std::sync::OnceLock;

use proofhouse_kernels::keccak::Chain;
use proofhouse_ledger::rules::chain::STEP;
use proofhouse_protocol::chips::ChipKind;
use proofhouse_protocol::chips::walks::STRIDE;
use proofhouse_proving_kernels::{Advice, ImpliedWalk};

pub(crate) const CHAIN: Chain = Chain { prefix: STEP.prefix() };

pub(crate) fn advice_of(kind: ChipKind) -> &'static Advice {
    static ADVICE: [OnceLock<Advice>; ChipKind::ALL.len()] = [const { OnceLock::new() }; _];
    ADVICE[kind as usize].get_or_init(|| {
        let walk = (kind == ChipKind::WalkStride).then_some(ImpliedWalk { chain: CHAIN, steps: STRIDE });
        Advice::new(&kind.advice().netlist, &kind.advice().outputs, walk)
    })
}
