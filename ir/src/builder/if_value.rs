//! An `if` that gives a value.

use super::regions::{Arm, ConstructKind, Ending};
use super::{Builder, Built};
use crate::graph::{EditError, Value};
use crate::types::Type;

impl Builder<'_> {
    /// `if condition { then } else { otherwise }`, as a value. Its type is the join of the arms'.
    ///
    /// An arm may leave by `return_`, `break_`, `continue_` or `raise`. It then gives any value that
    /// is at hand, such as the condition, and the other arm decides the type.
    pub fn if_value(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self) -> Built<Value>,
        otherwise: impl FnOnce(&mut Self) -> Built<Value>,
    ) -> Built<Value> {
        self.begin_if(condition)?;
        let fill = |builder: &mut Self| {
            let first = then(builder)?;
            builder.begin_else_with(first)?;
            let second = otherwise(builder)?;
            builder.end_with(second)
        };
        // The `if` ends even if an arm fails, so that building can go on after it.
        fill(self).inspect_err(|_| _ = self.end())
    }

    /// As [`begin_else`](Self::begin_else), where the first arm gives `value` to
    /// [`end_with`](Self::end_with). An arm that has left may give `None`.
    pub fn begin_else_with(&mut self, value: impl Into<Option<Value>>) -> Built<()> {
        let construct = self.regions.innermost();
        if construct.kind != ConstructKind::If || construct.first_arm.is_some() {
            return Err(self.error("`else` has no `if` to belong to"));
        }
        let arm = self.arm_giving(value.into())?;
        self.switch_arms(arm)
    }

    /// Ends an `if` whose second arm gives `value`, and gives the value of the arm that ran. An arm
    /// that has left may give `None`.
    pub fn end_with(&mut self, value: impl Into<Option<Value>>) -> Built<Value> {
        let index = self.regions.all[self.regions.current].construct;
        let construct = &self.regions.constructs[index];
        let (Some(node), Some(first)) = (construct.node, construct.first_arm) else {
            return Err(self.error("there is no `if` with an `else` to give a value"));
        };
        let arms = [first, self.arm_giving(value.into())?];
        if arms.iter().any(|arm| arm.ending == Ending::Reached && arm.given.is_none()) {
            return Err(self.error("an arm of the `if` can end without giving a value"));
        }
        let ty = self.joined_type(arms);
        self.check_type(ty)?;

        self.end()?;
        let with_edges = arms.into_iter().filter(|arm| arm.ending != Ending::Exit);
        for (edge, arm) in with_edges.enumerate() {
            let value = match arm.given.filter(|_| arm.ending == Ending::Reached) {
                Some((value, _)) => value,
                None => self.uninitialized(self.regions.constructs[index].edges[edge].block, ty)?,
            };
            self.regions.constructs[index].edges[edge].yields.push(value);
        }
        Ok(self.graph.add_result(node, ty)?)
    }

    /// The current arm, if it were to end here.
    fn arm_giving(&self, value: Option<Value>) -> Built<Arm> {
        let ending = match (self.regions.exit, self.regions.is_reachable) {
            (Some(_), _) => Ending::Exit,
            (None, false) => Ending::Unreached,
            (None, true) => Ending::Reached,
        };
        let ty = value.map(|value| self.type_of(value)).transpose()?;
        Ok(Arm { ending, given: value.zip(ty) })
    }

    /// If neither arm is reached, their values still give a type to the dead code that follows.
    fn joined_type(&self, arms: [Arm; 2]) -> Type {
        let giving = || arms.iter().filter_map(|arm| Some((arm.ending, arm.given?.1)));
        let deciding = giving().map(|(ending, _)| ending).max();
        let types = giving().filter(|&(ending, _)| Some(ending) == deciding).map(|(_, ty)| ty);
        types.reduce(|a, b| self.types().join(a, b)).unwrap_or(Type::NONE)
    }

    /// Ends the first arm of the innermost `if`, and starts the second.
    fn switch_arms(&mut self, first: Arm) -> Built<()> {
        let node = self.regions.innermost().node.ok_or(EditError::Stale)?;
        let index = self.end_block(Vec::new())?;
        self.regions.constructs[index].first_arm = Some(first);
        self.regions.is_reachable = self.regions.constructs[index].entry.is_reachable;
        self.regions.open(index);
        self.block = self.graph.add_block(node)?;
        Ok(())
    }
}
