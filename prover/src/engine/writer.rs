//! Writing a proof.

use proofhouse_kernels::binary::Gf192;
use proofhouse_protocol::header::Header;
use proofhouse_protocol::transcript::Transcript;
use proofhouse_proving_kernels::Respond;

use super::products::Products;

pub(crate) struct Writer {
    pub proof: Vec<u8>,
    pub transcript: Transcript,
    /// Where in the proof a cheating prover sends a false field element, and then goes on as if it had not.
    #[cfg(test)]
    pub lie_at: Option<usize>,
}

impl Writer {
    pub fn new(header: Header) -> Self {
        Self {
            proof: header.to_bytes(),
            transcript: Transcript::new(header),
            #[cfg(test)]
            lie_at: None,
        }
    }

    pub fn message(&mut self, message: &[u8]) {
        self.proof.extend(message);
        self.transcript.absorb(message);
    }

    pub fn element(&mut self, element: Gf192) {
        #[cfg(test)]
        let element = if self.lie_at == Some(self.proof.len()) { element + Gf192::ONE } else { element };
        self.message(&element.to_bytes());
    }

    /// Runs the plain sumcheck, and returns its point and the value there of each table.
    pub(super) fn sumcheck(&mut self, products: impl Products, variables: usize) -> (Vec<Gf192>, Vec<[Gf192; 2]>) {
        let mut point = Vec::with_capacity(variables);
        let ends = products.rounds(variables, &mut |round| {
            round.into_iter().for_each(|coefficient| self.element(coefficient));
            *point.push_mut(self.transcript.challenge())
        });
        (point, ends)
    }

    /// Runs the eq sumcheck, whose `rounds` give their value at 1 and their leading coefficient. Returns its point, and the
    /// value there.
    pub(super) fn eq_sumcheck(
        &mut self,
        mut value: Gf192,
        point: &[Gf192],
        rounds: impl FnOnce(Respond<'_>),
    ) -> (Vec<Gf192>, Gf192) {
        let mut bound = Vec::with_capacity(point.len());
        rounds(&mut |[at_one, leading]| {
            // The value is (1 + r)·q(0) + r·q(1). At r = 1, once in 2¹⁹², the proof fails its own verification.
            let r = point[bound.len()];
            let at_zero = (value + r * at_one) * (Gf192::ONE + r).inverse();
            let linear = at_zero + at_one + leading;
            self.element(linear);
            self.element(leading);
            let challenge = self.transcript.challenge();
            value = at_zero + challenge * (linear + challenge * leading);
            *bound.push_mut(challenge)
        });
        (bound, value)
    }
}
