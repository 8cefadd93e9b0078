//! Where parallel work runs. That is the host's to say.
//!
//! Nothing here outlives a call, and rayon's global pool is never started, so a host can set that
//! up later, or fork. No caller may hold a lock across [`Threads::map`]: while a pool's thread
//! waits, it runs the host's other jobs, which may want that lock.

use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use rayon::prelude::*;

/// How many nodes it takes to transform, or only to read, to repay starting a thread.
pub(crate) const NODES_TO_TRANSFORM: usize = 2000;
pub(crate) const NODES_TO_READ: usize = 20_000;

/// The threads that independent functions are optimised and compiled on. The outcome is the same
/// on any.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum Threads {
    /// The rayon pool that the caller runs in. Outside any, a large job starts up to a thread for
    /// each core, and ends them before it returns.
    #[default]
    Automatic,
    /// The calling thread alone.
    None,
    /// This pool.
    Pool(Arc<rayon::ThreadPool>),
}

impl Threads {
    /// Applies `work` to each of `items`, and gives the results in order. `shares` is how many
    /// threads the job would keep busy for long enough to repay starting them.
    pub fn map<T: Send, R: Send>(
        &self,
        items: Vec<T>,
        shares: usize,
        work: impl Fn(T) -> R + Send + Sync,
    ) -> Vec<R> {
        let shares = shares.min(items.len());
        match self {
            Self::Pool(pool) if shares > 1 => {
                pool.install(|| items.into_par_iter().map(work).collect())
            }
            Self::Automatic if shares > 1 && rayon::current_thread_index().is_some() => {
                items.into_par_iter().map(work).collect()
            }
            Self::Automatic if shares > 1 => on_new_threads(items, shares.min(cores()), work),
            _ => items.into_iter().map(work).collect(),
        }
    }
}

/// Asking takes several system calls, so the answer is kept.
fn cores() -> usize {
    static CORES: AtomicUsize = AtomicUsize::new(0);
    if CORES.load(Relaxed) == 0 {
        CORES.store(std::thread::available_parallelism().map_or(1, NonZero::get), Relaxed);
    }
    CORES.load(Relaxed)
}

/// The calling thread is one of the `count`, and does the share of any that the system refuses.
fn on_new_threads<T: Send, R: Send>(
    items: Vec<T>,
    count: usize,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let mut slots: Vec<_> = items.into_iter().map(|item| (Some(item), None)).collect();
    let batch = slots.len().div_ceil(16 * count);
    let batches = Mutex::new(slots.chunks_mut(batch));
    let next_batch = || batches.lock().unwrap_or_else(PoisonError::into_inner).next();
    let take_part = || {
        for (item, result) in std::iter::from_fn(next_batch).flatten() {
            *result = item.take().map(&work);
        }
    };
    std::thread::scope(|scope| {
        let spawn = |_| std::thread::Builder::new().spawn_scoped(scope, take_part).ok();
        let helpers: Vec<_> = (1..count).map_while(spawn).collect();
        take_part();
        // Joining by hand waits for the threads themselves, and not only for their work.
        for helper in helpers {
            helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        }
    });
    slots.into_iter().filter_map(|(_, result)| result).collect()
}
