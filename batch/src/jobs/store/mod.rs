//! The store: one database, SQLite or PostgreSQL, which is the only source of truth about jobs, bundles and feeds.
//!
//! A change is synced before any caller is told of it. Other writes are not synced, and are redone if power is lost.

mod access;
mod backup;
mod bundles;
mod checksums;
mod columns;
mod database;
mod decisions;
mod durability;
mod error;
mod feeds;
mod file_names;
mod folder;
mod forecasts;
mod jobs;
mod leases;
mod migrate;
mod parts;
mod pieces;
mod postgres;
mod schema;
mod space;
mod sql;
mod sqlite;

pub use self::backup::{Backup, back_up};
pub(super) use self::columns::encode_verdicts;
pub use self::database::Location;
pub(super) use self::database::Store;
pub use self::error::StoreError;
pub(super) use self::jobs::{Evidence, StoredJob, ranges};
pub(super) use self::leases::ForeignJobs;
pub use self::migrate::{Migrated, migrate};
pub use self::postgres::PostgresConfig;
pub use self::space::Usage;
