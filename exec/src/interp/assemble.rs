//! From the LIR to a routine.

use super::arithmetic::{self, JUMPS_ON_A_FLAG, Jumps};
use super::calls;
use super::elements::{self, Check};
use super::machine::{Handler, Instruction, LONGEST_STRAIGHT};
use super::moves::{self, Moves};
use super::places::{Places, is_fused};
use super::routine::Routine;
use crate::lir::{Access, Container, Function, Inst, Kind, Label, Operation, Reg, Value};
use crate::runtime::{Linked, Mode};

/// What the functions that a routine calls are compiled to.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Callees {
    Routines,
    #[cfg(feature = "native")]
    Anything,
}

pub(crate) fn assemble(
    unit: crate::lir::Unit<'_>,
    linked: Box<Linked>,
    mode: Mode,
    callees: Callees,
) -> Routine {
    let function = unit.function;
    let mut starts = vec![0; function.labels.len()];
    for (position, inst) in function.insts.iter().enumerate() {
        if let Kind::Label(label) = inst.kind {
            starts[label.index()] = position as u32;
        }
    }
    let mut assembler = Assembler {
        function,
        addresses: &linked.addresses,
        places: Places::new(function, &starts),
        starts,
        is_fuelled: mode == Mode::Fuelled,
        callees,
        instructions: Vec::with_capacity(
            function.insts.len() + function.insts.len() / LONGEST_STRAIGHT,
        ),
        sites: Vec::with_capacity(function.insts.len() + function.insts.len() / LONGEST_STRAIGHT),
        site: 0,
        lists: Vec::new(),
        straight: 0,
        targets: (0..function.labels.len() as u32)
            .map(|label| Target::Label(Label(label)))
            .collect(),
        jumps: Vec::new(),
    };
    assembler.assemble();
    let Assembler { instructions, sites, lists, places, .. } = assembler;
    let constant = |constant: &crate::lir::Constant| match constant.value {
        Value::Bits(bits) => bits,
        Value::Literal(literal) => linked.addresses[literal as usize],
    };
    Routine {
        instructions: instructions.into(),
        sites: sites.into(),
        lists: lists.into(),
        constants: function.constants.iter().map(constant).collect(),
        params: function.params().len(),
        frame_size: places.frame_size as usize,
        levels: usize::from(!unit.is_adapter),
        owners: unit.owners.iter().map(|&owner| places.of(owner)).collect(),
        linked,
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Target {
    Label(Label),
    Address(usize),
}

/// A jump that depends on a condition.
#[derive(Clone, Copy)]
struct Test {
    handlers: Jumps,
    operands: [u32; 2],
}

struct Jump {
    address: usize,
    target: Target,
    /// The test, and the outcome on which it jumps.
    test: Option<(Test, bool)>,
}

struct Assembler<'a> {
    function: &'a Function<Operation>,
    addresses: &'a [u64],
    places: Places,
    /// The position of each label in the LIR.
    starts: Vec<u32>,
    is_fuelled: bool,
    callees: Callees,
    instructions: Vec<Instruction>,
    sites: Vec<u32>,
    site: u32,
    lists: Vec<u32>,
    /// How many instructions may have run since a branch was taken.
    straight: usize,
    /// For each label: its address, another label that it only jumps to, or itself if it is to come.
    targets: Vec<Target>,
    /// In the order of their addresses.
    jumps: Vec<Jump>,
}

impl Assembler<'_> {
    fn assemble(&mut self) {
        let mut blocks: Vec<(Label, &[Inst<Operation>])> = Vec::new();
        for (label, block) in self.function.blocks() {
            match block[1..] {
                [jump @ Inst { kind: Kind::Jump(target), .. }]
                    if label != Label::ENTRY
                        && self.moves(&jump, target).is_empty()
                        && self.resolve(target) != label =>
                {
                    self.targets[label.index()] = Target::Label(self.resolve(target));
                }
                _ => blocks.push((label, block)),
            }
        }
        for (index, &(label, block)) in blocks.iter().enumerate() {
            self.targets[label.index()] = Target::Address(self.instructions.len());
            self.block(&block[1..], blocks.get(index + 1).map(|next| next.0));
        }
        for Jump { address, target, .. } in std::mem::take(&mut self.jumps) {
            let target =
                if let Target::Label(label) = target { self.target(label) } else { target };
            let Target::Address(target) = target else { unreachable!("a jump goes to a block") };
            let bytes = (target as isize - address as isize) * size_of::<Instruction>() as isize;
            let offset =
                i32::try_from(bytes).expect("a function has under 80 million instructions");
            self.instructions[address].operands[0] = offset.cast_unsigned();
        }
    }

    /// The label with code that `label` leads to.
    fn resolve(&mut self, label: Label) -> Label {
        let onwards = |targets: &[Target], from: Label| match targets[from.index()] {
            Target::Label(next) if next != from => Some(next),
            _ => None,
        };
        let chain = std::iter::successors(Some(label), |&from| onwards(&self.targets, from));
        let last = chain.last().unwrap_or(label);
        let mut from = label;
        while let Some(next) = onwards(&self.targets, from) {
            self.targets[from.index()] = Target::Label(last);
            from = next;
        }
        last
    }

    fn target(&mut self, label: Label) -> Target {
        let label = self.resolve(label);
        self.targets[label.index()]
    }

    #[inline]
    fn push(&mut self, handler: Handler, operands: [u32; 4]) {
        self.instructions.push(Instruction { handler, operands });
        self.sites.push(self.site);
        self.straight += 1;
    }

    /// Adds a jump to the next instruction, if `most` have run without one.
    #[inline]
    fn pause_after(&mut self, most: usize) {
        if self.straight >= most {
            self.push(arithmetic::jump, [size_of::<Instruction>() as u32, 0, 0, 0]);
            self.straight = 0;
        }
    }

    fn list(&mut self, regs: impl ExactSizeIterator<Item = Reg>) -> u32 {
        let start = self.lists.len() as u32;
        self.lists.push(regs.len() as u32);
        self.lists.extend(regs.map(|reg| self.places.of(reg)));
        start
    }

    fn block(&mut self, mut insts: &[Inst<Operation>], next: Option<Label>) {
        while let [inst, rest @ ..] = insts {
            self.pause_after(LONGEST_STRAIGHT);
            if inst.kind.may_fail() {
                self.site = inst.site;
            }
            insts = rest;
            match (inst.kind, rest.first()) {
                (Kind::Prim(_), Some(branch @ Inst { kind: Kind::Branch(then), .. }))
                    if let Some(test) = self.fused_test(inst, branch) =>
                {
                    return self.branch(test, *then, next);
                }
                (Kind::Prim(prim), _) => self.simple(arithmetic::handler_of(prim), inst),
                (Kind::Branch(then), _) => {
                    let operands = [self.places.of(self.function.uses(inst)[0]), 0];
                    self.branch(Test { handlers: JUMPS_ON_A_FLAG, operands }, then, next);
                }
                (Kind::Jump(target), _) => self.jump_with_moves(inst, target, next),
                (Kind::Op(_), Some(access)) if is_fused(self.function, inst, access) => {
                    self.access(access, Some(inst));
                    insts = &rest[1..];
                }
                (
                    Kind::Op(Operation::Reserve(_)),
                    Some(Inst { kind: Kind::Op(Operation::Push(_)), .. }),
                ) => {}
                (Kind::Op(operation), _) => self.operation(operation, inst),
                (Kind::Return, _) => {
                    let list = self.list(self.function.uses(inst).iter().copied());
                    self.push(calls::return_, [list, 0, 0, 0]);
                    self.straight = 0;
                }
                (Kind::Fail, _) => self.simple(arithmetic::fail, inst),
                (Kind::Guard, _) => self.simple(arithmetic::guard, inst),
                (Kind::Select, _) => self.simple(arithmetic::select, inst),
                (Kind::Retype | Kind::Label(_), _) => {}
            }
        }
    }

    /// Adds an instruction whose operands are the result, if there is one, and the LIR's operands.
    #[inline]
    fn simple(&mut self, handler: Handler, inst: &Inst<Operation>) {
        let mut operands = [0; 4];
        let first = inst.defs().len();
        if first > 0 {
            operands[0] = self.places.of(inst.def());
        }
        for (operand, &reg) in operands[first..].iter_mut().zip(self.function.uses(inst)) {
            *operand = self.places.of(reg);
        }
        self.push(handler, operands);
    }

    /// The test that makes the comparison `inst` itself, if only `branch` needs that.
    fn fused_test(&self, inst: &Inst<Operation>, branch: &Inst<Operation>) -> Option<Test> {
        let (Kind::Prim(prim), uses) = (inst.kind, self.function.uses(inst)) else { return None };
        let is_private =
            self.function.uses(branch) == [inst.def()] && self.places.reads(inst.def()) == 1;
        let operands = [uses[0], uses[uses.len() - 1]].map(|reg| self.places.of(reg));
        Some(Test { handlers: arithmetic::jumps_on(prim).filter(|_| is_private)?, operands })
    }

    fn branch(&mut self, test: Test, then: Label, next: Option<Label>) {
        let when = Some(self.resolve(then)) != next;
        let (taken, other) = if when { (then, then.otherwise()) } else { (then.otherwise(), then) };
        self.jump_to(Target::Label(taken), Some((test, when)));
        self.jump(other, next);
    }

    fn jump_to(&mut self, target: Target, test: Option<(Test, bool)>) {
        self.jumps.push(Jump { address: self.instructions.len(), target, test });
        match test {
            Some((Test { handlers, operands: [a, b] }, when)) => {
                self.push(handlers[usize::from(when)], [0, a, b, 0])
            }
            None => {
                self.push(arithmetic::jump, [0; 4]);
                self.straight = 0;
            }
        }
    }

    fn jump(&mut self, label: Label, next: Option<Label>) {
        let mut target = self.target(label);
        // A jump back to a loop's test repeats the test instead, which saves a step each time round.
        if let Target::Address(address) = target
            && let Ok(index) = self.jumps.binary_search_by_key(&address, |jump| jump.address)
            && let Jump { target: exit, test: Some((test, when)), .. } = self.jumps[index]
        {
            target = exit;
            self.jump_to(Target::Address(address + 1), Some((test, !when)));
        }
        if !matches!(target, Target::Label(label) if Some(self.resolve(label)) == next) {
            self.jump_to(target, None);
        }
    }

    fn jump_with_moves(&mut self, inst: &Inst<Operation>, target: Label, next: Option<Label>) {
        for moves in moves::in_order(self.moves(inst, target), self.places.spare()).chunks(2) {
            self.pause_after(LONGEST_STRAIGHT);
            match *moves {
                [[to, from], [next_to, next_from]] => {
                    self.push(arithmetic::copy_two, [to, from, next_to, next_from])
                }
                _ => self.push(arithmetic::copy, [moves[0][0], moves[0][1], 0, 0]),
            }
        }
        if next == Some(target) {
            // This may be the way into a loop, and a pause is better here than in there.
            self.pause_after(LONGEST_STRAIGHT / 2);
        }
        self.jump(target, next);
    }

    fn moves(&self, jump: &Inst<Operation>, target: Label) -> Moves {
        let params = self.function.insts[self.starts[target.index()] as usize].defs();
        // An owner that nothing reads may still be released when the run stops.
        let is_needed =
            |param: Reg| self.places.reads(param) > 0 || self.function.ty(param).is_counted();
        let needed = params.zip(self.function.uses(jump)).filter(|(param, _)| is_needed(*param));
        let moves = needed.map(|(param, &arg)| [self.places.of(param), self.places.of(arg)]);
        moves.filter(|[to, from]| to != from).collect()
    }

    /// The operand for an element of these words.
    fn element(&mut self, mut words: impl ExactSizeIterator<Item = Reg>) -> u32 {
        match words.len() {
            1 => words.next().map_or(0, |reg| self.places.of(reg)),
            _ => self.list(words),
        }
    }

    fn access(&mut self, inst: &Inst<Operation>, check: Option<&Inst<Operation>>) {
        let uses = self.function.uses(inst);
        let (kind, index, length) = match check.map(|check| (check.kind, self.function.uses(check)))
        {
            Some((Kind::Op(Operation::Wrap), checked)) => (Check::Wrapping, checked[0], checked[1]),
            Some((_, checked)) => (Check::Bounds, checked[0], checked[1]),
            None => (Check::None, uses[2], uses[2]),
        };
        let (access, is_store, element): (Access, _, _) = match inst.kind {
            Kind::Op(Operation::Load(access)) => (access, false, self.element(inst.defs())),
            Kind::Op(Operation::Store(access)) => {
                (access, true, self.element(uses[3..].iter().copied()))
            }
            _ => unreachable!("only a load or a store is an access"),
        };
        let sequence = uses[usize::from(access.container == Container::Slice)];
        let [sequence, index, length] = [sequence, index, length].map(|reg| self.places.of(reg));
        self.push(
            elements::load_and_store(access, kind)[usize::from(is_store)],
            [element, sequence, index, length],
        );
    }

    /// Adds a call, whose operands are its lists and `more`.
    fn call(
        &mut self,
        handler: Handler,
        inst: &Inst<Operation>,
        args: &[Reg],
        [a, b, c]: [u32; 3],
    ) {
        let lists = self.list(args.iter().copied());
        self.list(inst.defs());
        self.push(handler, [lists, a, b, c]);
    }

    fn operation(&mut self, operation: Operation, inst: &Inst<Operation>) {
        let uses = self.function.uses(inst);
        let is_interpreted = self.callees == Callees::Routines;
        match operation {
            Operation::Tick if self.is_fuelled => self.simple(arithmetic::tick, inst),
            Operation::Tick => {}
            Operation::Call(_) => {
                let Value::Literal(slot) = self.function.constants[uses[0].index()].value else {
                    unreachable!("a call starts with its slot")
                };
                let [low, high] = calls::halves(self.addresses[slot as usize]);
                let handler =
                    if is_interpreted { calls::call::<true> } else { calls::call::<false> };
                self.call(handler, inst, &uses[1..], [0, low, high]);
            }
            Operation::CallValue(ty) => {
                let handler = if is_interpreted {
                    calls::call_value::<true>
                } else {
                    calls::call_value::<false>
                };
                self.call(
                    handler,
                    inst,
                    uses,
                    [self.places.of(uses[uses.len() - 1]), ty.bits(), 0],
                );
            }
            Operation::Helper(helper) => self.call(calls::help, inst, uses, [helper, 0, 0]),
            Operation::Length(_) | Operation::Elements(_) if self.places.reads(inst.def()) == 0 => {
            }
            Operation::Length(_) => self.simple(elements::length, inst),
            Operation::Elements(_) => self.simple(elements::address, inst),
            Operation::Owner => self.simple(elements::owner, inst),
            Operation::Check => {
                let [index, length] = [uses[0], uses[1]].map(|reg| self.places.of(reg));
                self.push(elements::check::<false>, [self.places.spare(), index, length, 0]);
            }
            Operation::Wrap => self.simple(elements::check::<true>, inst),
            Operation::Load(_) | Operation::Store(_) => self.access(inst, None),
            Operation::Reserve(_) => self.simple(elements::reserve, inst),
            Operation::Push(storage) => {
                let element = self.element(uses[1..].iter().copied());
                self.push(elements::push_to(storage), [element, self.places.of(uses[0]), 0, 0]);
            }
            Operation::Shorten(_) => self.simple(elements::shorten, inst),
            Operation::Retain => self.simple(elements::retain, inst),
            Operation::Release => self.simple(elements::release, inst),
            Operation::ReleaseAll(cleanup) => self.push(elements::release_all, [cleanup, 0, 0, 0]),
        }
    }
}
