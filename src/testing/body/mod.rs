//! The statements and expressions of one random function.

mod scalars;
mod slices;

use inlayer_ir::eval::{Operator, Scalar};
use inlayer_ir::{Attr, Builder, Built, Function, OpDef, Type, TypeKind, Value, Variable};

use super::choices::Choices;
use super::palette::Palette;

pub(super) struct Body<'a, 'm, 'c> {
    b: &'a mut Builder<'m>,
    palette: &'a Palette,
    choices: &'a mut Choices<'c>,
    functions: &'a [Function],
    index: usize,
    /// What is in scope.
    values: Vec<(Value, Type)>,
    variables: Vec<(Variable, Type)>,
    loops: usize,
    line: u32,
}

const MAX_STATEMENTS: u32 = 40;

impl<'a, 'm, 'c> Body<'a, 'm, 'c> {
    pub(super) fn build(
        b: &'a mut Builder<'m>,
        palette: &'a Palette,
        functions: &'a [Function],
        index: usize,
        choices: &'a mut Choices<'c>,
    ) -> Built<()> {
        let (params, values, variables) = (b.params(), Vec::new(), Vec::new());
        let mut body =
            Self { b, palette, choices, functions, index, values, variables, loops: 0, line: 0 };
        body.keep(&params)?;
        let most = if index + 1 == functions.len() { 20 } else { 8 };
        (0..=body.choices.below(most)).try_for_each(|_| body.statement(0))?;
        if body.choices.one_in(2) {
            body.log_all()?;
        }
        body.return_()
    }

    fn keep(&mut self, values: &[Value]) -> Built<()> {
        values
            .iter()
            .try_for_each(|&value| self.b.type_of(value).map(|ty| self.values.push((value, ty))))
    }

    fn apply(&mut self, op: &str, params: &[Type]) -> Built<()> {
        let operands = self.all(params)?;
        self.apply_to(op, &operands)
    }

    fn apply_to(&mut self, op: &str, operands: &[Value]) -> Built<()> {
        self.b.apply(op, operands).and_then(|results| self.keep(&results))
    }

    fn all(&mut self, types: &[Type]) -> Built<Vec<Value>> {
        types.iter().map(|&ty| self.value(ty)).collect()
    }

    fn signature(&self, function: Function) -> (Vec<Type>, Vec<Type>) {
        self.b
            .types()
            .signature(function.ty())
            .map(|(params, results)| (params.into(), results.into()))
            .unwrap_or_default()
    }

    /// A value of `ty` or of a subtype: one in scope, a variable's, or a new one.
    fn value(&mut self, ty: Type) -> Built<Value> {
        let types = self.b.types();
        let fits =
            |own: Type| types.is_subtype(own, ty) && (own != self.palette.closure || own == ty);
        let values: Vec<Value> =
            self.values.iter().filter(|value| fits(value.1)).map(|value| value.0).collect();
        let variables: Vec<Variable> = self
            .variables
            .iter()
            .filter(|variable| fits(variable.1))
            .map(|variable| variable.0)
            .collect();
        match self.choices.below(6) {
            0..=2 if let Some(value) = self.choices.pick_recent(&values) => Ok(value),
            0..=4 if let Some(variable) = self.choices.pick_recent(&variables) => {
                self.b.get(variable)
            }
            _ => self.new_value(ty).and_then(|value| self.keep(&[value]).map(|()| value)),
        }
    }

    fn new_value(&mut self, ty: Type) -> Built<Value> {
        let args = self.b.types().args(ty).to_vec();
        match (ty, ty.kind()) {
            (Type::STR, _) => self.b.str(self.choices.pick(&["", "a", "12", "é\"\n"])),
            (Type::BOOL, _) if self.choices.one_in(4) => self.b.bool(self.choices.one_in(2)),
            (Type::BOOL, _) => {
                let operands = self.all(&[Type::INT; 2])?;
                self.b.op(
                    self.choices.pick(&[Operator::Lt, Operator::Eq, Operator::Ge, Operator::Ne]),
                    &operands,
                )
            }
            _ if let Some(scalar) = Scalar::of(ty) => self.number(scalar),
            (_, TypeKind::Slice) => self.new_slice(args[0]),
            (Type::ANY, _) => {
                let scalar = self.choices.pick(&self.palette.scalars);
                let ty = self.choices.pick(&[
                    Type::INT,
                    Type::FLOAT,
                    scalar.ty(),
                    self.palette.ints,
                    self.palette.pair,
                ]);
                self.value(ty)
            }
            (_, TypeKind::Optional) if self.choices.one_in(4) => self.b.none(),
            (_, TypeKind::Optional) => self.value(args[0]),
            (_, TypeKind::List) if args[0] == Type::INT && self.choices.one_in(3) => {
                self.b.constant(
                    Attr::List((1..=self.choices.pick(&[2, 3, 0, 2])).map(Attr::Int).collect()),
                    ty,
                )
            }
            (_, TypeKind::List) => {
                let count = self.choices.pick(&[2, 1, 2, 0, 3, 3, 2, 4]);
                self.all(&vec![args[0]; count]).and_then(|elements| self.b.list(args[0], &elements))
            }
            _ if ty == self.palette.two_lists && self.choices.one_in(2) => self.b.constant(
                Attr::Tuple(
                    [Attr::Int(1), Attr::Float(2.0)]
                        .map(|element| Attr::List([element].into()))
                        .into(),
                ),
                ty,
            ),
            (_, TypeKind::Tuple) => self.all(&args).and_then(|elements| self.b.tuple(&elements)),
            (_, TypeKind::Function) => {
                let captured = [self.b.int(0)?, self.value(self.palette.ints)?];
                self.b.closure(self.functions[0], &captured)
            }
            _ => Err(self
                .b
                .error(format_args!("the generator cannot make a {}", self.b.types().display(ty)))),
        }
    }

    /// A number below `bound`, a power of two, that is a constant or not.
    fn small(&mut self, bound: usize) -> Built<Value> {
        if !self.choices.one_in(2) {
            return self.b.int(self.choices.below(bound) as i64);
        }
        let (number, mask) = (self.value(Type::INT)?, self.b.int(bound as i64 - 1)?);
        self.b.and(number, mask)
    }

    fn block(&mut self, depth: usize) -> Built<()> {
        let (values, variables) = (self.values.len(), self.variables.len());
        (0..=self.choices.below(4)).try_for_each(|_| self.statement(depth + 1))?;
        match self.choices.below(16) {
            9 | 10 if self.loops > 0 => self.b.break_()?,
            11 | 12 if self.loops > 0 => self.b.continue_()?,
            13 | 14 => self.return_()?,
            15 if self.choices.one_in(3) => self.apply("error::raise", &[Type::STR])?,
            _ => {}
        }
        self.values.truncate(values);
        self.variables.truncate(variables);
        Ok(())
    }

    /// Shows every value in scope, so that no wrong one goes unseen.
    fn log_all(&mut self) -> Built<()> {
        let mut values = self.values.clone();
        for (variable, ty) in self.variables.clone() {
            values.push((self.b.get(variable)?, ty));
        }
        values.retain(|&(_, ty)| ty != self.palette.closure);
        values.into_iter().try_for_each(|(value, _)| self.apply_to("test::log", &[value]))
    }

    fn return_(&mut self) -> Built<()> {
        let results = self.all(&self.signature(self.functions[self.index]).1)?;
        self.b.return_(&results)
    }

    fn statement(&mut self, depth: usize) -> Built<()> {
        self.line += 1;
        let context = &mut self.b.module().context;
        let file = context.intern("random.dsl");
        let span = context.span(file, 100 * self.index as u32 + self.line, 1, 0);
        self.b.at(span);
        match self.choices.below(if depth < 4 && self.line < MAX_STATEMENTS { 36 } else { 27 }) {
            0..=2 => self.apply("test::log", &[Type::ANY]),
            3..=6 => self.arithmetic(),
            7 | 8 => {
                let ty = self.choices.pick(&self.palette.types);
                let (value, variable) = (self.value(ty)?, self.b.declare("v", ty)?);
                self.variables.push((variable, ty));
                self.b.set(variable, value)
            }
            9..=11 => match self.choices.pick_recent(&self.variables) {
                Some((variable, ty)) => {
                    self.value(ty).and_then(|value| self.b.set(variable, value))
                }
                None => self.arithmetic(),
            },
            12..=17 => self.list_op(),
            18 | 19 if !self.palette.ops.is_empty() => {
                let name = self
                    .choices
                    .pick(&self.palette.ops.iter().map(String::as_str).collect::<Vec<_>>());
                let registry = self.b.module().context.registry().clone();
                let schemas: Vec<_> = registry
                    .ops()
                    .filter(|def| def.name() == name)
                    .filter_map(OpDef::schema)
                    .collect();
                // Without a schema, the builder says what is wrong.
                let params =
                    if schemas.is_empty() { &[] } else { self.choices.pick(&schemas).params() };
                let operands =
                    self.all(&params.iter().map(|param| param.ty).collect::<Vec<_>>())?;
                self.b.apply(name, &operands).and_then(|results| self.keep(&results))
            }
            18..=21 => self.other_op(),
            22 if self.choices.one_in(2) => self.guarded_division(),
            22 => self.arithmetic(),
            23 | 24 => self.slice_op(),
            25..=28 => self.call(),
            29 => self.crowd_registers(depth),
            30..=32 => {
                self.value(Type::BOOL).and_then(|condition| self.b.begin_if(condition))?;
                self.block(depth)?;
                if self.choices.one_in(2) {
                    self.b.begin_else().and_then(|()| self.block(depth))?;
                }
                self.b.end()
            }
            _ => self.looping(depth),
        }
    }

    fn looping(&mut self, depth: usize) -> Built<()> {
        let (count, values) = (self.small(8)?, self.values.len());
        if self.choices.one_in(4) {
            let (zero, one, left) =
                (self.b.int(0)?, self.b.int(1)?, self.b.variable("left", count)?);
            self.b.begin_loop()?;
            let now = self.b.get(left)?;
            self.b.gt(now, zero).and_then(|goes_on| self.b.break_unless(goes_on))?;
            self.b.sub(now, one).and_then(|next| self.b.set(left, next))?;
        } else {
            // Up to the length of a list, an index is valid unless the body shortens it.
            let list = self.value(self.palette.ints)?;
            let count =
                if self.choices.one_in(3) { self.b.op("list::len", &[list])? } else { count };
            let iteration = self.b.begin_for(count)?;
            self.keep(&[iteration])?;
            if self.choices.one_in(4) {
                self.apply_to("list::get", &[list, iteration])?;
            }
        }
        self.loops += 1;
        self.block(depth)?;
        self.loops -= 1;
        self.values.truncate(values);
        self.b.end()
    }

    fn list_op(&mut self) -> Built<()> {
        let ty = self.choices.pick(&self.palette.lists);
        let (element, list) = (self.b.types().args(ty)[0], self.value(ty)?);
        let (op, operands) = match self.choices.below(20) {
            0..=1 => ("list::len", vec![list]),
            2..=5 => ("list::get", vec![list, self.small(2)?]),
            6..=8 => ("list::set", vec![list, self.small(2)?, self.value(element)?]),
            9..=12 => ("list::push", vec![list, self.value(element)?]),
            13..=15 => ("list::concat", vec![list, self.value(ty)?]),
            16 => {
                (self.choices.pick(&["list::extend", "list::is_same"]), vec![list, self.value(ty)?])
            }
            17 => {
                (self.choices.pick(&["list::repeat", "list::remove"]), vec![list, self.small(2)?])
            }
            _ => (
                self.choices.pick(&[
                    "list::copy",
                    "list::pop",
                    "list::reverse",
                    "list::copy",
                    "list::clear",
                ]),
                vec![list],
            ),
        };
        self.apply_to(op, &operands)?;
        // A write to the newest list shows whether it is mistaken for an older one.
        match self.values.last().copied() {
            Some((newest, own)) if own == ty && self.choices.one_in(3) => self
                .value(element)
                .and_then(|element| self.apply_to("list::push", &[newest, element])),
            _ => Ok(()),
        }
    }

    fn other_op(&mut self) -> Built<()> {
        let (maybe, ty) =
            (self.b.types().optional(Type::INT), self.choices.pick(&self.palette.data));
        match self.choices.below(14) {
            0 => self.apply("test::logged", &[]),
            1 => self.apply("test::draw", &[]),
            2 => self.apply("test::check", &[Type::INT]),
            3 => self.apply("str::concat", &[Type::STR; 2]),
            4 => {
                let op = self.choices.pick(&["str::len", "str::parse_int"]);
                self.apply(op, &[Type::STR])
            }
            5 => self.apply("option::is_none", &[maybe]),
            6 => self
                .value(maybe)
                .and_then(|value| {
                    self.b.apply_with("option::unwrap", &[value], &[], Some(&[Type::INT]))
                })
                .and_then(|number| self.keep(&number)),
            7 => self.apply("tuple::unpack", &[self.palette.pair]),
            8 => self.apply("tuple::unpack", &[self.palette.two_lists]),
            9 => self
                .value(maybe)
                .and_then(|value| self.b.cast(value, Type::INT))
                .and_then(|number| self.keep(&[number])),
            10 => self
                .value(ty)
                .and_then(|value| self.b.cast(value, ty))
                .and_then(|same| self.keep(&[same])),
            11 => {
                let scalar = self.choices.pick(&self.palette.scalars).ty();
                let ty = self.choices.pick(&[scalar, scalar, Type::STR, self.palette.ints]);
                self.apply("value::select", &[Type::BOOL, ty, ty])
            }
            _ if self.index == 0 => self.arithmetic(),
            _ => self.apply("prim::CallFunction", &[self.palette.closure, Type::INT]),
        }
    }

    /// A call of a later function, or of this one, happens only while the first parameter is
    /// positive.
    fn call(&mut self) -> Built<()> {
        let callee = self.choices.below(self.functions.len() - 1);
        let (level, zero, one) = (self.b.param(0)?, self.b.int(0)?, self.b.int(1)?);
        let is_guarded = callee >= self.index;
        if is_guarded && !self.choices.one_in(3) {
            return self.arithmetic();
        }
        let mut args = self.all(&self.signature(self.functions[callee]).0)?;
        args[0] = if self.choices.one_in(4) { zero } else { self.b.sub(level, one)? };
        let function = self.functions[callee];
        if !is_guarded {
            let results = self.call_somehow(function, &args)?;
            return self.keep(&results);
        }
        let is_positive = self.b.gt(level, zero)?;
        self.b.begin_if(is_positive)?;
        self.call_somehow(function, &args)?;
        self.b.end()
    }

    /// Calls `function` by name, as a closure over some of `args`, or as a value out of a list,
    /// which hides it from the optimiser.
    fn call_somehow(&mut self, function: Function, args: &[Value]) -> Built<Vec<Value>> {
        if !self.choices.one_in(3) {
            return self.b.call(function, args);
        }
        let bound = if self.choices.one_in(2) { self.choices.below(args.len() + 1) } else { 0 };
        let mut callee = match &args[..bound] {
            [] => self.b.function_value(function)?,
            captured => self.b.closure(function, captured)?,
        };
        if self.choices.one_in(2) {
            let ty = self.b.type_of(callee)?;
            let list = self.b.list(ty, &[callee])?;
            callee = self.b.op("list::pop", &[list])?;
        }
        self.b.call_value(callee, &args[bound..])
    }
}
