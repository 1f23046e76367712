//! Cuts a list of descents into segments that each fit a prover's memory.

use std::ops::RangeInclusive;

use super::layout::cells_besides_steps;
use crate::Digest;
use crate::descent::{Descent, End};

/// The sizes that a prover may choose from, as log₂ of a segment's cells. Each has the full security level.
pub const SEGMENT_BITS: RangeInclusive<u8> = 12..=24;

/// The segments of a proof, in order. Each is filled before the next starts.
pub struct Segments<'a> {
    /// What is left of a descent that the last segment had no room for.
    carried: Option<Descent>,
    rest: std::slice::Iter<'a, Descent>,
    capacity: usize,
}

/// The cells that these descents take in one segment.
pub fn cells(descents: &[Descent]) -> u64 {
    descents
        .iter()
        .fold(0, |sum, descent| sum.saturating_add(descent.steps).saturating_add(cells_besides_steps(descent) as u64))
}

impl<'a> Segments<'a> {
    /// `bits` is within [`SEGMENT_BITS`].
    pub fn new(descents: &'a [Descent], bits: u8) -> Self {
        debug_assert!(SEGMENT_BITS.contains(&bits));
        Self { carried: None, rest: descents.iter(), capacity: 1 << bits }
    }

    /// The next segment. If it ends inside a walk, `cut(value, steps)` supplies the element there: this segment must
    /// then reach that element, and the next starts from it.
    pub fn next<E>(&mut self, cut: impl FnOnce(Digest, u64) -> Result<Digest, E>) -> Result<Option<Vec<Descent>>, E> {
        let (mut segment, mut room) = (Vec::new(), self.capacity as u64);
        while let Some(mut descent) = self.carried.take().or_else(|| self.rest.next().copied()) {
            if let Some(left) = room.checked_sub(cells(&[descent])) {
                segment.push(descent);
                room = left;
                continue;
            }
            // The part that stays takes one cell for its starting value. A path is never cut.
            let steps = descent.steps.min(room.saturating_sub(1));
            if steps > 0 {
                let element = cut(descent.value, steps)?;
                segment.push(Descent { value: descent.value, steps, end: End::Head(element) });
                (descent.value, descent.steps) = (element, descent.steps - steps);
            }
            self.carried = Some(descent);
            break;
        }
        // An empty segment has room for any path, so it stays empty only when nothing is left.
        debug_assert!(!segment.is_empty() || self.carried.is_none());
        Ok((!segment.is_empty()).then_some(segment))
    }
}
