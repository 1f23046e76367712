//! A goal with its evidence, or one part of that: the unit that leaves are filled with.

mod auth_root;
mod check;
mod task;
mod threshold;

pub(crate) use self::auth_root::{Blocks, EntryEvidence, Split, entries_of};
pub(crate) use self::check::{NumberedCheck, claim_of};
pub(crate) use self::task::{Evidence, Task, Verification};
pub(crate) use self::threshold::SeatEvidence;
