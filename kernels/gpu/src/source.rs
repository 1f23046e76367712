//! The kernels' source, headed by the layout that they share with the host.

use crate::{Program, kernels, proofs};

macro_rules! joined {
    ($folder:literal: $($file:literal),*) => { concat!($(include_str!(concat!("../", $folder, "/", $file)), "\n"),*) };
}

impl Program {
    /// Its kernels, in both languages.
    #[rustfmt::skip]
    pub fn entry_points(self) -> &'static [&'static str] {
        match self {
            Self::Verdicts => &[
                "walk", "leaf", "climb", "grow",
                "ml_matrix", "ml_challenge", "ml_columns", "ml_rows", "ml_product", "ml_round", "ml_verdict",
                "slh_start", "slh_fors", "slh_fors_key", "slh_chain", "slh_layer",
            ],
            Self::Proofs => &[
                "clear", "store_records", "fetch", "add_up",
                "add_constant", "link_input", "permute_rows", "undo_chi", "undo_linear",
                "slice", "weigh_bits", "weigh_grid", "collect",
                "spread_eq", "make_tables", "fold", "measure",
                "repeat_message", "butterfly", "blake3",
                "fold_words", "add_outers",
            ],
        }
    }

    /// Those, and the ones that only CUDA has.
    #[rustfmt::skip]
    pub fn cuda_entry_points(self) -> Vec<&'static str> {
        const FOR_CHIPS: &[&str] = &[
            "read_inputs", "apply_gates", "weigh_terms", "gather_operands", "tabulate_operands",
            "merge_rows", "weigh_row", "measure_rows",
        ];
        [self.entry_points(), if self == Self::Proofs { FOR_CHIPS } else { &[] }].concat()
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

fn constants() -> impl Iterator<Item = &'static (&'static str, usize)> {
    kernels::layout::CONSTANTS.iter().chain(proofs::layout::CONSTANTS)
}

pub fn cuda(programs: &[Program]) -> String {
    let layout: String = constants().map(|(name, value)| format!("#define {name} {value}u\n")).collect();
    let kernels = programs.iter().map(|program| match program {
        Program::Verdicts => joined!("cuda/verdicts": "hashing.cu", "ml_dsa.cu", "slh_dsa.cu"),
        Program::Proofs => {
            joined!("cuda/proofs": "warp.h", "field.cu", "memory.cu", "states.cu", "bits.cu", "tables.cu", "codewords.cu",
                "opening.cu", "chips.cu", "matrices.cu")
        }
    });
    layout + joined!("cuda": "platform.h", "keccak.cu") + &kernels.collect::<String>()
}

pub fn wgsl(program: Program) -> String {
    let workgroup = ("WORKGROUP", program.workgroup() as usize);
    let layout = constants().copied().chain([workgroup]).map(|(name, value)| format!("const {name} = {value}u;\n"));
    let kernels = match program {
        Program::Verdicts => joined!("wgsl/verdicts": "hashing.wgsl", "ml_dsa.wgsl", "slh_dsa.wgsl"),
        Program::Proofs => {
            joined!("wgsl/proofs": "field.wgsl", "memory.wgsl", "states.wgsl", "bits.wgsl", "tables.wgsl",
                "codewords.wgsl", "opening.wgsl")
        }
    };
    layout.collect::<String>() + joined!("wgsl": "platform.wgsl", "keccak.wgsl") + kernels
}
