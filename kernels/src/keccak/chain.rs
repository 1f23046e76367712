//! Hash chains: `x ← SHA3-256(prefix ‖ x)`, with the chains' values kept in registers between steps.

use std::cmp::Reverse;

use zeroize::Zeroize;

use super::permutation::permute;
use super::{PERMUTATIONS_PER_TASK, Sponge};
use crate::Backend;
use crate::simd::{Line, Portable, Simd};
use crate::{dispatch, enabled, parallel};

/// Bytes before the value. The value so starts 16 bits into lane 2.
const PREFIX: usize = 18;

/// The step function `x ↦ SHA3-256(prefix ‖ x)`.
#[derive(Clone, Copy, Debug)]
pub struct Chain {
    /// What every step hashes ahead of the value.
    pub prefix: [u8; PREFIX],
}

/// A walk along a chain in equal legs. Its values may be secrets, so it wipes its own copy.
pub struct Walk<'a> {
    value: [u8; 32],
    leg: u64,
    /// Steps left of the leg under way.
    left: u64,
    ends: &'a mut [[u8; 32]],
}

/// `legs` legs of `leg` steps from `start`, neither of them zero. It borrows the value, which may be a secret.
#[derive(Clone, Copy)]
#[expect(missing_docs, reason = "the type's sentence defines them")]
pub struct Stretch<'a> {
    pub start: &'a [u8; 32],
    pub leg: u32,
    pub legs: u32,
}

impl<'a> Walk<'a> {
    /// From `start`, a leg of `leg` steps for each place in `ends`, which receives the value there.
    pub fn new(start: [u8; 32], leg: u64, ends: &'a mut [[u8; 32]]) -> Self {
        Self { value: start, leg, left: leg, ends }
    }

    /// From `start` for `steps` steps, to `end`.
    pub fn to(start: [u8; 32], steps: u64, end: &'a mut [u8; 32]) -> Self {
        Self::new(start, steps, std::slice::from_mut(end))
    }

    /// The steps that are left.
    pub fn steps(&self) -> u64 {
        self.leg.saturating_mul(self.ends.len() as u64).saturating_sub(self.leg - self.left)
    }

    /// The next part of the walk, of at most `most` steps, for another device to do.
    pub fn stretch(&self, most: u32) -> Option<Stretch<'_>> {
        let leg = self.left.min(most.into()) as u32;
        let legs = if u64::from(leg) == self.leg { self.ends.len().min(most.checked_div(leg)? as usize) } else { 1 };
        (self.steps() > 0).then_some(Stretch { start: &self.value, leg, legs: legs as u32 })
    }

    /// Takes the end of each leg of that part, for the same `most`.
    pub fn advance(&mut self, most: u32, ends: &[[u8; 32]]) {
        for &end in ends {
            (self.value, self.left) = (end, self.left.saturating_sub(most.into()));
            if self.left == 0 {
                self.end_leg();
            }
        }
    }

    fn end_leg(&mut self) {
        *self.ends.split_off_first_mut().expect("a walk under way has a leg") = self.value;
        self.left = self.leg;
    }
}

impl Drop for Walk<'_> {
    fn drop(&mut self) {
        self.value.zeroize();
    }
}

impl Chain {
    /// Does every walk. A large batch uses every thread of the current rayon pool.
    pub fn walk(self, backend: Backend, mut walks: Vec<Walk<'_>>) {
        // Longest first, so that the lanes run dry together.
        walks.sort_unstable_by_key(|walk| Reverse(walk.steps()));
        let moving = walks.partition_point(|walk| walk.steps() > 0);
        let (walks, still) = walks.split_at_mut(moving);
        still.iter_mut().for_each(|walk| walk.ends.fill(walk.value));

        let steps = walks.iter().fold(0_u64, |sum, walk| sum.saturating_add(walk.steps()));
        let lanes = dispatch!(backend, |simd| lanes_of(simd));
        let worth = usize::try_from(steps / PERMUTATIONS_PER_TASK).unwrap_or(usize::MAX);
        let tasks = walks.len().div_ceil(lanes).min(worth);
        let tasks = if tasks > 1 { tasks.min(parallel::threads()) } else { 1 };
        let mut shares: Vec<Vec<&mut Walk<'_>>> = (0..tasks).map(|_| Vec::new()).collect();
        for (turn, walk) in walks.iter_mut().enumerate() {
            shares[turn % tasks].push(walk);
        }
        parallel::map(shares, |share| self.walk_share(backend, share));
    }

    fn walk_share(self, backend: Backend, walks: Vec<&mut Walk<'_>>) {
        let last = dispatch!(backend, |simd| if lanes_of(simd) > 1 { self.walk_lanes(simd, walks, 2) } else { walks });
        // A lone chain is quicker in the general registers.
        enabled!(Portable, self.walk_lanes(Portable, last, 1));
    }

    /// Returns the walks that are unfinished once there are fewer than `fewest`.
    #[inline(always)]
    fn walk_lanes<'a, 'b, S: Simd>(
        self,
        simd: S,
        walks: Vec<&'a mut Walk<'b>>,
        fewest: usize,
    ) -> Vec<&'a mut Walk<'b>> {
        let template = self.state_of_zero();
        let mut waiting = walks.into_iter();
        let mut active: Vec<&mut Walk<'_>> = Vec::with_capacity(S::LANES);
        let mut values = [Line::ZERO; 4];
        loop {
            active.extend(waiting.by_ref().take(S::LANES - active.len()));
            if active.len() < fewest {
                break;
            }
            for (at, walk) in active.iter().enumerate() {
                for (line, bytes) in values.iter_mut().zip(walk.value.as_chunks().0) {
                    line.0[at] = u64::from_le_bytes(*bytes);
                }
            }
            let steps = active.iter().map(|walk| walk.left).min().unwrap_or(0);
            step_lanes(simd, &template, &mut values, steps);
            for (at, walk) in active.iter_mut().enumerate() {
                for (line, bytes) in values.iter().zip(walk.value.as_chunks_mut().0) {
                    *bytes = line.0[at].to_le_bytes();
                }
                walk.left -= steps;
                if walk.left == 0 {
                    walk.end_leg();
                }
            }
            active.retain(|walk| !walk.ends.is_empty());
        }
        values.iter_mut().for_each(|line| line.0.zeroize());
        active
    }

    /// What a step from zero permutes. Any other step has its value added after the prefix.
    pub fn state_of_zero(self) -> [u64; 25] {
        let mut message = [0; PREFIX + 32];
        message[..PREFIX].copy_from_slice(&self.prefix);
        let block = Sponge::SHA3_256.pad(&message);
        std::array::from_fn(|lane| u64::from_le_bytes(block.as_chunks().0[lane]))
    }
}

fn lanes_of<S: Simd>(_: S) -> usize {
    S::LANES
}

#[inline(always)]
fn step_lanes<S: Simd>(simd: S, template: &[u64; 25], values: &mut [Line; 4], steps: u64) {
    const SHIFT: u32 = 8 * (PREFIX as u32 % 8);
    let mut value = [simd.splat(0); 4];
    for word in 0..4 {
        value[word] = simd.load(&values[word], 0);
    }
    for _ in 0..steps {
        let mut state = [simd.splat(0); 25];
        for lane in 0..25 {
            state[lane] = simd.splat(template[lane]);
        }
        for word in 0..4 {
            let lane = PREFIX / 8 + word;
            state[lane] = simd.xor(state[lane], simd.shl(value[word], SHIFT));
            state[lane + 1] = simd.xor(state[lane + 1], simd.shr(value[word], 64 - SHIFT));
        }
        permute(simd, &mut state);
        value = [state[0], state[1], state[2], state[3]];
    }
    for word in 0..4 {
        simd.store(&mut values[word], 0, value[word]);
    }
}
