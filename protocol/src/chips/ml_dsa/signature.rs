//! The parts of a signature, and the hash that closes the loop between `w` and the challenge.

use proofhouse_kernels::keccak::Sponge;
use proofhouse_kernels::ml_dsa::Q;

use super::parameters::{
    BETA, C, GAMMA1, GAMMA2, ID_BITS, OMEGA, RESIDUE_BITS, TURN_BITS, W, column, key_turn, next_id,
};
use super::sampling::Ball;
use crate::chips::logic::{below, constant, equals, forbid_if, less, look_up, widen, xor};
use crate::chips::sha3::absorb;
use crate::chips::sum::Sum;
use crate::chips::wires::{Bit, Bits, forbid, input};
use crate::chips::{Channel, NUMBER_BITS, Output};

/// How many high parts there are, and the bits in one.
const HIGH_PARTS: u32 = 44;
const HIGH_BITS: usize = 6;

/// A column of `z`, decoded and within its bound.
pub(crate) fn response() {
    let [id, polynomial, x] = [ID_BITS, 2, 4].map(input);
    let coefficient = |encoded: Bits| {
        // z = γ₁ − encoded, and |z| < γ₁ − β.
        forbid(below(&encoded, BETA + 1));
        forbid(!below(&encoded, 2 * GAMMA1 - BETA));
        Sum::default().plus_constant(GAMMA1 as i64).minus(&encoded).residue(Q)
    };
    column(&id, &polynomial, &x, &[18; 16].map(input).map(coefficient)).push();
}

/// A column of `w`, and its high parts under the hints.
pub(crate) fn commitment() {
    let ([id, row, x], w, hinted) = ([ID_BITS, 2, 4].map(input), [RESIDUE_BITS; 16].map(input), input(16));
    column(&id, &xor(&widen(&row, 4), &constant(W, 4)), &x, &w).push();
    let high_part = |j: usize| {
        Channel::Hint.with(&[&id, &row, &[&x[..], &constant(j, 4)].concat()]).only_if(hinted[j]).pull();
        use_hint(hinted[j], &w[j])
    };
    Channel::HighParts.with(&[&id, &row, &x, &(0..16).flat_map(high_part).collect::<Bits>()]).push();
}

/// Algorithms 36 and 40.
fn use_hint(hint: Bit, w: &[Bit]) -> Bits {
    forbid(!below(w, Q as usize));
    // The remainder is r₀ + γ₂ − 1. The quotient is 44 just where the standard makes r₁ zero, and r₀ is not positive there.
    let [high, low] = Sum::of(w).plus_constant(GAMMA2 as i64 - 1).divide(2 * GAMMA2 as u32);
    let down = hint & below(&low, GAMMA2);
    let step = look_up(&[hint ^ down, down], HIGH_BITS, |way| [1, HIGH_PARTS as usize - 1][way]);
    let [_, moved] = Sum::of(&high).plus(&step).divide(HIGH_PARTS);
    moved
}

/// Hashes the high parts to c̃, samples the challenge from that, and decodes the hints.
pub(crate) fn signature() {
    let [id, number, key_hash, representative, hands_on] = [ID_BITS, NUMBER_BITS, 256, 512, 1].map(input);
    Channel::LatticeSignature.with(&[&number, &key_hash, &representative]).pull();
    forbid_if(equals(&id[..TURN_BITS], 0), &xor(&id[TURN_BITS..], &number));
    key_turn(&id, &key_hash).pull();
    key_turn(&next_id(&id), &key_hash).only_if(hands_on[0]).push();

    let high_parts = input(1024 * HIGH_BITS);
    let in_column = |row: usize, x: usize| (0..16).map(move |j| HIGH_BITS * (256 * row + 16 * j + x));
    for (row, x) in (0..4).flat_map(|row| (0..16).map(move |x| (row, x))) {
        let parts: Bits = in_column(row, x).flat_map(|at| high_parts[at..][..HIGH_BITS].to_vec()).collect();
        Channel::HighParts.with(&[&id, &constant(row, 2), &constant(x, 4), &parts]).pull();
    }
    let seed = absorb(Sponge::SHAKE256, &[representative, high_parts].concat(), Output::Digest);

    Ball::start(&absorb(Sponge::SHAKE256, &seed, Output::Whole)).of(&id).push();
    let ball = Ball::end();
    ball.of(&id).pull();
    for x in 0..16 {
        let coefficient = |at: usize| {
            let signs = [ball.nonzero[at] ^ ball.negative[at], ball.negative[at]];
            look_up(&signs, RESIDUE_BITS, |sign| [1, Q as usize - 1][sign])
        };
        column(&id, &constant(C, 4), &constant(x, 4), &Vec::from_iter((x..256).step_by(16).map(coefficient))).push();
    }
    decode_hints(&id);
}

/// Algorithm 21, which allows each set of hints one encoding.
fn decode_hints(id: &[Bit]) {
    let bytes = input(8 * (OMEGA + 4));
    let bytes: Vec<_> = bytes.chunks(8).collect();
    let (positions, ends) = bytes.split_at(OMEGA);
    ends.windows(2).for_each(|pair| forbid(less(pair[1], pair[0])));
    forbid(!below(ends[3], OMEGA + 1));

    let mut last: Option<([Bit; 2], &[Bit])> = None;
    for (at, &position) in positions.iter().enumerate() {
        let past: [Bit; 4] = std::array::from_fn(|row| below(ends[row], at + 1));
        // The ends ascend, so the row is the count of those that are past.
        let (row, used) = ([past[0] ^ past[1] ^ past[2], past[1]], !past[3]);
        position.iter().for_each(|&bit| forbid(!used & bit));
        if let Some((last_row, last_position)) = last.replace((row, position)) {
            let same_row = !(row[0] ^ last_row[0] | row[1] ^ last_row[1]);
            forbid(used & same_row & !less(last_position, position));
        }
        Channel::Hint.with(&[id, &row, position]).only_if(used).push();
    }
}
