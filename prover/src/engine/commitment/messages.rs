//! Commitments and sumchecks, as Plonky3's transcripts take them.

use p3_binary_field::{Poly64, Poly192, TowerLevel};
use p3_multilinear_util::point::Point;
use p3_sumcheck::SumcheckData;
use p3_sumcheck::strategy::Basis;
use p3_sumcheck::transcript::{ProverTranscript, SumcheckShape};
use proofhouse_kernels::binary::Gf192;
use proofhouse_protocol::circuit::CELL_BIT_VARIABLES;
use proofhouse_protocol::commitment::Root;
use proofhouse_protocol::plonky3::{from_plonky3, to_plonky3};
use proofhouse_protocol::transcript::Challenger;
use proofhouse_proving_kernels::{Code, OpeningPasses, Respond, Table};

/// The bits of an index that pick a bit of a word, and those that pick a word of a cell.
pub(super) const WORD_BIT_VARIABLES: usize = 6;

pub(super) const CELL_WORD_VARIABLES: usize = CELL_BIT_VARIABLES - WORD_BIT_VARIABLES;

pub(super) type Rounds = SumcheckData<Poly64, Poly192>;

/// A row holds the entries that the next fold joins.
pub(super) fn commit(passes: &mut dyn OpeningPasses, table: Table, fold: usize, log_inv_rate: usize) -> Root {
    let basis: [u64; 32] = std::array::from_fn(|index| Poly64::cantor_basis(index).to_bits());
    Root::new(vec![passes.commit(table, Code { width: 1 << fold, log_inv_rate, basis: &basis })])
}

/// One of Plonky3's sumchecks, whose rounds may come from several sources in turn.
pub(super) struct Sumcheck<'a> {
    transcript: ProverTranscript<'a, Challenger, Poly64, Poly192>,
    rounds: Rounds,
    pub(super) challenges: Vec<Gf192>,
}

impl<'a> Sumcheck<'a> {
    pub(super) fn new(challenger: &'a mut Challenger, variables: usize) -> Self {
        let transcript = ProverTranscript::new(challenger, SumcheckShape::new(variables, 0, Basis::Evaluation));
        Self { transcript, rounds: Rounds::default(), challenges: Vec::new() }
    }

    /// Sends the rounds that `run` gives.
    pub(super) fn play<T>(&mut self, run: impl FnOnce(Respond<'_>) -> T) -> T {
        run(&mut |round| {
            let [constant, leading] = round.map(to_plonky3);
            let challenge = self.rounds.observe_and_sample(&mut self.transcript, constant, leading);
            *self.challenges.push_mut(from_plonky3(challenge))
        })
    }

    pub(super) fn finish(self) -> (Rounds, Vec<Gf192>) {
        self.transcript.finish();
        (self.rounds, self.challenges)
    }
}

/// The inverse of [`opening_point`](proofhouse_protocol::plonky3::opening_point).
pub(super) fn own_point(point: &Point<Poly192>) -> Vec<Gf192> {
    point.iter().rev().copied().map(from_plonky3).collect()
}

pub(super) fn reversed(point: &[Gf192]) -> Vec<Gf192> {
    point.iter().rev().copied().collect()
}
