//! Chains, leaves, paths and trees.

use proofhouse_kernels::keccak::{Chain, Merkle, Path, Sponge, Stretch, Walk};
use proofhouse_kernels::{Backend, Digest, Engine};
use rayon::prelude::*;
use smallvec::SmallVec;
use zeroize::Zeroize;

use super::layout::{LEAF_RECORD, PATH_RECORD, SEALED, SUBTREE_LEAVES, SUBTREE_RECORD, WALK_PASS, WALK_RECORD};
use super::{Kernel, LONGEST_MESSAGE, Packer, Seals, fill, sponge_words};
use crate::{Fault, Footprint, Pass};

/// The end of each leg of each stretch of a chain.
pub struct Walks(pub Chain);

/// The ends of one stretch's legs, which are wiped when dropped.
///
/// A device gives millions a second, so the usual one end takes no allocation, and is wiped a word at a time.
#[derive(PartialEq)]
pub struct Ends(SmallVec<[u64; 4]>);

/// SHA3-256 of this prefix and then each message.
pub struct Leaves<'a>(pub &'a [u8]);

/// The root of each path.
pub struct Paths(pub Merkle);

/// The [`Subtrees::HEIGHT`] levels above each run of at most [`Subtrees::LEAVES`] leaves.
pub struct Subtrees(pub Merkle);

impl Walks {
    /// The most steps in a stretch. A longer walk takes several launches.
    pub const LONGEST: u32 = 1 << 16;
}

impl Ends {
    /// One for each leg.
    pub fn digests(&self) -> &[Digest] {
        bytemuck::cast_slice(&self.0)
    }

    fn blank(stretch: Stretch<'_>) -> Self {
        Self(SmallVec::from_elem(0, 4 * stretch.legs as usize))
    }

    fn digests_mut(&mut self) -> &mut [Digest] {
        bytemuck::cast_slice_mut(&mut self.0)
    }
}

impl Drop for Ends {
    fn drop(&mut self) {
        self.0.as_mut_slice().zeroize();
    }
}

impl Subtrees {
    /// The most leaves in one.
    pub const LEAVES: usize = SUBTREE_LEAVES;
    /// The levels that one gives. Above its root, each is that root again.
    pub const HEIGHT: usize = SUBTREE_LEAVES.ilog2() as usize;
}

fn ends_words(stretch: Stretch<'_>) -> usize {
    8 * stretch.legs as usize + 1
}

impl Kernel<Stretch<'_>> for Walks {
    type Output = Ends;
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

    fn pack(&self, stretches: &[Stretch<'_>], seals: Seals, input: &mut [u32]) -> Vec<Pass> {
        let (mut packer, mut ends, mut longest) =
            (Packer::new(input, &self.0.prefix, stretches.len(), WALK_RECORD), 0, 0);
        for &stretch in stretches {
            let (record, steps) = (packer.record(), stretch.leg * stretch.legs);
            fill(&mut record[..8], &[stretch.start]);
            record[8..].copy_from_slice(&[stretch.leg, steps, ends as u32]);
            (ends, longest) = (ends + ends_words(stretch), longest.max(steps as usize));
        }
        (0..longest).step_by(WALK_PASS).map(|step| seals.pass("walk", stretches.len(), step, 0)).collect()
    }

    fn unpack(&self, stretches: &[Stretch<'_>], seals: Seals, mut output: &[u32]) -> Result<Vec<Self::Output>, Fault> {
        let ends = |(item, &stretch)| {
            let words = output.split_off(..ends_words(stretch)).unwrap_or_default();
            let mut ends = Ends::blank(stretch);
            ends.digests_mut().copy_from_slice(seals.digests(item, words)?);
            Ok(ends)
        };
        stretches.iter().enumerate().map(ends).collect()
    }

    fn on_cpu(&self, backend: Backend, stretches: &[Stretch<'_>]) -> Vec<Self::Output> {
        let mut ends: Vec<Self::Output> = stretches.iter().copied().map(Ends::blank).collect();
        let walks = stretches
            .iter()
            .zip(&mut ends)
            .map(|(stretch, ends)| Walk::new(*stretch.start, stretch.leg.into(), ends.digests_mut()));
        self.0.walk(backend, walks.collect());
        ends
    }
}

/// One sealed digest for each item.
fn sealed_digests(items: usize, seals: Seals, output: &[u32]) -> Result<Vec<Digest>, Fault> {
    (0..items).map(|item| Ok(seals.digests(item, &output[SEALED * item..][..SEALED])?[0])).collect()
}

impl Kernel<&[u8]> for Leaves<'_> {
    type Output = Digest;
    /// A checkpoint's leaf holds an element that is not yet revealed.
    const SECRET: bool = true;

    fn name(&self) -> &'static str {
        "leaves"
    }

    fn hashes(&self, message: &[u8]) -> u64 {
        ((self.0.len() + message.len()) / Sponge::SHA3_256.rate + 1) as u64
    }

    fn footprint(&self, message: &[u8]) -> Option<Footprint> {
        let input = LEAF_RECORD + sponge_words(self.0.len() + message.len());
        (message.len() <= LONGEST_MESSAGE).then_some(Footprint { input, scratch: 0, output: SEALED, threads: 1 })
    }

    fn pack(&self, messages: &[&[u8]], seals: Seals, input: &mut [u32]) -> Vec<Pass> {
        let mut packer = Packer::new(input, &[], messages.len(), LEAF_RECORD);
        for message in messages {
            packer.record().copy_from_slice(&packer.append_sponge(&[self.0, message], Sponge::SHA3_256.suffix));
        }
        vec![seals.pass("leaf", messages.len(), 0, 0)]
    }

    fn unpack(&self, messages: &[&[u8]], seals: Seals, output: &[u32]) -> Result<Vec<Digest>, Fault> {
        sealed_digests(messages.len(), seals, output)
    }

    fn on_cpu(&self, backend: Backend, messages: &[&[u8]]) -> Vec<Digest> {
        backend.sha3_256(self.0, messages)
    }
}

impl Kernel<Path<'_>> for Paths {
    type Output = Digest;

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

    fn pack(&self, paths: &[Path<'_>], seals: Seals, input: &mut [u32]) -> Vec<Pass> {
        let mut packer = Packer::new(input, &self.0.prefix, paths.len(), PATH_RECORD);
        for path in paths {
            let (record, (place, siblings)) = (packer.record(), packer.append(8 * path.siblings.len()));
            fill(siblings, &[path.siblings.as_flattened()]);
            fill(&mut record[..10], &[&path.leaf, &path.rights.to_le_bytes()]);
            record[10..].copy_from_slice(&[path.siblings.len() as u32, place]);
        }
        vec![seals.pass("climb", paths.len(), 0, 0)]
    }

    fn unpack(&self, paths: &[Path<'_>], seals: Seals, output: &[u32]) -> Result<Vec<Digest>, Fault> {
        sealed_digests(paths.len(), seals, output)
    }

    fn on_cpu(&self, backend: Backend, paths: &[Path<'_>]) -> Vec<Digest> {
        self.0.climb(backend, paths)
    }
}

impl Kernel<&[Digest]> for Subtrees {
    type Output = Vec<Vec<Digest>>;

    fn name(&self) -> &'static str {
        "trees"
    }

    fn hashes(&self, leaves: &[Digest]) -> u64 {
        leaves.len() as u64
    }

    fn footprint(&self, leaves: &[Digest]) -> Option<Footprint> {
        let footprint = Footprint {
            input: SUBTREE_RECORD,
            scratch: Self::LEAVES,
            output: SUBTREE_RECORD,
            threads: Self::LEAVES / 2,
        };
        (1..=Self::LEAVES).contains(&leaves.len()).then_some(footprint)
    }

    fn pack(&self, subtrees: &[&[Digest]], seals: Seals, input: &mut [u32]) -> Vec<Pass> {
        let mut packer = Packer::new(input, &self.0.prefix, subtrees.len(), SUBTREE_RECORD);
        for leaves in subtrees {
            let record = packer.record();
            fill(record, &[leaves.as_flattened()]);
            record[8 * Self::LEAVES] = leaves.len() as u32;
        }
        (0..Self::HEIGHT)
            .map(|level| seals.pass("grow", subtrees.len() * (Self::LEAVES >> (level + 1)), level, 0))
            .collect()
    }

    fn unpack(&self, subtrees: &[&[Digest]], seals: Seals, output: &[u32]) -> Result<Vec<Self::Output>, Fault> {
        let levels = |(item, leaves): (usize, &&[Digest])| {
            let nodes = seals.digests(item, &output[SUBTREE_RECORD * item..][..SUBTREE_RECORD])?;
            let level = |level: usize| {
                nodes[Self::LEAVES - (Self::LEAVES >> level)..][..leaves.len().div_ceil(2 << level)].to_vec()
            };
            Ok((0..Self::HEIGHT).map(level).collect())
        };
        subtrees.iter().enumerate().map(levels).collect()
    }

    fn on_cpu(&self, backend: Backend, subtrees: &[&[Digest]]) -> Vec<Self::Output> {
        let levels = |leaves: &&[Digest]| {
            let above = |level: &[Digest]| Some(self.0.parents(backend, level));
            std::iter::successors(above(leaves), |level| above(level)).take(Self::HEIGHT).collect()
        };
        subtrees.par_iter().map(levels).collect()
    }
}
