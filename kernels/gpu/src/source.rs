//! The kernels' source, headed by the layout that they share with the host.

use std::time::Duration;

use crate::{Program, kernels, proofs};

macro_rules! joined {
    ($folder:literal: $($file:literal),*) => { concat!($(include_str!(concat!("../", $folder, "/", $file)), "\n"),*) };
}

/// The kernels for chips, which only CUDA has. Each is a `KERNEL_IN_PARTS`.
#[rustfmt::skip]
pub(crate) const FOR_CHIPS: &[&str] = &[
    "read_inputs", "apply_gates", "weigh_terms", "gather_operands", "tabulate_operands",
    "merge_rows", "weigh_row", "fetch_entries", "sum_rows",
];

impl Program {
    /// Both.
    pub const ALL: [Self; 2] = [Self::Verdicts, Self::Proofs];

    /// Its name in files and messages.
    pub fn name(self) -> &'static str {
        match self {
            Self::Verdicts => "verdicts",
            Self::Proofs => "proofs",
        }
    }

    /// How long to poll for a launch's end before sleeping. A proof is a series of short launches that each wait for the last,
    /// while verdicts need every core that they can get.
    pub(crate) fn polling(self) -> Duration {
        match self {
            Self::Verdicts => Duration::ZERO,
            Self::Proofs => Duration::from_millis(2),
        }
    }

    /// Its kernels, in both languages.
    #[rustfmt::skip]
    pub fn entry_points(self) -> &'static [&'static str] {
        match self {
            Self::Verdicts => &[
                "sum_input", "walk", "leaf", "climb",
                "ml_key", "ml_matrix", "ml_columns", "ml_rows", "ml_product", "ml_round", "ml_encode",
                "slh_start", "slh_fors", "slh_fors_key", "slh_chain", "slh_layer",
            ],
            Self::Proofs => &[
                "clear", "clear_output", "store_records", "fetch", "add_up",
                "add_constant", "link_input", "permute_rows", "undo_chi", "undo_linear",
                "slice", "weigh_bits", "weigh_grid", "collect",
                "spread_eq", "make_tables", "fold", "sum_round",
                "repeat_message", "butterflies", "blake3",
                "fold_words", "add_outers",
            ],
        }
    }

    /// Those, and the ones that only CUDA has.
    pub fn cuda_entry_points(self) -> Vec<&'static str> {
        match self {
            Self::Verdicts => self.entry_points().into(),
            Self::Proofs => [self.entry_points(), FOR_CHIPS, &["make_forms"]].concat(),
        }
    }

    /// Threads in a workgroup or block. Small ones spread a small batch over a device; in large ones, warps that read
    /// the same words share a cache.
    pub(crate) fn workgroup(self) -> u32 {
        match self {
            Self::Verdicts => 64,
            Self::Proofs => 256,
        }
    }
}

fn constants(program: Program) -> impl Iterator<Item = (&'static str, usize)> {
    let shared = kernels::layout::CONSTANTS.iter().chain(proofs::layout::CONSTANTS);
    shared.copied().chain([("WORKGROUP", program.workgroup() as usize)])
}

pub fn cuda(programs: &[Program]) -> String {
    // Only the proving kernels depend on their workgroup's size.
    let layout = constants(Program::Proofs).map(|(name, value)| format!("#define {name} {value}u\n"));
    let kernels = programs.iter().map(|program| match program {
        Program::Verdicts => joined!("cuda/verdicts": "hashing.cu", "ml_dsa.cu", "slh_dsa.cu"),
        Program::Proofs => {
            joined!("cuda/proofs": "warp.h", "field.cu", "memory.cu", "states.cu", "bits.cu", "tables.cu", "codewords.cu",
                "opening.cu", "chips.cu", "matrices.cu")
        }
    });
    layout.collect::<String>() + joined!("cuda": "platform.h", "keccak.cu") + &kernels.collect::<String>()
}

pub fn wgsl(program: Program) -> String {
    let layout = constants(program).map(|(name, value)| format!("const {name} = {value}u;\n"));
    let kernels = match program {
        Program::Verdicts => joined!("wgsl/verdicts": "hashing.wgsl", "ml_dsa.wgsl", "slh_dsa.wgsl"),
        Program::Proofs => {
            joined!("wgsl/proofs": "field.wgsl", "memory.wgsl", "states.wgsl", "bits.wgsl", "tables.wgsl",
                "codewords.wgsl", "opening.wgsl")
        }
    };
    layout.collect::<String>() + joined!("wgsl": "platform.wgsl", "keccak.wgsl") + kernels
}
