//! Calling a compiled function from Rust.

use std::any::Any;
use std::marker::PhantomData;

use inlayer_ir::eval::{
    Data, Element, Elements, Fault, FromDatum, Host, HostType, IntoDatum, Outcome, Typed,
};
use inlayer_ir::{Type, Types};

use super::call::Callee;
use super::{Called, Passing, Worker};

/// A Rust type that can be a parameter of a [`TypedFunction`].
pub trait Parameter {
    /// The same type, borrowing for `'a` if it borrows.
    type Value<'a>;

    /// Its type in the IR.
    fn param_type(types: &Types) -> Type;

    #[doc(hidden)]
    fn pass<'a, 'v: 'a>(value: Self::Value<'v>, to: &mut Passing<'_, 'a>) -> Outcome<()>;
}

macro_rules! parameter {
    ([$($generics:tt)*] $rust:ty => $value:ty, |$types:ident| $ty:expr, |$name:ident, $run:ident| $pass:expr) => {
        impl<$($generics)*> Parameter for $rust {
            type Value<'v> = $value;

            fn param_type($types: &Types) -> Type {
                $ty
            }

            #[inline(always)]
            fn pass<'a, 'v: 'a>($name: Self::Value<'v>, $run: &mut Passing<'_, 'a>) -> Outcome<()> {
                $pass
            }
        }
    };
    ($([$($generics:tt)*] $rust:ty),*) => {
        $(parameter!([$($generics)*] $rust => Self, |types| Self::ty(types), |value, to| to.copy(value));)*
    };
}

macro_rules! scalar_parameters {
    ($($variant:ident $constant:ident $rust:ident $name:literal $kind:ident $to:tt;)*) => {
        parameter!($([] $rust),*);
    };
}

inlayer_value::with_scalars!(scalar_parameters);
parameter!([] String, [T: IntoDatum] Option<T>, [T: IntoDatum] Vec<T>, [T: HostType] Host<T>);
parameter!([] &str => &'v str, |_types| Type::STR, |text, to| to.copy(text));
parameter!([T: Element] &[T] => &'v [T], |types| types.slice(T::ty(types)), |slice, to| to.lend(slice));
parameter!([T: Element] &mut [T] => &'v mut [T], |types| types.slice_mut(T::ty(types)), |slice, to| to.lend_mut(slice));

/// A tuple of up to 16 [`Parameter`]s: all that a [`TypedFunction`] takes.
pub trait Arguments {
    /// The same tuple, borrowing for `'a` where it borrows.
    type Values<'a>;

    /// Their types in the IR.
    fn types(types: &Types) -> Vec<Type>;

    #[doc(hidden)]
    fn pass_all<'a, 'v: 'a>(values: Self::Values<'v>, to: &mut Passing<'_, 'a>) -> Outcome<()>;
}

/// Implements the traits for the tuple of all the names, and for each shorter one.
macro_rules! tuples {
    (@arguments $($param:ident)*) => {
        impl<$($param: Parameter),*> Arguments for ($($param,)*) {
            type Values<'a> = ($($param::Value<'a>,)*);

            fn types(_types: &Types) -> Vec<Type> {
                vec![$($param::param_type(_types)),*]
            }

            #[inline(always)]
            #[allow(non_snake_case, reason = "the fields are named after their types")]
            fn pass_all<'a, 'v: 'a>(($($param,)*): Self::Values<'v>, _to: &mut Passing<'_, 'a>) -> Outcome<()> {
                $(<$param as Parameter>::pass($param, _to)?;)*
                Ok(())
            }
        }
    };
    () => {
        tuples!(@arguments);
    };
    ($first:ident $($param:ident)*) => {
        tuples!(@arguments $first $($param)*);
        parameter!([$first: IntoDatum, $($param: IntoDatum),*] ($first, $($param,)*));
        tuples!($($param)*);
    };
}

tuples!(A B C D E F G H I J K L M N O P);

/// A compiled function whose Rust signature has been checked. It keeps its code alive.
pub struct TypedFunction<Args, Output> {
    callee: Callee,
    signature: PhantomData<fn(Args) -> Output>,
}

impl<Args: Arguments, Output: FromDatum> TypedFunction<Args, Output> {
    pub(super) fn new(callee: Callee) -> Self {
        Self { callee, signature: PhantomData }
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
        self.callee.call(worker, state, |to, _| Args::pass_all(args, to))
    }
}

impl<Args, Output> Clone for TypedFunction<Args, Output> {
    fn clone(&self) -> Self {
        Self { callee: self.callee.clone(), ..*self }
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
    fn pass<'a>(self: Box<Self>, to: &mut Passing<'_, 'a>) -> Outcome<()>
    where
        Self: 'a;
}

macro_rules! argument {
    ([$($generics:tt)*] $rust:ty, |$name:ident, $to:ident| $pass:expr) => {
        impl<'v, $($generics)*> Pass for $rust {
            fn pass<'a>(self: Box<Self>, $to: &mut Passing<'_, 'a>) -> Outcome<()>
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

argument!([] &'v Data, |data, to| to.data(data));
argument!([] &'v mut Elements, |elements, to| to.lend_elements(elements));
argument!([T: Element] &'v [T], |slice, to| to.lend(slice));
argument!([T: Element] &'v mut [T], |slice, to| to.lend_mut(slice));

/// A compiled function whose arguments are checked at each call. It keeps its code alive.
#[derive(Clone)]
pub struct DynamicFunction {
    callee: Callee,
    name: Box<str>,
    params: Box<[Type]>,
}

impl DynamicFunction {
    pub(super) fn new(callee: Callee, name: &str) -> Self {
        Self { params: callee.params().into(), name: name.into(), callee }
    }

    /// The types of its parameters, among [`Program::types`](crate::Program::types).
    pub fn params(&self) -> &[Type] {
        &self.params
    }

    /// The type of its result: `NoneType` if it has none, and a tuple if it has several.
    pub fn result(&self) -> Type {
        self.callee.result()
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
        self.callee.call(worker, state, |to, _| {
            if args.len() != self.params.len() {
                return Err(Fault::raised(format_args!(
                    "`{}` takes {} arguments, but has {}",
                    self.name,
                    self.params.len(),
                    args.len()
                )));
            }
            for (number, arg) in (1..).zip(args) {
                arg.0.pass(to).map_err(|fault| match fault {
                    Fault::Raised(why) => {
                        Fault::raised(format_args!("argument {number} of `{}`: {why}", self.name))
                    }
                    limit => limit,
                })?;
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

impl std::fmt::Debug for DynamicFunction {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("DynamicFunction").field("name", &self.name).finish_non_exhaustive()
    }
}
