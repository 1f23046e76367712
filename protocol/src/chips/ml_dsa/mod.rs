//! ML-DSA-44 verification (FIPS 204, algorithm 8).
//!
//! The prover supplies `w`, so every transform runs forwards, and `ŵ = Â·ẑ − ĉ·t̂` is checked a frequency at a time.
//!
//! ```text
//! verifier: ρ ─► matrix blocks ──────────────────────────────────────────┐
//! verifier: t₁·2¹³ ──────────────────────┐                               ▼
//!                           responses: z ┼─► early and late transforms ─► products ─► the key's next signature
//!                   ┌──── commitments: w ┤
//!               w₁  ▼     ▲ hints        │
//! verifier: μ ─► signature ─────────── c ┘
//!                   ↕
//!               ball steps
//! ```
//!
//! A polynomial travels as 16 **columns**: column `x` is its coefficients `x`, `16 + x`, and so on.

mod parameters;
mod public;
pub(super) mod sampling;
pub(super) mod signature;
pub(super) mod transform;

pub use self::parameters::{C, GAMMA1, GAMMA2, OMEGA, T, TAU, W, Z};
pub(crate) use self::public::publish_key;
pub use self::public::{key_coefficient, matrix_seed, representatives};
