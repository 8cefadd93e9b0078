//! What this process really holds, by the allocator's count and by the kernel's.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::{Mutex, MutexGuard, PoisonError};

#[global_allocator]
static ALLOCATOR: Counting = Counting;

struct Counting;

// For each thread, so that the test harness does not disturb them.
thread_local! {
    static BYTES: Cell<isize> = const { Cell::new(0) };
    static CALLS: Cell<usize> = const { Cell::new(0) };
    static REQUESTED: Cell<usize> = const { Cell::new(0) };
}

fn count(added: usize, removed: usize) {
    BYTES.set(BYTES.get() + added as isize - removed as isize);
    CALLS.set(CALLS.get() + usize::from(added > 0));
    REQUESTED.set(REQUESTED.get() + added.saturating_sub(removed));
}

// SAFETY: every call goes to `System` with its own arguments, and gives `System`'s result.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size(), 0);
        // SAFETY: as for the impl.
        unsafe { System.alloc(layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(size, layout.size());
        // SAFETY: as for the impl.
        unsafe { System.realloc(block, layout, size) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        count(0, layout.size());
        // SAFETY: as for the impl.
        unsafe { System.dealloc(block, layout) }
    }
}

/// Resident memory is the whole process's, so the tests take turns.
pub(crate) fn alone() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    // glibc raises this threshold as large blocks are freed, and then keeps such blocks resident.
    // Setting it to its first value keeps a peak from depending on the order of the tests.
    // SAFETY: the call has no conditions.
    assert_eq!(unsafe { libc::mallopt(libc::M_MMAP_THRESHOLD, 128 << 10) }, 1);
    turn
}

/// The bytes that this thread has allocated and not freed.
pub(crate) fn allocated() -> isize {
    BYTES.get()
}

/// How often `work` allocates, and how many bytes in all.
pub(crate) fn allocations<T>(work: impl FnOnce() -> T) -> (usize, usize) {
    let before = (CALLS.get(), REQUESTED.get());
    work();
    (CALLS.get() - before.0, REQUESTED.get() - before.1)
}

/// A line of the process's status, such as `VmRSS`, in bytes.
pub(crate) fn status(field: &str) -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
    1024 * line.trim_matches(|c: char| !c.is_ascii_digit()).parse::<usize>().unwrap()
}

/// The most that was resident during `work`, beyond what was before.
pub(crate) fn peak<T>(work: impl FnOnce() -> T) -> (T, usize) {
    // Memory that earlier tests freed would otherwise be reused without being counted.
    // SAFETY: the call has no conditions.
    unsafe { libc::malloc_trim(0) };
    std::fs::write("/proc/self/clear_refs", "5").unwrap();
    let before = status("VmRSS");
    (work(), status("VmHWM").saturating_sub(before))
}
