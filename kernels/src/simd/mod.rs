//! Lane operations, a module for each instruction set.
//!
//! A value of a type that implements [`Simd`] is a token: it can only be made on a CPU that has its instructions, so
//! holding one is what makes the intrinsics behind its methods sound.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod dwords;
mod lanes;
mod portable;

#[cfg(target_arch = "x86_64")]
pub use avx2::Avx2;
#[cfg(target_arch = "x86_64")]
pub use avx512::Avx512;
pub(crate) use dwords::Dwords;
pub use lanes::{Binary, Line, Simd, Sums, Tile};
pub use portable::Portable;
