//! A program's slots, and giving each its code.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use inlayer_ir::eval::{Evaluation, Fault, Outcome};
use inlayer_ir::{Graphs, Linkage, Memory, Module, OpDef};
use inlayer_passes::{Fuse, Pipeline, Threads};
use rustc_hash::FxHashMap;

use super::{CompileError, Engine};
use crate::abi::Callable;
use crate::interp::{self, Callees};
use crate::lir::Lowered;
use crate::lower::{Source, Survey};
use crate::runtime::{Code, Functions, Linked, Mode, Slot};

/// A function of a native program that is interpreted.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Interpreted {
    /// Its name.
    pub function: String,
    /// Why no back end could take it.
    pub reason: String,
}

pub(super) struct Compiler {
    pub(super) engine: Engine,
    /// They never move, and stay for as long as the program does. They are boxed because the vector
    /// starts with room for 32, and most programs need one.
    slots: boxcar::Vec<Box<Slot>>,
    slot_indices: Mutex<FxHashMap<Callable, usize>>,
    interpreted: Mutex<Vec<Interpreted>>,
    /// What the slots and their code take, and the part of that which is executable.
    code_bytes: AtomicUsize,
    mapped_bytes: AtomicUsize,
    pub(super) module: Module,
    /// The graphs with the ops that a back end has instructions for, if those had to be expanded.
    unexpanded: Option<Graphs>,
    survey: Survey,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn has_instructions(_def: &OpDef) -> bool {
    #[cfg(feature = "cranelift")]
    return crate::NativeLowering::of(_def).is_some();
    #[cfg(not(feature = "cranelift"))]
    false
}

/// Replaces the ops that are `wanted` by their expansions, if they have no better evaluation.
fn expand(module: &mut Module, is_wanted: impl Fn(&OpDef) -> bool) -> Result<(), CompileError> {
    let is_slow = |def: &OpDef| {
        !matches!(def.evaluation(), Some(Evaluation::Formula(_) | Evaluation::Builtin(_)))
    };
    if module.expand_ops(|def| is_slow(def) && is_wanted(def))? {
        module.verify()?;
    }
    Ok(())
}

impl Compiler {
    /// Refuses all that can be refused, and compiles nothing yet.
    pub(super) fn new(mut module: Module, engine: Engine) -> Result<Self, CompileError> {
        module.verify()?;
        expand(&mut module, |def| !has_instructions(def))?;
        let mut unexpanded = None;
        if module.has_expansions(has_instructions) {
            unexpanded = (engine != Engine::Interpreter).then(|| module.snapshot().graphs);
            expand(&mut module, |_| true)?;
        }
        let survey = Survey::of(&module)?;
        if survey.concatenations > 1 && Fuse::ANY_DIALECT.applies_to(&module) {
            Pipeline::new().then(Fuse::ANY_DIALECT).threads(Threads::None).run(&mut module)?;
            module.verify()?;
        }
        if module.context.buffers().next().is_some() {
            module.drop_unreachable();
            module.release_unused_buffers();
        }
        Ok(Self {
            engine,
            slots: boxcar::Vec::new(),
            slot_indices: Mutex::default(),
            interpreted: Mutex::default(),
            code_bytes: AtomicUsize::new(0),
            mapped_bytes: AtomicUsize::new(0),
            module,
            unexpanded,
            survey,
        })
    }

    /// The module as every engine can take it.
    pub(super) fn source(&self) -> Source<'_> {
        let Module { context, graphs } = &self.module;
        Source { context, graphs, unexpanded: None, survey: &self.survey, has_instructions }
    }

    /// The module as the program's own engine takes it.
    pub(super) fn own_source(&self) -> Source<'_> {
        Source { unexpanded: self.unexpanded.as_ref(), ..self.source() }
    }

    /// What the host can call.
    pub(super) fn entries(&self) -> impl Iterator<Item = Callable> {
        let entries = self.module.graphs.iter().filter(|graph| graph.linkage() == Linkage::Entry);
        entries.map(|graph| self.source().entry(graph.name()).callable)
    }

    /// The slots, from this index on, in the order in which they were first needed.
    pub(super) fn slots_from(&self, first: usize) -> Vec<&Slot> {
        (first..lock(&self.slot_indices).len()).map(|index| self.slot_at(index)).collect()
    }

    pub(super) fn slot_index(&self, callable: Callable) -> usize {
        *lock(&self.slot_indices).entry(callable).or_insert_with(|| {
            let (ty, signature) = self.source().signature(callable);
            let entry = match self.engine {
                Engine::Interpreter => std::ptr::null(),
                #[cfg(feature = "native")]
                _ => crate::native::first_entry(&signature),
            };
            let slot = Slot::new(callable, ty, signature, entry);
            self.code_bytes.fetch_add(slot.committed_memory().committed, Relaxed);
            self.slots.push(Box::new(slot))
        })
    }

    #[inline]
    pub(super) fn slot_at(&self, index: usize) -> &Slot {
        &self.slots[index]
    }

    /// The interpreter looks whether it was cancelled in any mode.
    #[inline]
    pub(super) fn mode_for(&self, wanted: Mode) -> Mode {
        if wanted == Mode::Polled && self.engine == Engine::Interpreter {
            Mode::Free
        } else {
            wanted
        }
    }

    /// About how long a node takes to compile, beside one in the interpreter.
    pub(super) fn cost_of_a_node(&self) -> usize {
        if self.engine == Engine::Interpreter { 1 } else { 20 }
    }

    pub(super) fn interpreted(&self) -> Vec<Interpreted> {
        let mut all = lock(&self.interpreted).clone();
        all.sort_by(|a, b| a.function.cmp(&b.function));
        all.dedup_by(|a, b| a.function == b.function);
        all
    }

    pub(super) fn code_memory(&self) -> Memory {
        // The vector doubles its room, and has a flag beside each pointer.
        let room = (self.slots.count() + 32).next_power_of_two() - 32;
        Memory::exactly(self.code_bytes.load(Relaxed) + room * 2 * size_of::<usize>())
            + Memory::of_map(&lock(&self.slot_indices))
            + self.survey.committed_memory()
    }

    pub(super) fn mapped_bytes(&self) -> usize {
        self.mapped_bytes.load(Relaxed)
    }

    /// Gives the literals of `lowered` their addresses.
    pub(super) fn link(&self, mut lowered: Lowered) -> (Lowered, Box<Linked>) {
        let linked = Linked::new(std::mem::take(&mut lowered.tables), self);
        (lowered, linked)
    }

    fn interpret(&self, slot: &Slot, mode: Mode, callees: Callees) -> impl Code {
        let (lowered, linked) = self.link(self.source().lower(slot.callable));
        interp::assemble(lowered.unit(), linked, mode, callees)
    }

    #[cfg(feature = "native")]
    fn compile_natively(&self, slot: &Slot, mode: Mode) -> Outcome<Box<dyn Code>> {
        use crate::native::{Guarded, Job, NativeCode, cranelift};
        let no_memory = |error| {
            Fault::Compile(format!("the system has refused memory for native code: {error}"))
        };
        let (lowered, linked) = self.link(self.own_source().lower(slot.callable));
        let job = Job { unit: lowered.unit(), linked: &linked, slot, mode };
        cranelift::prepare().map_err(no_memory)?;
        let assembled =
            catch_unwind(AssertUnwindSafe(|| cranelift::compile(job, &self.module.context)))
                .unwrap_or_else(|panic| Err(Fault::panicked(&*panic).to_string()));
        match assembled {
            Ok(assembled) => Ok(Box::new(
                NativeCode::new(&assembled, &slot.signature, linked).map_err(no_memory)?,
            )),
            Err(reason) => {
                lock(&self.interpreted)
                    .push(Interpreted { function: self.source().name_of(slot.callable), reason });
                drop((lowered, linked));
                Ok(Box::new(Guarded(self.interpret(slot, mode, Callees::Anything))))
            }
        }
    }
}

impl Functions for Compiler {
    fn slot(&self, callable: Callable) -> &Slot {
        self.slot_at(self.slot_index(callable))
    }

    fn compile<'s>(&self, slot: &'s Slot, mode: Mode) -> Outcome<&'s dyn Code> {
        let compile = || -> Outcome<Box<dyn Code>> {
            match self.engine {
                Engine::Interpreter => Ok(Box::new(self.interpret(slot, mode, Callees::Routines))),
                #[cfg(feature = "native")]
                _ => self.compile_natively(slot, mode),
            }
        };
        slot.code_or_compile(mode, || {
            // A panic must not unwind into compiled code.
            let code = catch_unwind(AssertUnwindSafe(compile)).unwrap_or_else(|panic| {
                Err(Fault::Compile(format!("compiling has failed: {}", Fault::panicked(&*panic))))
            })?;
            self.code_bytes.fetch_add(code.committed_memory().committed, Relaxed);
            self.mapped_bytes.fetch_add(code.mapped_bytes(), Relaxed);
            Ok(code)
        })
    }
}
