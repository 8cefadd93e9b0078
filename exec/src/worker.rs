//! One thread's execution state.

use std::any::Any;
use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use inlayer_ir::Memory;
use inlayer_ir::eval::{Datum, FromDatum, Outcome};
use smallvec::SmallVec;

use crate::engine::Stacks;
use crate::pool::{Membership, OwnId, WorkerId};
use crate::runtime::{Gauge, Meter, Run, Store};
use crate::{Program, RunError, RunLimits};

/// What runs functions on one thread: their limits, their heap and their stack. Between runs it
/// holds no object.
#[derive(Default)]
pub struct Worker {
    /// The limits of each run.
    pub limits: RunLimits,
    store: Store,
    stacks: Stacks,
    cancel: Option<Arc<AtomicBool>>,
    fuel_left: Option<u64>,
    swept_bytes: usize,
    id: OwnId,
    pub(crate) membership: Option<Membership>,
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

pub(crate) type Datums = SmallVec<[Datum; 8]>;

impl Worker {
    /// A worker with these limits.
    pub fn new(limits: RunLimits) -> Self {
        Self { limits, ..Self::default() }
    }

    /// What a [`WorkerPool`](crate::WorkerPool) knows it by.
    pub fn id(&self) -> WorkerId {
        self.id.0
    }

    /// What it holds. During a run, ask its [`WorkerPool`](crate::WorkerPool).
    pub fn committed_memory(&self) -> Memory {
        self.gauge().read()
    }

    pub(crate) fn gauge(&self) -> &Arc<Gauge> {
        &self.store.gauge
    }

    /// A way to cancel this worker's runs. From now on they are metered, as with fuel.
    pub fn canceller(&mut self) -> Canceller {
        Canceller(self.cancel.get_or_insert_default().clone())
    }

    /// The fuel that the last run did not spend.
    pub fn fuel_left(&self) -> Option<u64> {
        self.fuel_left
    }

    /// The bytes that were still live when the last run ended: those of cycles, or of a run that
    /// stopped.
    pub fn swept_bytes(&self) -> usize {
        self.swept_bytes
    }

    /// Lends `work` this thread's own worker. A run inside a host function gets another.
    #[inline]
    pub(crate) fn with_default<T>(work: impl FnOnce(&mut Self) -> T) -> T {
        thread_local!(static IDLE: Cell<Option<Box<Worker>>> = const { Cell::new(None) });
        let mut worker = IDLE.try_with(Cell::take).ok().flatten().unwrap_or_default();
        let outcome = work(&mut worker);
        let _ = IDLE.try_with(|idle| idle.set(Some(worker)));
        outcome
    }

    #[inline]
    pub(crate) fn call<'a, R: FromDatum>(
        &'a mut self,
        program: &'a Program,
        adapter: u32,
        state: Option<&'a mut dyn Any>,
        pass_args: impl for<'r> FnOnce(&mut Run<'r>, &mut Datums, &'r &'a ()) -> Outcome<()>,
    ) -> Result<R, Box<RunError>> {
        let gauge = self.store.gauge.clone();
        Meter::during(self.limits, self.cancel.as_deref(), &gauge, |meter| {
            self.store.limit = meter.limits.heap_bytes;
            let mut run =
                Run::new(program.lowered(), &mut self.store, meter, state.map(|state| state as _));
            let mut args = Datums::new();
            let outcome = (meter.check_start())
                .and_then(|()| pass_args(&mut run, &mut args, &&()))
                .and_then(|()| {
                    run.enter(&args, |run, tuple| {
                        program.execute(run, &mut self.stacks, adapter, tuple)
                    })
                })
                .and_then(|result| R::from_datum(result, &mut run))
                .map_err(|fault| run.error(fault));
            (self.fuel_left, self.swept_bytes) = run.finish();
            outcome
        })
    }
}

impl std::fmt::Debug for Worker {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Worker").field("limits", &self.limits).finish_non_exhaustive()
    }
}
