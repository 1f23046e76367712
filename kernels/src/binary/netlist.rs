//! A Boolean circuit, in stages by its depth in ANDs.

/// Wire 0 is zero and wire 1 is one. The inputs follow, and then each gate's output in order.
pub type Wire = u32;

/// The gates that lie behind one count of ANDs. An AND reads only earlier stages.
#[derive(Clone, Debug, Default)]
pub struct Stage {
    /// The wire of its first gate.
    pub first: usize,
    /// The operands of each AND. The first stage has none.
    pub ands: Vec<[Wire; 2]>,
    /// The operands of each XOR, which come after the ANDs.
    pub xors: Vec<[Wire; 2]>,
}

/// Gates on a number of input bits. In an instance that is only padding, every wire is zero, even wire 1.
#[derive(Clone, Debug)]
pub struct Netlist {
    /// The count of input bits.
    pub inputs: usize,
    /// At least one.
    pub stages: Vec<Stage>,
}

impl Netlist {
    /// The wire of the first input.
    pub const FIRST_INPUT: usize = 2;

    /// How many wires there are.
    pub fn wires(&self) -> usize {
        self.stages.last().map_or(0, |last| last.first + last.ands.len() + last.xors.len())
    }

    /// The words of one instance's inputs.
    pub fn record_words(&self) -> usize {
        self.inputs.div_ceil(64)
    }
}
