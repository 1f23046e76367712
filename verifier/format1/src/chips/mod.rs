//! Chips: small Boolean circuits, each run in many instances, which talk to each other and to the verifier over a bus.
//!
//! An instance commits some bits, demands that some wires be zero, and pushes and pulls messages. Whatever is pushed must
//! be pulled exactly once. The order of its gates, cells and messages is part of the format.

mod channel;
mod chip;
mod compile;
mod kind;
mod logic;
pub mod ml_dsa;
mod netlist;
mod sha256;
pub mod slh_dsa;
mod sum;
mod wires;

pub(crate) use self::channel::{Channel, ID_BITS};
pub use self::channel::{Direction, PublicMessages};
pub use self::chip::{BusInteraction, Chip};
pub use self::kind::ChipKind;
pub use self::netlist::{Netlist, Stage};
