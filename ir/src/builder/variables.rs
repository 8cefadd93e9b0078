//! Mutable variables, turned into SSA.
//!
//! A read in straight-line code is answered at once. Any other gets a placeholder, and is resolved
//! when the function is finished and all assignments are known: the last one before the read tells
//! which construct the value must come out of, and the next one which loop must carry it. So a
//! construct gains a result only if a read needs it, and a read costs O(log) at any depth.

use rustc_hash::FxHashMap;

use super::regions::{ConstructKind, Point};
use super::{Builder, Built, Operand};
use crate::graph::{At, Def, EditError, NewNode, Value};
use crate::location::Location;
use crate::op_id::Op;
use crate::symbol::{Name, Symbol};
use crate::types::Type;

/// A mutable variable of the function being built.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variable {
    index: u32,
    /// Tells the builder that made it from others.
    owner: crate::graph::Node,
}

struct VariableData {
    text: Symbol,
    name: Name,
    ty: Type,
    /// In the order of time. The declaration is the first, and may have no value.
    writes: Vec<(Point, Option<Value>)>,
    /// Its value as of the last read or write, and the region of that.
    known: Option<(Value, usize)>,
}

struct Read {
    variable: usize,
    point: Point,
    location: Location,
    value: Value,
}

#[derive(Default)]
pub(super) struct Variables {
    all: Vec<VariableData>,
    /// In the order of the placeholders. `value` is the placeholder until it is resolved.
    reads: Vec<Read>,
    /// For a construct and a variable, the loop's parameter (else the result again) and the result.
    merges: FxHashMap<(usize, usize), (Value, Value)>,
    /// The merges whose edges have yet to yield a value.
    unfed: Vec<(usize, usize)>,
    /// For each type, what a variable holds where control cannot reach.
    unreached: FxHashMap<Type, Value>,
}

impl Variables {
    pub(super) fn region_of_read(&self, index: usize) -> usize {
        self.reads[index].point.region
    }
}

impl Builder<'_> {
    /// Declares a variable with the type of its first value.
    pub fn variable(&mut self, name: &str, value: impl Into<Operand>) -> Built<Variable> {
        let value = self.operand(value.into())?;
        let variable = self.declare(name, self.type_of(value)?)?;
        self.set(variable, value).map(|()| variable)
    }

    /// Declares a variable, which must be assigned on every path to a read of it.
    pub fn declare(&mut self, name: &str, ty: Type) -> Built<Variable> {
        self.check_type(ty)?;
        let (context, writes) = (&mut self.module.context, vec![(self.regions.now(), None)]);
        self.variables.all.push(VariableData {
            text: context.intern(name),
            name: context.name(name),
            ty,
            writes,
            known: None,
        });
        Ok(Variable { index: self.variables.all.len() as u32 - 1, owner: self.placeholders })
    }

    /// Assigns to a variable.
    #[inline]
    pub fn set(&mut self, variable: Variable, value: impl Into<Operand>) -> Built<()> {
        let index = self.index_of(variable)?;
        let value = self.operand_as(value.into(), self.variables.all[index].ty)?;
        self.assign(index, value)
    }

    #[inline]
    fn assign(&mut self, index: usize, value: Value) -> Built<()> {
        let VariableData { text, name, ty, .. } = self.variables.all[index];
        self.expect(format_args!("the variable `{}`", self.module.context.text(text)), value, ty)?;
        let value = self.hide_signature(value, ty)?;
        let view = self.graph.value(value)?;
        // A read has the variable's type, even if the value's is narrower.
        let known = (view.ty() == ty).then_some((value, self.regions.current));
        if view.name() == Name::NONE {
            self.graph.set_name(value, name)?;
        }
        let (data, point) = (&mut self.variables.all[index], self.regions.now());
        // After a `continue` that turns out to need no exit, a dead write would reach the loop's
        // end.
        if point.is_reachable {
            data.writes.push((point, Some(value)));
        }
        data.known = known;
        Ok(())
    }

    /// A read becomes the value that was assigned, whose type may be narrower. Only a call minds
    /// that: one of a plain `Function` is checked when it runs, and need not fit a signature.
    #[inline]
    fn hide_signature(&mut self, value: Value, ty: Type) -> Built<Value> {
        let (types, actual) = (self.types(), self.graph.value(value)?.ty());
        let is_hidden =
            actual != ty && types.is_subtype(ty, Type::FUNCTION) && types.signature(ty).is_none();
        if is_hidden { self.cast(value, ty) } else { Ok(value) }
    }

    /// The current value of a variable.
    #[inline]
    pub fn get(&mut self, variable: Variable) -> Built<Value> {
        let index = self.index_of(variable)?;
        let (data, regions) = (&mut self.variables.all[index], &mut self.regions);
        if let Some((value, region)) = data.known
            && regions.is_open(region)
            && regions.all[region].loop_body == regions.all[regions.current].loop_body
        {
            return Ok(value);
        }
        let value = self.graph.add_result(self.placeholders, data.ty)?;
        data.known = Some((value, regions.current));
        self.variables.reads.push(Read {
            variable: index,
            point: regions.now(),
            location: self.location,
            value,
        });
        Ok(value)
    }

    #[inline]
    fn index_of(&self, variable: Variable) -> Built<usize> {
        if variable.owner == self.placeholders {
            Ok(variable.index as usize)
        } else {
            Err(self.error("the variable belongs to another function"))
        }
    }

    /// Replaces every placeholder, and gives every terminator its operands.
    pub(super) fn resolve_variables(&mut self) -> Built<()> {
        for index in 0..self.variables.reads.len() {
            let Read { variable, point, location, value: placeholder } =
                self.variables.reads[index];
            self.location = location;
            let value = self.value_at(variable, point)?;
            self.variables.reads[index].value = self.resolved(value)?;
            // The users of the read were checked with the variable's type, not a narrower one.
            if self.graph.value(self.variables.reads[index].value)?.ty()
                != self.variables.all[variable].ty
            {
                self.checked_in = None;
            }
            self.graph.replace_uses(placeholder, self.variables.reads[index].value)?;
            self.feed_merges()?;
        }
        for construct in std::mem::take(&mut self.regions.constructs) {
            let Some(node) = construct.node else { continue };
            let resolved = |builder: &Self, values: &[Value]| {
                values.iter().map(|&value| builder.resolved(value)).collect::<Result<Vec<_>, _>>()
            };
            if construct.kind == ConstructKind::Loop {
                self.graph.set_operands(node, &resolved(self, &construct.operands)?)?;
            }
            for edge in construct.edges {
                let is_exit =
                    self.graph.block(edge.block)?.owner().is_none_or(|owner| owner.id() != node);
                self.graph.set_operands(edge.block, &resolved(self, &edge.yields)?)?;
                self.graph.set_exit(edge.block, is_exit.then_some(node))?;
            }
        }
        Ok(())
    }

    /// What `value` stands for, if it is a placeholder. One that is assigned was read earlier.
    fn resolved(&self, value: Value) -> Result<Value, EditError> {
        Ok(match self.graph.value(value)?.def() {
            Def::Result(node, index) if node.id() == self.placeholders => {
                self.variables.reads[index].value
            }
            _ => value,
        })
    }

    fn feed_merges(&mut self) -> Built<()> {
        // First in, first out, so that operands come in the order of the results.
        while !self.variables.unfed.is_empty() {
            for (index, variable) in std::mem::take(&mut self.variables.unfed) {
                if self.regions.constructs[index].kind == ConstructKind::Loop {
                    let initial = self.value_at(variable, self.regions.constructs[index].entry)?;
                    self.regions.constructs[index].operands.push(initial);
                }
                for edge in 0..self.regions.constructs[index].edges.len() {
                    let value =
                        self.value_at(variable, self.regions.constructs[index].edges[edge].point)?;
                    self.regions.constructs[index].edges[edge].yields.push(value);
                }
            }
        }
        Ok(())
    }

    fn value_at(&mut self, variable: usize, mut point: Point) -> Built<Value> {
        let VariableData { text, ty, .. } = self.variables.all[variable];
        if !point.is_reachable {
            return Ok(self.unreached(ty)?);
        }
        loop {
            let (regions, writes) = (&self.regions, &self.variables.all[variable].writes);
            let count = writes.partition_point(|write| write.0.time < point.time);
            let Some(&(written, value)) = writes[..count].last() else { break };
            if let Some((next, _)) = writes.get(count) {
                let around_both = regions
                    .outermost_without(point.region, next.time)
                    .map_or(point.region, |region| region.parent);
                let body = &regions.all[regions.all[around_both].loop_body];
                if !body.contains(written.time) {
                    return Ok(self.merge(body.construct, variable)?.0);
                }
            }
            let Some(ended) = regions.outermost_without(written.region, point.time) else {
                let Some(value) = value else { break };
                return Ok(value);
            };
            let construct = &regions.constructs[ended.construct];
            point = match construct.node {
                // The write is in the other arm.
                _ if point.time <= construct.end.time => construct.entry,
                Some(_) => return Ok(self.merge(ended.construct, variable)?.1),
                None => construct.end,
            };
        }
        Err(self.error(format_args!(
            "`{}` can be read before it is assigned",
            self.module.context.text(text)
        )))
    }

    fn unreached(&mut self, ty: Type) -> Result<Value, EditError> {
        if let Some(&known) = self.variables.unreached.get(&ty) {
            return Ok(known);
        }
        let (at, results) = (At::After(self.placeholders), [ty]);
        let value = self.graph.insert_value(at, NewNode::new(Op::UNINITIALIZED, &[], &results))?;
        self.variables.unreached.insert(ty, value);
        Ok(value)
    }

    fn merge(&mut self, index: usize, variable: usize) -> Result<(Value, Value), EditError> {
        if let Some(&known) = self.variables.merges.get(&(index, variable)) {
            return Ok(known);
        }
        let (construct, VariableData { name, ty, .. }) =
            (&self.regions.constructs[index], &self.variables.all[variable]);
        let node = construct.node.ok_or(EditError::Stale)?;
        let result = self.graph.add_result(node, *ty)?;
        let body = self.graph.node(node)?.as_loop().map(|looping| looping.body().id());
        let param = body.map_or(Ok(result), |body| self.graph.add_param(body, *ty))?;
        self.graph.set_name(result, *name)?;
        self.graph.set_name(param, *name)?;
        self.variables.merges.insert((index, variable), (param, result));
        self.variables.unfed.push((index, variable));
        Ok((param, result))
    }
}
