//! The work that compiled code hands back to Rust.

use inlayer_value::eval::{Datum, Evaluation, Fault, Invocation, Outcome};
use inlayer_value::scalar::{Bits, Prim};
use inlayer_value::{NamedAttr, Type};
use smallvec::SmallVec;

use super::conform::conforms;
use super::object::Kind;
use super::{Ref, Run, retain};
use crate::abi::{Helper, HostCall, HostOp, Pair, RustOp, Storage, WRONG_TYPE};

/// The words that a helper gives. It leaves at 0 those that it does not have.
type Given = [u64; 2];

fn object(object: Ref) -> Given {
    [object.word(), 0]
}

impl Run<'_> {
    /// Runs a helper. Its result has a count of its own. If it gives `None`, the run has stopped.
    ///
    /// # Safety
    /// `words` are live, and what the helper takes, with a count for it if it consumes them.
    #[inline]
    pub(crate) unsafe fn help(&mut self, helper: &Helper, words: &[u64]) -> Option<Given> {
        // SAFETY: by the caller's promise.
        let outcome = unsafe {
            match helper {
                // By far the most frequent, and far cheaper than the frame that the others need.
                Helper::Tuple => {
                    self.gather(Kind::Tuple, Type::ANY, Storage::Pair, words).map(object)
                }
                _ => self.help_slowly(helper, words),
            }
        };
        outcome.map_err(|fault| self.meter.status.stop(fault)).ok()
    }

    #[inline(never)]
    unsafe fn help_slowly(&mut self, helper: &Helper, words: &[u64]) -> Outcome<Given> {
        self.meter.check()?;
        // SAFETY: as for `help`.
        unsafe {
            match *helper {
                Helper::Op(ref op) => self.with_roots(|run| run.run_op(op, words)),
                Helper::Host(ref op) => self.run_host_op(op, words),
                Helper::Constant(ref data, ty) => {
                    self.with_roots(|run| data.to_datum(ty, run).and_then(|datum| run.pair(datum)))
                }
                Helper::Tuple => {
                    self.gather(Kind::Tuple, Type::ANY, Storage::Pair, words).map(object)
                }
                Helper::List(ty) => self
                    .gather(Kind::List, ty, Storage::of(self.types.args(ty)[0]), words)
                    .map(object),
                Helper::Concat(ty) => self.concat(ty, words).map(object),
                Helper::Append => self.concat(Type::STR, words).map(object),
                Helper::Check(ty) => {
                    let fits = conforms(self.types, Pair { head: words[0], bits: words[1] }, ty);
                    if fits { Ok([0; 2]) } else { Err(Fault::raised(WRONG_TYPE)) }
                }
                Helper::Bind => {
                    let function = Ref::from_word(words[0]);
                    let closure = self.gather(
                        Kind::Function,
                        function.header().ty,
                        Storage::Pair,
                        &words[1..],
                    )?;
                    (*closure.0).link = function.header().link;
                    Ok(object(closure))
                }
                Helper::CopyFunction(ty) => {
                    self.copy_function(Ref::from_word(words[0]), ty).map(object)
                }
                Helper::BoxSlice(element) => {
                    self.box_slice(element, [words[0], words[1], words[2]]).map(object)
                }
                Helper::BoxWide => self.box_wide(join(words)).map(object),
                Helper::Wide(prim) => apply_wide(prim, words),
            }
        }
    }

    /// Gives the pair that `work` makes with handles, and ends those.
    #[inline]
    fn with_roots(&mut self, work: impl FnOnce(&mut Self) -> Outcome<Pair>) -> Outcome<Given> {
        let kept = self.store.roots.len();
        // SAFETY: a root keeps the pair live.
        let pair = work(self).inspect(|pair| unsafe { retain(pair.head) });
        self.release_roots(kept);
        pair.map(|pair| [pair.head, pair.bits])
    }

    #[inline]
    unsafe fn run_op(&mut self, op: &RustOp, words: &[u64]) -> Outcome<Pair> {
        let mut args = SmallVec::<[Datum; 6]>::new();
        for &[head, bits] in words.as_chunks().0 {
            // SAFETY: as for `help`.
            args.push(unsafe { self.share(Pair { head, bits }) });
        }
        let datum = self.evaluate(&op.evaluation, &args, &op.attrs, &op.results)?;
        self.pair_as(datum, op.gives)
    }

    #[inline]
    fn evaluate(
        &mut self,
        evaluation: &Evaluation,
        args: &[Datum],
        attrs: &[NamedAttr],
        results: &[Type],
    ) -> Outcome<Datum> {
        let meter = self.meter;
        let datum = meter.status.guard(|state| {
            let mut invocation = Invocation::new(self, args, attrs, results);
            invocation.state = state.map(|state| state as _);
            evaluation.run(&mut invocation)
        });
        self.end_charges();
        meter.check().map(|()| datum.unwrap_or(Datum::None))
    }

    unsafe fn run_host_op(&mut self, op: &HostOp, words: &[u64]) -> Outcome<Given> {
        match &op.call {
            HostCall::Direct(direct) => {
                // SAFETY: as for `help`.
                let word = unsafe {
                    direct.memory_trampoline()(
                        &self.meter.status,
                        direct.function(),
                        words.as_ptr(),
                    )
                };
                self.meter.check().map(|()| [word, 0])
            }
            HostCall::Scalars { params, result, evaluation, attrs } => {
                let lacking =
                    || Fault::raised(format_args!("nothing says how to evaluate `{}`", op.name));
                let evaluation = evaluation.as_ref().ok_or_else(lacking)?;
                let datum = |(&word, &scalar): (&u64, &_)| Datum::from_bits(word.into(), scalar);
                let args: SmallVec<[Datum; 6]> = words.iter().zip(params).map(datum).collect();
                let pair = self.with_roots(|run| {
                    let datum = run.evaluate(evaluation, &args, attrs, &[result.ty()])?;
                    run.pair_as(datum, result.ty())
                })?;
                Ok([pair[1], 0])
            }
        }
    }
}

/// The scalar of one word or two.
fn join(words: &[u64]) -> Bits {
    words.iter().rev().fold(0, |high, &word| high << 64 | Bits::from(word))
}

fn apply_wide(prim: Prim, words: &[u64]) -> Outcome<Given> {
    let mut operands = [0; 2];
    let each = words.chunks_exact(Storage::Scalar(prim.scalar).words());
    operands.iter_mut().zip(each).for_each(|(operand, words)| *operand = join(words));
    let bits = prim.eval(&operands).map_err(Fault::raised)?;
    Ok([bits as u64, (bits >> 64) as u64])
}
