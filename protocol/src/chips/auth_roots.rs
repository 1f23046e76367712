//! An `auth_root`: its tree from the root down, and each entry from its leaf to the goal of its outcome.
//!
//! ```text
//! subtree ─► entry ◄─ digests ── sponge blocks ── lanes ─┐
//!              │                                         ▼
//!              └─ "this signature fails, or it does not" ─► the chips of any signature
//! ```

use proofhouse_kernels::ml_dsa::MlDsa;
use proofhouse_ledger::rules::authorization::PolicyScheme;
use proofhouse_ledger::tree::{LEAF, NODE};
use proofhouse_ledger::{Family, LONGEST_BUNDLED_MESSAGE, Scheme};

use super::builder::{Builder, Message, inputs};
use super::lanes::{ADDRESS_BITS, SIGNED_BITS, addresses, lane};
use super::logic::{below, constant, equals, less, look_up, one_hot, same, widen};
use super::padding;
use super::sha3::hash;
use super::sponges::{LENGTH_BITS, Label};
use super::sum::{Sum, add};
use super::wires::{Bit, Bits};
use super::{Channel, NUMBER_BITS};
use crate::scheme::ProvedScheme;

/// A number without the bit that marks an entry's.
const COUNT_BITS: usize = NUMBER_BITS - 1;

/// The goal that `node` is the root of `count` entries with their true outcomes. They are numbered from `first`.
fn subtree(node: &[Bit], first: &[Bit], count: &[Bit]) -> Message {
    Channel::Subtree.with(&[node, first, &widen(count, COUNT_BITS)])
}

/// Splits a subtree as RFC 9162 does: the left has a power of two, and the right has no more. No chip ends a subtree of none.
pub(super) fn split(chip: &mut Builder) {
    inputs!(chip, first = COUNT_BITS, left_height = 5, right_count = COUNT_BITS, left = 256, right = 256);
    let left_count = &one_hot(&left_height)[..COUNT_BITS];
    chip.forbid(less(left_count, &right_count));
    let [count, second] = [&right_count, &first].map(|number| add(chip, number, left_count));
    let parent = hash(chip, NODE, &[&left, &right]);
    chip.pull(subtree(&parent, &first, &count));
    chip.push(subtree(&left, &first, left_count));
    chip.push(subtree(&right, &second, &right_count));
}

/// Opens a leaf. A wrong length fails at once. Otherwise the strings' lanes are pushed, and the outcome is left to the scheme.
pub(super) fn entry(chip: &mut Builder) {
    inputs!(chip, first = COUNT_BITS, scheme = 2, is_valid = 1);
    inputs!(
        chip,
        key_length = LENGTH_BITS,
        context_length = 8,
        message_length = SIGNED_BITS,
        signature_length = LENGTH_BITS
    );
    let digests = chip.input_array::<3>("digest", 256);
    let leaf = hash(chip, LEAF, &[&digests.concat(), &widen(&scheme, 8), &widen(&is_valid, 8)]);
    chip.pull(subtree(&leaf, &first, &[Bit::ONE]));
    let (number, fails) = ([&first[..], &[Bit::ONE]].concat(), !is_valid[0]);

    chip.forbid(equals(&scheme, PolicyScheme::ALL.len()));
    chip.forbid(!below(&message_length, LONGEST_BUNDLED_MESSAGE + 1));
    let framed_length = Sum::of(&context_length).plus(&message_length).plus_constant(2).exact(chip, SIGNED_BITS);
    let choice = &one_hot(&scheme)[..PolicyScheme::ALL.len()];
    let of_scheme =
        |width, value: &dyn Fn(Scheme) -> usize| look_up(choice, width, |tag| value(PolicyScheme::ALL[tag].into()));
    let key_fits = same(&key_length, &of_scheme(LENGTH_BITS, &|scheme| scheme.lengths().0));
    let fits =
        chip.committed(key_fits & same(&signature_length, &of_scheme(LENGTH_BITS, &|scheme| scheme.lengths().1)));
    chip.forbid(is_valid[0] & !fits);

    for (string, length) in [&key_length, &framed_length, &signature_length].into_iter().enumerate() {
        let (address, is_framed) = (of_scheme(ADDRESS_BITS, &|scheme| addresses(scheme.family())[string]), string == 1);
        let context_length = if is_framed { context_length.clone() } else { constant(0, 8) };
        let label = Label {
            number: number.clone(),
            address,
            pushes: fits,
            pulls: Bit::ZERO,
            is_framed: is_framed.into(),
            context_length,
        };
        chip.pull(label.hashed(length, &digests[string]));
    }

    let is_lattice = of_scheme(1, &|scheme| (scheme.family() == Family::Lattice).into())[0];
    start_lattice(chip, fits & is_lattice, &number, &framed_length, fails);
    let layers = of_scheme(8, &|scheme| match ProvedScheme::new(scheme) {
        Some(ProvedScheme::SlhDsa(set)) => set.parameters().d,
        _ => 0,
    });
    padding::start(chip, fits & !is_lattice, [&layers, &number, &[fails]], &framed_length);
}

/// Where the condition holds, has `tr` and `μ` hashed from the lanes, and pushes what the verifier posts for a public signature.
fn start_lattice(chip: &mut Builder, condition: Bit, number: &Bits, framed_length: &[Bit], fails: Bit) {
    inputs!(chip, key_hash = 512, representative = 512);
    let pulling_from = |address| {
        let (address, context_length) = (constant(address, ADDRESS_BITS), constant(0, 8));
        Label {
            number: number.clone(),
            address,
            pushes: Bit::ZERO,
            pulls: Bit::ONE,
            is_framed: Bit::ZERO,
            context_length,
        }
    };
    let key_length = constant(MlDsa::LEVEL_44.key_bytes(), LENGTH_BITS);
    chip.pull_if(condition, pulling_from(addresses(Family::Lattice)[0]).hashed(&key_length, &key_hash));
    for (address, bytes) in key_hash.chunks(64).enumerate() {
        chip.push_if(condition, lane(number, &constant(address, ADDRESS_BITS), bytes));
    }
    let length = Sum::of(framed_length).plus_constant(64).exact(chip, SIGNED_BITS);
    chip.pull_if(condition, pulling_from(0).hashed(&length, &representative));
    chip.push_if(condition, Channel::LatticeSignature.with(&[number, &key_hash[..256], &representative, &[fails]]));
}
