//! From verified graphs to [`lir`](crate::lir), for both engines.

mod builtins;
mod control;
mod convert;
mod counts;
mod emit;
mod layout;
mod live_set;
mod nodes;

use indexmap::IndexSet;
use inlayer_ir::eval::Operator;
use inlayer_ir::{Graph, Linkage, Module, NodeRef, Symbol, Type, Types, ValueRef};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::lir::{Class, Function, Helper, Kind, Lowered, Reg, Regs};
use crate::runtime::{Constants, Slot};
use crate::{CompileError, Engine};
use emit::Emitter;
use layout::{Layout, Layouts};

/// A function that the host can call.
pub(crate) struct Entry {
    pub(crate) name: Symbol,
    pub(crate) adapter: u32,
    pub(crate) params: Vec<Type>,
    /// `NoneType` for no result, and a tuple for several.
    pub(crate) result: Type,
}

/// A function of the lowered program.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Callable {
    Body(Symbol),
    /// Takes the graph's arguments as one tuple, checks them, and gives its result as a pair. The
    /// host calls this, and so does a call through a value, whose signature may be a supertype's.
    Adapter(Symbol),
}

struct Lowering<'m> {
    module: &'m Module,
    engine: Engine,
    types: &'m Types,
    layouts: Layouts,
    emit: Emitter,
    units: IndexSet<Callable, FxBuildHasher>,
    helpers: IndexSet<Helper, FxBuildHasher>,
    constants: Constants,
    strings: FxHashMap<&'m str, u64>,
    function_values: FxHashMap<(Symbol, Type), u64>,
}

/// Lowers the entries of a verified module, and all that they reach.
pub(crate) fn lower(
    module: &Module,
    engine: Engine,
) -> Result<(Lowered, Vec<Entry>), CompileError> {
    let (layouts, emit, units, helpers, constants, strings, function_values) = Default::default();
    let mut lowering = Lowering {
        module,
        engine,
        types: module.context.types(),
        layouts,
        emit,
        units,
        helpers,
        constants,
        strings,
        function_values,
    };
    let entries = module
        .graphs
        .iter()
        .filter(|graph| graph.linkage() == Linkage::Entry)
        .map(|graph| lowering.entry(graph))
        .collect();
    let mut functions = Vec::new();
    while let Some(&unit) = lowering.units.get_index(functions.len()) {
        let (Callable::Body(name) | Callable::Adapter(name)) = unit;
        let Some(graph) = module.graphs.get(name) else {
            unreachable!("only graphs that exist are asked for")
        };
        functions.push(if unit == Callable::Body(name) {
            lowering.body(graph)?
        } else {
            lowering.adapter(graph)
        });
    }
    let Lowering { helpers, emit, constants, .. } = lowering;
    let helpers: Vec<Helper> = helpers.into_iter().collect();
    counts::insert(&mut functions, &helpers);
    // The constants hold the buffers that the code uses, and the others may go.
    let mut context = module.context.clone();
    context.retain_buffers(|_| false);
    let largest_function = functions.iter().map(|function| function.insts.len()).max().unwrap_or(1);
    Ok((
        Lowered { context, largest_function, functions, helpers, sites: emit.sites, constants },
        entries,
    ))
}

impl<'m> Lowering<'m> {
    fn callable(&mut self, unit: Callable) -> u32 {
        self.units.insert_full(unit).0 as u32
    }

    fn layout(&mut self, ty: Type) -> Layout {
        self.layouts.of(self.types, ty)
    }

    fn classes(&mut self, types: &[Type]) -> Vec<Class> {
        types.iter().fold(Vec::new(), |mut classes, &ty| {
            classes.extend_from_slice(&self.layout(ty).classes);
            classes
        })
    }

    /// Cuts `regs` into the words of each of `types`.
    fn split(&mut self, mut regs: &[Reg], types: &[Type]) -> Vec<Regs> {
        types
            .iter()
            .map(|&ty| regs.split_off(..self.layout(ty).classes.len()).unwrap_or_default().into())
            .collect()
    }

    fn plain_types<'g>(&self, values: impl Iterator<Item = ValueRef<'g>>) -> Vec<Type> {
        values.map(|value| self.types.plain(value.ty())).collect()
    }

    fn signature(&self, graph: &Graph) -> (Vec<Type>, Vec<Type>) {
        (self.plain_types(graph.body().params()), self.plain_types(graph.body().yields()))
    }

    /// The one type that stands for all of `results`. Its words are theirs, or one object.
    fn as_one(&self, results: &[Type]) -> Type {
        match results {
            [] => Type::NONE,
            &[only] => only,
            _ => self.types.tuple(results),
        }
    }

    fn entry(&mut self, graph: &Graph) -> Entry {
        let (params, results) = self.signature(graph);
        Entry {
            name: graph.name(),
            adapter: self.callable(Callable::Adapter(graph.name())),
            params,
            result: self.as_one(&results),
        }
    }

    fn adapter(&mut self, graph: &Graph) -> Function {
        let (params, results) = self.signature(graph);
        let tuple = self.emit.begin(None, &[Class::Ref])[0];
        let length = self.emit.inst(Kind::Length(Slot::Pair), &[tuple], &[Class::WORD])[0];
        let has_all = self.emit.test(length, Operator::Eq, params.len() as u64);
        self.emit.guard(has_all, "the function takes another number of arguments");
        let mut args = Regs::new();
        for (index, &param) in params.iter().enumerate() {
            let pair = self.field(tuple, index, Type::ANY);
            args.extend(self.convert(&pair, Type::ANY, param));
        }
        let (body, classes) = (self.callable(Callable::Body(graph.name())), self.classes(&results));
        let words = self.emit.fallible(Kind::Call(body), &args, &classes);
        let pair = match results[..] {
            [] | [_] => self.pair_of(&words, self.as_one(&results)),
            _ => [self.box_fields(&words, &results), self.emit.word(0)],
        };
        self.emit.inst(Kind::Return, &pair, &[]);
        self.emit.finish(vec![Class::Ref, Class::WORD])
    }

    fn cannot_run(&self, node: NodeRef<'_>, why: impl std::fmt::Display) -> CompileError {
        let context = &self.module.context;
        let message = format!("`{}` cannot run: {why}", context.op(node.op()).name());
        CompileError::CannotRun {
            message,
            frames: context.frames(node.graph().name(), node.location()),
        }
    }
}
