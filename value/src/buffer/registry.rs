//! Registering buffers once, and releasing them with their last user.
//!
//! The table goes by address. A registration holds its buffers and leaves the table before it lets
//! them go, so an address in the table is never that of a freed buffer.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use rustc_hash::FxHashMap;

use super::Buffer;
use crate::limits::LimitError;
use crate::memory::Memory;

/// The buffers that are in use. Clones are the same registry, and threads can share it.
#[derive(Clone, Default)]
pub struct BufferRegistry(Arc<Mutex<Table>>);

#[derive(Default)]
struct Table {
    slots: FxHashMap<Box<[usize]>, Weak<Entry>>,
    memory: Memory,
    budget: Option<usize>,
    last_id: u64,
}

/// One use of a registered buffer, or list of buffers. A clone is another use.
#[derive(Clone)]
pub struct Registration(Arc<Entry>);

struct Entry {
    id: u64,
    registry: BufferRegistry,
    buffers: Box<[Buffer]>,
    /// Of a list: the registration of each buffer, which other lists share.
    _parts: Vec<Registration>,
}

fn key(buffers: &[Buffer]) -> Box<[usize]> {
    buffers.iter().map(Buffer::address).collect()
}

/// What the registration of `buffers` adds. A list adds only its own records.
fn own_memory(buffers: &[Buffer]) -> Memory {
    let records = Memory::exactly(
        size_of::<(Entry, [usize; 2])>()
            + buffers.len() * size_of::<(usize, Buffer, Registration)>(),
    );
    if let [only] = buffers { records + only.committed_memory() } else { records }
}

impl BufferRegistry {
    fn lock(&self) -> MutexGuard<'_, Table> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The registration of `buffer`: the existing one, if it has a user. This takes constant time.
    pub fn register(&self, buffer: &Buffer) -> Result<Registration, LimitError> {
        self.register_all(std::slice::from_ref(buffer))
    }

    /// The registration of this list of buffers. Lists that overlap share their common buffers.
    pub fn register_all(&self, buffers: &[Buffer]) -> Result<Registration, LimitError> {
        let parts = if buffers.len() == 1 {
            Vec::new()
        } else {
            buffers.iter().map(|buffer| self.register(buffer)).collect::<Result<_, _>>()?
        };
        // Declared after `parts`, so that it is unlocked before they can be dropped.
        let (key, mut table) = (key(buffers), self.lock());
        match table.slots.get(&key).map(Weak::upgrade) {
            Some(Some(entry)) => return Ok(Registration(entry)),
            // Its last user is just leaving on another thread. The new entry inherits its account.
            Some(None) => {}
            None => {
                let memory = table.memory + own_memory(buffers);
                table
                    .budget
                    .filter(|&budget| memory.committed > budget)
                    .map_or(Ok(()), |budget| Err(LimitError::Bytes(budget)))?;
                table.memory = memory;
            }
        }
        table.last_id += 1;
        let entry = Arc::new(Entry {
            id: table.last_id,
            registry: self.clone(),
            buffers: buffers.into(),
            _parts: parts,
        });
        table.slots.insert(key, Arc::downgrade(&entry));
        Ok(Registration(entry))
    }

    /// Sets how many bytes the registered buffers may take. Past that, registering a new one fails.
    pub fn set_budget(&self, bytes: Option<usize>) {
        self.lock().budget = bytes;
    }

    /// The number of registered buffers and lists.
    pub fn len(&self) -> usize {
        self.lock().slots.len()
    }

    /// Whether nothing is registered.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// What the registered buffers take, each counted once. This takes constant time.
    pub fn committed_memory(&self) -> Memory {
        let table = self.lock();
        table.memory + Memory::of_map(&table.slots)
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        let (key, own, mut table) =
            (key(&self.buffers), own_memory(&self.buffers), self.registry.lock());
        if table.slots.get(&key).is_some_and(|slot| std::ptr::eq(slot.as_ptr(), self)) {
            table.slots.remove(&key);
            table.memory = Memory {
                committed: table.memory.committed - own.committed,
                live: table.memory.live - own.live,
            };
            let room = 2 * table.slots.len();
            table.slots.shrink_to(room);
        }
    }
}

impl Registration {
    /// A number that its registry gives to no other registration, ever.
    pub fn id(&self) -> u64 {
        self.0.id
    }

    /// What is registered.
    pub fn buffers(&self) -> &[Buffer] {
        &self.0.buffers
    }

    /// How many handles, lists, modules and programs use it.
    pub fn users(&self) -> usize {
        Arc::strong_count(&self.0)
    }
}

impl std::fmt::Debug for Registration {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Registration")
            .field("id", &self.id())
            .field("buffers", &self.buffers())
            .finish()
    }
}

impl std::fmt::Debug for BufferRegistry {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("BufferRegistry").field("len", &self.len()).finish_non_exhaustive()
    }
}
