//! The kernels' source code, preceded by the layout constants that they share with the host.

use crate::proofs::arguments::{Entry, Launching, Structure};
use crate::proofs::passes::{ENTRIES, STRUCTURES};
use crate::translate::to_cpp;
use crate::{Program, kernels, proofs};

macro_rules! joined {
    ($folder:literal: $($file:literal),*) => { concat!($(include_str!(concat!("../", $folder, "/", $file)), "\n"),*) };
}

fn constants(program: Program) -> impl Iterator<Item = (&'static str, usize)> {
    let shared = kernels::layout::CONSTANTS.iter().chain(proofs::layout::CONSTANTS);
    shared.copied().chain([("WORKGROUP", program.workgroup() as usize)])
}

/// The proving passes that both APIs share, after the types of their arguments.
fn passes() -> String {
    STRUCTURES.iter().map(Structure::wgsl).collect::<String>()
        + joined!("passes": "memory.wgsl", "tables.wgsl", "states.wgsl", "words.wgsl", "whir.wgsl", "codewords.wgsl", "chips.wgsl", "witness.wgsl")
}

pub fn cuda(programs: &[Program]) -> String {
    // Only the proving kernels depend on their workgroup's size.
    let layout = constants(Program::Proofs).map(|(name, value)| format!("#define {name} {value}u\n"));
    let entry = |&Entry { function, arguments, launching, .. }: &Entry| match launching {
        Launching::Plain => format!("PASS({function}, {arguments}, )\n"),
        Launching::Phased => format!("PHASED_PASS({function}, {arguments})\n"),
        Launching::Bounded(bounds) | Launching::CudaOnly(bounds) => {
            format!("PASS({function}, {arguments}, {bounds})\n")
        }
    };
    let kernels = programs.iter().map(|program| match program {
        Program::Verdicts => joined!("cuda/verdicts": "hashing.cu", "ml_dsa.cu", "slh_dsa.cu").into(),
        Program::Proofs => format!(
            "{}struct Thread : ThreadState {{\n{}{}}};\n{}",
            joined!("cuda/proofs": "warp.h", "field.cu", "dialect.h"),
            to_cpp(&passes()),
            joined!("cuda/proofs": "thread.cu", "bits.cu", "tables.cu"),
            ENTRIES.iter().map(entry).collect::<String>(),
        ),
    });
    layout.collect::<String>() + joined!("cuda": "platform.h", "keccak.cu") + &kernels.collect::<String>()
}

pub fn wgsl(program: Program) -> String {
    let layout = constants(program).map(|(name, value)| format!("const {name} = {value}u;\n"));
    let entry = |&Entry { kernel, function, arguments, launching }: &Entry| {
        let body = match launching {
            Launching::Plain | Launching::Bounded(_) => format!("{function}(a);"),
            Launching::Phased => {
                format!("for (var i = 0u; i < a.phases; i++) {{ {function}(a, i); storageBarrier(); }}")
            }
            Launching::CudaOnly(_) => return None,
        };
        Some(format!(
            "@compute @workgroup_size(WORKGROUP) fn {kernel}(@builtin(global_invocation_id) id: vec3<u32>) {{
                if begin(id) {{ let a = take_{arguments}(); {body} }}
            }}\n"
        ))
    };
    let kernels = match program {
        Program::Verdicts => joined!("wgsl/verdicts": "hashing.wgsl", "ml_dsa.wgsl", "slh_dsa.wgsl").into(),
        Program::Proofs => {
            let entries: String = ENTRIES.iter().filter_map(entry).collect();
            passes() + joined!("wgsl/proofs": "thread.wgsl", "field.wgsl", "bits.wgsl", "tables.wgsl") + &entries
        }
    };
    layout.collect::<String>() + joined!("wgsl": "platform.wgsl", "keccak.wgsl") + &kernels
}

/// The same, where one thread's writes to scratch reach the rest of its workgroup at a barrier. Vulkan promises that only of
/// coherent memory, which may bypass a cache. So only the phased passes are compiled from this.
pub fn coherent_wgsl(program: Program) -> String {
    const SCRATCH: &str = "var<storage, read_write> scratch";
    wgsl(program).replace(SCRATCH, &format!("@coherent {SCRATCH}"))
}

#[cfg(test)]
mod tests {
    use wgpu::naga::front::wgsl::parse_str;
    use wgpu::naga::valid::{Capabilities, ValidationFlags, Validator};

    use super::*;

    #[test]
    fn the_coherent_wgsl_has_coherent_scratch() {
        let module = parse_str(&coherent_wgsl(Program::Proofs)).unwrap();
        let validate = |capabilities| Validator::new(ValidationFlags::all(), capabilities).validate(&module);
        assert!(validate(Capabilities::MEMORY_DECORATION_COHERENT).is_ok() && validate(Capabilities::empty()).is_err());
    }

    #[test]
    fn the_wgsl_needs_no_optional_capability() {
        for source in Program::ALL.map(wgsl) {
            let module = parse_str(&source).unwrap_or_else(|error| panic!("{}", error.emit_to_string(&source)));
            let valid = Validator::new(ValidationFlags::all(), Capabilities::empty()).validate(&module);
            valid.unwrap_or_else(|error| panic!("{}", error.emit_to_string(&source)));
        }
    }
}
