//! Leaving the check of a call to run time.

use super::typing;
use crate::graph::{EditError, Graph, NodeRef};
use crate::module::Module;
use crate::ops::{DYNAMIC_ATTR, is_dynamic};

impl Module {
    /// A pass may put a known function in place of a plain `Function`, and so show that a call does
    /// not fit it. This marks such calls `dynamic`: they are checked if they run, as they were
    /// before.
    pub fn defer_unfit_calls(&mut self) -> Result<(), EditError> {
        let is_unfit = |node: &NodeRef<'_>| {
            !is_dynamic(self.context.attrs(node.attrs()))
                && self.context.is_call(*node)
                && typing::check_node(self, self.context.op(node.op()), *node).is_err()
        };
        let calls = self.graphs.iter().flat_map(Graph::references).filter(is_unfit);
        calls
            .map(|call| (call.graph().name(), call.id(), call.attrs()))
            .collect::<Vec<_>>()
            .into_iter()
            .try_for_each(|(name, call, attrs)| {
                let attrs = self.context.attrs.intern(
                    &[self.context.attrs(attrs), &[(DYNAMIC_ATTR.into(), true.into())]].concat(),
                );
                self.graphs.get_mut(name).ok_or(EditError::Stale)?.set_attrs(call, attrs)
            })
    }
}
