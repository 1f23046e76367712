//! GF(2¹⁹²), and the plain data in which a proof's circuits are described to the passes that prove them.
//!
//! Points list their coordinates from the lowest bit of an index to the highest.

mod field;
mod netlist;
mod wiring;

pub use field::{Gf192, eq_table};
pub use netlist::{Levels, Netlist, Stage, Wire};
pub use wiring::{BLOCK_ROWS, Inputs, Links, Port, Reading};
