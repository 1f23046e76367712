//! Jobs on real databases, with a simulated clock.

mod fixture;
pub(super) mod postgres_server;
mod rules;
mod sharing;
mod timing;
