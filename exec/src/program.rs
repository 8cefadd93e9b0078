//! A compiled module.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use inlayer_ir::eval::{Evaluation, Fault, FromDatum};
use inlayer_ir::{Buffer, Memory, Module, OpDef, Symbol, Type, Types, most_similar};
use inlayer_passes::{Fuse, Pass};
use rustc_hash::FxHashMap;

use crate::cache::CacheEntry;
use crate::engine::{Code, Engine, Stacks};
use crate::lir::Lowered;
use crate::lower::{Entry, lower};
use crate::runtime::{Pair, Ref, Run};
use crate::{Arguments, CompileError, DynamicFunction, TypedFunction};

/// The entries of a module, ready to run on any thread. It keeps nothing of the module borrowed,
/// and its code lives until the last clone of it, and the last function from it, is dropped.
#[derive(Clone)]
pub struct Program(pub(crate) Arc<Compiled>);

pub(crate) struct Compiled {
    /// Dropped first, so that no cache finds the program while it goes.
    pub(crate) cache_entry: OnceLock<CacheEntry>,
    /// What `lowered`, `entries` and this itself take.
    memory: Memory,
    lowered: Lowered,
    entries: FxHashMap<Symbol, Entry>,
    engine: Engine,
    plain: Code,
    /// The same with a check for fuel and cancellation, made when a worker first needs it.
    metered: OnceLock<Option<Code>>,
}

impl Program {
    /// Verifies `module`, and compiles its entries and all that they reach. This fails, naming the
    /// place, if any node of those cannot run.
    pub fn new(module: &Module, engine: Engine) -> Result<Self, CompileError> {
        module.verify()?;
        Self::compile(Cow::Borrowed(module), engine)
    }

    fn compile(mut module: Cow<'_, Module>, engine: Engine) -> Result<Self, CompileError> {
        let needs_expanding = |def: &OpDef| {
            matches!(def.evaluation(), None | Some(Evaluation::Native(_)))
                && engine.own_lowering(def).is_none()
        };
        if module.has_expansions(needs_expanding) {
            module.to_mut().expand_ops(needs_expanding)?;
            module.verify()?;
        }
        if Fuse::ANY_DIALECT.applies_to(&module) {
            Fuse::ANY_DIALECT.run_alone(module.to_mut())?;
        }
        let (mut lowered, entries) = lower(&module, engine)?;
        if !engine.prepare(&mut lowered) {
            drop(lowered);
            return Self::compile(module, Engine::Interpreter);
        }
        let signatures: Memory = entries.iter().map(|entry| Memory::of_vec(&entry.params)).sum();
        let entries = entries.into_iter().map(|entry| (entry.name, entry)).collect();
        let memory = Memory::exactly(size_of::<Compiled>())
            + lowered.committed_memory()
            + Memory::of_map(&entries)
            + signatures;
        Ok(Self(Arc::new(Compiled {
            engine,
            plain: engine.compile(&lowered, false)?,
            metered: OnceLock::new(),
            cache_entry: OnceLock::new(),
            memory,
            lowered,
            entries,
        })))
    }

    /// The entry `name` as a function of Rust types, as in `function::<(i64, &[f64]), f64>("sum")`.
    ///
    /// The types are checked here, once. `Output` may be a supertype of what the function gives:
    /// `()` stands for no result, and a tuple for several.
    pub fn function<Args: Arguments, Output: FromDatum>(
        &self,
        name: &str,
    ) -> Result<TypedFunction<Args, Output>, CompileError> {
        let (entry, types) = (self.entry(name)?, self.types());
        let (params, result) = (Args::types(types), Output::ty(types));
        // Rust has no names for the fields of a record.
        let unnamed =
            |&ty: &Type| if types.fields(ty).is_some() { types.tuple(types.args(ty)) } else { ty };
        if types.are_subtypes(&params, &entry.params.iter().map(unnamed).collect::<Vec<_>>())
            && types.is_subtype(entry.result, result)
        {
            return Ok(TypedFunction::new(self.clone(), entry.adapter));
        }
        let display =
            |params, result| format!("{} -> {}", types.display_list(params), types.display(result));
        Err(CompileError::Signature {
            name: name.into(),
            actual: display(&entry.params, entry.result),
            wanted: display(&params, result),
        })
    }

    /// The entry `name`, for a host that learns its signature only at run time.
    pub fn dynamic_function(&self, name: &str) -> Result<DynamicFunction, CompileError> {
        let entry = self.entry(name)?;
        Ok(DynamicFunction {
            program: self.clone(),
            name: name.into(),
            adapter: entry.adapter,
            params: entry.params[..].into(),
            result: entry.result,
        })
    }

    /// What the program holds, executable pages included, without its [buffers](Self::buffers).
    /// This takes constant time.
    pub fn committed_memory(&self) -> Memory {
        self.0.memory
            + self.codes().map(Code::committed_memory).sum()
            + self.0.cache_entry.get().map(CacheEntry::committed_memory).unwrap_or_default()
    }

    /// The part of [`committed_memory`](Self::committed_memory) that is executable pages.
    pub fn mapped_bytes(&self) -> usize {
        self.codes().map(Code::mapped_bytes).sum()
    }

    fn codes(&self) -> impl Iterator<Item = &Code> {
        std::iter::once(&self.0.plain).chain(self.0.metered.get().into_iter().flatten())
    }

    /// The buffers that its code reads, and keeps registered.
    pub fn buffers(&self) -> impl Iterator<Item = &Buffer> {
        self.0.lowered.constants.buffers()
    }

    /// Whether the two share their code, as clones and hits of a [`CodeCache`](crate::CodeCache)
    /// do.
    pub fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// The engine that runs it.
    pub fn engine(&self) -> Engine {
        self.0.engine
    }

    /// The types that the signatures are made of.
    pub fn types(&self) -> &Types {
        self.0.lowered.context.types()
    }

    /// The Cranelift IR or the machine code of every function.
    #[cfg(feature = "jit")]
    pub fn listing(&self, listing: crate::Listing) -> Result<String, CompileError> {
        crate::jit::listing(&self.0.lowered, listing)
    }

    fn entry(&self, name: &str) -> Result<&Entry, CompileError> {
        let context = &self.0.lowered.context;
        context.find_symbol(name).and_then(|symbol| self.0.entries.get(&symbol)).ok_or_else(|| {
            let similar = most_similar(name, self.0.entries.keys().map(|&name| context.text(name)));
            CompileError::NoEntry { name: name.into(), similar: similar.map(Into::into) }
        })
    }

    pub(crate) fn lowered(&self) -> &Lowered {
        &self.0.lowered
    }

    #[inline]
    pub(crate) fn execute(
        &self,
        run: &mut Run<'_>,
        stacks: &mut Stacks,
        adapter: u32,
        args: Ref,
    ) -> Option<Pair> {
        let Compiled { lowered, engine, plain, metered, .. } = &*self.0;
        // What compiled without a meter can fail with one only for want of memory.
        let code = if run.is_metered() {
            metered.get_or_init(|| engine.compile(lowered, true).ok()).as_ref()
        } else {
            Some(plain)
        };
        code.ok_or_else(|| run.stop(Fault::Memory)).ok()?.execute(run, stacks, adapter, args)
    }
}

impl std::fmt::Debug for Program {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Program").field("entries", &self.0.entries.len()).finish_non_exhaustive()
    }
}
