//! Calling a compiled function from Rust.

use std::any::Any;
use std::marker::PhantomData;

use inlayer_ir::eval::{
    Data, Datum, Element, Fault, FromDatum, Host, HostType, IntoDatum, Outcome, Typed,
};
use inlayer_ir::{Type, Types};

use crate::runtime::Run;
use crate::worker::Datums;
use crate::{Program, RunError, Worker};

/// What a call gives.
pub type Called<T> = Result<T, Box<RunError>>;

/// What arguments are handed to.
#[doc(hidden)]
pub struct Passing<'r, 'a>(&'r mut Run<'a>);

impl Passing<'_, '_> {
    #[doc(hidden)]
    pub fn copy(self, value: impl IntoDatum) -> Outcome<Datum> {
        value.into_datum(self.0)
    }
}

/// A Rust type that can be a parameter of a [`TypedFunction`].
pub trait Parameter {
    /// The same type, borrowing for `'a` if it borrows.
    type Value<'a>;

    /// Its type in the IR.
    fn param_type(types: &Types) -> Type;

    #[doc(hidden)]
    fn pass<'a, 'v: 'a>(value: Self::Value<'v>, to: Passing<'_, 'a>) -> Outcome<Datum>;
}

macro_rules! parameter {
    ([$($generics:tt)*] $rust:ty => $value:ty, |$types:ident| $ty:expr, |$name:ident, $run:ident| $pass:expr) => {
        impl<$($generics)*> Parameter for $rust {
            type Value<'v> = $value;

            fn param_type($types: &Types) -> Type {
                $ty
            }

            #[inline]
            fn pass<'a, 'v: 'a>($name: Self::Value<'v>, Passing($run): Passing<'_, 'a>) -> Outcome<Datum> {
                $pass
            }
        }
    };
    ($([$($generics:tt)*] $rust:ty),*) => {
        $(parameter!([$($generics)*] $rust => Self, |types| Self::ty(types), |value, run| value.into_datum(run));)*
    };
}

parameter!([] bool, [] i64, [] i32, [] f64, [] f32, [] String, [T: IntoDatum] Option<T>, [T: IntoDatum] Vec<T>, [T: HostType] Host<T>);
parameter!([] &str => &'v str, |_types| Type::STR, |text, run| text.into_datum(run));
parameter!([T: Element] &[T] => &'v [T], |types| types.slice(T::ty(types)), |slice, run| run.borrow(slice));
parameter!([T: Element] &mut [T] => &'v mut [T], |types| types.slice_mut(T::ty(types)), |slice, run| run.borrow_mut(slice));

/// A tuple of [`Parameter`]s: all that a [`TypedFunction`] takes.
pub trait Arguments {
    /// The same tuple, borrowing for `'a` where it borrows.
    type Values<'a>;

    /// Their types in the IR.
    fn types(types: &Types) -> Vec<Type>;

    #[doc(hidden)]
    fn pass_all<'a, 'v: 'a>(
        values: Self::Values<'v>,
        to: Passing<'_, 'a>,
        args: &mut Datums,
    ) -> Outcome<()>;
}

macro_rules! arguments {
    ($(($($param:ident $index:tt),*))*) => {$(
        impl<$($param: Parameter),*> Arguments for ($($param,)*) {
            type Values<'a> = ($($param::Value<'a>,)*);

            fn types(_types: &Types) -> Vec<Type> {
                vec![$($param::param_type(_types)),*]
            }

            #[inline]
            fn pass_all<'a, 'v: 'a>(_values: Self::Values<'v>, _to: Passing<'_, 'a>, _args: &mut Datums) -> Outcome<()> {
                $(_args.push($param::pass(_values.$index, Passing(_to.0))?);)*
                Ok(())
            }
        }
    )*};
}

arguments! {
    ()
    (A 0)
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7)
}

parameter! {
    [A: IntoDatum] (A,),
    [A: IntoDatum, B: IntoDatum] (A, B),
    [A: IntoDatum, B: IntoDatum, C: IntoDatum] (A, B, C),
    [A: IntoDatum, B: IntoDatum, C: IntoDatum, D: IntoDatum] (A, B, C, D)
}

/// A compiled function whose Rust signature has been checked. It keeps its code alive.
pub struct TypedFunction<Args, Output> {
    program: Program,
    adapter: u32,
    signature: PhantomData<fn(Args) -> Output>,
}

impl<Args: Arguments, Output: FromDatum> TypedFunction<Args, Output> {
    pub(crate) fn new(program: Program, adapter: u32) -> Self {
        Self { program, adapter, signature: PhantomData }
    }

    /// Calls it with the default limits. Slices are passed without a copy.
    #[inline]
    pub fn call(&self, args: Args::Values<'_>) -> Called<Output> {
        Worker::with_default(|worker| self.call_with(worker, &mut (), args))
    }

    /// Calls it under the limits of `worker`, with `state` for the host functions that take one.
    #[inline]
    pub fn call_with(
        &self,
        worker: &mut Worker,
        state: &mut dyn Any,
        args: Args::Values<'_>,
    ) -> Called<Output> {
        worker.call(&self.program, self.adapter, Some(state), |run, passed, _| {
            Args::pass_all(args, Passing(run), passed)
        })
    }
}

impl<Args, Output> Clone for TypedFunction<Args, Output> {
    fn clone(&self) -> Self {
        Self { program: self.program.clone(), ..*self }
    }
}

impl<Args, Output> std::fmt::Debug for TypedFunction<Args, Output> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("TypedFunction").finish_non_exhaustive()
    }
}

/// An argument of a [`DynamicFunction`]: a [`Data`] or a slice, borrowed.
pub struct Argument<'a>(Box<dyn Pass + 'a>);

trait Pass {
    fn pass<'a>(self: Box<Self>, ty: Type, run: &mut Run<'a>) -> Outcome<Datum>
    where
        Self: 'a;
}

macro_rules! argument {
    ([$($generics:tt)*] $rust:ty, |$name:ident, $ty:pat_param, $run:ident| $pass:expr) => {
        impl<'v, $($generics)*> Pass for $rust {
            fn pass<'a>(self: Box<Self>, $ty: Type, $run: &mut Run<'a>) -> Outcome<Datum>
            where
                Self: 'a,
            {
                let $name = *self;
                $pass
            }
        }

        impl<'v, $($generics)*> From<$rust> for Argument<'v> {
            fn from(value: $rust) -> Self {
                Self(Box::new(value))
            }
        }
    };
}

argument!([] &'v Data, |data, ty, run| data.to_datum(ty, run));
argument!([T: Element] &'v [T], |slice, _, run| run.borrow(slice));
argument!([T: Element] &'v mut [T], |slice, _, run| run.borrow_mut(slice));

/// A compiled function whose arguments are checked at each call. It keeps its code alive.
#[derive(Clone, Debug)]
pub struct DynamicFunction {
    pub(crate) program: Program,
    pub(crate) name: Box<str>,
    pub(crate) adapter: u32,
    pub(crate) params: Box<[Type]>,
    pub(crate) result: Type,
}

impl DynamicFunction {
    /// The types of its parameters, among [`Program::types`].
    pub fn params(&self) -> &[Type] {
        &self.params
    }

    /// The type of its result: `NoneType` if it has none, and a tuple if it has several.
    pub fn result(&self) -> Type {
        self.result
    }

    /// Calls it with the default limits.
    pub fn call<'a>(&self, args: impl IntoIterator<Item: Into<Argument<'a>>>) -> Called<Data> {
        Worker::with_default(|worker| self.call_with(worker, &mut (), args))
    }

    /// Calls it under the limits of `worker`, with `state` for the host functions that take one.
    pub fn call_with<'a>(
        &self,
        worker: &mut Worker,
        state: &mut dyn Any,
        args: impl IntoIterator<Item: Into<Argument<'a>>>,
    ) -> Called<Data> {
        let args: Vec<Argument<'a>> = args.into_iter().map(Into::into).collect();
        worker.call(&self.program, self.adapter, Some(state), |run, passed, _| {
            if args.len() != self.params.len() {
                return Err(Fault::raised(format_args!(
                    "`{}` takes {} arguments, but has {}",
                    self.name,
                    self.params.len(),
                    args.len()
                )));
            }
            for (number, (arg, &ty)) in (1..).zip(args.into_iter().zip(&self.params)) {
                passed.push(arg.0.pass(ty, run).map_err(|fault| match fault {
                    Fault::Raised(why) => {
                        Fault::raised(format_args!("argument {number} of `{}`: {why}", self.name))
                    }
                    limit => limit,
                })?);
            }
            Ok(())
        })
    }
}

impl std::fmt::Debug for Argument<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Argument").finish_non_exhaustive()
    }
}

impl std::fmt::Debug for Passing<'_, '_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Passing").finish_non_exhaustive()
    }
}
