//! The standard ops. They are defined through the same API as anyone's.

mod aggregate;
mod list;
mod slice;
mod text;

pub use text::string_comparisons;

use super::{DefineError, Effects, OpDef, Registry, Typing};
use crate::eval::{Builtin, Evaluation, Prim};
use crate::op_id::{DefinedOp, Op};

pub(super) fn register(registry: &mut Registry) -> Result<(), DefineError> {
    let prims: Vec<Prim> = Prim::all().collect();
    registry.ops.reserve(prims.len());
    registry.prims.reserve(prims.len());
    for prim in prims {
        let op = registry.add(OpDef::of_prim(prim))?;
        registry.prims.insert(prim, op.id());
    }
    aggregate::register(registry)?;
    list::register(registry)?;
    slice::register(registry)?;
    text::register(registry)
}

impl Registry {
    /// The standard op of `prim`, if the instruction exists.
    #[inline]
    pub fn prim(&self, prim: Prim) -> Option<Op> {
        self.prims.get(&prim).copied()
    }

    /// The standard op that is `builtin`, or else the first that was defined as it.
    pub fn builtin(&self, builtin: Builtin) -> Option<Op> {
        let is_builtin = |def: &OpDef| matches!(def.evaluation(), Some(Evaluation::Builtin(own)) if *own == builtin);
        self.ops().position(is_builtin).map(|index| Op::new(index, false))
    }

    /// An op that is just `prim`, of the dialect that `like` belongs to.
    pub fn prim_like(&self, prim: Prim, like: Op) -> Option<Op> {
        let like = self.ops.by_index.get(like.index())?;
        if let Typing::Prim(_) = like.typing {
            return self.prim(prim);
        }
        let namespace = |def: &'_ OpDef| def.name().split("::").next().map(str::to_owned);
        let wanted = namespace(like);
        let is_prim = |def: &OpDef| matches!(def.evaluation(), Some(Evaluation::Formula(formula)) if formula.as_prim() == Some(prim));
        self.ops()
            .position(|def| is_prim(def) && namespace(def) == wanted)
            .map(|index| Op::new(index, false))
    }

    /// Adds the op that `schema` describes.
    pub fn define_op(
        &mut self,
        schema: &str,
        effects: Effects,
        evaluation: impl Into<Evaluation>,
    ) -> Result<DefinedOp, DefineError> {
        self.define(
            OpDef::from(self.schema(schema)?).with_effects(effects).evaluated_by(evaluation),
        )
    }
}
