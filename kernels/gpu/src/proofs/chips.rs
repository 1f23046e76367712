//! A leaf's chips on the device. Their gates are run once, and every wire stays.

use proofhouse_kernels::binary::Gf192;
use proofhouse_kernels::keccak::ROUND_CONSTANTS;
use proofhouse_proving_kernels::{ChipPasses, ChipWords, GatePasses, RowInputs, StatePasses, WireLists};

use super::gates::GatesOnDevice;
use super::launch::{Queued, words_of};
use super::layout::{ELEMENT, LINE, ScratchAllocator};
use super::passes::{Committed, Planes, ScaleWeights, SetStates, Terms};
use super::session::{PIECE, Session};
use super::states::{LANES, StatesOnDevice};
use super::wires::{self, Wires};

const STEP: &str = "wires";

/// The most scratch words for weighing some lists of a chip that has this many groups. The terms take a piece at most.
pub(super) fn words(groups: usize) -> usize {
    PIECE + PIECE.max(ELEMENT * 64 * groups) + wires::share_words(groups, PIECE) + 4 * LINE
}

pub(super) struct ChipsOnDevice<'a, 'b> {
    session: &'a Session<'b>,
    chips: Vec<Wires<'a>>,
}

impl<'a, 'b> ChipsOnDevice<'a, 'b> {
    pub fn new(session: &'a Session<'b>, words: Committed, chips: &[ChipWords<'a>]) -> Self {
        Self { session, chips: Wires::of_all(session, words, chips) }
    }

    /// Sends the lists end to end, and some weights.
    fn send_terms(&self, chip: Wires<'_>, lists: &WireLists, weights: &[Gf192], free: &mut ScratchAllocator) -> Terms {
        let mut words = lists.lists.concat();
        assert!(words.iter().all(|&wire| (wire as usize) < chip.planes.width), "the wires exist");
        let wires = words.len();
        words.extend(weights.iter().copied().flat_map(words_of));
        let start = free.take(words.len());
        self.session.send_words(STEP, &words, start);
        Terms { wires: start, arity: 1, weights: start.after(wires) }
    }
}

impl ChipPasses for ChipsOnDevice<'_, '_> {
    fn weigh_each(&self, chip: usize, lists: &WireLists, weights: &[Gf192]) -> Vec<Vec<Gf192>> {
        let (chip, mut free) = (self.chips[chip], self.session.free.get());
        let longest = lists.lists.iter().map(Vec::len).fold(0, usize::max);
        let terms = self.send_terms(chip, lists, &weights[..longest], &mut free);
        let runs = lists.lists.iter().scan(0, |end, list| {
            let length = list.len() as u32;
            Some([std::mem::replace(end, *end + length), 0, length])
        });
        let mut tables = Vec::new();
        for runs in Vec::from_iter(runs).chunks((PIECE / ELEMENT / chip.instances()).max(1)) {
            let to = { free }.take(ELEMENT * runs.len() * chip.instances());
            self.session.launch(STEP, 0, |launch| {
                let part = chip.weigh_runs(launch, terms, runs, to);
                launch.together([part]);
            });
            let sums = self.session.fetch_elements(STEP, to, runs.len() * chip.instances());
            tables.extend(sums.chunks(chip.instances()).map(<[Gf192]>::to_vec));
        }
        tables
    }

    fn weigh_together(&self, chip: usize, lists: &WireLists, weights: &[Gf192], factors: &[Gf192]) -> Vec<Gf192> {
        let (chip, mut free) = (self.chips[chip], self.session.free.get());
        let (terms, factors) = (weights.len(), &factors[..lists.lists.len()]);
        assert!(lists.lists.iter().all(|list| list.len() == terms), "each term has a weight");
        let (count, sent) = (terms * factors.len(), self.send_terms(chip, lists, &[], &mut free));
        let (products, sums) = (free.take(ELEMENT * count), free.planes(ELEMENT, chip.instances()));
        self.session.launch(STEP, 0, |launch| {
            ScaleWeights { weights: launch.elements(weights), terms, factors: launch.elements(factors), products }
                .queue(count, launch);
            launch.clear([sums]);
            wires::add_terms(launch, &[(chip, Terms { weights: products, ..sent }, count)], sums.start, free);
        });
        self.session.fetch_elements(STEP, sums.start, chip.instances())
    }

    fn permute(&mut self, inputs: &[RowInputs<'_>], rows: usize) -> Box<dyn StatePasses + '_> {
        let set = |states: Planes| {
            self.session.launch(STEP, 0, |launch| launch.clear([states]));
            for &RowInputs { chip, ref lists, first_row } in inputs {
                let (chip, list, count) = (self.chips[chip], lists.concat(), lists.len());
                let rows = count * chip.instances();
                assert!(
                    list.len() == 64 * LANES * count && first_row + rows <= states.stride,
                    "each state has a place"
                );
                assert!(list.iter().all(|&wire| (wire as usize) < chip.planes.width), "the wires exist");
                self.session.launch(STEP, 0, |launch| {
                    SetStates { states, first_row, rows, wires: chip.planes, lists: launch.words(&list), count }
                        .queue(states.width * rows, launch);
                });
            }
        };
        Box::new(StatesOnDevice::new(self.session, [rows, ROUND_CONSTANTS.len()], set))
    }

    fn gates(&mut self, sums: Vec<Gf192>) -> Box<dyn GatePasses + '_> {
        Box::new(GatesOnDevice::new(self.session, &self.chips, &sums))
    }
}
