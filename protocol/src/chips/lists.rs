//! Hashed lists of posts, which bring goals into a leaf and carry its unfinished ones out.
//!
//! The message `List(digest)` stands for every post of that list. Opening an entry trades it for the entry's post and the rest
//! of the list, and closing an entry is the reverse. So neither changes what the bus stands for as a whole.

use super::builder::{Builder, Message, inputs};
use super::logic::{constant, xor};
use super::sha3::sha3_256;
use super::wires::Bit;
use super::{Channel, POST_BYTES};

/// The first byte of a list's last entry. Any other entry's is one more.
pub const ENTRY_TAG: u8 = 0xF0;

/// The zeros put the digest in whole words, which is how the verifier has it.
pub(super) fn list(digest: &[Bit]) -> Message {
    Channel::List.with(&[&constant(0, 56), digest])
}

/// The entry's own list, the rest of that list, and its post.
fn entry(chip: &mut Builder, has_rest: Bit) -> [Message; 3] {
    inputs!(chip, rest = 256, post = 8 * POST_BYTES);
    let tag = xor(&constant(ENTRY_TAG.into(), 8), &[&[has_rest][..], &constant(0, 7)].concat());
    [list(&sha3_256(chip, &[&tag, &rest, &post])), list(&rest), Message(post)]
}

pub(super) fn open(chip: &mut Builder) {
    let has_rest = chip.input("has_rest", 1)[0];
    let [list, rest, post] = entry(chip, has_rest);
    chip.pull(list);
    chip.push_if(has_rest, rest);
    chip.push(post);
}

pub(super) fn close(chip: &mut Builder) {
    let [list, rest, post] = entry(chip, Bit::ONE);
    chip.push(list);
    chip.pull(rest);
    chip.pull(post);
}
