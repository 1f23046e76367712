//! Filling tables with weighted sums of bits.

use proofhouse_kernels::binary::{Gf192, eq_table};

use super::launch::Launch;
use super::layout::{Planes, TERM_WORDS};
use super::session::Session;

/// A weighted sum of a record's bits. It lists each word that is read, with the weights of that word's 32 bits.
#[derive(Default)]
pub(super) struct BitWeights(Vec<(usize, [Gf192; 32])>);

impl BitWeights {
    pub fn with(mut self, first_bit: usize, weights: impl IntoIterator<Item = Gf192>) -> Self {
        for (bit, weight) in (first_bit..).zip(weights) {
            if bit == first_bit || bit.is_multiple_of(32) {
                self.0.push((bit / 32, [Gf192::ZERO; 32]));
            }
            self.0.last_mut().expect("one was pushed").1[bit % 32] = weight;
        }
        self
    }
}

/// For each nibble of a word and each limb, the sum for each value of the nibble.
fn nibble_sums(weights: &[Gf192; 32]) -> [[[u64; 16]; 3]; 8] {
    std::array::from_fn(|nibble| {
        std::array::from_fn(|limb| {
            let mut sums = [0; 16];
            for value in 1..16_usize {
                sums[value] = sums[value & (value - 1)] ^ weights[4 * nibble + value.trailing_zeros() as usize].0[limb];
            }
            sums
        })
    })
}

impl Launch<'_> {
    /// Appends the lookup tables that bind a lane's 64 bits to `z`, and returns the argument that points to them.
    pub fn store_lane_sums(&mut self, z: &[Gf192]) -> usize {
        let sums: Vec<[u32; TERM_WORDS]> =
            eq_table(z).as_chunks().0.iter().map(|bits| bytemuck::cast(nibble_sums(bits))).collect();
        self.store(sums.as_flattened())
    }
}

impl Session<'_> {
    /// Fills one table for each weighted sum, with an entry for each record.
    pub(super) fn weigh_records(
        &mut self,
        step: &'static str,
        tables: Planes,
        records: Planes,
        entries: usize,
        bit_weights: &[BitWeights],
    ) {
        let terms = || bit_weights.iter().flat_map(|weighted_bits| &weighted_bits.0);
        assert!(terms().all(|(word, _)| *word < records.width), "a table reads words that exist");
        self.launch(step, 0, |launch| {
            let ends = bit_weights.iter().scan(0, |end, weighted_bits| {
                *end += weighted_bits.0.len() as u32;
                Some(*end)
            });
            let sums: Vec<[u32; TERM_WORDS]> = terms().map(|(_, bits)| bytemuck::cast(nibble_sums(bits))).collect();
            let pass = launch.pass("make_tables", bit_weights.len() * entries).planes(tables).planes(records);
            pass.word(entries).words(&[0].into_iter().chain(ends).collect::<Vec<_>>());
            pass.words(&terms().map(|&(word, _)| word as u32).collect::<Vec<_>>()).words(sums.as_flattened());
        });
    }
}
