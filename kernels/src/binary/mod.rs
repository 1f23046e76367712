//! GF(2¹⁹²), an element or a vector at a time, and the Boolean circuits that proofs are about.
//!
//! Points list their coordinates from the lowest bit of an index to the highest.

mod cantor;
mod field;
mod netlist;
#[doc(hidden)]
pub mod packed;
mod vectors;
mod windows;

pub use cantor::CANTOR_BASIS;
pub use field::{Gf192, eq_table};
pub use netlist::{Netlist, Stage, Wire};
pub use vectors::{add_scaled, dot};
