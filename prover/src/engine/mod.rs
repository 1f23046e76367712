//! The prover's side of the protocol. A module named like one of the verifier's answers it.
//!
//! Nothing here checks a witness. A false one gives a proof that fails.

mod bus;
mod gates;
mod layers;
pub(crate) mod leaf;
mod merge;
pub(crate) mod node;
mod opening;
mod permutations;
#[cfg(test)]
pub(crate) mod plain;
mod programs;
mod sumcheck;
mod transposed;
#[cfg(test)]
mod vectors;
mod watch;
mod words;
mod writer;

pub(crate) use self::programs::circuit_of;
pub(crate) use self::watch::{Interrupted, Watch};
