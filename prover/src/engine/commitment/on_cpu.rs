//! The opening's passes in memory, with Plonky3's Merkle tree.

use std::collections::VecDeque;

use p3_binary_field::Poly64;
use p3_commit::Mmcs;
use p3_matrix::dense::RowMajorMatrix;
use proofhouse_kernels::binary::{Gf192, Links};
use proofhouse_protocol::commitment::{Merkle, merkle};
use proofhouse_protocol::weights::BitWeights;
use proofhouse_proving_kernels::{
    Code, End, OpeningPasses, Outer, Respond, Table, add_outers, encode, fold_words, folded, sums_by_bit,
};
use proofhouse_verifier::{Backend, Digest};
use rayon::prelude::*;

use super::super::products::{Factors, PAIRS_PER_TASK, bind};

pub(crate) struct OpeningOnCpu<'a> {
    backend: Backend,
    cells: &'a [Digest],
    word_variables: usize,
    codewords: VecDeque<<Merkle as Mmcs<Poly64>>::ProverData<RowMajorMatrix<Poly64>>>,
    /// The weights, and the values.
    tables: Factors,
}

impl<'a> OpeningOnCpu<'a> {
    pub fn boxed(backend: Backend, cells: &'a [Digest], word_variables: usize) -> Box<dyn OpeningPasses + 'a> {
        Box::new(Self { backend, cells, word_variables, codewords: VecDeque::new(), tables: Factors::default() })
    }
}

impl OpeningPasses for OpeningOnCpu<'_> {
    fn commit(&mut self, table: Table, code: Code<'_>) -> Digest {
        let (words, [_, values]) = (self.cells.as_flattened().as_chunks().0, &self.tables);
        let (height, row_words) = match table {
            Table::Words => ((1 << self.word_variables) / code.width, code.width),
            Table::Values => (values.len() / code.width, 3 * code.width),
        };
        let fill = |first: usize, into: &mut [u64]| match table {
            Table::Words => {
                let words = words.get(first..).unwrap_or_default();
                into.iter_mut().zip(words).for_each(|(into, &word)| *into = u64::from_le_bytes(word));
            }
            Table::Values => into.iter_mut().zip(first..).for_each(|(into, at)| *into = values[at / 3].0[at % 3]),
        };
        let codeword = encode(self.backend, &fill, height, row_words, code).into_iter().map(Poly64::new).collect();
        let (root, tree) = merkle().commit_matrix(RowMajorMatrix::new(codeword, row_words));
        self.codewords.push_back(tree);
        root.roots()[0]
    }

    fn open(&mut self, rows: &[usize]) -> (Vec<u64>, Vec<Digest>) {
        let tree = self.codewords.pop_front().expect("each codeword is opened once");
        let (rows, paths) = merkle().open_multi_batch(rows, &tree);
        (rows.into_iter().flatten().flatten().map(Poly64::to_bits).collect(), paths.sibling_hashes)
    }

    fn sums_by_bit(&mut self, links: Links, point: &[Gf192]) -> Vec<Gf192> {
        sums_by_bit(self.backend, self.cells, &[links], point)
    }

    fn fold_words(&mut self, end: End, point: &[Gf192]) {
        let [weights, values] = &mut self.tables;
        *values = fold_words(self.backend, self.cells, self.word_variables, end, point);
        weights.clear();
    }

    fn add_weights(&mut self, tables: &[Outer]) {
        let [weights, values] = &mut self.tables;
        weights.resize(values.len(), Gf192::ZERO);
        add_outers(self.backend, weights, tables);
    }

    fn map_weights(&mut self, images: &[Gf192; 192]) {
        let (map, weights) = (BitWeights::new(images), self.tables[0].par_iter_mut());
        weights.with_min_len(PAIRS_PER_TASK).for_each(|weight| *weight = map.weigh(&weight.to_bytes()));
    }

    fn rounds(&mut self, variables: usize, respond: Respond<'_>) {
        bind(self.backend, std::slice::from_mut(&mut self.tables), variables, respond);
    }

    fn values_at(&mut self, point: &[Gf192]) -> Vec<Gf192> {
        let [_, values] = &self.tables;
        let Some((&first, rest)) = point.split_first() else { return values.clone() };
        rest.iter()
            .fold(folded(self.backend, values, first), |values, &coordinate| folded(self.backend, &values, coordinate))
    }
}
