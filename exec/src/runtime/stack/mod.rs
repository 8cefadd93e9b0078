//! The machine stack: how much of it is left, and more of it for native code that recurses deeply.

#[cfg(feature = "native")]
mod segments;

use std::cell::{Cell, OnceCell};
use std::ops::Range;

#[cfg(feature = "native")]
pub(crate) use segments::Segments;

// The addresses of the segment that the thread is on, if it is on one.
thread_local!(static SEGMENT: Cell<Option<(usize, usize)>> = const { Cell::new(None) });

/// What is kept for the innermost run and its host functions, besides what a level is seen to take.
const RESERVE: usize = 128 << 10;
/// How deep runs may nest on a stack whose end is not known, such as a coroutine's.
const LEVELS_IF_UNKNOWN: usize = 32;

/// Whether a run may start inside `level` others. `own` and `outer` are addresses in its frame and
/// in that of the run around it.
pub(super) fn has_room_for_level([own, outer]: [usize; 2], level: usize) -> bool {
    match stack_at(own) {
        Some(stack) => {
            let level_bytes = if stack.contains(&outer) { outer.saturating_sub(own) } else { 0 };
            // A small thread has no such reserve to begin with.
            own - stack.start > 2 * level_bytes + RESERVE.min(stack.len() / 4)
        }
        None => level <= LEVELS_IF_UNKNOWN,
    }
}

/// The addresses of the stack that `address` lies in, if they are known.
fn stack_at(address: usize) -> Option<Range<usize>> {
    let segment = SEGMENT.get().map(|(start, end)| start..end);
    segment.into_iter().chain(thread_stack()).find(|stack| stack.contains(&address))
}

/// The addresses of the stack that the system gave this thread.
fn thread_stack() -> Option<Range<usize>> {
    thread_local!(static KNOWN: OnceCell<Option<Range<usize>>> = const { OnceCell::new() });
    KNOWN.with(|known| known.get_or_init(ask_the_system).clone())
}

#[cfg(target_os = "linux")]
fn ask_the_system() -> Option<Range<usize>> {
    let mut attributes = std::mem::MaybeUninit::uninit();
    let (mut start, mut size) = (std::ptr::null_mut(), 0);
    // SAFETY: the attributes are read and destroyed only once they have been filled in.
    let status = unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) != 0 {
            return None;
        }
        let status = libc::pthread_attr_getstack(attributes.as_ptr(), &mut start, &mut size);
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
        status
    };
    (status == 0).then(|| start.addr()..start.addr() + size)
}

#[cfg(not(target_os = "linux"))]
fn ask_the_system() -> Option<Range<usize>> {
    None
}
