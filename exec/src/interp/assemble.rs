//! From [`lir`](crate::lir) to bytecode.

use inlayer_ir::eval::Scalar;
use rustc_hash::FxHashMap;

use super::bytecode::{Bytecode, Instruction, Routine, Three};
use super::coalesce::{Frame, allocate};
use crate::lir::{Function, Inst, Kind, Label, Lowered, Reg};
use crate::runtime::Slot;

impl Bytecode {
    /// Code that is not metered has no instructions for fuel.
    pub(crate) fn new(lowered: &Lowered, is_metered: bool) -> Self {
        let mut code = Self::default();
        for function in &lowered.functions {
            let (mut params, use_counts) = (vec![&[][..]; function.labels], function.use_counts());
            for inst in &function.insts {
                if let Kind::Label(label) = inst.kind {
                    params[label.0 as usize] = &inst.defs;
                }
            }
            let frame = allocate(function, &params, &use_counts);
            let (start, first_constant) =
                (code.instructions.len() as u32, code.constants.len() as u32);
            code.routines.push(Routine {
                start,
                frame_size: frame.size,
                first_constant,
                constants: frame.constants.len() as u32,
            });
            code.constants.extend(&frame.constants);
            let targets =
                (0..function.labels as u32).map(|label| Target::Label(Label(label))).collect();
            Assembler {
                code: &mut code,
                frame,
                params,
                use_counts,
                is_metered,
                site: 0,
                targets,
                jumps: FxHashMap::default(),
            }
            .assemble(function);
        }
        code
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Target {
    Label(Label),
    Address(usize),
}

struct Assembler<'a> {
    code: &'a mut Bytecode,
    frame: Frame,
    params: Vec<&'a [Reg]>,
    use_counts: Vec<u32>,
    is_metered: bool,
    site: u32,
    /// For each label: its address, another label that it only jumps to, or itself if it is to
    /// come.
    targets: Vec<Target>,
    /// The target of the jump at each address.
    jumps: FxHashMap<usize, Target>,
}

impl Assembler<'_> {
    fn assemble(mut self, function: &Function) {
        let mut blocks: Vec<(Label, &[Inst])> = Vec::new();
        for (index, block) in function.blocks().enumerate() {
            let Kind::Label(label) = block[0].kind else {
                unreachable!("a block starts with its label")
            };
            match &block[1..] {
                [Inst { kind: Kind::Jump(target), uses, .. }]
                    if index > 0 && self.is_idle(label, *target, uses) =>
                {
                    self.targets[label.0 as usize] = Target::Label(self.resolve(*target));
                }
                insts => blocks.push((label, insts)),
            }
        }
        for (index, &(label, insts)) in blocks.iter().enumerate() {
            self.targets[label.0 as usize] = Target::Address(self.code.instructions.len());
            self.block(insts, blocks.get(index + 1).map(|next| next.0));
        }
        for (address, target) in std::mem::take(&mut self.jumps) {
            let target =
                if let Target::Label(label) = target { self.target(label) } else { target };
            let (Target::Address(target), Some((_, offset))) =
                (target, self.code.instructions[address].jump_mut())
            else {
                unreachable!("a jump goes to a block")
            };
            *offset = target as i32 - address as i32 - 1;
        }
    }

    /// Whether a block that only jumps does nothing at all, and is no endless loop.
    fn is_idle(&mut self, label: Label, target: Label, args: &[Reg]) -> bool {
        self.moves(target, args).is_empty() && self.resolve(target) != label
    }

    /// The label with code that `label` leads to.
    fn resolve(&mut self, label: Label) -> Label {
        let onwards = |targets: &[Target], from: Label| match targets[from.0 as usize] {
            Target::Label(next) if next != from => Some(next),
            _ => None,
        };
        let last = std::iter::successors(Some(label), |&from| onwards(&self.targets, from))
            .last()
            .unwrap_or(label);
        let mut from = label;
        while let Some(next) = onwards(&self.targets, from) {
            (self.targets[from.0 as usize], from) = (Target::Label(last), next);
        }
        last
    }

    fn target(&mut self, label: Label) -> Target {
        let label = self.resolve(label);
        self.targets[label.0 as usize]
    }

    fn place(&self, reg: Reg) -> u32 {
        self.frame.places[reg.0 as usize]
    }

    fn push(&mut self, instruction: Instruction) {
        self.code.instructions.push(instruction);
        self.code.sites.push(self.site);
    }

    fn list(&mut self, lists: &[&[Reg]]) -> u32 {
        let start = self.code.lists.len() as u32;
        for regs in lists {
            self.code.lists.push(regs.len() as u32);
            self.code.lists.extend(regs.iter().map(|reg| self.frame.places[reg.0 as usize]));
        }
        start
    }

    fn block(&mut self, mut insts: &[Inst], next: Option<Label>) {
        let mut test = None;
        if let [
            rest @ ..,
            compare @ Inst { kind: Kind::Prim(prim), .. },
            branch @ Inst { kind: Kind::Branch(..), .. },
        ] = insts
            && compare.defs == branch.uses
            && self.use_counts[compare.defs[0].0 as usize] == 1
            && let [a, b] = compare.uses[..]
            && let Some(fused) = Instruction::test(*prim, self.place(a), self.place(b))
        {
            rest.iter().for_each(|inst| self.inst(inst));
            (test, insts) = (Some(fused), std::slice::from_ref(branch));
        }
        for inst in insts {
            match inst.kind {
                Kind::Jump(target) => {
                    self.parallel_move(self.moves(target, &inst.uses));
                    self.jump(target, next);
                }
                Kind::Branch(then, otherwise) => {
                    let test = test.unwrap_or_else(|| Instruction::If {
                        when: true,
                        a: self.place(inst.uses[0]),
                        offset: 0,
                    });
                    let when = Some(self.resolve(then)) != next;
                    let (taken, other) = if when { (then, otherwise) } else { (otherwise, then) };
                    self.branch(test, when, Target::Label(taken));
                    self.jump(other, next);
                }
                _ => self.inst(inst),
            }
        }
    }

    fn branch(&mut self, mut jump: Instruction, when: bool, target: Target) {
        if let Some(flag) = jump.jump_mut().and_then(|jump| jump.0) {
            *flag = when;
        }
        self.jumps.insert(self.code.instructions.len(), target);
        self.push(jump);
    }

    fn jump(&mut self, label: Label, next: Option<Label>) {
        let mut target = self.target(label);
        // A jump back to a loop's test repeats the test instead, which saves a dispatch each time
        // round.
        if let Target::Address(address) = target
            && let Some(mut test) = self.code.instructions.get(address).copied()
            && let Some((Some(&mut when), _)) = test.jump_mut()
        {
            target = self.jumps[&address];
            self.branch(test, !when, Target::Address(address + 1));
        }
        let is_next = if let Target::Label(label) = target {
            Some(self.resolve(label)) == next
        } else {
            false
        };
        if !is_next {
            self.branch(Instruction::Jump { offset: 0 }, true, target);
        }
    }

    /// The moves that a jump needs, as (to, from).
    fn moves(&self, target: Label, args: &[Reg]) -> Vec<(u32, u32)> {
        let used = self.params[target.0 as usize]
            .iter()
            .zip(args)
            .filter(|(param, _)| self.use_counts[param.0 as usize] > 0);
        used.map(|(&param, &arg)| (self.place(param), self.place(arg)))
            .filter(|(to, from)| to != from)
            .collect()
    }

    /// Orders the moves so that none overwrites what another has yet to read.
    fn parallel_move(&mut self, moves: Vec<(u32, u32)>) {
        let mut sources: FxHashMap<u32, u32> = moves.iter().copied().collect();
        let mut readers: FxHashMap<u32, u32> = FxHashMap::default();
        moves.iter().for_each(|(_, from)| *readers.entry(*from).or_default() += 1);
        let mut ordered = Vec::new();
        for &(mut to, _) in &moves {
            while readers.get(&to).is_none_or(|&count| count == 0)
                && let Some(from) = sources.remove(&to)
            {
                ordered.push([to, from]);
                readers.entry(from).and_modify(|count| *count -= 1);
                to = from;
            }
        }
        let spare = self.frame.size - 1;
        for &(first, _) in &moves {
            ordered.extend(sources.contains_key(&first).then_some([spare, first]));
            let mut to = first;
            while let Some(from) = sources.remove(&to) {
                ordered.push([to, if from == first { spare } else { from }]);
                to = from;
            }
        }
        for chunk in ordered.chunks(if u16::try_from(spare).is_ok() { 2 } else { 1 }) {
            self.push(match *chunk {
                [first, second] => Instruction::Moves(
                    [first, second].map(|places| places.map(|place| place as u16)),
                ),
                _ => Instruction::Move { to: chunk[0][0], from: chunk[0][1] },
            });
        }
    }

    fn inst(&mut self, Inst { kind, site, uses, defs }: &Inst) {
        self.site = *site;
        let operand = |index: usize| self.place(uses[index.min(uses.len() - 1)]);
        let three = |to: Reg| Three { to: self.place(to), a: operand(0), b: operand(1) };
        let instruction = match *kind {
            Kind::Label(_) | Kind::Jump(_) | Kind::Branch(..) => {
                unreachable!("the block has dealt with these")
            }
            Kind::Tick if !self.is_metered => return,
            Kind::Tick => Instruction::Tick,
            Kind::Fail => Instruction::Fail,
            Kind::Guard => Instruction::Guard(operand(0)),
            Kind::Prim(prim) => Instruction::prim(prim, three(defs[0])),
            Kind::Select => {
                let choice = three(defs[0]);
                self.push(Instruction::Move { to: choice.to, from: operand(2) });
                Instruction::MoveIf(choice)
            }
            Kind::Return => Instruction::Return { list: self.list(&[uses]) },
            Kind::Call(function) => Instruction::Call { function, list: self.list(&[uses, defs]) },
            Kind::CallIndirect => Instruction::CallIndirect {
                function: operand(0),
                list: self.list(&[&uses[1..], defs]),
            },
            Kind::Helper(helper) => Instruction::Helper { helper, list: self.list(&[uses, defs]) },
            Kind::Custom(_) => unreachable!("only the JIT asks for these"),
            Kind::Length(_) => Instruction::Length { to: self.place(defs[0]), object: operand(0) },
            Kind::Load { slot: Slot::Scalar(Scalar::Bool), wraps, .. } => {
                Instruction::LoadByte(wraps, three(defs[0]))
            }
            Kind::Load { slot, wraps, .. } if slot.width() == 8 => {
                Instruction::LoadWord(wraps, three(defs[0]))
            }
            Kind::Load { slot, word, wraps } => {
                Instruction::Load(wraps, word == 1 || slot != Slot::Pair, three(defs[0]))
            }
            Kind::Store { slot: Slot::Scalar(Scalar::Bool), wraps } => {
                Instruction::StoreByte(wraps, three(uses[2]))
            }
            Kind::Store { slot: Slot::Scalar(Scalar::Int | Scalar::Float), wraps } => {
                Instruction::StoreWord(wraps, three(uses[2]))
            }
            Kind::Store { wraps, .. } => Instruction::Store {
                wraps,
                list: self.list(&[&[uses[0], uses[1], uses[2], uses[uses.len() - 1]]]),
            },
            Kind::Push(_) => {
                Instruction::Push { object: operand(0), head: operand(1), bits: operand(2) }
            }
            Kind::Shorten(_) => Instruction::Shorten(operand(0)),
            Kind::Retain => Instruction::Retain(operand(0)),
            Kind::Release => Instruction::Release(operand(0)),
        };
        self.push(instruction);
    }
}
