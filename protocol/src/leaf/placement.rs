//! Where each region starts, given counts that the verifier cannot see.

use super::{LeafCircuit, Shape};
use crate::algebra::{Field, Number, eq};
use crate::dimensions::BIT_VARIABLES;

/// The rows are permuted in whole runs of `2^3` groups.
const RUN_VARIABLES: usize = 3;

/// The counts of a leaf's chips, and the offsets that follow from them.
pub struct Placement<F> {
    /// The leaf's shape.
    pub shape: Shape,
    /// For each chip.
    groups: Vec<Number<F>>,
    /// Each word region's first block, and last of all the end.
    blocks: Vec<Number<F>>,
    /// Likewise each row region's first group of rows.
    row_groups: Vec<Number<F>>,
}

impl<F: Field> Placement<F> {
    /// Also returns bits that are all zero just if everything fits.
    pub fn new(circuit: &LeafCircuit, shape: Shape, groups: Vec<Number<F>>) -> (Self, Vec<F>) {
        let mut overflows = Vec::new();
        let mut offsets = |width: usize, regions: &mut dyn Iterator<Item = (usize, usize)>| {
            regions.fold(vec![Number::constant(0, width)], |mut offsets, (member, variables)| {
                let mut next = offsets[offsets.len() - 1].clone();
                overflows.push(next.add(&groups[member], variables));
                offsets.push(next);
                offsets
            })
        };
        let word_regions = &mut circuit.word_regions.iter().map(|region| (region.member, region.variables));
        let row_regions = &mut circuit.row_regions.iter().map(|region| (region.member, region.variables));
        let (blocks, row_groups) =
            (offsets(shape.block_variables(), word_regions), offsets(shape.row_group_variables, row_regions));
        (Self { shape, groups, blocks, row_groups }, overflows)
    }

    /// `Σ_group eq(groups, group)·eq(blocks, that group's first block)` for a word region, but for the region's own variables.
    pub fn block_weight(&self, circuit: &LeafCircuit, region: usize, groups: &[F], blocks: &[F]) -> F {
        let (member, own) = (circuit.word_regions[region].member, circuit.word_regions[region].variables);
        self.groups[member].sum_shifted(groups, &self.blocks[region].shifted_down(own), &blocks[own..])
    }

    /// `Σ_instance eq(instances, instance)·eq(rows, that instance's first row)` for a row region, likewise.
    pub fn row_weight(&self, circuit: &LeafCircuit, region: usize, instances: &[F], rows: &[F]) -> F {
        let (member, own) = (circuit.row_regions[region].member, circuit.row_regions[region].variables);
        let ((in_group, groups), (in_row_group, row_groups)) =
            (instances.split_at(BIT_VARIABLES), rows.split_at(BIT_VARIABLES));
        let offset = self.row_groups[region].shifted_down(own);
        eq(in_group, in_row_group) * self.groups[member].sum_shifted(groups, &offset, &row_groups[own..])
    }

    /// The extension of the table that is 1 on the rows that are permuted: all runs up to the one where the regions end.
    pub fn live_rows(&self, rows: &[F]) -> F {
        let end = &self.row_groups[self.row_groups.len() - 1];
        end.shifted_down(RUN_VARIABLES).sum_through(&rows[BIT_VARIABLES + RUN_VARIABLES..])
    }
}
