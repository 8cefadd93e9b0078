//! How ops are evaluated. The folder and both engines run these same definitions.

mod builtin;
mod data;
#[allow(unsafe_code, reason = "compiled code hands it addresses")]
mod direct;
mod elements;
#[allow(unsafe_code, reason = "compiled code hands it addresses")]
mod function;
mod heap;
pub mod list;
mod marshal;

use std::sync::Arc;

pub use builtin::{Builtin, field_index};
pub use data::Data;
pub use direct::Scalars;
#[doc(hidden)]
pub use direct::{
    Direct, FLOAT_REGISTERS, INT_REGISTERS, InRegisters, Passed, Status, Words, travels_as_float,
};
pub use elements::{Element, Elements};
pub use function::{HostParam, RustFn};
pub use heap::{
    Datum, Fault, Heap, HostValue, Invocation, Object, ObjectKind, Outcome, copy_scalars,
};
pub use marshal::{FromDatum, Host, HostType, IntoDatum, Typed};

pub use crate::scalar::{Bits, Formula, Kind, Operator, Prim, Primitive, Scalar, Shortcut};

/// Rust code that evaluates an op. It gives `None` for no result, and a tuple for several.
#[derive(Clone)]
pub struct Native {
    run: Arc<NativeCode>,
    direct: Option<Direct>,
}

type NativeCode = dyn Fn(&mut Invocation<'_>) -> Outcome<Datum> + Send + Sync;

impl std::fmt::Debug for Native {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Native")
    }
}

/// What running an op does.
#[derive(Clone)]
#[non_exhaustive]
pub enum Evaluation {
    /// Scalar arithmetic, which the engines turn into their own instructions.
    Formula(Formula),
    /// An operation on aggregates that the optimiser and the engines see through.
    Builtin(Builtin),
    /// Anything else.
    Native(Native),
}

impl Evaluation {
    /// Wraps a closure that works on the heap directly.
    pub fn native(
        run: impl Fn(&mut Invocation<'_>) -> Outcome<Datum> + Send + Sync + 'static,
    ) -> Self {
        Self::Native(Native { run: Arc::new(run), direct: None })
    }

    /// Wraps a plain Rust function.
    pub fn function<Signature>(function: impl RustFn<Signature>) -> Self {
        let function = Arc::new(function);
        let direct = function.clone().direct();
        let run = Arc::new(move |invocation: &mut Invocation<'_>| function.invoke(invocation));
        Self::Native(Native { run, direct })
    }

    /// A way to run it without a heap, if there is one.
    #[doc(hidden)]
    pub fn direct(&self) -> Option<&Direct> {
        if let Self::Native(native) = self { native.direct.as_ref() } else { None }
    }

    /// Runs it.
    pub fn run(&self, invocation: &mut Invocation<'_>) -> Outcome<Datum> {
        match self {
            Self::Formula(formula) => formula.run(invocation.args),
            Self::Builtin(builtin) => builtin.run(invocation),
            Self::Native(native) => (native.run)(invocation),
        }
    }
}

impl Formula {
    /// Evaluates it on `args`.
    pub fn run(&self, args: &[Datum]) -> Outcome<Datum> {
        let operand = |index: usize| Some(args.get(index)?.to_bits()?.0);
        let bits = self.eval(&operand).map_err(Fault::raised)?;
        Ok(Datum::from_bits(bits.ok_or_else(|| Fault::mismatch("a scalar"))?, self.result()))
    }
}

impl From<Formula> for Evaluation {
    fn from(formula: Formula) -> Self {
        Self::Formula(formula)
    }
}

impl From<Builtin> for Evaluation {
    fn from(builtin: Builtin) -> Self {
        Self::Builtin(builtin)
    }
}

impl std::fmt::Debug for Evaluation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Formula(formula) => formula.fmt(f),
            Self::Builtin(builtin) => builtin.fmt(f),
            Self::Native(native) => native.fmt(f),
        }
    }
}
