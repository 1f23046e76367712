//! Committing to the cells, and opening them at one point.
//!
//! The verifier here is Plonky3's, and these are the messages of its prover, sent through its own transcripts. They are
//! worked out by [`OpeningPasses`], so that a device can keep every large table.

mod messages;
mod on_cpu;
mod ring_switch;
mod whir;

use p3_binary_field::Poly64;
use p3_binary_pcs::whir::BooleanWhirProof;
use p3_sumcheck::layout::observe_commitment;
use proofhouse_kernels::binary::Gf192;
use proofhouse_protocol::commitment::{Config, ENCODING, config};
use proofhouse_proving_kernels::{OpeningPasses, Table};

use self::messages::commit;
use super::Writer;

pub(crate) use self::on_cpu::OpeningOnCpu;

pub(crate) struct Committed<'a> {
    passes: Box<dyn OpeningPasses + 'a>,
    config: Config,
    cells: usize,
}

impl<'a> Committed<'a> {
    /// `start` gives the passes over that many variables of words.
    pub fn new(
        cells: usize,
        cell_variables: usize,
        start: impl FnOnce(usize) -> Box<dyn OpeningPasses + 'a>,
        writer: &mut Writer,
    ) -> Self {
        let config = config(cell_variables);
        let mut passes = start(config.num_variables());
        let root =
            commit(&mut *passes, Table::Words, config.round_folding_factor(0), config.params().starting_log_inv_rate);
        writer.proof.extend(root.roots().as_flattened());
        observe_commitment::<Poly64, _, _>(&mut writer.transcript.0, root);
        Self { passes, config, cells }
    }

    /// `point` has a coordinate for each variable of the bits.
    pub fn open(mut self, point: &[Gf192], writer: &mut Writer) {
        let (passes, challenger) = (&mut *self.passes, &mut writer.transcript.0);
        let (reduction, point) = ring_switch::prove(passes, self.cells, point, challenger);
        let proof = BooleanWhirProof { reduction, opening: whir::prove(passes, &self.config, &point, challenger) };
        bincode::serde::encode_into_std_write(proof, &mut writer.proof, ENCODING).expect("a vector takes any bytes");
    }
}

#[cfg(test)]
mod tests {
    use p3_binary_field::PackedGf2x64;
    use p3_binary_pcs::BooleanMultilinearPcs;
    use proofhouse_protocol::circuit::CELL_BIT_VARIABLES;
    use proofhouse_protocol::commitment::Commitment;
    use proofhouse_protocol::header::Header;
    use proofhouse_protocol::plonky3::opening_point;
    use proofhouse_verifier::{Backend, Digest};
    use rand::prelude::*;

    use super::*;

    /// The sizes have each count of banks and of WHIR's rounds up to three, both rates, and padding of every kind.
    #[test]
    fn the_bytes_are_those_of_plonky3s_own_prover() {
        let mut rng = StdRng::seed_from_u64(1);
        for (count, variables) in
            [(1, 9), (512, 9), (513, 10), (1500, 11), (4095, 12), (5000, 13), (16384, 14), (20001, 15), (70001, 17)]
        {
            let cells: Vec<Digest> = (0..count).map(|_| rng.random()).collect();
            let point: Vec<_> = (0..CELL_BIT_VARIABLES + variables).map(|_| Gf192(rng.random())).collect();
            let new_writer = || Writer::new(Header { segment_bits: 24, claims: [7; 32] });

            let (scheme, mut theirs) = (Commitment::new(variables).0, new_writer());
            let words = cells.as_flattened().as_chunks().0.iter().map(|&word| u64::from_le_bytes(word));
            let words: Vec<_> = words.chain(std::iter::repeat(0)).take(4 << variables).map(PackedGf2x64::new).collect();
            let (root, data) = scheme.commit_bits(&words, &mut theirs.transcript.0).unwrap();
            let (_, opening) = scheme.open_at_points(data, &[opening_point(&point)], &mut theirs.transcript.0).unwrap();
            theirs.proof.extend(root.roots().as_flattened());
            theirs.proof.extend(bincode::serde::encode_to_vec(opening, ENCODING).unwrap());

            let (mut ours, start) = (new_writer(), |words| OpeningOnCpu::boxed(Backend::detect(), &cells, words));
            Committed::new(count, variables, start, &mut ours).open(&point, &mut ours);
            assert!(ours.proof == theirs.proof, "{count} cells");
            assert_eq!(ours.transcript.challenge(), theirs.transcript.challenge());
        }
    }
}
