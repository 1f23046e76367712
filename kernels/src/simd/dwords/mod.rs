//! Vectors of 32-bit words, for SHA-256 and for arithmetic modulo ML-DSA's prime.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod lanes;
mod portable;

pub(crate) use lanes::Dwords;
