//! Compiling each function once, for as long as anyone uses it.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use inlayer_ir::{Fingerprint, Memory, Module};
use rustc_hash::FxHashMap;

use super::program::{Program, Shared};
use super::{CompileError, Engine};

type Key = Arc<(Engine, Fingerprint)>;
type Table = FxHashMap<Key, Weak<Shared>>;

/// The programs that are in use, by what they were compiled from. It keeps none of them alive: code
/// is freed with its last handle. Clones are the same cache, and threads can share it.
#[derive(Clone, Debug, Default)]
pub struct CodeCache(Arc<Mutex<Table>>);

impl CodeCache {
    /// An empty cache.
    pub fn new() -> Self {
        Self::default()
    }

    fn lock(&self) -> MutexGuard<'_, Table> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A program whose one entry is the graph `entry`. It is compiled only if no live program of
    /// this cache has the same engine and [`Fingerprint`], from this module or any other.
    pub fn compile(
        &self,
        module: &Module,
        entry: &str,
        engine: Engine,
    ) -> Result<Program, CompileError> {
        let key = (engine, module.fingerprint(entry)?);
        if let Some(compiled) = self.lock().get(&key).and_then(Weak::upgrade) {
            return Ok(Program(compiled));
        }
        // Without the lock, so that threads compile different functions at once.
        let (program, key) = (Program::of(module.extract(entry)?, engine)?, Arc::new(key));
        let mut table = self.lock();
        if let Some(compiled) = table.get(&key).and_then(Weak::upgrade) {
            return Ok(Program(compiled));
        }
        table.remove(&key);
        table.insert(key.clone(), Arc::downgrade(&program.0));
        program.0.cache_entry.get_or_init(|| CacheEntry { cache: self.clone(), key });
        Ok(program)
    }

    /// The number of live programs.
    pub fn len(&self) -> usize {
        self.lock().len()
    }

    /// Whether no program of it is live.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// What the live programs hold, without their buffers.
    pub fn committed_memory(&self) -> Memory {
        let table = self.lock();
        let (own, programs) = (
            Memory::of_map(&table),
            table.values().filter_map(Weak::upgrade).map(Program).collect::<Vec<_>>(),
        );
        // One of these may now be a last handle, whose drop takes the lock.
        drop(table);
        own + programs.iter().map(Program::committed_memory).sum()
    }
}

/// Takes a program out of its cache as it is dropped.
pub(crate) struct CacheEntry {
    cache: CodeCache,
    key: Key,
}

impl CacheEntry {
    pub(crate) fn committed_memory(&self) -> Memory {
        Memory::exactly(size_of_val(&*self.key)) + self.key.1.committed_memory()
    }
}

impl Drop for CacheEntry {
    fn drop(&mut self) {
        let mut table = self.cache.lock();
        // Another thread may have compiled the function again already.
        if table.get(&self.key).is_some_and(|program| program.strong_count() == 0) {
            table.remove(&self.key);
            let room = 2 * table.len();
            table.shrink_to(room);
        }
    }
}
