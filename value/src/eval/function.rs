//! Rust functions as ops.

use std::any::Any;
use std::marker::PhantomData;
use std::sync::Arc;

use super::direct::{Direct, OnWords, Passed, Scalars, Words};
use super::{
    Datum, Element, Fault, FromDatum, Heap, IntoDatum, Invocation, Object, Outcome, Scalar,
};
use crate::types::{Type, Types};

/// What a [`RustFn`] can take: a copy of an operand, or a `&str` or `&[T]` that borrows one.
///
/// Copying changes the heap and borrowing holds it still, so all copies are made first.
pub trait HostParam {
    /// The same type, borrowing for `'a` if it borrows.
    type Value<'a>;
    /// The copy, or what is to be borrowed.
    type Taken;

    /// How compiled code passes it, if it needs no heap.
    #[doc(hidden)]
    const PASSED: Option<Passed>;

    /// # Safety
    /// The next words are what `PASSED` says, and what they point to stays as it is for `'a`.
    #[doc(hidden)]
    unsafe fn from_words<'a>(words: &mut impl Words) -> Option<Self::Value<'a>>;

    /// Its type in the IR.
    fn param_type(types: &Types) -> Type;

    /// The first step.
    fn take(datum: Datum, heap: &mut dyn Heap) -> Outcome<Self::Taken>;

    /// The second step.
    fn lend(taken: Self::Taken, heap: &dyn Heap) -> Outcome<Self::Value<'_>>;
}

impl<T: FromDatum> HostParam for T {
    type Value<'a> = T;
    type Taken = T;

    const PASSED: Option<Passed> = match T::FROM_WORD {
        Some(scalar) => Some(Passed::Scalar(scalar)),
        None => None,
    };

    #[inline(always)]
    unsafe fn from_words<'a>(words: &mut impl Words) -> Option<Self::Value<'a>> {
        T::from_word(words.next(T::FROM_WORD?))
    }

    fn param_type(types: &Types) -> Type {
        T::ty(types)
    }

    #[inline]
    fn take(datum: Datum, heap: &mut dyn Heap) -> Outcome<T> {
        T::from_datum(datum, heap)
    }

    #[inline]
    fn lend(copy: T, _: &dyn Heap) -> Outcome<T> {
        Ok(copy)
    }
}

impl HostParam for &str {
    type Value<'a> = &'a str;
    type Taken = Object;

    const PASSED: Option<Passed> = Some(Passed::Str);

    #[inline(always)]
    unsafe fn from_words<'a>(words: &mut impl Words) -> Option<Self::Value<'a>> {
        // SAFETY: by the caller's promise. The bytes are a string's.
        unsafe { Scalars::from_words(words).map(|bytes| str::from_utf8_unchecked(bytes)) }
    }

    fn param_type(_: &Types) -> Type {
        Type::STR
    }

    #[inline]
    fn take(datum: Datum, _: &mut dyn Heap) -> Outcome<Object> {
        datum.object()
    }

    #[inline]
    fn lend(string: Object, heap: &dyn Heap) -> Outcome<&str> {
        heap.text(string)
    }
}

impl<T: Element> HostParam for &[T] {
    type Value<'a> = &'a [T];
    type Taken = Object;

    const PASSED: Option<Passed> = Some(Passed::Slice(T::SCALAR));

    #[inline(always)]
    unsafe fn from_words<'a>(words: &mut impl Words) -> Option<Self::Value<'a>> {
        // SAFETY: by the caller's promise.
        unsafe { Scalars::from_words(words) }
    }

    fn param_type(types: &Types) -> Type {
        types.slice(T::ty(types))
    }

    fn take(datum: Datum, _: &mut dyn Heap) -> Outcome<Object> {
        datum.object()
    }

    fn lend(slice: Object, heap: &dyn Heap) -> Outcome<&[T]> {
        heap.borrow_scalars(slice)?.as_slice().ok_or_else(|| Fault::mismatch("a slice"))
    }
}

/// A Rust function or closure that can be an op: its parameters are [`HostParam`]s, and its result
/// is [`IntoDatum`]. If its first parameter is `&mut State`, that is the state given for each run.
pub trait RustFn<Signature>: Send + Sync + 'static {
    /// Whether it gives a `Result`.
    const MAY_FAIL: bool;
    /// Whether it takes the run's state.
    const TAKES_STATE: bool;

    /// The types of the operands, and of the result.
    fn signature(types: &Types) -> (Vec<Type>, Type);

    /// Calls it.
    fn invoke(&self, invocation: &mut Invocation<'_>) -> Outcome<Datum>;

    /// A way to call it without a heap, if its signature allows that.
    #[doc(hidden)]
    fn direct(self: Arc<Self>) -> Option<Direct>;
}

#[inline]
fn state_of<'a, State: Any>(state: &'a mut Option<&mut dyn Any>) -> Outcome<&'a mut State> {
    let state = state.as_deref_mut().and_then(<dyn Any>::downcast_mut);
    state.ok_or_else(|| Fault::NoState(std::any::type_name::<State>()))
}

/// Says that `Func` can borrow its parameters for any time. It is asked of the first parameter and
/// not of `Func`, so that Rust waits with the question until it has inferred the parameters.
#[doc(hidden)]
pub trait Lends<Func, Signature> {
    /// The scalar that it gives, if any.
    const RESULT: Option<Scalar>;

    fn invoke(function: &Func, call: &mut Invocation<'_>) -> Outcome<Datum>;

    /// # Safety
    /// As for [`OnWords::call`].
    unsafe fn on_words(
        function: &Func,
        state: Option<&mut dyn Any>,
        words: impl Words,
    ) -> Outcome<u64>;
}

struct Lending<First, Func, Signature>(PhantomData<(First, Func, Signature)>);

impl<First: Lends<Func, Signature>, Func: Any + Send + Sync, Signature> OnWords
    for Lending<First, Func, Signature>
{
    type Function = Func;
    const RESULT: Option<Scalar> = First::RESULT;

    #[inline(always)]
    unsafe fn call(
        function: &Func,
        state: Option<&mut dyn Any>,
        words: impl Words,
    ) -> Outcome<u64> {
        // SAFETY: by the caller's promise.
        unsafe { First::on_words(function, state, words) }
    }
}

macro_rules! rust_fn {
    ($takes_state:literal, [$($state:ident)?], $first:ty: $($param:ident $index:tt),*) => {
        impl<Func, $($state: Any,)? R: IntoDatum, $($param: HostParam),*>
            RustFn<(R, $($state,)? ($($param,)*))> for Func
        where
            Func: Fn($(&mut $state,)? $($param),*) -> R + Send + Sync + 'static,
            $first: Lends<Func, (R, $($state,)? ($($param,)*))>,
        {
            const MAY_FAIL: bool = R::MAY_FAIL;
            const TAKES_STATE: bool = $takes_state;

            fn signature(types: &Types) -> (Vec<Type>, Type) {
                (vec![$($param::param_type(types)),*], R::ty(types))
            }

            #[inline]
            fn invoke(&self, call: &mut Invocation<'_>) -> Outcome<Datum> {
                <$first as Lends<Func, (R, $($state,)? ($($param,)*))>>::invoke(self, call)
            }

            fn direct(self: Arc<Self>) -> Option<Direct> {
                // A constant, so that no trampoline is compiled for any other function.
                if const { R::AS_WORD.is_some() $(&& $param::PASSED.is_some())* } {
                    let params = [$($param::PASSED?),*].into();
                    Some(Direct::new::<Lending<$first, Func, (R, $($state,)? ($($param,)*))>>(self, params))
                } else {
                    None
                }
            }
        }

        impl<Func, $($state: Any,)? R: IntoDatum, $($param: HostParam),*>
            Lends<Func, (R, $($state,)? ($($param,)*))> for $first
        where
            Func: Fn($(&mut $state,)? $($param::Value<'_>),*) -> R,
        {
            const RESULT: Option<Scalar> = R::AS_WORD.flatten();

            #[inline(always)]
            unsafe fn on_words(function: &Func, mut _state: Option<&mut dyn Any>, mut _words: impl Words) -> Outcome<u64> {
                function(
                    $(state_of::<$state>(&mut _state)?,)?
                    // SAFETY: by the caller's promise.
                    $(unsafe { $param::from_words(&mut _words) }.ok_or_else(|| Fault::mismatch("a scalar"))?),*
                )
                .into_word()
            }

            #[inline]
            fn invoke(function: &Func, call: &mut Invocation<'_>) -> Outcome<Datum> {
                let _taken = ($($param::take(call.datum($index)?, call.heap)?,)*);
                let result = function(
                    $(state_of::<$state>(&mut call.state)?,)?
                    $($param::lend(_taken.$index, call.heap)?),*
                );
                result.into_datum(call.heap)
            }
        }
    };
}

macro_rules! rust_fns {
    ($(($first:ty: $($param:ident $index:tt),*))*) => {$(
        rust_fn!(false, [], $first: $($param $index),*);
        rust_fn!(true, [State], $first: $($param $index),*);
    )*};
}

rust_fns! {
    ((): )
    (A: A 0)
    (A: A 0, B 1)
    (A: A 0, B 1, C 2)
    (A: A 0, B 1, C 2, D 3)
    (A: A 0, B 1, C 2, D 3, E 4)
    (A: A 0, B 1, C 2, D 3, E 4, F 5)
    (A: A 0, B 1, C 2, D 3, E 4, F 5, G 6)
    (A: A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7)
}
