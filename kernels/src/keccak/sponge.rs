//! SHA3-256 and SHAKE over many messages of any lengths.

use super::PERMUTATIONS_PER_TASK;
use super::permutation::{Octet, permute_octet};
use crate::Backend;
use crate::simd::{Line, Simd};
use crate::unroll;
use crate::{dispatch, parallel};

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
    fn close(self, block: &mut [u8], length: usize) {
        block[length] = self.suffix;
        block[self.rate - 1] |= 0x80;
    }

    /// The first `N` bytes of output for each message. A large batch uses every thread of the current rayon pool.
    pub fn hash_many<const N: usize>(self, backend: Backend, messages: &[impl AsRef<[u8]> + Sync]) -> Vec<[u8; N]> {
        self.hash_after(backend, &[], messages)
    }

    /// The same for `prefix` and then each message.
    pub fn hash_after<const N: usize>(
        self,
        backend: Backend,
        prefix: &[u8],
        messages: &[impl AsRef<[u8]> + Sync],
    ) -> Vec<[u8; N]> {
        let mut outputs = vec![[0; N]; messages.len()];
        let permutations: usize = messages.iter().map(|message| (message.as_ref().len() + N) / self.rate + 1).sum();
        let tasks = (permutations / PERMUTATIONS_PER_TASK as usize).max(1);
        let share = messages.len().div_ceil(tasks).max(8);
        parallel::map(messages.chunks(share).zip(outputs.chunks_mut(share)), |(messages, outputs)| {
            // A block is read in place only from the first part.
            let parts = |message| if prefix.is_empty() { [message, prefix] } else { [prefix, message] };
            let jobs = messages.iter().zip(outputs).map(|(message, output)| (parts(message.as_ref()), &mut output[..]));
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
        let mut spare = [[0; SPAN]; 8];
        loop {
            let (mut blocks, mut kept, mut absorbing) = ([&[0; SPAN]; 8], Line([u64::MAX; 8]), false);
            for (at, (lane, spare)) in lanes[..S::LANES].iter_mut().zip(&mut spare).enumerate() {
                if lane.is_none() {
                    (*lane, kept.0[at]) = (jobs.next(), 0);
                }
                if let Some(block) = lane.as_mut().and_then(|job| job.next_block(self, spare)) {
                    (blocks[at], absorbing) = (block, true);
                }
            }
            if lanes.iter().all(Option::is_none) {
                return;
            }
            if absorbing {
                self.absorb(simd, &mut states, &kept, &blocks);
            }
            permute_octet(simd, &mut states, S::LANES);

            let wanted = lanes.iter().flatten().map(|job| job.wanted(self)).max().unwrap_or(0);
            extract(simd, &states, wanted, &mut spare);
            for (lane, block) in lanes.iter_mut().zip(&spare) {
                lane.take_if(|job| job.take(self, block));
            }
        }
    }

    /// Adds each lane's block to its state, which is first cleared unless its word of `kept` is set.
    #[inline(always)]
    fn absorb<S: Simd>(self, simd: S, states: &mut Octet, kept: &Line, blocks: &[&Span; 8]) {
        let kept = simd.load(kept, 0);
        for line in states.iter_mut() {
            simd.store(line, 0, simd.and(simd.load(line, 0), kept));
        }
        for (square, lines) in states[..self.rate / 8].chunks_mut(S::LANES).enumerate() {
            let mut words = [simd.splat(0); 8];
            unroll!(at in 8 => if at < S::LANES {
                words[at] = simd.load_bytes(&blocks[at][8 * S::LANES * square..]);
            });
            let words = simd.transpose(words);
            unroll!(word in 8 => if let Some(line) = lines.get_mut(word) {
                simd.store(line, 0, simd.xor(simd.load(line, 0), words[word]));
            });
        }
    }
}

/// A block of any rate, and what follows it up to a whole number of vectors.
const SPAN: usize = 192;
type Span = [u8; SPAN];

/// Copies at least the first `bytes` of each lane's state.
#[inline(always)]
fn extract<S: Simd>(simd: S, states: &Octet, bytes: usize, blocks: &mut [Span; 8]) {
    for (square, lines) in states.chunks_exact(S::LANES).take(bytes.div_ceil(8 * S::LANES)).enumerate() {
        let mut words = [simd.splat(0); 8];
        unroll!(word in 8 => if word < S::LANES {
            words[word] = simd.load(&lines[word], 0);
        });
        let words = simd.transpose(words);
        unroll!(at in 8 => if at < S::LANES {
            simd.store_bytes(&mut blocks[at][8 * S::LANES * square..], words[at]);
        });
    }
}

struct Job<'a> {
    /// `None` once the padding is in.
    unabsorbed: Option<[&'a [u8]; 2]>,
    unfilled: &'a mut [u8],
}

impl<'a> Job<'a> {
    /// The next block to absorb: in the message itself where that goes on long enough, and otherwise in `spare`.
    #[inline(always)]
    fn next_block<'b>(&mut self, sponge: Sponge, spare: &'b mut Span) -> Option<&'b Span>
    where
        'a: 'b,
    {
        let [head, tail] = self.unabsorbed?;
        if let Some(span) = head.first_chunk() {
            self.unabsorbed = Some([&head[sponge.rate..], tail]);
            return Some(span);
        }
        let (first, head) = head.split_at(head.len().min(sponge.rate));
        let (second, tail) = tail.split_at(tail.len().min(sponge.rate - first.len()));
        let length = first.len() + second.len();
        *spare = [0; SPAN];
        spare[..first.len()].copy_from_slice(first);
        spare[first.len()..length].copy_from_slice(second);
        self.unabsorbed = (length == sponge.rate).then_some(if head.is_empty() { [tail, head] } else { [head, tail] });
        if length < sponge.rate {
            sponge.close(spare, length);
        }
        Some(spare)
    }

    /// The bytes of the current state that belong in the output.
    #[inline(always)]
    fn wanted(&self, sponge: Sponge) -> usize {
        if self.unabsorbed.is_some() { 0 } else { sponge.rate.min(self.unfilled.len()) }
    }

    /// Takes those bytes, and returns whether the job is finished.
    #[inline(always)]
    fn take(&mut self, sponge: Sponge, block: &Span) -> bool {
        let count = self.wanted(sponge);
        if count > 0 {
            self.unfilled.split_off_mut(..count).expect("no more is wanted than fits").copy_from_slice(&block[..count]);
        }
        self.unabsorbed.is_none() && self.unfilled.is_empty()
    }
}
