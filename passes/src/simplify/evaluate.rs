//! Running a node whose operands are known, by its op's own evaluation.

use std::panic::{AssertUnwindSafe, catch_unwind};

use inlayer_ir::eval::{
    Builtin, Data, Datum, Evaluation, FromDatum, Heap, Invocation, ObjectKind, Scalar,
};
use inlayer_ir::{Attr, Node, NodeRef, Op, Traits, Type, TypeKind, Types, ValueRef};

use super::scratch_heap::ScratchHeap;
use super::sweep::{Edited, Sweep};

/// The most elements that a list may have to be read as a constant, or to become one.
const LONGEST: usize = 256;

/// What an op may do and still be run early. If it raises, it is left alone.
const HARMLESS: Traits =
    Traits::RAISES.union(Traits::GUARDED).union(Traits::FRESH).union(Traits::SHALLOW);

impl Sweep<'_> {
    pub(super) fn evaluate(&mut self, node: Node, evaluation: &Evaluation) -> Edited<bool> {
        let Some(constants) = self.outcome(self.graph.node(node)?, evaluation) else {
            return Ok(false);
        };
        let values = constants
            .into_iter()
            .map(|(attr, ty)| self.constant(attr, ty, node))
            .collect::<Edited<Option<Vec<_>>>>()?;
        values.map_or(Ok(false), |values| self.replace_node(node, &values))
    }

    fn outcome(&self, node: NodeRef<'_>, evaluation: &Evaluation) -> Option<Vec<(Attr, Type)>> {
        let may_be_known = |source: NodeRef<'_>| {
            source.op() == Op::CONSTANT || self.facts.builtin(source) == Some(Builtin::ListNew)
        };
        if !node.operands().all(|operand| operand.node().is_some_and(may_be_known)) {
            return None;
        }
        let (context, types, effects) =
            (self.facts.context, self.facts.types(), self.facts.effects(node));
        if !HARMLESS.contains(effects.traits)
            || !effects.writes.is_empty()
            || node.operands().len() > LONGEST
        {
            return None;
        }
        let mut heap = ScratchHeap::new(types);
        let args = node
            .operands()
            .map(|operand| self.known_data(operand)?.to_datum(operand.ty(), &mut heap).ok())
            .collect::<Option<Vec<_>>>()?;
        let results = context.inferred_results(node).ok()?;
        let run = || {
            evaluation.run(&mut Invocation::new(
                &mut heap,
                &args,
                context.attrs(node.attrs()),
                &results,
            ))
        };
        let datum = catch_unwind(AssertUnwindSafe(run)).ok()?.ok()?;
        // The engines check a result's type, and `Data` forgets that of a list.
        if let Datum::Object(object) = datum
            && let (ObjectKind::List, ty) = heap.describe(object).ok()?
            && !types.is_strict_subtype(ty, node.result(0)?.ty())
        {
            return None;
        }
        let all = match (Data::from_datum(datum, &mut heap).ok()?, results.len()) {
            (_, 0) => Vec::new(),
            (only, 1) => vec![only],
            (Data::Tuple(all), count) if all.len() == count => all,
            _ => return None,
        };
        let constant = |(data, result): (Data, ValueRef<'_>)| {
            let ty = constant_type(&data, types.plain(result.ty()), types)
                .filter(|&ty| types.is_subtype(ty, result.ty()))?;
            // PyTorch shares a list constant among its evaluations, and a result may be an operand.
            (ty.kind() != TypeKind::List || self.oracle.is_interchangeable(result))
                .then_some((data.to_attr()?, ty))
        };
        all.into_iter().zip(node.results()).map(constant).collect()
    }

    /// The value of a constant, or of a list of constants, that stays as it is.
    fn known_data(&self, value: ValueRef<'_>) -> Option<Data> {
        let small = |value| {
            self.facts.context.constant(value).filter(|attr| {
                !attr.any(&|part| {
                    part.elements().len() > LONGEST
                        || part.as_str().is_some_and(|text| text.len() > 8 * LONGEST)
                })
            })
        };
        let is_nested_list = |attr: &Attr| {
            attr.elements().iter().any(|element| !super::constants::is_poolable(element))
        };
        let data = match small(value) {
            Some(attr) if is_nested_list(attr) => return None,
            Some(attr) => Data::from_attr(attr)?,
            None => {
                let list = value.node().filter(|&node| {
                    self.facts.builtin(node) == Some(Builtin::ListNew)
                        && node.operands().len() <= LONGEST
                })?;
                // Only a plain `int` or `float` constant says what it is without its type.
                let is_plain = |element: &ValueRef<'_>| {
                    !self.facts.types().members(element.ty()).any(|ty| {
                        ty.is_scalar() && !matches!(ty, Type::BOOL | Type::INT | Type::FLOAT)
                    }) || self.facts.types().args(value.ty()) == [element.ty()]
                };
                let element = |element| {
                    small(element).filter(|attr| {
                        attr.elements().is_empty()
                            && super::constants::is_poolable(attr)
                            && is_plain(&element)
                    })
                };
                Data::List(
                    list.operands()
                        .map(|operand| Data::from_attr(element(operand)?))
                        .collect::<Option<_>>()?,
                )
            }
        };
        (!matches!(data, Data::List(_)) || self.oracle.is_never_written(value)).then_some(data)
    }
}

/// The type of a constant node for `data`, if it can be one that PyTorch also reads.
fn constant_type(data: &Data, declared: Type, types: &Types) -> Option<Type> {
    let is_finite = |data: &Data| !matches!(data, Data::Float(number) if !number.is_finite());
    Some(match data {
        Data::None => Type::NONE,
        Data::Str(_) => Type::STR,
        Data::List(elements) if declared.kind() == TypeKind::List && elements.len() <= LONGEST => {
            let element = Scalar::of(types.args(declared)[0])?.ty();
            elements
                .iter()
                .all(|data| is_finite(data) && constant_type(data, element, types) == Some(element))
                .then_some(declared)?
        }
        Data::Tuple(elements)
            if declared.kind() == TypeKind::Tuple && types.fields(declared).is_none() =>
        {
            let field =
                |data: &Data| constant_type(data, Type::ANY, types).filter(|_| is_finite(data));
            types.tuple(&elements.iter().map(field).collect::<Option<Vec<_>>>()?)
        }
        _ => data.to_bits()?.1.ty(),
    })
}
