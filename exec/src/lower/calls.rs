//! Calls, function values and closures, and the code that adapts one signature to another.
//!
//! A function value names a slot, whose code takes exactly the words of one signature: the one that
//! the value was made with. A call that expects the same goes straight to it. Any other goes through
//! a *bridge*, which converts. What a closure has captured is read by its own code, from the closure
//! itself, which every call of a value passes last.

use inlayer_ir::ops::TypeList;
use inlayer_ir::{NodeRef, Op, Symbol, Type, TypeKind, ValueRef};
use smallvec::smallvec;

use super::source::{as_one, parts_of};
use super::{Lowering, Words};
use crate::abi::{Callable, Helper, Literal, Ty};
use crate::lir::{Kind, Operation, Reg, Regs};

fn types_of(values: &[Words]) -> TypeList {
    values.iter().map(|value| value.1).collect()
}

impl<'m> Lowering<'m> {
    /// Lowers all of `callable` but its return, and gives the results.
    pub(super) fn callable(&mut self, callable: Callable, params: &[Reg]) -> Regs {
        let (captured, signature) = match callable {
            Callable::Body(name) => return self.body(name, params),
            Callable::Adapted { captured, signature, .. }
            | Callable::Bound { captured, signature } => (self.types.args(captured), signature),
            Callable::Bridge { signature, .. } => (&[][..], signature),
        };
        let (taken, given) = parts_of(self.types, signature);
        let closure = params.last().copied().unwrap_or_default();
        let mut args: Vec<Words> = (captured.iter().enumerate())
            .map(|(index, &ty)| (self.captured(closure, index, ty), ty))
            .collect();
        args.extend(self.split(params, taken));
        let results = match callable {
            Callable::Body(graph) | Callable::Adapted { graph, .. } => {
                let [params, results] = self.source.own_signature(graph);
                let args = self.arguments(&args, &params);
                let words = match self.source.graph_inside(callable) {
                    Some(_) => self.body(graph, &args),
                    None => self.call_graph(graph, &args, &results),
                };
                self.origin = None;
                self.split(&words, &results)
            }
            Callable::Bound { .. } => self.call_value(&args[0], &args[1..], given),
            Callable::Bridge { actual, .. } => self.call_as(closure, actual, &args),
        };
        self.results(&results, given)
    }

    /// The words of `args` for these `params`, or an error if their numbers differ.
    fn arguments(&mut self, args: &[Words], params: &[Type]) -> Regs {
        if args.len() == params.len() {
            return self.convert_all(args, params);
        }
        self.raising("the function takes another number of arguments").end(Kind::Fail, &[]);
        params.iter().flat_map(|&ty| self.uninitialized(ty)).collect()
    }

    /// The words of `results` as the `wanted` ones. Several results and one tuple stand for each
    /// other, no result stands for `None`, and a caller may ignore them all.
    fn results(&mut self, results: &[Words], wanted: &[Type]) -> Regs {
        if results.len() == wanted.len() || wanted.is_empty() {
            return self.convert_all(results, wanted);
        }
        let (regs, from) = match results {
            [] => (Regs::new(), Type::NONE),
            [only] => only.clone(),
            _ => self.tuple(results, Type::ANY),
        };
        let to = as_one(self.types, wanted);
        let whole = (self.convert(&regs, from, to), to);
        self.separate(whole, wanted.len()).into_iter().flat_map(|result| result.0).collect()
    }

    /// Takes apart the one value that stands for `count` results.
    pub(super) fn separate(&mut self, whole: Words, count: usize) -> Vec<Words> {
        match count {
            0 => Vec::new(),
            1 => vec![whole],
            _ => self.fields(&whole),
        }
    }

    /// The slot of `callable`, or with a type a function value of it.
    fn function_literal(&mut self, callable: Callable, value_type: Option<Type>) -> Reg {
        if let Some(&known) = self.functions.get(&(callable, value_type)) {
            return known;
        }
        let reg = match value_type {
            Some(ty) => self.literal(Literal::Function(callable, ty), Ty::Object),
            None => self.literal(Literal::Slot(callable), Ty::INT),
        };
        *self.functions.entry((callable, value_type)).or_insert(reg)
    }

    fn call_graph(&mut self, graph: Symbol, args: &[Reg], results: &[Type]) -> Regs {
        let mut uses: Regs = smallvec![self.function_literal(Callable::Body(graph), None)];
        uses.extend_from_slice(args);
        let words = self.layouts.words_of(self.types, results);
        self.fallible(Operation::Call(self.source.survey.changes_of(graph)), &uses, &words)
    }

    pub(super) fn direct_call(
        &mut self,
        node: NodeRef<'m>,
        graph: Symbol,
        first_arg: usize,
    ) -> Vec<Words> {
        let [params, results] = self.source.own_signature(graph);
        let args = self.read_all(node.operands().skip(first_arg), &params);
        let words = self.call_graph(graph, &args, &results);
        self.split(&words, &results)
    }

    /// Calls `function` with the signature that its type states, if that fits. Then the value most
    /// likely has the same, and needs no bridge.
    pub(super) fn call_value(
        &mut self,
        function: &Words,
        args: &[Words],
        wanted: &[Type],
    ) -> Vec<Words> {
        let (types, passed) = (self.types, types_of(args));
        let fits = types.signature(function.1).is_some_and(|(params, results)| {
            types.are_subtypes(&passed, params) && types.are_subtypes(results, wanted)
        });
        let signature = if fits { function.1 } else { types.function(&passed, wanted) };
        let object = self.convert(&function.0, function.1, Type::FUNCTION)[0];
        self.call_as(object, signature, args)
    }

    fn call_as(&mut self, function: Reg, signature: Type, args: &[Words]) -> Vec<Words> {
        let (params, results) = parts_of(self.types, signature);
        let mut uses = self.arguments(args, params);
        uses.push(function);
        let words = self.layouts.words_of(self.types, results);
        let words = self.fallible(Operation::CallValue(signature), &uses, &words);
        self.split(&words, results)
    }

    /// The type that a function value has at run time. It is what its node states, since passes
    /// narrow operands and results, but must not change what a cast finds.
    fn function_type(&self, value: ValueRef<'_>) -> Type {
        let stated = Some(self.types.plain(value.ty()));
        stated.filter(|ty| ty.kind() == TypeKind::Function).unwrap_or(Type::FUNCTION)
    }

    /// The graph that `value` is, if a function constant gives it.
    #[inline]
    pub(super) fn known_function(&self, value: ValueRef<'_>) -> Option<Symbol> {
        self.source.context.named_graph(value.node().filter(|node| node.op() == Op::FUNCTION)?)
    }

    pub(super) fn function_value(&mut self, graph: Symbol, value: ValueRef<'_>) -> Words {
        let ty = self.function_type(value);
        let callable = match ty {
            Type::FUNCTION => Callable::Body(graph),
            stated => self.source.adapt(graph, &[], stated),
        };
        (smallvec![self.function_literal(callable, Some(ty))], ty)
    }

    /// The closure that `node` makes of a function with a signature, and values for its first
    /// parameters.
    pub(super) fn closure(&mut self, node: NodeRef<'m>) -> Option<Words> {
        let (types, function) = (self.types, node.operand(0)?);
        let (params, results) = types.signature(function.ty())?;
        let (bound, free) = params.split_at_checked(node.operands().len() - 1)?;
        let ty = self.function_type(node.result(0)?);
        let signature = if ty == Type::FUNCTION { types.function(free, results) } else { ty };
        let known = self.known_function(function);
        // Each closure around another takes a parameter away, which bounds how deep they nest. One
        // that binds nothing would not, so it is a copy.
        if known.is_none() && bound.is_empty() {
            let object = self.read_as(function, Type::FUNCTION)[0];
            return Some((smallvec![self.make(Helper::CopyFunction(ty), &[object])], ty));
        }
        let mut captured = Vec::new();
        captured.extend(known.is_none().then(|| self.read(function)));
        for (operand, &param) in node.operands().skip(1).zip(bound) {
            captured.push((self.read_as(operand, param), param));
        }
        let callable = match known {
            Some(graph) => self.source.adapt(graph, bound, signature),
            None => Callable::Bound { captured: types.tuple(&types_of(&captured)), signature },
        };
        let mut uses: Regs = smallvec![self.function_literal(callable, Some(ty))];
        uses.extend(self.pairs_of(&captured));
        Some((smallvec![self.make(Helper::Bind, &uses)], ty))
    }
}
