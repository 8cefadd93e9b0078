//! The Cranelift back end: a thin translation of the [machine level](super::machine) of the LIR.

mod gate;
mod invariants;
mod load;
mod scalars;
mod target;
mod translate;

use std::sync::Arc;

use cranelift_codegen::Context;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::cursor::FuncCursor;
use cranelift_codegen::ir::{Function, Value};
use cranelift_codegen::isa::OwnedTargetIsa;
use inlayer_ir::{Op, OpDef};
use inlayer_value::scalar::Scalar;

use super::{Assembled, Job, expand};

/// An op's own native instructions, for
/// [`OpDef::with_extension`](inlayer_ir::OpDef::with_extension).
///
/// The JIT uses them if the operands and the one result are scalars of at most 64 bits. The op still
/// needs an evaluation or an expansion for the interpreter. An op that a
/// [`Formula`](inlayer_ir::eval::Formula) can express needs none of this.
#[derive(Clone)]
pub struct NativeLowering(Arc<EmitFn>);

type EmitFn = dyn Fn(&mut FuncCursor<'_>, &[Value]) -> Value + Send + Sync;

impl NativeLowering {
    /// `emit` gets the operands and gives the result. A `bool` is an `i8` that is 0 or 1.
    ///
    /// # Safety
    /// The instructions run unchecked. They must be valid Cranelift IR with a result of the op's
    /// type, must not trap or leave their block, and may touch only memory that stays valid.
    pub unsafe fn new(
        emit: impl Fn(&mut FuncCursor<'_>, &[Value]) -> Value + Send + Sync + 'static,
    ) -> Self {
        Self(Arc::new(emit))
    }

    /// The one that `def` has, if its types allow that to be used.
    pub(crate) fn of(def: &OpDef) -> Option<&Self> {
        let (lowering, schema) = (def.extension()?, def.schema()?);
        let is_word = |ty| Scalar::of(ty).is_some_and(|scalar| scalar.bits() <= u64::BITS);
        let fits = schema.params().iter().all(|param| is_word(param.ty))
            && matches!(schema.results(), &[result] if is_word(result));
        fits.then_some(lowering)
    }
}

impl std::fmt::Debug for NativeLowering {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("NativeLowering").finish_non_exhaustive()
    }
}

/// Why Cranelift cannot take a function.
type Refusal = String;

/// The function as Cranelift's IR, and the settings that suit it.
fn translate(
    job: Job<'_>,
    ops: &inlayer_ir::Context,
) -> Result<(Function, &'static OwnedTargetIsa), Refusal> {
    let target = target::for_function(job.unit.function)?;
    let lowering = |op: Op| NativeLowering::of(ops.op(op));
    let expanded = expand(job, target::features(target, &|op| lowering(op).is_some()));
    let function =
        translate::translate(&expanded, job.linked, &lowering, target.default_call_conv())?;
    Ok((function, target))
}

fn finish(
    function: Function,
    target: &OwnedTargetIsa,
    wants_listing: bool,
) -> Result<Context, Refusal> {
    let mut context = Context::for_function(function);
    context.set_disasm(wants_listing);
    context
        .compile(&**target, &mut ControlPlane::default())
        .map_err(|error| format!("{:?}", error.inner))?;
    Ok(context)
}

fn assembled(context: &Context) -> Result<Assembled, Refusal> {
    /// The return address, the frame pointer, and the arguments that a platform puts on the stack.
    const ABOVE_THE_FRAME: usize = 128;
    let buffer = &context.compiled_code().ok_or("Cranelift has given no code")?.buffer;
    if !buffer.relocs().is_empty() {
        return Err(
            "its instructions need a library function that this processor stands in for".into()
        );
    }
    let frame = buffer.frame_layout().map_or(0, |frame| frame.frame_to_fp_offset as usize);
    Ok(Assembled { bytes: buffer.data().into(), frame_bytes: frame + ABOVE_THE_FRAME })
}

pub(crate) fn compile(job: Job<'_>, ops: &inlayer_ir::Context) -> Result<Assembled, Refusal> {
    let (function, target) = translate(job, ops)?;
    assembled(&finish(function, target, false)?)
}

pub(crate) fn print_ir(job: Job<'_>, ops: &inlayer_ir::Context) -> Result<String, Refusal> {
    Ok(translate(job, ops)?.0.to_string())
}

pub(crate) fn print_machine_code(
    job: Job<'_>,
    ops: &inlayer_ir::Context,
) -> Result<String, Refusal> {
    let (function, target) = translate(job, ops)?;
    let code = finish(function, target, true)?.take_compiled_code();
    Ok(code.and_then(|code| code.vcode).unwrap_or_default())
}

pub(crate) use gate::prepare;
