//! The choice of instruction set.

use std::fmt;

use crate::simd::Portable;
#[cfg(target_arch = "x86_64")]
use crate::simd::{Avx2, Avx512};

/// An instruction set that this CPU has. Every backend gives the same results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Backend(Isa);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub enum Isa {
    Portable(Portable),
    #[cfg(target_arch = "x86_64")]
    Avx2(Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx512(Avx512),
}

impl Backend {
    /// Plain Rust, for any CPU.
    pub const PORTABLE: Self = Self(Isa::Portable(Portable));

    /// The name of every backend, slowest first, whether or not this CPU has it.
    pub const NAMES: [&str; 3] = ["portable", "avx2", "avx512"];

    /// The backends that this CPU has, slowest first.
    pub fn available() -> impl Iterator<Item = Self> {
        [
            Some(Self::PORTABLE),
            #[cfg(target_arch = "x86_64")]
            Avx2::detect().map(|simd| Self(Isa::Avx2(simd))),
            #[cfg(target_arch = "x86_64")]
            Avx512::detect().map(|simd| Self(Isa::Avx512(simd))),
        ]
        .into_iter()
        .flatten()
    }

    /// The fastest backend that this CPU has.
    pub fn detect() -> Self {
        Self::available().last().unwrap_or(Self::PORTABLE)
    }

    /// The backend of this name, if this CPU has it.
    pub fn named(name: &str) -> Option<Self> {
        Self::available().find(|backend| backend.name() == name)
    }

    /// One of [`Self::NAMES`].
    pub fn name(self) -> &'static str {
        match self.0 {
            Isa::Portable(_) => "portable",
            #[cfg(target_arch = "x86_64")]
            Isa::Avx2(_) => "avx2",
            #[cfg(target_arch = "x86_64")]
            Isa::Avx512(_) => "avx512",
        }
    }

    /// Its token, for [`dispatch!`](crate::dispatch).
    #[doc(hidden)]
    #[inline]
    pub fn isa(self) -> Isa {
        self.0
    }

    /// The backend that runs the proving passes. Their AVX-512 form also needs GFNI, VBMI and VPCLMULQDQ.
    pub fn for_proving(self) -> Self {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Isa::Avx512(simd) if simd.with_gfni().is_none() => Self(Isa::Avx2(simd.avx2())),
            _ => self,
        }
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Evaluates `$body` with `$simd` bound to the backend's token, compiled for that token's instructions.
///
/// Only code that is inlined into the body gets those instructions, hence `#[inline(always)]` throughout the kernels.
/// A closure handed to rayon is never inlined: dispatch inside it.
#[doc(hidden)]
#[macro_export]
macro_rules! dispatch {
    ($backend:expr, |$simd:ident| $body:expr) => {
        match $backend.isa() {
            $crate::Isa::Portable($simd) => $body,
            #[cfg(target_arch = "x86_64")]
            $crate::Isa::Avx2($simd) => $crate::enabled!($simd, $body),
            #[cfg(target_arch = "x86_64")]
            $crate::Isa::Avx512($simd) => $crate::enabled!($simd, $body),
        }
    };
}

/// [`dispatch!`] for the proving passes: `$simd` is also [`Binary`](crate::simd::Binary).
#[doc(hidden)]
#[macro_export]
macro_rules! dispatch_binary {
    ($backend:expr, |$simd:ident| $body:expr) => {
        match $backend.for_proving().isa() {
            $crate::Isa::Portable($simd) => $body,
            #[cfg(target_arch = "x86_64")]
            $crate::Isa::Avx2(plain) => match (plain.with_vpclmulqdq(), plain) {
                (Some($simd), _) => $crate::enabled!($simd, $body),
                (None, $simd) => $crate::enabled!($simd, $body),
            },
            #[cfg(target_arch = "x86_64")]
            $crate::Isa::Avx512(plain) => {
                let $simd = plain.with_gfni().expect("`for_proving` keeps AVX-512 only with GFNI");
                $crate::enabled!($simd, $body)
            }
        }
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! enabled {
    ($simd:ident, $body:expr) => {
        $simd.enable(
            #[inline(always)]
            || $body,
        )
    };
}
