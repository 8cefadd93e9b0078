//! Calling a Rust function of scalars straight from compiled code, with no heap in between.
//!
//! Each such function gets two *trampolines*, which catch its panics and note its errors in the
//! run's [`Status`]. One takes the arguments in memory. The other has the convention of all native
//! code: the status, one word for the callee's own use, [`INT_REGISTERS`] integers and
//! [`FLOAT_REGISTERS`] floats. Each kind has registers of its own, so a caller sets only as many as
//! there are arguments.

use std::any::Any;
use std::cell::Cell;
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::NonNull;
use std::sync::Arc;

use super::{Element, Fault, Outcome, Primitive, Scalar};
use crate::types::{Type, Types};

/// How many words other than floats a call passes in registers.
pub const INT_REGISTERS: usize = 4;
/// How many floats a call passes in registers.
pub const FLOAT_REGISTERS: usize = 8;

/// Whether a `scalar` travels in a float register. Windows has no registers for floats alone, and
/// not every processor keeps an `f32` in the low bits of one.
pub const fn travels_as_float(scalar: Scalar) -> bool {
    let is_known = cfg!(any(target_arch = "x86_64", target_arch = "aarch64"));
    scalar.is_float() && is_known && cfg!(not(windows))
}

/// Whether a run has stopped, and why, and the state that its host functions share.
#[derive(Default)]
#[repr(C)]
pub struct Status {
    /// Compiled code reads this, at offset 0, after each call.
    has_stopped: Cell<bool>,
    state: Cell<Option<NonNull<dyn Any>>>,
    fault: Cell<Option<Box<Fault>>>,
}

impl Status {
    /// # Safety
    /// `state` outlives the status, and nothing else uses it meanwhile.
    #[inline]
    pub unsafe fn new(state: &mut dyn Any) -> Self {
        Self { state: Cell::new(Some(state.into())), ..Self::default() }
    }

    /// Whether the run has stopped.
    #[inline]
    pub fn has_stopped(&self) -> bool {
        self.has_stopped.get()
    }

    /// Stops the run, unless it has stopped already.
    #[cold]
    pub fn stop(&self, fault: Fault) {
        if !self.has_stopped.replace(true) {
            self.fault.set(Some(Box::new(fault)));
        }
    }

    /// Shows `look` why the run has stopped, if it has.
    pub fn with_fault<T>(&self, look: impl FnOnce(&Fault) -> T) -> Option<T> {
        let fault = self.fault.take();
        let seen = fault.as_deref().map(look);
        self.fault.set(fault);
        seen
    }

    /// Why the run has stopped, if it has.
    #[inline]
    pub fn fault(&self) -> Option<Fault> {
        self.has_stopped().then(|| self.with_fault(Fault::clone)).flatten()
    }

    /// Runs a host function's `code` with the state, and stops the run if it fails or panics.
    #[inline(always)]
    pub fn guard<T>(&self, code: impl FnOnce(Option<&mut dyn Any>) -> Outcome<T>) -> Option<T> {
        let state = self.state.take();
        // SAFETY: by the promise of `new`, and since it is out of the cell while it is lent.
        let lent = state.map(|mut state| unsafe { state.as_mut() });
        let outcome =
            catch_unwind(AssertUnwindSafe(|| code(lent).map_err(|fault| self.stop(fault))));
        self.state.set(state);
        outcome.map_err(|panic| self.stop(Fault::panicked(&*panic))).ok()?.ok()
    }
}

/// How one operand of a [`Direct`] function is passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passed {
    /// As one word.
    Scalar(Scalar),
    /// As the address and number of its bytes.
    Str,
    /// As the address and number of its elements.
    Slice(Scalar),
}

impl Passed {
    /// The operand's type.
    pub fn ty(self, types: &Types) -> Type {
        match self {
            Self::Scalar(scalar) => scalar.ty(),
            Self::Str => Type::STR,
            Self::Slice(element) => types.slice(element.ty()),
        }
    }

    /// The types of its words.
    pub fn words(self) -> impl Iterator<Item = Scalar> {
        match self {
            Self::Scalar(scalar) => std::iter::repeat_n(scalar, 1),
            Self::Str | Self::Slice(_) => std::iter::repeat_n(Scalar::Int, 2),
        }
    }
}

/// Where a trampoline finds the words of its arguments.
pub trait Words {
    /// The next one, which is a `scalar`.
    fn next(&mut self, scalar: Scalar) -> u64;
}

struct InMemory(*const u64);

impl Words for InMemory {
    #[inline(always)]
    fn next(&mut self, _: Scalar) -> u64 {
        // SAFETY: the caller of the trampoline has given a word for each that is asked for.
        unsafe {
            let word = self.0.read();
            self.0 = self.0.add(1);
            word
        }
    }
}

/// The arguments of a native call that lie in registers.
pub struct InRegisters {
    ints: std::array::IntoIter<u64, INT_REGISTERS>,
    floats: std::array::IntoIter<f64, FLOAT_REGISTERS>,
}

impl InRegisters {
    /// Those that the caller has not set may hold anything.
    #[inline(always)]
    pub fn new(ints: [u64; INT_REGISTERS], floats: [f64; FLOAT_REGISTERS]) -> Self {
        Self { ints: ints.into_iter(), floats: floats.into_iter() }
    }

    /// The next word that is a `scalar`, while its kind has registers left.
    #[inline(always)]
    pub fn take(&mut self, scalar: Scalar) -> Option<u64> {
        if travels_as_float(scalar) {
            self.floats.next().map(|float| float.to_bits() & scalar.mask() as u64)
        } else {
            self.ints.next()
        }
    }
}

impl Words for InRegisters {
    #[inline(always)]
    fn next(&mut self, scalar: Scalar) -> u64 {
        self.take(scalar).unwrap_or(0)
    }
}

/// A Rust function that can be called on words.
pub(super) trait OnWords {
    /// The type of the function.
    type Function: Any + Send + Sync;
    /// The type of its result, if it has one.
    const RESULT: Option<Scalar>;

    /// # Safety
    /// The words are the function's arguments, and what they point to stays as it is meanwhile.
    unsafe fn call(
        function: &Self::Function,
        state: Option<&mut dyn Any>,
        words: impl Words,
    ) -> Outcome<u64>;
}

/// The trampoline that takes the function's [address](Direct::function) and the words of its
/// arguments, and gives the word of its result.
type MemoryTrampoline = unsafe extern "C" fn(&Status, *const (), *const u64) -> u64;

/// A Rust function whose operands and result need no heap.
#[derive(Clone)]
pub struct Direct {
    params: Arc<[Passed]>,
    result: Option<Scalar>,
    function: Arc<dyn Any + Send + Sync>,
    from_memory: MemoryTrampoline,
    from_registers: Option<usize>,
}

impl Direct {
    pub(super) fn new<W: OnWords>(function: Arc<W::Function>, params: Arc<[Passed]>) -> Self {
        let words = || params.iter().flat_map(|param| param.words());
        let floats = words().filter(|&word| travels_as_float(word)).count();
        let fits = floats <= FLOAT_REGISTERS && words().count() - floats <= INT_REGISTERS;
        let trampoline = if const { !matches!(W::RESULT, Some(result) if travels_as_float(result)) }
        {
            from_registers::<W, u64> as *const ()
        } else if const { matches!(W::RESULT, Some(Scalar::F32)) } {
            from_registers::<W, f32> as *const ()
        } else {
            from_registers::<W, f64> as *const ()
        };
        let from_registers = fits.then(|| trampoline.expose_provenance());
        Self { params, result: W::RESULT, function, from_memory: from_memory::<W>, from_registers }
    }

    /// How each operand is passed.
    pub fn params(&self) -> &[Passed] {
        &self.params
    }

    /// The type of the result, if there is one.
    pub fn result(&self) -> Option<Scalar> {
        self.result
    }

    /// The address of the function, which both trampolines take second.
    #[inline]
    pub fn function(&self) -> *const () {
        Arc::as_ptr(&self.function).cast()
    }

    /// The trampoline that takes the arguments in memory.
    #[inline]
    pub fn memory_trampoline(&self) -> MemoryTrampoline {
        self.from_memory
    }

    /// The address of the other trampoline, if the arguments fit the registers.
    pub fn register_trampoline(&self) -> Option<usize> {
        self.from_registers
    }
}

unsafe extern "C" fn from_memory<W: OnWords>(
    status: &Status,
    function: *const (),
    words: *const u64,
) -> u64 {
    // SAFETY: the caller gives this trampoline's own function, and the words of its arguments.
    status.guard(|state| unsafe { W::call(&*function.cast(), state, InMemory(words)) }).unwrap_or(0)
}

#[rustfmt::skip]
unsafe extern "C" fn from_registers<W: OnWords, Result: Primitive>(
    status: &Status,
    function: *const (),
    i0: u64, i1: u64, i2: u64, i3: u64,
    f0: f64, f1: f64, f2: f64, f3: f64, f4: f64, f5: f64, f6: f64, f7: f64,
) -> Result {
    let words = InRegisters::new([i0, i1, i2, i3], [f0, f1, f2, f3, f4, f5, f6, f7]);
    // SAFETY: as for `from_memory`.
    let word = status.guard(|state| unsafe { W::call(&*function.cast(), state, words) });
    Result::with_bits(word.unwrap_or(0).into())
}

/// Borrowed scalars of a type that is known only at run time.
#[derive(Clone, Copy, Debug)]
pub struct Scalars<'a> {
    scalar: Scalar,
    address: *const u8,
    length: usize,
    borrow: PhantomData<&'a [u8]>,
}

impl<'a> Scalars<'a> {
    /// # Safety
    /// Unless `length` is 0, that many `scalar`s lie at `address`, and stay as they are for `'a`.
    pub unsafe fn from_raw_parts(scalar: Scalar, address: *const u8, length: usize) -> Self {
        Self { scalar, address, length, borrow: PhantomData }
    }

    /// The scalars, if they are `T`s.
    #[inline]
    pub fn as_slice<T: Element>(self) -> Option<&'a [T]> {
        match self.length {
            0 => Some(&[]),
            // SAFETY: by the promise of `from_raw_parts`.
            length => (self.scalar == T::SCALAR)
                .then(|| unsafe { std::slice::from_raw_parts(self.address.cast(), length) }),
        }
    }

    /// # Safety
    /// The next two words are an address and a length, as `from_raw_parts` takes them.
    #[inline(always)]
    pub(super) unsafe fn from_words<T: Element>(words: &mut impl Words) -> Option<&'a [T]> {
        let address = std::ptr::with_exposed_provenance(words.next(Scalar::Int) as usize);
        let length = words.next(Scalar::Int) as usize;
        // SAFETY: by the caller's promise.
        unsafe { Self::from_raw_parts(T::SCALAR, address, length) }.as_slice()
    }
}

macro_rules! opaque_debug {
    ($($name:ident),*) => {$(
        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    )*};
}

opaque_debug!(Status, InRegisters, Direct);
