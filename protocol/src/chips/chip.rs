//! A chip once it is compiled.

use proofhouse_kernels::binary::{Netlist, Wire};

use super::Direction;

/// A chip's constraints.
#[derive(Debug)]
pub struct Chip {
    /// The cells of one instance.
    pub slots: usize,
    /// Its gates, from those cells' bits.
    pub netlist: Netlist,
    /// How many of them are ANDs.
    pub ands: usize,
    /// The wires that must be zero.
    pub zeros: Vec<Wire>,
    /// The messages of one instance.
    pub interactions: Vec<BusInteraction>,
    /// For each Keccak-f of an instance, the first of seven slots with its input, which seven with its output follow.
    pub permutations: Vec<usize>,
}

/// A message that every instance pushes or pulls, unless its first bit is zero, and then so are all.
#[derive(Debug)]
pub struct BusInteraction {
    /// Which.
    pub direction: Direction,
    /// Its bits.
    pub wires: Vec<Wire>,
}

/// How an honest prover fills a chip's cells.
#[derive(Debug)]
pub struct Advice {
    /// The width of each field of a record.
    pub fields: Vec<usize>,
    /// Gates, from a record's bits.
    pub netlist: Netlist,
    /// The wire of each committed bit.
    pub outputs: Vec<Wire>,
}
