//! The tables of a layer's row rounds: linear forms in the lanes, each lane with its 64 bits bound to a point.
//!
//! Binding a lane takes 16 table lookups. On a device with a carry-less multiply, each lane is bound once and then
//! multiplied by its coefficients. On any other, each coefficient gets its own lookup tables, which triples the lookups.

use proofhouse_kernels::binary::{Gf192, eq_table};
use proofhouse_proving_kernels::{BLOCK_ROWS, Form};

use super::launch::{Launch, Queued, words_of};
use super::layout::{ELEMENT, FORM_PART};
use super::passes::{MakeForms, Planes};
use super::tabulate::BitWeights;
use crate::Features;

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

impl Launch<'_> {
    /// Fills a table for each form, with an entry for each row of the states.
    pub fn tabulate_forms(&mut self, features: Features, [tables, states]: [Planes; 2], forms: &[&Form], z: &[Gf192]) {
        let bits = eq_table(z);
        if !features.carryless_product {
            let sums = Vec::from_iter(forms.iter().map(|form| BitWeights::of_lanes(form.iter().copied(), &bits)));
            return self.weigh_records(tables, states, &sums);
        }
        assert!(states.stride.is_multiple_of(BLOCK_ROWS), "every workgroup is whole");
        let (counts, parts) = parts(forms);
        let (lane_sums, counts, parts) = (self.lane_sums(&bits), self.words(&counts), self.words(parts.as_flattened()));
        MakeForms { tables, states, lane_sums, counts, parts }.queue(states.stride, self);
    }
}
