//! Accounting for memory, from the real capacities of containers.

use std::collections::HashMap;
use std::iter::Sum;
use std::ops::{Add, AddAssign};

use indexmap::IndexMap;

/// How much memory something holds, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Memory {
    /// All that it has allocated.
    pub committed: usize,
    /// The part of that in use: without spare capacity, erased nodes and free objects.
    pub live: usize,
}

impl Memory {
    /// So many bytes, all in use.
    pub const fn exactly(bytes: usize) -> Self {
        Self { committed: bytes, live: bytes }
    }

    /// What a vector has allocated, without what its elements own.
    pub fn of_vec<T>(vec: &Vec<T>) -> Self {
        Self { committed: vec.capacity() * size_of::<T>(), live: size_of_val(&vec[..]) }
    }

    /// What a hash map has allocated, without what its entries own.
    pub fn of_map<K, V, S>(map: &HashMap<K, V, S>) -> Self {
        Self {
            committed: table_bytes::<(K, V)>(map.capacity()),
            live: map.len() * size_of::<(K, V)>(),
        }
    }

    /// The entries lie in a vector with their hashes, and the table has their indices.
    #[doc(hidden)]
    pub fn of_index_map<K, V, S>(map: &IndexMap<K, V, S>) -> Self {
        let entry = size_of::<(usize, K, V)>();
        Self {
            committed: map.capacity() * entry + table_bytes::<usize>(map.capacity()),
            live: map.len() * (entry + size_of::<usize>()),
        }
    }
}

/// A table is at most seven eighths full, and has a control byte for each bucket, and 16 more.
fn table_bytes<T>(capacity: usize) -> usize {
    if capacity == 0 {
        0
    } else {
        (capacity * 8 / 7).next_power_of_two().max(4) * (size_of::<T>() + 1) + 16
    }
}

impl Add for Memory {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { committed: self.committed + other.committed, live: self.live + other.live }
    }
}

impl AddAssign for Memory {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sum for Memory {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), Add::add)
    }
}
