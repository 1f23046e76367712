//! Chains, leaves and paths.

use proofhouse_kernels::keccak::{Chain, Merkle, Path, Sponge, Stretch, Walk};
use proofhouse_kernels::{Backend, Digest, Engine};
use smallvec::SmallVec;
use zeroize::Zeroize;

use super::layout::{LEAF_RECORD, PATH_RECORD, SEALED, WALK_PASS, WALK_RECORD};
use super::packer::fill;
use super::{Kernel, Packer, Results};
use crate::{Fault, Footprint};

/// One thread hashes a whole message, so a longer one is quicker on the CPU.
const LONGEST_MESSAGE: usize = 16 << 10;
const RATE: usize = Sponge::SHA3_256.rate;

/// Walks stretches of hash chains, and returns the element at the end of each leg.
pub struct Walks {
    /// The chain's step function.
    pub chain: Chain,
    /// Whether the results may be unrevealed payments, which are secret.
    pub is_secret: bool,
}

/// The ends of one stretch's legs, which are wiped when dropped.
///
/// A device returns millions of these a second, so a single digest is stored inline. Secret digests are always on the
/// heap, because moving an inline one would leave unwiped copies behind.
#[derive(PartialEq)]
pub struct LegEnds(SmallVec<[u64; 4]>);

/// SHA3-256 of this prefix and then each message.
pub struct Leaves<'a>(pub &'a [u8]);

/// Computes the root of each Merkle path.
pub struct Paths(pub Merkle);

impl Walks {
    /// The most steps in a stretch. A longer walk takes several launches.
    pub const LONGEST: u32 = 1 << 16;

    /// Walks of elements that are public.
    pub fn revealed(chain: Chain) -> Self {
        Self { chain, is_secret: false }
    }

    fn zeroed(&self, stretch: Stretch<'_>) -> LegEnds {
        let mut words = SmallVec::new();
        let length = 4 * stretch.legs as usize;
        words.reserve_exact(if self.is_secret { length.max(words.inline_size() + 1) } else { length });
        words.resize(length, 0);
        LegEnds(words)
    }
}

impl LegEnds {
    /// One for each leg.
    pub fn digests(&self) -> &[Digest] {
        bytemuck::cast_slice(&self.0)
    }

    fn digests_mut(&mut self) -> &mut [Digest] {
        bytemuck::cast_slice_mut(&mut self.0)
    }
}

impl Drop for LegEnds {
    fn drop(&mut self) {
        self.0.as_mut_slice().zeroize();
    }
}

fn ends_words(stretch: Stretch<'_>) -> usize {
    8 * stretch.legs as usize + 1
}

impl Kernel<Stretch<'_>> for Walks {
    type Output = LegEnds;
    type HostState = ();
    const SECRET: bool = true;

    fn name(&self) -> &'static str {
        "walks"
    }

    fn hashes(&self, stretch: Stretch<'_>) -> u64 {
        u64::from(stretch.leg) * u64::from(stretch.legs)
    }

    fn footprint(&self, stretch: Stretch<'_>) -> Option<Footprint> {
        let footprint = Footprint { input: WALK_RECORD, scratch: SEALED, output: ends_words(stretch), threads: 1 };
        (1..=Self::LONGEST.into()).contains(&self.hashes(stretch)).then_some(footprint)
    }

    fn pack(&self, _: Backend, stretches: &[Stretch<'_>], packer: &mut Packer<'_>) {
        packer.start(&self.chain.prefix, stretches.len(), WALK_RECORD);
        let (mut ends, mut longest) = (0, 0);
        for &stretch in stretches {
            let steps = stretch.leg * stretch.legs;
            packer.record(|record| {
                fill(&mut record[..8], &[stretch.start]);
                record[8..].copy_from_slice(&[stretch.leg, steps, ends as u32]);
            });
            ends += ends_words(stretch);
            longest = longest.max(steps as usize);
        }
        for step in (0..longest).step_by(WALK_PASS) {
            packer.pass("walk", stretches.len(), step, 0);
        }
    }

    fn unpack(
        &self,
        _: Backend,
        stretches: &[Stretch<'_>],
        (): (),
        mut results: Results<'_>,
    ) -> Result<Vec<LegEnds>, Fault> {
        let ends = |&stretch| {
            let mut ends = self.zeroed(stretch);
            results.read(ends.digests_mut().as_flattened_mut()).map(|()| ends)
        };
        stretches.iter().map(ends).collect()
    }

    fn on_cpu(&self, backend: Backend, stretches: &[Stretch<'_>]) -> Vec<Self::Output> {
        let mut ends: Vec<Self::Output> = stretches.iter().map(|&stretch| self.zeroed(stretch)).collect();
        let walks = stretches
            .iter()
            .zip(&mut ends)
            .map(|(stretch, ends)| Walk::new(*stretch.start, stretch.leg.into(), ends.digests_mut()));
        self.chain.walk(backend, walks.collect());
        ends
    }
}

impl Leaves<'_> {
    fn blocks(&self, message: &[u8]) -> usize {
        (self.0.len() + message.len()) / RATE + 1
    }
}

impl Kernel<&[u8]> for Leaves<'_> {
    type Output = Digest;
    type HostState = ();
    /// A checkpoint's leaf holds an element that is not yet revealed.
    const SECRET: bool = true;

    fn name(&self) -> &'static str {
        "leaves"
    }

    fn hashes(&self, message: &[u8]) -> u64 {
        self.blocks(message) as u64
    }

    fn footprint(&self, message: &[u8]) -> Option<Footprint> {
        let input = LEAF_RECORD + self.blocks(message) * RATE / 4;
        (message.len() <= LONGEST_MESSAGE).then_some(Footprint { input, scratch: 0, output: SEALED, threads: 1 })
    }

    fn pack(&self, _: Backend, messages: &[&[u8]], packer: &mut Packer<'_>) {
        packer.start(&[], messages.len(), LEAF_RECORD);
        for message in messages {
            let blocks = self.blocks(message);
            let offset = packer.append(blocks * RATE / 4, |words| {
                let (bytes, length) = fill(words, &[self.0, message]);
                bytes[length] = Sponge::SHA3_256.suffix;
                bytes[bytes.len() - 1] |= 0x80;
            });
            packer.record(|record| record.copy_from_slice(&[offset, blocks as u32]));
        }
        packer.pass("leaf", messages.len(), 0, 0);
    }

    fn unpack(&self, _: Backend, _: &[&[u8]], (): (), results: Results<'_>) -> Result<Vec<Digest>, Fault> {
        results.digests()
    }

    fn on_cpu(&self, backend: Backend, messages: &[&[u8]]) -> Vec<Digest> {
        backend.sha3_256(self.0, messages)
    }
}

impl Kernel<Path<'_>> for Paths {
    type Output = Digest;
    type HostState = ();

    fn name(&self) -> &'static str {
        "paths"
    }

    fn hashes(&self, path: Path<'_>) -> u64 {
        path.siblings.len().max(1) as u64
    }

    fn footprint(&self, path: Path<'_>) -> Option<Footprint> {
        let input = PATH_RECORD + 8 * path.siblings.len();
        (path.siblings.len() <= 64).then_some(Footprint { input, scratch: 0, output: SEALED, threads: 1 })
    }

    fn pack(&self, _: Backend, paths: &[Path<'_>], packer: &mut Packer<'_>) {
        packer.start(&self.0.prefix, paths.len(), PATH_RECORD);
        for path in paths {
            let offset =
                packer.append(8 * path.siblings.len(), |words| _ = fill(words, &[path.siblings.as_flattened()]));
            packer.record(|record| {
                fill(&mut record[..10], &[&path.leaf, &path.rights.to_le_bytes()]);
                record[10..].copy_from_slice(&[path.siblings.len() as u32, offset]);
            });
        }
        packer.pass("climb", paths.len(), 0, 0);
    }

    fn unpack(&self, _: Backend, _: &[Path<'_>], (): (), results: Results<'_>) -> Result<Vec<Digest>, Fault> {
        results.digests()
    }

    fn on_cpu(&self, backend: Backend, paths: &[Path<'_>]) -> Vec<Digest> {
        self.0.climb(backend, paths)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn moving_an_unrevealed_end_copies_none_of_it() {
        let walks = Walks { chain: Chain { prefix: [1; 18] }, is_secret: true };
        assert!(walks.on_cpu(Backend::PORTABLE, &[Stretch { start: &[7; 32], leg: 1, legs: 1 }])[0].0.spilled());
    }
}
