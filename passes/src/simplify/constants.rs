//! One node for each constant of a graph.

use inlayer_ir::{At, Attr, Attrs, EditError, NewNode, Node, Op, Type, TypeKind, Value};

use super::sweep::{Edited, Sweep};

/// Whether two evaluations of this constant are the same in every way.
pub(super) fn is_poolable(attr: &Attr) -> bool {
    !attr.any(&|part| matches!(part, Attr::List(_) | Attr::Opaque(_)))
}

impl Sweep<'_> {
    /// The pool's node for `key`, moved up if `user` could not see it.
    fn pooled(&mut self, key: (Op, Attrs, Type), user: Node) -> Edited<Option<Value>> {
        let Some(&(node, value)) = self.pool.get(&key) else { return Ok(None) };
        if !self.graph.node(node)?.dominates(self.graph.node(user)?) {
            self.graph.move_node(node, At::Start(self.graph.body().id()))?;
        }
        Ok(Some(value))
    }

    /// Merges a constant node into the pool, or makes it the pool's. The sweep has just come to it,
    /// so the pool's nodes, which stand in the body, lie behind it, and all of its users ahead.
    #[inline]
    pub(super) fn pool_constant(&mut self, node: Node) -> Edited<bool> {
        let view = self.graph.node(node)?;
        let result = view.result(0).ok_or(EditError::Arity)?;
        let (key, value) = ((view.op(), view.attrs(), result.ty()), result.id());
        if let Some(&(_, pooled)) = self.pool.get(&key) {
            self.progress.changed = true;
            self.graph.replace_uses(value, pooled)?;
            return self.graph.erase(node).map(|()| true);
        } else if self.facts.context.constant(result).is_none_or(is_poolable) {
            if view.block().owner().is_some() {
                self.graph.move_node(node, At::Start(self.graph.body().id()))?;
                self.progress.changed = true;
            }
            self.pool.insert(key, (node, value));
        }
        Ok(false)
    }

    /// A constant that `user` can see. A list is made in its place, since each run makes a new one,
    /// and is left to `cse`. It must stand for an interchangeable one.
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
        let value = self.graph.node(node)?.result(0).ok_or(EditError::Arity)?.id();
        if is_list {
            self.worklist.push(node);
        } else {
            self.pool.insert(key, (node, value));
        }
        Ok(Some(value))
    }

    pub(super) fn replace_by_constant(&mut self, node: Node, attr: Attr, ty: Type) -> Edited<bool> {
        self.constant(attr, ty, node)?.map_or(Ok(false), |value| self.replace_node(node, &[value]))
    }
}
