//! The handlers of arithmetic, moves and branches. Every instruction of every type has its own.

use inlayer_value::eval::Fault;
use inlayer_value::scalar::{Arithmetic, Prim, Primitive, Scalar, Visitor};

use super::machine::{Frame, Handler, Instruction, Machine, handler};

#[inline(always)]
unsafe fn apply<A: Arithmetic>(frame: Frame, places: [u32; 3]) -> Result<u64, &'static str> {
    // SAFETY: the places lie in the frame. Those that the instruction ignores are never read.
    let operands = places.map(|place| A::Operand::with_bits(unsafe { frame.get(place) }.into()));
    A::apply(operands).map(|result| result.into_bits() as u64)
}

#[cold]
#[inline(never)]
unsafe fn raise(
    at: *const Instruction,
    frame: Frame,
    machine: &mut Machine<'_, '_>,
    message: &str,
) -> bool {
    // SAFETY: as for a handler.
    unsafe { machine.fail(at, frame, Fault::raised(message)) }
}

handler! {
    fn compute[A: Arithmetic](at, frame, machine, branches; [to, a, b, c]) {
        match apply::<A>(frame, [a, b, c]) {
            Ok(word) => frame.set(to, word),
            Err(message) => return raise(at, frame, machine, message),
        }
        machine.next(at, frame, branches)
    }
}

/// Where a jump at `at` goes. Every instruction that jumps has the offset, in bytes, first.
#[inline(always)]
fn target(at: *const Instruction, offset: u32) -> *const Instruction {
    at.wrapping_byte_offset(offset.cast_signed() as isize)
}

handler! {
    fn compare_and_jump[A: Arithmetic, const WHEN: bool](at, frame, machine, branches; [offset, a, b, _]) {
        if apply::<A>(frame, [a, b, b]) == Ok(WHEN.into()) {
            return machine.go_to(target(at, offset), frame, branches);
        }
        machine.next(at, frame, branches)
    }
}

handler! {
    fn jump_if[const WHEN: bool](at, frame, machine, branches; [offset, condition, ..]) {
        if (frame.get(condition) != 0) == WHEN {
            return machine.go_to(target(at, offset), frame, branches);
        }
        machine.next(at, frame, branches)
    }
}

handler! {
    pub(super) fn jump[](at, frame, machine, branches; [offset, ..]) {
        machine.go_to(target(at, offset), frame, branches)
    }
}

handler! {
    pub(super) fn copy[](at, frame, machine, branches; [to, from, ..]) {
        frame.set(to, frame.get(from));
        machine.next(at, frame, branches)
    }
}

handler! {
    pub(super) fn copy_two[](at, frame, machine, branches; [to, from, next_to, next_from]) {
        frame.set(to, frame.get(from));
        frame.set(next_to, frame.get(next_from));
        machine.next(at, frame, branches)
    }
}

handler! {
    pub(super) fn select[](at, frame, machine, branches; [to, condition, then, otherwise]) {
        let holds = frame.get(condition) != 0;
        frame.set(to, std::hint::select_unpredictable(holds, frame.get(then), frame.get(otherwise)));
        machine.next(at, frame, branches)
    }
}

handler! {
    pub(super) fn guard[](at, frame, machine, branches; [condition, ..]) {
        if frame.get(condition) == 0 {
            return machine.stop(at, frame);
        }
        machine.next(at, frame, branches)
    }
}

handler! {
    pub(super) fn fail[](at, frame, machine, _branches; _) {
        machine.stop(at, frame)
    }
}

handler! {
    pub(super) fn tick[](at, frame, machine, branches; _) {
        let Some(fuel) = machine.run.meter.fuel.get().checked_sub(1) else {
            return run_dry(at, frame, machine);
        };
        machine.run.meter.fuel.set(fuel);
        machine.next(at, frame, branches)
    }
}

#[cold]
#[inline(never)]
unsafe fn run_dry(at: *const Instruction, frame: Frame, machine: &mut Machine<'_, '_>) -> bool {
    // SAFETY: as for a handler.
    unsafe { machine.fail(at, frame, Fault::Fuel) }
}

/// The handlers of a jump that is taken if its condition fails, and if it holds.
pub(super) type Jumps = [Handler; 2];

pub(super) const JUMPS_ON_A_FLAG: Jumps = [jump_if::<false>, jump_if::<true>];

/// Whether the LIR can have the instruction. No handler is compiled for any other.
const fn fits_words<A: Arithmetic>() -> bool {
    size_of::<A::Operand>() <= size_of::<u64>() && size_of::<A::Result>() <= size_of::<u64>()
}

pub(super) fn handler_of(prim: Prim) -> Handler {
    struct Compute;
    impl Visitor for Compute {
        type Output = Handler;

        fn visit<A: Arithmetic>(self) -> Handler {
            if const { fits_words::<A>() } { compute::<A> } else { fail }
        }
    }
    prim.visit(Compute)
}

/// The jumps that compute `prim` themselves, if it gives a `bool`.
pub(super) fn jumps_on(prim: Prim) -> Option<Jumps> {
    struct Compare;
    impl Visitor for Compare {
        type Output = Option<Jumps>;

        fn visit<A: Arithmetic>(self) -> Option<Jumps> {
            if const { fits_words::<A>() && matches!(A::Result::SCALAR, Scalar::Bool) } {
                Some([compare_and_jump::<A, false>, compare_and_jump::<A, true>])
            } else {
                None
            }
        }
    }
    prim.visit(Compare)
}
