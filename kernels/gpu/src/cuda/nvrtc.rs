//! Compiling the kernels with NVRTC, which needs no GPU.

use std::ffi::{CStr, CString};

use cudarc::nvrtc::result::{self, NvrtcError};
use cudarc::nvrtc::sys;

use crate::{Fault, Program, source};

/// Machine code for one architecture. Unlike PTX, it loads on an older driver of the same major version.
pub struct Compiled {
    /// The code.
    pub cubin: Vec<u8>,
    /// What the compiler said, with each kernel's registers and spills.
    pub log: String,
}

impl From<NvrtcError> for Fault {
    fn from(error: NvrtcError) -> Self {
        Self(format!("NVRTC reports {:?}", error.0))
    }
}

/// NVRTC's major and minor version, or how to get it.
pub fn version() -> Result<(i32, i32), Fault> {
    // SAFETY: this loads NVIDIA's own library by its name, and calls nothing in it.
    if !unsafe { sys::is_culib_present() } {
        return Err(Fault(
            "NVRTC, libnvrtc, is not installed: install the CUDA toolkit, or `pip install nvidia-cuda-nvrtc` \
             (`nvidia-cuda-nvrtc-cu12` for a CUDA 12 driver), and put its lib folder on LD_LIBRARY_PATH"
                .into(),
        ));
    }
    let (mut major, mut minor) = (0, 0);
    // SAFETY: NVRTC writes two integers.
    unsafe { sys::nvrtcVersion(&raw mut major, &raw mut minor) }.result()?;
    Ok((major, minor))
}

/// Compiles a program for an architecture such as `sm_90`.
pub fn compile(program: Program, architecture: &str) -> Result<Compiled, Fault> {
    version()?;
    let source = CString::new(source::cuda(&[program])).expect("the source has no NUL");
    let options =
        [format!("--gpu-architecture={architecture}"), "--std=c++17".into(), "--ptxas-options=--verbose".into()];
    let program = result::create_program(&source, Some(c"proofhouse.cu"))?;
    // SAFETY: `program` and its source are alive until it is destroyed below, and the cubin's buffer has the size asked for.
    let compile = || unsafe {
        let compiled = result::compile_program(program, &options);
        let log = result::get_program_log(program)?;
        let log =
            CStr::from_bytes_until_nul(bytemuck::cast_slice(&log)).unwrap_or_default().to_string_lossy().into_owned();
        compiled.map_err(|error| Fault(format!("NVRTC cannot compile for {architecture}, {:?}: {log}", error.0)))?;
        let mut size = 0;
        sys::nvrtcGetCUBINSize(program, &raw mut size).result()?;
        let mut cubin = vec![0_u8; size];
        sys::nvrtcGetCUBIN(program, cubin.as_mut_ptr().cast()).result()?;
        Ok(Compiled { cubin, log })
    };
    let compiled = compile();
    // SAFETY: it is not used again.
    unsafe { result::destroy_program(program) }?;
    compiled
}
