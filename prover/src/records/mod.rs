//! What each instance of a chip starts from: a check's hashing, done plainly and written down step by step.
//!
//! Nothing here checks anything. False evidence gives records too, which the chips then reject.

mod advice;
mod auth_roots;
mod data_leaves;
mod leaf;
mod lists;
mod ml_dsa;
mod record;
mod sha256;
mod slh_dsa;
mod sponges;
mod trees;
mod walks;

pub(crate) use self::advice::{CHAIN, advice_of};
pub(crate) use self::leaf::leaf_records;
#[cfg(test)]
pub(crate) use self::leaf::task_records;
pub(crate) use self::record::Records;
