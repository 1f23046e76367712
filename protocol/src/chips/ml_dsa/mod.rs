//! ML-DSA-44 verification (FIPS 204, algorithm 8).
//!
//! The prover supplies `w`, so every transform runs forwards, and `ŵ = Â·ẑ − ĉ·t̂` is checked a frequency at a time.
//!
//! ```text
//!      key: ρ ─► matrix blocks ──────────────────────────────────────────┐
//!      key: t₁·2¹³ ──────────────────────┐                               ▼
//!                           responses: z ┼─► early and late transforms ─► products ─► the key's next signature
//!                   ┌──── commitments: w ┤
//!               w₁  ▼     ▲ hints        │
//!     post: μ ─► signature ─────────── c ┘
//!                   ↕
//!               ball steps
//! ```
//!
//! A polynomial travels as 16 **columns**: column `x` is its coefficients `x`, `16 + x`, and so on.
//!
//! Signatures under one key take **turns** with one expansion of it. A signature's **id** is its turn, in the low byte, and the
//! number of the signature that has turn 0. So the prover chooses the ids, but cannot give two signatures the same.

pub(super) mod key;
mod parameters;
mod public;
pub(super) mod sampling;
pub(super) mod signature;
pub(super) mod transform;

pub use self::parameters::{A, BETA, C, GAMMA1, GAMMA2, OMEGA, SIGNATURES_PER_KEY, T, TAU, W, Z};
pub use self::public::representatives;
