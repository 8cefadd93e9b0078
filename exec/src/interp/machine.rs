//! A run in progress, and going from one instruction to the next.
//!
//! An instruction's *handler* ends by calling the next one's. An optimised build makes that call a
//! jump, which the processor predicts for each handler apart: twice as fast as one loop with a
//! `match`. Rust does not promise the jump, so the handlers return to a loop after a bounded number
//! of taken branches, and that is also where the run looks whether it was cancelled.
//!
//! Calls do not recurse. Frames lie in one vector of words, each above two that say where its
//! caller goes on.

use inlayer_value::Memory;
use inlayer_value::eval::{Fault, Outcome};

use super::routine::Routine;
use crate::runtime::Run;

/// Whether a handler calls the next. Where that is not known to become a jump, it returns instead.
const IS_THREADED: bool =
    cfg!(all(is_optimised, any(target_arch = "x86_64", target_arch = "aarch64")));
/// How many branches may be taken before the handlers return.
const STRETCH: u32 = 128;
/// The assembler sees to it that a branch is taken at least once in this many instructions.
pub(super) const LONGEST_STRAIGHT: usize = 48;
/// The words below each frame: the call instruction and the routine of its caller.
pub(super) const LINK_WORDS: usize = 2;
/// A run that needed more words than this gives them back.
const KEPT_WORDS: usize = 1 << 14;

/// Runs the instruction in the frame. The number is how many more branches may be taken. It gives
/// whether the run goes on, from where the machine then says.
///
/// # Safety
/// The instruction is one of the machine's routine, and the frame is the machine's.
pub(super) type Handler = unsafe fn(*const Instruction, Frame, &mut Machine<'_, '_>, u32) -> bool;

/// Each handler says what its operands are. Most are places in the frame.
#[derive(Clone, Copy)]
pub(super) struct Instruction {
    pub(super) handler: Handler,
    pub(super) operands: [u32; 4],
}

/// The words of one call. The assembler keeps every place below the frame's size.
#[derive(Clone, Copy)]
pub(super) struct Frame(pub(super) *mut u64);

impl Frame {
    #[inline(always)]
    pub(super) unsafe fn get(self, place: u32) -> u64 {
        // SAFETY: see the type.
        unsafe { self.0.add(place as usize).read() }
    }

    #[inline(always)]
    pub(super) unsafe fn set(self, place: u32, word: u64) {
        // SAFETY: see the type.
        unsafe { self.0.add(place as usize).write(word) }
    }

    /// The call instruction and the routine of the caller, unless that is not the interpreter.
    #[inline(always)]
    pub(super) unsafe fn caller<'r>(self) -> Option<(*const Instruction, &'r Routine, Self)> {
        // SAFETY: a call wrote these, and the caller's frame ends where they begin.
        unsafe {
            let link = self.0.sub(LINK_WORDS);
            let routine = link.add(1).cast::<*const Routine>().read().as_ref()?;
            Some((
                link.cast::<*const Instruction>().read(),
                routine,
                Self(link.sub(routine.frame_size)),
            ))
        }
    }

    #[inline(always)]
    pub(super) unsafe fn link(self, call: *const Instruction, caller: *const Routine) {
        // SAFETY: every frame has these words below it.
        unsafe {
            self.0.sub(LINK_WORDS).cast::<*const Instruction>().write(call);
            self.0.sub(1).cast::<*const Routine>().write(caller);
        }
    }

    #[inline(always)]
    pub(super) unsafe fn set_constants(self, routine: &Routine) {
        // SAFETY: the frame is the routine's. A call of memcpy would cost more than these few words.
        unsafe {
            let (from, to) = (routine.constants.as_ptr(), self.0.add(routine.params));
            (0..routine.constants.len())
                .for_each(|index| to.add(index).write(from.add(index).read_volatile()));
        }
    }
}

pub(super) struct Machine<'m, 'r> {
    pub(super) run: &'m mut Run<'r>,
    pub(super) routine: &'m Routine,
    /// How many more levels of calls there may be.
    pub(super) depth: usize,
    stack: Vec<u64>,
    pub(super) stack_end: *mut u64,
    /// Where to go on once the handlers have returned.
    next: (*const Instruction, Frame),
    /// Where the results of the outermost routine go.
    pub(super) results: &'m mut [u64],
}

/// Defines a [`Handler`]. Its body has the four arguments under the names given, and the operands
/// as the pattern says.
macro_rules! handler {
    (
        $(#[$attribute:meta])*
        $visibility:vis fn $name:ident [$($generics:tt)*]
        ($at:ident, $frame:ident, $machine:ident, $branches:ident; $operands:pat) $body:block
    ) => {
        $(#[$attribute])*
        $visibility unsafe fn $name<$($generics)*>(
            $at: *const $crate::interp::machine::Instruction,
            $frame: $crate::interp::machine::Frame,
            $machine: &mut $crate::interp::machine::Machine<'_, '_>,
            $branches: u32,
        ) -> bool {
            // SAFETY: places lie in the frame, and the next instruction in the routine, since every
            // block ends in a jump, a return or a stop. Words have the types that the LIR gave them.
            unsafe {
                let $operands = (*$at).operands;
                $body
            }
        }
    };
}

pub(super) use handler;

impl<'m, 'r> Machine<'m, 'r> {
    /// # Safety
    /// As for [`Code::call`](crate::runtime::Code::call).
    #[inline]
    pub(super) unsafe fn run(
        routine: &'m Routine,
        run: &'m mut Run<'r>,
        depth: usize,
        words: &'m mut [u64],
    ) {
        let Some(depth) = depth.checked_sub(routine.levels) else {
            return run.meter.status.stop(Fault::Depth);
        };
        let mut stack = run.store.spare_frames.pop().unwrap_or_default();
        let stack_end = stack.as_mut_ptr_range().end;
        let next = (routine.instructions.as_ptr(), Frame(std::ptr::null_mut()));
        let mut machine = Self { run, routine, depth, stack, stack_end, next, results: words };
        match machine.reach(LINK_WORDS + routine.frame_size) {
            // SAFETY: the stack has room for the frame, and the rest is the caller's promise.
            Ok(()) => unsafe { machine.start() },
            Err(fault) => machine.run.meter.status.stop(fault),
        }
        if machine.stack.len() <= KEPT_WORDS {
            machine.run.store.spare_frames.push(machine.stack);
        } else {
            machine.run.store.gauge.stack.change(0, Memory::of_vec(&machine.stack).committed);
        }
    }

    #[inline]
    unsafe fn start(&mut self) {
        // SAFETY: the stack has room for the frame, and the machine always says where it goes on.
        unsafe {
            let frame = Frame(self.stack.as_mut_ptr().add(LINK_WORDS));
            frame.link(std::ptr::null(), std::ptr::null());
            (0..)
                .zip(&self.results[..self.routine.params])
                .for_each(|(place, &word)| frame.set(place, word));
            frame.set_constants(self.routine);
            self.next.1 = frame;
            while let (at, frame) = self.next
                && ((*at).handler)(at, frame, self, STRETCH)
            {
                if let Err(fault) = self.run.meter.check() {
                    self.fail(self.next.0, self.next.1, fault);
                    return;
                }
            }
        }
    }

    /// Goes on with the instruction after `at`.
    #[inline(always)]
    pub(super) unsafe fn next(
        &mut self,
        at: *const Instruction,
        frame: Frame,
        branches: u32,
    ) -> bool {
        // SAFETY: as for a handler.
        unsafe { self.dispatch(at.add(1), frame, branches) }
    }

    /// Goes on at `target`, which counts as a branch.
    #[inline(always)]
    pub(super) unsafe fn go_to(
        &mut self,
        target: *const Instruction,
        frame: Frame,
        branches: u32,
    ) -> bool {
        if branches == 1 {
            std::hint::cold_path();
            self.next = (target, frame);
            return true;
        }
        // SAFETY: as for a handler.
        unsafe { self.dispatch(target, frame, branches - 1) }
    }

    #[inline(always)]
    unsafe fn dispatch(&mut self, at: *const Instruction, frame: Frame, branches: u32) -> bool {
        if IS_THREADED {
            // SAFETY: as for a handler.
            return unsafe { ((*at).handler)(at, frame, self, branches) };
        }
        self.next = (at, frame);
        true
    }

    /// Makes the first `size` words of the stack usable, which may move them. They count against
    /// the heap limit.
    #[inline]
    fn reach(&mut self, size: usize) -> Outcome<()> {
        if size <= self.stack.len() { Ok(()) } else { self.grow(size) }
    }

    #[cold]
    fn grow(&mut self, size: usize) -> Outcome<()> {
        self.run
            .store
            .check_room(size.saturating_mul(size_of::<u64>()))
            .map_err(|_| Fault::Depth)?;
        let (words, before) = (size.max(self.stack.len() * 3 / 2), Memory::of_vec(&self.stack));
        self.stack.try_reserve_exact(words - self.stack.len()).map_err(|_| Fault::Depth)?;
        self.stack.resize(words, 0);
        self.stack_end = self.stack.as_mut_ptr_range().end;
        self.run.store.gauge.stack.change(Memory::of_vec(&self.stack).committed, before.committed);
        Ok(())
    }

    /// Makes room for `more` words from `frame` on, and gives where that is then.
    #[cold]
    pub(super) fn make_room(&mut self, frame: Frame, more: usize) -> Outcome<Frame> {
        let start = (frame.0.addr() - self.stack.as_ptr().addr()) / size_of::<u64>();
        self.reach(start + more)?;
        Ok(Frame(self.stack.as_mut_ptr().wrapping_add(start)))
    }

    /// Stops the run at `at` with `fault`.
    #[cold]
    #[inline(never)]
    pub(super) unsafe fn fail(
        &mut self,
        at: *const Instruction,
        frame: Frame,
        fault: Fault,
    ) -> bool {
        self.run.meter.status.stop(fault);
        // SAFETY: as for a handler.
        unsafe { self.stop(at, frame) }
    }

    /// Stops the run at `at`, with the message of its site unless a fault is known.
    #[cold]
    #[inline(never)]
    pub(super) unsafe fn stop(&mut self, at: *const Instruction, frame: Frame) -> bool {
        let mut next = Some((at, self.routine, frame));
        while let Some((at, routine, frame)) = next {
            // SAFETY: the instruction is the routine's, and an owner stays in its place while it is
            // live.
            unsafe {
                let site = routine.sites[at.offset_from_unsigned(routine.instructions.as_ptr())];
                if let Some(site) = routine.linked.tables.sites.get(site as usize) {
                    self.run.unwind(site, |owner| frame.get(routine.owners[owner as usize]));
                }
                next = frame.caller();
            }
        }
        // The compiler must not know the answer, or handlers could not end in a jump here.
        std::hint::black_box(false)
    }
}
