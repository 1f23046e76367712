//! Page-locked host memory, which a device can copy to and from while it computes.

use std::sync::Arc;

use cudarc::driver::{CudaContext, PinnedHostSlice};

use crate::Fault;
use crate::device::wipe;

/// A page-locked buffer. cudarc calls the driver before each access, and that fails after a device fault. This type
/// keeps its own pointer, so that the buffer can always be wiped.
pub(super) struct Pinned {
    start: *mut u32,
    owner: PinnedHostSlice<u32>,
}

// SAFETY: `start` points into `owner`, which is `Send`, and is used only through `&mut self`.
unsafe impl Send for Pinned {}

impl Pinned {
    pub fn new(context: &Arc<CudaContext>, words: usize) -> Result<Self, Fault> {
        // SAFETY: the memory is zeroed before anything reads it. With no flags it is not write-combined, and so not slow to read.
        unsafe {
            let mut owner = context.alloc_pinned_with_flags::<u32>(words, 0)?;
            let start = owner.as_mut_ptr()?;
            start.write_bytes(0, words);
            Ok(Self { start, owner })
        }
    }

    /// The buffer. The slot calls this only to queue a copy, or while no copy is in progress.
    pub fn words(&mut self) -> &mut [u32] {
        // SAFETY: `owner` keeps this many initialized words alive at `start`, and nothing else reaches them.
        unsafe { std::slice::from_raw_parts_mut(self.start, self.owner.len()) }
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        wipe(self.words());
    }
}
