//! The two rejection samplers, a step to an instance, for as many steps as they take.

use proofhouse_kernels::ml_dsa::Q;

use super::parameters::{ID_BITS, RESIDUE_BITS, TAU};
use crate::chips::builder::{Builder, Message, inputs};
use crate::chips::logic::{below, constant, less, look_up, one_hot, parity, select, widen};
use crate::chips::sum::Sum;
use crate::chips::wires::{Bit, Bits};
use crate::chips::{Channel, Output};

/// One block of SHAKE128 toward an entry of the matrix: algorithm 30.
pub(crate) fn matrix_block(chip: &mut Builder) {
    inputs!(chip, id = ID_BITS, entry = 4, found = 8, before = 1600);
    chip.pull(Channel::Squeezing.with(&[&id, &entry, &found, &before]));
    let after = chip.permute(&before, Output::Whole);
    let (polynomial, mut found) = ([&entry[..], &[Bit::ONE]].concat(), widen(&found, 9));
    for bytes in after[..8 * 168].chunks(24) {
        let candidate = &bytes[..RESIDUE_BITS];
        let taken = below(candidate, Q as usize) & !found[8];
        chip.push_if(taken, Channel::Spectrum.with(&[&id, &polynomial, &found[..8], candidate]));
        found = Sum::of(&found).plus(&[taken]).exact(chip, 9);
    }
    chip.push_if(!found[8], Channel::Squeezing.with(&[&id, &entry, &found[..8], &after]));
}

/// The bytes of the first block of SHAKE256 that follow the signs.
const STREAM_BYTES: usize = 128;

/// Algorithm 29, part of the way.
pub(super) struct Ball {
    /// One bit is set: bit `k` when `k` coefficients have been placed.
    placed: Bits,
    /// How many bytes have been read.
    read: Bits,
    /// The signs and the bytes that are left.
    signs: Bits,
    stream: Bits,
    pub nonzero: Bits,
    pub negative: Bits,
}

impl Ball {
    pub fn start(block: &[Bit]) -> Self {
        let (signs, stream) = (block[..TAU].to_vec(), block[64..][..8 * STREAM_BYTES].to_vec());
        let [placed, read, nonzero, negative] =
            [(1, TAU + 1), (0, 8), (0, 256), (0, 256)].map(|(value, width)| constant(value, width));
        Self { placed, read, signs, stream, nonzero, negative }
    }

    /// A finished one, from the record.
    pub fn end(chip: &mut Builder) -> Self {
        inputs!(chip, read = 8, stream = 8 * STREAM_BYTES, nonzero = 256, negative = 256);
        Self {
            placed: [constant(0, TAU), constant(1, 1)].concat(),
            read,
            signs: constant(0, TAU),
            stream,
            nonzero,
            negative,
        }
    }

    pub fn of(&self, id: &[Bit]) -> Message {
        let Self { placed, read, signs, stream, nonzero, negative } = self;
        Channel::Ball.with(&[id, &widen(placed, TAU + 1), read, signs, stream, nonzero, negative])
    }
}

/// One byte toward the challenge. The widths leave no room for a finished ball, nor for one whose bytes have run out.
pub(crate) fn ball_step(chip: &mut Builder) {
    inputs!(chip, id = ID_BITS, placed = TAU, read = STREAM_BYTES.ilog2() as usize, signs = TAU);
    inputs!(chip, stream = 8 * STREAM_BYTES, nonzero = 256, negative = 256);
    let ball = Ball { placed, read, signs, stream, nonzero, negative };
    chip.pull(ball.of(&id));

    let (i, (j, rest)) = (look_up(&ball.placed, 8, |placed| 256 - TAU + placed), ball.stream.split_at(8));
    let taken = !less(&i, j);
    let at_j: Bits = one_hot(j).into_iter().map(|bit| bit & taken).collect();
    // c[i] = c[j], where c[i] is still zero; and then c[j] = value.
    let place = |c: &[Bit], value: Bit| {
        let old: Bits = at_j.iter().zip(c).map(|(&here, &bit)| here & bit).collect();
        let (moved, at_i) = (parity(old.iter().copied()), [&constant(0, 256 - TAU)[..], &ball.placed].concat());
        (0..256).map(|at| c[at] ^ at_i[at] & moved ^ old[at] ^ at_j[at] & value).collect()
    };
    let next = Ball {
        placed: select(taken, &[&[Bit::ZERO], &ball.placed[..]].concat(), &widen(&ball.placed, TAU + 1)),
        read: Sum::of(&ball.read).plus_constant(1).exact(chip, 8),
        signs: select(taken, &widen(&ball.signs[1..], TAU), &ball.signs),
        stream: widen(rest, 8 * STREAM_BYTES),
        nonzero: place(&ball.nonzero, Bit::ONE),
        negative: place(&ball.negative, ball.signs[0]),
    };
    chip.push(next.of(&id));
}
