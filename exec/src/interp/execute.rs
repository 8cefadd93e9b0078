//! What each instruction does.
//!
//! Every block ends in a jump within its routine, a return or a stop, so the next instruction is
//! always in the code. Places lie in the frame, and objects are as the runtime's invariant says.

use inlayer_ir::eval::{Fault, Operator, Outcome, Scalar};
use smallvec::SmallVec;

use super::bytecode::{Bytecode, Instruction, Routine, Three, with_opcodes};
use super::frames::{CallStack, Caller, Frame};
use crate::runtime::{Pair, Ref, Run, retain};

/// An instruction, and the frame that it runs in.
#[derive(Clone, Copy)]
pub(super) struct Next(pub(super) *const Instruction, pub(super) Frame);

/// A run in progress. Its methods give `None` once the run has ended.
pub(super) struct Machine<'m, 'r> {
    code: &'m Bytecode,
    run: &'m mut Run<'r>,
    stacks: &'m mut CallStack,
    /// Where the current frame starts and ends.
    base: usize,
    top: usize,
    pub(super) next: Next,
    pub(super) result: Option<Pair>,
}

impl<'m, 'r> Machine<'m, 'r> {
    #[inline]
    pub(super) unsafe fn start(
        code: &'m Bytecode,
        run: &'m mut Run<'r>,
        stacks: &'m mut CallStack,
        adapter: u32,
        args: Ref,
    ) -> Option<Self> {
        let routine = code.routines[adapter as usize];
        stacks.callers.clear();
        stacks.reach(routine.frame_size as usize, run).map_err(|fault| run.stop(fault)).ok()?;
        let nowhere = Next(std::ptr::null(), Frame(std::ptr::null_mut()));
        let mut machine = Self { code, run, stacks, base: 0, top: 0, next: nowhere, result: None };
        // SAFETY: the stack has room, and an adapter has one parameter.
        unsafe {
            machine.next = machine.enter(routine);
            machine.next.1.set(routine.constants, args.word());
        }
        Some(machine)
    }

    #[cfg_attr(is_optimised, inline(always))]
    pub(super) unsafe fn execute(&mut self, at: *const Instruction, frame: Frame) -> Option<Next> {
        // SAFETY: see the module.
        unsafe {
            let mut next = at.add(1);
            macro_rules! or_stop {
                ($option:expr) => {
                    if let Some(value) = $option { value } else { return self.stop(next) }
                };
            }
            macro_rules! branch {
                ($is_taken:expr, $offset:expr) => {
                    if $is_taken {
                        // Without this it becomes a conditional move, which the processor cannot
                        // predict past.
                        std::arch::asm!("", options(nomem, nostack, preserves_flags));
                        next = next.offset($offset as isize);
                    }
                };
            }
            macro_rules! run {
                ([$($plain:ident $scalar:ident $operator:ident,)*] [$($fused:ident $tested:ident $test:ident,)*]) => {
                    match *at {
                        $(Instruction::$plain(Three { to, a, b }) => {
                            frame.set(to, or_stop!(Operator::$operator.on(Scalar::$scalar).eval(frame.get(a), frame.get(b))));
                        })*
                        $(Instruction::$fused { when, a, b, offset } => {
                            branch!(Operator::$test.on(Scalar::$tested).eval(frame.get(a), frame.get(b)) == Some(when.into()), offset);
                        })*
                        Instruction::If { when, a, offset } => branch!(frame.get(a) == u64::from(when), offset),
                        Instruction::Jump { offset } => next = next.offset(offset as isize),
                        Instruction::Prim(prim, Three { to, a, b }) => frame.set(to, or_stop!(prim.eval_any(frame.get(a), frame.get(b)))),
                        Instruction::Move { to, from } => frame.set(to, frame.get(from)),
                        Instruction::Moves(moves) => moves.into_iter().for_each(|[to, from]| frame.set(to.into(), frame.get(from.into()))),
                        Instruction::MoveIf(Three { to, a, b }) => {
                            frame.set(to, std::hint::select_unpredictable(frame.get(a) != 0, frame.get(b), frame.get(to)));
                        }
                        Instruction::Guard(condition) => or_stop!((frame.get(condition) != 0).then_some(())),
                        Instruction::Fail => return self.stop(next),
                        Instruction::Tick if self.run.ticks == 0 => self.refuel(next)?,
                        Instruction::Tick => self.run.ticks -= 1,
                        Instruction::Call { function, list } => return self.call(next, function, list),
                        Instruction::CallIndirect { function, list } => return self.call(next, frame.get(function) as u32, list),
                        Instruction::Return { list } => return self.return_(frame, list),
                        Instruction::Helper { helper, list } => self.help(next, frame, helper, list)?,
                        Instruction::Length { to, object } => frame.set(to, Ref::from_word(frame.get(object)).header().len as u64),
                        Instruction::LoadWord(wraps, Three { to, a, b }) => {
                            let (object, index) = or_stop!(frame.element(a, b, wraps));
                            frame.set(to, object.header().data.cast::<u64>().add(index).read());
                        }
                        Instruction::LoadByte(wraps, Three { to, a, b }) => {
                            let (object, index) = or_stop!(frame.element(a, b, wraps));
                            frame.set(to, object.header().data.add(index).read().into());
                        }
                        Instruction::Load(wraps, wants_bits, Three { to, a, b }) => {
                            let element = or_stop!(frame.element(a, b, wraps).and_then(|(object, index)| object.element(index)));
                            frame.set(to, if wants_bits { element.bits } else { element.head });
                        }
                        Instruction::StoreWord(wraps, Three { to: value, a, b }) => {
                            let (object, index) = or_stop!(frame.element(a, b, wraps));
                            object.header().data.cast::<u64>().add(index).write(frame.get(value));
                        }
                        Instruction::StoreByte(wraps, Three { to: value, a, b }) => {
                            let (object, index) = or_stop!(frame.element(a, b, wraps));
                            object.header().data.add(index).write(frame.get(value) as u8);
                        }
                        Instruction::Store { wraps, list } => {
                            let places = self.list(list);
                            let (object, index) = or_stop!(frame.element(places[0], places[1], wraps));
                            let old = or_stop!(object.element(index));
                            object.write(index, Pair { head: frame.get(places[2]), bits: frame.get(places[3]) });
                            self.run.store.release(old.head);
                        }
                        Instruction::Push { object, head, bits } => {
                            self.push(next, Ref::from_word(frame.get(object)), Pair { head: frame.get(head), bits: frame.get(bits) })?;
                        }
                        Instruction::Shorten(list) => self.run.store.shorten(Ref::from_word(frame.get(list))),
                        Instruction::Retain(place) => retain(frame.get(place)),
                        Instruction::Release(place) => self.run.store.release(frame.get(place)),
                    }
                };
            }
            with_opcodes!(run);
            Some(Next(next, frame))
        }
    }

    fn address(&self, instruction: *const Instruction) -> usize {
        (instruction.addr() - self.code.instructions.as_ptr().addr()) / size_of::<Instruction>()
    }

    /// Stops the run at the instruction before `next`.
    #[inline(always)]
    fn stop<T>(&mut self, next: *const Instruction) -> Option<T> {
        self.unwind(next);
        None
    }

    #[cold]
    #[inline(never)]
    fn unwind(&mut self, next: *const Instruction) {
        let callers = self.stacks.callers.iter().rev().map(|caller| caller.resume as usize);
        std::iter::once(self.address(next))
            .chain(callers)
            .for_each(|after| self.run.unwind(self.code.sites[after - 1]));
    }

    #[inline(always)]
    fn attempt<T>(&mut self, next: *const Instruction, outcome: Outcome<T>) -> Option<T> {
        outcome.map_err(|fault| self.run.stop(fault)).ok().or_else(|| self.stop(next))
    }

    #[inline(always)]
    unsafe fn list(&self, start: u32) -> &'m [u32] {
        // SAFETY: the assembler wrote a count here, and that many places after it.
        unsafe {
            let start = self.code.lists.as_ptr().add(start as usize);
            std::slice::from_raw_parts(start.add(1), start.read() as usize)
        }
    }

    /// Opens a frame for `routine`, for which the stack must have room, and gives its start.
    #[inline(always)]
    unsafe fn enter(&mut self, routine: Routine) -> Next {
        (self.base, self.top) = (self.top, self.top + routine.frame_size as usize);
        // SAFETY: by the caller's promise, and since a frame is larger than its constants.
        unsafe {
            let frame = Frame(self.stacks.words.as_mut_ptr().add(self.base));
            let constants = self.code.constants.as_ptr().add(routine.first_constant as usize);
            // A call of memcpy would cost more than these few words.
            (0..routine.constants)
                .for_each(|index| frame.set(index, constants.add(index as usize).read_volatile()));
            Next(self.code.instructions.as_ptr().add(routine.start as usize), frame)
        }
    }

    #[inline(always)]
    unsafe fn call(&mut self, next: *const Instruction, function: u32, list: u32) -> Option<Next> {
        // SAFETY: see the module.
        unsafe {
            let (routine, args) =
                (*self.code.routines.get_unchecked(function as usize), self.list(list));
            let needed = self.top + routine.frame_size as usize;
            if self.stacks.callers.len() as u64 >= self.run.depth
                || needed > self.stacks.words.len()
            {
                self.deepen(next, needed)?;
            }
            self.stacks.callers.push(Caller {
                resume: self.address(next) as u32,
                results: list + 1 + args.len() as u32,
                base: self.base,
            });
            let (caller, callee) =
                (Frame(self.stacks.words.as_mut_ptr().add(self.base)), self.enter(routine));
            (routine.constants..)
                .zip(args)
                .for_each(|(param, &arg)| callee.1.set(param, caller.get(arg)));
            Some(callee)
        }
    }

    #[inline(always)]
    unsafe fn return_(&mut self, callee: Frame, list: u32) -> Option<Next> {
        // SAFETY: see the module.
        unsafe {
            let values = self.list(list);
            let Some(caller) = self.stacks.callers.pop() else {
                self.result =
                    Some(Pair { head: callee.get(values[0]), bits: callee.get(values[1]) });
                return None;
            };
            (self.base, self.top) = (caller.base, self.base);
            let frame = Frame(self.stacks.words.as_mut_ptr().add(self.base));
            self.list(caller.results)
                .iter()
                .zip(values)
                .for_each(|(&to, &from)| frame.set(to, callee.get(from)));
            Some(Next(self.code.instructions.as_ptr().add(caller.resume as usize), frame))
        }
    }

    // These keep their outcomes on the stack, which would cost a handler its jump.

    #[cold]
    #[inline(never)]
    fn deepen(&mut self, next: *const Instruction, words: usize) -> Option<()> {
        let outcome = if (self.stacks.callers.len() as u64) < self.run.depth {
            self.stacks.reach(words, self.run)
        } else {
            Err(Fault::Depth)
        };
        self.attempt(next, outcome)
    }

    #[inline(never)]
    fn refuel(&mut self, next: *const Instruction) -> Option<()> {
        let outcome = self.run.refuel();
        self.attempt(next, outcome)
    }

    #[inline(never)]
    unsafe fn push(&mut self, next: *const Instruction, list: Ref, element: Pair) -> Option<()> {
        // SAFETY: the lowering has converted the element to the list's type.
        let outcome = unsafe { self.run.store.push(list, element) };
        self.attempt(next, outcome)
    }

    #[inline(never)]
    unsafe fn help(
        &mut self,
        next: *const Instruction,
        frame: Frame,
        helper: u32,
        list: u32,
    ) -> Option<()> {
        // SAFETY: the lowering passes a helper live pairs, and takes one.
        unsafe {
            let (words, mut args) = (self.list(list), SmallVec::<[Pair; 8]>::new());
            words.as_chunks().0.iter().for_each(|&[head, bits]| {
                args.push(Pair { head: frame.get(head), bits: frame.get(bits) })
            });
            self.run.meter.depth.set(self.run.depth as usize - self.stacks.callers.len());
            let outcome = self.run.help(helper, &args);
            let (result, places) =
                (self.attempt(next, outcome)?, self.list(list + 1 + words.len() as u32));
            frame.set(places[0], result.head);
            frame.set(places[1], result.bits);
        }
        Some(())
    }
}
