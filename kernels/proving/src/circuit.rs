//! A netlist, with the forms that the CPU and the devices run it in. Each form is compiled on first use.

use std::ops::Range;
use std::sync::OnceLock;

use proofhouse_kernels::binary::{Netlist, Wire};

use crate::{Gates, Levels, Program};

/// A chip's gates.
pub struct Circuit {
    /// They are proved by its stages.
    pub netlist: &'static Netlist,
    /// The operands of a few stages at a time, the deepest first. Running a chip again costs less than keeping them all.
    operands: OnceLock<Vec<(Range<usize>, Program)>>,
    levels: OnceLock<Levels>,
}

/// Lists of one circuit's wires.
pub struct WireLists {
    /// The lists.
    pub lists: Vec<Vec<Wire>>,
    program: OnceLock<Program>,
}

impl Circuit {
    /// Compiles nothing yet.
    pub fn new(netlist: &'static Netlist) -> Self {
        Self { netlist, operands: OnceLock::new(), levels: OnceLock::new() }
    }

    /// The operands of each AND of a stage. There are none past the last stage.
    pub fn ands(&self, depth: usize) -> &[[Wire; 2]] {
        self.netlist.stages.get(depth).map_or(&[], |stage| &stage.ands)
    }

    /// The most ANDs in one stage.
    pub fn widest_stage(&self) -> usize {
        self.netlist.stages.iter().map(|stage| stage.ands.len()).fold(0, usize::max)
    }

    /// The most ANDs of one instance whose operands the CPU holds at a time. With this share, SHA-256 runs six times.
    pub fn held_ands(&self) -> usize {
        self.widest_stage().max(self.netlist.stages.iter().map(|stage| stage.ands.len()).sum::<usize>() * 2 / 9)
    }

    /// The program for this stage's operands, which also gives those of a few stages above it.
    pub(crate) fn operands(&self, depth: usize) -> &Program {
        let programs = self.operands.get_or_init(|| {
            let (mut programs, mut end) = (Vec::new(), self.netlist.stages.len());
            while end > 1 {
                let fits =
                    |&first: &usize| (first..end).map(|at| self.ands(at).len()).sum::<usize>() <= self.held_ands();
                let first = (1..end).find(fits).expect("one stage always fits");
                let lists = Vec::from_iter((first..end).map(|depth| Gates::list(self.ands(depth))));
                programs.push((first..end, Program::new(self.netlist, &lists)));
                end = first;
            }
            programs
        });
        &programs.iter().find(|(stages, _)| stages.contains(&depth)).expect("each stage has one").1
    }

    /// Its gates, for a device.
    pub fn levels(&self) -> &Levels {
        self.levels.get_or_init(|| Levels::new(self.netlist))
    }
}

impl WireLists {
    /// The program that computes them. They are only ever used with one circuit.
    pub(crate) fn program(&self, circuit: &Circuit) -> &Program {
        self.program.get_or_init(|| Program::new(circuit.netlist, &self.lists))
    }
}

impl FromIterator<Vec<Wire>> for WireLists {
    fn from_iter<I: IntoIterator<Item = Vec<Wire>>>(lists: I) -> Self {
        Self { lists: Vec::from_iter(lists), program: OnceLock::new() }
    }
}
