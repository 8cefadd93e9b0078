//! Remembering that something was verified, and against which tables.
//!
//! The engines trust verification, so a stamp must never outlive what it says. Three rules see to
//! that:
//!
//! 1. A context has a [`Revision`] that no other has, not even its copy. It takes a new one at any
//!    change that could make a valid graph invalid, such as other limits or a dropped buffer.
//! 2. A table that only grows keeps the revision. That is safe because the verifier refuses an id
//!    that its table does not have yet.
//! 3. A [`Stamp`] lies beside its graph in [`Graphs`](crate::Graphs), which clears it before it
//!    lends the graph out to be edited. A graph that moves elsewhere leaves its stamp behind.

use std::num::NonZeroU64;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// One context, for as long as every graph that is valid in it stays so.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Revision(NonZeroU64);

impl Revision {
    pub(crate) fn fresh() -> Self {
        static TAKEN: AtomicU64 = AtomicU64::new(0);
        Self(NonZeroU64::MIN.saturating_add(TAKEN.fetch_add(1, Relaxed)))
    }
}

/// The revision that something was found valid in, if any. It is atomic because verifying takes
/// `&self`. What it speaks of cannot change meanwhile, so it needs no ordering.
#[derive(Default)]
pub(crate) struct Stamp(AtomicU64);

impl Stamp {
    #[inline]
    pub(crate) fn is_of(&self, revision: Revision) -> bool {
        self.0.load(Relaxed) == revision.0.get()
    }

    #[inline]
    pub(crate) fn set(&self, revision: Revision) {
        self.0.store(revision.0.get(), Relaxed);
    }

    #[inline]
    pub(crate) fn clear(&mut self) {
        *self = Self::default();
    }

    /// Makes a stamp of `old` one of `new`.
    #[inline]
    pub(crate) fn carry_over(&self, old: Revision, new: Revision) {
        if self.is_of(old) {
            self.set(new);
        }
    }
}

impl Clone for Stamp {
    fn clone(&self) -> Self {
        Self(AtomicU64::new(self.0.load(Relaxed)))
    }
}
