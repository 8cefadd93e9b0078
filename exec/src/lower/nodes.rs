//! Lowering the nodes that have no blocks.

use inlayer_ir::eval::{Builtin, Evaluation, Fault, Formula, Operator, Scalar, field_index};
use inlayer_ir::{Attr, Graph, NodeRef, Op, Symbol, Traits, Type, TypeKind, ValueRef};
use smallvec::smallvec;

use super::control::{Lowers, Values};
use super::layout::{Form, is_immediate};
use super::{Lowering, Unit};
use crate::lir::{Class, Helper, Kind, Reg, Regs};
use crate::runtime::{Constants, Slot};

/// A value's words, and the plain type whose layout they have.
type Typed = (Regs, Type);

impl<'m> Lowering<'m> {
    fn read(&mut self, values: &Values, value: ValueRef<'m>) -> Lowers<Typed> {
        // A function is made into a value only where it is used as one.
        Ok(match value.node().filter(|node| node.op() == Op::FUNCTION) {
            Some(node) => (smallvec![self.function_value(node)?], self.function_type(value)),
            None => (values.get(value).into(), self.types.plain(value.ty())),
        })
    }

    /// The words of `operands`, converted to `types`. The shorter of the two decides how many.
    pub(super) fn read_all(
        &mut self,
        values: &Values,
        operands: impl Iterator<Item = ValueRef<'m>>,
        types: &[Type],
    ) -> Lowers<Regs> {
        let mut words = Regs::new();
        for (operand, &to) in operands.zip(types) {
            let (regs, from) = self.read(values, operand)?;
            words.extend(self.convert(&regs, from, to));
        }
        Ok(words)
    }

    fn graph(&self, node: NodeRef<'_>, name: Symbol) -> Lowers<&'m Graph> {
        let missing = || {
            self.cannot_run(
                node,
                format_args!("the module has no graph named `{}`", self.module.context.text(name)),
            )
        };
        self.module.graphs.get(name).ok_or_else(missing)
    }

    fn function_type(&self, value: ValueRef<'_>) -> Type {
        Some(self.types.plain(value.ty()))
            .filter(|ty| ty.kind() == TypeKind::Function)
            .unwrap_or(Type::FUNCTION)
    }

    fn function_value(&mut self, node: NodeRef<'_>) -> Lowers<Reg> {
        let graph =
            self.graph(node, self.module.context.named_graph(node).unwrap_or(Symbol::EMPTY))?;
        let ((params, results), adapter) =
            (self.signature(graph), self.unit(Unit::Adapter(graph.name())));
        let stated = node
            .result(0)
            .map(|value| self.function_type(value))
            .filter(|&ty| ty != Type::FUNCTION);
        let ty = stated.unwrap_or_else(|| self.types.function(&params, &results));
        let address = *self
            .function_values
            .entry((graph.name(), ty))
            .or_insert_with(|| self.constants.function(adapter, ty));
        Ok(self.emit.constant(address, Class::Ref))
    }

    pub(super) fn node(&mut self, values: &mut Values, node: NodeRef<'m>) -> Lowers<()> {
        let (context, def) = (&self.module.context, self.module.context.op(node.op()));
        if let Some(Evaluation::Formula(formula)) = def.evaluation() {
            let word = self.formula(values, node, formula);
            self.give(values, node, [(smallvec![word], formula.result().ty())]);
            return Ok(());
        }
        let declared = self.plain_types(node.results());
        let results = match (node.op(), def.evaluation()) {
            (Op::FUNCTION, _) => return Ok(()),
            (Op::CONSTANT, _) => vec![(self.constant(node, declared[0])?, declared[0])],
            (Op::BUFFER, _) if let Some(buffer) = context.buffer(node) => {
                let ty = buffer.buffers()[0].ty(self.types);
                vec![(
                    smallvec![self.emit.constant(self.constants.buffer(buffer, ty), Class::Ref)],
                    ty,
                )]
            }
            (Op::UNINITIALIZED, _) => vec![(self.uninitialized(declared[0]), declared[0])],
            _ if let Some(callee) = context.callee(node) => {
                let graph = self.graph(node, callee.name)?;
                let (params, results) = self.signature(graph);
                let args =
                    self.read_all(values, node.operands().skip(callee.first_arg), &params)?;
                let (function, classes) =
                    (self.unit(Unit::Body(callee.name)), self.classes(&results));
                let words = self.emit.fallible(Kind::Call(function), &args, &classes);
                self.split(&words, &results).into_iter().zip(results).collect()
            }
            (Op::CALL, _) => {
                let pairs = self.pairs(values, node)?;
                let [args, function] = self.help(Helper::PrepareCall, &pairs, Class::Ref);
                let pair = self.emit.fallible(
                    Kind::CallIndirect,
                    &[function, args],
                    &[Class::Ref, Class::WORD],
                );
                let words = if declared.is_empty() {
                    Regs::new()
                } else {
                    self.convert(&pair, Type::ANY, self.as_one(&declared))
                };
                self.separate(&words, &declared)
            }
            _ if let Some((params, result)) = self.engine.own_lowering(def) => {
                let args = self.read_all(values, node.operands(), &params)?;
                vec![(
                    self.emit.inst(Kind::Custom(node.op()), &args, &[Class::Scalar(result)]),
                    result.ty(),
                )]
            }
            (_, None) => return Err(self.cannot_run(node, "nothing says how to evaluate it")),
            (_, Some(evaluation)) => {
                let operands = node
                    .operands()
                    .map(|operand| self.read(values, operand))
                    .collect::<Lowers<Vec<_>>>()?;
                let direct = if let Evaluation::Builtin(builtin) = evaluation {
                    self.builtin(node, *builtin, &operands, &declared)
                } else {
                    None
                };
                direct.map_or_else(|| self.evaluate(values, node), Ok)?
            }
        };
        if results.len() != declared.len() {
            return Err(self.cannot_run(node, "its evaluation does not fit its types"));
        }
        self.give(values, node, results);
        if def.effects().has(Traits::NEVER_RETURNS) {
            self.emit.raising(Kind::Fail, &[], &[], "an op that must raise has returned");
        }
        Ok(())
    }

    fn give(
        &mut self,
        values: &mut Values,
        node: NodeRef<'_>,
        results: impl IntoIterator<Item = Typed>,
    ) {
        for (result, (regs, ty)) in node.results().zip(results) {
            values.set(result, &self.convert(&regs, ty, self.types.plain(result.ty())));
        }
    }

    /// Takes apart the words of the one value that stands for all of `results`.
    fn separate(&mut self, words: &[Reg], results: &[Type]) -> Vec<Typed> {
        if results.len() > 1 {
            self.fields(words, self.as_one(results))
        } else {
            results.iter().map(|&ty| (words.into(), ty)).collect()
        }
    }

    fn fields(&mut self, words: &[Reg], tuple: Type) -> Vec<Typed> {
        (0..self.types.args(tuple).len()).map(|index| self.element(words, tuple, index)).collect()
    }

    fn element(&mut self, words: &[Reg], tuple: Type, index: usize) -> Typed {
        let fields = self.types.args(tuple);
        let is_flat = self.layout(tuple).form == Form::Flat;
        (
            if is_flat {
                self.split(words, fields).swap_remove(index)
            } else {
                self.field(words[0], index, fields[index])
            },
            fields[index],
        )
    }

    fn pairs(&mut self, values: &Values, node: NodeRef<'m>) -> Lowers<Regs> {
        self.read_all(values, node.operands(), &vec![Type::ANY; node.operands().len()])
    }

    fn uninitialized(&mut self, ty: Type) -> Regs {
        let layout = self.layout(ty);
        match layout.form {
            Form::Object => smallvec![self.emit.constant(Constants::uninitialized(), Class::Ref)],
            Form::Flat => {
                self.types.args(ty).iter().flat_map(|&field| self.uninitialized(field)).collect()
            }
            _ => layout.classes.iter().map(|&class| self.emit.constant(0, class)).collect(),
        }
    }

    fn constant(&mut self, node: NodeRef<'m>, ty: Type) -> Lowers<Regs> {
        let attr = self.module.context.attr(node, "value").unwrap_or(&Attr::None);
        if attr.any(&|part| matches!(part, Attr::Opaque(_))) || (ty.kind() == TypeKind::Named) {
            return Err(self.cannot_run(
                node,
                format_args!("a constant of type {} is only text", self.types.display(ty)),
            ));
        }
        Ok(self.literal(attr, ty).unwrap_or_else(|| {
            let pair = self.help(Helper::Constant(node.attrs(), ty), &[], Class::Ref);
            self.trust(pair, ty)
        }))
    }

    /// The words of a constant that needs no allocation.
    fn literal(&mut self, attr: &'m Attr, ty: Type) -> Option<Regs> {
        let narrow =
            |wide, narrow| if self.types.is_strict_subtype(wide, ty) { wide } else { narrow };
        let (bits, own) = match attr {
            Attr::None => return Some(self.convert(&[], Type::NONE, ty)),
            Attr::Bool(flag) => (u64::from(*flag), Type::BOOL),
            Attr::Int(number) if narrow(Type::INT, Type::I32) == Type::INT => {
                (*number as u64, Type::INT)
            }
            Attr::Int(number) => (u64::from(*number as u32), Type::I32),
            Attr::Float(number) if narrow(Type::FLOAT, Type::F32) == Type::FLOAT => {
                (number.to_bits(), Type::FLOAT)
            }
            Attr::Float(number) => ((*number as f32).to_bits().into(), Type::F32),
            Attr::Str(text) => (
                *self.strings.entry(text).or_insert_with(|| self.constants.string(text)),
                Type::STR,
            ),
            Attr::Tuple(elements) if self.layout(ty).form == Form::Flat => {
                let fields = elements
                    .iter()
                    .zip(self.types.args(ty))
                    .map(|(element, &field)| self.literal(element, field));
                return Some(fields.collect::<Option<Vec<_>>>()?.into_iter().flatten().collect());
            }
            _ => return None,
        };
        let word = self.emit.constant(bits, Scalar::of(own).map_or(Class::Ref, Class::Scalar));
        Some(self.convert(&[word], own, ty))
    }

    fn formula(&mut self, values: &Values, node: NodeRef<'_>, formula: &Formula) -> Reg {
        let mut all = |parts: &[Formula]| {
            parts.iter().map(|part| self.formula(values, node, part)).collect::<Regs>()
        };
        match formula {
            Formula::Operand(index, scalar) => {
                let Some(operand) = node.operand(*index) else {
                    unreachable!("the registry checks a formula against its schema")
                };
                self.convert(values.get(operand), self.types.plain(operand.ty()), scalar.ty())[0]
            }
            Formula::Constant(bits, scalar) => self.emit.constant(*bits, Class::Scalar(*scalar)),
            Formula::Apply(prim, parts) => {
                let args = all(parts);
                self.emit.prim(*prim, &args)
            }
            Formula::Select(parts) => {
                let args = all(&parts[..]);
                self.emit.select(args[0], [args[1], args[2]], Class::Scalar(formula.result()))
            }
            Formula::Require(message, parts) => {
                let condition = all(&parts[..1])[0];
                self.emit.guard(condition, message);
                self.formula(values, node, &parts[1])
            }
        }
    }

    /// Calls the op's Rust code.
    fn evaluate(&mut self, values: &Values, node: NodeRef<'m>) -> Lowers<Vec<Typed>> {
        let inferred =
            self.module.context.inferred_results(node).map_err(|why| self.cannot_run(node, why))?;
        let results: Vec<Type> = inferred.iter().map(|&ty| self.types.plain(ty)).collect();
        let gives = if results.is_empty() { Type::ANY } else { self.as_one(&results) };
        let reaches_lists = !node.operands().all(|operand| {
            self.types.members(operand.ty()).all(|ty| is_immediate(ty) || ty == Type::STR)
        });
        let helper = Helper::Op {
            op: node.op(),
            attrs: node.attrs(),
            results: results[..].into(),
            gives,
            reaches_lists,
        };
        let pairs = self.pairs(values, node)?;
        let pair =
            self.help(helper, &pairs, if is_immediate(gives) { Class::WORD } else { Class::Ref });
        let words = self.trust(pair, gives);
        Ok(self.separate(&words, &results))
    }

    /// The results of a builtin that needs no helper for these types.
    fn builtin(
        &mut self,
        node: NodeRef<'_>,
        builtin: Builtin,
        operands: &[Typed],
        declared: &[Type],
    ) -> Option<Vec<Typed>> {
        let types = self.types;
        let element_of =
            |ty: Type, kinds: &[TypeKind]| kinds.contains(&ty.kind()).then(|| types.args(ty)[0]);
        let changed = || operands.iter().take(declared.len()).cloned().collect();
        Some(match (builtin, operands) {
            (Builtin::Cast, [operand]) => vec![operand.clone()],
            (Builtin::TupleNew, _) => {
                let (words, fields): (Regs, Vec<Type>) = (
                    operands.iter().flat_map(|operand| operand.0.clone()).collect(),
                    operands.iter().map(|operand| operand.1).collect(),
                );
                let own = types.tuple(&fields);
                let words = if self.layout(own).form == Form::Flat {
                    words
                } else {
                    smallvec![self.box_fields(&words, &fields)]
                };
                // The same words are a record of these fields.
                let is_record =
                    |ty: &&Type| ty.kind() == TypeKind::Tuple && types.args(**ty) == fields;
                vec![(words, declared.first().filter(is_record).copied().unwrap_or(own))]
            }
            (Builtin::TupleUnpack, [(words, tuple)]) if tuple.kind() == TypeKind::Tuple => {
                self.fields(words, *tuple)
            }
            (Builtin::TupleGet, [(words, tuple), rest @ ..]) if tuple.kind() == TypeKind::Tuple => {
                let operand = || {
                    rest.first()
                        .filter(|index| index.1 == Type::INT)
                        .and_then(|index| self.emit.constant_of(index.0[0]))
                };
                let index = field_index(self.module.context.attrs(node.attrs()))
                    .or_else(|| operand().map(u64::cast_signed))?;
                vec![self.element(
                    words,
                    *tuple,
                    Builtin::position(index, types.args(*tuple).len(), true)?,
                )]
            }
            (Builtin::Length, [(words, ty)])
                if Slot::of(*ty) == Slot::Object && ty.kind() != TypeKind::Tuple =>
            {
                let slot = Slot::of(types.args(*ty).first().copied().unwrap_or(Type::BOOL));
                vec![(self.emit.inst(Kind::Length(slot), words, &[Class::WORD]), Type::INT)]
            }
            (Builtin::Get { wraps }, [(object, ty), (index, Type::INT)]) => {
                let element =
                    element_of(*ty, &[TypeKind::List, TypeKind::Slice, TypeKind::SliceMut])?;
                vec![(self.load([object[0], index[0]], Slot::of(element), wraps, element), element)]
            }
            (Builtin::Set { wraps }, [(object, ty), (index, Type::INT), value]) => {
                let element = element_of(*ty, &[TypeKind::List, TypeKind::SliceMut])?;
                let uses = [&[object[0], index[0]], &self.stored(value, element)[..]].concat();
                self.emit.raising(
                    Kind::Store { slot: Slot::of(element), wraps },
                    &uses,
                    &[],
                    Fault::OUT_OF_RANGE,
                );
                changed()
            }
            (Builtin::Push, [(list, ty), value]) => {
                let element = element_of(*ty, &[TypeKind::List])?;
                let uses = [&list[..], &self.stored(value, element)].concat();
                self.emit.fallible(Kind::Push(Slot::of(element)), &uses, &[]);
                changed()
            }
            (
                Builtin::Is { negated },
                [(words, ty)] | [(words, ty), (_, Type::NONE)] | [(_, Type::NONE), (words, ty)],
            ) => {
                let head = if self.layout(*ty).form == Form::Pair {
                    words[0]
                } else {
                    self.emit.word(u64::from(*ty != Type::NONE))
                };
                vec![(
                    smallvec![self.emit.test(
                        head,
                        if negated { Operator::Ne } else { Operator::Eq },
                        0
                    )],
                    Type::BOOL,
                )]
            }
            (Builtin::Select, [(condition, Type::BOOL), then, otherwise]) => {
                let ty = *declared.first()?;
                let [then, otherwise] =
                    [then, otherwise].map(|(words, from)| self.convert(words, *from, ty));
                let words = then.into_iter().zip(otherwise).zip(self.layout(ty).classes.to_vec());
                vec![(
                    words
                        .map(|(arms, class)| self.emit.select(condition[0], arms.into(), class))
                        .collect(),
                    ty,
                )]
            }
            (Builtin::Pop { if_empty }, [(list, ty), index @ ..])
                if index.iter().all(|(words, ty)| {
                    *ty == Type::INT && self.emit.constant_of(words[0]) == Some(u64::MAX)
                }) =>
            {
                let element = element_of(*ty, &[TypeKind::List])?;
                let (slot, last) = (Slot::of(element), self.emit.word(u64::MAX));
                let length = self.emit.inst(Kind::Length(slot), list, &[Class::WORD])[0];
                let has_any = self.emit.test(length, Operator::Ne, 0);
                self.emit.guard(has_any, if_empty);
                let index = self.emit.prim(Operator::Add.on(Scalar::Int), &[length, last]);
                let words = self.load([list[0], index], slot, false, element);
                self.emit.inst(Kind::Shorten(slot), list, &[]);
                vec![(words, element)]
            }
            (Builtin::Concat, [(_, ty), ..])
                if ty.kind() == TypeKind::List && operands.iter().all(|part| part.1 == *ty) =>
            {
                let pairs: Regs =
                    operands.iter().flat_map(|(words, ty)| self.pair_of(words, *ty)).collect();
                vec![(smallvec![self.help(Helper::Concat(*ty), &pairs, Class::Ref)[0]], *ty)]
            }
            (Builtin::Closure, [_, ..]) => {
                // What the node states, since a pass may narrow its operand but must not change what a cast finds.
                let stated = declared.first().copied().filter(|ty| ty.kind() == TypeKind::Function);
                let ty = stated.or_else(|| {
                    Some(types.plain(*self.module.context.inferred_results(node).ok()?.first()?))
                })?;
                let pairs: Regs =
                    operands.iter().flat_map(|(words, ty)| self.pair_of(words, *ty)).collect();
                (ty.kind() == TypeKind::Function).then(|| {
                    vec![(smallvec![self.help(Helper::Bind(ty), &pairs, Class::Ref)[0]], ty)]
                })?
            }
            _ => return None,
        })
    }

    fn stored(&mut self, (words, ty): &Typed, element: Type) -> Regs {
        let words = self.convert(words, *ty, element);
        self.slot_words(&words, element)
    }
}
