//! From verified graphs to the [LIR](crate::lir), one function at a time.
//!
//! A [`Survey`] of the module finds all that can be refused, so lowering itself never fails. It
//! gives each value the words of its type's [layout](layout), and makes every conversion between
//! layouts explicit.

mod builtins;
mod calls;
mod constants;
mod control;
mod convert;
mod layout;
mod nodes;
mod rust_ops;
mod sequences;
mod source;
mod survey;
mod wide;

use inlayer_ir::{Attrs, Op, Type, Types};
use rustc_hash::FxHashMap;

pub(crate) use layout::Form;
pub(crate) use source::{Entry, Source};
pub(crate) use survey::{Refusal, Survey};

use crate::abi::{Callable, Helper, Literal, Origin, OwnerSet, Site, Tables, Ty};
use crate::lir::{Constant, Kind, Lowered, Operation, Reg, Regs, Value, Writer, passes};
use control::Values;
use layout::{Layout, Layouts};

/// A value of the graph: its words, and the plain type whose layout they have.
type Words = (Regs, Type);

struct Lowering<'m> {
    source: Source<'m>,
    types: &'m Types,
    layouts: Layouts,
    values: Values,
    code: Writer<Operation>,
    tables: Tables,
    counters: Vec<[Reg; 2]>,
    /// Where the next instructions come from.
    origin: Option<Origin>,
    is_adapter: bool,
    strings: FxHashMap<&'m str, Reg>,
    /// The slots, and with a type the function values, that there are literals of.
    functions: FxHashMap<(Callable, Option<Type>), Reg>,
    /// The helper of each op, for its attributes and what it gives.
    op_helpers: FxHashMap<(Op, Attrs, Type, bool), u32>,
}

impl<'m> Source<'m> {
    /// The finished LIR of `callable`.
    pub(crate) fn lower(self, callable: Callable) -> Lowered {
        let mut layouts = Layouts::default();
        let signature = self.signature_with(callable, &mut layouts).1;
        let size = self.size_of(callable);
        let (code, params) = Writer::new(&signature.params, signature.results, size + 16);
        let mut lowering = Lowering {
            source: self,
            types: self.context.types(),
            layouts,
            values: Values::default(),
            code,
            tables: Tables::default(),
            counters: Vec::new(),
            origin: None,
            is_adapter: true,
            strings: FxHashMap::default(),
            functions: FxHashMap::default(),
            op_helpers: FxHashMap::default(),
        };
        let results = lowering.callable(callable, &params);
        lowering.code.end(Kind::Return, &results);
        let mut lowered = Lowered {
            function: lowering.code.finish(),
            tables: lowering.tables,
            counters: lowering.counters,
            is_adapter: lowering.is_adapter,
            changes_of_values: self.survey.changes_of_any,
            owners: Vec::new(),
        };
        passes::run(&mut lowered);
        lowered
    }
}

impl Lowering<'_> {
    #[inline]
    fn layout(&mut self, ty: Type) -> Layout {
        self.layouts.of(self.types, ty)
    }

    /// Cuts `regs` into one value for each of `types`.
    fn split(&mut self, mut regs: &[Reg], types: &[Type]) -> Vec<Words> {
        let take = |&ty: &Type| {
            let words = regs.split_off(..self.layout(ty).words().len()).unwrap_or_default();
            (words.into(), ty)
        };
        types.iter().map(take).collect()
    }

    /// Makes the instructions that follow raise with `message`. An empty one suits those that only
    /// pass on a fault.
    fn raising(&mut self, message: &'static str) -> &mut Writer<Operation> {
        let (sites, origin) = (&mut self.tables.sites, self.origin);
        if sites.last().is_none_or(|last| (last.origin, last.message) != (origin, message)) {
            sites.push(Site { origin, message, held: OwnerSet::default() });
        }
        self.code.site = sites.len() as u32 - 1;
        &mut self.code
    }

    fn fallible(&mut self, operation: Operation, uses: &[Reg], results: &[Ty]) -> Regs {
        self.raising("").inst(Kind::Op(operation), uses, results)
    }

    fn add_helper(&mut self, helper: Helper) -> u32 {
        self.tables.helpers.push(helper);
        self.tables.helpers.len() as u32 - 1
    }

    fn help(&mut self, helper: Helper, uses: &[Reg], results: &[Ty]) -> Regs {
        let index = self.add_helper(helper);
        self.fallible(Operation::Helper(index), uses, results)
    }

    /// The object that `helper` makes.
    fn make(&mut self, helper: Helper, uses: &[Reg]) -> Reg {
        self.help(helper, uses, &[Ty::Object])[0]
    }

    fn literal(&mut self, literal: Literal, ty: Ty) -> Reg {
        self.tables.literals.push(literal);
        let value = Value::Literal(self.tables.literals.len() as u32 - 1);
        self.code.intern(Constant { ty, value })
    }
}
