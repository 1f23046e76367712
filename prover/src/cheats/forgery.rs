//! A lone leaf whose every part can be changed.

use std::ops::Range;

use proofhouse_kernels::Backend;
use proofhouse_ledger::Check;
use proofhouse_protocol::chips::ChipKind;
use proofhouse_protocol::leaf::{LeafCircuit, WordRegion};
use proofhouse_protocol::statement::list_post;
use proofhouse_protocol::{Failure, proof};
use proofhouse_proving_kernels::OnCpu;

use super::simulator::{self, Flaw};
use super::verdicts;
use crate::engine;
use crate::engine::leaf::LeafWords;
use crate::pieces::{framed, lone_layout, records_of};
use crate::records::{Records, advice_of};
use crate::{LEAF_BYTES, Plan};

pub(super) struct Forgery {
    pub plan: Plan,
    pub records: Records,
}

/// What a cheat may do once the words have been computed.
type Tamper<'a> = &'a dyn Fn(&mut LeafWords<'_>);

impl Forgery {
    /// What an honest prover would write down for these checks, valid or not.
    pub fn of(checks: &[Check]) -> Self {
        let checks = Vec::from_iter(checks);
        let plan = Plan::new(Backend::detect(), &checks, LEAF_BYTES).unwrap();
        Self {
            records: records_of(Backend::detect(), &plan.leaves()[0], &plan.leaves()[0].excerpt(&checks)).unwrap(),
            plan,
        }
    }

    pub fn with(mut self, change: impl FnOnce(&mut Records)) -> Self {
        change(&mut self.records);
        self
    }

    /// The top of the proof, from the chips as `rewire` leaves them.
    pub fn top(&self, rewire: impl FnOnce(&mut LeafCircuit), tamper: Tamper<'_>) -> Vec<u8> {
        self.top_on(OnCpu::new(Backend::detect()), rewire, tamper)
    }

    pub fn top_on(&self, cpu: OnCpu<'_>, rewire: impl FnOnce(&mut LeafCircuit), tamper: Tamper<'_>) -> Vec<u8> {
        let (mut circuit, shape, role) = lone_layout(&self.records).unwrap();
        rewire(&mut circuit);
        let mut words = LeafWords::new(Backend::detect(), &circuit, shape, self.records.clone());
        tamper(&mut words);
        framed(
            role,
            engine::leaf::prove(&words, &self.plan.leaves()[0].span(), role, (&cpu, 0.5), &|_| Ok(())).unwrap(),
        )
    }

    pub fn judge(&self, top: &[u8]) -> Result<(), Failure> {
        verdicts::on_top(&self.plan, top)
    }

    /// The verifier's verdict, if the words are changed so.
    pub fn verdict_with(&self, change: impl Fn(&mut LeafWords<'_>)) -> Result<(), Failure> {
        self.judge(&self.top(|_| (), &change))
    }

    pub fn verdict(&self) -> Result<(), Failure> {
        self.verdict_with(|_| ())
    }

    pub fn honest_proof(&self) -> Vec<u8> {
        proof::assemble(&[], &self.top(|_| (), &|_| ()))
    }

    /// What the chips make of it, which is much quicker to find than a verdict.
    pub fn flaw(&self) -> Result<(), Flaw> {
        let [pushed, pulled] = self.plan.leaves()[0].span().map(|digest| list_post(&digest));
        simulator::check(&self.records, &[pushed], &[pulled])
    }
}

/// Gives a member of the circuit a chip that lacks its first zero.
pub(super) fn drop_first_zero(circuit: &mut LeafCircuit, kind: ChipKind) {
    let mut chip = kind.chip().clone();
    chip.zeros[0] = 0;
    circuit.members.iter_mut().find(|member| member.kind == kind).unwrap().chip = Box::leak(chip.into());
}

impl LeafWords<'_> {
    /// Flips a committed bit of one instance, which may be padding.
    pub(super) fn flip(&mut self, kind: ChipKind, instance: usize, bit: usize) {
        let holds_it = |(region, _): &(&WordRegion, _)| {
            self.circuit.members[region.member].kind == kind && bit / 256 < region.first_slot + (1 << region.variables)
        };
        let (region, words) = self.word_regions().find(holds_it).unwrap();
        let word = words.start + instance / 64 * (256 << region.variables) + bit - 256 * region.first_slot;
        let mut words = self.witness.words(self.backend).to_vec();
        words[word] ^= 1 << (instance % 64);
        self.witness = words.into();
    }
}

/// A field's name, with its index if several have that name. A name alone means the first.
pub(super) trait FieldName {
    fn indexed(self) -> (&'static str, usize);
}

impl FieldName for &'static str {
    fn indexed(self) -> (&'static str, usize) {
        (self, 0)
    }
}

impl FieldName for (&'static str, usize) {
    fn indexed(self) -> Self {
        self
    }
}

impl Records {
    pub(super) fn of(&self, kind: ChipKind) -> &[u64] {
        self.0.get(&kind).map_or(&[], Vec::as_slice)
    }

    pub(super) fn words(&self, kind: ChipKind, instance: usize) -> Range<usize> {
        let words = advice_of(kind).stored_words();
        words * instance..words * (instance + 1)
    }

    fn bits(&self, kind: ChipKind, instance: usize, field: impl FieldName) -> Range<usize> {
        let ((name, index), first) = (field.indexed(), 64 * self.words(kind, instance).start);
        let field = kind.advice().fields.iter().filter(|field| field.name == name).nth(index);
        let bits = &field.unwrap_or_else(|| panic!("{kind:?} has no {name} {index}")).bits;
        first + bits.start..first + bits.end
    }

    /// A field's bits, the lowest first.
    pub(super) fn get(&self, kind: ChipKind, instance: usize, field: impl FieldName) -> Vec<u64> {
        self.bits(kind, instance, field).map(|bit| self.0[&kind][bit / 64] >> (bit % 64) & 1).collect()
    }

    pub(super) fn set(
        &mut self,
        kind: ChipKind,
        instance: usize,
        field: impl FieldName,
        value: impl IntoIterator<Item = u64>,
    ) {
        for (bit, value) in self.bits(kind, instance, field).zip(value) {
            let word = &mut self.0.get_mut(&kind).unwrap()[bit / 64];
            *word = *word & !(1 << (bit % 64)) | value << (bit % 64);
        }
    }

    pub(super) fn remove(&mut self, kind: ChipKind, instance: usize) {
        let words = self.words(kind, instance);
        self.0.get_mut(&kind).unwrap().drain(words);
    }
}

/// The bits of some bytes, for [`Records::set`].
pub(super) fn bits_of(bytes: &[u8]) -> Vec<u64> {
    bytes.iter().flat_map(|byte| (0..8).map(move |bit| u64::from(byte >> bit & 1))).collect()
}
