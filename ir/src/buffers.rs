//! Adding buffers to a module, finding them from nodes, and letting them go.

use rustc_hash::FxHashSet;

use crate::attr::{Attr, Attrs};
use crate::buffer::{Buffer, Registration};
use crate::context::Context;
use crate::graph::{Graph, NodeRef};
use crate::limits::LimitError;
use crate::module::Module;
use crate::op_id::Op;

impl Context {
    /// Registers `buffer`, and gives the attributes of a node of [`Op::BUFFER`] that stands for it.
    /// Such a node has the [type](Buffer::ty) of the buffer.
    pub fn add_buffer(&mut self, buffer: &Buffer) -> Result<Attrs, LimitError> {
        let registration = self.registry().buffers().register(buffer)?;
        Ok(self.adopt_buffer(registration))
    }

    pub(crate) fn adopt_buffer(&mut self, registration: Registration) -> Attrs {
        let number = self.buffers.adopt(registration);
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
        self.buffers.retain(keep);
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
