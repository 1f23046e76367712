//! The list of chips.

use std::sync::OnceLock;

use super::wires::Draft;
use super::{Chip, ml_dsa, sha256, slh_dsa};
use crate::scheme::SlhDsaSet;

/// Every chip, in the order that a circuit lays them out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ChipKind {
    Compression = 0,
    MessageBlock = 1,
    ChainStep = 2,
    FastSignature = 3,
    FastForsTree = 4,
    FastLayer = 5,
    SmallSignature = 6,
    SmallForsTree = 7,
    SmallLayer = 8,
    LatticeSignature = 9,
    BallStep = 10,
    Response = 11,
    Commitment = 12,
    MatrixBlock = 13,
    EarlyTransform = 14,
    LateTransform = 15,
    Product = 16,
}

const KINDS: usize = 17;

impl ChipKind {
    /// The chips for a whole signature, for a FORS tree and for a layer.
    pub fn of_set(set: SlhDsaSet) -> [Self; 3] {
        match set {
            SlhDsaSet::Fast => [Self::FastSignature, Self::FastForsTree, Self::FastLayer],
            SlhDsaSet::Small => [Self::SmallSignature, Self::SmallForsTree, Self::SmallLayer],
        }
    }

    /// Its constraints, which are compiled on first use.
    pub fn chip(self) -> &'static Chip {
        static CHIPS: [OnceLock<Chip>; KINDS] = [const { OnceLock::new() }; KINDS];
        CHIPS[self as usize].get_or_init(|| Draft::of(|| self.describe()).chip())
    }

    fn describe(self) {
        match self {
            Self::Compression => sha256::compression(),
            Self::MessageBlock => slh_dsa::message_block(),
            Self::ChainStep => slh_dsa::chain_step(),
            Self::FastSignature => slh_dsa::signature(SlhDsaSet::Fast.parameters()),
            Self::FastForsTree => slh_dsa::fors_tree(SlhDsaSet::Fast.parameters()),
            Self::FastLayer => slh_dsa::layer(SlhDsaSet::Fast.parameters()),
            Self::SmallSignature => slh_dsa::signature(SlhDsaSet::Small.parameters()),
            Self::SmallForsTree => slh_dsa::fors_tree(SlhDsaSet::Small.parameters()),
            Self::SmallLayer => slh_dsa::layer(SlhDsaSet::Small.parameters()),
            Self::LatticeSignature => ml_dsa::signature::signature(),
            Self::BallStep => ml_dsa::sampling::ball_step(),
            Self::Response => ml_dsa::signature::response(),
            Self::Commitment => ml_dsa::signature::commitment(),
            Self::MatrixBlock => ml_dsa::sampling::matrix_block(),
            Self::EarlyTransform => ml_dsa::transform::early(),
            Self::LateTransform => ml_dsa::transform::late(),
            Self::Product => ml_dsa::transform::product(),
        }
    }
}
