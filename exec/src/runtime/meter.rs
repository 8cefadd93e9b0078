//! What is left of a run's limits.
//!
//! A host function may call into a program again. That *inner* run finds the meter of the *outer*
//! one through its thread, gets no more than that has left, and spends its fuel. If it meets a limit
//! of the outer run's, the outer run stops too, whatever the host function makes of the error.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use inlayer_ir::eval::{Fault, Outcome};

use super::{Gauge, stack};

/// How far one run may go. Passing a limit stops it with an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RunLimits {
    /// How many loop iterations and calls it may make. `None` costs nothing.
    pub fuel: Option<u64>,
    /// How deep calls may nest.
    pub depth: usize,
    /// How many bytes its objects may take, with the copies of them that Rust code gets.
    pub heap_bytes: usize,
}

impl Default for RunLimits {
    fn default() -> Self {
        Self { fuel: None, depth: 100_000, heap_bytes: u32::MAX as usize }
    }
}

thread_local!(static INNERMOST: Cell<*const Meter<'static>> = const { Cell::new(std::ptr::null()) });

pub(crate) struct Meter<'a> {
    /// What is left, if there is a limit.
    pub(crate) fuel: Cell<u64>,
    /// How many more calls may nest. An engine writes it before it calls a host function.
    pub(crate) depth: Cell<usize>,
    /// The limits that the run started with.
    pub(crate) limits: RunLimits,
    pub(crate) is_cancellable: bool,
    cancel: Option<&'a AtomicBool>,
    gauge: &'a Gauge,
    outer: Option<&'a Meter<'a>>,
    /// How many runs are in progress around it.
    level: usize,
    /// The limit of this run's that an inner run has met.
    met_inside: Cell<Option<Fault>>,
}

impl Meter<'_> {
    /// Does `run` with a meter for these `limits`, which inner runs find meanwhile.
    #[inline]
    pub(crate) fn during<T>(
        limits: RunLimits,
        cancel: Option<&AtomicBool>,
        gauge: &Gauge,
        run: impl FnOnce(&Meter<'_>) -> T,
    ) -> T {
        /// Unwinding must not leave a dead meter behind either.
        struct Restore(*const Meter<'static>);
        impl Drop for Restore {
            #[inline]
            fn drop(&mut self) {
                INNERMOST.set(self.0);
            }
        }

        let restore = Restore(INNERMOST.get());
        // SAFETY: it is null, or the meter of a call of this function that is further up the stack.
        let outer = unsafe { restore.0.as_ref() };
        let limits = outer.map_or(limits, |outer| outer.share(limits));
        let meter = Meter {
            fuel: Cell::new(limits.fuel.unwrap_or(u64::MAX)),
            depth: Cell::new(limits.depth),
            limits,
            is_cancellable: cancel.is_some() || outer.is_some_and(|outer| outer.is_cancellable),
            cancel,
            gauge,
            outer,
            level: outer.map_or(0, |outer| outer.level + 1),
            met_inside: Cell::new(None),
        };
        INNERMOST.set((&raw const meter).cast());
        let outcome = run(&meter);
        if let Some((outer, given)) = outer.zip(limits.fuel) {
            outer.fuel.set(outer.fuel.get() - (given - meter.fuel.get()));
        }
        outcome
    }

    /// The limits of an inner run that has `own`.
    #[cold]
    fn share(&self, own: RunLimits) -> RunLimits {
        RunLimits {
            fuel: own.fuel.into_iter().chain(self.fuel_left()).min(),
            depth: own.depth.min(self.depth.get().saturating_sub(1)),
            heap_bytes: own.heap_bytes.min(self.heap_left()),
        }
    }

    pub(crate) fn fuel_left(&self) -> Option<u64> {
        self.limits.fuel.map(|_| self.fuel.get())
    }

    fn heap_left(&self) -> usize {
        self.limits.heap_bytes.saturating_sub(self.gauge.live.get())
    }

    /// Fails if the run cannot even start.
    #[inline]
    pub(crate) fn check_start(&self) -> Outcome<()> {
        match self.outer {
            Some(outer) if self.is_too_deep(outer) => Err(Fault::Depth),
            Some(outer) => outer.check().and_then(|()| self.check()),
            None => self.check(),
        }
    }

    /// Meters lie on the stack, so their distance is what one more level takes of it.
    #[cold]
    fn is_too_deep(&self, outer: &Meter<'_>) -> bool {
        let addresses = [std::ptr::from_ref(self).addr(), std::ptr::from_ref(outer).addr()];
        outer.depth.get() == 0 || !stack::has_room_for_level(addresses, self.level)
    }

    /// Fails if the run was cancelled, or if an inner run has met one of its limits.
    #[inline]
    pub(crate) fn check(&self) -> Outcome<()> {
        if let Some(fault) = self.met_inside.take() {
            self.met_inside.set(Some(fault.clone()));
            return Err(fault);
        }
        if self.is_cancellable && self.is_cancelled() { Err(Fault::Cancelled) } else { Ok(()) }
    }

    fn is_cancelled(&self) -> bool {
        std::iter::successors(Some(self), |meter| meter.outer)
            .any(|meter| meter.cancel.is_some_and(|cancel| cancel.load(Relaxed)))
    }

    /// Notes that the run has stopped with `fault`.
    #[cold]
    pub(crate) fn note_stop(&self, fault: &Fault) {
        if let (Fault::Cancelled, Some(cancel)) = (fault, self.cancel) {
            cancel.store(false, Relaxed);
        }
        let Some(outer) = self.outer else { return };
        let is_outer_limit = match fault {
            Fault::Fuel => self.limits.fuel == outer.fuel_left(),
            Fault::Depth => self.limits.depth + 1 >= outer.depth.get() || self.is_too_deep(outer),
            Fault::Memory => self.limits.heap_bytes == outer.heap_left(),
            _ => false,
        };
        if is_outer_limit {
            outer.met_inside.set(Some(fault.clone()));
        }
    }
}
