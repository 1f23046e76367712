//! Hashed lists of posts, which bring goals into a leaf and carry its unfinished ones out.
//!
//! The message `List(digest)` stands for every post of that list. Opening an entry trades it for the entry's post and the rest
//! of the list, and closing an entry is the reverse. So neither changes what the bus stands for as a whole.

use super::logic::{constant, xor};
use super::sha3::sha3_256;
use super::wires::{Bit, Message, input};
use super::{Channel, POST_BYTES};

/// The first byte of a list's last entry. Any other entry's is one more.
pub const ENTRY_TAG: u8 = 0xF0;

/// The zeros put the digest in whole words, which is how the verifier has it.
fn list(digest: &[Bit]) -> Message {
    Channel::List.with(&[&constant(0, 56), digest])
}

/// The entry's own list, the rest of that list, and its post.
fn entry(has_rest: Bit) -> [Message; 3] {
    let [rest, post] = [256, 8 * POST_BYTES].map(input);
    let tag = xor(&constant(ENTRY_TAG.into(), 8), &[&[has_rest][..], &constant(0, 7)].concat());
    [list(&sha3_256(&[&tag, &rest, &post])), list(&rest), Message::new(post)]
}

pub(super) fn open() {
    let has_rest = input(1)[0];
    let [list, rest, post] = entry(has_rest);
    list.pull();
    rest.only_if(has_rest).push();
    post.push();
}

pub(super) fn close() {
    let [list, rest, post] = entry(Bit::ONE);
    list.push();
    rest.pull();
    post.pull();
}
