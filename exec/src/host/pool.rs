//! Watching the memory of many workers from any thread.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use inlayer_ir::Memory;
use rustc_hash::FxHashMap;

use super::Worker;
use crate::runtime::Gauge;
use crate::runtime::RunLimits;

/// A number that one worker has, and no other ever will.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct WorkerId(usize);

impl WorkerId {
    pub(super) fn fresh() -> Self {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

/// The worker is not one of the pool's, or has been dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("worker {} is closed, or is not of this pool", .0.0)]
pub struct UnknownWorker(pub WorkerId);

/// Workers whose memory can be read, also during their runs. Clones are the same pool.
#[derive(Clone, Default)]
pub struct WorkerPool(Arc<Mutex<FxHashMap<WorkerId, Arc<Gauge>>>>);

impl WorkerPool {
    /// A pool without workers.
    pub fn new() -> Self {
        Self::default()
    }

    fn lock(&self) -> MutexGuard<'_, FxHashMap<WorkerId, Arc<Gauge>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A new worker, which is in the pool until it is dropped.
    pub fn open(&self, limits: RunLimits) -> Worker {
        let mut worker = Worker::new(limits);
        self.lock().insert(worker.id(), worker.gauge.clone());
        worker.membership = Some(Membership(self.clone(), worker.id()));
        worker
    }

    /// What one worker holds.
    pub fn committed_memory_of(&self, worker: WorkerId) -> Result<Memory, UnknownWorker> {
        self.lock().get(&worker).map(|gauge| gauge.read()).ok_or(UnknownWorker(worker))
    }

    /// What all open workers hold. The code and buffers that they share belong to none of them; a
    /// [`MemoryReport`](crate::MemoryReport) adds those, once.
    pub fn committed_memory(&self) -> Memory {
        self.lock().values().map(|gauge| gauge.read()).sum()
    }
}

impl std::fmt::Debug for WorkerPool {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_set().entries(self.lock().keys()).finish()
    }
}

pub(crate) struct Membership(WorkerPool, WorkerId);

impl Drop for Membership {
    fn drop(&mut self) {
        self.0.lock().remove(&self.1);
    }
}
