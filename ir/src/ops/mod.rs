//! What ops mean. Each is defined once, and every part of the compiler reads that definition.

mod core;
mod effects;
mod registry;
mod rules;
mod schema;
mod standard;
mod table;

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use smallvec::SmallVec;

pub(crate) use self::core::{DYNAMIC_ATTR, is_dynamic};
pub use effects::{Effects, Operands, Traits};
pub use registry::{DefineError, EffectRule, Registry};
pub(crate) use rules::check_results;
pub use rules::{
    check_arguments, list_of_operands, list_unpacked, tuple_of_operands, tuple_unpacked,
};
pub use schema::{Param, Schema, StatedEffects};
pub use standard::string_comparisons;
pub(crate) use table::{OpTable, Resolution};

use crate::attr::{Attr, NamedAttr};
use crate::eval::{Datum, Evaluation, Formula, Invocation, Outcome, Prim};
use crate::types::{Type, Types};

/// A few types, such as those of a node's results.
pub type TypeList = SmallVec<[Type; 4]>;

/// One use of an op, as far as typing can see it.
#[derive(Clone, Copy, Debug)]
pub struct Application<'a> {
    /// The module's types.
    pub types: &'a Types,
    /// The types of the operands.
    pub operands: &'a [Type],
    /// The node's attributes.
    pub attrs: &'a [NamedAttr],
    /// The result types that the node states, or `None` if they are to be inferred.
    pub declared: Option<&'a [Type]>,
}

impl Application<'_> {
    /// For an op whose results have whatever types the node states.
    pub fn declared_results(&self) -> Result<TypeList, String> {
        self.declared.map(TypeList::from).ok_or_else(|| "needs its result types stated".to_owned())
    }

    /// For an op whose one result has whatever type the node states.
    pub fn declared_result(&self) -> Result<TypeList, String> {
        let results = self.declared_results()?;
        if results.len() == 1 {
            Ok(results)
        } else {
            Err(format!("gives one result, not {}", results.len()))
        }
    }

    /// The operands, which must be `N`.
    pub fn operands<const N: usize>(&self) -> Result<[Type; N], String> {
        self.operands
            .try_into()
            .map_err(|_| format!("takes {N} operands, but has {}", self.operands.len()))
    }
}

/// Checks the operands and gives the result types. An error continues a sentence that begins with
/// the op's name, as in "takes 2 operands, but has 3".
pub type TypeRule = fn(&Application<'_>) -> Result<TypeList, String>;

/// Names the graph that a dialect's call op calls with all its operands, if that can be told.
pub type CalleeRule = fn(&Application<'_>) -> Option<String>;

/// An [extension](OpDef::with_extension) of a pure op with one result: that result, where the types
/// of the operands settle it.
#[derive(Clone, Copy, Debug)]
pub struct FoldByTypes(pub fn(&Application<'_>) -> Option<Attr>);

/// The type of a plain function for [`Evaluation::native`], for tables of them.
pub type NativeFn = fn(&mut Invocation<'_>) -> Outcome<Datum>;

#[derive(Clone)]
pub(crate) enum Typing {
    Schema(Arc<Schema>),
    /// A standard scalar op, whose schema all registries share.
    Prim(Prim),
    Rule(TypeRule),
    /// Nothing declares the op, so any operands, results and blocks will do.
    Undeclared,
}

/// The definition of one overload of an op.
#[derive(Clone)]
pub struct OpDef {
    name: Box<str>,
    /// That of its [`DefinedOp`](crate::DefinedOp), or 0 if no registry has defined it.
    pub(crate) serial: u64,
    pub(crate) typing: Typing,
    effects: Effects,
    callee: Option<CalleeRule>,
    evaluation: Option<Evaluation>,
    extensions: Vec<Arc<dyn Any + Send + Sync>>,
}

impl OpDef {
    /// An op whose types a schema cannot express. Until told otherwise, it may do anything.
    pub fn new(name: &str, rule: TypeRule) -> Self {
        Self::with_typing(name, Typing::Rule(rule))
    }

    /// The standard op that is `prim`.
    fn of_prim(prim: Prim) -> Self {
        let name = [prim.scalar.name(), "::", prim.operator.name()].concat();
        let traits = if prim.may_raise() { Traits::RAISES } else { Traits::empty() };
        Self::with_typing(name, Typing::Prim(prim))
            .with_effects(Effects::PURE.with(traits))
            .evaluated_by(Formula::from(prim))
    }

    fn with_typing(name: impl Into<Box<str>>, typing: Typing) -> Self {
        Self {
            name: name.into(),
            serial: 0,
            typing,
            effects: Effects::ANYTHING,
            callee: None,
            evaluation: None,
            extensions: Vec::new(),
        }
    }

    /// Sets what it may do.
    pub fn with_effects(self, effects: Effects) -> Self {
        Self { effects, ..self }
    }

    /// Sets what running it does.
    pub fn evaluated_by(self, evaluation: impl Into<Evaluation>) -> Self {
        Self { evaluation: Some(evaluation.into()), ..self }
    }

    /// Sets what running it does, and the effects that follow from that.
    pub fn computing(self, formula: Formula) -> Self {
        let traits = if formula.may_raise() { Traits::RAISES } else { Traits::empty() };
        self.with_effects(Effects::PURE.with(traits)).evaluated_by(formula)
    }

    /// Attaches something that a later stage looks for by its type, such as a native lowering.
    pub fn with_extension(mut self, extension: impl Any + Send + Sync) -> Self {
        self.extensions.push(Arc::new(extension));
        self
    }

    /// What [`with_extension`](Self::with_extension) attached.
    #[inline]
    pub fn extension<T: Any>(&self) -> Option<&T> {
        self.extensions.iter().find_map(|extension| extension.downcast_ref())
    }

    /// What running it does, if that is known.
    #[inline]
    pub fn evaluation(&self) -> Option<&Evaluation> {
        self.evaluation.as_ref()
    }

    /// Makes it a call, whose callee `rule` finds.
    pub fn calling(self, rule: CalleeRule) -> Self {
        Self { callee: Some(rule), ..self }
    }

    /// Its name, such as `aten::add`. Overloads share it.
    #[inline]
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its schema, if it has one.
    #[inline]
    pub fn schema(&self) -> Option<&Schema> {
        match &self.typing {
            Typing::Schema(schema) => Some(schema),
            Typing::Prim(prim) => Some(Schema::of_prim(*prim)),
            Typing::Rule(_) | Typing::Undeclared => None,
        }
    }

    /// What it may do.
    #[inline]
    pub fn effects(&self) -> Effects {
        self.effects
    }

    /// Whether anything declares it.
    #[inline]
    pub fn is_declared(&self) -> bool {
        !matches!(self.typing, Typing::Undeclared)
    }

    pub(crate) fn callee_rule(&self) -> Option<CalleeRule> {
        self.callee
    }

    /// Applies its type rule. See [`TypeRule`].
    pub fn result_types(&self, application: &Application<'_>) -> Result<TypeList, String> {
        match (self.schema(), &self.typing) {
            (Some(schema), _) => schema.result_types(application),
            (None, Typing::Rule(rule)) => rule(application),
            (None, _) => application.declared_results(),
        }
    }
}

impl From<Schema> for OpDef {
    /// Until told otherwise, the op may do anything.
    fn from(schema: Schema) -> Self {
        let name = schema.name().to_owned();
        Self::with_typing(name, Typing::Schema(Arc::new(schema)))
    }
}

impl fmt::Debug for OpDef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.schema().map_or(&self.name, Schema::text))
    }
}
