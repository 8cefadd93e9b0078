//! The pool of executable memory that all programs share.
//!
//! A *chunk* is a file in memory that is mapped twice: once to write, and once to run. So a function
//! can be added beside others that are running, with no system call.
//!
//! A forked child shares those files with its parent, and neither knows which code the other still
//! runs. So a fork *closes* every chunk: nothing is written to it again, and each process unmaps it
//! when its own last function there is gone.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::FromRawFd;
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use memmap2::{Mmap, MmapMut};
use range_alloc::RangeAllocator;

const CHUNK_BYTES: usize = 1 << 20;
/// A cache line, which is more than any function's own alignment.
const ALIGNMENT: usize = 64;

struct Chunk {
    executable: Mmap,
    /// None once it is closed.
    writable: Option<MmapMut>,
    free: RangeAllocator<usize>,
}

/// The chunks, by the address at which they run.
type Chunks = BTreeMap<usize, Chunk>;

struct Pool {
    chunks: Chunks,
    /// The chunk that was last allocated from. It is kept even when it is empty.
    current: usize,
}

fn lock() -> MutexGuard<'static, Pool> {
    static POOL: Mutex<Pool> = Mutex::new(Pool { chunks: BTreeMap::new(), current: 0 });
    POOL.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Chunk {
    fn new(bytes: usize) -> io::Result<Self> {
        // SAFETY: the name is a C string, and a descriptor that the call gives is ours alone.
        let file = unsafe {
            match libc::memfd_create(c"inlayer-code".as_ptr(), libc::MFD_CLOEXEC) {
                ..0 => return Err(io::Error::last_os_error()),
                descriptor => File::from_raw_fd(descriptor),
            }
        };
        file.set_len(bytes as u64)?;
        // SAFETY: nothing else has the file, and only bytes that no code runs are ever written.
        let (writable, executable) =
            unsafe { (MmapMut::map_mut(&file)?, memmap2::MmapOptions::new().map_exec(&file)?) };
        Ok(Self { executable, writable: Some(writable), free: RangeAllocator::new(0..bytes) })
    }

    /// The addresses at which `code` now runs, if there is room for it.
    fn add(&mut self, code: &[u8]) -> Option<Range<usize>> {
        let writable = self.writable.as_mut()?;
        let range = self.free.allocate_range(code.len().next_multiple_of(ALIGNMENT)).ok()?;
        writable[range.start..][..code.len()].copy_from_slice(code);
        let start = self.executable.as_ptr().expose_provenance();
        Some(start + range.start..start + range.end)
    }
}

pub(in crate::native) struct Block {
    pub(super) addresses: Range<usize>,
}

impl Block {
    pub(super) fn new(code: &[u8]) -> io::Result<Self> {
        watch_for_forks();
        let pool = &mut *lock();
        let current = pool.current;
        if let Some(addresses) = pool.chunks.get_mut(&current).and_then(|chunk| chunk.add(code)) {
            return Ok(Self { addresses });
        }
        let found =
            pool.chunks.iter_mut().find_map(|(&start, chunk)| Some((start, chunk.add(code)?)));
        let (start, addresses) = match found {
            Some(found) => found,
            None => {
                let mut chunk = Chunk::new(code.len().next_multiple_of(CHUNK_BYTES))?;
                let addresses = chunk.add(code).ok_or(io::ErrorKind::OutOfMemory)?;
                pool.chunks.insert(addresses.start, chunk);
                (addresses.start, addresses)
            }
        };
        pool.current = start;
        pool.drop_if_unused(current);
        Ok(Self { addresses })
    }
}

impl Pool {
    fn drop_if_unused(&mut self, start: usize) {
        let is_worth_keeping = |chunk: &Chunk| {
            start == self.current
                && chunk.writable.is_some()
                && chunk.executable.len() == CHUNK_BYTES
        };
        if self
            .chunks
            .get(&start)
            .is_some_and(|chunk| chunk.free.is_empty() && !is_worth_keeping(chunk))
        {
            self.chunks.remove(&start);
        }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        let mut pool = lock();
        if let Some((&start, chunk)) = pool.chunks.range_mut(..=self.addresses.start).next_back() {
            chunk.free.free_range(self.addresses.start - start..self.addresses.end - start);
            pool.drop_if_unused(start);
        }
    }
}

/// The pool is locked across a fork, so that the child cannot find it locked by a thread that it
/// does not have.
fn watch_for_forks() {
    thread_local!(static HELD: RefCell<Option<MutexGuard<'static, Pool>>> = const { RefCell::new(None) });

    extern "C" fn before() {
        let mut pool = lock();
        pool.chunks.retain(|_, chunk| {
            chunk.writable = None;
            !chunk.free.is_empty()
        });
        let _ = HELD.try_with(|held| held.replace(Some(pool)));
    }

    extern "C" fn after() {
        let _ = HELD.try_with(RefCell::take);
    }

    static WATCHING: Once = Once::new();
    WATCHING.call_once(|| {
        // SAFETY: the handlers are plain functions, which live as long as the process.
        unsafe { libc::pthread_atfork(Some(before), Some(after), Some(after)) };
    });
}
