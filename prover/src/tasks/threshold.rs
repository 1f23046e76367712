//! Which seats of a threshold to prove.

use std::collections::HashMap;

use proofhouse_kernels::Backend;
use proofhouse_protocol::statement::{Needed, Seat, SeatEntry, ThresholdGoal};

pub(crate) struct SeatEvidence<'a> {
    pub index: usize,
    pub seat: Seat<'a>,
    pub entry: SeatEntry,
    /// What the earlier seats leave.
    pub needed: Needed,
    /// One for each of the seat's goals, or none if it is passed over.
    pub signatures: Vec<&'a [u8]>,
}

/// The seats up to the one that meets the threshold. One that signed is passed over if it would add nothing.
///
/// `signatures` are those at hand, by their numbers.
pub(super) fn seats<'a>(
    backend: Backend,
    goal: &ThresholdGoal<'a>,
    signatures: &HashMap<u32, &'a [u8]>,
) -> Vec<SeatEvidence<'a>> {
    let (mut seats, mut needed) = (Vec::new(), goal.needed);
    for (index, (seat, entry)) in goal.seats.iter().zip(goal.entries(backend)).enumerate() {
        let own: Option<Vec<_>> = seat.signatures.iter().map(|goal| signatures.get(&goal.number).copied()).collect();
        let own = own.filter(|_| needed.after(seat) != needed);
        let left = if own.is_some() { needed.after(seat) } else { needed };
        seats.push(SeatEvidence { index, seat: seat.clone(), entry, needed, signatures: own.unwrap_or_default() });
        needed = left;
        if needed == Needed::default() {
            break;
        }
    }
    seats
}
