//! A chip's share of a leaf.

use std::ops::Range;

use crate::{Advice, Circuit};

/// Where a chip's committed bits are. They are the wires from wire 1 on, and each region goes group by group.
pub struct ChipWords<'a> {
    /// Its gates.
    pub circuit: &'a Circuit,
    /// What makes its committed bits.
    pub advice: &'a Advice,
    /// How many groups of 64 instances it has: at least one.
    pub groups: usize,
    /// In the order of their wires, which is also their order among the words.
    pub regions: Vec<Range<usize>>,
}
