//! Filling tables with weighted sums of bits.

use proofhouse_kernels::binary::Gf192;

use super::arguments::Sent;
use super::launch::{Launch, Queued};
use super::layout::TERM_WORDS;
use super::passes::{MakeTables, Planes};

/// A weighted sum of a record's bits. It lists each word that is read, with the weights of that word's 32 bits.
pub(super) struct BitWeights(Vec<(usize, [Gf192; 32])>);

impl BitWeights {
    /// The sum of a record's first bits, with these weights.
    pub fn of_record(bits: &[Gf192]) -> Self {
        Self(bits.as_chunks().0.iter().copied().enumerate().collect())
    }

    /// The sum of some lanes, each with a factor, whose bits have these weights.
    pub fn of_lanes(lanes: impl IntoIterator<Item = (usize, Gf192)>, bits: &[Gf192]) -> Self {
        let halves = |(lane, factor): (usize, Gf192)| {
            (2 * lane..).zip(bits.as_chunks::<32>().0).map(move |(word, bits)| (word, bits.map(|bit| bit * factor)))
        };
        Self(lanes.into_iter().flat_map(halves).collect())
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
    /// Appends the lookup tables for a lane whose 64 bits have these weights.
    pub fn lane_sums(&mut self, bits: &[Gf192]) -> Sent {
        self.lookups(bits.as_chunks().0.iter())
    }

    fn lookups<'a>(&mut self, words: impl Iterator<Item = &'a [Gf192; 32]>) -> Sent {
        let sums: Vec<[u32; TERM_WORDS]> = words.map(|bits| bytemuck::cast(nibble_sums(bits))).collect();
        self.words(sums.as_flattened())
    }

    /// Fills one table for each weighted sum, with an entry for each record.
    pub fn weigh_records(&mut self, tables: Planes, records: Planes, sums: &[BitWeights]) {
        let terms = || sums.iter().flat_map(|sum| &sum.0);
        assert!(terms().all(|(word, _)| *word < records.width), "a table reads words that exist");
        let mut first_terms = vec![0];
        sums.iter().for_each(|sum| first_terms.push(first_terms[first_terms.len() - 1] + sum.0.len() as u32));
        MakeTables {
            tables,
            records,
            first_terms: self.words(&first_terms),
            planes: self.words(&Vec::from_iter(terms().map(|&(word, _)| word as u32))),
            sums: self.lookups(terms().map(|(_, bits)| bits)),
        }
        .queue(sums.len() * records.stride, self);
    }
}
