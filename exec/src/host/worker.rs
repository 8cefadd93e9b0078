//! One thread's execution state.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use inlayer_ir::Memory;

use super::pool::{Membership, WorkerId};
use crate::runtime::{Gauge, Mode, RunLimits, Store};

/// What runs functions on one thread: their limits and their heap. Between runs it holds no object.
pub struct Worker {
    /// The limits of each run.
    pub limits: RunLimits,
    pub(super) store: Store,
    pub(super) gauge: Arc<Gauge>,
    pub(super) cancel: Option<Arc<AtomicBool>>,
    pub(super) last_run: LastRun,
    id: WorkerId,
    pub(super) membership: Option<Membership>,
}

#[derive(Default)]
pub(super) struct LastRun {
    pub(super) fuel_left: Option<u64>,
    pub(super) swept_bytes: usize,
}

impl Default for Worker {
    fn default() -> Self {
        Self::new(RunLimits::default())
    }
}

/// Stops a worker's run from another thread.
#[derive(Clone, Debug)]
pub struct Canceller(Arc<AtomicBool>);

impl Canceller {
    /// Stops the run in progress, as soon as the op that it is in has ended, or else the next run.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl Worker {
    /// A worker with these limits.
    pub fn new(limits: RunLimits) -> Self {
        let store = Store::default();
        Self {
            limits,
            gauge: store.gauge.clone(),
            store,
            cancel: None,
            last_run: LastRun::default(),
            id: WorkerId::fresh(),
            membership: None,
        }
    }

    /// What a [`WorkerPool`](crate::WorkerPool) knows it by.
    pub fn id(&self) -> WorkerId {
        self.id
    }

    /// What it holds. During a run, ask its [`WorkerPool`](crate::WorkerPool).
    pub fn committed_memory(&self) -> Memory {
        self.gauge.read()
    }

    pub(super) fn mode(&self) -> Mode {
        Mode::of(self.limits, self.cancel.is_some())
    }

    /// A way to cancel this worker's runs.
    pub fn canceller(&mut self) -> Canceller {
        Canceller(self.cancel.get_or_insert_default().clone())
    }

    /// The fuel that the last run did not spend.
    pub fn fuel_left(&self) -> Option<u64> {
        self.last_run.fuel_left
    }

    /// The bytes that were still live when the last run ended: those of cycles, or of a run that
    /// met a limit.
    pub fn swept_bytes(&self) -> usize {
        self.last_run.swept_bytes
    }

    /// Lends `work` this thread's own worker. A run inside a host function gets another.
    #[inline]
    pub(super) fn with_default<T>(work: impl FnOnce(&mut Self) -> T) -> T {
        thread_local!(static IDLE: Cell<Option<Box<Worker>>> = const { Cell::new(None) });
        let mut worker = IDLE.try_with(Cell::take).ok().flatten().unwrap_or_default();
        let outcome = work(&mut worker);
        let _ = IDLE.try_with(|idle| idle.set(Some(worker)));
        outcome
    }
}

impl std::fmt::Debug for Worker {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Worker").field("limits", &self.limits).finish_non_exhaustive()
    }
}
