//! The parameters of WHIR, the commitment to a table of 64-bit words.

use proofhouse_kernels::binary::{CANTOR_BASIS, Gf192};

use crate::algebra::Field;

/// The variables that pick a column of the words: their highest.
pub const COLUMN_VARIABLES: usize = 5;
/// The variables that each later round folds: its lowest.
const FOLD_VARIABLES: usize = 4;
/// A table with no more variables is sent whole.
const FINAL_VARIABLES: usize = 9;

/// The parameter `m` of the Johnson bound: a far word agrees with a codeword on less than `√rate·(1 + 1/2m)` of its rows.
pub const MULTIPLICITY: usize = 16;
/// The target for each round's queries.
const QUERY_BITS: usize = 131;

/// A commitment to `2^variables` words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Commitment {
    /// At least 12.
    pub variables: usize,
    /// Log₂ of how many times as long the first codeword is. A longer one takes the prover longer, and the verifier less.
    pub log_inv_rate: usize,
}

/// One codeword of a commitment.
#[derive(Clone, Copy, Debug)]
pub struct Codeword {
    /// Log₂ of its message's entries in a row.
    pub fold_variables: usize,
    /// The words of one entry.
    pub limbs: usize,
    /// Log₂ of its message's rows.
    pub row_variables: usize,
    /// Log₂ of how many times as many rows it has.
    pub log_inv_rate: usize,
}

impl Commitment {
    /// The codeword of the words, and that of each folded table which is too long to send.
    pub fn codewords(self) -> Vec<Codeword> {
        let row_variables = self.variables - COLUMN_VARIABLES;
        let first =
            Codeword { fold_variables: COLUMN_VARIABLES, limbs: 1, row_variables, log_inv_rate: self.log_inv_rate };
        let next = |last: &Codeword| {
            (last.row_variables > FINAL_VARIABLES).then(|| Codeword {
                fold_variables: FOLD_VARIABLES,
                limbs: 3,
                row_variables: last.row_variables - FOLD_VARIABLES,
                // The second codeword has a quarter of the first's rows, as its entries are wider. Later ones have half.
                log_inv_rate: last.log_inv_rate + if last.limbs == 1 { 2 } else { 3 },
            })
        };
        std::iter::successors(Some(first), next).collect()
    }
}

impl Codeword {
    /// The words of a row.
    pub fn width(self) -> usize {
        self.limbs << self.fold_variables
    }

    /// The depth of its Merkle tree.
    pub fn depth(self) -> usize {
        self.row_variables + self.log_inv_rate
    }

    /// How many rows are queried. In thousandths of a bit, each gains `500·log_inv_rate`, less 45 for the `1 + 1/2m`.
    pub fn queries(self) -> usize {
        (1000 * QUERY_BITS).div_ceil(500 * self.log_inv_rate - 45)
    }

    /// The queries come in batches of `2^k`, one for each set bit `k` of their count. Query `i` of a batch falls in the
    /// `i`-th of `2^k` equal strata of the rows. This gives each `k`, the largest first.
    pub fn batches(self) -> impl Iterator<Item = usize> {
        (0..usize::BITS as usize).rev().filter(move |k| self.queries() >> k & 1 == 1)
    }

    /// For a row with these bits: the point at which that row is the extension of each column of the message.
    pub fn query_point<F: Field>(self, row: &[F]) -> Vec<F> {
        let coordinate = |variable: usize| {
            F::sum(row[variable..].iter().zip(CANTOR_BASIS).rev().map(|(&bit, basis)| bit * Gf192::from(basis).into()))
        };
        (0..self.row_variables).map(coordinate).collect()
    }
}

/// The point outside the code's domain that a challenge picks: `ζ, ζ², ζ⁴, …`.
pub fn sample_point<F: Field>(challenge: F, variables: usize) -> Vec<F> {
    let mut point = vec![challenge; variables];
    (1..variables).for_each(|variable| point[variable] = point[variable - 1] * point[variable - 1]);
    point
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_of_nine_variables_is_sent_whole() {
        let count = |variables| Commitment { variables, log_inv_rate: 2 }.codewords().len();
        assert_eq!([14, 15, 18, 19].map(count), [1, 2, 2, 3]);
    }
}
