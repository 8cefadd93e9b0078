//! An interner that threads share: reading takes no lock, and entries never move.

use std::hash::{BuildHasher, Hash};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use indexmap::IndexMap;
use indexmap::map::RawEntryApiV1;
use indexmap::map::raw_entry_v1::RawEntryMut;
use rustc_hash::FxBuildHasher;

use crate::memory::Memory;

pub(crate) struct Interner<T> {
    entries: boxcar::Vec<T>,
    /// Each key is an index into `entries`, filed under the hash of what it stands for.
    index: Mutex<IndexMap<u32, (), FxBuildHasher>>,
    /// What the entries have allocated themselves.
    owned_bytes: AtomicUsize,
}

/// An entry that may have allocations of its own.
pub(crate) trait OwnsBytes {
    fn owned_bytes(&self) -> usize;
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self { entries: boxcar::Vec::new(), index: Mutex::default(), owned_bytes: 0.into() }
    }
}

impl<T: OwnsBytes> Interner<T> {
    fn lock(&self) -> MutexGuard<'_, IndexMap<u32, (), FxBuildHasher>> {
        // Append-only, so a panic elsewhere cannot have left it half changed.
        self.index.lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[inline]
    pub(crate) fn get(&self, id: u32) -> Option<&T> {
        self.entries.get(id as usize)
    }

    pub(crate) fn len(&self) -> u32 {
        self.entries.count() as u32
    }

    pub(crate) fn find<K: Hash>(&self, key: &K, is_key: impl Fn(&T) -> bool) -> Option<u32> {
        let hash = FxBuildHasher.hash_one(key);
        self.lock()
            .raw_entry_v1()
            .from_hash(hash, |&id| is_key(&self.entries[id as usize]))
            .map(|e| *e.0)
    }

    /// `make` gets the new entry's id, and must not use this interner.
    pub(crate) fn intern<K: Hash>(
        &self,
        key: K,
        is_key: impl Fn(&T, &K) -> bool,
        make: impl FnOnce(K, u32) -> T,
    ) -> u32 {
        let hash = FxBuildHasher.hash_one(&key);
        let mut index = self.lock();
        let id = index.len() as u32;
        match index
            .raw_entry_mut_v1()
            .from_hash(hash, |&id| is_key(&self.entries[id as usize], &key))
        {
            RawEntryMut::Occupied(entry) => *entry.key(),
            RawEntryMut::Vacant(entry) => {
                let made = make(key, id);
                self.owned_bytes.fetch_add(made.owned_bytes(), Relaxed);
                self.entries.push(made);
                entry.insert_hashed_nocheck(hash, id, ());
                id
            }
        }
    }

    pub(crate) fn committed_memory(&self) -> Memory {
        // The store doubles from 32 entries, one step early, and each entry has a flag beside it.
        let (count, size) = (self.entries.count(), size_of::<(T, bool)>());
        let slots = (count + count / 7 + 32).next_power_of_two() - 32;
        Memory { committed: slots * size, live: count * size }
            + Memory::exactly(self.owned_bytes.load(Relaxed))
            + Memory::of_index_map(&self.lock())
    }
}

impl<T: Clone + OwnsBytes> Clone for Interner<T> {
    fn clone(&self) -> Self {
        let index = self.lock();
        Self {
            entries: self.entries.clone(),
            index: Mutex::new(index.clone()),
            owned_bytes: self.owned_bytes.load(Relaxed).into(),
        }
    }
}
