//! The data directory: one SQLite database, which is the only source of truth about jobs, bundles and feeds.
//!
//! A change is synced before any caller is told of it. Other writes are not synced, and are redone if power is lost.

mod access;
mod backup;
mod bundles;
mod checksums;
mod columns;
mod database;
mod decisions;
mod error;
mod feeds;
mod file_names;
mod folder;
mod jobs;
mod parts;
mod pieces;
mod schema;
mod space;

pub use self::backup::{Backup, back_up};
pub(super) use self::database::Store;
pub use self::error::StoreError;
