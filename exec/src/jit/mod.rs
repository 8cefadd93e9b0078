//! Native code, through Cranelift.
//!
//! Native code never traps and never unwinds. A function returns whether it succeeded; one that
//! fails records its site on the way out, which is how the frames are found.

mod accesses;
mod calls;
mod flow;
mod gate;
#[allow(unsafe_code, reason = "native code hands these raw pointers")]
mod imports;
mod load;
#[allow(unsafe_code, reason = "it makes bytes executable, and calls them")]
mod machine;
mod objects;
mod scalars;
mod selects;
mod target;
mod translate;

use std::sync::Arc;

use cranelift_codegen::Context;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::cursor::FuncCursor;
use cranelift_codegen::ir::Value;
use cranelift_codegen::isa::OwnedTargetIsa;
use inlayer_passes::Threads;

pub(crate) use machine::{NativeCode, NativeStack};
pub(crate) use selects::form_selects;

use crate::CompileError;
use crate::lir::{Function, Lowered};
use translate::{Unit, translate};

/// Below this many instructions, waking other threads costs more than it saves.
const WORTH_THREADS: usize = 300;

/// The part of a run that only native code uses.
#[derive(Default)]
pub(crate) struct NativeState {
    /// Native code asks before its stack passes the limit, and is refused below the floor.
    stack_limit: usize,
    stack_floor: usize,
    request: [u64; 4],
    answer: bool,
}

/// An op's own native instructions, for
/// [`OpDef::with_extension`](inlayer_ir::OpDef::with_extension).
///
/// The JIT uses them if the operands and the one result are scalars. The op still needs an
/// evaluation or an expansion for the interpreter. An op that a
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
    #[allow(unsafe_code, reason = "the caller vouches for the instructions")]
    pub unsafe fn new(
        emit: impl Fn(&mut FuncCursor<'_>, &[Value]) -> Value + Send + Sync + 'static,
    ) -> Self {
        Self(Arc::new(emit))
    }
}

/// What [`Program::listing`](crate::Program::listing) shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Listing {
    /// The Cranelift IR, as Cranelift is given it.
    CraneliftIr,
    /// The machine instructions.
    MachineCode,
}

fn native_error(error: impl ToString) -> CompileError {
    CompileError::Native(error.to_string())
}

/// Whether every function can be compiled in bounded time.
pub(crate) fn is_affordable(lowered: &Lowered) -> bool {
    lowered.functions.iter().all(|function| target::for_function(function).is_some())
}

fn compile_function(
    unit: Unit<'_>,
    function: &Function,
    wants_listing: bool,
) -> Result<Context, CompileError> {
    let target =
        target::for_function(function).ok_or_else(|| native_error("a function is too large"))??;
    let mut context = Context::for_function(translate(unit, function));
    context.set_disasm(wants_listing);
    compile(context, target)
}

fn compile(mut context: Context, target: &OwnedTargetIsa) -> Result<Context, CompileError> {
    context
        .compile(&**target, &mut ControlPlane::default())
        .map_err(|error| native_error(format_args!("{:?}", error.inner)))?;
    Ok(context)
}

impl NativeCode {
    /// Code that is not metered has no instructions for fuel.
    pub(crate) fn new(lowered: &Lowered, is_metered: bool) -> Result<Self, CompileError> {
        let addresses = vec![0; lowered.functions.len()];
        let unit = Unit::new(lowered, is_metered, &addresses)?;
        let compile = |function| machine::Blob::new(&compile_function(unit, function, false)?);
        let bodies = || {
            lowered
                .functions
                .iter()
                .filter(|function| !function.is_adapter())
                .map(|function| function.insts.len())
        };
        let shares = 1 + (bodies().sum::<usize>() - bodies().max().unwrap_or(0)) / WORTH_THREADS;
        // Metered code is compiled under a lock.
        let threads = if is_metered { Threads::None } else { Threads::Automatic };
        let blobs = threads.map(lowered.functions.iter().collect(), shares, compile);
        let blobs = blobs.into_iter().collect::<Result<Vec<_>, _>>()?;
        Self::link(&blobs, addresses)
    }
}

pub(crate) fn listing(lowered: &Lowered, listing: Listing) -> Result<String, CompileError> {
    let unit = Unit::new(lowered, false, &[])?;
    let list = |(index, function): (usize, &Function)| {
        let text = match listing {
            Listing::CraneliftIr => translate(unit, function).to_string(),
            Listing::MachineCode => compile_function(unit, function, true)?
                .take_compiled_code()
                .and_then(|code| code.vcode)
                .unwrap_or_default(),
        };
        let name = function
            .name
            .map_or("an adapter".into(), |name| format!("{:?}", lowered.context.text(name)));
        Ok(format!("; u0:{index} is {name}\n{text}\n"))
    };
    lowered.functions.iter().enumerate().map(list).collect()
}

impl std::fmt::Debug for NativeLowering {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("NativeLowering").finish_non_exhaustive()
    }
}
