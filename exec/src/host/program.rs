//! A module that is ready to run.

use std::sync::{Arc, OnceLock};

use inlayer_ir::eval::FromDatum;
use inlayer_ir::{Buffer, Graph, Linkage, Memory, Module, Type, Types, most_similar};
use inlayer_passes::Threads;

use super::cache::CacheEntry;
use super::call::Callee;
use super::compiler::Compiler;
use super::{
    Arguments, CompileError, DynamicFunction, Engine, Interpreted, Listing, TypedFunction, Worker,
};
use crate::runtime::{Functions, Mode};

/// How many nodes it takes to repay starting a thread for them.
const NODES_FOR_A_THREAD: usize = 2000;

/// The entries of a module, ready to run on any thread. Each function is compiled when it is first
/// called. A program keeps nothing of the module borrowed, and its code lives until the last clone
/// of it, and the last function from it, is dropped.
#[derive(Clone)]
pub struct Program(pub(super) Arc<Shared>);

pub(super) struct Shared {
    /// Dropped first, so that no cache finds the program while it goes.
    pub(super) cache_entry: OnceLock<CacheEntry>,
    pub(super) compiler: Compiler,
    module_memory: OnceLock<Memory>,
}

impl Program {
    /// Verifies `module`, as far as it has changed since that was last done. This fails, naming the
    /// place, if any node that the entries reach cannot run.
    pub fn new(module: &Module, engine: Engine) -> Result<Self, CompileError> {
        module.verify()?;
        Self::of(module.snapshot(), engine)
    }

    pub(super) fn of(module: Module, engine: Engine) -> Result<Self, CompileError> {
        let compiler = Compiler::new(module, engine)?;
        Ok(Self(Arc::new(Shared {
            cache_entry: OnceLock::new(),
            compiler,
            module_memory: OnceLock::new(),
        })))
    }

    /// Compiles now all that the entries reach, so that no call with the default limits waits.
    pub fn compile_all(&self, threads: &Threads) -> Result<(), CompileError> {
        self.compile_in(Mode::Free, threads)
    }

    /// The same for the calls of `worker`, whose fuel or canceller may need code that checks them.
    pub fn compile_all_for(&self, worker: &Worker, threads: &Threads) -> Result<(), CompileError> {
        self.compile_in(worker.mode(), threads)
    }

    fn compile_in(&self, mode: Mode, threads: &Threads) -> Result<(), CompileError> {
        let compiler = &self.0.compiler;
        let mode = compiler.mode_for(mode);
        compiler.entries().for_each(|entry| _ = compiler.slot(entry));
        let mut done = 0;
        // Compiling a function makes the slots of its callees.
        while let slots @ [_, ..] = &compiler.slots_from(done)[..] {
            done += slots.len();
            let sizes = slots.iter().map(|slot| compiler.source().size_of(slot.callable));
            let beside_the_largest = sizes.clone().sum::<usize>() - sizes.max().unwrap_or(0);
            let shares = 1 + beside_the_largest * compiler.cost_of_a_node() / NODES_FOR_A_THREAD;
            let outcomes =
                threads.map(slots.to_vec(), shares, |slot| compiler.compile(slot, mode).map(drop));
            outcomes.into_iter().try_for_each(|outcome| {
                outcome.map_err(|fault| CompileError::Native(fault.to_string()))
            })?;
        }
        Ok(())
    }

    /// The entry `name` as a function of Rust types, as in `function::<(i64, &[f64]), f64>("sum")`.
    ///
    /// The types are checked here, once. `Output` may be a supertype of what the function gives:
    /// `()` stands for no result, and a tuple for several.
    pub fn function<Args: Arguments, Output: FromDatum>(
        &self,
        name: &str,
    ) -> Result<TypedFunction<Args, Output>, CompileError> {
        let (callee, types) = (self.callee(name)?, self.types());
        let (passed, wanted) = (Args::types(types), Output::ty(types));
        let (params, result) = (callee.params(), callee.result());
        // Rust has no names for the fields of a record.
        let takes = |(&passed, &param): (&Type, &Type)| {
            let is_record = types.fields(param).is_some();
            types.is_subtype(passed, if is_record { types.tuple(types.args(param)) } else { param })
        };
        if passed.len() == params.len()
            && passed.iter().zip(&params).all(takes)
            && types.is_subtype(result, wanted)
        {
            return Ok(TypedFunction::new(callee));
        }
        let display =
            |params, result| format!("{} -> {}", types.display_list(params), types.display(result));
        Err(CompileError::Signature {
            name: name.into(),
            actual: display(&params, result),
            wanted: display(&passed, wanted),
        })
    }

    /// The entry `name`, for a host that learns its signature only at run time.
    pub fn dynamic_function(&self, name: &str) -> Result<DynamicFunction, CompileError> {
        Ok(DynamicFunction::new(self.callee(name)?, name))
    }

    fn callee(&self, name: &str) -> Result<Callee, CompileError> {
        let Module { context, graphs } = &self.0.compiler.module;
        let is_entry = |graph: &&Graph| graph.linkage() == Linkage::Entry;
        let graph =
            context.find_symbol(name).and_then(|symbol| graphs.get(symbol)).filter(is_entry);
        graph.map(|graph| Callee::new(self.clone(), graph.name())).ok_or_else(|| {
            let entries = graphs.iter().filter(is_entry).map(|graph| context.text(graph.name()));
            CompileError::NoEntry {
                name: name.into(),
                similar: most_similar(name, entries).map(Into::into),
            }
        })
    }

    /// What the program holds: its code, executable memory included, and the module that it compiles
    /// from, without its [buffers](Self::buffers).
    pub fn committed_memory(&self) -> Memory {
        let Shared { cache_entry, compiler, module_memory } = &*self.0;
        Memory::exactly(size_of::<Shared>())
            + *module_memory.get_or_init(|| compiler.module.committed_memory())
            + compiler.code_memory()
            + cache_entry.get().map(CacheEntry::committed_memory).unwrap_or_default()
    }

    /// The part of [`committed_memory`](Self::committed_memory) that is executable.
    pub fn mapped_bytes(&self) -> usize {
        self.0.compiler.mapped_bytes()
    }

    /// The buffers that its code reads, and keeps registered.
    pub fn buffers(&self) -> impl Iterator<Item = &Buffer> {
        self.0.compiler.module.context.buffers()
    }

    /// Whether the two share their code, as clones and hits of a [`CodeCache`](crate::CodeCache)
    /// do.
    pub fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// The engine that runs it.
    pub fn engine(&self) -> Engine {
        self.0.compiler.engine
    }

    /// Of the functions that a native engine has been asked for so far, those that it has left to
    /// the interpreter, by name.
    pub fn interpreted(&self) -> Vec<Interpreted> {
        self.0.compiler.interpreted()
    }

    /// The types that the signatures are made of.
    #[inline]
    pub fn types(&self) -> &Types {
        self.0.compiler.module.context.types()
    }

    /// The code of every function that the entries reach, as text.
    pub fn listing(&self, listing: Listing) -> Result<String, CompileError> {
        self.0.compiler.listing(listing)
    }
}

impl std::fmt::Debug for Program {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Program").field("engine", &self.engine()).finish_non_exhaustive()
    }
}
