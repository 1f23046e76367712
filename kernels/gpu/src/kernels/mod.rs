//! The host's half of each kernel: what goes into a launch, and what its output means.
//!
//! A device is never told the value that it should arrive at, so a wrong result causes a rejection, not an acceptance.
//! The exception would be a fault that gives a forged item the result of a genuine one. Two measures prevent that: each
//! item's words are masked differently, and the device returns a keyed checksum of the input that it read.

mod hashing;
mod kernel;
pub(crate) mod layout;
pub(crate) mod packer;
mod results;
mod signatures;

pub use self::hashing::{Leaves, LegEnds, Paths, Walks};
pub use self::kernel::Kernel;
pub use self::packer::Packer;
pub(crate) use self::results::Nonce;
pub use self::results::Results;
pub use self::signatures::{MlDsa44, SlhDsa128};

const _: () = assert!(cfg!(target_endian = "little"), "devices read the host's bytes as little-endian words");
