//! The CUDA source built by the host's C++ compiler, as a device. It tests all of a launch but the driver and the GPU.

use std::process::Command;
use std::sync::{Arc, LazyLock};

use libloading::Library;
use zeroize::Zeroizing;

use crate::{Device, Fault, Footprint, Found, Plan, Slot, source};

/// A shared library from the kernels' source, followed by `more`.
pub fn build(more: &str, library: &std::path::Path) -> Result<(), Fault> {
    let build = || {
        let file = library.with_extension("cpp");
        std::fs::write(&file, source::cuda() + more)?;
        Command::new("c++")
            .args(["-std=c++17", "-O3", "-Wall", "-Werror", "-shared", "-fPIC", "-o"])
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

/// The device, if there is a C++ compiler.
pub fn find(capacity: Footprint) -> Result<Found, Fault> {
    let kernels = KERNELS.clone()?;
    Ok(Found {
        id: "host".into(),
        name: "the CUDA source on the CPU".into(),
        driver: "c++".into(),
        vendor: 0,
        software: true,
        open: Box::new(move || Ok(Box::new(Host { kernels: kernels.clone(), capacity, input: Vec::new() }))),
    })
}

#[derive(Clone)]
struct Host {
    kernels: Arc<Library>,
    capacity: Footprint,
    input: Vec<u32>,
}

/// What every buffer starts as, and what its margin must stay.
const LITTER: u32 = 0xA5C3_96F1;
const MARGIN: usize = 4096;

impl Device for Host {
    fn capacity(&self) -> Footprint {
        self.capacity
    }

    fn slot(&self) -> Result<Box<dyn Slot>, Fault> {
        Ok(Box::new(self.clone()))
    }
}

impl Slot for Host {
    fn reserve(&mut self, words: usize) -> Result<(), Fault> {
        self.input = vec![LITTER; words];
        Ok(())
    }

    fn input(&mut self) -> &mut [u32] {
        &mut self.input
    }

    fn run(&mut self, plan: &Plan) -> Result<Zeroizing<Vec<u32>>, Fault> {
        type Entry = unsafe extern "C" fn(*const [u32; 4], *const u32, *mut u32, *mut u32);
        let [mut scratch, mut output] =
            [plan.footprint.scratch, plan.footprint.output].map(|words| vec![LITTER; words + MARGIN]);
        for pass in &plan.passes {
            // SAFETY: that is the type that `KERNEL` declares, and a kernel stays within its plan's footprint.
            unsafe {
                let kernel = self.kernels.get::<Entry>(pass.kernel).map_err(|error| Fault(error.to_string()))?;
                kernel(&pass.params, self.input.as_ptr(), scratch.as_mut_ptr(), output.as_mut_ptr());
            }
        }
        let margins = [scratch.split_off(plan.footprint.scratch), output.split_off(plan.footprint.output)];
        assert!(margins.concat().iter().all(|&word| word == LITTER), "a kernel wrote past its footprint");
        Ok(output.into())
    }
}
