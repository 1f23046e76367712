//! The kernels' source code, preceded by the layout constants that they share with the host.

use crate::{Program, kernels, proofs};

macro_rules! joined {
    ($folder:literal: $($file:literal),*) => { concat!($(include_str!(concat!("../", $folder, "/", $file)), "\n"),*) };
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
            joined!("cuda/proofs": "warp.h", "field.cu", "memory.cu", "states.cu", "bits.cu", "tables.cu")
        }
    });
    layout.collect::<String>() + joined!("cuda": "platform.h", "keccak.cu") + &kernels.collect::<String>()
}

pub fn wgsl(program: Program) -> String {
    let layout = constants(program).map(|(name, value)| format!("const {name} = {value}u;\n"));
    let kernels = match program {
        Program::Verdicts => joined!("wgsl/verdicts": "hashing.wgsl", "ml_dsa.wgsl", "slh_dsa.wgsl"),
        Program::Proofs => {
            joined!("wgsl/proofs": "field.wgsl", "memory.wgsl", "states.wgsl", "bits.wgsl", "tables.wgsl")
        }
    };
    layout.collect::<String>() + joined!("wgsl": "platform.wgsl", "keccak.wgsl") + kernels
}
