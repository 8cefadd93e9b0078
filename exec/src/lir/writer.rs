//! Writing a function's instructions in order. Code that cannot be reached is left out.

use inlayer_value::scalar::{Operator, Prim, Scalar};
use rustc_hash::FxHashMap;

use super::{Constant, Function, Inst, Kind, Label, LabelInfo, Level, Reg, Regs, Value};
use crate::abi::Ty;

pub(crate) struct Writer<Op> {
    function: Function<Op>,
    constants: FxHashMap<Constant, Reg>,
    is_targeted: Vec<bool>,
    block: Label,
    is_reachable: bool,
    /// The site of the instructions that follow.
    pub(crate) site: u32,
}

impl<Op: Level> Writer<Op> {
    /// Starts a function of about `size` instructions, and gives its parameters.
    pub(crate) fn new(params: &[Ty], results: Vec<Ty>, size: usize) -> (Self, Regs) {
        let function = Function {
            insts: Vec::with_capacity(size),
            operands: Vec::with_capacity(2 * size),
            types: Vec::with_capacity(size),
            constants: Vec::new(),
            labels: vec![LabelInfo { dominator: Label::ENTRY, is_cold: false }],
            results,
        };
        let mut writer = Self {
            function,
            constants: FxHashMap::default(),
            is_targeted: vec![true],
            block: Label::ENTRY,
            is_reachable: true,
            site: 0,
        };
        let params = writer.bind(Label::ENTRY, params);
        (writer, params)
    }

    pub(crate) fn finish(self) -> Function<Op> {
        self.function
    }

    #[inline]
    pub(crate) fn ty(&self, reg: Reg) -> Ty {
        self.function.ty(reg)
    }

    #[inline]
    pub(crate) fn bits(&self, reg: Reg) -> Option<u64> {
        self.function.bits(reg)
    }

    pub(crate) fn intern(&mut self, constant: Constant) -> Reg {
        let constants = &mut self.function.constants;
        *self.constants.entry(constant).or_insert_with(|| {
            constants.push(constant);
            Reg::constant(constants.len() - 1)
        })
    }

    pub(crate) fn constant(&mut self, bits: u64, ty: Ty) -> Reg {
        self.intern(Constant { ty, value: Value::Bits(bits) })
    }

    /// The integer of this type that `number` wraps to.
    pub(crate) fn integer(&mut self, number: i64, scalar: Scalar) -> Reg {
        self.constant(number as u64 & scalar.mask() as u64, Ty::Scalar(scalar))
    }

    pub(crate) fn int(&mut self, number: i64) -> Reg {
        self.integer(number, Scalar::Int)
    }

    #[inline]
    fn push(&mut self, kind: Kind<Op>, uses: &[Reg], results: &[Ty]) -> Reg {
        let Function { insts, operands, types, .. } = &mut self.function;
        let first_def = types.len();
        types.extend(results.iter().copied());
        if self.is_reachable {
            insts.push(Inst {
                kind,
                site: self.site,
                first_use: operands.len() as u32,
                use_count: uses.len() as u32,
                first_def: first_def as u32,
                def_count: results.len() as u32,
            });
            operands.extend(uses.iter().copied());
        }
        Reg::variable(first_def)
    }

    /// Adds an instruction, and gives its results.
    pub(crate) fn inst(&mut self, kind: Kind<Op>, uses: &[Reg], results: &[Ty]) -> Regs {
        let first = self.push(kind, uses, results).index();
        (first..first + results.len()).map(Reg::variable).collect()
    }

    /// Adds an instruction with one result.
    #[inline]
    pub(crate) fn value(&mut self, op: Op, uses: &[Reg], result: Ty) -> Reg {
        self.push(Kind::Op(op), uses, &[result])
    }

    /// Adds an instruction without results.
    #[inline]
    pub(crate) fn effect(&mut self, op: Op, uses: &[Reg]) {
        self.push(Kind::Op(op), uses, &[]);
    }

    #[inline]
    pub(crate) fn prim(&mut self, prim: Prim, uses: &[Reg]) -> Reg {
        self.push(Kind::Prim(prim), uses, &[Ty::Scalar(prim.result())])
    }

    /// Applies `operator` for the type of the first operand.
    #[inline]
    pub(crate) fn apply(&mut self, operator: Operator, uses: &[Reg]) -> Reg {
        self.prim(operator.on(self.ty(uses[0]).scalar()), uses)
    }

    /// Applies `operator` to an integer and a constant of its type.
    pub(crate) fn apply_with(&mut self, operator: Operator, reg: Reg, number: i64) -> Reg {
        let constant = self.integer(number, self.ty(reg).scalar());
        self.apply(operator, &[reg, constant])
    }

    /// Converts a number, or a `bool`, to a number.
    pub(crate) fn convert(&mut self, reg: Reg, to: Scalar) -> Reg {
        let from = self.ty(reg).scalar();
        let extends_with_zeros = !from.is_signed() && from.bits() < to.bits();
        if !from.is_float() && to.is_integer() && (from.bits() == to.bits() || extends_with_zeros) {
            return self.retype(reg, Ty::Scalar(to));
        }
        Operator::to(to).filter(|_| from != to).map_or(reg, |operator| self.apply(operator, &[reg]))
    }

    #[inline]
    pub(crate) fn retype(&mut self, reg: Reg, ty: Ty) -> Reg {
        match self.bits(reg) {
            _ if self.ty(reg) == ty => reg,
            // In code that a failed guard skips, the bits may be too many for the type.
            Some(bits) => self.constant(bits & ty.scalar().mask() as u64, ty),
            None => self.push(Kind::Retype, &[reg], &[ty]),
        }
    }

    pub(crate) fn select(&mut self, condition: Reg, then: Reg, otherwise: Reg) -> Reg {
        let ty = if self.ty(then) == self.ty(otherwise) { self.ty(then) } else { Ty::Head };
        self.push(Kind::Select, &[condition, then, otherwise], &[ty])
    }

    pub(crate) fn guard(&mut self, condition: Reg) {
        if self.bits(condition) != Some(1) {
            self.push(Kind::Guard, &[condition], &[]);
        }
    }

    /// A label that the current block dominates.
    pub(crate) fn label(&mut self) -> Label {
        let is_cold = self.function.labels[self.block.index()].is_cold;
        self.function.labels.push(LabelInfo { dominator: self.block, is_cold });
        self.is_targeted.push(false);
        Label(self.is_targeted.len() as u32 - 1)
    }

    pub(crate) fn set_cold(&mut self, label: Label) {
        self.function.labels[label.index()].is_cold = true;
    }

    /// Says that `label` is reached by other means than a jump.
    #[cfg(feature = "native")]
    pub(crate) fn set_targeted(&mut self, label: Label) {
        self.is_targeted[label.index()] = true;
    }

    /// Starts the block of `label`, and gives its parameters. The block before must have ended.
    pub(crate) fn bind(&mut self, label: Label, params: &[Ty]) -> Regs {
        self.is_reachable = self.is_targeted[label.index()];
        self.block = label;
        self.inst(Kind::Label(label), &[], params)
    }

    /// Adds an instruction that ends the block.
    pub(crate) fn end(&mut self, kind: Kind<Op>, uses: &[Reg]) {
        self.push(kind, uses, &[]);
        if std::mem::take(&mut self.is_reachable) {
            kind.targets().for_each(|target| self.is_targeted[target.index()] = true);
            if kind == Kind::Fail && self.block != Label::ENTRY {
                self.set_cold(self.block);
            }
        }
    }

    pub(crate) fn jump(&mut self, label: Label, args: &[Reg]) {
        self.end(Kind::Jump(label), args);
    }

    /// Ends the block, and gives the labels for true and for false.
    pub(crate) fn branch(&mut self, condition: Reg) -> [Label; 2] {
        let [then, otherwise] = [self.label(), self.label()];
        self.branch_to(condition, then);
        [then, otherwise]
    }

    /// Ends the block with a branch to `then`, and to the label after it.
    pub(crate) fn branch_to(&mut self, condition: Reg, then: Label) {
        match self.bits(condition) {
            Some(bits) => self.jump(if bits != 0 { then } else { then.otherwise() }, &[]),
            None => self.end(Kind::Branch(then), &[condition]),
        }
    }

    /// Goes on at `label` with `args` if `condition` is `when`, and else in a new block. Gives the
    /// labels of the edge that leaves and of that block.
    pub(crate) fn leave_if(
        &mut self,
        condition: Reg,
        when: bool,
        label: Label,
        args: &[Reg],
    ) -> [Label; 2] {
        let [then, otherwise] = self.branch(condition);
        let [leave, stay] = if when { [then, otherwise] } else { [otherwise, then] };
        self.bind(leave, &[]);
        self.jump(label, args);
        self.bind(stay, &[]);
        [leave, stay]
    }
}
