//! One signature as a task, and the instances of chips that it takes.

use std::sync::Arc;

use proofhouse_kernels::Backend;
use proofhouse_kernels::sha256::blocks;

use crate::chips::slh_dsa::{self, CHAINS, digest_parts};
use crate::chips::{Channel, ChipKind, PublicMessages, ml_dsa};
use crate::scheme::{ProvedScheme, SlhDsaSet};
use crate::size::CircuitSize;

pub(crate) use proofhouse_ledger::LONGEST_BUNDLED_MESSAGE as LONGEST_MESSAGE;

/// The prover knows a signature by this key on this message.
#[derive(Clone, Debug)]
pub struct SignatureTask {
    /// Its scheme.
    pub scheme: ProvedScheme,
    /// The key, of the scheme's length.
    pub key: Arc<[u8]>,
    /// `0 ‖ u8 length of the context ‖ context ‖ message`, which is what both standards sign.
    pub message: Arc<[u8]>,
    /// The prover's word, which only decides how many instances there are.
    pub loop_counts: LoopCounts,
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
pub struct LoopCounts(pub [u8; 2]);

/// A signature as its prover has it. The fields are a task's.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "the type's sentence defines them")]
pub struct HiddenSignature<'a> {
    pub scheme: ProvedScheme,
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
    pub(crate) fn follows(&self, before: &Self) -> bool {
        self.scheme == ProvedScheme::MlDsa44 && (self.scheme, &self.key) == (before.scheme, &before.key)
    }

    /// How many instances of each chip it takes.
    pub fn instances(&self) -> Vec<(ChipKind, usize)> {
        let LoopCounts(loop_counts) = self.loop_counts;
        match self.scheme {
            ProvedScheme::SlhDsa(set) => self.hash_instances(set, u16::from_le_bytes(loop_counts).into()),
            ProvedScheme::MlDsa44 => {
                let (polynomials, blocks) = if self.shares_key { (9, 0) } else { (13, loop_counts[1].into()) };
                vec![
                    (ChipKind::LatticeSignature, 1),
                    (ChipKind::BallStep, loop_counts[0].into()),
                    (ChipKind::Response, 4 * 16),
                    (ChipKind::Commitment, 4 * 16),
                    (ChipKind::MatrixBlock, blocks),
                    (ChipKind::EarlyTransform, polynomials * 16),
                    (ChipKind::LateTransform, polynomials * 16),
                    (ChipKind::Product, 256),
                ]
            }
        }
    }

    fn hash_instances(&self, set: SlhDsaSet, steps: usize) -> Vec<(ChipKind, usize)> {
        let [signature, fors_tree, layer] = ChipKind::of_set(set);
        let set = set.parameters();
        let tweaked = |nodes: usize| blocks(22 + 16 * nodes);
        let message = blocks(16 + self.key.len() + self.message.len());
        let digest = message + 1 + digest_parts(set).iter().sum::<usize>().div_ceil(32);
        let compressions = digest + set.k * (1 + set.a) + tweaked(set.k) + set.d * (tweaked(CHAINS) + set.h_prime);
        vec![
            (ChipKind::Compression, compressions),
            (ChipKind::MessageBlock, message - 1),
            (ChipKind::ChainStep, steps),
            (signature, 1),
            (fors_tree, set.k),
            (layer, set.d),
        ]
    }

    /// The most that a signature of this scheme adds to a proof, with all the room that it takes counted as cells.
    pub fn largest_size(scheme: ProvedScheme) -> CircuitSize {
        let loop_counts = LoopCounts(match scheme {
            ProvedScheme::SlhDsa(set) => ((set.parameters().d * CHAINS * 15) as u16).to_le_bytes(),
            ProvedScheme::MlDsa44 => [128, u8::MAX],
        });
        let (key, message) = (vec![0; 32].into(), Self::message([&[0; 255], &[0; LONGEST_MESSAGE]]));
        let largest = Self { scheme, key, message, loop_counts, shares_key: false, ordinal: 0 };
        let size = largest.size();
        CircuitSize { cells: size.room(), hints: size_of::<LoopCounts>() as u64, ..size }
    }

    pub(crate) fn size(&self) -> CircuitSize {
        let size = |(kind, count): (ChipKind, usize)| {
            let [rows, cells, gates] =
                [kind.chip().permutations.len(), kind.chip().slots, kind.chip().ands].map(|each| (each * count) as u64);
            CircuitSize { rows, cells, gates, hints: 0 }
        };
        self.instances().into_iter().map(size).sum()
    }
}

/// What the verifier says of a segment's signatures, which it numbers in order. It hashes what is wholly public.
pub(crate) fn public_messages(signatures: &[&SignatureTask]) -> PublicMessages {
    let is_lattice = |task: &&&SignatureTask| task.scheme == ProvedScheme::MlDsa44;
    let signed: Vec<_> = signatures.iter().filter(is_lattice).map(|task| (&task.key[..], &task.message[..])).collect();
    let mut representatives = ml_dsa::representatives(Backend::detect(), &signed).into_iter();
    let mut messages = PublicMessages::default();
    for (id, task) in signatures.iter().enumerate() {
        let id = u16::try_from(id).expect("no segment has room for more").to_le_bytes();
        match task.scheme {
            ProvedScheme::SlhDsa(set) => {
                slh_dsa::publish(set.parameters(), id, &task.key, &task.message, &mut messages)
            }
            ProvedScheme::MlDsa44 => {
                messages.push(Channel::LatticeSignature, &[&id, &representatives.next().expect("one for each")]);
                if !task.shares_key {
                    ml_dsa::publish_key(id, &task.key, &mut messages);
                }
            }
        }
    }
    messages
}
