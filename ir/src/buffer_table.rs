//! The buffers of one module, under the numbers that its nodes know them by.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::buffer::Registration;
use crate::memory::Memory;

#[derive(Clone, Default)]
pub(crate) struct BufferTable {
    pub(crate) by_number: IndexMap<i64, Registration, FxBuildHasher>,
    /// By the id of the registration.
    numbers: FxHashMap<u64, i64>,
    /// No number is given out twice, so a node that outlives its buffer is an error.
    next: i64,
}

impl BufferTable {
    pub(crate) fn insert(&mut self, number: i64, registration: Registration) {
        self.next = self.next.max(number + 1);
        self.numbers.insert(registration.id(), number);
        self.by_number.insert(number, registration);
    }

    /// The number of `registration`, which is added unless it is there.
    pub(crate) fn adopt(&mut self, registration: Registration) -> i64 {
        let number = self.numbers.get(&registration.id()).copied().unwrap_or(self.next);
        self.insert(number, registration);
        number
    }

    pub(crate) fn retain(&mut self, keep: impl Fn(&Registration) -> bool) {
        self.by_number.retain(|_, registration| keep(registration));
        self.numbers.retain(|_, number| self.by_number.contains_key(number));
    }

    pub(crate) fn committed_memory(&self) -> Memory {
        Memory::of_index_map(&self.by_number) + Memory::of_map(&self.numbers)
    }
}
