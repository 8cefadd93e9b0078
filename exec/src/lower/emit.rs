//! Writing one function's instructions. Constants are folded on the way, and code that cannot be
//! reached is left out.

use inlayer_ir::eval::{Fault, Operator, Prim, Scalar};
use inlayer_ir::{Location, Symbol};
use rustc_hash::FxHashMap;

use crate::lir::{Class, Function, Inst, Kind, Label, Reg, RegInfo, Regs, Site};

#[derive(Default)]
pub(super) struct Emitter {
    function: Function,
    constants: FxHashMap<(u64, Class), Reg>,
    is_targeted: Vec<bool>,
    is_reachable: bool,
    /// Where the next instructions come from.
    pub(super) place: Option<(Symbol, Location)>,
    pub(super) sites: Vec<Site>,
}

impl Emitter {
    /// Starts a function, and gives its parameters.
    pub(super) fn begin(&mut self, name: Option<Symbol>, params: &[Class]) -> Regs {
        *self = Self {
            sites: std::mem::take(&mut self.sites),
            place: name.map(|name| (name, Location::NONE)),
            ..Self::default()
        };
        self.function.name = name;
        let entry = self.label();
        self.is_targeted[0] = true;
        self.bind(entry, params)
    }

    pub(super) fn finish(&mut self, results: Vec<Class>) -> Function {
        self.function.insts.shrink_to_fit();
        self.function.regs.shrink_to_fit();
        Function { results, labels: self.is_targeted.len(), ..std::mem::take(&mut self.function) }
    }

    pub(super) fn constant(&mut self, bits: u64, class: Class) -> Reg {
        let regs = &mut self.function.regs;
        *self.constants.entry((bits, class)).or_insert_with(|| {
            regs.push(RegInfo { class, constant: Some(bits), counts_to: None });
            Reg(regs.len() as u32 - 1)
        })
    }

    pub(super) fn word(&mut self, bits: u64) -> Reg {
        self.constant(bits, Class::WORD)
    }

    pub(super) fn set_counter(&mut self, counter: Reg, limit: Reg) {
        self.function.regs[counter.0 as usize].counts_to = Some(limit);
    }

    pub(super) fn constant_of(&self, reg: Reg) -> Option<u64> {
        self.function.info(reg).constant
    }

    /// Adds an instruction that may raise with `message`, and gives its results.
    pub(super) fn raising(
        &mut self,
        kind: Kind,
        uses: &[Reg],
        results: &[Class],
        message: &'static str,
    ) -> Regs {
        let site = Site { place: self.place, message };
        if self.sites.last() != Some(&site) {
            self.sites.push(site);
        }
        self.inst(kind, uses, results)
    }

    /// Adds an instruction that may pass on a stop whose cause is recorded elsewhere.
    pub(super) fn fallible(&mut self, kind: Kind, uses: &[Reg], results: &[Class]) -> Regs {
        self.raising(kind, uses, results, "")
    }

    pub(super) fn inst(&mut self, kind: Kind, uses: &[Reg], results: &[Class]) -> Regs {
        let first = self.function.regs.len() as u32;
        self.function.regs.extend(results.iter().map(|&class| RegInfo {
            class,
            constant: None,
            counts_to: None,
        }));
        let defs: Regs = (first..first + results.len() as u32).map(Reg).collect();
        if self.is_reachable {
            kind.targets().for_each(|target| self.is_targeted[target.0 as usize] = true);
            self.is_reachable = !kind.ends_block();
            let site = self.sites.len().saturating_sub(1) as u32;
            self.function.insts.push(Inst { kind, site, uses: uses.into(), defs: defs.clone() });
        }
        defs
    }

    pub(super) fn label(&mut self) -> Label {
        self.is_targeted.push(false);
        Label(self.is_targeted.len() as u32 - 1)
    }

    /// Starts the block of `label`, and gives its parameters. The block before must have ended.
    pub(super) fn bind(&mut self, label: Label, params: &[Class]) -> Regs {
        self.is_reachable = self.is_targeted[label.0 as usize];
        self.inst(Kind::Label(label), &[], params)
    }

    pub(super) fn jump(&mut self, label: Label, args: &[Reg]) {
        self.inst(Kind::Jump(label), args, &[]);
    }

    /// Ends the block, and gives the labels for true and for false.
    pub(super) fn branch(&mut self, condition: Reg) -> [Label; 2] {
        let [then, otherwise] = [self.label(), self.label()];
        match self.constant_of(condition) {
            Some(bits) => self.jump(if bits != 0 { then } else { otherwise }, &[]),
            None => drop(self.inst(Kind::Branch(then, otherwise), &[condition], &[])),
        }
        [then, otherwise]
    }

    pub(super) fn guard(&mut self, condition: Reg, message: &'static str) {
        match self.constant_of(condition) {
            Some(0) => drop(self.raising(Kind::Fail, &[], &[], message)),
            Some(_) => {}
            None => drop(self.raising(Kind::Guard, &[condition], &[], message)),
        }
    }

    pub(super) fn select(
        &mut self,
        condition: Reg,
        [then, otherwise]: [Reg; 2],
        class: Class,
    ) -> Reg {
        match self.constant_of(condition) {
            Some(bits) => [otherwise, then][usize::from(bits != 0)],
            None if then == otherwise => then,
            None => self.inst(Kind::Select, &[condition, then, otherwise], &[class])[0],
        }
    }

    /// Compares a word with a constant.
    pub(super) fn test(&mut self, word: Reg, operator: Operator, bits: u64) -> Reg {
        let constant = self.word(bits);
        self.prim(operator.on(Scalar::Int), &[word, constant])
    }

    pub(super) fn prim(&mut self, prim: Prim, args: &[Reg]) -> Reg {
        let known = [self.constant_of(args[0]), self.constant_of(args[args.len() - 1])];
        let class = Class::Scalar(prim.result());
        if let Some(bits) = known[0].zip(known[1]).and_then(|(a, b)| prim.eval_any(a, b)) {
            return self.constant(bits, class);
        } else if let Some(index) = prim.identity_operand(known) {
            return args[index];
        }
        // Rounding down is what a shift and a mask do.
        let cheaper = match (
            prim.operator,
            known[1].filter(|bits| {
                bits.is_power_of_two()
                    && *bits < 1 << 31 << (32 * u32::from(prim.scalar == Scalar::Int))
            }),
        ) {
            (Operator::FloorDiv, Some(divisor)) => Some((Operator::Shr, divisor.ilog2().into())),
            (Operator::FloorMod, Some(divisor)) => Some((Operator::And, divisor - 1)),
            _ => None,
        };
        if let Some((operator, bits)) = cheaper {
            let constant = self.constant(bits, class);
            return self.prim(operator.on(prim.scalar), &[args[0], constant]);
        } else if prim.divides() {
            return self.raising(Kind::Prim(prim), args, &[class], Fault::DIVISION_BY_ZERO)[0];
        }
        self.inst(Kind::Prim(prim), args, &[class])[0]
    }
}
