//! What is left of a run's limits.
//!
//! A host function may call into a program again. That *inner* run finds the meter of the *outer*
//! one through its thread, gets no more than that has left, and spends its fuel. If it meets a limit
//! of the outer run's, the outer run stops too, whatever the host function makes of the error.

use std::any::Any;
use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use inlayer_value::eval::{Fault, Outcome, Status};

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

/// What code has to check as it runs. A function is compiled for each mode that it is called in, so
/// that a run pays only for the checks that it has asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    Free,
    /// Whether it is cancelled.
    Polled,
    /// That, and its fuel.
    Fuelled,
}

impl Mode {
    pub(crate) const COUNT: usize = 3;

    #[inline]
    pub(crate) fn of(limits: RunLimits, is_cancellable: bool) -> Self {
        match limits.fuel {
            Some(_) => Self::Fuelled,
            None if is_cancellable => Self::Polled,
            None => Self::Free,
        }
    }
}

/// Native code has the address of this at all times.
#[repr(C)]
pub(crate) struct Meter<'a> {
    /// It comes first, so that the meter's address is also that of the status.
    pub(crate) status: Status,
    /// What is left, if there is a limit.
    pub(crate) fuel: Cell<u64>,
    /// How many more calls may nest. An engine writes it before it calls a host function.
    pub(crate) depth: Cell<usize>,
    /// What polled code reads. While it is set, that code must [`check`](Self::check).
    pub(crate) alarm: &'a AtomicBool,
    #[cfg(feature = "native")]
    pub(crate) native: NativeState,
    /// The limits that the run started with.
    pub(crate) limits: RunLimits,
    is_cancellable: bool,
    cancel: Option<&'a AtomicBool>,
    gauge: &'a Gauge,
    outer: Option<&'a Meter<'a>>,
    /// How many runs are in progress around it.
    level: usize,
}

/// The part of the meter that native code and its callees talk through.
#[cfg(feature = "native")]
#[derive(Default)]
#[repr(C)]
pub(crate) struct NativeState {
    /// A function that finds the stack pointer below this asks for more stack.
    pub(crate) stack_limit: Cell<usize>,
    /// The address of the slot that is being called.
    pub(crate) callee: Cell<usize>,
    /// The address of the arguments and results of that call that no register takes.
    pub(crate) overflow: Cell<usize>,
    /// The address of the [`Run`](super::Run).
    pub(crate) run: Cell<usize>,
    /// The service that a rare path asks for, and its arguments.
    pub(crate) request: [Cell<u64>; 4],
    pub(crate) segments: stack::Segments,
}

impl Meter<'_> {
    /// Does `run` with a meter for these `limits`, which inner runs find meanwhile.
    #[inline]
    pub(crate) fn during<T>(
        limits: RunLimits,
        cancel: Option<&AtomicBool>,
        gauge: &Gauge,
        state: &mut dyn Any,
        run: impl FnOnce(&Meter<'_>) -> T,
    ) -> T {
        static NEVER: AtomicBool = AtomicBool::new(false);
        static ALWAYS: AtomicBool = AtomicBool::new(true);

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
        let outer_alarm = outer.filter(|outer| outer.is_cancellable).map(|outer| outer.alarm);
        let meter = Meter {
            // SAFETY: the state is borrowed for as long as this function runs.
            status: unsafe { Status::new(state) },
            fuel: Cell::new(limits.fuel.unwrap_or(u64::MAX)),
            depth: Cell::new(limits.depth),
            // Code polls one flag. With two to watch, it has to look more closely each time.
            alarm: if cancel.and(outer_alarm).is_some() {
                &ALWAYS
            } else {
                cancel.or(outer_alarm).unwrap_or(&NEVER)
            },
            #[cfg(feature = "native")]
            native: NativeState::default(),
            limits,
            is_cancellable: cancel.or(outer_alarm).is_some(),
            cancel,
            gauge,
            outer,
            level: outer.map_or(0, |outer| outer.level + 1),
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
            depth: own.depth.min(self.depth.get()),
            heap_bytes: own.heap_bytes.min(self.heap_left()),
        }
    }

    #[inline]
    pub(crate) fn mode(&self) -> Mode {
        Mode::of(self.limits, self.is_cancellable)
    }

    #[inline]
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
        !stack::has_room_for_level(addresses, self.level)
    }

    /// Fails if the run has stopped, or was cancelled.
    #[inline]
    pub(crate) fn check(&self) -> Outcome<()> {
        if self.status.has_stopped() || self.alarm.load(Relaxed) {
            self.look_closely()
        } else {
            Ok(())
        }
    }

    #[cold]
    fn look_closely(&self) -> Outcome<()> {
        let fault = self.status.fault();
        fault.or_else(|| self.is_cancelled().then_some(Fault::Cancelled)).map_or(Ok(()), Err)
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
            Fault::Cancelled => outer.is_cancelled(),
            Fault::Fuel => self.limits.fuel == outer.fuel_left(),
            Fault::Depth => self.limits.depth == outer.depth.get() || self.is_too_deep(outer),
            Fault::Memory => self.limits.heap_bytes == outer.heap_left(),
            _ => false,
        };
        if is_outer_limit {
            outer.status.stop(fault.clone());
        }
    }
}
