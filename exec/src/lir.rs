//! The low-level form that both engines run: SSA over 64-bit words, in basic blocks with
//! parameters.

use inlayer_ir::eval::{Prim, Scalar};
use inlayer_ir::{Attrs, Context, Location, Memory, Op, Symbol, Type};
use smallvec::SmallVec;

use crate::runtime::{Constants, Slot};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Reg(pub(crate) u32);

pub(crate) type Regs = SmallVec<[Reg; 4]>;

/// What a register is defined as. A use may read its bits as any other class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Class {
    Scalar(Scalar),
    /// A counted object, or a small tag.
    Ref,
}

impl Class {
    pub(crate) const WORD: Self = Self::Scalar(Scalar::Int);
}

#[derive(Clone, Copy)]
pub(crate) struct RegInfo {
    pub(crate) class: Class,
    pub(crate) constant: Option<u64>,
    /// For the counter of a loop, the limit that it stays below.
    #[cfg_attr(not(feature = "jit"), allow(dead_code))]
    pub(crate) counts_to: Option<Reg>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Label(pub(crate) u32);

/// The comments give each kind's operands, and after `->` its results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// `-> parameters`. It starts a block; the first block's parameters are the function's.
    Label(Label),
    /// `arguments`
    Jump(Label),
    /// `condition`. Each target has no parameters, and no other predecessor.
    Branch(Label, Label),
    /// `results`
    Return,
    /// Raises.
    Fail,
    /// `condition`. Raises unless it holds.
    Guard,
    /// Spends one unit of fuel.
    Tick,
    /// `a, [b] -> result`
    Prim(Prim),
    /// `condition, then, otherwise -> result`
    Select,
    /// `operands -> result`. The op has native instructions of its own.
    Custom(Op),
    /// `arguments -> results`
    Call(u32),
    /// `function, tuple of arguments -> head, bits`. The function is an adapter.
    CallIndirect,
    /// `(head, bits) of each argument -> head, bits`
    Helper(u32),
    /// `object -> length`
    Length(Slot),
    /// `object, index -> word`. Of a [`Slot::Pair`], `word` says which.
    Load { slot: Slot, word: u8, wraps: bool },
    /// `object, index, words`
    Store { slot: Slot, wraps: bool },
    /// `list, words`
    Push(Slot),
    /// `list`, which is not empty. Removes its last element.
    Shorten(Slot),
    /// `object`
    Retain,
    /// `object`
    Release,
}

impl Kind {
    pub(crate) fn ends_block(self) -> bool {
        matches!(self, Self::Jump(_) | Self::Branch(..) | Self::Return | Self::Fail)
    }

    pub(crate) fn targets(self) -> impl Iterator<Item = Label> {
        match self {
            Self::Jump(label) => [Some(label), None],
            Self::Branch(then, otherwise) => [Some(then), Some(otherwise)],
            _ => [None, None],
        }
        .into_iter()
        .flatten()
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Inst {
    pub(crate) kind: Kind,
    /// What it raises, and the frames to report if it or its callee does.
    pub(crate) site: u32,
    pub(crate) uses: Regs,
    pub(crate) defs: Regs,
}

#[derive(Default)]
pub(crate) struct Function {
    /// Every block is reachable, and comes after those that dominate it.
    pub(crate) insts: Vec<Inst>,
    pub(crate) regs: Vec<RegInfo>,
    pub(crate) labels: usize,
    #[cfg_attr(not(feature = "jit"), allow(dead_code))]
    pub(crate) results: Vec<Class>,
    pub(crate) name: Option<Symbol>,
}

impl Function {
    pub(crate) fn is_adapter(&self) -> bool {
        self.name.is_none()
    }

    pub(crate) fn info(&self, reg: Reg) -> RegInfo {
        self.regs[reg.0 as usize]
    }

    pub(crate) fn blocks(&self) -> impl DoubleEndedIterator<Item = &[Inst]> {
        self.insts.split_inclusive(|inst| inst.kind.ends_block())
    }

    pub(crate) fn use_counts(&self) -> Vec<u32> {
        let mut counts = vec![0; self.regs.len()];
        self.insts.iter().flat_map(|inst| &inst.uses).for_each(|reg| counts[reg.0 as usize] += 1);
        counts
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Site {
    /// None in an adapter, which has no frame.
    pub(crate) place: Option<(Symbol, Location)>,
    pub(crate) message: &'static str,
}

/// Work that is done in Rust.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Helper {
    /// Runs the op's evaluation, and checks that it gives a `gives`.
    Op {
        op: Op,
        attrs: Attrs,
        results: Box<[Type]>,
        gives: Type,
        reaches_lists: bool,
    },
    /// Makes the constant in these attributes afresh.
    Constant(Attrs, Type),
    Tuple,
    /// Joins lists of this type.
    Concat(Type),
    /// Joins two strings.
    Append,
    /// Raises unless its argument has this type.
    Check(Type),
    /// Binds arguments to a function, which then has this type.
    Bind(Type),
    /// For a function and its arguments, gives the tuple of all arguments and the adapter's index.
    PrepareCall,
}

impl Helper {
    /// Whether it takes over a count of each argument.
    pub(crate) fn consumes(&self) -> bool {
        matches!(self, Self::Concat(_) | Self::Append)
    }

    /// An op's Rust code is not trusted to keep to its effects, unless it has only scalars to work
    /// on.
    pub(crate) fn may_change_lists(&self) -> bool {
        matches!(self, Self::Op { reaches_lists: true, .. })
    }
}

/// A whole module, lowered.
pub(crate) struct Lowered {
    pub(crate) context: Context,
    pub(crate) functions: Vec<Function>,
    pub(crate) largest_function: usize,
    pub(crate) helpers: Vec<Helper>,
    pub(crate) sites: Vec<Site>,
    /// The objects that the code has the addresses of.
    pub(crate) constants: Constants,
}

impl Lowered {
    pub(crate) fn committed_memory(&self) -> Memory {
        let spilled = |regs: &Regs| {
            Memory::exactly(if regs.spilled() { regs.capacity() * size_of::<Reg>() } else { 0 })
        };
        let function = |Function { insts, regs, results, .. }: &Function| {
            Memory::of_vec(insts)
                + Memory::of_vec(regs)
                + Memory::of_vec(results)
                + insts.iter().map(|inst| spilled(&inst.uses) + spilled(&inst.defs)).sum()
        };
        let tables = Memory::of_vec(&self.functions)
            + Memory::of_vec(&self.helpers)
            + Memory::of_vec(&self.sites);
        self.context.committed_memory()
            + self.constants.committed_memory()
            + tables
            + self.functions.iter().map(function).sum()
    }
}
