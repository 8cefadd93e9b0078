//! Function slots. Every call goes through one, so a function can be compiled when it is first
//! called.

use std::any::Any;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

use inlayer_value::{Memory, Type};

use super::{Mode, Run};
use crate::abi::{Callable, Signature};

/// One function, as an engine has compiled it.
pub(crate) trait Code: Any + Send + Sync {
    /// Runs it on the arguments in `words`, and leaves the results there. `depth` is how many levels
    /// of calls it may take, its own included.
    ///
    /// # Safety
    /// `words` has the arguments, which are live, and room for the results.
    unsafe fn call(&self, run: &mut Run<'_>, slot: &Slot, depth: usize, words: &mut [u64]);

    /// What other code of its engine may go straight to, if anything.
    fn entry(&self) -> Option<*const ()>;

    fn committed_memory(&self) -> Memory;

    /// The part of that which is executable.
    fn mapped_bytes(&self) -> usize {
        0
    }
}

#[repr(C)]
pub(crate) struct Slot {
    /// The plain function type that it is called with. It comes first: see `UNINITIALIZED`.
    pub(crate) ty: Type,
    /// For each mode, where compiled code goes to call it. The program's engine says what that is
    /// until there is code.
    pub(crate) entries: [AtomicPtr<()>; Mode::COUNT],
    pub(crate) callable: Callable,
    pub(crate) signature: Signature,
    /// The bridge that was last used to call it with another type.
    pub(super) bridge: AtomicPtr<Slot>,
    code: [OnceLock<Box<dyn Code>>; Mode::COUNT],
    /// Held while it is compiled, so that only the threads that need this function wait.
    compiling: Mutex<()>,
}

impl Slot {
    pub(crate) fn new(
        callable: Callable,
        ty: Type,
        signature: Signature,
        entry: *const (),
    ) -> Self {
        Self {
            ty,
            entries: [(); _].map(|()| AtomicPtr::new(entry.cast_mut())),
            callable,
            signature,
            bridge: AtomicPtr::default(),
            code: Default::default(),
            compiling: Mutex::default(),
        }
    }

    #[inline]
    pub(crate) fn code(&self, mode: Mode) -> Option<&dyn Code> {
        self.code[mode as usize].get().map(|code| &**code)
    }

    /// Its code for `mode`, from `compile` if there is none yet. A failure is not remembered.
    pub(crate) fn code_or_compile<E>(
        &self,
        mode: Mode,
        compile: impl FnOnce() -> Result<Box<dyn Code>, E>,
    ) -> Result<&dyn Code, E> {
        let _only_one = self.compiling.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(code) = self.code(mode) {
            return Ok(code);
        }
        let code = compile()?;
        let code = &**self.code[mode as usize].get_or_init(|| code);
        if let Some(entry) = code.entry() {
            self.entries[mode as usize].store(entry.cast_mut(), Ordering::Release);
        }
        Ok(code)
    }

    /// Without its code.
    pub(crate) fn committed_memory(&self) -> Memory {
        Memory::exactly(size_of::<Self>())
            + Memory::of_vec(&self.signature.params)
            + Memory::of_vec(&self.signature.results)
    }
}
