//! A device that holds a segment's data, and does a proof's heavy work on it.

use crate::{ChipCells, ChipPasses, ChipSize, OpeningPasses, Quadratic, Respond};
use proofhouse_kernels::Digest;
use proofhouse_kernels::binary::{Gf192, Inputs, Port, Reading};

/// What no segment of a proof exceeds.
#[derive(Clone, Copy, Debug)]
pub struct Size {
    /// Permutations.
    pub rows: usize,
    /// Committed cells.
    pub cells: usize,
    /// Symbols in the cells' codeword.
    pub codeword: usize,
    /// Boolean circuits.
    pub chips: ChipSize,
}

/// For each segment: [`load`](Self::load) the cells, commit to them by [`opening`](Self::opening), run the passes, and last of
/// all open them.
///
/// No result is to be believed but through the proof that it ends up in. After a fault, all are zeros.
pub trait ProvingDevice: Sync {
    /// Whether there has been a fault.
    fn has_failed(&self) -> bool;

    /// Forgets the last segment. Takes the cells, makes each row's input, and applies Keccak-f.
    fn load(&self, inputs: &Inputs<'_>, cells: &[Digest]);

    /// The passes over the loaded cells as `2^word_variables` words. Once those are folded, nothing else may be asked of
    /// the device.
    fn opening(&self, word_variables: usize) -> Box<dyn OpeningPasses + '_>;

    /// Runs chips on the loaded cells, if the device has kernels for that. An instance's index has `variables` bits, and
    /// `bits` weighs those of a message. Nothing else may be asked of the device until the passes are dropped.
    fn chips<'a>(
        &'a self,
        chips: &'a [ChipCells<'a>],
        variables: usize,
        bits: &[Gf192],
    ) -> Option<Box<dyn ChipPasses + 'a>>;

    /// As [`States::columns`](crate::States::columns).
    fn columns(&self, point: &[Gf192]) -> Vec<Gf192>;

    /// As [`States::undo_chi`](crate::States::undo_chi).
    fn undo_chi(&self, constant: u64, weights: &[Gf192; 25], point: &[Gf192]) -> Vec<Gf192>;

    /// As [`RowRounds::run`](crate::RowRounds::run), for at most 15 products.
    fn row_rounds(&self, quadratic: &Quadratic, z: &[Gf192], point: &[Gf192], respond: Respond<'_>);

    /// As [`States::undo_linear`](crate::States::undo_linear).
    fn undo_linear(&self, point: &[Gf192]) -> Vec<Gf192>;

    /// As [`sums_by_bit`](crate::sums_by_bit), for each reading.
    fn sums_by_bit(&self, readings: &[Reading<'_>]) -> Vec<Vec<Gf192>>;

    /// Sets up a product of two tables for each of at most 15 ports: `eq(point, row)` on its linked rows, and each
    /// row's window weighed by `bits`.
    fn set_up_outputs(&self, ports: &[Port], readings: &[Reading<'_>]);

    /// Sets up one product: each cell's `Σ_reading factor·Σ_link eq(point, row)`, and each cell weighed by `bits`.
    fn set_up_cells(&self, readings: &[Reading<'_>], factors: &[Gf192], bits: &[Gf192]);

    /// The sum of the products that were set up last.
    fn sum_products(&self) -> Gf192;

    /// Runs that sum's sumcheck, giving each round's constant and leading coefficients. Returns each table's last entry.
    fn product_rounds(&self, variables: usize, respond: Respond<'_>) -> Vec<[Gf192; 2]>;
}
