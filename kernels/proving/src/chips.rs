//! The heavy passes over a segment's chips, wherever they run.

use crate::Respond;
use proofhouse_kernels::binary::{Gf192, Netlist, Wire};

/// A chip, and where its instances' cells are.
pub struct ChipCells<'a> {
    /// Its gates.
    pub netlist: &'a Netlist,
    /// The wires of each of its messages.
    pub flows: Vec<&'a [Wire]>,
    /// The first of its cells, which go slot by slot.
    pub first_cell: usize,
    /// How many instances there are.
    pub instances: usize,
}

/// What a segment's chips do not exceed.
#[derive(Clone, Copy, Debug, Default)]
pub struct ChipSize {
    /// Chips.
    pub chips: usize,
    /// Bits in an instance's index.
    pub variables: usize,
    /// Words of 64 instances, for all wires.
    pub wire_words: usize,
    /// Messages of all instances.
    pub leaves: usize,
    /// Messages of one instance of each chip.
    pub flows: usize,
    /// Words of 64 instances, for the ANDs of one stage.
    pub operand_words: usize,
    /// The gates, the message bits or the operands of one stage, of all chips.
    pub terms: usize,
}

/// In this order: [`roots`](Self::roots); [`level_rounds`](Self::level_rounds) from the top down;
/// [`weigh_leaves`](Self::weigh_leaves); and the other three for each stage, deepest first.
///
/// A **leaf** is the weighted sum of a message's bits, and a **parent** is `left + right + left·right`. From the leaves on,
/// the passes keep a **sum** for each instance, whose extension is what the proof claims. An instance is `64·row + z`, and
/// rounds give their value at 1 and their leading coefficient.
pub trait ChipPasses {
    /// The top of each flow's tree.
    fn roots(&mut self) -> Vec<Gf192>;

    /// The rounds for `Σ_flow weight Σ_node eq(point, node)·parent`, on the level that has a node for each of the point's
    /// corners. Returns each flow's two children at the challenges.
    fn level_rounds(&mut self, weights: &[Gf192], point: &[Gf192], respond: Respond<'_>) -> Vec<[Gf192; 2]>;

    /// Sets each sum to `Σ_flow weight·leaf`.
    fn weigh_leaves(&mut self, weights: &[Gf192]);

    /// Over the rows at this point: the sums for each `z`, and the [grid](crate::Gates::grid) of a stage's ANDs. Then takes
    /// those out of the sums. `weights` has a list for each chip that has the stage.
    fn grid(&mut self, depth: usize, weights: &[&[Gf192]], point: &[Gf192]) -> ([Gf192; 64], Vec<Gf192>);

    /// The rounds over the rows for those ANDs and the sums together, at `z`. Returns each AND's weighted left operand,
    /// and its right one, at the challenges.
    fn row_rounds(
        &mut self,
        depth: usize,
        weights: &[&[Gf192]],
        z: &[Gf192],
        point: &[Gf192],
        respond: Respond<'_>,
    ) -> [Vec<Gf192>; 2];

    /// Adds the stage's left and right operands to the sums, with a weight for each.
    fn add_operands(&mut self, depth: usize, weights: [&[Gf192]; 2]);
}

impl ChipSize {
    /// The least that covers both this and these chips.
    pub fn covering(self, chips: &[ChipCells<'_>], variables: usize) -> Self {
        let total = |each: &dyn Fn(&ChipCells<'_>) -> usize| chips.iter().map(each).sum::<usize>();
        let rows = |chip: &ChipCells<'_>| chip.instances.div_ceil(64);
        let depths = 0..chips.iter().map(|chip| chip.netlist.stages.len()).fold(0, usize::max);
        let ands =
            |chip: &ChipCells<'_>, depth: usize| chip.netlist.stages.get(depth).map_or(0, |stage| stage.ands.len());
        let of_all =
            [total(&|chip| chip.netlist.wires()), total(&|chip| chip.flows.iter().map(|flow| flow.len()).sum())];
        let of_stage = depths.clone().map(|depth| total(&|chip| 2 * ands(chip, depth) + chip.flows.len()));
        Self {
            chips: self.chips.max(chips.len()),
            variables: self.variables.max(variables),
            wire_words: self.wire_words.max(total(&|chip| rows(chip) * chip.netlist.wires())),
            leaves: self.leaves.max(total(&|chip| chip.instances * chip.flows.len())),
            flows: self.flows.max(total(&|chip| chip.flows.len())),
            operand_words: depths
                .map(|depth| total(&|chip| rows(chip) * ands(chip, depth)))
                .fold(self.operand_words, usize::max),
            terms: of_stage.chain(of_all).fold(self.terms, usize::max),
        }
    }
}
