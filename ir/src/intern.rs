//! An interner that threads share: reading takes no lock, and entries never move.

use std::hash::{BuildHasher, Hash};
use std::sync::{Mutex, MutexGuard, PoisonError};

use indexmap::IndexMap;
use indexmap::map::RawEntryApiV1;
use indexmap::map::raw_entry_v1::RawEntryMut;
use rustc_hash::FxBuildHasher;

use crate::memory::map_bytes;

pub(crate) struct Interner<T> {
    entries: boxcar::Vec<T>,
    /// Each key is an index into `entries`, filed under the hash of what it stands for.
    index: Mutex<IndexMap<u32, (), FxBuildHasher>>,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self { entries: boxcar::Vec::new(), index: Mutex::default() }
    }
}

impl<T> Interner<T> {
    fn lock(&self) -> MutexGuard<'_, IndexMap<u32, (), FxBuildHasher>> {
        // Append-only, so a panic elsewhere cannot have left it half changed.
        self.index.lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[inline]
    pub(crate) fn get(&self, id: u32) -> Option<&T> {
        self.entries.get(id as usize)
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
                self.entries.push(make(key, id));
                entry.insert_hashed_nocheck(hash, id, ());
                id
            }
        }
    }

    pub(crate) fn committed_bytes(&self, owned_by: impl Fn(&T) -> usize) -> usize {
        // The store doubles from 32 entries, and each entry has a flag beside it.
        let slots = (self.entries.count() + 32).next_power_of_two() - 32;
        let owned: usize = self.entries.iter().map(|(_, entry)| owned_by(entry)).sum();
        slots * size_of::<(T, bool)>() + owned + map_bytes(&self.lock())
    }
}

impl<T: Clone> Clone for Interner<T> {
    fn clone(&self) -> Self {
        let index = self.lock();
        Self { entries: self.entries.clone(), index: Mutex::new(index.clone()) }
    }
}
