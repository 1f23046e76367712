//! NVIDIA's GPUs, through the driver's own API. The kernels are compiled for each device when first wanted.
#![allow(unsafe_code)]

#[cfg(feature = "host-cuda")]
pub mod host;
pub mod nvrtc;
mod pinned;

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use cudarc::driver::{
    CudaContext, CudaFunction, CudaSlice, CudaStream, DriverError, LaunchConfig, PushKernelArg, result, sys,
};
use zeroize::{Zeroize, Zeroizing};

use self::pinned::Pinned;
use crate::{Device, Fault, Footprint, Found, Plan, Program, SLOTS, Slot};

/// NVIDIA's PCI number.
pub const VENDOR: u32 = 0x10DE;

impl From<DriverError> for Fault {
    fn from(error: DriverError) -> Self {
        Self(format!("the CUDA driver reports {:?}", error.0))
    }
}

fn has_driver() -> bool {
    // SAFETY: this loads NVIDIA's own library by its name, and calls nothing in it.
    unsafe { sys::is_culib_present() }
}

/// Whether the driver sees a GPU, usable or not.
pub fn sees_a_device() -> bool {
    has_driver() && CudaContext::device_count().is_ok_and(|count| count > 0)
}

/// The devices, or what is missing.
pub fn find() -> Result<Vec<Found>, Fault> {
    if !has_driver() {
        let advice = "install the driver, or give the container `--gpus all`";
        return Err(Fault(format!("NVIDIA's driver library, libcuda, is not installed: {advice}")));
    }
    let (count, mut version) = (CudaContext::device_count()?, 0);
    // SAFETY: the driver writes one integer.
    unsafe { sys::cuDriverGetVersion(&raw mut version) }.result()?;
    let ((compiler, _), driver) = (nvrtc::version()?, version / 1000);
    if compiler > driver {
        return Err(Fault(format!(
            "NVRTC {compiler} builds code that a CUDA {driver} driver cannot load: \
             put NVRTC {driver} on the library path in its place"
        )));
    }
    let found = |ordinal: i32| {
        Ok(Found {
            id: format!("cuda:{ordinal}"),
            name: result::device::get_name(result::device::get(ordinal)?)?,
            driver: format!("CUDA {}.{}", version / 1000, version % 1000 / 10),
            vendor: VENDOR,
            software: false,
            open: Box::new(move || Ok(Box::new(Cuda::open(ordinal as usize, version)?))),
        })
    };
    (0..count).map(found).collect()
}

type Kernels = Arc<HashMap<&'static str, CudaFunction>>;

struct Cuda {
    context: Arc<CudaContext>,
    /// Such as 90, for `sm_90`.
    architecture: i32,
    words: usize,
    /// For each [`Program`].
    kernels: [OnceLock<Result<Kernels, Fault>>; 2],
}

impl Cuda {
    fn open(ordinal: usize, driver_version: i32) -> Result<Self, Fault> {
        let context = CudaContext::new(ordinal)?;
        // Waiting for a launch should not spin on a core that could be verifying. The call is new in CUDA 12.1.
        if driver_version >= 12_010 {
            context.set_blocking_synchronize()?;
        }
        // SAFETY: each buffer is used on its slot's stream alone, which is idle whenever the slot is.
        unsafe { context.disable_event_tracking() };
        let (major, minor) = context.compute_capability()?;
        let words = context.total_mem()? / 4;
        Ok(Self { context, architecture: 10 * major + minor, words, kernels: Default::default() })
    }

    fn compile(&self, program: Program) -> Result<Kernels, Fault> {
        let cubin = nvrtc::compile(program, &format!("sm_{}", self.architecture))?.cubin;
        let module = self.context.load_module(cudarc::nvrtc::Ptx::from_binary(cubin))?;
        let kernels = program.cuda_entry_points().into_iter().map(|name| Ok((name, module.load_function(name)?)));
        kernels.collect::<Result<_, Fault>>().map(Arc::new)
    }
}

impl Device for Cuda {
    fn proves_chips(&self) -> bool {
        true
    }

    /// Verdicts take at most a quarter of the device, and proofs five eighths.
    fn capacity(&self, program: Program) -> Footprint {
        /// The first with tensor cores that multiply bits.
        const PROVES_FROM: i32 = 80;
        match program {
            Program::Verdicts => {
                let scratch = (self.words / (6 * SLOTS)).min(1 << 28);
                let input = (scratch / 4).min(1 << 24);
                Footprint { input, scratch, output: input / 2, threads: 1 << 28 }
            }
            Program::Proofs if self.architecture < PROVES_FROM => Footprint::default(),
            Program::Proofs => {
                Footprint { input: 1 << 22, scratch: self.words / 8 * 5, output: 1 << 22, threads: 1 << 31 }
            }
        }
    }

    fn slot(&self, program: Program) -> Result<Box<dyn Slot>, Fault> {
        Ok(Box::new(CudaSlot {
            kernels: self.kernels[program as usize].get_or_init(|| self.compile(program)).clone()?,
            workgroup: program.workgroup(),
            capacity: self.capacity(program),
            stream: self.context.new_stream()?,
            buffers: None,
        }))
    }
}

struct CudaSlot {
    kernels: Kernels,
    workgroup: u32,
    capacity: Footprint,
    stream: Arc<CudaStream>,
    buffers: Option<Buffers>,
}

struct Buffers {
    size: Footprint,
    upload: Pinned,
    input: CudaSlice<u32>,
    scratch: CudaSlice<u32>,
    output: CudaSlice<u32>,
    download: Pinned,
}

impl CudaSlot {
    /// Queues the whole launch. The host's buffers are in use until the stream is synchronized.
    fn enqueue(&self, plan: &Plan, buffers: &mut Buffers) -> Result<(), Fault> {
        let (need, Buffers { upload, input, scratch, output, download, .. }) = (plan.footprint, buffers);
        self.stream.memcpy_htod(&upload.words()[..need.input], input)?;
        for pass in &plan.passes {
            let (grid_dim, block_dim) = ((pass.params[0].div_ceil(self.workgroup), 1, 1), (self.workgroup, 1, 1));
            let mut launch = self.stream.launch_builder(&self.kernels[pass.kernel]);
            launch.arg(&pass.params).arg(&*input).arg(&mut *scratch).arg(&mut *output);
            // SAFETY: these are the arguments that `KERNEL` declares, and a kernel stays within its plan's footprint.
            unsafe { launch.launch(LaunchConfig { grid_dim, block_dim, shared_mem_bytes: 0 }) }?;
        }
        Ok(self.stream.memcpy_dtoh(&output.slice(..need.output), &mut download.words()[..need.output])?)
    }

    fn enqueue_wipe(&self, need: Footprint, buffers: &mut Buffers) -> Result<(), Fault> {
        for (buffer, words) in
            [(&mut buffers.input, need.input), (&mut buffers.scratch, need.scratch), (&mut buffers.output, need.output)]
        {
            self.stream.memset_zeros(&mut buffer.slice_mut(..words.max(1)))?;
        }
        Ok(())
    }
}

impl Slot for CudaSlot {
    fn reserve(&mut self, room: Footprint) -> Result<(), Fault> {
        let before = self.buffers.as_ref().map(|buffers| buffers.size).unwrap_or_default();
        if !room.fits(before) {
            // Freed first, so that the old and the new never coexist.
            self.buffers = None;
            let size = room.rounded(before, self.capacity);
            let [input, scratch, output] =
                [size.input, size.scratch, size.output].map(|words| self.stream.alloc_zeros(words));
            let [upload, download] = [size.input, size.output].map(|words| Pinned::new(self.stream.context(), words));
            let (upload, input, scratch, output, download) = (upload?, input?, scratch?, output?, download?);
            self.buffers = Some(Buffers { size, upload, input, scratch, output, download });
        }
        Ok(())
    }

    fn input(&mut self) -> &mut [u32] {
        self.buffers.as_mut().map(|buffers| buffers.upload.words()).unwrap_or_default()
    }

    /// After an error the buffers are dropped, which wipes the pinned ones.
    fn run(&mut self, plan: &Plan) -> Result<Zeroizing<Vec<u32>>, Fault> {
        let (need, mut buffers) = (plan.footprint, self.buffers.take().expect("room was reserved"));
        // The wipe and the wait happen even after an error, as part of the launch may be queued.
        let queued = self.enqueue(plan, &mut buffers);
        let wiped = if plan.secret { self.enqueue_wipe(need, &mut buffers) } else { Ok(()) };
        queued.and(wiped).and(self.stream.synchronize().map_err(Fault::from))?;

        let output = Zeroizing::new(buffers.download.words()[..need.output].to_vec());
        if plan.secret {
            buffers.upload.words()[..need.input].zeroize();
            buffers.download.words()[..need.output].zeroize();
        }
        self.buffers = Some(buffers);
        Ok(output)
    }
}
