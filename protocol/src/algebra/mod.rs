//! Multilinear polynomials, over values or over the symbols that record a circuit.
//!
//! A point lists its coordinates from the lowest bit of an index to the highest. Entries past a table's end are zero.

mod field;
mod number;
mod tensor;
mod weights;

pub use field::{Field, between, eq, eq_index, evaluate, horner, powers};
pub use number::Number;
pub use tensor::{Factor, Tensor};
pub use weights::{LOW_VARIABLES, Outer, Weights};
