//! The interpreter's loop. Calls do not recurse: frames lie in one vector of words.

use inlayer_ir::Memory;
use inlayer_ir::eval::{Builtin, Fault, Operator, Outcome, Scalar};
use smallvec::SmallVec;

use super::bytecode::{Bytecode, Instruction, Routine, Three, with_opcodes};
use crate::runtime::{Pair, Ref, Run};

/// The frames of the calls in progress.
#[derive(Default)]
pub(crate) struct Stacks {
    words: Vec<u64>,
    callers: Vec<Caller>,
}

struct Caller {
    /// The instruction after the call, and the list of where its results go.
    resume: u32,
    results: u32,
    /// Where its frame starts.
    base: usize,
}

impl Stacks {
    /// Gives back what a deep run left behind.
    #[inline]
    pub(crate) fn trim(&mut self, run: &Run<'_>) {
        if self.words.len() > 1 << 14 {
            *self = Self::default();
            run.store.gauge.stack.set(0);
        }
    }

    /// Makes the first `size` words usable. They count against the heap limit.
    #[inline]
    fn reach(&mut self, size: usize, run: &Run<'_>) -> Outcome<()> {
        if size > self.words.len() {
            run.store.check_room(8 * size).map_err(|_| Fault::Depth)?;
            self.words.resize(size.max(self.words.len() * 3 / 2), 0);
            // Calls so far have this many words each, and later ones are taken to be alike.
            self.callers.reserve_exact(
                (self.callers.len() + 1) * self.words.len() / size - self.callers.len(),
            );
            run.store
                .gauge
                .stack
                .set((Memory::of_vec(&self.words) + Memory::of_vec(&self.callers)).committed);
        }
        Ok(())
    }
}

/// The words of one call. The assembler keeps every place below the frame's size.
#[derive(Clone, Copy)]
struct Frame(*mut u64);

impl Frame {
    #[inline(always)]
    unsafe fn get(self, place: u32) -> u64 {
        // SAFETY: see the type.
        unsafe { self.0.add(place as usize).read() }
    }

    #[inline(always)]
    unsafe fn set(self, place: u32, word: u64) {
        // SAFETY: see the type.
        unsafe { self.0.add(place as usize).write(word) }
    }

    /// The object in `object`, and the position in it that `index` holds, if that exists.
    #[inline(always)]
    unsafe fn element(self, object: u32, index: u32, wraps: bool) -> Option<(Ref, usize)> {
        // SAFETY: see the type, and the runtime's invariant.
        let (object, index) = unsafe { (Ref::from_word(self.get(object)), self.get(index)) };
        let len = object.header().len;
        if (index as usize) < len {
            return Some((object, index as usize));
        }
        std::hint::cold_path();
        Some((object, Builtin::position(index as i64, len, wraps)?))
    }
}

impl Bytecode {
    /// Runs an adapter. If the run stops, `run` has the cause and the frames.
    pub(crate) fn execute(
        &self,
        run: &mut Run<'_>,
        stacks: &mut Stacks,
        adapter: u32,
        args: Ref,
    ) -> Option<Pair> {
        stacks.callers.clear();
        // SAFETY: the bytecode is the lowering's, and an adapter checks the tuple that it is given.
        let stopped_after = match unsafe { self.interpret(run, stacks, adapter, args) } {
            Ok(result) => return Some(result),
            Err(address) => address,
        };
        for address in
            stopped_after.into_iter().chain(stacks.callers.iter().rev().map(|caller| caller.resume))
        {
            run.unwind(self.sites[address as usize - 1]);
        }
        None
    }

    #[inline(always)]
    unsafe fn list(&self, start: u32) -> &[u32] {
        // SAFETY: the assembler wrote a count here, and that many places after it.
        unsafe {
            let start = self.lists.as_ptr().add(start as usize);
            std::slice::from_raw_parts(start.add(1), start.read() as usize)
        }
    }

    /// The frame of `routine` at `base`, with its constants, for which `stacks` must have room.
    #[inline(always)]
    unsafe fn open_frame(&self, stacks: &mut Stacks, base: usize, routine: Routine) -> Frame {
        // SAFETY: by the caller's promise, and since a frame is larger than its constants.
        unsafe {
            let frame = Frame(stacks.words.as_mut_ptr().add(base));
            let constants = self.constants.as_ptr().add(routine.first_constant as usize);
            // A call of memcpy would cost more than these few words.
            (0..routine.constants)
                .for_each(|index| frame.set(index, constants.add(index as usize).read_volatile()));
            frame
        }
    }

    #[inline(never)]
    unsafe fn help(&self, run: &mut Run<'_>, frame: Frame, helper: u32, list: u32) -> Outcome<()> {
        // SAFETY: the lowering passes a helper live pairs, and takes one.
        unsafe {
            let words = self.list(list);
            let args: SmallVec<[Pair; 8]> = words
                .chunks_exact(2)
                .map(|pair| Pair { head: frame.get(pair[0]), bits: frame.get(pair[1]) })
                .collect();
            let (result, places) =
                (run.help(helper, &args)?, self.list(list + 1 + words.len() as u32));
            frame.set(places[0], result.head);
            frame.set(places[1], result.bits);
        }
        Ok(())
    }

    /// An error is the address after the instruction that stopped the run, if one did.
    unsafe fn interpret(
        &self,
        run: &mut Run<'_>,
        stacks: &mut Stacks,
        adapter: u32,
        args: Ref,
    ) -> Result<Pair, Option<u32>> {
        let (routine, code) = (self.routines[adapter as usize], self.instructions.as_ptr());
        let (mut base, mut top) = (0, routine.frame_size as usize);
        stacks.reach(top, run).map_err(|fault| run.stop(fault)).map_err(|()| None)?;
        // SAFETY: every block ends in a jump within its routine, a return or a stop, so `next` stays in
        // the code. Places lie in the frame, and objects are as the runtime's invariant says.
        unsafe {
            let mut frame = self.open_frame(stacks, base, routine);
            frame.set(routine.constants, args.word());
            let mut next = code.add(routine.start as usize);

            macro_rules! stop {
                () => {{
                    std::hint::cold_path();
                    return Err(Some(next.offset_from_unsigned(code) as u32));
                }};
            }
            macro_rules! or_stop {
                ($option:expr) => {
                    if let Some(value) = $option { value } else { stop!() }
                };
            }
            macro_rules! attempt {
                ($outcome:expr) => {
                    or_stop!($outcome.map_err(|fault| run.stop(fault)).ok())
                };
            }
            macro_rules! branch {
                ($is_taken:expr, $offset:expr) => {
                    if $is_taken {
                        // Without this it becomes a conditional move, which the processor cannot predict past.
                        std::arch::asm!("", options(nomem, nostack, preserves_flags));
                        next = next.offset($offset as isize);
                    }
                };
            }
            macro_rules! call {
                ($function:expr, $list:expr) => {{
                    let (routine, args) =
                        (*self.routines.get_unchecked($function as usize), self.list($list));
                    attempt!(if (stacks.callers.len() as u64) < run.depth {
                        stacks.reach(top + routine.frame_size as usize, run)
                    } else {
                        Err(Fault::Depth)
                    });
                    stacks.callers.push(Caller {
                        resume: next.offset_from_unsigned(code) as u32,
                        results: $list + 1 + args.len() as u32,
                        base,
                    });
                    let caller = Frame(stacks.words.as_mut_ptr().add(base));
                    (base, top) = (top, top + routine.frame_size as usize);
                    frame = self.open_frame(stacks, base, routine);
                    (routine.constants..)
                        .zip(args)
                        .for_each(|(param, &arg)| frame.set(param, caller.get(arg)));
                    next = code.add(routine.start as usize);
                }};
            }
            macro_rules! run {
                ([$($plain:ident $scalar:ident $operator:ident,)*] [$($fused:ident $tested:ident $test:ident,)*]) => {
                    loop {
                        let instruction = &*next;
                        next = next.add(1);
                        match *instruction {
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
                            Instruction::Fail => stop!(),
                            Instruction::Tick if run.ticks == 0 => attempt!(run.refuel()),
                            Instruction::Tick => run.ticks -= 1,
                            Instruction::Call { function, list } => call!(function, list),
                            Instruction::CallIndirect { function, list } => call!(frame.get(function), list),
                            Instruction::Return { list } => {
                                let (values, callee) = (self.list(list), frame);
                                let Some(caller) = stacks.callers.pop() else {
                                    return Ok(Pair { head: callee.get(values[0]), bits: callee.get(values[1]) });
                                };
                                (base, top) = (caller.base, base);
                                frame = Frame(stacks.words.as_mut_ptr().add(base));
                                self.list(caller.results).iter().zip(values).for_each(|(&to, &from)| frame.set(to, callee.get(from)));
                                next = code.add(caller.resume as usize);
                            }
                            Instruction::Helper { helper, list } => attempt!(self.help(run, frame, helper, list)),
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
                                run.store.release(old.head);
                            }
                            Instruction::Push { object, head, bits } => {
                                attempt!(run.store.push(Ref::from_word(frame.get(object)), Pair { head: frame.get(head), bits: frame.get(bits) }));
                            }
                            Instruction::Retain(place) => Ref::from_head(frame.get(place)).into_iter().for_each(Ref::retain),
                            Instruction::Release(place) => run.store.release(frame.get(place)),
                        }
                    }
                };
            }
            with_opcodes!(run)
        }
    }
}
