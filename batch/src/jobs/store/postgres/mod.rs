//! What is PostgreSQL's own: connecting, its dialect, and transactions among several servers.

mod config;
mod pool;
mod schema;
mod session;
mod socket;
mod value;

pub use self::config::PostgresConfig;
pub(crate) use self::pool::Listener;
pub(super) use self::pool::{LEASE, NOW, Postgres};
pub(super) use self::schema::copy_tables;
pub(super) use self::session::Session;
pub(super) use self::value::Value;
