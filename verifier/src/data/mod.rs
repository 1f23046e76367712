//! A Pulse's data root, and the shares under it.

mod extension;
mod square;

pub use proofhouse_ledger::data_square::{BlobTooLong, MAX_BLOB_BYTES, hashes, side};

pub use self::square::DataSquare;
