//! ML-DSA verification (FIPS 204, pure, with a context).
//!
//! Most of the work is SHAKE, which runs across a group of signatures, one a lane. The arithmetic runs along each
//! polynomial, so a group of one wastes nothing there. Verification has no secrets, and branches on its data.

#[cfg(feature = "reference")]
mod edges;
mod encoding;
mod keys;
pub mod offload;
mod parameters;
mod poly;
mod sampling;
mod verify;

pub use self::keys::KeyCache;
pub use self::parameters::MlDsa;
pub use self::poly::{Q, ZETAS, zetas};
