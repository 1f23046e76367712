//! The operands of a leaf's ANDs, a few stages at a time. Running a chip again costs far less than keeping all its stages.

use proofhouse_protocol::chips::Chip;
use proofhouse_proving_kernels::Gates;

use super::words::LeafWords;

/// The most ANDs of one instance of a chip whose operands are held at a time.
pub(crate) fn held_ands(chip: &Chip) -> usize {
    chip.netlist.stages.iter().map(|stage| stage.ands.len()).fold(chip.ands() / 2, usize::max)
}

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
                let totals = netlist.stages[1..=depth].iter().rev().scan(0, |total, stage| {
                    *total += stage.ands.len();
                    Some(*total)
                });
                let count = totals.take_while(|&total| total <= held_ands(member.chip)).count();
                *held = instances.operands(netlist, depth + 1 - count..depth + 1);
            }
            (member.first_ands[depth - 1], held.pop().expect("at least one stage is held"))
        });
        own.collect()
    }
}
