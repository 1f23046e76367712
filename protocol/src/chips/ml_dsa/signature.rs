//! The parts of a signature, and the hash that closes the loop between `w` and the challenge.

use proofhouse_kernels::keccak::Sponge;
use proofhouse_kernels::ml_dsa::Q;

use super::parameters::{
    BETA, C, GAMMA1, GAMMA2, ID_BITS, OMEGA, RESIDUE_BITS, TURN_BITS, W, column, key_turn, next_id,
};
use super::sampling::Ball;
use crate::chips::builder::{Builder, inputs};
use crate::chips::logic::{below, constant, equals, less, look_up, widen, xor};
use crate::chips::sha3::absorb;
use crate::chips::sum::Sum;
use crate::chips::wires::{Bit, Bits};
use crate::chips::{Channel, NUMBER_BITS, Output};

/// How many high parts there are, and the bits in one.
const HIGH_PARTS: u32 = 44;
const HIGH_BITS: usize = 6;

/// A column of `z`, decoded and within its bound.
pub(crate) fn response(chip: &mut Builder) {
    inputs!(chip, id = ID_BITS, polynomial = 2, x = 4);
    let encoded = chip.input_array::<16>("encoded", 18);
    let coefficient = |encoded: Bits| {
        // z = γ₁ − encoded, and |z| < γ₁ − β.
        chip.forbid(below(&encoded, BETA + 1));
        chip.forbid(!below(&encoded, 2 * GAMMA1 - BETA));
        Sum::default().plus_constant(GAMMA1 as i64).minus(&encoded).residue(chip, Q)
    };
    let coefficients = encoded.map(coefficient);
    chip.push(column(&id, &polynomial, &x, &coefficients));
}

/// A column of `w`, and its high parts under the hints.
pub(crate) fn commitment(chip: &mut Builder) {
    inputs!(chip, id = ID_BITS, row = 2, x = 4);
    let w = chip.input_array::<16>("w", RESIDUE_BITS);
    inputs!(chip, hinted = 16);
    chip.push(column(&id, &xor(&widen(&row, 4), &constant(W, 4)), &x, &w));
    let high_part = |j: usize| {
        chip.pull_if(hinted[j], Channel::Hint.with(&[&id, &row, &[&x[..], &constant(j, 4)].concat()]));
        use_hint(chip, hinted[j], &w[j])
    };
    let high_parts: Bits = (0..16).flat_map(high_part).collect();
    chip.push(Channel::HighParts.with(&[&id, &row, &x, &high_parts]));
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

/// Hashes the high parts to c̃, samples the challenge from that, and decodes the hints.
pub(crate) fn signature(chip: &mut Builder) {
    inputs!(chip, id = ID_BITS, number = NUMBER_BITS, key_hash = 256, representative = 512, hands_on = 1);
    chip.pull(Channel::LatticeSignature.with(&[&number, &key_hash, &representative]));
    chip.forbid_if(equals(&id[..TURN_BITS], 0), &xor(&id[TURN_BITS..], &number));
    chip.pull(key_turn(&id, &key_hash));
    let next = next_id(chip, &id);
    chip.push_if(hands_on[0], key_turn(&next, &key_hash));

    inputs!(chip, high_parts = 1024 * HIGH_BITS);
    let in_column = |row: usize, x: usize| (0..16).map(move |j| HIGH_BITS * (256 * row + 16 * j + x));
    for (row, x) in (0..4).flat_map(|row| (0..16).map(move |x| (row, x))) {
        let parts: Bits = in_column(row, x).flat_map(|at| high_parts[at..][..HIGH_BITS].to_vec()).collect();
        chip.pull(Channel::HighParts.with(&[&id, &constant(row, 2), &constant(x, 4), &parts]));
    }
    let seed = absorb(chip, Sponge::SHAKE256, &[representative, high_parts].concat(), Output::Digest);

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
    decode_hints(chip, &id);
}

/// Algorithm 21, which allows each set of hints one encoding.
fn decode_hints(chip: &mut Builder, id: &[Bit]) {
    inputs!(chip, hints = 8 * (OMEGA + 4));
    let bytes: Vec<_> = hints.chunks(8).collect();
    let (positions, ends) = bytes.split_at(OMEGA);
    ends.windows(2).for_each(|pair| chip.forbid(less(pair[1], pair[0])));
    chip.forbid(!below(ends[3], OMEGA + 1));

    let mut last: Option<([Bit; 2], &[Bit])> = None;
    for (at, &position) in positions.iter().enumerate() {
        let past: [Bit; 4] = std::array::from_fn(|row| below(ends[row], at + 1));
        // The ends ascend, so the row is the count of those that are past.
        let (row, used) = ([past[0] ^ past[1] ^ past[2], past[1]], !past[3]);
        position.iter().for_each(|&bit| chip.forbid(!used & bit));
        if let Some((last_row, last_position)) = last.replace((row, position)) {
            let same_row = !(row[0] ^ last_row[0] | row[1] ^ last_row[1]);
            chip.forbid(used & same_row & !less(last_position, position));
        }
        chip.push_if(used, Channel::Hint.with(&[id, &row, position]));
    }
}
