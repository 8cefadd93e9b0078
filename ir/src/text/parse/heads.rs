//! What the middles of recent lines meant.
//!
//! From its result's name to its first operand, a node's line is mostly one that came before, such
//! as ` : int = aten::add(`. Recognising that text saves reading a type, a name and attributes, and
//! choosing an overload.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use crate::attr::Attrs;
use crate::op_id::Op;
use crate::ops::TypeList;
use crate::types::Type;

/// Enough for the distinct heads of a large model, and small enough for the processor's cache.
const MAX_SLOTS: usize = 1024;

/// The meaning of a node's line, apart from its values and its location.
#[derive(Clone)]
pub(super) struct Head<'t> {
    /// The text that means this, as `Cursor::up_to_value` gives it.
    pub(super) text: &'t [u8],
    /// Where in `text` the list of operands starts.
    pub(super) operands_at: usize,
    pub(super) result: Option<Type>,
    pub(super) name: &'t str,
    pub(super) op: Op,
    pub(super) attrs: Attrs,
    /// The operands for which `op` was chosen.
    pub(super) operand_types: TypeList,
}

/// A head takes the place of any other with the same hash, so the table never grows.
pub(super) struct Heads<'t>(Vec<Option<Head<'t>>>);

impl<'t> Heads<'t> {
    pub(super) fn new(text_length: usize) -> Self {
        Self(vec![None; (text_length / 256).next_power_of_two().min(MAX_SLOTS)])
    }

    #[inline]
    pub(super) fn slot_of(&self, text: &[u8]) -> usize {
        FxBuildHasher.hash_one(text) as usize & (self.0.len() - 1)
    }

    #[inline]
    pub(super) fn get(&self, slot: usize) -> Option<&Head<'t>> {
        self.0[slot].as_ref()
    }

    pub(super) fn insert(&mut self, head: Head<'t>) {
        let slot = self.slot_of(head.text);
        self.0[slot] = Some(head);
    }

    pub(super) fn clear(&mut self) {
        self.0.fill(None);
    }
}
