//! The bytes of an `auth_root`'s entry, as they cross the bus from where they are hashed to where they are verified.
//!
//! They travel as **lanes** of eight bytes, each under the entry's number and an address, with zeros past a string's end. The
//! addresses put a message just where its scheme hashes it:
//!
//! ```text
//! ML-DSA    0: tr          8: framed message    256: key    512: signature
//! SLH-DSA   2: key         6: framed message                512: signature
//! ```

use proofhouse_ledger::Family;

use super::Channel;
use super::builder::{Builder, Message};
use super::logic::{constant, look_up, widen};
use super::wires::Bit;

/// The bits of an address.
pub const ADDRESS_BITS: usize = 12;
/// The address of a signature's first lane.
pub const SIGNATURE: usize = 512;
/// Room for the length of a framed message, with what either scheme hashes before it.
pub(super) const SIGNED_BITS: usize = 11;

/// The addresses of the first lanes of a key, a framed message and a signature.
pub fn addresses(family: Family) -> [usize; 3] {
    match family {
        Family::Lattice => [256, 8, SIGNATURE],
        Family::Hash => [2, 6, SIGNATURE],
    }
}

pub(super) fn lane(number: &[Bit], address: &[Bit], bytes: &[Bit]) -> Message {
    Channel::Lane.with(&[number, &widen(address, ADDRESS_BITS), &widen(bytes, 64)])
}

/// Whether the signature of this number is an entry's. Any other is the prover's to choose.
pub(super) fn is_entry(number: &[Bit]) -> Bit {
    number[number.len() - 1]
}

/// If the signature is an entry's, demands that it have these bytes at this offset, which is in whole lanes.
pub(super) fn require_bytes(chip: &mut Builder, number: &[Bit], offset: usize, bytes: &[Bit]) {
    for (address, bytes) in (SIGNATURE + offset / 8..).zip(bytes.chunks(64)) {
        chip.pull_if(is_entry(number), lane(number, &constant(address, ADDRESS_BITS), bytes));
    }
}

/// The lanes of one of a signature's parts, which are equally long and follow one another from an offset. The one set bit of
/// `choice` picks the part.
pub(super) fn of_part(number: &[Bit], offset: usize, choice: &[Bit], bytes: &[Bit]) -> Vec<Message> {
    let first = |part: usize| SIGNATURE + offset / 8 + part * (bytes.len() / 64);
    let address = |at: usize| look_up(choice, ADDRESS_BITS, |part| first(part) + at);
    bytes.chunks(64).enumerate().map(|(at, bytes)| lane(number, &address(at), bytes)).collect()
}
