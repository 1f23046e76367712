//! A leaf's chips on the device. Their gates are run once, and every wire stays.

use proofhouse_kernels::binary::Gf192;
use proofhouse_kernels::keccak::ROUND_CONSTANTS;
use proofhouse_proving_kernels::{ChipPasses, ChipWords, GatePasses, RowInputs, StatePasses, WireLists};

use super::arguments::Offset;
use super::gates::GatesOnDevice;
use super::launch::Queued;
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

    /// Sends the lists end to end.
    fn send_lists(&self, chip: Wires<'_>, lists: &WireLists, free: &mut ScratchAllocator) -> Offset {
        let wires = lists.lists.concat();
        assert!(wires.iter().all(|&wire| (wire as usize) < chip.planes.width), "the wires exist");
        let start = free.take(wires.len());
        self.session.send_words(STEP, &wires, start);
        start
    }

    fn weigh_lists(
        &self,
        chip: Wires<'_>,
        lists: &WireLists,
        weights: Offset,
        mut free: ScratchAllocator,
    ) -> Vec<Vec<Gf192>> {
        let terms = Terms { wires: self.send_lists(chip, lists, &mut free), arity: 1, weights };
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
}

impl ChipPasses for ChipsOnDevice<'_, '_> {
    fn weigh_each(&self, lists: &[&WireLists], weights: &[Gf192]) -> Vec<Vec<Gf192>> {
        let longest = lists.iter().flat_map(|own| &own.lists).map(Vec::len).fold(0, usize::max);
        let mut free = self.session.free.get();
        let sent = free.take(ELEMENT * longest);
        self.session.send_elements(STEP, &weights[..longest], sent);
        self.chips.iter().zip(lists).flat_map(|(&chip, lists)| self.weigh_lists(chip, lists, sent, free)).collect()
    }

    fn weigh_together(&self, chip: usize, lists: &WireLists, weights: &[Gf192], factors: &[Gf192]) -> Vec<Gf192> {
        let (chip, mut free) = (self.chips[chip], self.session.free.get());
        let (terms, factors) = (weights.len(), &factors[..lists.lists.len()]);
        assert!(lists.lists.iter().all(|list| list.len() == terms), "each term has a weight");
        let (count, wires) = (terms * factors.len(), self.send_lists(chip, lists, &mut free));
        let (products, sums) = (free.take(ELEMENT * count), free.planes(ELEMENT, chip.instances()));
        self.session.launch(STEP, 0, |launch| {
            ScaleWeights { weights: launch.elements(weights), terms, factors: launch.elements(factors), products }
                .queue(count, launch);
            launch.clear([sums]);
            wires::add_terms(launch, &[(chip, Terms { wires, arity: 1, weights: products }, count)], sums.start, free);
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
