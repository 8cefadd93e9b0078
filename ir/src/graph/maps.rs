//! Dense side tables, for what an analysis knows about each node, block or value.

use std::ops::{Index, IndexMut};

use super::{Block, Epoch, Graph, Node, Value};

macro_rules! dense_map {
    ($(#[$doc:meta])* $map:ident, $key:ident, |$graph:ident| $sizes:expr, |$raw:ident| $slot:expr) => {
        $(#[$doc])*
        ///
        /// Every entry starts as the default, also those of things made after the map.
        ///
        /// # Panics
        ///
        /// Indexing panics on a handle of another graph.
        #[derive(Clone, Debug)]
        pub struct $map<T> {
            epoch: Epoch,
            arenas: [Vec<T>; 2],
            default: T,
        }

        impl<T: Clone + Default> $map<T> {
            /// A map for `graph`.
            pub fn new($graph: &Graph) -> Self {
                let [first, second] = $sizes;
                let arenas = [vec![T::default(); first], vec![T::default(); second]];
                Self { epoch: $graph.epoch, arenas, default: T::default() }
            }
        }

        impl<T: Default> $map<T> {
            /// A map for `graph` that allocates only as it is written, for one that may not be.
            pub fn unallocated(graph: &Graph) -> Self {
                Self { epoch: graph.epoch, arenas: Default::default(), default: T::default() }
            }
        }

        impl<T> $map<T> {
            #[inline]
            fn slot(&self, key: $key) -> (usize, usize) {
                assert!(key.epoch == self.epoch, "the handle belongs to another graph");
                let $raw = key.idx.0 as usize;
                $slot
            }
        }

        impl<T> Index<$key> for $map<T> {
            type Output = T;

            #[inline]
            fn index(&self, key: $key) -> &T {
                let (arena, slot) = self.slot(key);
                self.arenas[arena].get(slot).unwrap_or(&self.default)
            }
        }

        impl<T: Clone> IndexMut<$key> for $map<T> {
            #[inline]
            fn index_mut(&mut self, key: $key) -> &mut T {
                let (arena, slot) = self.slot(key);
                let arena = &mut self.arenas[arena];
                if slot >= arena.len() {
                    grow(arena, slot + 1, &self.default);
                }
                &mut arena[slot]
            }
        }
    };
}

#[cold]
fn grow<T: Clone>(arena: &mut Vec<T>, len: usize, default: &T) {
    arena.resize(len, default.clone());
}

dense_map! {
    /// A `T` for each node of one graph.
    NodeMap, Node, |graph| [graph.nodes.len(), 0], |raw| (0, raw)
}

dense_map! {
    /// A `T` for each block of one graph.
    BlockMap, Block, |graph| [if graph.blocks.len() > 1 { graph.blocks.len() } else { 0 }, 0], |raw| (0, raw)
}

dense_map! {
    /// A `T` for each value of one graph.
    ValueMap, Value, |graph| [graph.nodes.len(), graph.extra_values.len()], |raw| (raw & 1, raw >> 1)
}
