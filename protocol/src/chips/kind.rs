//! The list of chips.

use std::sync::OnceLock;

use super::builder::Builder;
use super::{
    Advice, Chip, auth_roots, cohorts, data_leaves, lists, ml_dsa, padding, paths, sha256, slh_dsa, sponges, states,
    thresholds, walks,
};
use crate::scheme::SlhDsaSet;

/// Defines [`ChipKind`] from one list of names, each with the call that describes its chip.
macro_rules! chips {
    (|$chip:ident| $($kind:ident => $describe:expr,)*) => {
        /// Every chip, in the order that a leaf counts them.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        #[expect(missing_docs, reason = "each is described at its function")]
        pub enum ChipKind {
            $($kind,)*
        }

        impl ChipKind {
            /// Every chip.
            pub const ALL: [Self; [$(Self::$kind),*].len()] = [$(Self::$kind),*];

            fn describe(self, $chip: &mut Builder) {
                match self {
                    $(Self::$kind => $describe,)*
                }
            }
        }
    };
}

chips! { |chip|
    OpenEntry => lists::open(chip),
    CloseEntry => lists::close(chip),
    WalkStride => walks::steps(chip, walks::STRIDE),
    WalkStep => walks::steps(chip, 1),
    WalkEnd => walks::end(chip),
    PathNode => paths::node(chip),
    LogNode => paths::log_node(chip),
    PathEnd => paths::end(chip),
    Checkpoint => paths::checkpoint(chip),
    DataEnd => data_leaves::end(chip),
    DataStride => data_leaves::blocks(chip, data_leaves::STRIDE),
    DataBlock => data_leaves::blocks(chip, 1),
    StateNode => states::node(chip),
    StateEnd => states::end(chip),
    CohortNode => cohorts::node(chip),
    CohortEnd => cohorts::end(chip),
    Compression => sha256::compression(chip),
    MessageBlock => slh_dsa::message_block(chip),
    ChainStep => slh_dsa::chain_step(chip),
    FastSignature => slh_dsa::signature(chip, SlhDsaSet::Fast.parameters()),
    FastForsTree => slh_dsa::fors_tree(chip, SlhDsaSet::Fast.parameters()),
    FastLayer => slh_dsa::layer(chip, SlhDsaSet::Fast.parameters()),
    SmallSignature => slh_dsa::signature(chip, SlhDsaSet::Small.parameters()),
    SmallForsTree => slh_dsa::fors_tree(chip, SlhDsaSet::Small.parameters()),
    SmallLayer => slh_dsa::layer(chip, SlhDsaSet::Small.parameters()),
    LatticeKey => ml_dsa::key::key(chip),
    LatticeSignature => ml_dsa::signature::signature(chip),
    BallStep => ml_dsa::sampling::ball_step(chip),
    Response => ml_dsa::signature::response(chip),
    Commitment => ml_dsa::signature::commitment(chip),
    MatrixBlock => ml_dsa::sampling::matrix_block(chip),
    EarlyTransform => ml_dsa::transform::early(chip),
    LateTransform => ml_dsa::transform::late(chip),
    Product => ml_dsa::transform::product(chip),
    Share => paths::share(chip),
    Seat => thresholds::seat(chip),
    Split => auth_roots::split(chip),
    AuthEntry => auth_roots::entry(chip),
    SpongeBlock => sponges::block(chip),
    PaddedBlock => padding::block(chip),
    Unpack => ml_dsa::signature::unpack(chip),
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

    /// Whether its committed bits are a small part of any leaf's work, so that room wasted in each instance costs little.
    fn is_light(self) -> bool {
        use ChipKind::*;
        matches!(
            self,
            CloseEntry
                | LogNode
                | StateEnd
                | CohortNode
                | StateNode
                | MessageBlock
                | FastForsTree
                | SmallSignature
                | SmallForsTree
                | Share
                | Seat
                | AuthEntry
                | Unpack
        )
    }

    /// Its constraints, which are compiled on first use.
    pub fn chip(self) -> &'static Chip {
        static CHIPS: [OnceLock<Chip>; KINDS] = [const { OnceLock::new() }; KINDS];
        CHIPS[self as usize].get_or_init(|| Builder::draft(|chip| self.describe(chip), false).chip(self.is_light()))
    }

    /// Its advice, likewise.
    pub fn advice(self) -> &'static Advice {
        static ADVICE: [OnceLock<Advice>; KINDS] = [const { OnceLock::new() }; KINDS];
        ADVICE[self as usize].get_or_init(|| Builder::draft(|chip| self.describe(chip), true).advice())
    }
}
