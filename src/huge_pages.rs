//! The command's allocator: the system's, asking for huge pages under large arenas.
//!
//! Page faults are two thirds of a large inlining on small pages. Allocators that use huge pages
//! throughout copy an arena to grow it, which raised the peak by half; glibc remaps it. An arena
//! too small for huge pages is faulted in by one call instead.

use std::alloc::{GlobalAlloc, Layout, System};

#[global_allocator]
static ALLOCATOR: HugePages = HugePages;

struct HugePages;

/// Advises on `block`, which must be null or a live allocation of `size` bytes from [`System`].
#[inline]
unsafe fn advise(block: *mut u8, size: usize) -> *mut u8 {
    if size < 128 << 10 || block.is_null() {
        return block;
    }
    // SAFETY: `System` allocates with malloc, the pages are the allocation's own, and neither
    // advice changes their contents.
    unsafe {
        let header = block.addr() % libc::sysconf(libc::_SC_PAGESIZE) as usize;
        let start = block.wrapping_sub(header).cast();
        if size >= 2 << 20 {
            // The whole mapping, since one that is split in parts could not be remapped.
            let length = header + libc::malloc_usable_size(block.cast());
            libc::madvise(start, length, libc::MADV_HUGEPAGE);
        }
        if size < 4 << 20 {
            libc::madvise(start, header + size, libc::MADV_POPULATE_WRITE);
        }
    }
    block
}

// SAFETY: every call goes to `System` with its own arguments, and gives `System`'s result.
unsafe impl GlobalAlloc for HugePages {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as for the impl.
        unsafe { advise(System.alloc(layout), layout.size()) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as for the impl.
        unsafe { advise(System.alloc_zeroed(layout), layout.size()) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as for the impl.
        unsafe { advise(System.realloc(block, layout, size), size) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as for the impl.
        unsafe { System.dealloc(block, layout) }
    }
}
