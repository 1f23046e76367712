//! A leaf's committed words, and the sumcheck that brings a claim on its chips' bits to one point of them.

use std::ops::Range;

use proofhouse_kernels::Backend;
use proofhouse_kernels::binary::{Gf192, add_scaled, eq_table};
use proofhouse_protocol::dimensions::{BIT_VARIABLES, BLOCK_VARIABLES};
use proofhouse_protocol::leaf::{LeafCircuit, Member, RowRegion, Shape, WordRegion};
use proofhouse_proving_kernels::{BLOCK_ROWS, ChipWords, RowInputs, Witness, WordPasses, entry};

use super::programs::circuit_of;
use super::sumcheck::Table;
use super::transposed::WireWeights;
use super::writer::Writer;
use crate::records::{Records, advice_of};

/// A leaf's witness.
pub(crate) struct LeafWords<'a> {
    pub backend: Backend,
    pub circuit: &'a LeafCircuit,
    pub shape: Shape,
    /// For each member.
    pub groups: Vec<usize>,
    pub witness: Witness,
}

impl<'a> LeafWords<'a> {
    pub fn new(backend: Backend, circuit: &'a LeafCircuit, shape: Shape, mut records: Records) -> Self {
        let groups = circuit.members.iter().map(|member| records.count(member.kind).div_ceil(64)).collect();
        let leaf = Self { backend, circuit, shape, groups, witness: Vec::new().into() };
        let records = leaf.present().map(|(_, member)| records.0.remove(&member.kind).expect("it has instances"));
        Self { witness: Witness::of_records(leaf.chips(), records.collect()), ..leaf }
    }

    /// Each region that has instances, with its words.
    pub fn word_regions(&self) -> impl Iterator<Item = (&'a WordRegion, Range<usize>)> {
        let regions = self.circuit.word_regions.iter().filter(|region| self.groups[region.member] > 0);
        regions.scan(0, |end, region| {
            let first =
                std::mem::replace(end, *end + (self.groups[region.member] << (BLOCK_VARIABLES + region.variables)));
            Some((region, first..*end))
        })
    }

    /// Likewise, with its rows.
    pub fn row_regions(&self) -> impl Iterator<Item = (&'a RowRegion, Range<usize>)> {
        let regions = self.circuit.row_regions.iter().filter(|region| self.groups[region.member] > 0);
        regions.scan(0, |end, region| {
            let first =
                std::mem::replace(end, *end + (self.groups[region.member] << (BIT_VARIABLES + region.variables)));
            Some((region, first..*end))
        })
    }

    /// The rows that are permuted.
    pub fn live_rows(&self) -> usize {
        (self.row_regions().last().map_or(0, |(_, rows)| rows.end) / BLOCK_ROWS + 1) * BLOCK_ROWS
    }

    /// Each member that has instances, with its index.
    pub fn present(&self) -> impl Iterator<Item = (usize, &'a Member)> {
        self.circuit.members.iter().enumerate().filter(|&(index, _)| self.groups[index] > 0)
    }

    /// Those members, as the passes take them.
    pub fn chips(&self) -> Vec<ChipWords<'static>> {
        let chip = |(index, member): (usize, &Member)| ChipWords {
            circuit: circuit_of(member.kind),
            advice: advice_of(member.kind),
            groups: self.groups[index],
            regions: self.word_regions().filter(|(region, _)| region.member == index).map(|(_, range)| range).collect(),
        };
        self.present().map(chip).collect()
    }

    /// A member's place among the [chips](Self::chips).
    pub fn chip_index(&self, member: usize) -> usize {
        self.groups[..member].iter().filter(|&&groups| groups > 0).count()
    }

    /// The wires of each permuted row's input.
    pub fn row_inputs(&self) -> Vec<RowInputs<'a>> {
        let inputs = |(region, rows): (&RowRegion, Range<usize>)| {
            let chip = self.circuit.members[region.member].chip;
            let lists = region.permutations.iter().map(|&own| &chip.permutations[own].input_wires[..]).collect();
            RowInputs { chip: self.chip_index(region.member), lists, first_row: rows.start }
        };
        self.row_regions().map(inputs).collect()
    }

    /// Proves the sum of the committed bits under these weights, at a point of the instances. Returns the point of the words.
    ///
    /// A block's words go first, while a table has an entry only for each bit of one instance.
    pub(super) fn prove(
        &self,
        writer: &mut Writer,
        passes: &dyn WordPasses<'_>,
        wires: &WireWeights<'_>,
        instances: &[Gf192],
    ) -> Vec<Gf192> {
        let [bits, groups] = [&instances[..BIT_VARIABLES], &instances[BIT_VARIABLES..]].map(eq_table);
        let regions = Vec::from_iter(self.word_regions().map(|(region, range)| (range, self.groups[region.member])));
        let weights = Table::from_iter(self.word_regions().flat_map(|(region, _)| wires.committed(region)).copied());
        let mut by_wire = [weights, passes.weigh_regions(&regions, &groups, &bits)];
        let within = writer.bind(std::slice::from_mut(&mut by_wire), BLOCK_VARIABLES);

        let (mut by_slot, mut weights) =
            (by_wire[0].as_slice(), vec![Gf192::ZERO; self.witness.count() >> BLOCK_VARIABLES]);
        for (region, range) in self.word_regions() {
            let slots = by_slot.split_off(..1 << region.variables).expect("each slot has a weight");
            let blocks = &mut weights[range.start >> BLOCK_VARIABLES..range.end >> BLOCK_VARIABLES];
            blocks
                .chunks_mut(slots.len())
                .zip(&groups)
                .for_each(|(blocks, &group)| add_scaled(self.backend, blocks, group, slots));
        }
        let values = passes.weigh_blocks(&eq_table(&within), &bits);
        let mut by_block = [weights, values];
        let blocks = writer.bind(std::slice::from_mut(&mut by_block), self.shape.block_variables());
        writer.elements(&by_block.map(|table| entry(&table, 0)));
        [within, blocks].concat()
    }
}
