//! One file as a storage deal.
//!
//! [`hash_file`] reads the file once, and gives a small [`Index`] of its Merkle tree. Once saved and opened as a
//! [`SavedIndex`], that answers a round by reading only the challenged leaves. Nothing here writes to a deal's file.

mod data_file;
mod error;
mod hashing;
mod index;

pub(crate) use self::data_file::resolve_path;
pub use self::data_file::{Deal, FileStamp};
pub use self::error::DealError;
pub use self::hashing::hash_file;
pub use self::index::{Index, SavedIndex};
