//! Adding nodes: any op by name, and shorthand for the standard ones.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{BuildError, Builder, Built};
use crate::attr::{Attr, Attrs, NamedAttr};
use crate::buffer::Buffer;
use crate::declarations::Function;
use crate::eval::{Operator, Scalar};
use crate::graph::{At, NewNode, Node, Value};
use crate::op_id::{DefinedOp, Op};
use crate::ops::{Application, OpDef, Resolution, Traits, TypeList};
use crate::suggest::{did_you_mean, most_similar};
use crate::types::{Type, TypeKind};

/// How the builder is told which op to apply.
#[derive(Clone, Copy, Debug)]
pub enum OpName<'a> {
    /// By name, such as `list::push`. The operands choose among its overloads.
    Name(&'a str),
    /// What defining the op gave.
    Defined(DefinedOp),
    /// The id of a standard op. Any other id might be another registry's, and is refused.
    Op(Op),
    /// The standard op for the first operand's type, such as `float::add`.
    Operator(Operator),
}

impl<'a> From<&'a str> for OpName<'a> {
    fn from(name: &'a str) -> Self {
        Self::Name(name)
    }
}

impl From<DefinedOp> for OpName<'_> {
    fn from(op: DefinedOp) -> Self {
        Self::Defined(op)
    }
}

impl From<Op> for OpName<'_> {
    fn from(op: Op) -> Self {
        Self::Op(op)
    }
}

impl From<Operator> for OpName<'_> {
    fn from(operator: Operator) -> Self {
        Self::Operator(operator)
    }
}

/// What each name and operator resolved to, for the operands that it last had, and each integer.
pub(super) struct Resolved {
    names: FxHashMap<Box<str>, (TypeList, Op)>,
    /// The type of the operands, the op, and the type of its result.
    binary: [Option<(Type, Op, Type)>; Operator::ALL.len()],
    /// Programs repeat their integers, and the module's own table takes a lock.
    ints: FxHashMap<i64, Attrs>,
}

impl Default for Resolved {
    fn default() -> Self {
        Self { names: FxHashMap::default(), binary: [None; _], ints: FxHashMap::default() }
    }
}

type Values = SmallVec<[Value; 2]>;

impl Builder<'_> {
    /// Applies an op that has one result.
    #[inline]
    pub fn op<'a>(&mut self, op: impl Into<OpName<'a>>, operands: &[Value]) -> Built<Value> {
        match (op.into(), operands) {
            (OpName::Operator(operator), &[a, b]) => self.binary_of_values(operator, a, b),
            (op, _) => self.single(op, operands, &[], None),
        }
    }

    /// Most nodes are of this form, which needs no type rule.
    pub(super) fn binary_of_values(
        &mut self,
        operator: Operator,
        a: Value,
        b: Value,
    ) -> Built<Value> {
        let ty = self.type_of(a)?;
        if self.type_of(b)? == ty
            && let Some((op, result)) = self.binary_op(operator, ty)
        {
            let node = self.push(NewNode::new(op, &[a, b], &[result]))?;
            return Ok(self.graph.first_result(node));
        }
        self.single(operator.into(), &[a, b], &[], None)
    }

    /// The standard op for two operands of type `ty`, and the type of its result.
    #[inline]
    fn binary_op(&mut self, operator: Operator, ty: Type) -> Option<(Op, Type)> {
        let known = &mut self.resolved.binary[operator as usize];
        if known.is_none_or(|(operand, ..)| operand != ty) {
            let prim = operator.on(Scalar::of(ty).filter(|_| operator.arity() == 2)?);
            *known = Some((ty, self.module.context.registry().prim(prim)?, prim.result().ty()));
        }
        known.map(|(_, op, result)| (op, result))
    }

    /// Applies an op that has any number of results.
    pub fn apply<'a>(
        &mut self,
        op: impl Into<OpName<'a>>,
        operands: &[Value],
    ) -> Built<Vec<Value>> {
        self.apply_with(op, operands, &[], None)
    }

    /// Applies an op that needs attributes, or its result types stated.
    pub fn apply_with<'a>(
        &mut self,
        op: impl Into<OpName<'a>>,
        operands: &[Value],
        attrs: &[NamedAttr],
        results: Option<&[Type]>,
    ) -> Built<Vec<Value>> {
        Ok(self.node(op.into(), operands, attrs, results, false)?.into_vec())
    }

    fn single(
        &mut self,
        op: OpName<'_>,
        operands: &[Value],
        attrs: &[NamedAttr],
        result: Option<Type>,
    ) -> Built<Value> {
        Ok(self.node(op, operands, attrs, result.as_ref().map(std::slice::from_ref), true)?[0])
    }

    fn node(
        &mut self,
        op: OpName<'_>,
        operands: &[Value],
        attrs: &[NamedAttr],
        declared: Option<&[Type]>,
        is_single: bool,
    ) -> Built<Values> {
        let operand_types =
            operands.iter().map(|&operand| self.type_of(operand)).collect::<Built<TypeList>>()?;
        declared.unwrap_or_default().iter().try_for_each(|&ty| self.check_type(ty))?;
        let op = self.resolve(op, &operand_types)?;
        let (context, types) = (&self.module.context, self.types());
        if op == Op::FUNCTION && !is_single {
            return Err(self.error("a function is made a value with `function_value`"));
        }
        let def = context.op(op);
        let interned = self.within_limit(context.intern_attrs(attrs))?;
        let results = check(
            op,
            def,
            &Application { types, operands: &operand_types, attrs, declared },
            is_single,
        )
        .map_err(|why| self.error(format_args!("`{}` {why}", def.name())))?;
        results.iter().try_for_each(|&ty| self.check_type(ty))?;

        let returns = !def.effects().has(Traits::NEVER_RETURNS);
        let node = self.push(NewNode::new(op, operands, &results).attrs(interned))?;
        self.regions.is_reachable &= returns;
        Ok(self.graph.node(node)?.results().map(|result| result.id()).collect())
    }

    #[inline(always)]
    pub(super) fn push(&mut self, node: NewNode<'_>) -> Built<Node> {
        self.within_limit(self.module.context.limits().check_nodes(self.graph.node_count()))?;
        self.make_room_after_exit()?;
        Ok(self.graph.insert(At::End(self.block), node.location(self.location))?)
    }

    fn resolve(&mut self, op: OpName<'_>, operands: &TypeList) -> Built<Op> {
        let (context, types) = (&self.module.context, self.module.context.types());
        let name = match op {
            OpName::Op(op) if context.registry().is_standard(op) => return Ok(op),
            OpName::Op(_) => {
                return Err(self.error("give the op's name, or what defining it gave, for its id"));
            }
            OpName::Defined(DefinedOp { op, serial }) => {
                let is_own = context.ops.get(op).is_some_and(|def| def.serial == serial);
                return (is_own || context.registry().is_standard(op))
                    .then_some(op)
                    .ok_or_else(|| self.error("the op belongs to another registry"));
            }
            OpName::Name(name) => name,
            OpName::Operator(operator)
                if operands.first().is_some_and(|&ty| types.plain(ty) == Type::STR)
                    && let Some(op) =
                        context.resolve(&format!("str::{}", operator.name()), operands) =>
            {
                return Ok(op);
            }
            OpName::Operator(operator) => {
                let scalar = operands.first().and_then(|&ty| Scalar::of(types.plain(ty)));
                let op = scalar.and_then(|scalar| context.registry().prim(operator.on(scalar)));
                return op.ok_or_else(|| self.undefined_operator(operator, operands));
            }
        };
        if let Some((_, op)) = self.resolved.names.get(name).filter(|known| known.0 == *operands) {
            return Ok(*op);
        }
        match context.ops.resolve(types, name, operands) {
            Resolution::Found(op) => {
                self.resolved.names.insert(name.into(), (operands.clone(), op));
                Ok(op)
            }
            _ if context.ops.overloads(name).next().is_some() => {
                Err(self.error(context.ops.explain_mismatch(types, name, operands)))
            }
            _ => Err(self.error(context.ops.explain_unknown(name))),
        }
    }

    #[cold]
    pub(super) fn undefined_operator(
        &self,
        operator: Operator,
        operands: &[Type],
    ) -> Box<BuildError> {
        let scalars = Scalar::ALL.into_iter().filter(|&scalar| operator.on(scalar).exists());
        self.error(format_args!(
            "`{}` is not defined for {}; it takes ({}), where T is one of {}",
            operator.name(),
            self.types().display_list(operands),
            vec!["T"; operator.arity()].join(", "),
            scalars.map(Scalar::name).collect::<Vec<_>>().join(", ")
        ))
    }

    /// A constant of type `ty`.
    pub fn constant(&mut self, value: impl Into<Attr>, ty: Type) -> Built<Value> {
        let attrs = [("value".into(), value.into())];
        self.single(
            Op::CONSTANT.into(),
            &[],
            if attrs[0].1 == Attr::None { &[] } else { &attrs },
            Some(ty),
        )
    }

    /// A constant that is known to fit `ty`, and so needs no type rule.
    pub(super) fn literal(&mut self, value: impl Into<Attr>, ty: Type) -> Built<Value> {
        let attrs = self.within_limit(self.module.context.constant_attrs(value.into()))?;
        self.push_constant(attrs, ty)
    }

    fn push_constant(&mut self, attrs: Attrs, ty: Type) -> Built<Value> {
        let node = self.push(NewNode::new(Op::CONSTANT, &[], &[ty]).attrs(attrs))?;
        Ok(self.graph.first_result(node))
    }

    /// An `int` constant.
    pub fn int(&mut self, value: i64) -> Built<Value> {
        let attrs = match self.resolved.ints.get(&value) {
            Some(&attrs) => attrs,
            None => {
                let attrs = self.within_limit(self.module.context.constant_attrs(value.into()))?;
                *self.resolved.ints.entry(value).or_insert(attrs)
            }
        };
        self.push_constant(attrs, Type::INT)
    }

    /// An `i32` constant.
    pub fn i32(&mut self, value: i32) -> Built<Value> {
        self.literal(i64::from(value), Type::I32)
    }

    /// A `float` constant.
    pub fn float(&mut self, value: f64) -> Built<Value> {
        self.literal(value, Type::FLOAT)
    }

    /// An `f32` constant.
    pub fn f32(&mut self, value: f32) -> Built<Value> {
        self.number(value)
    }

    /// A `bool` constant.
    pub fn bool(&mut self, value: bool) -> Built<Value> {
        self.literal(value, Type::BOOL)
    }

    /// A `str` constant.
    pub fn str(&mut self, value: &str) -> Built<Value> {
        self.literal(value, Type::STR)
    }

    /// A large constant, as a read-only slice or a string. It is registered, and never copied.
    pub fn buffer(&mut self, buffer: &Buffer) -> Built<Value> {
        let (ty, attrs) = (buffer.ty(self.types()), self.module.context.add_buffer(buffer));
        let node =
            self.push(NewNode::new(Op::BUFFER, &[], &[ty]).attrs(self.within_limit(attrs)?))?;
        Ok(self.graph.first_result(node))
    }

    /// `None`.
    pub fn none(&mut self) -> Built<Value> {
        self.literal(Attr::None, Type::NONE)
    }

    /// `value` as a `ty`. The program raises if it is none. A record has no names at run time, so a
    /// cast that only names could decide is refused.
    pub fn cast(&mut self, value: Value, ty: Type) -> Built<Value> {
        self.check_type(ty)?;
        let types = self.types();
        let records = |ty| types.members(ty).filter(|&member| types.fields(member).is_some());
        let has_shape = |other| {
            records(ty).any(|record| {
                let (a, b) = (types.args(record), types.args(other));
                a.len() == b.len()
                    && a.iter().zip(b).all(|(&a, &b)| {
                        types.members(a).any(|a| types.is_subtype(a, b)) || types.is_subtype(b, a)
                    })
            })
        };
        if let Some(other) = records(self.type_of(value)?)
            .find(|&other| !types.is_subtype(other, ty) && has_shape(other))
        {
            return Err(self.error(format_args!(
                "a cast cannot tell {} from {}; give the records a field that does",
                types.display(other),
                types.display(ty)
            )));
        }
        self.single("value::cast".into(), &[value], &[], Some(ty))
    }

    /// A new list.
    pub fn list(&mut self, element: Type, elements: &[Value]) -> Built<Value> {
        self.check_type(element)?;
        self.single("list::new".into(), elements, &[], Some(self.types().list(element)))
    }

    /// A tuple.
    pub fn tuple(&mut self, elements: &[Value]) -> Built<Value> {
        self.op("tuple::new", elements)
    }

    /// A value of the record type `ty`, from its fields in order.
    pub fn record(&mut self, ty: Type, fields: &[Value]) -> Built<Value> {
        self.check_type(ty)?;
        let (types, plain) = (self.types(), self.types().plain(ty));
        if let Some(names) = types.fields(plain) {
            for ((name, &field), &wanted) in names.zip(fields).zip(types.args(plain)) {
                self.expect(format_args!("the field `{name}`"), field, wanted)?;
            }
        }
        if plain.kind() == TypeKind::Tuple {
            self.expect_all(types.display(ty), fields, types.args(plain))?;
        }
        self.single("tuple::new".into(), fields, &[], Some(ty))
    }

    /// An element of a tuple or record.
    pub fn element(&mut self, tuple: Value, index: usize) -> Built<Value> {
        self.single(
            "tuple::get".into(),
            &[tuple],
            &[("index".into(), Attr::Int(index as i64))],
            None,
        )
    }

    /// A field of a record.
    pub fn field(&mut self, record: Value, name: &str) -> Built<Value> {
        let (types, ty) = (self.types(), self.type_of(record)?);
        let names = || types.fields(types.plain(ty)).into_iter().flatten();
        let Some(index) = names().position(|field| field == name) else {
            let hint = did_you_mean(most_similar(name, names()));
            return Err(
                self.error(format_args!("{} has no field `{name}`{hint}", types.display(ty)))
            );
        };
        self.element(record, index)
    }

    /// `function` as a value.
    pub fn function_value(&mut self, function: Function) -> Built<Value> {
        self.signature(function)?;
        self.used.insert(function);
        self.single(
            Op::FUNCTION.into(),
            &[],
            &[("name".into(), Attr::Graph(function.name))],
            Some(function.ty),
        )
    }

    /// A function value that calls `function` with `captured`, and then its own arguments.
    pub fn closure(&mut self, function: Function, captured: &[Value]) -> Built<Value> {
        let function = self.function_value(function)?;
        self.op("function::bind", &[&[function], captured].concat())
    }

    /// Calls `function`, which may be defined later, and gives its results.
    pub fn call(&mut self, function: Function, args: &[Value]) -> Built<Vec<Value>> {
        let params = self.signature(function)?.0;
        self.expect_all(self.module.context.text(function.name), args, params)?;
        let function = self.function_value(function)?;
        self.call_value(function, args)
    }

    /// Calls a function value, and gives its results.
    pub fn call_value(&mut self, function: Value, args: &[Value]) -> Built<Vec<Value>> {
        let (types, ty) = (self.types(), self.type_of(function)?);
        let Some((params, results)) = self.signature_as_spelt(ty) else {
            return Err(self.error(format_args!(
                "only a function with a signature can be called, and this is {}",
                types.display(ty)
            )));
        };
        self.expect_all(types.display(ty), args, params)?;
        let results = TypeList::from(results);
        self.apply_with(Op::CALL, &[&[function], args].concat(), &[], Some(&results))
    }
}

/// The types that the node's results get.
fn check(
    op: Op,
    def: &OpDef,
    application: &Application<'_>,
    is_single: bool,
) -> Result<TypeList, String> {
    if op.is_control() || op == Op::BUFFER {
        return Err("is built with the builder's own methods".into());
    }
    let (types, inferred) = (application.types, def.result_types(application)?);
    let results = application.declared.unwrap_or(&inferred);
    crate::ops::check_results(types, &inferred, results)?;
    if results.iter().any(|&ty| types.has_variables(ty)) {
        Err(format!(
            "needs its result types stated for {}",
            types.display_list(application.operands)
        ))
    } else if is_single && results.len() != 1 {
        Err(format!("has {} results, so it needs `apply`", results.len()))
    } else {
        Ok(results.into())
    }
}
