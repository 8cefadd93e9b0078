//! One node for each constant of a graph.

use inlayer_ir::{At, Attr, Attrs, EditError, NewNode, Node, Op, Type, TypeKind, Value};
use rustc_hash::FxHashMap;

use super::sweep::{Edited, Sweep};

#[derive(Default)]
pub(super) struct Pool(FxHashMap<(Op, Attrs, Type), Node>);

/// Whether two evaluations of this constant are the same in every way.
pub(super) fn is_poolable(attr: &Attr) -> bool {
    !attr.any(&|part| matches!(part, Attr::List(_) | Attr::Opaque(_)))
}

impl Sweep<'_> {
    /// The pool's node for `key`, moved up if `user` could not see it.
    fn pooled(&mut self, key: (Op, Attrs, Type), user: Node) -> Edited<Option<Value>> {
        let Some(known) = self
            .pool
            .0
            .get(&key)
            .and_then(|&known| self.graph.node(known).ok())
            .filter(|known| known.id() != user)
        else {
            return Ok(None);
        };
        let (node, value) = (known.id(), known.result(0).map(|value| value.id()));
        // A pooled node stands in the body, so only one later in the body is out of sight.
        let user = self.graph.node(user)?;
        if known.prev().is_some() && !known.dominates(user) {
            self.graph.move_node(node, At::Start(self.graph.body().id()))?;
        }
        Ok(value)
    }

    /// Merges a constant node into the pool, or makes it the pool's.
    pub(super) fn pool_constant(&mut self, node: Node) -> Edited<bool> {
        let view = self.graph.node(node)?;
        let result = view.result(0).ok_or(EditError::Arity)?;
        if !self.facts.context.constant(result).is_none_or(is_poolable) {
            return Ok(false);
        }
        let (key, is_nested) =
            ((view.op(), view.attrs(), result.ty()), view.block().owner().is_some());
        if let Some(value) = self.pooled(key, node)? {
            return self.replace_node(node, &[value]);
        } else if is_nested {
            self.graph.move_node(node, At::Start(self.graph.body().id()))?;
            self.progress.changed = true;
        }
        self.pool.0.insert(key, node);
        Ok(false)
    }

    /// A constant that `user` can see. A list is made in its place, since each run makes a new one.
    pub(super) fn constant(&mut self, attr: Attr, ty: Type, user: Node) -> Edited<Option<Value>> {
        let Ok(attrs) = self.facts.context.constant_attrs(attr) else { return Ok(None) };
        let (key, is_list) = ((Op::CONSTANT, attrs, ty), ty.kind() == TypeKind::List);
        if let Some(value) = self.pooled(key, user)? {
            return Ok(Some(value));
        }
        let at = if is_list { At::Before(user) } else { At::Start(self.graph.body().id()) };
        let location = self.graph.node(user)?.location();
        let node = self
            .graph
            .insert(at, NewNode::new(Op::CONSTANT, &[], &[ty]).attrs(attrs).location(location))?;
        self.pool.0.extend((!is_list).then_some((key, node)));
        Ok(self.graph.node(node)?.result(0).map(|value| value.id()))
    }

    pub(super) fn replace_by_constant(&mut self, node: Node, attr: Attr, ty: Type) -> Edited<bool> {
        self.constant(attr, ty, node)?.map_or(Ok(false), |value| self.replace_node(node, &[value]))
    }
}
