//! One call from Rust: its arguments as words, the run, and its result or error.

use std::any::Any;
use std::sync::Arc;

use inlayer_ir::eval::{Datum, Element, Elements, Fault, FromDatum, IntoDatum, Outcome, Scalar};
use inlayer_ir::{Symbol, Type, TypeKind};
use smallvec::SmallVec;

use super::{Program, RunError, Worker};
use crate::abi::{Pair, WRITABLE};
use crate::lower::{Entry, Form};
use crate::runtime::{Meter, Run};

/// Recursion through a long inlined chain, or with long names, could make an error of any size.
const MOST_FRAMES: usize = 1 << 17;
const MOST_BYTES_OF_NAMES: usize = 16 << 20;

/// What a call gives.
pub type Called<T> = Result<T, Box<RunError>>;

type Words = SmallVec<[u64; 32]>;

/// An entry of a program.
#[derive(Clone)]
pub(super) struct Callee {
    program: Program,
    entry: Arc<Entry>,
    slot: usize,
}

/// What arguments are handed to, one after the other. What they borrow lives for `'a`.
#[doc(hidden)]
pub struct Passing<'p, 'a> {
    run: &'p mut Run<'a>,
    params: std::slice::Iter<'p, (Type, Form)>,
    words: &'p mut Words,
}

impl<'a> Passing<'_, 'a> {
    #[inline(always)]
    fn next_param(&mut self) -> Outcome<(Type, Form)> {
        self.params.next().copied().ok_or_else(|| Fault::raised("there are too many arguments"))
    }

    /// Passes a copy of `value`.
    #[doc(hidden)]
    #[inline(always)]
    pub fn copy<T: IntoDatum>(&mut self, value: T) -> Outcome<()> {
        let param = self.next_param()?;
        if let (Some(Some(scalar)), Form::Scalar(wanted)) = (T::AS_WORD, param.1)
            && scalar == wanted
        {
            self.words.push(value.into_word()?);
            return Ok(());
        }
        self.convert(value, param)
    }

    /// Apart from `copy`, so that a scalar's few instructions are all that a caller inlines.
    #[inline(never)]
    fn convert<T: IntoDatum>(&mut self, value: T, param: (Type, Form)) -> Outcome<()> {
        let datum = value.into_datum(self.run)?;
        self.datum(datum, param)
    }

    pub(super) fn data(&mut self, data: &inlayer_ir::eval::Data) -> Outcome<()> {
        let param = self.next_param()?;
        let datum = data.to_datum(param.0, self.run)?;
        self.datum(datum, param)
    }

    fn datum(&mut self, datum: Datum, (ty, form): (Type, Form)) -> Outcome<()> {
        // The callee checks a pair itself.
        let pair =
            if form == Form::Pair { self.run.pair(datum)? } else { self.run.pair_as(datum, ty)? };
        match form {
            Form::Pair => self.words.extend([pair.head, pair.bits]),
            Form::Scalar(_) => self.words.push(pair.bits),
            Form::Object => self.words.push(pair.head),
            _ => return Err(Fault::mismatch(self.run.types.display(ty))),
        }
        Ok(())
    }

    #[inline]
    pub(super) fn lend<T: Element>(&mut self, elements: &'a [T]) -> Outcome<()> {
        self.slice(
            T::SCALAR,
            [0, elements.as_ptr().expose_provenance() as u64, elements.len() as u64],
        )
    }

    #[inline]
    pub(super) fn lend_mut<T: Element>(&mut self, elements: &'a mut [T]) -> Outcome<()> {
        self.slice(
            T::SCALAR,
            [WRITABLE, elements.as_mut_ptr().expose_provenance() as u64, elements.len() as u64],
        )
    }

    pub(super) fn lend_elements(&mut self, elements: &'a mut Elements) -> Outcome<()> {
        self.slice(
            elements.scalar(),
            [WRITABLE, elements.as_mut_ptr().expose_provenance() as u64, elements.len() as u64],
        )
    }

    #[inline]
    fn slice(&mut self, element: Scalar, words: [u64; 3]) -> Outcome<()> {
        let (param, types) = (self.next_param()?, self.run.types);
        let is_lent_for_it = param.0.kind() == TypeKind::Slice || words[0] == WRITABLE;
        if is_lent_for_it
            && [types.slice(element.ty()), types.slice_mut(element.ty())].contains(&param.0)
        {
            self.words.extend_from_slice(&words);
            return Ok(());
        }
        // SAFETY: the slice is borrowed for `'a`, which the run does not outlive.
        let datum = unsafe { self.run.slice_datum(element.ty(), words) }?;
        self.datum(datum, param)
    }
}

impl Callee {
    pub(super) fn new(program: Program, graph: Symbol) -> Self {
        let entry = program.0.compiler.source().entry(graph);
        Self { slot: program.0.compiler.slot_index(entry.callable), entry: entry.into(), program }
    }

    pub(super) fn params(&self) -> Vec<Type> {
        self.entry.params.iter().map(|&(ty, _)| ty).collect()
    }

    pub(super) fn result(&self) -> Type {
        self.entry.result.0
    }

    /// The last parameter of `pass` only tells Rust that the arguments outlive the run.
    #[inline]
    pub(super) fn call<'v, R: FromDatum>(
        &self,
        worker: &mut Worker,
        state: &mut dyn Any,
        pass: impl for<'r> FnOnce(&mut Passing<'_, 'r>, &'r &'v ()) -> Outcome<()>,
    ) -> Called<R> {
        let Worker { limits, store, gauge, cancel, last_run, .. } = worker;
        let compiler = &self.program.0.compiler;
        Meter::during(*limits, cancel.as_deref(), gauge, state, |meter| {
            let mode = compiler.mode_for(meter.mode());
            let mut run = Run::new(compiler, self.program.types(), store, meter, mode);
            let outcome = self.run(&mut run, pass).map_err(|fault| self.error(&mut run, fault));
            last_run.swept_bytes = run.finish();
            last_run.fuel_left = meter.fuel_left();
            outcome
        })
    }

    #[inline(always)]
    fn run<'v: 'r, 'r, R: FromDatum>(
        &self,
        run: &mut Run<'r>,
        pass: impl FnOnce(&mut Passing<'_, 'r>, &'r &'v ()) -> Outcome<()>,
    ) -> Outcome<R> {
        run.meter.check_start()?;
        let mut words = Words::new();
        let mut passing = Passing { run, params: self.entry.params.iter(), words: &mut words };
        pass(&mut passing, &&())?;
        if passing.params.len() > 0 {
            return Err(Fault::raised("there are too few arguments"));
        }
        // Room for the result.
        words.push(0);
        words.push(0);
        // SAFETY: each parameter has the words of its form, and roots keep their objects live.
        unsafe {
            run.call(self.program.0.compiler.slot_at(self.slot), run.meter.limits.depth, &mut words)
        };
        if let Some(fault) = run.meter.status.fault() {
            return Err(fault);
        }
        let datum = match self.entry.result.1 {
            Form::Scalar(scalar)
                if R::FROM_WORD == Some(scalar)
                    && let Some(result) = R::from_word(words[0]) =>
            {
                return Ok(result);
            }
            Form::Scalar(scalar) => Datum::from_bits(words[0].into(), scalar),
            Form::Unit => Datum::None,
            _ => {
                run.release_roots(0);
                run.is_over = true;
                // SAFETY: the callee has given an object or a pair, with a count.
                unsafe { run.adopt(Pair { head: words[0], bits: words[1] }) }
            }
        };
        R::from_datum(datum, run)
    }

    #[cold]
    fn error(&self, run: &mut Run<'_>, fault: Fault) -> Box<RunError> {
        run.meter.note_stop(&fault);
        let context = &self.program.0.compiler.module.context;
        let frames = run
            .take_trace()
            .into_iter()
            .flat_map(|(graph, location)| context.frames(graph, location));
        let mut bytes = 0;
        let frames = frames.take(MOST_FRAMES).take_while(|frame| {
            let has_room = bytes < MOST_BYTES_OF_NAMES;
            bytes +=
                frame.function.len() + frame.place.as_ref().map_or(0, |place| place.file.len());
            has_room
        });
        Box::new(RunError { fault, frames: frames.collect() })
    }
}

impl std::fmt::Debug for Passing<'_, '_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Passing").finish_non_exhaustive()
    }
}
