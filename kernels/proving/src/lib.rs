//! The passes over tables that only a prover runs.
//!
//! A pass knows no transcript: it takes challenges and returns a few field elements.
//!
//! | Part of a proof | Passes |
//! |---|---|
//! | The witness | [`compute_words`] |
//! | The commitment | [`Code::commit`], [`Tree::open`] |
//! | A round of Keccak-f | [`States::undo_chi`], [`RowRounds`], [`States::undo_linear`] |
//! | The chips | [`Instances`] runs their [`Program`]s; [`Gates`] and [`GateRounds`] prove a stage of their ANDs |
//! | Claims about committed bits | [`weigh_words`], [`sums_by_bit`], [`fold_columns`] |
//! | Any other sumcheck | [`product_round`], [`eq_round`], [`folded`] |
//!
//! A [`ProvingDevice`] does the passes over Keccak-f on states that stay in its own memory.
//!
//! Points list their coordinates from the lowest bit of an index to the highest.

// A lane or limb index usually addresses several arrays at once, and plain loops inline where adapters may not.
#![allow(clippy::needless_range_loop)]

mod bits;
mod code;
mod columns;
mod device;
mod engine;
mod gate_rounds;
mod gates;
mod grid;
mod instance_sums;
mod instances;
mod prefetch;
mod products;
mod program;
mod quadratic;
mod round;
mod row_hashes;
mod rows;
mod states;
mod threads;
mod transform;
mod transpose;
mod words;

pub use bits::{sums_by_bit, weigh_words};
pub use code::{Code, Opened, Tags, Tree};
pub use device::ProvingDevice;
pub use engine::{DeviceOutcome, ProvingEngine};
pub use gate_rounds::GateRounds;
pub use gates::Gates;
pub use grid::GRID_POINTS;
pub use instances::{Instances, compute_words};
pub use products::{eq_round, eq_weights, folded, product_round};
pub use program::Program;
pub use quadratic::{Form, Quadratic};
pub use round::Respond;
pub use rows::RowRounds;
pub use states::{BLOCK_ROWS, States};
pub use transform::Fill;
pub use words::{QueryWeights, add_queries, fold_columns, rows_of_columns};
