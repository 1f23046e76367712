//! Having a server do the work.

mod check;
mod connect;
mod prove;

pub use self::check::check;
pub use self::connect::{Credentials, Server, Service, server_error};
pub use self::prove::{JobOptions, prove, wait_for};
