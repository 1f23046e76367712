//! From claims to what the leaves must prove: goals, as messages in one hashed list.
//!
//! ```text
//! the list    group 0 ─► group 1 ─► … ─► the claims' digest
//!               │           │
//!               ▼           ▼
//!             post        post      a group has the posts of 16 claims
//!               ▼           ▼
//!               …           …
//! ```

mod batches;
mod digests;
mod encoding;
mod goals;
mod lists;
mod posts;
mod repeats;
mod signing;
mod strings;

pub use batches::{MEMBER_BYTES, list_members, place_of};
pub use digests::{GROUP_CLAIMS, MAX_CLAIMS, Statement};
pub use goals::{CohortGoal, Goal, PathEnd, PathGoal, ShareGoal, SubtreeGoal, WalkGoal, goals_of, numbers_taken};
pub use lists::{Entry, Post, link};
pub use posts::{SeatEntry, list_post, posts_of};
pub use signing::{ENTRY_NUMBER, Needed, Seat, SignatureGoal, ThresholdGoal};
pub use strings::Label;
