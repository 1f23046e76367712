//! The prover's side of the transcript.

use proofhouse_kernels::Backend;
use proofhouse_kernels::binary::Gf192;
use proofhouse_protocol::evaluator::Native;
use proofhouse_protocol::hash::Hash;
use proofhouse_protocol::transcript::{Challenger, Role, Transcript};
use proofhouse_proving_kernels::Respond;

/// Writes a proof, and absorbs what it writes.
pub(crate) struct Writer {
    pub backend: Backend,
    pub proof: Vec<u8>,
    transcript: Transcript<u64>,
}

impl Challenger<Gf192> for Writer {
    fn challenge(&mut self) -> Gf192 {
        let [low, middle, high, _] = self.squeeze();
        Gf192([low, middle, high])
    }
}

impl Writer {
    pub fn new(backend: Backend, role: Role) -> Self {
        Self { backend, proof: Vec::new(), transcript: Transcript::new(role) }
    }

    pub fn squeeze(&mut self) -> Hash {
        self.transcript.squeeze(&mut Native(&[]))
    }

    /// Words that a Merkle root already binds, and so are not absorbed.
    pub fn opened(&mut self, words: &[u64]) {
        self.proof.extend(words.iter().flat_map(|word| word.to_le_bytes()));
    }

    pub fn words(&mut self, words: &[u64]) {
        self.opened(words);
        words.iter().for_each(|&word| self.transcript.absorb(&mut Native(&[]), word));
    }

    pub fn elements(&mut self, elements: &[Gf192]) {
        elements.iter().for_each(|element| self.words(&element.0));
    }

    /// Runs a sumcheck of degree two, whose `rounds` give their constant and leading coefficients. Returns its point.
    pub fn sumcheck(&mut self, rounds: impl FnOnce(Respond<'_>)) -> Vec<Gf192> {
        let mut point = Vec::new();
        rounds(&mut |round| {
            self.elements(&round);
            *point.push_mut(self.challenge())
        });
        point
    }

    /// Runs an eq sumcheck, whose `rounds` give their value at 1 and their leading coefficient. Returns its point, and the
    /// value there.
    pub fn eq_sumcheck(
        &mut self,
        mut value: Gf192,
        at: &[Gf192],
        rounds: impl FnOnce(Respond<'_>),
    ) -> (Vec<Gf192>, Gf192) {
        let mut point = Vec::with_capacity(at.len());
        rounds(&mut |[at_one, leading]| {
            // The value is (1 + r)·q(0) + r·q(1). At r = 1, once in 2¹⁹², the proof fails its own verification.
            let r = at[point.len()];
            let at_zero = (value + r * at_one) * (Gf192::ONE + r).inverse();
            let linear = at_zero + at_one + leading;
            self.elements(&[linear, leading]);
            let challenge = self.challenge();
            value = at_zero + challenge * (linear + challenge * leading);
            *point.push_mut(challenge)
        });
        (point, value)
    }
}
