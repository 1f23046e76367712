//! Claims that are asked for one at a time, so that they need not all be in memory.

use std::borrow::Cow;

use crate::Claim;

/// A list of claims. Its reader may ask for each several times, and must get the same one every time.
pub trait ClaimList {
    /// How many there are.
    fn count(&self) -> usize;

    /// The claim at an index below [`Self::count`].
    fn claim(&self, index: usize) -> Cow<'_, Claim>;
}

impl ClaimList for &[Claim] {
    fn count(&self) -> usize {
        self.len()
    }

    fn claim(&self, index: usize) -> Cow<'_, Claim> {
        Cow::Borrowed(&self[index])
    }
}
