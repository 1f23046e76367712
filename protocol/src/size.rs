//! The size of a circuit, and the sizes that a segment may have.

use std::iter::Sum;
use std::ops::{Add, RangeInclusive};

/// The sizes that a prover may choose from, as log₂ of a segment's cells. Each has the full security level.
pub const SEGMENT_BITS: RangeInclusive<u8> = 12..=24;

/// No path takes more cells, so a segment with no signature after it leaves fewer unfilled.
pub const LARGEST_PATH: u64 = 513;

/// The ANDs that take the room of a cell, so that a segment's size bounds a prover's memory.
pub const GATES_PER_CELL: u64 = 1024;

/// The size of some hashing in a proof.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CircuitSize {
    /// Permutations.
    pub rows: u64,
    /// Committed cells.
    pub cells: u64,
    /// ANDs in chips.
    pub gates: u64,
    /// Bytes of [hints](crate::hints).
    pub hints: u64,
}

impl CircuitSize {
    /// What it takes of a segment's capacity.
    pub fn room(self) -> u64 {
        self.cells.max(self.gates.div_ceil(GATES_PER_CELL))
    }
}

impl Add for CircuitSize {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            rows: self.rows.saturating_add(other.rows),
            cells: self.cells.saturating_add(other.cells),
            gates: self.gates + other.gates,
            hints: self.hints + other.hints,
        }
    }
}

impl Sum for CircuitSize {
    fn sum<I: Iterator<Item = Self>>(sizes: I) -> Self {
        sizes.fold(Self::default(), Add::add)
    }
}
