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

mod digests;
mod encoding;
mod goals;
mod lists;
mod posts;
mod signers;

pub use digests::{GROUP_CLAIMS, MAX_CLAIMS, Statement};
pub use goals::{CohortGoal, Goal, PathEnd, PathGoal, SignatureGoal, WalkGoal, goals_of};
pub use lists::{Entry, link};
pub use posts::{Post, list_post, posts_of};
pub use signers::Signers;
