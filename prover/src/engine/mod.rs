//! The prover's side of the protocol. A module named like one of the verifier's answers it.
//!
//! Nothing here checks a witness. A false one gives a proof that fails.

mod bus;
mod gates;
mod grid;
mod keccak_passes;
mod layers;
pub(crate) mod leaf;
mod merge;
pub(crate) mod node;
mod opening;
mod operands;
mod permutations;
#[cfg(test)]
pub(crate) mod plain;
mod programs;
mod sumcheck;
mod transposed;
mod watch;
mod words;
mod writer;

pub(crate) use self::keccak_passes::{KeccakPasses, OnCpu, OnDevice};
pub(crate) use self::programs::{held_ands, widest_stage};
pub(crate) use self::watch::Interrupted;
