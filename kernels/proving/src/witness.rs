//! The words that a piece commits to.

use std::sync::OnceLock;

use parking_lot::Mutex;
use proofhouse_kernels::Backend;

use crate::ChipWords;
use crate::instances::compute_words;

/// Words to commit to. A leaf's are known at first by its chips' records, from which a device makes its own copy.
pub struct Witness {
    chips: Vec<ChipWords<'static>>,
    /// For each chip, until the host has the words.
    records: Mutex<Vec<Vec<u64>>>,
    words: OnceLock<Vec<u64>>,
}

/// What the host has of a [`Witness`].
pub enum Known<'a> {
    /// The words themselves.
    Words(&'a [u64]),
    /// Some chips, and what is stored of each one's records.
    Records(&'a [ChipWords<'a>], &'a [Vec<u64>]),
}

impl From<Vec<u64>> for Witness {
    fn from(words: Vec<u64>) -> Self {
        Self { chips: Vec::new(), records: Mutex::default(), words: words.into() }
    }
}

impl Witness {
    /// The words of these chips, whose regions leave no gap.
    pub fn of_records(chips: Vec<ChipWords<'static>>, records: Vec<Vec<u64>>) -> Self {
        Self { chips, records: records.into(), words: OnceLock::new() }
    }

    /// How many words there are.
    pub fn count(&self) -> usize {
        let in_regions = || self.chips.iter().flat_map(|chip| &chip.regions).map(ExactSizeIterator::len).sum();
        self.words.get().map_or_else(in_regions, Vec::len)
    }

    /// Calls `read` with what there is, and computes nothing.
    pub fn with_known<T>(&self, read: impl FnOnce(Known<'_>) -> T) -> T {
        match self.words.get() {
            Some(words) => read(Known::Words(words)),
            None => read(Known::Records(&self.chips, &self.records.lock())),
        }
    }

    /// The words. The first call computes them, and frees the records.
    pub fn words(&self, backend: Backend) -> &[u64] {
        self.words.get_or_init(|| {
            let mut words = vec![0; self.count()];
            let records = std::mem::take(&mut *self.records.lock());
            for (chip, records) in self.chips.iter().zip(records) {
                let (mut rest, mut passed, mut regions) = (words.as_mut_slice(), 0, Vec::new());
                for region in &chip.regions {
                    let through = rest.split_off_mut(..region.end - passed).expect("the words were counted");
                    regions.push(&mut through[region.start - passed..]);
                    passed = region.end;
                }
                compute_words(backend, chip.advice, &records, regions);
            }
            words
        })
    }
}
