//! Chips: small Boolean circuits, each run in many instances, which talk to each other and to the verifier over a bus.
//!
//! An instance commits some bits, demands that some wires be zero, and pushes and pulls messages. Whatever is pushed must
//! be pulled exactly once. Most messages are **goals**: an instance pulls one, and pushes smaller ones that imply it. If a false
//! goal were ever pushed, every instance that pulled one would push another, and the bus could not balance.
//!
//! A chip is written once, as a function of a builder, and both its constraints and its witness come from that. The prover
//! adds only a **record** of the named fields that the function reads, in that order.

mod auth_roots;
mod builder;
mod channel;
mod chip;
pub mod cohorts;
mod compile;
pub mod data_leaves;
mod kind;
pub mod lanes;
pub mod lists;
mod logic;
pub mod ml_dsa;
pub mod padding;
pub mod paths;
pub mod sha256;
mod sha3;
pub mod slh_dsa;
pub mod sponges;
mod states;
mod sum;
pub mod thresholds;
pub mod walks;
mod wires;

pub(crate) use self::channel::{Channel, NUMBER_BITS};
pub use self::channel::{Direction, POST_BYTES};
pub use self::chip::{Advice, BusInteraction, Chip, Field, IMAGE_OF_ZERO, Output, Permutation};
pub use self::kind::ChipKind;
