//! Committed words in the host's memory.

use std::ops::Range;

use proofhouse_kernels::Backend;
use proofhouse_kernels::binary::{Gf192, add_scaled, dot, eq_table};

use super::chips::ChipsOnCpu;
use super::oracle::TreeOnCpu;
use super::states::Permute;
use super::whir::{WhirOnCpu, apply_linear};
use crate::instances::Instances;
use crate::words::fold_columns;
use crate::{
    ChipPasses, ChipWords, Hash, Opened, Oracle, WhirTables, WordPasses, eq_weights, sums_by_bit, weigh_words,
};

/// The variables of the words whose bits are summed as one run.
const RUN_VARIABLES: usize = 12;

pub(super) struct WordsOnCpu<'a> {
    pub backend: Backend,
    pub permute: Permute<'a>,
    pub words: &'a [u64],
    /// The words of a column.
    pub height: usize,
    pub tree: TreeOnCpu<'a>,
}

impl Oracle for WordsOnCpu<'_> {
    fn root(&self) -> Hash {
        self.tree.root()
    }

    fn open(&self, rows: &[usize]) -> Vec<Opened> {
        self.tree.open(rows)
    }
}

impl<'a> WordPasses<'a> for WordsOnCpu<'a> {
    fn weigh_regions(&self, regions: &[(Range<usize>, usize)], rows: &[Gf192], bits: &[Gf192]) -> Vec<Gf192> {
        let weigh = |(range, count): &(Range<usize>, usize)| {
            weigh_words(self.backend, &self.words[range.clone()], &rows[..*count], bits)
        };
        regions.iter().flat_map(weigh).collect()
    }

    fn weigh_blocks(&self, weights: &[Gf192], bits: &[Gf192]) -> Vec<Gf192> {
        let backend = self.backend;
        sums_by_bit(backend, self.words, weights, |sums| dot(backend, sums, bits))
    }

    fn column_sums(&self, point: &[Gf192]) -> Vec<[Gf192; 64]> {
        let (within, across) = point.split_at(point.len().min(RUN_VARIABLES));
        let (runs, across) = (sums_by_bit(self.backend, self.words, &eq_table(within), |sums| *sums), eq_table(across));
        let column = |runs: &[[Gf192; 64]]| {
            let mut sums = [Gf192::ZERO; 64];
            runs.iter().zip(&across).for_each(|(run, &weight)| add_scaled(self.backend, &mut sums, weight, run));
            sums
        };
        runs.chunks(across.len()).map(column).collect()
    }

    fn whir_tables(&self, rows: &[Gf192], images: &[Gf192; 192], columns: &[Gf192]) -> Box<dyn WhirTables<'a> + 'a> {
        let (backend, mut weights) = (self.backend, eq_weights(self.backend, rows, self.height));
        apply_linear(images, &mut weights);
        Box::new(WhirOnCpu { backend, tables: [weights, fold_columns(backend, self.words, self.height, columns)] })
    }

    fn chips<'b>(&'b self, chips: &'b [ChipWords<'b>]) -> Box<dyn ChipPasses + 'b> {
        let chips = chips.iter().map(|chip| (chip.circuit, Instances::new(self.backend, self.words, chip)));
        Box::new(ChipsOnCpu { backend: self.backend, permute: self.permute, chips: chips.collect() })
    }
}
