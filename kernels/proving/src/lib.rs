//! The passes that prove Keccak-f one round at a time, and Boolean circuits one stage at a time.
//!
//! The passes know no transcript: each takes challenges and returns a few field elements. In the order that one round
//! of the permutation calls them, going backwards through it:
//!
//! | Pass | Reads | Gives |
//! |---|---|---|
//! | [`States::columns`] | packed bits | each of the 1,600 state bits, extended to a point over the rows |
//! | [`States::undo_chi`] | packed bits | χ's products on a grid, which holds six rounds of its sumcheck |
//! | [`RowRounds`] | packed bits, then field elements | the sumcheck's rounds over the rows |
//!
//! [`ChipCells::run`] runs any Boolean circuit on many instances. [`Gates`] and [`GateRounds`] are the same passes for one
//! stage of its ANDs. [`encode`], [`sums_by_bit`], [`fold_words`] and [`add_outers`] do the CPU's part of
//! [`OpeningPasses`]. [`product_round`] and [`folded`] run a plain sumcheck on long tables.
//!
//! A [`ProvingDevice`] does all those passes, and the rest of a proof's heavy work, on data that stays in its own memory.
//!
//! Points list their coordinates from the lowest bit of an index to the highest.

// A lane or limb index usually addresses several arrays at once, and plain loops inline where adapters may not.
#![allow(clippy::needless_range_loop)]

mod cells;
mod chips;
mod columns;
mod device;
mod engine;
mod gate_rounds;
mod gates;
mod grid;
mod instance_sums;
mod netlist;
mod opening;
mod packed;
mod products;
mod quadratic;
mod round;
mod rows;
mod states;
mod transform;
mod transpose;
mod words;

pub use cells::sums_by_bit;
pub use chips::{ChipCells, ChipPasses, ChipSize};
pub use device::{ProvingDevice, Size};
pub use engine::{DeviceOutcome, ProvingEngine};
pub use gate_rounds::GateRounds;
pub use gates::Gates;
pub use grid::GRID_POINTS;
pub use netlist::{Run, compute_cells};
pub use opening::{Code, End, OpeningPasses, Outer, Table, mirrored};
pub use products::{folded, product_round};
pub use quadratic::{Form, Quadratic};
pub use round::Respond;
pub use rows::RowRounds;
pub use states::States;
pub use transform::{Fill, encode};
pub use words::{add_outers, fold_words};
