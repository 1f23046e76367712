//! The parts of a signature, and the hash that closes the loop between `w` and the challenge.

use proofhouse_kernels::keccak::Sponge;
use proofhouse_kernels::ml_dsa::Q;

use super::parameters::{
    BETA, C, GAMMA1, GAMMA2, ID_BITS, OMEGA, RESIDUE_BITS, TURN_BITS, W, column, key_turn, next_id,
};
use super::sampling::Ball;
use crate::chips::builder::{Builder, inputs};
use crate::chips::lanes::{self, is_entry};
use crate::chips::logic::{below, constant, equals, less, look_up, one_hot, same, widen, xor};
use crate::chips::sha3::absorb;
use crate::chips::sum::Sum;
use crate::chips::wires::{Bit, Bits};
use crate::chips::{Channel, NUMBER_BITS, Output};

/// How many high parts there are, and the bits in one.
const HIGH_PARTS: u32 = 44;
const HIGH_BITS: usize = 6;
/// The bits of an encoded coefficient of `z`.
const ENCODED_BITS: usize = 18;
/// Where `z` and the hints start among a signature's bytes.
const Z_OFFSET: usize = 32;
const HINTS_OFFSET: usize = Z_OFFSET + 4 * 256 * ENCODED_BITS / 8;

/// Cuts one polynomial of an entry's `z` into columns, each of which a response must then pull.
pub(crate) fn unpack(chip: &mut Builder) {
    inputs!(chip, id = ID_BITS, number = NUMBER_BITS, polynomial = 2, packed = 256 * ENCODED_BITS);
    chip.pull(Channel::Packed.with(&[&id, &number, &polynomial]));
    lanes::of_part(&number, Z_OFFSET, &one_hot(&polynomial), &packed).into_iter().for_each(|lane| chip.pull(lane));
    for x in 0..16 {
        let encoded = Bits::from_iter(packed.chunks(ENCODED_BITS).skip(x).step_by(16).flatten().copied());
        chip.push(Channel::Encoded.with(&[&id, &polynomial, &constant(x, 4), &encoded]));
    }
}

/// A column of `z`, decoded, and whether it is within its bound.
pub(crate) fn response(chip: &mut Builder) {
    inputs!(chip, id = ID_BITS, polynomial = 2, x = 4, is_entry = 1);
    let encoded = chip.input_array::<16>("encoded", ENCODED_BITS);
    // z = γ₁ − encoded, and |z| < γ₁ − β.
    let coefficients =
        encoded.each_ref().map(|encoded| Sum::default().plus_constant(GAMMA1 as i64).minus(encoded).residue(chip, Q));
    let are_past = encoded.each_ref().map(|encoded| below(encoded, BETA + 1) ^ !below(encoded, 2 * GAMMA1 - BETA));
    chip.push(column(&id, &polynomial, &x, &coefficients));
    chip.push(Channel::Bounded.with(&[&id, &polynomial, &x, &[equals(&are_past, 0)]]));
    chip.pull_if(is_entry[0], Channel::Encoded.with(&[&id, &polynomial, &x, &encoded.concat()]));
}

/// A column of `w`, and its high parts under the hints. It also hands on whether that column of `z` is within its bound.
pub(crate) fn commitment(chip: &mut Builder) {
    inputs!(chip, id = ID_BITS, row = 2, x = 4);
    let w = chip.input_array::<16>("w", RESIDUE_BITS);
    inputs!(chip, hinted = 16, is_bounded = 1);
    chip.pull(Channel::Bounded.with(&[&id, &row, &x, &is_bounded]));
    chip.push(column(&id, &xor(&widen(&row, 4), &constant(W, 4)), &x, &w));
    let high_part = |j: usize| {
        chip.pull_if(hinted[j], Channel::Hint.with(&[&id, &row, &[&x[..], &constant(j, 4)].concat()]));
        use_hint(chip, hinted[j], &w[j])
    };
    let high_parts: Bits = (0..16).flat_map(high_part).collect();
    chip.push(Channel::HighParts.with(&[&id, &row, &x, &high_parts, &is_bounded]));
}

/// Algorithms 36 and 40.
fn use_hint(chip: &mut Builder, hint: Bit, w: &[Bit]) -> Bits {
    chip.forbid(!below(w, Q as usize));
    // The remainder is r₀ + γ₂ − 1. The quotient is 44 just where the standard makes r₁ zero, and r₀ is not positive there.
    let [high, low] = Sum::of(w).plus_constant(GAMMA2 as i64 - 1).divide(chip, 2 * GAMMA2 as u32);
    let down = hint & below(&low, GAMMA2);
    let step = look_up(&[hint ^ down, down], HIGH_BITS, |way| [1, HIGH_PARTS as usize - 1][way]);
    let [_, moved] = Sum::of(&high).plus(&step).divide(chip, HIGH_PARTS);
    moved
}

/// Samples the challenge from c̃, decodes the hints, and hashes the high parts. It fails just if the hints are malformed, or `z`
/// is past its bound, or that hash is not c̃.
pub(crate) fn signature(chip: &mut Builder) {
    inputs!(chip, id = ID_BITS, number = NUMBER_BITS, key_hash = 256, representative = 512, fails = 1, hands_on = 1);
    chip.pull(Channel::LatticeSignature.with(&[&number, &key_hash, &representative, &fails]));
    chip.forbid_if(equals(&id[..TURN_BITS], 0), &xor(&id[TURN_BITS..], &number));
    chip.pull(key_turn(&id, &key_hash));
    let next = next_id(chip, &id);
    chip.push_if(hands_on[0], key_turn(&next, &key_hash));

    for polynomial in 0..4 {
        chip.push_if(is_entry(&number), Channel::Packed.with(&[&id, &number, &constant(polynomial, 2)]));
    }

    inputs!(chip, high_parts = 1024 * HIGH_BITS, are_bounded = 64);
    let in_column = |row: usize, x: usize| (0..16).map(move |j| HIGH_BITS * (256 * row + 16 * j + x));
    for (row, x) in (0..4).flat_map(|row| (0..16).map(move |x| (row, x))) {
        let parts: Bits = in_column(row, x).flat_map(|at| high_parts[at..][..HIGH_BITS].to_vec()).collect();
        chip.pull(Channel::HighParts.with(&[
            &id,
            &constant(row, 2),
            &constant(x, 4),
            &parts,
            &[are_bounded[16 * row + x]],
        ]));
    }
    let hashed = absorb(chip, Sponge::SHAKE256, &[representative, high_parts].concat(), Output::Digest);

    inputs!(chip, seed = 256);
    lanes::require_bytes(chip, &number, 0, &seed);
    let squeezed = absorb(chip, Sponge::SHAKE256, &seed, Output::Whole);
    chip.push(Ball::start(&squeezed).of(&id));
    let ball = Ball::end(chip);
    chip.pull(ball.of(&id));
    for x in 0..16 {
        let coefficient = |at: usize| {
            let signs = [ball.nonzero[at] ^ ball.negative[at], ball.negative[at]];
            look_up(&signs, RESIDUE_BITS, |sign| [1, Q as usize - 1][sign])
        };
        let coefficients = Vec::from_iter((x..256).step_by(16).map(coefficient));
        chip.push(column(&id, &constant(C, 4), &constant(x, 4), &coefficients));
    }

    inputs!(chip, hints = 8 * (OMEGA + 4));
    lanes::require_bytes(chip, &number, HINTS_OFFSET, &hints);
    let are_well_formed = decode_hints(chip, &id, &hints);
    let is_bounded = same(&are_bounded, &[Bit::ONE; 64]);
    chip.forbid(fails[0] ^ !(are_well_formed & is_bounded & same(&hashed, &seed)));
}

/// Algorithm 21, which allows each set of hints one encoding. Returns whether this is one, and pushes the hints only then.
fn decode_hints(chip: &mut Builder, id: &[Bit], hints: &[Bit]) -> Bit {
    let bytes: Vec<_> = hints.chunks(8).collect();
    let (positions, ends) = bytes.split_at(OMEGA);
    let mut faults = Bits::from_iter(ends.windows(2).map(|pair| less(pair[1], pair[0])));
    faults.push(!below(ends[3], OMEGA + 1));

    let mut decoded = Vec::<(Bit, [Bit; 2], &[Bit])>::new();
    for (at, &position) in positions.iter().enumerate() {
        let past: [Bit; 4] = std::array::from_fn(|row| below(ends[row], at + 1));
        // Unless there is a fault the ends ascend, so the row is the count of those that are past.
        let (row, used) = ([past[0] ^ past[1] ^ past[2], past[1]], !past[3]);
        faults.push(!used & !equals(position, 0));
        if let Some((_, last_row, last_position)) = decoded.last() {
            faults.push(used & !less(last_position, position) & same(&row, last_row));
        }
        decoded.push((used, row, position));
    }
    let are_well_formed = chip.committed(equals(&faults, 0));
    for (used, row, position) in decoded {
        chip.push_if(used & are_well_formed, Channel::Hint.with(&[id, &row, position]));
    }
    are_well_formed
}
