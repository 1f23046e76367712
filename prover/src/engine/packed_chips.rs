//! The chips by the kernels' passes over packed bits.

use proofhouse_kernels::binary::{Gf192, eq_table};
use proofhouse_protocol::bus::parent;
use proofhouse_protocol::weights::dot;
use proofhouse_proving_kernels::{ChipCells, ChipPasses, GRID_POINTS, GateRounds, Gates, Respond, Run};
use proofhouse_verifier::{Backend, Digest};
use rayon::prelude::*;

use super::bus::{Level, rounds};
use super::products::{PAIRS_PER_TASK, fold_short, padded};

/// Whatever is done with is freed, as a proof's peak of memory is here.
pub(crate) struct PackedChips {
    backend: Backend,
    /// From the leaves up.
    levels: Vec<Level>,
    /// For each chip, the stages that are still to prove.
    stages: Vec<Vec<Gates>>,
    sums: Vec<Gf192>,
    rounds: GateRounds,
}

impl PackedChips {
    pub fn new(backend: Backend, chips: &[ChipCells<'_>], variables: usize, bits: &[Gf192], cells: &[Digest]) -> Self {
        let (mut stages, mut levels) = (Vec::new(), vec![Level::new()]);
        for chip in chips {
            let Run { stages: own, sums } = chip.run(backend, cells, bits);
            stages.push(own);
            levels[0].extend(sums);
        }
        let above = |nodes: &Vec<_>| {
            nodes.par_chunks(2).with_min_len(PAIRS_PER_TASK).map(padded).map(|[a, b]| parent(a, b)).collect()
        };
        for height in 0..variables {
            levels.push(levels[height].par_iter().map(above).collect());
        }
        Self { backend, levels, stages, sums: vec![Gf192::ZERO; 1 << variables], rounds: GateRounds::default() }
    }
}

/// This stage of each chip that has it, with its weights.
fn stage<'a>(stages: &'a [Vec<Gates>], depth: usize, weights: &[&'a [Gf192]]) -> Vec<(&'a Gates, &'a [Gf192])> {
    stages.iter().filter_map(|stages| stages.get(depth)).zip(weights.iter().copied()).collect()
}

impl ChipPasses for PackedChips {
    fn roots(&mut self) -> Vec<Gf192> {
        self.levels.last().expect("a tree has a root").concat()
    }

    fn level_rounds(&mut self, weights: &[Gf192], point: &[Gf192], respond: Respond<'_>) -> Vec<[Gf192; 2]> {
        self.levels.pop();
        rounds(self.levels.last().expect("the leaves come last"), weights, point, respond)
    }

    fn weigh_leaves(&mut self, weights: &[Gf192]) {
        for (leaves, &weight) in self.levels.remove(0).into_iter().zip(weights) {
            self.sums
                .par_iter_mut()
                .zip(leaves)
                .with_min_len(PAIRS_PER_TASK)
                .for_each(|(sum, leaf)| *sum += weight * leaf);
        }
    }

    fn grid(&mut self, depth: usize, weights: &[&[Gf192]], point: &[Gf192]) -> ([Gf192; 64], Vec<Gf192>) {
        let rows = self.sums.as_chunks::<64>().0.par_iter().zip(eq_table(point)).with_min_len(64);
        let rows = rows.map(|(row, weight)| row.map(|sum| weight * sum));
        let by_bit = rows.reduce(|| [Gf192::ZERO; 64], |a, b| std::array::from_fn(|z| a[z] + b[z]));
        let mut grid = vec![Gf192::ZERO; GRID_POINTS];
        for (gates, weights) in stage(&self.stages, depth, weights) {
            grid.iter_mut().zip(gates.grid(weights, point)).for_each(|(value, share)| *value += share);
            gates.add_products(weights, &mut self.sums);
        }
        (by_bit, grid)
    }

    fn row_rounds(
        &mut self,
        depth: usize,
        weights: &[&[Gf192]],
        z: &[Gf192],
        point: &[Gf192],
        respond: Respond<'_>,
    ) -> [Vec<Gf192>; 2] {
        // The sums are linear, and so show only in a round's value at 1.
        let (bits, mut unbound) = (eq_table(z), point);
        let mut rest: Vec<_> = self.sums.par_chunks(64).with_min_len(64).map(|row| dot(row, &bits)).collect();
        self.rounds.run(self.backend, &stage(&self.stages, depth, weights), z, point, &mut |[at_one, leading]| {
            unbound = &unbound[1..];
            let odd: Vec<_> = rest.iter().skip(1).step_by(2).copied().collect();
            let challenge = respond([at_one + dot(&odd, &eq_table(unbound)), leading]);
            fold_short(&mut rest, challenge);
            challenge
        })
    }

    fn add_operands(&mut self, depth: usize, mut weights: [&[Gf192]; 2]) {
        for gates in self.stages.iter_mut().filter(|stages| stages.len() > depth).flat_map(Vec::pop) {
            let own = weights.each_mut().map(|weights| weights.split_off(..gates.count()).expect("each has a weight"));
            gates.add_operands(own, &mut self.sums);
        }
    }
}
