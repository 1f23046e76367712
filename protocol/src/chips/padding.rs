//! From the lanes of an entry's SLH-DSA key and message to what the verifier posts for a public signature: SHA-256's blocks, padded.
//!
//! The hashed string is `randomizer ‖ key ‖ framed message`. A lane's address is its place there, and the first two are not pulled.

use super::builder::{Builder, Message, inputs};
use super::lanes::{SIGNED_BITS, lane};
use super::logic::{constant, equals, is_before, less, one_hot, same, to_big_endian, widen, xor};
use super::sum::{Sum, add};
use super::wires::{Bit, Bits};
use super::{Channel, NUMBER_BITS};

/// The bytes of the randomizer and the key.
pub const BEFORE_MESSAGE: usize = 48;
const INDEX_BITS: usize = SIGNED_BITS - 6;

/// A signature's count of layers, its number, and whether it fails.
type Signature<'a> = [&'a [Bit]; 3];

/// The goal that a string of this length has its `left` blocks from `index` on posted.
fn blocks([layers, number, fails]: Signature<'_>, length: &[Bit], index: &[Bit], left: &[Bit]) -> Message {
    Channel::Padding.with(&[layers, number, fails, length, index, left])
}

/// Where the condition holds, asks for all the blocks.
pub(super) fn start(chip: &mut Builder, condition: Bit, signature: Signature<'_>, framed_length: &[Bit]) {
    // The padding takes at least nine bytes, and the count of blocks is rounded up.
    let [length, padded] = [0, 9 + 63]
        .map(|more| Sum::of(framed_length).plus_constant(BEFORE_MESSAGE as i64 + more).exact(chip, SIGNED_BITS));
    chip.push_if(condition, blocks(signature, &length, &constant(0, INDEX_BITS), &padded[6..]));
}

/// Posts one block.
pub(super) fn block(chip: &mut Builder) {
    inputs!(
        chip,
        layers = 8,
        number = NUMBER_BITS,
        fails = 1,
        length = SIGNED_BITS,
        index = INDEX_BITS,
        after = INDEX_BITS
    );
    inputs!(chip, data = 512);
    let [next, left] = [&index, &after].map(|count| add(chip, count, &[Bit::ONE]));
    let (is_first, is_last) = (equals(&index, 0), equals(&after, 0));
    chip.pull(blocks([&layers, &number, &fails], &length, &index, &left));
    chip.push_if(!is_last, blocks([&layers, &number, &fails], &length, &next, &after));

    let (is_whole, has_end) = (less(&index, &length[6..]), same(&index, &length[6..]));
    let ends_at = Bits::from_iter(one_hot(&length[..6]).into_iter().map(|here| here & has_end));
    let is_data = is_before(&ends_at);
    for (at, bytes) in data.chunks(64).enumerate() {
        let is_pulled = (is_whole ^ is_data[8 * at]) & !(is_first & Bit::from(at < 2));
        chip.forbid_if(!is_pulled, bytes);
        chip.pull_if(is_pulled, lane(&number, &[&constant(at, 3)[..], &index].concat(), bytes));
    }

    let marker = Bits::from_iter(ends_at.into_iter().flat_map(|is_end| [constant(0, 7), vec![is_end]].concat()));
    let bit_length = Bits::from_iter(constant(0, 3).into_iter().chain(length.iter().map(|&bit| bit & is_last)));
    let block = xor(&xor(&data, &marker), &to_big_endian(&bit_length, 64));
    chip.push_if(is_first, Channel::HashSignature.with(&[&layers, &number, &block[128..], &widen(&after, 8), &fails]));
    chip.push_if(!is_first, Channel::MessageBlock.with(&[&number, &left, &after, &block]));
}
