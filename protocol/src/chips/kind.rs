//! The list of chips.

use std::sync::OnceLock;

use super::wires::Draft;
use super::{Advice, Chip, ml_dsa, sha256, slh_dsa};
use crate::scheme::SlhDsaSet;

/// Every chip, in the order that a circuit lays them out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[expect(missing_docs, reason = "each is described where `describe` leads")]
pub enum ChipKind {
    Compression,
    MessageBlock,
    ChainStep,
    FastSignature,
    FastForsTree,
    FastLayer,
    SmallSignature,
    SmallForsTree,
    SmallLayer,
    LatticeSignature,
    BallStep,
    Response,
    Commitment,
    MatrixBlock,
    EarlyTransform,
    LateTransform,
    Product,
}

const KINDS: usize = ChipKind::Product as usize + 1;

impl ChipKind {
    /// Every chip.
    pub const ALL: [Self; KINDS] = [
        Self::Compression,
        Self::MessageBlock,
        Self::ChainStep,
        Self::FastSignature,
        Self::FastForsTree,
        Self::FastLayer,
        Self::SmallSignature,
        Self::SmallForsTree,
        Self::SmallLayer,
        Self::LatticeSignature,
        Self::BallStep,
        Self::Response,
        Self::Commitment,
        Self::MatrixBlock,
        Self::EarlyTransform,
        Self::LateTransform,
        Self::Product,
    ];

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
        CHIPS[self as usize].get_or_init(|| Draft::of(|| self.describe(), false).chip())
    }

    /// Its advice, likewise.
    pub fn advice(self) -> &'static Advice {
        static ADVICE: [OnceLock<Advice>; KINDS] = [const { OnceLock::new() }; KINDS];
        ADVICE[self as usize].get_or_init(|| Draft::of(|| self.describe(), true).advice())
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
