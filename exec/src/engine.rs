//! The choice between the engines, and all that depends on it.

use inlayer_ir::eval::Scalar;
use inlayer_ir::{Memory, OpDef, Type};

use crate::CompileError;
use crate::interp::{self, Bytecode};
#[cfg(feature = "jit")]
use crate::jit::{NativeCode, NativeLowering, NativeStack};
use crate::lir::Lowered;
use crate::runtime::{Pair, Ref, Run};

/// What runs a program. Both give the same results, errors and effects.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Engine {
    /// Register bytecode: quick to start, and it runs anywhere.
    #[default]
    Interpreter,
    /// Native code, through Cranelift. A program with a function so large and branching that this
    /// would stall is interpreted instead, which [`Program::engine`](crate::Program::engine) tells.
    #[cfg(feature = "jit")]
    Jit,
}

impl Engine {
    /// Every engine of this build.
    pub const ALL: &[Self] = &[
        Self::Interpreter,
        #[cfg(feature = "jit")]
        Self::Jit,
    ];

    /// The parameters and result of `def`, if this engine has instructions of the op's own.
    pub(crate) fn own_lowering(self, def: &OpDef) -> Option<(Vec<Type>, Scalar)> {
        let schema = def.schema().filter(|_| match self {
            Self::Interpreter => false,
            #[cfg(feature = "jit")]
            Self::Jit => def.extension::<NativeLowering>().is_some(),
        })?;
        let params = schema.params().iter().map(|param| param.ty.is_scalar().then_some(param.ty));
        let &[result] = schema.results() else { return None };
        Some((params.collect::<Option<_>>()?, Scalar::of(result)?))
    }

    /// Makes the changes that only this engine gains from, and tells whether it can take the
    /// program.
    #[cfg_attr(not(feature = "jit"), expect(unused_variables))]
    pub(crate) fn prepare(self, lowered: &mut Lowered) -> bool {
        #[cfg(feature = "jit")]
        if self == Self::Jit {
            lowered.functions.iter_mut().for_each(crate::jit::form_selects);
            return crate::jit::is_affordable(lowered);
        }
        true
    }

    pub(crate) fn compile(self, lowered: &Lowered, is_metered: bool) -> Result<Code, CompileError> {
        match self {
            Self::Interpreter => Ok(Code::Bytecode(Bytecode::new(lowered, is_metered))),
            #[cfg(feature = "jit")]
            Self::Jit => {
                NativeCode::new(lowered, is_metered).map(|code| Code::Native(Box::new(code)))
            }
        }
    }
}

pub(crate) enum Code {
    Bytecode(Bytecode),
    #[cfg(feature = "jit")]
    Native(Box<NativeCode>),
}

/// The stacks of a worker, which it keeps between runs.
#[derive(Default)]
pub(crate) struct Stacks {
    interpreter: interp::CallStack,
    #[cfg(feature = "jit")]
    native: NativeStack,
}

impl Code {
    pub(crate) fn committed_memory(&self) -> Memory {
        match self {
            Self::Bytecode(code) => code.committed_memory(),
            #[cfg(feature = "jit")]
            Self::Native(code) => code.committed_memory(),
        }
    }

    /// The part of [`committed_memory`](Self::committed_memory) that is executable pages.
    pub(crate) fn mapped_bytes(&self) -> usize {
        match self {
            Self::Bytecode(_) => 0,
            #[cfg(feature = "jit")]
            Self::Native(code) => code.mapped_bytes,
        }
    }

    /// Runs an adapter. If the run stops, `run` has the cause and the frames.
    #[inline]
    pub(crate) fn execute(
        &self,
        run: &mut Run<'_>,
        stacks: &mut Stacks,
        adapter: u32,
        args: Ref,
    ) -> Option<Pair> {
        match self {
            Self::Bytecode(code) => {
                let result = code.execute(run, &mut stacks.interpreter, adapter, args);
                stacks.interpreter.trim(run);
                result
            }
            #[cfg(feature = "jit")]
            Self::Native(code) => code.execute(run, &mut stacks.native, adapter, args),
        }
    }
}
