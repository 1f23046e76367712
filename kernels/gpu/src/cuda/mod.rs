//! NVIDIA's GPUs, through the driver's own API. The kernels are compiled for each device when it is opened.
#![allow(unsafe_code)]

#[cfg(feature = "host-cuda")]
pub mod host;
pub mod nvrtc;

use std::collections::HashMap;
use std::sync::Arc;

use cudarc::driver::{
    CudaContext, CudaFunction, CudaSlice, CudaStream, DriverError, LaunchConfig, PinnedHostSlice, PushKernelArg,
    result, sys,
};
use zeroize::{Zeroize, Zeroizing};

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

/// The devices, or what is missing.
pub fn find() -> Result<Vec<Found>, Fault> {
    // SAFETY: this loads NVIDIA's own library by its name, and calls nothing in it.
    if !unsafe { sys::is_culib_present() } {
        return Err(Fault("NVIDIA's driver library, libcuda, is not installed: install the driver, or give the container `--gpus all`".into()));
    }
    let (count, mut version) = (CudaContext::device_count()?, 0);
    // SAFETY: the driver writes one integer.
    unsafe { sys::cuDriverGetVersion(&raw mut version) }.result()?;
    let found = |ordinal: i32| {
        Ok(Found {
            id: format!("cuda:{ordinal}"),
            name: result::device::get_name(result::device::get(ordinal)?)?,
            driver: format!("CUDA {}.{}", version / 1000, version % 1000 / 10),
            vendor: VENDOR,
            software: false,
            open: Box::new(move || Ok(Box::new(Cuda::open(ordinal as usize, version / 1000)?))),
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
    fn open(ordinal: usize, driver_major: i32) -> Result<Self, Fault> {
        let (compiler_major, _) = nvrtc::version()?;
        if compiler_major > driver_major {
            return Err(Fault(format!(
                "NVRTC {compiler_major} builds code that a CUDA {driver_major} driver cannot load: use NVRTC {driver_major}"
            )));
        }
        let context = CudaContext::new(ordinal)?;
        // Waiting for a launch should not spin on a core that could be verifying.
        context.set_blocking_synchronize()?;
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
    upload: Option<PinnedHostSlice<u32>>,
    buffers: Option<Buffers>,
}

struct Buffers {
    size: Footprint,
    input: CudaSlice<u32>,
    scratch: CudaSlice<u32>,
    output: CudaSlice<u32>,
    download: PinnedHostSlice<u32>,
}

impl CudaSlot {
    fn pinned(&self, words: usize) -> Result<PinnedHostSlice<u32>, Fault> {
        // SAFETY: the memory is zeroed before anything reads it. With no flags it is not write-combined, which is slow to read.
        unsafe {
            let mut pinned = self.cuda.context.alloc_pinned_with_flags::<u32>(words, 0)?;
            pinned.as_mut_ptr()?.write_bytes(0, words);
            Ok(pinned)
        }
    }

    fn buffers_for(&mut self, need: Footprint) -> Result<Buffers, Fault> {
        let size = match self.buffers.take() {
            Some(buffers) if need.fits(buffers.size) => return Ok(buffers),
            old => need.rounded(old.map(|old| old.size).unwrap_or_default(), self.cuda.capacity),
        };
        let [input, scratch, output] =
            [size.input, size.scratch, size.output].map(|words| self.stream.alloc_zeros(words));
        Ok(Buffers { size, input: input?, scratch: scratch?, output: output?, download: self.pinned(size.output)? })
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
        Ok(self.stream.memcpy_dtoh(&output.slice(..need.output), &mut download.as_mut_slice()?[..need.output])?)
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
    fn input(&mut self, words: usize) -> Result<&mut [u32], Fault> {
        let upload = match self.upload.take().filter(|upload| upload.len() >= words) {
            Some(upload) => upload,
            None => self.pinned(words.next_power_of_two())?,
        };
        Ok(&mut self.upload.insert(upload).as_mut_slice()?[..words])
    }

    fn run(&mut self, plan: &Plan) -> Result<Zeroizing<Vec<u32>>, Fault> {
        let (need, mut pinned) = (plan.footprint, self.upload.take().expect("the input was packed"));
        let upload = &mut pinned.as_mut_slice()?[..need.input];
        let output = self.buffers_for(need).and_then(|mut buffers| {
            // The wipe and the wait happen even after an error, as part of the launch may be queued.
            let queued = self.enqueue(plan, upload, &mut buffers);
            let wiped = if plan.secret { self.enqueue_wipe(need, &mut buffers) } else { Ok(()) };
            let finished = self.stream.synchronize();
            let download = &mut buffers.download.as_mut_slice()?[..need.output];
            let output = Zeroizing::new(download.to_vec());
            download.zeroize();
            self.buffers = Some(buffers);
            queued.and(wiped).and(Ok(finished?)).map(|()| output)
        });
        if plan.secret {
            upload.zeroize();
        }
        self.upload = Some(pinned);
        output
    }
}
