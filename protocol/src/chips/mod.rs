//! Chips: small Boolean circuits, each run in many instances, which talk to each other and to the verifier over a bus.
//!
//! An instance commits some bits, demands that some wires be zero, and pushes and pulls messages. Whatever is pushed must
//! be pulled exactly once. A chip is written once, in [`wires`]' language, and both its constraints and its witness come from
//! that: the prover adds only a **record** of the fields that the instance reads with `input`, in that order.

mod channel;
mod chip;
mod compile;
mod kind;
mod logic;
pub mod ml_dsa;
pub mod sha256;
pub mod slh_dsa;
mod sum;
mod wires;

pub(crate) use self::channel::{Channel, ID_BITS};
pub use self::channel::{Direction, PublicMessages};
pub use self::chip::{Advice, BusInteraction, Chip};
pub use self::kind::ChipKind;
