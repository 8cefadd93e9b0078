//! What takes the place of a value that is to go.

use std::iter::successors;

use inlayer_ir::eval::{Kind, Scalar};
use inlayer_ir::{
    At, Attr, Context, Graph, NewNode, NodeRef, Op, Type, TypeKind, Types, Value, ValueRef,
};

use super::chunk::Edited;

/// How many earlier values are looked at, so that a cut stays linear.
const LOOK_BACK: usize = 256;

/// The kind of value to prefer. Where there is none of it, another kind stands in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum StandIn {
    /// An operand of the value's node, or else the nearest value before it.
    Earlier,
    /// `1`, `true`, or what is empty.
    One,
    /// `0`, `false`, or what is empty.
    Zero,
}

impl StandIn {
    /// Replaces the uses of `value`, and tells whether none is left.
    pub(super) fn replace(
        self,
        context: &Context,
        graph: &mut Graph,
        value: Value,
    ) -> Edited<bool> {
        let (old, types) = (graph.value(value)?, context.types());
        if !old.is_used() {
            return Ok(true);
        }
        let (ty, start) = (old.ty(), At::Start(old.block().id()));
        let at = old.node().map_or(start, |node| At::Before(node.id()));
        let earlier = old.node().and_then(|node| earlier(types, node, ty));
        let new = match (earlier, self.constant(types, ty, 2)) {
            (Some(earlier), constant) if self == Self::Earlier || constant.is_none() => earlier,
            (_, Some(constant)) => {
                let (attrs, results) = (context.constant_attrs(constant)?, [ty]);
                graph.insert_value(at, NewNode::new(Op::CONSTANT, &[], &results).attrs(attrs))?
            }
            (_, None) => return Ok(false),
        };
        graph.replace_uses(value, new)?;
        Ok(true)
    }

    /// A value of `ty`, if it has literals whose tuples nest at most `depth` deep.
    fn constant(self, types: &Types, ty: Type, depth: usize) -> Option<Attr> {
        let is_one = self == Self::One;
        types.members(types.plain(ty)).find_map(|member| match (member, member.kind()) {
            (Type::NONE, _) => Some(Attr::None),
            _ if let Some(scalar) = Scalar::of(member) => Some(match scalar.kind() {
                Kind::Bool => Attr::Bool(is_one),
                Kind::Signed | Kind::Unsigned => Attr::Int(is_one.into()),
                Kind::Float => Attr::Float(is_one.into()),
            }),
            (Type::STR, _) => Some(Attr::Str("".into())),
            (_, TypeKind::List) => Some(Attr::List([].into())),
            (_, TypeKind::Tuple) => (types.args(member).iter())
                .map(|&field| self.constant(types, field, depth.checked_sub(1)?))
                .collect::<Option<_>>()
                .map(Attr::Tuple),
            _ => None,
        })
    }
}

/// A value of `ty` that `node` can see. Constants come last, since they carry no fault along.
fn earlier(types: &Types, node: NodeRef<'_>, ty: Type) -> Option<Value> {
    let before = successors(Some(node), |node| node.block().owner()).flat_map(|node| {
        let nodes = successors(node.prev(), |node| node.prev());
        nodes.flat_map(NodeRef::results).chain(node.block().params())
    });
    let is_constant = |value: &ValueRef<'_>| value.node().is_some_and(|n| n.op() == Op::CONSTANT);
    (node.operands().chain(before.take(LOOK_BACK)))
        .filter(|value| types.is_subtype(value.ty(), ty))
        .min_by_key(is_constant)
        .map(ValueRef::id)
}
