//! The sizes of a leaf.

use crate::chips::Chip;
use crate::commitment::Commitment;
use crate::dimensions::{BIT_VARIABLES, BLOCK_VARIABLES};

/// The numbers of variables that a leaf's sumchecks have. A leaf has fewer of each thing than its variables could number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// The commitment to its words.
    pub commitment: Commitment,
    /// The variables of a group's number, within one chip.
    pub group_variables: usize,
    /// The variables of the number of a group of 64 rows.
    pub row_group_variables: usize,
}

impl Shape {
    /// The shape of every leaf under a node: 2²⁴ words, and 2²⁰ rows.
    pub const FULL: Self = Self {
        commitment: Commitment { variables: 24, log_inv_rate: 2 },
        group_variables: 14,
        row_group_variables: 14,
    };

    /// The shape of a job's only leaf, whose chips have these counts of groups: the smallest that holds them. None is larger
    /// than [`Self::FULL`].
    pub fn smallest(chips: impl Iterator<Item = (&'static Chip, usize)>) -> Option<Self> {
        let (mut blocks, mut most_groups, mut row_groups) = (0_usize, 0, 0_usize);
        for (chip, groups) in chips {
            blocks = blocks.saturating_add(groups.saturating_mul(chip.slots));
            row_groups = row_groups.saturating_add(groups.saturating_mul(chip.permutations.len()));
            most_groups = most_groups.max(groups);
        }
        let [block_variables, group_variables, row_group_variables] =
            [blocks.max(15), most_groups.max(7), row_groups.max(7)].map(|count| count.ilog2() as usize + 1);
        let commitment = Self::commitment_for(BLOCK_VARIABLES + block_variables);
        let fits = commitment.variables <= Self::FULL.commitment.variables
            && group_variables <= Self::FULL.group_variables
            && row_group_variables <= Self::FULL.row_group_variables;
        fits.then_some(Self { commitment, group_variables, row_group_variables })
    }

    /// A small commitment can afford a long codeword, which makes for a short proof.
    pub(crate) fn commitment_for(variables: usize) -> Commitment {
        /// From 2¹² words up.
        const LOG_INV_RATES: [usize; 12] = [8, 8, 7, 7, 6, 6, 5, 4, 3, 3, 3, 3];
        let log_inv_rate = LOG_INV_RATES.get(variables - 12).copied().unwrap_or(Self::FULL.commitment.log_inv_rate);
        Commitment { variables, log_inv_rate }
    }

    /// The variables of a block's number.
    pub fn block_variables(self) -> usize {
        self.commitment.variables - BLOCK_VARIABLES
    }

    /// The variables of an instance's number.
    pub fn instance_variables(self) -> usize {
        BIT_VARIABLES + self.group_variables
    }

    /// The variables of a row's number.
    pub fn row_variables(self) -> usize {
        BIT_VARIABLES + self.row_group_variables
    }

    /// The most bits that a chip's count of groups could have, and still fit.
    pub fn count_bits(self, chip: &Chip) -> usize {
        let by_words = self.block_variables() - chip.slots.ilog2() as usize;
        let by_rows = chip.permutations.len().checked_ilog2().map(|widest| self.row_group_variables - widest as usize);
        by_words.min(self.group_variables).min(by_rows.unwrap_or(usize::MAX))
    }
}
