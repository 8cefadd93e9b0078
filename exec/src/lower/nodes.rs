//! Lowering the nodes that have no blocks.

use inlayer_ir::eval::{Evaluation, Formula, Scalar};
use inlayer_ir::{Attr, Graph, NodeRef, Op, Symbol, Traits, Type, TypeKind, ValueRef};
use smallvec::smallvec;

use super::control::{Lowers, Values};
use super::layout::{Form, is_immediate};
use super::{Callable, Lowering};
use crate::lir::{Class, Helper, Kind, Reg, Regs};
use crate::runtime::Constants;

/// A value's words, and the plain type whose layout they have.
pub(super) type Typed = (Regs, Type);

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

    /// The type that a function value has at run time. It is what its node states, since passes
    /// narrow operands and results, but must not change what a cast finds.
    pub(super) fn function_type(&self, value: ValueRef<'_>) -> Type {
        Some(self.types.plain(value.ty()))
            .filter(|ty| ty.kind() == TypeKind::Function)
            .unwrap_or(Type::FUNCTION)
    }

    fn function_value(&mut self, node: NodeRef<'_>) -> Lowers<Reg> {
        let graph =
            self.graph(node, self.module.context.named_graph(node).unwrap_or(Symbol::EMPTY))?;
        let adapter = self.callable(Callable::Adapter(graph.name()));
        let ty = node.result(0).map_or(Type::FUNCTION, |value| self.function_type(value));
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
                    (self.callable(Callable::Body(callee.name)), self.classes(&results));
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

    pub(super) fn fields(&mut self, words: &[Reg], tuple: Type) -> Vec<Typed> {
        (0..self.types.args(tuple).len()).map(|index| self.element(words, tuple, index)).collect()
    }

    pub(super) fn element(&mut self, words: &[Reg], tuple: Type, index: usize) -> Typed {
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
        if attr.has_opaque() || (ty.kind() == TypeKind::Named) {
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
        let number = |wide: Scalar, narrow| {
            let scalar = if self.types.is_strict_subtype(wide.ty(), ty) { wide } else { narrow };
            Some((attr.to_bits(scalar)?, scalar.ty()))
        };
        let (bits, own) = match attr {
            Attr::None => return Some(self.convert(&[], Type::NONE, ty)),
            Attr::Bool(flag) => (u64::from(*flag), Type::BOOL),
            Attr::Int(_) => number(Scalar::Int, Scalar::I32)?,
            Attr::Float(_) => number(Scalar::Float, Scalar::F32)?,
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
}
