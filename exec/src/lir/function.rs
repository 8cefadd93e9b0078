//! Registers, instructions and functions.

use std::fmt;
use std::ops::Range;

use inlayer_value::scalar::Prim;
use smallvec::SmallVec;

use crate::abi::Ty;

/// A word that is defined once, or a constant.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Reg(u32);

pub(crate) type Regs = SmallVec<[Reg; 4]>;

impl Reg {
    const CONSTANT: u32 = 1 << 31;

    #[inline]
    pub(crate) fn variable(index: usize) -> Self {
        Self(index as u32)
    }

    #[inline]
    pub(crate) fn constant(index: usize) -> Self {
        Self(index as u32 | Self::CONSTANT)
    }

    #[inline]
    pub(crate) fn is_constant(self) -> bool {
        self.0 & Self::CONSTANT != 0
    }

    /// Its number among the constants, or among the other registers.
    #[inline]
    pub(crate) fn index(self) -> usize {
        (self.0 & !Self::CONSTANT) as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Constant {
    pub(crate) ty: Ty,
    pub(crate) value: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Value {
    Bits(u64),
    /// The address of the [`Literal`](crate::abi::Literal) with this number.
    Literal(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Label(pub(crate) u32);

impl Label {
    pub(crate) const ENTRY: Self = Self(0);

    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }

    /// The second target of a branch whose first this is.
    #[inline]
    pub(crate) fn otherwise(self) -> Self {
        Self(self.0 + 1)
    }
}

/// What lowering knew of a block.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LabelInfo {
    /// A block that dominates it: the one in which its branch, loop or scope began.
    pub(crate) dominator: Label,
    /// Whether it is seldom run.
    pub(crate) is_cold: bool,
}

/// The comments give each kind's operands, and after `->` its results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind<Op> {
    /// `-> parameters`. It starts a block; the first block's parameters are the function's.
    Label(Label),
    /// `arguments`
    Jump(Label),
    /// `condition`. It goes to the label if that holds, and else to [`Label::otherwise`]. Neither
    /// has parameters, or another predecessor.
    Branch(Label),
    /// `results`
    Return,
    /// Stops the run.
    Fail,
    /// `condition`. Stops the run unless it holds.
    Guard,
    /// `operands -> result`
    Prim(Prim),
    /// `condition, then, otherwise -> result`
    Select,
    /// `word -> word`: the same bits as another type, which holds them.
    Retype,
    Op(Op),
}

/// The instructions that one level of the LIR has besides control flow and arithmetic.
pub(crate) trait Level: Copy + PartialEq + fmt::Display {
    /// Whether it can stop the run, and so has a site.
    fn may_fail(self) -> bool;

    /// Whether it can have operands and results of these types.
    fn accepts(self, uses: &[Ty], defs: &[Ty]) -> bool;
}

impl<Op: Level> Kind<Op> {
    #[inline]
    pub(crate) fn ends_block(self) -> bool {
        matches!(self, Self::Jump(_) | Self::Branch(_) | Self::Return | Self::Fail)
    }

    #[inline]
    pub(crate) fn may_fail(self) -> bool {
        match self {
            Self::Fail | Self::Guard => true,
            Self::Prim(prim) => prim.may_raise(),
            Self::Op(op) => op.may_fail(),
            _ => false,
        }
    }

    #[inline]
    pub(crate) fn targets(self) -> impl Iterator<Item = Label> {
        let labels = match self {
            Self::Jump(label) => label.0..label.0 + 1,
            Self::Branch(then) => then.0..then.0 + 2,
            _ => 0..0,
        };
        labels.map(Label)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Inst<Op> {
    pub(crate) kind: Kind<Op>,
    /// Where it stops the run, if it can.
    pub(crate) site: u32,
    pub(super) first_use: u32,
    pub(super) use_count: u32,
    /// Its results are consecutive registers.
    pub(super) first_def: u32,
    pub(super) def_count: u32,
}

impl<Op> Inst<Op> {
    #[inline]
    pub(crate) fn defs(&self) -> impl ExactSizeIterator<Item = Reg> + Clone + use<Op> {
        (self.first_def..self.first_def + self.def_count).map(Reg)
    }

    /// Its first result.
    #[inline]
    pub(crate) fn def(&self) -> Reg {
        Reg(self.first_def)
    }

    #[inline]
    pub(super) fn use_range(&self) -> Range<usize> {
        self.first_use as usize..(self.first_use + self.use_count) as usize
    }
}

pub(crate) struct Function<Op> {
    /// Every block is reachable.
    pub(crate) insts: Vec<Inst<Op>>,
    /// The operands of all instructions.
    pub(super) operands: Vec<Reg>,
    /// The type of each register that is no constant.
    pub(crate) types: Vec<Ty>,
    pub(crate) constants: Vec<Constant>,
    pub(crate) labels: Vec<LabelInfo>,
    pub(crate) results: Vec<Ty>,
}

impl<Op: Level> Function<Op> {
    #[inline]
    pub(crate) fn uses(&self, inst: &Inst<Op>) -> &[Reg] {
        &self.operands[inst.use_range()]
    }

    #[inline]
    pub(crate) fn ty(&self, reg: Reg) -> Ty {
        if reg.is_constant() { self.constants[reg.index()].ty } else { self.types[reg.index()] }
    }

    /// The bits of `reg`, if it is a constant that is no address.
    #[inline]
    pub(crate) fn bits(&self, reg: Reg) -> Option<u64> {
        match reg.is_constant().then(|| self.constants[reg.index()].value)? {
            Value::Bits(bits) => Some(bits),
            Value::Literal(_) => None,
        }
    }

    pub(crate) fn params(&self) -> impl ExactSizeIterator<Item = Reg> + Clone + use<Op> {
        self.insts[0].defs()
    }

    /// Each block's label, and its instructions with that label first.
    pub(crate) fn blocks(&self) -> impl DoubleEndedIterator<Item = (Label, &[Inst<Op>])> {
        self.insts.split_inclusive(|inst| inst.kind.ends_block()).map(|block| match block[0].kind {
            Kind::Label(label) => (label, block),
            _ => unreachable!("a block starts with its label"),
        })
    }

    /// An instruction without results, which is not in the list yet.
    pub(super) fn new_inst(&mut self, kind: Kind<Op>, uses: &[Reg]) -> Inst<Op> {
        let first_use = self.operands.len() as u32;
        self.operands.extend_from_slice(uses);
        Inst { kind, site: 0, first_use, use_count: uses.len() as u32, first_def: 0, def_count: 0 }
    }
}
