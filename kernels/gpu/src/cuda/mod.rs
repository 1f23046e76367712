//! NVIDIA's GPUs, through the driver's own API. The kernels are compiled for each device when it is opened.
#![allow(unsafe_code)]

#[cfg(feature = "host-cuda")]
pub mod host;
pub mod nvrtc;
mod pinned;

use std::collections::HashMap;
use std::sync::Arc;

use cudarc::driver::{
    CudaContext, CudaFunction, CudaSlice, CudaStream, DriverError, LaunchConfig, PushKernelArg, result, sys,
};
use zeroize::{Zeroize, Zeroizing};

use self::pinned::Pinned;
use crate::kernels::layout::WORKGROUP;
use crate::source::ENTRY_POINTS;
use crate::{Device, Fault, Footprint, Found, Plan, SLOTS, Slot};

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

#[derive(Clone)]
struct Cuda {
    context: Arc<CudaContext>,
    kernels: Arc<HashMap<&'static str, CudaFunction>>,
    capacity: Footprint,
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
        let cubin = nvrtc::compile(&format!("sm_{major}{minor}"))?.cubin;
        let module = context.load_module(cudarc::nvrtc::Ptx::from_binary(cubin))?;
        let kernels = ENTRY_POINTS
            .into_iter()
            .map(|name| Ok((name, module.load_function(name)?)))
            .collect::<Result<_, Fault>>()?;

        // All slots together take at most half of the device, and the host pins only the two smaller buffers.
        let scratch = (context.total_mem()? / 4 / (4 * SLOTS)).min(1 << 28);
        let capacity = Footprint { input: scratch / 2, scratch, output: scratch / 8, threads: 1 << 28 };
        Ok(Self { context, kernels: Arc::new(kernels), capacity })
    }
}

impl Device for Cuda {
    fn capacity(&self) -> Footprint {
        self.capacity
    }

    fn slot(&self) -> Result<Box<dyn Slot>, Fault> {
        Ok(Box::new(CudaSlot { cuda: self.clone(), stream: self.context.new_stream()?, upload: None, buffers: None }))
    }
}

struct CudaSlot {
    cuda: Cuda,
    stream: Arc<CudaStream>,
    upload: Option<Pinned>,
    buffers: Option<Buffers>,
}

struct Buffers {
    size: Footprint,
    input: CudaSlice<u32>,
    scratch: CudaSlice<u32>,
    output: CudaSlice<u32>,
    download: Pinned,
}

impl CudaSlot {
    fn buffers_for(&mut self, need: Footprint) -> Result<Buffers, Fault> {
        let size = match self.buffers.take() {
            Some(buffers) if need.fits(buffers.size) => return Ok(buffers),
            old => need.rounded(old.map(|old| old.size).unwrap_or_default(), self.cuda.capacity),
        };
        let [input, scratch, output] =
            [size.input, size.scratch, size.output].map(|words| self.stream.alloc_zeros(words));
        Ok(Buffers {
            size,
            input: input?,
            scratch: scratch?,
            output: output?,
            download: Pinned::new(&self.cuda.context, size.output)?,
        })
    }

    /// Queues the whole launch. The host's buffers are in use until the stream is synchronized.
    fn enqueue(&self, plan: &Plan, upload: &[u32], buffers: &mut Buffers) -> Result<(), Fault> {
        let (need, Buffers { input, scratch, output, download, .. }) = (plan.footprint, buffers);
        self.stream.memcpy_htod(upload, input)?;
        for pass in &plan.passes {
            let (grid_dim, block_dim) = ((pass.params[0].div_ceil(WORKGROUP as u32), 1, 1), (WORKGROUP as u32, 1, 1));
            let mut launch = self.stream.launch_builder(&self.cuda.kernels[pass.kernel]);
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
    fn reserve(&mut self, words: usize) -> Result<(), Fault> {
        if self.input().len() < words {
            self.upload = Some(Pinned::new(&self.cuda.context, words.next_power_of_two())?);
        }
        Ok(())
    }

    fn input(&mut self) -> &mut [u32] {
        self.upload.as_mut().map(Pinned::words).unwrap_or_default()
    }

    /// After an error the slot is dropped, which wipes its pinned memory.
    fn run(&mut self, plan: &Plan) -> Result<Zeroizing<Vec<u32>>, Fault> {
        let (need, mut upload) = (plan.footprint, self.upload.take().expect("the input was packed"));
        let mut buffers = self.buffers_for(need)?;
        // The wipe and the wait happen even after an error, as part of the launch may be queued.
        let queued = self.enqueue(plan, &upload.words()[..need.input], &mut buffers);
        let wiped = if plan.secret { self.enqueue_wipe(need, &mut buffers) } else { Ok(()) };
        queued.and(wiped).and(self.stream.synchronize().map_err(Fault::from))?;

        let output = Zeroizing::new(buffers.download.words()[..need.output].to_vec());
        if plan.secret {
            upload.words()[..need.input].zeroize();
            buffers.download.words()[..need.output].zeroize();
        }
        (self.upload, self.buffers) = (Some(upload), Some(buffers));
        Ok(output)
    }
}
