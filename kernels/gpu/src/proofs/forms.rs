//! The tables of a layer's row rounds: linear forms in the lanes, each lane with its 64 bits bound to a point.
//!
//! Binding a lane takes 16 table lookups. On a device with a carry-less multiply, each lane is bound once and then
//! multiplied by its coefficients. On any other, each coefficient gets its own lookup tables, which triples the lookups.

use proofhouse_kernels::binary::{Gf192, eq_table};
use proofhouse_proving_kernels::{BLOCK_ROWS, Form};

use super::launch::words_of;
use super::layout::{ELEMENT, FORM_PART, Planes};
use super::session::Session;
use super::tabulate::BitWeights;

const STEP: &str = "row tables";

/// Splits the forms by rows of five lanes. Returns the number of parts in each row, and the parts as `make_forms`
/// reads them.
fn parts(forms: &[&Form]) -> ([u32; 5], Vec<[u32; FORM_PART]>) {
    let mut counts = [0; 5];
    let mut parts = Vec::new();
    let mut is_started = vec![false; forms.len()];
    for (y, count) in counts.iter_mut().enumerate() {
        for (table, form) in forms.iter().enumerate() {
            let (mut lanes, mut coefficients) = (0, [Gf192::ZERO; 5]);
            for &(lane, coefficient) in form.iter().filter(|(lane, _)| lane / 5 == y) {
                lanes |= 1 << (lane % 5);
                coefficients[lane % 5] += coefficient;
            }
            // An empty form's table must still be written.
            if lanes != 0 || (y == 0 && form.is_empty()) {
                let adds = u32::from(std::mem::replace(&mut is_started[table], true));
                let part = parts.push_mut([0; FORM_PART]);
                part[..2].copy_from_slice(&[table as u32, adds << 5 | lanes]);
                part[2..][..5 * ELEMENT].copy_from_slice(coefficients.map(words_of).as_flattened());
                *count += 1;
            }
        }
    }
    (counts, parts)
}

impl Session<'_> {
    /// Fills a table for each form, with an entry for each row of the states.
    pub(super) fn tabulate_forms(&mut self, forms: &[&Form], z: &[Gf192], tables: Planes) {
        let states = self.states;
        if self.gpu.features().carryless_product {
            assert!(states.stride.is_multiple_of(BLOCK_ROWS), "every workgroup is whole");
            let (counts, parts) = parts(forms);
            self.launch(STEP, 0, |launch| {
                let sums = launch.store_lane_sums(z);
                let pass = launch.pass("make_forms", states.stride).planes(tables).planes(states);
                pass.word(sums).words(&counts).words(parts.as_flattened());
            });
            return;
        }
        let bits = eq_table(z);
        let add = |weighted_bits: BitWeights, &(lane, factor): &(usize, Gf192)| {
            weighted_bits.with(64 * lane, bits.iter().map(|&bit| bit * factor))
        };
        let bit_weights = Vec::from_iter(forms.iter().map(|form| form.iter().fold(BitWeights::default(), add)));
        self.weigh_records(STEP, tables, states, states.stride, &bit_weights);
    }
}
