//! What containers have allocated, from their real capacities.

use indexmap::IndexMap;

pub(crate) fn vec_bytes<T>(vec: &Vec<T>) -> usize {
    vec.capacity() * size_of::<T>()
}

/// An entry stores its hash; the table has an index and a control byte for each bucket.
pub(crate) fn map_bytes<K, V, S>(map: &IndexMap<K, V, S>) -> usize {
    let buckets = (map.capacity() * 8 / 7).next_power_of_two();
    map.capacity() * size_of::<(usize, K, V)>() + buckets * (size_of::<usize>() + 1)
}
