//! JavaScript can pass only what is in the module's own memory.

use std::alloc::{Layout, alloc, dealloc};

/// The allocator takes no size of zero.
fn layout(bytes: usize) -> Option<Layout> {
    Layout::from_size_align(bytes.max(1), 8).ok()
}

/// Null if there is no room.
#[unsafe(no_mangle)]
extern "C" fn proofhouse_allocate(bytes: usize) -> *mut u8 {
    // SAFETY: the size is not zero.
    layout(bytes).map_or(std::ptr::null_mut(), |layout| unsafe { alloc(layout) })
}

/// # Safety
///
/// `proofhouse_allocate` gave this memory, for this many bytes.
#[unsafe(no_mangle)]
unsafe extern "C" fn proofhouse_release(memory: *mut u8, bytes: usize) {
    // SAFETY: the caller's promise.
    layout(bytes).into_iter().for_each(|layout| unsafe { dealloc(memory, layout) });
}
