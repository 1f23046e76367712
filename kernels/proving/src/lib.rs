//! The passes over tables that only a prover runs.
//!
//! A pass knows no transcript: it takes challenges and returns a few field elements.
//!
//! [`Passes`] is the interface to the heavy ones, and [`OnCpu`] is this crate's implementation of it.
//!
//! | Part of a proof | Passes |
//! |---|---|
//! | The witness | [`Witness`], from records by each chip's [`Advice`] |
//! | The commitment, and claims about committed bits | [`WordPasses`], [`WhirTables`], [`Oracle`] |
//! | A round of Keccak-f | [`StatePasses`], over [`States`] |
//! | The chips | [`ChipPasses`] runs their [`Program`]s; [`Gates`] and [`GateRounds`] prove a stage of their ANDs |
//! | Any other sumcheck | [`product_rounds`], [`eq_rounds`], [`fold`] |
//!
//! Points list their coordinates from the lowest bit of an index to the highest.

// A lane or limb index usually addresses several arrays at once, and plain loops inline where adapters may not.
#![allow(clippy::needless_range_loop)]

mod advice;
mod bit_rounds;
mod bits;
mod block_sums;
mod chip_words;
mod circuit;
mod code;
mod columns;
mod engine;
mod form_tables;
mod gate_rounds;
mod gates;
mod grid;
mod instance_sums;
mod instances;
mod levels;
mod on_cpu;
mod passes;
mod prefetch;
mod products;
mod program;
mod quadratic;
mod round;
mod row_hashes;
mod rows;
mod states;
mod tables;
mod threads;
mod top_bit;
mod transform;
mod transpose;
mod witness;
mod words;

pub use advice::{Advice, ImpliedWalk};
pub use bit_rounds::{Z_VARIABLES, bit_rounds, grid_rounds};
pub use bits::{sums_by_bit, weigh_words};
pub use block_sums::BlockSums;
pub use chip_words::ChipWords;
pub use circuit::{Circuit, WireLists};
pub use code::{Code, Opened, Tags};
pub use engine::{DeviceOutcome, PieceSize, ProvingEngine};
pub use gate_rounds::GateRounds;
pub use gates::Gates;
pub use grid::GRID_POINTS;
pub use instances::Instances;
pub use levels::Levels;
pub use on_cpu::{OnCpu, without_gates};
pub use passes::{
    ChiSum, ChipPasses, GatePasses, OperandWeights, Oracle, Passes, Query, RowInputs, StageWeights, StatePasses,
    WhirTables, WordPasses,
};
pub use products::{eq_weights, used_coordinates};
pub use program::Program;
pub use quadratic::{Form, Quadratic};
pub use round::Respond;
pub use row_hashes::Hash;
pub use states::{BLOCK_ROWS, States};
pub use tables::{EqTerm, entry, eq_rounds, fold, product_rounds};
pub use transform::BLOCK_FACTORS;
pub use witness::{Known, Witness};
