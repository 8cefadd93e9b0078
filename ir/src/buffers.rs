//! The buffers of one module, under the numbers that its nodes know them by.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::attr::{Attr, Attrs};
use crate::buffer::{Buffer, Registration};
use crate::context::Context;
use crate::graph::{Graph, NodeRef};
use crate::limits::LimitError;
use crate::memory::Memory;
use crate::module::Module;
use crate::op_id::Op;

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

    pub(crate) fn committed_memory(&self) -> Memory {
        Memory::of_index_map(&self.by_number) + Memory::of_map(&self.numbers)
    }
}

impl Context {
    /// Registers `buffer`, and gives the attributes of a node of [`Op::BUFFER`] that stands for it.
    /// Such a node has the [type](Buffer::ty) of the buffer.
    pub fn add_buffer(&mut self, buffer: &Buffer) -> Result<Attrs, LimitError> {
        let registration = self.registry().buffers().register(buffer)?;
        Ok(self.adopt_buffer(registration))
    }

    pub(crate) fn adopt_buffer(&mut self, registration: Registration) -> Attrs {
        let number =
            self.buffers.numbers.get(&registration.id()).copied().unwrap_or(self.buffers.next);
        self.buffers.insert(number, registration);
        self.attrs.intern(&[("id".into(), Attr::Int(number))])
    }

    /// The buffer that `node` stands for, if it is a node of [`Op::BUFFER`].
    pub fn buffer(&self, node: NodeRef<'_>) -> Option<&Registration> {
        self.buffer_of(Some(node).filter(|node| node.op() == Op::BUFFER)?.attrs())
    }

    pub(crate) fn buffer_of(&self, attrs: Attrs) -> Option<&Registration> {
        self.buffers.by_number.get(&crate::attr::find_attr(self.attrs(attrs), "id")?.as_int()?)
    }

    /// The buffers that the module holds.
    pub fn buffers(&self) -> impl Iterator<Item = &Buffer> {
        self.buffers.by_number.values().flat_map(Registration::buffers)
    }

    /// Lets go of the buffers that fail `keep`.
    pub fn retain_buffers(&mut self, keep: impl Fn(&Registration) -> bool) {
        self.begin_revision();
        let BufferTable { by_number, numbers, .. } = &mut self.buffers;
        by_number.retain(|_, registration| keep(registration));
        numbers.retain(|_, number| by_number.contains_key(number));
    }
}

impl Module {
    /// Lets go of the buffers that no node uses. Pipelines and [`compact`](Self::compact) do this.
    pub fn release_unused_buffers(&mut self) {
        if !self.context.buffers.by_number.is_empty() {
            let nodes = self.graphs.iter().flat_map(Graph::nodes_in_any_order);
            let used: FxHashSet<u64> =
                nodes.filter_map(|node| self.context.buffer(node)).map(Registration::id).collect();
            let before = self.context.revision();
            self.context.retain_buffers(|registration| used.contains(&registration.id()));
            self.graphs.carry_stamps_over(before, self.context.revision());
        }
    }
}
