//! The two sets of kernels, and their entry points.

use std::time::Duration;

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

    /// How long to busy-wait for a launch before sleeping. A proof is a series of short, dependent launches, so waking
    /// up would dominate. Verdicts need the core for other work.
    pub(crate) fn polling(self) -> Duration {
        match self {
            Self::Verdicts => Duration::ZERO,
            Self::Proofs => Duration::from_millis(2),
        }
    }

    /// The kernels that exist in both CUDA and WGSL.
    #[rustfmt::skip]
    pub(crate) fn entry_points(self) -> &'static [&'static str] {
        match self {
            Self::Verdicts => &[
                "sum_input", "walk", "leaf", "climb",
                "ml_key", "ml_matrix", "ml_columns", "ml_rows", "ml_product", "ml_round", "ml_encode",
                "slh_start", "slh_fors", "slh_fors_key", "slh_chain", "slh_layer",
            ],
            Self::Proofs => &[
                "clear", "clear_output", "store_records", "fetch", "add_up",
                "undo_chi", "undo_linear",
                "slice", "weigh_bits", "weigh_grid", "collect",
                "tabulate_eq", "make_tables", "fold", "sum_round",
            ],
        }
    }

    /// The kernels of the CUDA source, including those that WGSL lacks.
    pub fn cuda_entry_points(self) -> Vec<&'static str> {
        match self {
            Self::Verdicts => self.entry_points().into(),
            Self::Proofs => [self.entry_points(), &["make_forms"]].concat(),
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
