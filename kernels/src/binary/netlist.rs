//! A Boolean circuit, in stages by its depth in ANDs.

use std::ops::Range;
use std::sync::OnceLock;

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

/// Gates on a number of input bits. Past the last instance every wire is zero, even wire 1.
#[derive(Clone, Debug)]
pub struct Netlist {
    /// The count of input bits.
    pub inputs: usize,
    /// At least one.
    pub stages: Vec<Stage>,
    levels: OnceLock<Levels>,
}

/// A netlist's gates, in an order for running many at once.
#[derive(Clone, Debug)]
pub struct Levels {
    /// Each gate's wire, its operands, and whether it is an AND.
    pub gates: Vec<[u32; 4]>,
    /// Runs of those, in which none reads another of its own run or of a later one.
    pub runs: Vec<Range<usize>>,
}

impl Netlist {
    /// The wire of the first input.
    pub const FIRST_INPUT: usize = 2;

    /// Gates in these stages, on this many input bits.
    pub fn new(inputs: usize, stages: Vec<Stage>) -> Self {
        Self { inputs, stages, levels: OnceLock::new() }
    }

    /// Its gates by their distance from the inputs. They are sorted at the first call.
    pub fn levels(&self) -> &Levels {
        self.levels.get_or_init(|| {
            let (mut depths, mut levels) = (vec![0; Self::FIRST_INPUT + self.inputs], Vec::<Vec<_>>::new());
            for Stage { ands, xors, .. } in &self.stages {
                for (is_and, &[a, b]) in ands.iter().map(|and| (1, and)).chain(xors.iter().map(|xor| (0, xor))) {
                    // This also holds each operand to a wire that exists.
                    let level = usize::max(depths[a as usize], depths[b as usize]);
                    levels.resize(levels.len().max(level + 1), Vec::new());
                    levels[level].push([depths.len() as u32, a, b, is_and]);
                    depths.push(level + 1);
                }
            }
            let runs = levels.iter().scan(0, |end, level| Some(std::mem::replace(end, *end + level.len())..*end));
            Levels { runs: runs.collect(), gates: levels.concat() }
        })
    }

    /// How many wires there are.
    pub fn wires(&self) -> usize {
        self.stages.last().map_or(0, |last| last.first + last.ands.len() + last.xors.len())
    }

    /// The words of one instance's inputs.
    pub fn record_words(&self) -> usize {
        self.inputs.div_ceil(64)
    }
}
