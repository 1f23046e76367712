//! One signature as a task, and the instances of chips that it takes.

use std::sync::Arc;

use proofhouse_kernels::Family;
use proofhouse_kernels::sha256::blocks;
use proofhouse_kernels::slh_dsa::SlhDsa;

use super::chips::Kind;
use super::chips::slh_dsa::{CHAINS, digest_parts};
use super::segments::Load;
use crate::Scheme;

/// The longest message whose signature can be proved.
pub const LONGEST_MESSAGE: usize = 1024;

/// The prover knows a signature by this key on this message.
#[derive(Clone, Debug)]
pub struct SignatureTask {
    /// Any but ML-DSA-65 and -87.
    pub scheme: Scheme,
    /// The key, of the scheme's length.
    pub key: Arc<[u8]>,
    /// `0 ‖ u8 length of the context ‖ context ‖ message`, which is what both standards sign.
    pub message: Arc<[u8]>,
    /// The prover's word, which only decides how many instances there are.
    pub effort: Effort,
    /// Whether the task before it in its segment has the same ML-DSA key, and so hands on its expansion.
    pub shares_key: bool,
    /// Its place among all the signatures, in the claims' order.
    pub ordinal: usize,
}

/// The lengths of a verification's loops that depend on data.
///
/// For SLH-DSA that is le16 steps along chains. For ML-DSA it is u8 bytes that the challenge reads, and u8 blocks that the
/// matrix does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Effort(pub [u8; 2]);

/// A signature as its prover has it. The fields are a task's.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "the type's sentence defines them")]
pub struct HiddenSignature<'a> {
    pub scheme: Scheme,
    pub key: &'a [u8],
    pub message: Arc<[u8]>,
    pub signature: &'a [u8],
}

impl SignatureTask {
    /// What is signed, for a context of at most 255 bytes and a message.
    pub(crate) fn message([context, message]: [&[u8]; 2]) -> Arc<[u8]> {
        [&[0, context.len() as u8], context, message].concat().into()
    }

    /// Whether it can take its key's expansion from `before`.
    pub(super) fn follows(&self, before: &Self) -> bool {
        self.scheme == Scheme::MlDsa44 && (self.scheme, &self.key) == (before.scheme, &before.key)
    }

    /// How many instances of each chip it takes.
    pub fn instances(&self) -> Vec<(Kind, usize)> {
        let Effort(effort) = self.effort;
        match self.scheme.family() {
            Family::Hash(set) => self.hash_instances(set, u16::from_le_bytes(effort).into()),
            Family::Lattice(_) => {
                let (polynomials, blocks) = if self.shares_key { (9, 0) } else { (13, effort[1].into()) };
                vec![
                    (Kind::LatticeSignature, 1),
                    (Kind::BallStep, effort[0].into()),
                    (Kind::Response, 4 * 16),
                    (Kind::Commitment, 4 * 16),
                    (Kind::MatrixBlock, blocks),
                    (Kind::EarlyTransform, polynomials * 16),
                    (Kind::LateTransform, polynomials * 16),
                    (Kind::Product, 256),
                ]
            }
        }
    }

    fn hash_instances(&self, set: SlhDsa, steps: usize) -> Vec<(Kind, usize)> {
        let (tweaked, message) =
            (|nodes: usize| blocks(22 + 16 * nodes), blocks(16 + self.key.len() + self.message.len()));
        let digest = message + 1 + digest_parts(set).iter().sum::<usize>().div_ceil(32);
        let compressions = digest + set.k * (1 + set.a) + tweaked(set.k) + set.d * (tweaked(CHAINS) + set.h_prime);
        let [signature, fors_tree, layer] = Kind::of_set(set);
        vec![
            (Kind::Compression, compressions),
            (Kind::MessageBlock, message - 1),
            (Kind::ChainStep, steps),
            (signature, 1),
            (fors_tree, set.k),
            (layer, set.d),
        ]
    }

    /// The most that a signature of this scheme adds to a proof, with all the room that it takes counted as cells.
    pub fn largest_load(scheme: Scheme) -> Load {
        let effort = Effort(match scheme.family() {
            Family::Hash(set) => ((set.d * CHAINS * 15) as u16).to_le_bytes(),
            Family::Lattice(_) => [128, u8::MAX],
        });
        let (key, message) = (vec![0; scheme.lengths().0].into(), Self::message([&[0; 255], &[0; LONGEST_MESSAGE]]));
        let largest = Self { scheme, key, message, effort, shares_key: false, ordinal: 0 };
        let load = largest.load();
        Load { cells: load.room(), hints: size_of::<Effort>() as u64, ..load }
    }

    pub(super) fn load(&self) -> Load {
        let load = |(kind, count): (Kind, usize)| {
            let [rows, cells, gates] =
                [kind.chip().permutations.len(), kind.chip().slots, kind.chip().ands].map(|each| (each * count) as u64);
            Load { rows, cells, gates, hints: 0 }
        };
        self.instances().into_iter().map(load).sum()
    }
}
