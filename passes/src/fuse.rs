//! The pass `fuse`.

use inlayer_ir::eval::{Builtin, Evaluation};
use inlayer_ir::{At, Graph, Module, NewNode, Node, NodeRef, OpDef, Value, ValueRef};
use rustc_hash::FxHashMap;

use crate::analysis::{Aliases, Facts};
use crate::{GraphPass, PassError, Session};

/// Turns a chain of list concatenations into one, which allocates once and copies each part once.
#[derive(Clone, Copy, Debug, Default)]
pub struct Fuse {
    leaves_dialect: bool,
}

impl Fuse {
    /// Also fuses a dialect's concatenations of two lists, into the standard op. The module may
    /// then no longer print as that dialect, so only the engines do this, to a copy.
    pub const ANY_DIALECT: Self = Self { leaves_dialect: true };

    /// Whether `module` has anything that might be fused.
    pub fn applies_to(self, module: &Module) -> bool {
        let is_concat = |node: NodeRef<'_>| self.takes(module.context.op(node.op()));
        module
            .graphs
            .iter()
            .flat_map(Graph::nodes_in_any_order)
            .any(|node| is_concat(node) && only_user(node).is_some_and(is_concat))
    }

    #[inline]
    fn takes(self, def: &OpDef) -> bool {
        matches!(def.evaluation(), Some(Evaluation::Builtin(Builtin::Concat)))
            && (self.leaves_dialect || def.schema().is_none())
    }

    /// The concatenation that each other one becomes part of, and the nodes that take in others.
    fn plan(self, graph: &Graph, facts: Facts<'_>) -> (FxHashMap<Node, Node>, Vec<Node>) {
        let is_concat = |node: &NodeRef<'_>| self.takes(facts.context.op(node.op()));
        let concats: Vec<_> = graph.body().all_nodes().filter(is_concat).collect();
        let (aliases, mut absorbed, mut roots) = (
            std::cell::LazyCell::new(|| Aliases::new(graph, facts)),
            FxHashMap::default(),
            Vec::new(),
        );
        for node in concats.into_iter().rev() {
            let Some(user) = only_user(node).filter(is_concat) else { continue };
            let root =
                absorbed.get(&user.id()).and_then(|&root| graph.node(root).ok()).unwrap_or(user);
            // The parts will be read later than they were.
            if !aliases.is_clobbered(node, facts.effects(node), node, root) {
                absorbed.insert(node.id(), root.id());
                roots.push(root.id());
            }
        }
        (absorbed, roots)
    }
}

fn only_user(node: NodeRef<'_>) -> Option<NodeRef<'_>> {
    let mut uses = node.result(0)?.uses();
    uses.next()
        .filter(|_| uses.next().is_none())?
        .node()
        .filter(|user| user.block() == node.block())
}

impl GraphPass for Fuse {
    fn name(&self) -> &str {
        "fuse"
    }

    fn run_on(
        &self,
        graph: &mut Graph,
        facts: Facts<'_>,
        session: &mut Session,
    ) -> Result<bool, PassError> {
        let (absorbed, roots) = self.plan(graph, facts);
        let Some(concat) =
            roots.first().and_then(|_| facts.context.registry().builtin(Builtin::Concat))
        else {
            return Ok(false);
        };
        for root in roots {
            let Ok(view) = graph.node(root) else { continue };
            let (mut pending, mut parts, mut inner): (Vec<_>, Vec<Value>, Vec<Node>) =
                (view.operands().rev().collect(), Vec::new(), Vec::new());
            while let Some(value) = pending.pop() {
                match value.node().filter(|node| absorbed.contains_key(&node.id())) {
                    Some(node) => {
                        inner.push(node.id());
                        pending.extend(node.operands().rev());
                    }
                    None => parts.push(value.id()),
                }
            }
            let (types, name): (Vec<_>, _) =
                (view.results().map(ValueRef::ty).collect(), view.result(0).map(ValueRef::name));
            let fused = graph.insert_value(
                At::Before(root),
                NewNode::new(concat, &parts, &types).location(view.location()),
            )?;
            graph.set_name(fused, name.unwrap_or_default())?;
            graph.replace_node(root, &[fused])?;
            inner.into_iter().try_for_each(|node| graph.erase(node))?;
        }
        session.count("fused", absorbed.len() as u64);
        Ok(true)
    }
}
