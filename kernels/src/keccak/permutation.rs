//! The permutation's steps and their inverses, over any lane type.

use crate::Backend;
use crate::dispatch;
use crate::simd::{Line, Simd};
use crate::unroll;

/// What ι adds to lane 0 in each round: the output of the register x⁸ + x⁶ + x⁵ + x⁴ + 1, at bits 2ʲ − 1.
pub const ROUND_CONSTANTS: [u64; 24] = {
    let (mut constants, mut register, mut t) = ([0; 24], 1_u64, 0);
    while t < 7 * 24 {
        constants[t / 7] |= (register & 1) << ((1 << (t % 7)) - 1);
        register = (register << 1) ^ ((register >> 7) * 0x171);
        t += 1;
    }
    constants
};

/// For each lane, the lane that π moves it to and the bits that ρ rotates it left by.
pub const MOVES: [(usize, u32); 25] = {
    let (mut moves, mut x, mut y, mut t) = ([(0, 0); 25], 1, 0, 0);
    while t < 24 {
        let from = x + 5 * y;
        (x, y) = (y, (2 * x + 3 * y) % 5);
        moves[from] = (x + 5 * y, (t + 1) * (t + 2) / 2 % 64);
        t += 1;
    }
    moves
};

/// Eight states, a line for each lane.
pub type Octet = [Line; 25];

pub type State<S> = [<S as Simd>::Words; 25];

#[inline(always)]
pub fn load<S: Simd>(simd: S, octet: &Octet, at: usize) -> State<S> {
    let mut state = [simd.splat(0); 25];
    unroll!(y in 5 => unroll!(x in 5 => state[x + 5 * y] = simd.load(&octet[x + 5 * y], at)));
    state
}

#[inline(always)]
pub fn store<S: Simd>(simd: S, octet: &mut Octet, at: usize, state: &State<S>) {
    unroll!(y in 5 => unroll!(x in 5 => simd.store(&mut octet[x + 5 * y], at, state[x + 5 * y])));
}

#[inline(always)]
fn parities<S: Simd>(simd: S, a: &State<S>) -> [S::Words; 5] {
    let mut parities = [simd.splat(0); 5];
    unroll!(x in 5 => parities[x] = simd.xor3(simd.xor3(a[x], a[x + 5], a[x + 10]), a[x + 15], a[x + 20]));
    parities
}

/// Adds to every lane what θ would for these column parities.
#[inline(always)]
fn add_parities<S: Simd>(simd: S, state: &mut State<S>, parities: &[S::Words; 5]) {
    unroll!(x in 5 => {
        let (left, right) = (parities[(x + 4) % 5], simd.rotate_left(parities[(x + 1) % 5], 1));
        unroll!(y in 5 => state[x + 5 * y] = simd.xor3(state[x + 5 * y], left, right))
    });
}

#[inline(always)]
fn round<S: Simd>(simd: S, state: &mut State<S>, constant: u64) {
    add_parities(simd, state, &parities(simd, state));
    let mut moved = *state;
    unroll!(y in 5 => unroll!(x in 5 => {
        let (to, bits) = MOVES[x + 5 * y];
        moved[to] = simd.rotate_left(state[x + 5 * y], bits)
    }));
    unroll!(y in 5 => unroll!(x in 5 => {
        state[x + 5 * y] = simd.chi(moved[x + 5 * y], moved[(x + 1) % 5 + 5 * y], moved[(x + 2) % 5 + 5 * y])
    }));
    state[0] = simd.xor(state[0], simd.splat(constant));
}

#[inline(always)]
pub(crate) fn permute<S: Simd>(simd: S, state: &mut State<S>) {
    last_rounds(simd, state, ROUND_CONSTANTS.len());
}

/// Keccak-p: the last `rounds` of Keccak-f, which are an even number.
#[inline(always)]
pub fn last_rounds<S: Simd>(simd: S, state: &mut State<S>, rounds: usize) {
    for &[first, second] in ROUND_CONSTANTS[ROUND_CONSTANTS.len() - rounds..].as_chunks().0 {
        round(simd, state, first);
        round(simd, state, second);
    }
}

/// Permutes the first `count` states of an octet, and any that share a vector with them.
#[inline(always)]
pub fn permute_octet<S: Simd>(simd: S, octet: &mut Octet, count: usize) {
    for at in simd.offsets().take(count.div_ceil(S::LANES)) {
        let mut state = load(simd, octet, at);
        permute(simd, &mut state);
        store(simd, octet, at, &state);
    }
}

/// Undoes ι, then χ: `aₓ = bₓ ⊕ ¬bₓ₊₁ (bₓ₊₂ ⊕ ¬bₓ₊₃ bₓ₊₄)`.
#[inline(always)]
pub fn undo_chi<S: Simd>(simd: S, state: &mut State<S>, constant: u64) {
    state[0] = simd.xor(state[0], simd.splat(constant));
    let b = *state;
    unroll!(y in 5 => unroll!(x in 5 => {
        let inner = simd.chi(b[(x + 2) % 5 + 5 * y], b[(x + 3) % 5 + 5 * y], b[(x + 4) % 5 + 5 * y]);
        state[x + 5 * y] = simd.chi(b[x + 5 * y], b[(x + 1) % 5 + 5 * y], inner)
    }));
}

/// Undoes π, ρ and θ.
#[inline(always)]
pub fn undo_linear<S: Simd>(simd: S, state: &mut State<S>) {
    let moved = *state;
    unroll!(y in 5 => unroll!(x in 5 => {
        let (to, bits) = MOVES[x + 5 * y];
        state[x + 5 * y] = simd.rotate_left(moved[to], (64 - bits) % 64)
    }));
    // θ multiplies the parities by t = 1 + x + x⁴z, whose order is 192 where x⁵ = z⁶⁴ = 1. So t⁻¹ is the product of
    // t^(2^i) over the bits of 191, and squaring keeps three terms.
    let mut columns = parities(simd, state);
    multiply_by_theta_power::<S, 0>(simd, &mut columns);
    multiply_by_theta_power::<S, 1>(simd, &mut columns);
    multiply_by_theta_power::<S, 2>(simd, &mut columns);
    multiply_by_theta_power::<S, 3>(simd, &mut columns);
    multiply_by_theta_power::<S, 4>(simd, &mut columns);
    multiply_by_theta_power::<S, 5>(simd, &mut columns);
    multiply_by_theta_power::<S, 7>(simd, &mut columns);
    add_parities(simd, state, &columns);
}

#[inline(always)]
fn multiply_by_theta_power<S: Simd, const LOG: u32>(simd: S, columns: &mut [S::Words; 5]) {
    let (old, across, along) = (*columns, (1 << LOG) % 5, (1 << LOG) % 64);
    unroll!(x in 5 => {
        columns[x] = simd.xor3(old[x], old[(x + 5 - across) % 5], simd.rotate_left(old[(x + across) % 5], along))
    });
}

/// Applies Keccak-f\[1600\] to each state, on the calling thread.
pub fn permute_many(backend: Backend, states: &mut [[u64; 25]]) {
    for states in states.chunks_mut(8) {
        let mut octet = [Line::ZERO; 25];
        for (at, state) in states.iter().enumerate() {
            octet.iter_mut().zip(state).for_each(|(line, &word)| line.0[at] = word);
        }
        dispatch!(backend, |simd| permute_octet(simd, &mut octet, states.len()));
        for (at, state) in states.iter_mut().enumerate() {
            *state = octet.map(|line| line.0[at]);
        }
    }
}
