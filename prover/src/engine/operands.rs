//! The operands of a leaf's ANDs, a few stages at a time.

use proofhouse_proving_kernels::Gates;

use super::programs::Programs;
use super::words::LeafWords;

/// Gives each stage's operands, from the deepest stage up.
pub(super) struct Operands<'a> {
    words: &'a LeafWords<'a>,
    /// For each member, its next stages, the very next last.
    held: Vec<Vec<Gates>>,
}

impl<'a> Operands<'a> {
    pub fn new(words: &'a LeafWords<'a>) -> Self {
        Self { words, held: words.groups.iter().map(|_| Vec::new()).collect() }
    }

    /// For each member that has instances and this stage: the number of its first AND there, and its operands.
    pub fn take(&mut self, depth: usize) -> Vec<(usize, Gates)> {
        let members = self.words.present().filter(|(_, member, _)| depth < member.chip.netlist.stages.len());
        let own = members.map(|(index, member, instances)| {
            let (netlist, held) = (&member.chip.netlist, &mut self.held[index]);
            if held.is_empty() {
                let programs = &Programs::of(member.kind).operands;
                let (stages, program) =
                    programs.iter().find(|(stages, _)| stages.contains(&depth)).expect("each has one");
                let counts = Vec::from_iter(netlist.stages[stages.clone()].iter().map(|stage| stage.ands.len()));
                *held = instances.operands(program, &counts);
            }
            (member.first_ands[depth - 1], held.pop().expect("at least one stage is held"))
        });
        own.collect()
    }
}
