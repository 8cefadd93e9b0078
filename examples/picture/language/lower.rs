//! From the tree to IR, checking types on the way.
//!
//! The language's types are the IR's, so the builder does most of the checking: its errors point at
//! whatever span it was last given.

use std::collections::HashMap;
use std::ops::Range;

use inlayer::ir::{BuildError, Function, Symbol, Variable, did_you_mean, most_similar};
use inlayer::prelude::*;

use super::ast::*;
use super::builtins::Builtins;

/// What all the source files of a scene share.
pub(super) struct Globals<'s> {
    pub(super) builtins: Builtins,
    pub(super) functions: HashMap<&'s str, Function>,
}

impl<'s> Globals<'s> {
    /// Adds the functions of one file, which may call each other in any order.
    pub(super) fn add_file(
        &mut self,
        module: &mut Module,
        file: Symbol,
        definitions: &[Definition<'s>],
    ) -> Built<()> {
        for definition in definitions {
            self.declare(module, file, definition)?;
        }
        definitions.iter().try_for_each(|definition| {
            let builder = module.define(self.functions[definition.name.0])?;
            Lowering { builder, file, globals: self, scopes: Vec::new() }.function(definition)
        })
    }

    fn declare(
        &mut self,
        module: &mut Module,
        file: Symbol,
        definition: &Definition<'s>,
    ) -> Built<()> {
        let Definition { name: Spanned(name, span), params, result, .. } = definition;
        if self.functions.contains_key(name) || Builtins::names().any(|known| known == *name) {
            let message = format!("there is already a function named `{name}`");
            return Err(module.error_at(file, span.clone(), message));
        }
        let params = params.iter().map(|(_, ty)| self.ty(module, file, ty));
        let (params, result) = (params.collect::<Built<Vec<_>>>()?, self.ty(module, file, result)?);
        if *name == "pixel" && (params != [Type::FLOAT; 2] || result != self.builtins.vec) {
            let message = "`pixel` must be a `fn(float, float) -> color`";
            return Err(module.error_at(file, span.clone(), message));
        }
        self.functions.insert(name, module.declare(name, &params, &[result]));
        Ok(())
    }

    fn ty(&self, module: &mut Module, file: Symbol, ty: &TypeExpr<'_>) -> Built<Type> {
        match ty {
            TypeExpr::Named(Spanned(name, span)) => match *name {
                "bool" => Ok(Type::BOOL),
                "int" => Ok(Type::INT),
                "float" => Ok(Type::FLOAT),
                "vec" | "color" => Ok(self.builtins.vec),
                _ => Err(module.error_at(file, span.clone(), format!("there is no type `{name}`"))),
            },
            TypeExpr::Function(params, result) => {
                let result = self.ty(module, file, result)?;
                let params = params.iter().map(|param| self.ty(module, file, param));
                let params = params.collect::<Built<Vec<_>>>()?;
                Ok(module.context.types().function(&params, &[result]))
            }
        }
    }
}

/// Builds one function.
struct Lowering<'a, 's> {
    builder: Builder<'a>,
    file: Symbol,
    globals: &'a Globals<'s>,
    scopes: Vec<HashMap<&'s str, Variable>>,
}

impl<'a, 's> Lowering<'a, 's> {
    fn function(mut self, definition: &Definition<'s>) -> Built<()> {
        self.builder.set_internal();
        let names = definition.params.iter().map(|(name, _)| name.0);
        self.block(names.zip(self.builder.params()), &definition.body)?;
        self.at(&definition.name.1);
        self.builder.finish().map(drop)
    }

    /// A block, in whose scope `bound` are the first variables.
    fn block(
        &mut self,
        bound: impl IntoIterator<Item = (&'s str, Value)>,
        block: &Block<'s>,
    ) -> Built<()> {
        self.scopes.push(HashMap::new());
        bound.into_iter().try_for_each(|(name, value)| self.bind(name, value))?;
        block.iter().try_for_each(|statement| self.statement(statement))?;
        self.scopes.pop();
        Ok(())
    }

    fn statement(&mut self, Spanned(statement, span): &Spanned<Statement<'s>>) -> Built<()> {
        match statement {
            Statement::Let(name, value) => {
                self.expr(value).and_then(|value| self.bind(name, value))
            }
            Statement::Assign(name, operator, value) => {
                let mut value = self.expr(value)?;
                self.at(span);
                let variable = self.local(name).ok_or_else(|| self.unknown("variable", name))?;
                if let Some(operator) = *operator {
                    let old = self.builder.get(variable)?;
                    value =
                        self.globals.builtins.map(&mut self.builder, operator, &[old, value])?;
                }
                self.builder.set(variable, value)
            }
            Statement::If(condition, then, otherwise) => {
                let condition = self.typed("a condition", condition, Type::BOOL)?;
                self.builder.begin_if(condition)?;
                self.block([], then)?;
                self.builder.begin_else()?;
                self.block([], otherwise)?;
                self.builder.end()
            }
            Statement::For(name, range, body) => {
                let start = self.typed("a bound", &range.start, Type::INT)?;
                let end = self.typed("a bound", &range.end, Type::INT)?;
                // An empty range must stay empty, even if `end - start` would wrap.
                let end = self.at(span).op(Operator::Max, &[start, end])?;
                let count = self.builder.sub(end, start)?;
                let iteration = self.builder.begin_for(count)?;
                let index = self.builder.add(start, iteration)?;
                self.block([(*name, index)], body)?;
                self.builder.end()
            }
            Statement::While(condition, body) => {
                self.at(span).begin_loop()?;
                let condition = self.typed("a condition", condition, Type::BOOL)?;
                self.builder.break_unless(condition)?;
                self.block([], body)?;
                self.builder.end()
            }
            Statement::Break => self.at(span).break_(),
            Statement::Continue => self.at(span).continue_(),
            Statement::Return(expr) => {
                let value = self.expr(expr)?;
                self.at(&expr.1).return_(&[value])
            }
        }
    }

    fn expr(&mut self, Spanned(expr, span): &Expr<'s>) -> Built<Value> {
        let Globals { builtins, functions } = self.globals;
        match expr {
            ExprKind::Bool(flag) => self.at(span).bool(*flag),
            ExprKind::Int(number) => self.at(span).int(*number),
            ExprKind::Float(number) => self.at(span).float(*number),
            ExprKind::Color(channels) => builtins.color(self.at(span), *channels),
            ExprKind::Name(name) => {
                self.at(span);
                match (self.local(name), functions.get(name)) {
                    (Some(variable), _) => self.builder.get(variable),
                    (None, Some(&function)) => self.builder.function_value(function),
                    (None, None) => Err(self.unknown("variable", name)),
                }
            }
            ExprKind::Call(name, args) => {
                let args = args.iter().map(|arg| self.expr(arg)).collect::<Built<Vec<_>>>()?;
                self.at(span);
                self.call(name, &args)
            }
            ExprKind::Unary(operator, operand) => {
                let operand = self.expr(operand)?;
                builtins.map(self.at(span), *operator, &[operand])
            }
            ExprKind::Chain(first, steps) => {
                steps.iter().try_fold(self.expr(first)?, |left, step| self.step(left, step))
            }
        }
    }

    fn step(&mut self, left: Value, Spanned(step, span): &Spanned<Step<'s>>) -> Built<Value> {
        let builtins = &self.globals.builtins;
        match step {
            Step::Component(name) => builtins.component(self.at(span), left, name),
            // The right side runs only if the left has not settled it.
            Step::Binary(operator @ (Operator::And | Operator::Or), right) => {
                self.at(span).expect("a condition", left, Type::BOOL)?;
                self.builder.begin_if(left)?;
                if *operator == Operator::And {
                    let right = self.typed("a condition", right, Type::BOOL)?;
                    self.builder.begin_else_with(right)?;
                    self.builder.end_with(left)
                } else {
                    self.builder.begin_else_with(left)?;
                    let right = self.typed("a condition", right, Type::BOOL)?;
                    self.builder.end_with(right)
                }
            }
            Step::Binary(operator, right) => {
                let right = self.expr(right)?;
                builtins.map(self.at(span), *operator, &[left, right])
            }
        }
    }

    fn call(&mut self, name: &str, args: &[Value]) -> Built<Value> {
        if let Some(variable) = self.local(name) {
            let function = self.builder.get(variable)?;
            Ok(self.builder.call_value(function, args)?[0])
        } else if let Some(&function) = self.globals.functions.get(name) {
            Ok(self.builder.call(function, args)?[0])
        } else {
            let built = self.globals.builtins.call(&mut self.builder, name, args);
            built.unwrap_or_else(|| Err(self.unknown("function", name)))
        }
    }

    fn typed(&mut self, what: &str, expr: &Expr<'s>, ty: Type) -> Built<Value> {
        let value = self.expr(expr)?;
        self.at(&expr.1).expect(what, value, ty).map(|()| value)
    }

    fn bind(&mut self, name: &'s str, value: Value) -> Built<()> {
        let variable = self.builder.variable(name, value)?;
        self.scopes.last_mut().expect("a block is open").insert(name, variable);
        Ok(())
    }

    fn local(&self, name: &str) -> Option<Variable> {
        self.scopes.iter().rev().find_map(|scope| scope.get(name).copied())
    }

    fn unknown(&self, what: &str, name: &str) -> Box<BuildError> {
        let locals = self.scopes.iter().flat_map(HashMap::keys);
        let mut known: Vec<&str> = locals.chain(self.globals.functions.keys()).copied().collect();
        if what == "function" {
            Builtins::names().for_each(|name| known.push(name));
        }
        known.retain(|known| *known != name);
        known.sort_unstable();
        let hint = did_you_mean(most_similar(name, known));
        self.builder.error(format_args!("there is no {what} named `{name}`{hint}"))
    }

    fn at(&mut self, span: &Range<usize>) -> &mut Builder<'a> {
        self.builder.at_bytes(self.file, span.clone())
    }
}
