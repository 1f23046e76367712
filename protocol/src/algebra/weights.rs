//! Sums of tensors over known values, laid out so that a run of their entries is quick to make.

use proofhouse_kernels::Backend;
use proofhouse_kernels::binary::{Gf192, add_scaled, dot};

use super::tensor::{Factor, Tensor};

/// The variables of an [`Outer`]'s `low`. No table of the protocol's tensors lies across this boundary.
pub const LOW_VARIABLES: usize = 11;
const LOW: usize = 1 << LOW_VARIABLES;

/// The vector whose entry `(first + i)·2¹¹ + j` is `high[i]·low[j]`.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "the type's sentence defines them")]
pub struct Outer {
    pub first: usize,
    pub low: Vec<Gf192>,
    pub high: Vec<Gf192>,
}

/// A sum of tensors.
pub struct Weights {
    backend: Backend,
    /// Its terms.
    pub terms: Vec<Outer>,
}

impl Outer {
    fn new(backend: Backend, tensor: &Tensor<Gf192>) -> Self {
        let tables = tensor.factors.iter().flat_map(|factor| match factor {
            Factor::Eq(point) => point.iter().map(|&at| vec![Gf192::ONE + at, at]).collect(),
            Factor::Table(entries) => vec![entries.clone()],
        });
        let (mut low, mut high) = (vec![Gf192::ONE], vec![Gf192::ONE]);
        for table in tables {
            let part = if low.len() < LOW && table.len() > 1 { &mut low } else { &mut high };
            let mut longer = vec![Gf192::ZERO; part.len() * table.len().next_power_of_two()];
            longer.chunks_mut(part.len()).zip(table).for_each(|(to, entry)| add_scaled(backend, to, entry, part));
            *part = longer;
        }
        assert!(low.len() <= LOW, "a table lies across the boundary");
        low.splice(..0, std::iter::repeat_n(Gf192::ZERO, tensor.first % LOW));
        low.resize(LOW, Gf192::ZERO);
        Self { first: tensor.first / LOW, low, high }
    }
}

impl Weights {
    /// The sum of these.
    pub fn new(backend: Backend, tensors: &[Tensor<Gf192>]) -> Self {
        Self { backend, terms: tensors.iter().map(|tensor| Outer::new(backend, tensor)).collect() }
    }

    /// Cuts `count` entries from `first` on into runs. Gives each term's part of each run, with its factor and its place.
    fn runs(&self, first: usize, count: usize) -> impl Iterator<Item = (usize, Gf192, &[Gf192])> {
        self.terms.iter().flat_map(move |term| {
            let rows = term.first.max(first / LOW)..(term.first + term.high.len()).min((first + count).div_ceil(LOW));
            let run = move |row: usize| {
                let start = first.max(row * LOW);
                (start - first, term.high[row - term.first], &term.low[start % LOW..])
            };
            rows.map(run).filter(|&(_, factor, _)| factor != Gf192::ZERO)
        })
    }

    /// Adds its entries from `first` on to `sums`.
    pub fn add_to(&self, first: usize, sums: &mut [Gf192]) {
        for (at, factor, low) in self.runs(first, sums.len()) {
            add_scaled(self.backend, &mut sums[at..], factor, low);
        }
    }

    /// `count` of its entries, from `first` on.
    pub fn entries(&self, first: usize, count: usize) -> Vec<Gf192> {
        let mut entries = vec![Gf192::ZERO; count];
        self.add_to(first, &mut entries);
        entries
    }

    /// The inner product of `values` with its entries from `first` on.
    pub fn dot(&self, first: usize, values: &[Gf192]) -> Gf192 {
        self.runs(first, values.len()).map(|(at, factor, low)| factor * dot(self.backend, &values[at..], low)).sum()
    }
}

#[cfg(test)]
mod tests {
    use proofhouse_kernels::binary::eq_table;
    use rand::prelude::*;

    use super::*;

    #[test]
    fn the_entries_have_the_tensors_extension() {
        let mut rng = StdRng::seed_from_u64(1);
        let [point, own] = [14, 25].map(|length| Vec::from_iter((0..length).map(|_| Gf192(rng.random()))));
        let tensors = [
            Tensor::eq(4096, &own[..6]).by_table(&own).by_eq(&own[7..8]).scaled(own[9]),
            Tensor::table(2048 + 64, &own).by_eq(&own[..1]),
            Tensor::eq(0, &own[..12]).by_table(&own[..3]),
        ];
        let (weights, table) = (Weights::new(Backend::detect(), &tensors), eq_table(&point));
        let expected: Gf192 = tensors.iter().map(|tensor| tensor.at(&point)).sum();
        for cut in [0, 5, 2048, 5000] {
            assert_eq!(weights.dot(0, &table[..cut]) + weights.dot(cut, &table[cut..]), expected);
            let entries = [weights.entries(0, cut), weights.entries(cut, table.len() - cut)].concat();
            assert_eq!(dot(Backend::detect(), &entries, &table), expected);
        }
    }
}
