//! The two sets of kernels, and their entry points.

use crate::proofs::arguments::{Entry, Launching};
use crate::proofs::passes::ENTRIES;

/// Kernels that are compiled together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Program {
    /// Hashing and signatures.
    Verdicts,
    /// The prover's passes. They take seconds to compile, so they are compiled on first use.
    Proofs,
}

impl Program {
    /// Every program.
    pub const ALL: [Self; 2] = [Self::Verdicts, Self::Proofs];

    /// Its name in files and messages.
    pub fn name(self) -> &'static str {
        match self {
            Self::Verdicts => "verdicts",
            Self::Proofs => "proofs",
        }
    }

    /// The kernels of the WGSL source.
    pub(crate) fn wgsl_entry_points(self) -> Vec<&'static str> {
        self.entry_points(|entry| !matches!(entry.launching, Launching::CudaOnly(_)))
    }

    /// Whether this kernel's threads read what others of their workgroup wrote.
    pub(crate) fn is_phased(kernel: &str) -> bool {
        ENTRIES.iter().any(|entry| entry.kernel == kernel && matches!(entry.launching, Launching::Phased))
    }

    /// The kernels of the CUDA source.
    pub fn cuda_entry_points(self) -> Vec<&'static str> {
        self.entry_points(|_| true)
    }

    #[rustfmt::skip]
    fn entry_points(self, has_pass: fn(&&Entry) -> bool) -> Vec<&'static str> {
        match self {
            Self::Verdicts => vec![
                "sum_input", "walk", "leaf", "climb",
                "ml_key", "ml_matrix", "ml_columns", "ml_rows", "ml_product", "ml_round", "ml_encode",
                "slh_start", "slh_fors", "slh_fors_key", "slh_chain", "slh_layer",
            ],
            Self::Proofs => ENTRIES.iter().filter(has_pass).map(|entry| entry.kernel).collect(),
        }
    }

    /// Threads in a workgroup (a CUDA block). Small workgroups spread a small batch over the whole device. Large ones
    /// let warps that read the same words share a cache.
    pub(crate) fn workgroup(self) -> u32 {
        match self {
            Self::Verdicts => 64,
            Self::Proofs => 256,
        }
    }
}
