//! The state of one run: calling functions, and stopping.

use std::ops::ControlFlow;
use std::sync::atomic::Ordering::{Acquire, Release};

use inlayer_value::eval::{Fault, Outcome};
use inlayer_value::{Type, Types};

use super::object::Kind;
use super::{Code, Meter, Mode, Ref, Slot, Store};
use crate::abi::{Callable, Origin, OwnerSet, Site};

/// A program, as a run sees it.
pub(crate) trait Functions: Sync {
    /// The one slot of `callable`, which stays where it is for as long as the program lives.
    fn slot(&self, callable: Callable) -> &Slot;

    /// Gives the slot code for `mode`, unless it has some.
    fn compile<'s>(&self, slot: &'s Slot, mode: Mode) -> Outcome<&'s dyn Code>;
}

pub(crate) struct Run<'a> {
    pub(crate) meter: &'a Meter<'a>,
    pub(crate) store: &'a mut Store,
    pub(crate) types: &'a Types,
    functions: &'a dyn Functions,
    /// The program's engine may need no code of its own for each of the meter's modes.
    pub(crate) mode: Mode,
    /// The bytes that Rust code has charged, and that are live until its op returns.
    pub(super) charged: usize,
    /// The program has returned, so only the host will read its result.
    pub(crate) is_over: bool,
}

impl<'a> Run<'a> {
    #[inline]
    pub(crate) fn new(
        functions: &'a dyn Functions,
        types: &'a Types,
        store: &'a mut Store,
        meter: &'a Meter<'a>,
        mode: Mode,
    ) -> Self {
        store.limit = meter.limits.heap_bytes;
        Self { meter, store, types, functions, mode, charged: 0, is_over: false }
    }

    /// The code of `slot`, which is compiled now if it has none. `None` if the run has stopped.
    #[inline]
    pub(crate) fn code<'s>(&mut self, slot: &'s Slot) -> Option<&'s dyn Code> {
        slot.code(self.mode).or_else(|| self.compile(slot))
    }

    #[cold]
    fn compile<'s>(&mut self, slot: &'s Slot) -> Option<&'s dyn Code> {
        let code = self.meter.check().and_then(|()| self.functions.compile(slot, self.mode));
        code.map_err(|fault| self.meter.status.stop(fault)).ok()
    }

    /// Calls `slot` in whatever engine has compiled it.
    ///
    /// # Safety
    /// As for [`Code::call`].
    #[inline]
    pub(crate) unsafe fn call(&mut self, slot: &Slot, depth: usize, words: &mut [u64]) {
        if let Some(code) = self.code(slot) {
            // SAFETY: by the caller's promise.
            unsafe { code.call(self, slot, depth, words) };
        }
    }

    /// The slot that calls `function` as a `ty`, where that is not what its own slot takes. `None`
    /// if the run has stopped.
    #[inline(never)]
    pub(crate) fn bridge(&mut self, function: Ref, ty: Type) -> Option<&'a Slot> {
        if function.header().kind != Kind::Function {
            self.meter.status.stop(Fault::mismatch("a function"));
            return None;
        }
        // SAFETY: a function links to its slot, and slots live as long as their program.
        let (own, last) = unsafe {
            let own: &Slot = &*function.header().link.cast();
            (own, own.bridge.load(Acquire).as_ref())
        };
        last.filter(|last| last.ty == ty).or_else(|| {
            let bridge = self.functions.slot(Callable::Bridge { actual: own.ty, signature: ty });
            own.bridge.store(std::ptr::from_ref(bridge).cast_mut(), Release);
            Some(bridge)
        })
    }

    /// Notes that the run stops at `site`, which raises its own message unless a fault is known.
    /// What the function holds there is released, unless the fault is a limit: the end of the run
    /// sees to those.
    ///
    /// # Safety
    /// `owner` gives the head that each of the site's owners has.
    #[cold]
    pub(crate) unsafe fn unwind(&mut self, site: &Site, owner: impl Fn(u32) -> u64) {
        if !self.meter.status.has_stopped() {
            self.meter.status.stop(Fault::raised(site.message));
        }
        self.store.trace.extend(site.origin);
        if self.meter.status.with_fault(Fault::is_limit) == Some(false) {
            // SAFETY: by the caller's promise.
            unsafe { self.release_all(&site.held, &OwnerSet::default(), owner) };
        }
    }

    /// Releases the owners that are in `before`, and not in `after`.
    ///
    /// # Safety
    /// `owner` gives the head that each of them has a count of.
    pub(crate) unsafe fn release_all(
        &mut self,
        before: &OwnerSet,
        after: &OwnerSet,
        owner: impl Fn(u32) -> u64,
    ) {
        let _ = before.each_not_in(after, |index| {
            // SAFETY: by the caller's promise.
            unsafe { self.store.release(owner(index)) };
            ControlFlow::Continue(())
        });
    }

    /// The places that a stop has passed through, innermost first.
    pub(crate) fn take_trace(&mut self) -> Vec<Origin> {
        std::mem::take(&mut self.store.trace)
    }

    #[inline]
    pub(super) fn end_charges(&mut self) {
        if self.charged > 0 {
            self.store.gauge.live.change(0, std::mem::take(&mut self.charged));
        }
    }

    /// Frees all objects, and gives the bytes of those that counting had not freed.
    #[inline]
    pub(crate) fn finish(mut self) -> usize {
        self.release_roots(0);
        self.end_charges();
        self.store.clear()
    }
}
