//! A worker's use of memory, where other threads can read it.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use inlayer_ir::Memory;

/// A number that one thread changes and any may read, at the cost of a plain one.
#[derive(Default)]
pub(crate) struct Reading(AtomicUsize);

impl Reading {
    #[inline]
    pub(crate) fn get(&self) -> usize {
        self.0.load(Relaxed)
    }

    #[inline]
    pub(crate) fn set(&self, bytes: usize) {
        self.0.store(bytes, Relaxed);
    }

    #[inline]
    pub(crate) fn change(&self, added: usize, removed: usize) {
        self.set(self.get() + added - removed);
    }
}

/// Aligned, so that the gauges of two workers never share a cache line.
#[derive(Default)]
#[repr(align(128))]
pub(crate) struct Gauge {
    /// The live objects, headers included.
    pub(crate) live: Reading,
    /// The slabs, and the elements that lie outside them.
    pub(crate) heap: Reading,
    /// The interpreter's frames.
    pub(crate) stack: Reading,
}

impl Gauge {
    pub(crate) fn read(&self) -> Memory {
        let (live, committed) = (self.live.get(), self.heap.get() + self.stack.get());
        // The readings are from slightly different moments.
        Memory::exactly(2 * size_of::<Self>()) + Memory { committed: committed.max(live), live }
    }
}
