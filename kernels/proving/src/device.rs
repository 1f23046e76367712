//! A device that holds Keccak states, and does the passes over them.

use proofhouse_kernels::binary::Gf192;

use crate::{Quadratic, Respond, States};

/// [`load`](Self::load) the permutations' outputs, and then go back through their rounds.
///
/// No result is to be believed but through the proof that it ends up in. After a fault, all are zeros.
pub trait ProvingDevice: Sync {
    /// Whether there has been a fault.
    fn has_failed(&self) -> bool;

    /// Replaces the states that it holds.
    fn load(&self, states: &States);

    /// As [`States::columns`].
    fn columns(&self, point: &[Gf192]) -> Vec<Gf192>;

    /// As [`States::undo_chi`].
    fn undo_chi(&self, constant: u64, weights: &[Gf192; 25], point: &[Gf192]) -> Vec<Gf192>;

    /// As [`RowRounds::run`](crate::RowRounds::run), for at most 15 products.
    fn row_rounds(&self, quadratic: &Quadratic, z: &[Gf192], point: &[Gf192], respond: Respond<'_>);

    /// As [`States::undo_linear`].
    fn undo_linear(&self, point: &[Gf192]) -> Vec<Gf192>;
}
