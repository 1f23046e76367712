//! The CUDA source built by the host's C++ compiler, as a device. It tests all of a launch but the driver and the GPU.

use std::process::Command;
use std::sync::{Arc, LazyLock};

use libloading::Library;
use zeroize::Zeroizing;

use crate::{Device, Fault, Footprint, Found, Plan, Program, Slot, source};

/// A shared library from the kernels' source, followed by `more`.
pub fn build(more: &str, library: &std::path::Path) -> Result<(), Fault> {
    let build = || {
        let file = library.with_extension("cpp");
        std::fs::write(&file, source::cuda(&[Program::Verdicts, Program::Proofs]) + more)?;
        Command::new("c++")
            .args(["-std=c++17", "-O3", "-fno-strict-aliasing", "-Wall", "-Werror", "-shared", "-fPIC", "-o"])
            .args([library, &file])
            .output()
    };
    let output = build().map_err(|error| Fault(format!("cannot run the C++ compiler: {error}")))?;
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}

static KERNELS: LazyLock<Result<Arc<Library>, Fault>> = LazyLock::new(|| {
    let folder = tempfile::tempdir().map_err(|error| Fault(error.to_string()))?;
    let path = folder.path().join("kernels.so");
    build("", &path)?;
    // SAFETY: the library is our own source, and has no initializers.
    unsafe { Library::new(&path) }.map(Arc::new).map_err(|error| Fault(error.to_string()))
});

/// The device, if there is a C++ compiler, with a capacity for each [`Program`].
pub fn find(capacities: [Footprint; 2]) -> Result<Found, Fault> {
    let kernels = KERNELS.clone()?;
    Ok(Found {
        id: "host".into(),
        name: "the CUDA source on the CPU".into(),
        driver: "c++".into(),
        vendor: 0,
        software: true,
        open: Box::new(move || Ok(Box::new(Host { kernels: kernels.clone(), capacities }))),
    })
}

struct Host {
    kernels: Arc<Library>,
    capacities: [Footprint; 2],
}

struct HostSlot {
    kernels: Arc<Library>,
    input: Aligned,
    scratch: Aligned,
}

/// The kernels read up to four words in one access.
type Aligned = Vec<u128>;

/// What every buffer starts as, and what its margin must stay.
const LITTER: u32 = 0xA5C3_96F1;
const MARGIN: usize = 4096;

fn littered(words: usize) -> Aligned {
    vec![bytemuck::cast([LITTER; 4]); (words + MARGIN).div_ceil(4)]
}

impl Device for Host {
    fn proves_chips(&self) -> bool {
        true
    }

    fn capacity(&self, program: Program) -> Footprint {
        self.capacities[program as usize]
    }

    fn slot(&self, _: Program) -> Result<Box<dyn Slot>, Fault> {
        Ok(Box::new(HostSlot { kernels: self.kernels.clone(), input: Vec::new(), scratch: Vec::new() }))
    }
}

impl Slot for HostSlot {
    fn reserve(&mut self, room: Footprint) -> Result<(), Fault> {
        (self.input, self.scratch) = (littered(room.input), littered(room.scratch));
        Ok(())
    }

    fn input(&mut self) -> &mut [u32] {
        bytemuck::cast_slice_mut(&mut self.input)
    }

    fn run(&mut self, plan: &Plan) -> Result<Zeroizing<Vec<u32>>, Fault> {
        type Entry = unsafe extern "C" fn(*const [u32; 4], *const u128, *mut u128, *mut u128);
        let mut output = littered(plan.footprint.output);
        for pass in &plan.passes {
            // SAFETY: that is the type that `KERNEL` declares, and a kernel stays within its plan's footprint.
            unsafe {
                let kernel = self.kernels.get::<Entry>(pass.kernel).map_err(|error| Fault(error.to_string()))?;
                kernel(&pass.params, self.input.as_ptr(), self.scratch.as_mut_ptr(), output.as_mut_ptr());
            }
        }
        let (output, margin) = bytemuck::cast_slice::<_, u32>(&output).split_at(plan.footprint.output);
        let mut margins = margin.iter().chain(&bytemuck::cast_slice(&self.scratch)[plan.footprint.scratch..]);
        assert!(margins.all(|&word| word == LITTER), "a kernel wrote past its footprint");
        Ok(output.to_vec().into())
    }
}
