//! Jobs on real databases, with a simulated clock.

mod fixture;
mod postgres_server;
mod rules;
mod sharing;
mod timing;
