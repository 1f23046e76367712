//! Enough of some seats signed. Which ones did stays hidden, so a proof is as long for a thousand seats as for one.
//!
//! The seats are a hashed list. Each has a weight, the families that it counts for, and a **ballot**: the list of its signatures' posts.

use super::Channel;
use super::builder::{Builder, Message, inputs};
use super::lists::list;
use super::logic::{constant_bytes, equals, less, widen};
use super::sha3::sha3_256;
use super::sum::add;
use super::wires::{Bit, Bits};

/// The first byte of what is hashed for a seat. No hash of the ledger's, or of a list, starts with it.
pub const SEAT_TAG: u8 = 0xF3;
/// The bytes of a sum of weights. A proof has fewer than 2³¹ seats.
pub const WEIGHT_BYTES: usize = 12;

/// The goal that seats of this list signed, which have at least this weight and these families among them.
fn threshold(seats: &[Bit], weight: &[Bit], families: &[Bit]) -> Message {
    Channel::Threshold.with(&[seats, weight, families])
}

/// Counts the first seat or passes it over, and leaves what is still needed to the rest.
pub(super) fn seat(chip: &mut Builder) {
    inputs!(chip, rest = 256, ballot = 256, weight = 64, families = 2, votes = 1);
    inputs!(chip, counted = 64, weight_left = 8 * WEIGHT_BYTES, families_needed = 2);
    let seats = sha3_256(chip, &[&constant_bytes(&[SEAT_TAG]), &rest, &ballot, &weight, &widen(&families, 8)]);
    chip.forbid(less(&weight, &counted));
    chip.forbid_if(!votes[0], &counted);
    let weight_needed = add(chip, &weight_left, &counted);
    chip.pull(threshold(&seats, &weight_needed, &families_needed));
    chip.push_if(votes[0], list(&ballot));

    let families_left =
        Bits::from_iter(families_needed.into_iter().zip(families).map(|(needed, own)| needed & !(own & votes[0])));
    let is_met = equals(&[&weight_left[..], &families_left].concat(), 0);
    chip.push_if(!is_met, threshold(&rest, &weight_left, &families_left));
}
