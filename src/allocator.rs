//! The allocator, and how long it keeps memory that has been freed.
#![allow(unsafe_code)]

use std::ffi::c_long;

use libmimalloc_sys::{mi_collect, mi_option_set_default, mi_option_t};

/// Checks are allocated on one thread and freed on another, which the system allocator is slow at.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// `mi_option_purge_delay` in `mimalloc.h`. The bindings do not name it, which is why their version is pinned.
const PURGE_DELAY: mi_option_t = 15;

/// A proof frees gigabytes that the next one needs, and a virtual machine can take as long to hand them out anew as the
/// proof takes. The allocator's own delay, a second, is over before a proof is.
const KEPT_MILLISECONDS: c_long = 60_000;

/// Keeps freed memory for a minute, unless `MIMALLOC_PURGE_DELAY` says otherwise.
///
/// # Safety
///
/// No other thread may be running.
pub unsafe fn keep_freed_memory() {
    // SAFETY: options are plain globals, and the caller rules out any other reader.
    unsafe { mi_option_set_default(PURGE_DELAY, KEPT_MILLISECONDS) }
}

/// Gives what has been freed back to the system now.
pub fn release_freed_memory() {
    // SAFETY: any thread may collect at any time, and no block in use is touched.
    unsafe { mi_collect(true) }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_option_is_the_one_whose_default_is_a_second() {
        // SAFETY: no test sets an option.
        let delay = unsafe { libmimalloc_sys::mi_option_get(super::PURGE_DELAY) };
        assert!(delay == 1000 || std::env::var_os("MIMALLOC_PURGE_DELAY").is_some());
    }
}
