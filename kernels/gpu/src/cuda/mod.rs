//! NVIDIA's GPUs, through the CUDA driver API. A device's kernels are loaded or compiled on first use.
#![allow(unsafe_code)]

pub mod cubins;
#[cfg(any(test, feature = "host-cuda"))]
pub mod host;
pub mod nvrtc;
mod pinned;
mod slot;

use std::sync::Arc;

use cudarc::driver::sys::{CUdevice_attribute, CUresult};
use cudarc::driver::{CudaContext, DriverError, result, sys};
use parking_lot::Mutex;

use self::cubins::Target;
use self::nvrtc::{Nvrtc, Version};
use self::slot::{CudaSlot, Kernels};
use crate::{Device, DiscoveredDevice, Fault, FaultKind, Features, Footprint, Program, SLOTS, Slot};

/// NVIDIA's PCI vendor id.
pub const VENDOR: u32 = 0x10DE;

/// The oldest architecture that can prove. Proving needs tensor cores that multiply bit matrices.
pub const MIN_PROVING_ARCHITECTURE: u32 = 80;

impl From<DriverError> for Fault {
    fn from(DriverError(error): DriverError) -> Self {
        let kind = match error {
            CUresult::CUDA_ERROR_OUT_OF_MEMORY => FaultKind::OutOfMemory,
            // Of these, cuda.h says that the process must be relaunched or the context can no longer be used.
            CUresult::CUDA_ERROR_CONTAINED
            | CUresult::CUDA_ERROR_ILLEGAL_ADDRESS
            | CUresult::CUDA_ERROR_LAUNCH_TIMEOUT
            | CUresult::CUDA_ERROR_ASSERT
            | CUresult::CUDA_ERROR_HARDWARE_STACK_ERROR
            | CUresult::CUDA_ERROR_ILLEGAL_INSTRUCTION
            | CUresult::CUDA_ERROR_MISALIGNED_ADDRESS
            | CUresult::CUDA_ERROR_INVALID_ADDRESS_SPACE
            | CUresult::CUDA_ERROR_INVALID_PC
            | CUresult::CUDA_ERROR_LAUNCH_FAILED
            | CUresult::CUDA_ERROR_TENSOR_MEMORY_LEAK
            | CUresult::CUDA_ERROR_MPS_CLIENT_TERMINATED
            | CUresult::CUDA_ERROR_EXTERNAL_DEVICE => FaultKind::Permanent,
            _ => FaultKind::Recoverable,
        };
        Self { cause: format!("the CUDA driver reports {error:?}"), kind }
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

/// Lists the devices. If CUDA cannot be used, the error says what to install.
pub fn find() -> Result<Vec<DiscoveredDevice>, Fault> {
    if !has_driver() {
        let advice = "install the driver, or give the container `--gpus all`";
        return Err(Fault::new(format!("NVIDIA's driver library, libcuda, is not installed: {advice}")));
    }
    let count = CudaContext::device_count()?;
    let mut version = 0;
    // SAFETY: the driver writes one integer.
    unsafe { sys::cuDriverGetVersion(&raw mut version) }.result()?;
    let driver = Version { major: version / 1000, minor: version % 1000 / 10 };
    (0..count).map(|ordinal| describe(ordinal, driver)).collect()
}

fn describe(ordinal: i32, driver: Version) -> Result<DiscoveredDevice, Fault> {
    let device = result::device::get(ordinal)?;
    let [major, minor] = [
        CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
        CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
    ]
    // SAFETY: the driver has just given this device.
    .map(|attribute| unsafe { result::device::get_attribute(device, attribute) });
    let architecture = (10 * major? + minor?) as u32;

    // Report the compiler of the proving kernels where there are any, since their speed depends on it most.
    let program = if architecture < MIN_PROVING_ARCHITECTURE { Program::Verdicts } else { Program::Proofs };
    let stored = Target { program, architecture }.stored(driver).map(|cubin| cubin.compiler);
    let compiler = match Nvrtc::find(architecture, Some(driver)) {
        Ok(nvrtc) => nvrtc.version().max(stored.unwrap_or(nvrtc.version())),
        Err(missing) => stored.ok_or(missing)?,
    };
    Ok(DiscoveredDevice {
        id: format!("cuda:{ordinal}"),
        name: result::device::get_name(device)?,
        driver: format!("CUDA {driver}, kernels by NVRTC {compiler}"),
        vendor: VENDOR,
        software: false,
        open: Box::new(move || Ok(Box::new(Cuda::open(ordinal as usize, architecture, driver, compiler)?))),
    })
}

struct Cuda {
    context: Arc<CudaContext>,
    /// Such as 90, for `sm_90`.
    architecture: u32,
    driver: Version,
    compiler: Version,
    /// The free memory when the device was opened, in words.
    words: usize,
    /// For each [`Program`], once they are loaded.
    kernels: [Mutex<Option<Kernels>>; 2],
}

impl Cuda {
    fn open(ordinal: usize, architecture: u32, driver: Version, compiler: Version) -> Result<Self, Fault> {
        let context = CudaContext::new(ordinal)?;
        // A long wait should not spin on a core that could be verifying. The call is new in CUDA 12.1.
        if driver >= (Version { major: 12, minor: 1 }) {
            context.set_blocking_synchronize()?;
        }
        // SAFETY: each buffer is used on its slot's stream alone, which is idle whenever the slot is.
        unsafe { context.disable_event_tracking() };
        let (free_bytes, _) = context.mem_get_info()?;
        Ok(Self { context, architecture, driver, compiler, words: free_bytes / 4, kernels: Default::default() })
    }

    fn kernels(&self, program: Program) -> Result<Kernels, Fault> {
        let mut loaded = self.kernels[program as usize].lock();
        if let Some(kernels) = &*loaded {
            return Ok(kernels.clone());
        }
        let cubin = Target { program, architecture: self.architecture }.load(self.driver)?;
        let module = self.context.load_module(cudarc::nvrtc::Ptx::from_binary(cubin.code))?;
        let kernels = program.cuda_entry_points().into_iter().map(|name| Ok((name, module.load_function(name)?)));
        Ok(loaded.insert(Arc::new(kernels.collect::<Result<_, Fault>>()?)).clone())
    }
}

impl Device for Cuda {
    fn features(&self) -> Features {
        Features { carryless_product: self.compiler >= Version::CARRYLESS }
    }

    /// Of the memory that was free, verdicts take at most a quarter, and proofs five eighths.
    fn capacity(&self, program: Program) -> Footprint {
        match program {
            Program::Verdicts => {
                let scratch = (self.words / (6 * SLOTS)).min(1 << 26);
                let input = (scratch / 4).min(1 << 23);
                Footprint { input, scratch, output: input / 4, threads: 1 << 28 }
            }
            Program::Proofs if self.architecture < MIN_PROVING_ARCHITECTURE => Footprint::default(),
            Program::Proofs => {
                Footprint { input: 1 << 23, scratch: self.words / 8 * 5, output: 1 << 22, threads: 1 << 31 }
            }
        }
    }

    fn slot(&self, program: Program) -> Result<Box<dyn Slot>, Fault> {
        Ok(Box::new(CudaSlot::new(self.kernels(program)?, program, self.capacity(program), self.context.new_stream()?)))
    }
}
