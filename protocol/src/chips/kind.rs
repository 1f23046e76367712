//! The list of chips.

use std::sync::OnceLock;

use super::wires::Draft;
use super::{Advice, Chip, cohorts, data_leaves, lists, ml_dsa, paths, sha256, slh_dsa, states, walks};
use crate::scheme::SlhDsaSet;

/// Defines [`ChipKind`] from one list of names, each with the call that describes its chip.
macro_rules! chips {
    ($($kind:ident => $describe:expr,)*) => {
        /// Every chip, in the order that a leaf counts them.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        #[expect(missing_docs, reason = "each is described at its function")]
        pub enum ChipKind {
            $($kind,)*
        }

        impl ChipKind {
            /// Every chip.
            pub const ALL: [Self; [$(Self::$kind),*].len()] = [$(Self::$kind),*];

            fn describe(self) {
                match self {
                    $(Self::$kind => $describe,)*
                }
            }
        }
    };
}

chips! {
    OpenEntry => lists::open(),
    CloseEntry => lists::close(),
    WalkStride => walks::steps(walks::STRIDE),
    WalkStep => walks::steps(1),
    WalkEnd => walks::end(),
    PathNode => paths::node(),
    LogNode => paths::log_node(),
    PathEnd => paths::end(),
    Checkpoint => paths::checkpoint(),
    DataEnd => data_leaves::end(),
    DataStride => data_leaves::blocks(data_leaves::STRIDE),
    DataBlock => data_leaves::blocks(1),
    StateNode => states::node(),
    StateEnd => states::end(),
    CohortNode => cohorts::node(),
    CohortEnd => cohorts::end(),
    Compression => sha256::compression(),
    MessageBlock => slh_dsa::message_block(),
    ChainStep => slh_dsa::chain_step(),
    FastSignature => slh_dsa::signature(SlhDsaSet::Fast.parameters()),
    FastForsTree => slh_dsa::fors_tree(SlhDsaSet::Fast.parameters()),
    FastLayer => slh_dsa::layer(SlhDsaSet::Fast.parameters()),
    SmallSignature => slh_dsa::signature(SlhDsaSet::Small.parameters()),
    SmallForsTree => slh_dsa::fors_tree(SlhDsaSet::Small.parameters()),
    SmallLayer => slh_dsa::layer(SlhDsaSet::Small.parameters()),
    LatticeKey => ml_dsa::key::key(),
    LatticeSignature => ml_dsa::signature::signature(),
    BallStep => ml_dsa::sampling::ball_step(),
    Response => ml_dsa::signature::response(),
    Commitment => ml_dsa::signature::commitment(),
    MatrixBlock => ml_dsa::sampling::matrix_block(),
    EarlyTransform => ml_dsa::transform::early(),
    LateTransform => ml_dsa::transform::late(),
    Product => ml_dsa::transform::product(),
}

const KINDS: usize = ChipKind::ALL.len();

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
        CHIPS[self as usize].get_or_init(|| Draft::of(|| self.describe(), false).chip())
    }

    /// Its advice, likewise.
    pub fn advice(self) -> &'static Advice {
        static ADVICE: [OnceLock<Advice>; KINDS] = [const { OnceLock::new() }; KINDS];
        ADVICE[self as usize].get_or_init(|| Draft::of(|| self.describe(), true).advice())
    }
}
