//! Compiling the kernels with NVRTC, which needs no GPU.
//!
//! cudarc loads the first NVRTC that it finds, which may not suit the GPU or the driver. This module picks a version.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::fmt;
use std::ptr::{null, null_mut};
use std::sync::LazyLock;

use libloading::Library;

use crate::{Fault, Program, source};

/// Each major version, newest first, with the oldest architecture that it compiles for.
const MAJORS: [(i32, u32); 2] = [(13, 75), (12, 50)];

/// A loaded compiler. It is never unloaded.
pub struct Nvrtc {
    library: Library,
    version: Version,
}

/// A version of NVRTC, or the CUDA version that a driver supports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[expect(missing_docs, reason = "the usual meaning")]
pub struct Version {
    pub major: i32,
    pub minor: i32,
}

/// Machine code for one architecture. Unlike PTX, it loads on an older driver of the same major version.
pub struct Compiled {
    /// The code.
    pub cubin: Vec<u8>,
    /// The compiler's log, which lists each kernel's registers and spills.
    pub log: String,
}

type Handle = *mut c_void;

/// Calls a function of nvrtc.h, given the types of its arguments. Any status but zero is a fault.
macro_rules! call {
    ($library:expr, $name:ident($($argument:expr => $type:ty),*)) => {
        match $library.get::<unsafe extern "C" fn($($type),*) -> c_int>(stringify!($name)).map(|call| call($($argument),*)) {
            Ok(0) => Ok(()),
            Ok(status) => Err(Fault::new(format!("{} fails with status {status}", stringify!($name)))),
            Err(error) => Err(Fault::new(format!("NVRTC lacks {}: {error}", stringify!($name)))),
        }
    };
}

impl Version {
    /// The first NVRTC with the carry-less multiply instruction. `field.cu` tests for the same version.
    pub(crate) const CARRYLESS: Self = Self { major: 13, minor: 3 };
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

impl Nvrtc {
    /// The newest installed NVRTC that suits this architecture (such as 90, for `sm_90`) and driver. If there is none,
    /// the error says what to install.
    pub fn find(architecture: u32, driver: Option<Version>) -> Result<&'static Self, Fault> {
        static LOADED: LazyLock<[Option<Nvrtc>; 2]> = LazyLock::new(|| MAJORS.map(|(major, _)| Nvrtc::load(major)));
        let suits = |&(major, oldest): &(i32, u32)| architecture >= oldest && driver.is_none_or(|it| it.major >= major);
        let found = MAJORS.iter().zip(&*LOADED).filter(|(major, _)| suits(major)).find_map(|(_, nvrtc)| nvrtc.as_ref());
        found.ok_or_else(|| match MAJORS.into_iter().find(suits) {
            None => Fault::new("CUDA needs driver 525 or later, and a GPU of compute capability 5.0 or later"),
            Some((major, _)) => Fault::new(format!(
                "this GPU and driver need NVRTC {major}: install that CUDA toolkit, or `pip install nvidia-cuda-nvrtc{}`, \
                 and put the folder of libnvrtc.so.{major} on LD_LIBRARY_PATH",
                if major == 12 { "-cu12" } else { "" }
            )),
        })
    }

    fn load(major: i32) -> Option<Self> {
        let mut version = Version { major: 0, minor: 0 };
        // SAFETY: this is NVIDIA's own library, by its soname, and `nvrtcVersion` writes two integers.
        unsafe {
            let library = Library::new(format!("libnvrtc.so.{major}")).ok()?;
            call!(library, nvrtcVersion(&raw mut version.major => *mut c_int, &raw mut version.minor => *mut c_int))
                .ok()?;
            (version.major == major).then_some(Self { library, version })
        }
    }

    /// The compiler's version.
    pub fn version(&self) -> Version {
        self.version
    }

    /// Compiles a program for an architecture.
    pub fn compile(&self, program: Program, architecture: u32) -> Result<Compiled, Fault> {
        let [source, target] = [source::cuda(&[program]), format!("--gpu-architecture=sm_{architecture}")]
            .map(|text| CString::new(text).expect("it has no NUL"));
        let options = [&*target, c"--std=c++17", c"--ptxas-options=--verbose"].map(CStr::as_ptr);
        let library = &self.library;
        let mut handle = null_mut();
        // SAFETY: the types are those of nvrtc.h. The strings outlive the calls, each buffer has the size that NVRTC asked for,
        // and `handle` is used only until it is destroyed.
        unsafe {
            call!(library, nvrtcCreateProgram(
                &raw mut handle => *mut Handle, source.as_ptr() => *const c_char, c"proofhouse.cu".as_ptr() => *const c_char,
                0 => c_int, null() => *const *const c_char, null() => *const *const c_char
            ))?;
            let read = move || {
                let compiled = call!(library, nvrtcCompileProgram(
                    handle => Handle, options.len() as c_int => c_int, options.as_ptr() => *const *const c_char
                ));
                let mut size = 0;
                call!(library, nvrtcGetProgramLogSize(handle => Handle, &raw mut size => *mut usize))?;
                let mut log = vec![0; size];
                call!(library, nvrtcGetProgramLog(handle => Handle, log.as_mut_ptr() => *mut u8))?;
                let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy().into_owned();
                compiled.map_err(|_| {
                    Fault::new(format!("NVRTC {} cannot compile for sm_{architecture}: {log}", self.version))
                })?;
                call!(library, nvrtcGetCUBINSize(handle => Handle, &raw mut size => *mut usize))?;
                let mut cubin = vec![0; size];
                call!(library, nvrtcGetCUBIN(handle => Handle, cubin.as_mut_ptr() => *mut u8))?;
                Ok(Compiled { cubin, log })
            };
            let compiled = read();
            call!(library, nvrtcDestroyProgram(&raw mut handle => *mut Handle)).and(compiled)
        }
    }
}
