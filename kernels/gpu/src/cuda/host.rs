//! A device for tests: the CUDA source, built by the host's C++ compiler and run on the CPU.

use std::process::Command;
use std::sync::{Arc, LazyLock};

use libloading::Library;

use crate::{Device, DiscoveredDevice, Fault, Features, Footprint, LaunchPlan, Output, Pass, Program, Slot, source};

/// Builds a shared library from the kernels' source with `more` appended.
pub fn build(more: &str, library: &std::path::Path) -> Result<(), Fault> {
    let build = || {
        let file = library.with_extension("cpp");
        std::fs::write(&file, source::cuda(&Program::ALL) + more)?;
        Command::new("c++")
            .args(["-std=c++17", "-O3", "-fno-strict-aliasing", "-Wall", "-Werror", "-shared", "-fPIC", "-o"])
            .args([library, &file])
            .output()
    };
    let output = build().map_err(|error| Fault::new(format!("cannot run the C++ compiler: {error}")))?;
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}

static KERNELS: LazyLock<Result<Arc<Library>, Fault>> = LazyLock::new(|| {
    let folder = tempfile::tempdir().map_err(|error| Fault::new(error.to_string()))?;
    let path = folder.path().join("kernels.so");
    build("", &path)?;
    // SAFETY: the library is our own source, and has no initializers.
    unsafe { Library::new(&path) }.map(Arc::new).map_err(|error| Fault::new(error.to_string()))
});

/// The device, if there is a C++ compiler, with a capacity for each [`Program`].
pub fn find(capacities: [Footprint; 2]) -> Result<DiscoveredDevice, Fault> {
    find_faulty(capacities, Arc::new(|_| ()))
}

/// The state of a launch between two passes, which a test may corrupt.
pub struct LaunchState<'a> {
    /// How many passes have been run or skipped.
    pub done: usize,
    /// The next pass. Setting it to `None` skips it.
    pub next: Option<Pass>,
    /// Input, scratch and output, cut to the launch's footprint.
    pub buffers: [&'a mut [u32]; 3],
}

/// A hook that is called before each pass, and after the last.
pub type FaultInjector = Arc<dyn Fn(&mut LaunchState<'_>) + Send + Sync>;

/// Like [`find`], with a hook that injects faults.
pub fn find_faulty(capacities: [Footprint; 2], inject: FaultInjector) -> Result<DiscoveredDevice, Fault> {
    let kernels = KERNELS.clone()?;
    Ok(DiscoveredDevice {
        id: "host".into(),
        name: "the CUDA source on the CPU".into(),
        driver: "c++".into(),
        vendor: 0,
        software: true,
        open: Box::new(move || Ok(Box::new(Host { kernels: kernels.clone(), capacities, inject: inject.clone() }))),
    })
}

#[derive(Clone)]
struct Host {
    kernels: Arc<Library>,
    capacities: [Footprint; 2],
    inject: FaultInjector,
}

struct HostSlot {
    host: Host,
    input: Aligned,
    scratch: Aligned,
    output: Aligned,
}

/// The kernels read up to four words in one access.
type Aligned = Vec<u128>;

/// The initial value of every word. The margin after each buffer must still hold it after a launch.
const POISON: u32 = 0xA5C3_96F1;
const MARGIN: usize = 4096;

fn poisoned(words: usize) -> Aligned {
    vec![bytemuck::cast([POISON; 4]); (words + MARGIN).div_ceil(4)]
}

impl Device for Host {
    fn features(&self) -> Features {
        Features { carryless_product: true }
    }

    fn capacity(&self, program: Program) -> Footprint {
        self.capacities[program as usize]
    }

    fn slot(&self, _: Program) -> Result<Box<dyn Slot>, Fault> {
        Ok(Box::new(HostSlot { host: self.clone(), input: Vec::new(), scratch: Vec::new(), output: Vec::new() }))
    }
}

impl Slot for HostSlot {
    fn reserve(&mut self, needed: Footprint) -> Result<(), Fault> {
        self.input = poisoned(needed.input);
        self.scratch = poisoned(needed.scratch);
        self.output = poisoned(needed.output);
        Ok(())
    }

    /// Always zero, so that each verdict launch and each proof gets newly poisoned buffers of exactly its size.
    fn allocated(&self) -> Footprint {
        Footprint::default()
    }

    fn input(&mut self) -> &mut [u32] {
        bytemuck::cast_slice_mut(&mut self.input)
    }

    fn run(&mut self, plan: &LaunchPlan) -> Result<Output, Fault> {
        type Entry = unsafe extern "C" fn(*const [u32; 4], *const u128, *mut u128, *mut u128);
        let Footprint { input: input_words, scratch: scratch_words, output: output_words, .. } = plan.footprint;
        bytemuck::cast_slice_mut(&mut self.output)[output_words..][..MARGIN].fill(POISON);
        for done in 0..=plan.passes.len() {
            let buffers =
                [(&mut self.input, input_words), (&mut self.scratch, scratch_words), (&mut self.output, output_words)];
            let buffers = buffers.map(|(buffer, words)| &mut bytemuck::cast_slice_mut(buffer)[..words]);
            let mut state = LaunchState { done, next: plan.passes.get(done).copied(), buffers };
            (self.host.inject)(&mut state);
            let Some(pass) = state.next else { continue };
            // SAFETY: that is the type that `KERNEL` declares, and a kernel stays within its plan's footprint.
            unsafe {
                let kernel =
                    self.host.kernels.get::<Entry>(pass.kernel).map_err(|error| Fault::new(error.to_string()))?;
                kernel(&pass.params, self.input.as_ptr(), self.scratch.as_mut_ptr(), self.output.as_mut_ptr());
            }
        }
        let (output, margin) = bytemuck::cast_slice::<_, u32>(&self.output).split_at(output_words);
        let mut margins = margin[..MARGIN].iter().chain(&bytemuck::cast_slice(&self.scratch)[scratch_words..]);
        assert!(margins.all(|&word| word == POISON), "a kernel wrote past its footprint");
        Ok(Output { words: output.to_vec(), secret: plan.secret })
    }
}
