//! Writing a proof, and the sumcheck for sums of products of two tables.

use proofhouse_kernels::binary::Gf192;
use proofhouse_verifier::proof::header::Header;
use proofhouse_verifier::proof::transcript::Transcript;
use rayon::prelude::*;

/// Two tables whose products are summed. Entries past a table's end are zero.
pub(super) type Factors = [Vec<Gf192>; 2];

pub(crate) struct Writer {
    pub proof: Vec<u8>,
    pub transcript: Transcript,
    /// Where in the proof a cheating prover sends a false field element, and then goes on as if it had not.
    #[cfg(test)]
    pub lie_at: Option<usize>,
}

/// Pairs of entries below which a round stays on one thread.
const PAIRS_PER_TASK: usize = 2048;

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

    /// Runs the sumcheck for `Σ_pair Σₓ left(x)·right(x)`, leaving each table folded to at most one entry.
    pub(super) fn sumcheck(&mut self, pairs: &mut [Factors], variables: usize) -> Vec<Gf192> {
        let round = |_| {
            let [constant, leading] = pairs.iter().map(round_coefficients).fold([Gf192::ZERO; 2], add_both);
            self.element(constant);
            self.element(leading);
            let challenge = self.transcript.challenge();
            for table in pairs.as_flattened_mut() {
                let halves = table.par_chunks(2).with_min_len(PAIRS_PER_TASK).map(ends);
                *table = halves.map(|[low, high]| challenge.between(low, high)).collect();
            }
            challenge
        };
        (0..variables).map(round).collect()
    }
}

fn round_coefficients([left, right]: &Factors) -> [Gf192; 2] {
    let pairs = left.par_chunks(2).zip(right.par_chunks(2)).with_min_len(PAIRS_PER_TASK);
    let terms = pairs.map(|(left, right)| {
        let ([left_low, left_high], [right_low, right_high]) = (ends(left), ends(right));
        [left_low * right_low, (left_low + left_high) * (right_low + right_high)]
    });
    terms.reduce(|| [Gf192::ZERO; 2], add_both)
}

fn ends(pair: &[Gf192]) -> [Gf192; 2] {
    [pair[0], pair.get(1).copied().unwrap_or(Gf192::ZERO)]
}

fn add_both(a: [Gf192; 2], b: [Gf192; 2]) -> [Gf192; 2] {
    [a[0] + b[0], a[1] + b[1]]
}
