//! SHA3-256 and SHAKE over many messages of any lengths.

use rayon::prelude::*;

use super::PERMUTATIONS_PER_TASK;
use super::permutation::permute_octet;
use crate::Backend;
use crate::backend::dispatch;
use crate::simd::{Line, Simd};

/// A member of the SHA-3 family.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sponge {
    /// Bytes absorbed or squeezed for each permutation.
    pub rate: usize,
    /// The domain bits, followed by the first bit of the padding.
    pub suffix: u8,
}

impl Sponge {
    /// SHA3-256, if 32 bytes are squeezed.
    pub const SHA3_256: Self = Self { rate: 136, suffix: 0x06 };
    /// SHAKE128.
    pub const SHAKE128: Self = Self { rate: 168, suffix: 0x1F };
    /// SHAKE256.
    pub const SHAKE256: Self = Self { rate: 136, suffix: 0x1F };

    /// The last block of a message: `tail`, which is shorter than the rate, then padding, then zeros up to a state.
    #[inline(always)]
    pub fn pad(self, tail: &[u8]) -> [u8; 200] {
        debug_assert!(tail.len() < self.rate);
        let mut block = [0; 200];
        block[..tail.len()].copy_from_slice(tail);
        self.close(&mut block, tail.len());
        block
    }

    #[inline(always)]
    fn close(self, block: &mut [u8; 200], length: usize) {
        block[length] = self.suffix;
        block[self.rate - 1] |= 0x80;
    }

    /// The first `N` bytes of output for each message. A large batch uses every thread of the current rayon pool.
    pub fn hash_many<const N: usize>(self, backend: Backend, messages: &[impl AsRef<[u8]> + Sync]) -> Vec<[u8; N]> {
        let mut outputs = vec![[0; N]; messages.len()];
        let permutations: usize = messages.iter().map(|message| (message.as_ref().len() + N) / self.rate + 1).sum();
        let tasks = (permutations / PERMUTATIONS_PER_TASK as usize).max(1);
        let share = messages.len().div_ceil(tasks).max(8);
        messages.par_chunks(share).zip(outputs.par_chunks_mut(share)).for_each(|(messages, outputs)| {
            let jobs = messages.iter().zip(outputs).map(|(message, output)| ([message.as_ref(), &[]], &mut output[..]));
            self.hash_into(backend, jobs);
        });
        outputs
    }

    /// Fills each output from its message, which comes in two parts, on the calling thread.
    pub(crate) fn hash_into<'a>(self, backend: Backend, jobs: impl Iterator<Item = ([&'a [u8]; 2], &'a mut [u8])>) {
        self.run(backend, &mut jobs.map(|(message, output)| Job { unabsorbed: Some(message), unfilled: output }));
    }

    /// Not generic, so that the lane loop is compiled once for each backend.
    fn run(self, backend: Backend, jobs: &mut dyn Iterator<Item = Job<'_>>) {
        dispatch!(backend, |simd| self.run_lanes(simd, jobs));
    }

    #[inline(always)]
    fn run_lanes<S: Simd>(self, simd: S, jobs: &mut dyn Iterator<Item = Job<'_>>) {
        let mut states = [Line::ZERO; 25];
        let mut lanes: [Option<Job<'_>>; 8] = Default::default();
        loop {
            for (at, lane) in lanes[..S::LANES].iter_mut().enumerate() {
                if lane.is_none() {
                    *lane = jobs.next();
                    states.iter_mut().for_each(|line| line.0[at] = 0);
                }
                if let Some(job) = lane {
                    job.absorb(self, &mut states, at);
                }
            }
            if lanes.iter().all(Option::is_none) {
                return;
            }
            permute_octet(simd, &mut states, S::LANES);
            for (at, lane) in lanes[..S::LANES].iter_mut().enumerate() {
                lane.take_if(|job| job.squeeze(self, &states, at));
            }
        }
    }
}

struct Job<'a> {
    /// `None` once the padding is in.
    unabsorbed: Option<[&'a [u8]; 2]>,
    unfilled: &'a mut [u8],
}

impl Job<'_> {
    #[inline(always)]
    fn absorb(&mut self, sponge: Sponge, states: &mut [Line; 25], at: usize) {
        let Some([head, tail]) = &mut self.unabsorbed else { return };
        let mut joined = [0; 200];
        let block = if let Some(block) = head.split_off(..sponge.rate) {
            block
        } else {
            let (taken, rest) = tail.split_at(tail.len().min(sponge.rate - head.len()));
            let length = head.len() + taken.len();
            joined[..head.len()].copy_from_slice(head);
            joined[head.len()..length].copy_from_slice(taken);
            self.unabsorbed = (length == sponge.rate).then_some([rest, &[]]);
            if length < sponge.rate {
                sponge.close(&mut joined, length);
            }
            &joined[..sponge.rate]
        };
        for (line, bytes) in states.iter_mut().zip(block.as_chunks().0) {
            line.0[at] ^= u64::from_le_bytes(*bytes);
        }
    }

    /// Returns whether the job is finished.
    #[inline(always)]
    fn squeeze(&mut self, sponge: Sponge, states: &[Line; 25], at: usize) -> bool {
        if self.unabsorbed.is_some() {
            return false;
        }
        let count = sponge.rate.min(self.unfilled.len());
        let (block, rest) = std::mem::take(&mut self.unfilled).split_at_mut(count);
        let (words, tail) = block.as_chunks_mut();
        for (bytes, line) in words.iter_mut().zip(states) {
            *bytes = line.0[at].to_le_bytes();
        }
        if !tail.is_empty() {
            tail.copy_from_slice(&states[count / 8].0[at].to_le_bytes()[..count % 8]);
        }
        self.unfilled = rest;
        self.unfilled.is_empty()
    }
}
