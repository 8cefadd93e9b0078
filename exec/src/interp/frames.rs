//! The interpreter's stack. Calls do not recurse: frames lie in one vector of words.

use inlayer_ir::Memory;
use inlayer_ir::eval::{Builtin, Fault, Outcome};

use crate::runtime::{Ref, Run};

/// The frames of the calls in progress.
#[derive(Default)]
pub(crate) struct CallStack {
    pub(super) words: Vec<u64>,
    pub(super) callers: Vec<Caller>,
}

pub(super) struct Caller {
    /// The instruction after the call, and the list of where its results go.
    pub(super) resume: u32,
    pub(super) results: u32,
    /// Where its frame starts.
    pub(super) base: usize,
}

impl CallStack {
    /// Gives back what a deep run left behind.
    #[inline]
    pub(crate) fn trim(&mut self, run: &Run<'_>) {
        if self.words.len() > 1 << 14 {
            *self = Self::default();
            run.store.gauge.stack.set(0);
        }
    }

    /// Makes the first `size` words usable. They count against the heap limit.
    #[inline]
    pub(super) fn reach(&mut self, size: usize, run: &Run<'_>) -> Outcome<()> {
        if size > self.words.len() {
            run.store.check_room(8 * size).map_err(|_| Fault::Depth)?;
            let words = size.max(self.words.len() * 3 / 2);
            // Calls so far have this many words each, and later ones are taken to be alike.
            let callers = (self.callers.len() + 1) * words / size - self.callers.len();
            (self
                .words
                .try_reserve_exact(words - self.words.len())
                .and_then(|()| self.callers.try_reserve_exact(callers)))
            .map_err(|_| Fault::Depth)?;
            self.words.resize(words, 0);
            run.store
                .gauge
                .stack
                .set((Memory::of_vec(&self.words) + Memory::of_vec(&self.callers)).committed);
        }
        Ok(())
    }
}

/// The words of one call. The assembler keeps every place below the frame's size.
#[derive(Clone, Copy)]
pub(super) struct Frame(pub(super) *mut u64);

impl Frame {
    #[inline(always)]
    pub(super) unsafe fn get(self, place: u32) -> u64 {
        // SAFETY: see the type.
        unsafe { self.0.add(place as usize).read() }
    }

    #[inline(always)]
    pub(super) unsafe fn set(self, place: u32, word: u64) {
        // SAFETY: see the type.
        unsafe { self.0.add(place as usize).write(word) }
    }

    /// The object in `object`, and the position in it that `index` holds, if that exists.
    #[inline(always)]
    pub(super) unsafe fn element(
        self,
        object: u32,
        index: u32,
        wraps: bool,
    ) -> Option<(Ref, usize)> {
        // SAFETY: see the type, and the runtime's invariant.
        let (object, index) = unsafe { (Ref::from_word(self.get(object)), self.get(index)) };
        let len = object.header().len;
        if (index as usize) < len {
            return Some((object, index as usize));
        }
        std::hint::cold_path();
        Some((object, Builtin::position(index as i64, len, wraps)?))
    }
}
