//! A chip once it is compiled.

use std::ops::Range;
use std::sync::LazyLock;

use proofhouse_kernels::Backend;
use proofhouse_kernels::binary::{Netlist, Wire};
use proofhouse_kernels::keccak::permute_many;

use super::Direction;

/// `Keccak-f(0)`.
pub static IMAGE_OF_ZERO: LazyLock<[u64; 25]> = LazyLock::new(|| {
    let mut states = [[0; 25]];
    permute_many(Backend::PORTABLE, &mut states);
    states[0]
});

/// A chip's constraints.
///
/// Wire 1, which stands for every constant one, is an instance's first committed bit. Where the prover clears it the instance
/// is padding: it has no message, and zeros satisfy it.
#[derive(Clone, Debug)]
pub struct Chip {
    /// An instance's committed bits, in units of 256.
    pub slots: usize,
    /// Its gates, from those bits.
    pub netlist: Netlist,
    /// The wires that must be zero.
    pub zeros: Vec<Wire>,
    /// The messages of one instance.
    pub interactions: Vec<BusInteraction>,
    /// The Keccak-f of one instance.
    pub permutations: Vec<Permutation>,
}

/// A message that an instance pushes or pulls.
#[derive(Clone, Debug)]
pub struct BusInteraction {
    /// Which.
    pub direction: Direction,
    /// Whether the message is there. Where it is not, an honest prover's bits are zero.
    pub presence: Wire,
    /// Its bits.
    pub wires: Vec<Wire>,
}

/// The part of a permutation's output that a chip commits and reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    /// The first 32 bytes.
    Digest,
    /// The capacity of SHA3-256.
    Capacity,
    /// All of it.
    Whole,
}

/// One Keccak-f, which a row proves.
#[derive(Clone, Debug)]
pub struct Permutation {
    /// Its input.
    pub input_wires: Vec<Wire>,
    /// What is read of its output.
    pub output: Output,
    /// That part of its output, plus the same of [`IMAGE_OF_ZERO`].
    pub output_wires: Vec<Wire>,
}

/// What only a prover needs of a chip.
#[derive(Debug)]
pub struct Advice {
    /// The fields of a record, in order.
    pub fields: Vec<Field>,
    /// Gates, from a record's bits.
    pub netlist: Netlist,
    /// The wire of each committed bit.
    pub outputs: Vec<Wire>,
    /// The runs of committed bits that are computed, and are not just the record's.
    pub computed: Vec<Range<usize>>,
}

/// A field of a record.
#[derive(Debug)]
pub struct Field {
    /// What the chip and the record's writer both call it. Fields that are read in a loop share a name.
    pub name: &'static str,
    /// Its place among the record's bits.
    pub bits: Range<usize>,
}

impl Chip {
    /// How many of its gates are ANDs.
    pub fn ands(&self) -> usize {
        self.netlist.stages.iter().map(|stage| stage.ands.len()).sum()
    }
}

impl Output {
    /// Every kind.
    pub const ALL: [Self; 3] = [Self::Digest, Self::Capacity, Self::Whole];

    /// Its lanes.
    pub fn lanes(self) -> Range<usize> {
        match self {
            Self::Digest => 0..4,
            Self::Capacity => 17..25,
            Self::Whole => 0..25,
        }
    }
}
