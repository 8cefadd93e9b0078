//! Going from one instruction to the next.
//!
//! Each opcode has a handler that ends by calling the next one's. An optimised build makes that a
//! jump, and the processor predicts it for each opcode apart, which is twice as fast as one loop
//! with a `match`. Rust does not promise the jump, so the handlers return to a loop after a bounded
//! number.

use super::bytecode::{Bytecode, Instruction};
use super::execute::{Machine, Next};
use super::frames::{CallStack, Frame};
use crate::runtime::{Pair, Ref, Run};

/// How many handlers may call each other before they return. Without optimisation each call takes
/// a large frame.
const STRETCH: u32 = if cfg!(is_optimised) { 256 } else { 1 };

/// Tells whether the run goes on, from where `machine` then says.
type Handler = unsafe fn(&mut Machine<'_, '_>, *const Instruction, Frame, u32, &Handlers) -> bool;

struct Handlers([Handler; 96]);

macro_rules! handlers {
    ($($row:literal)*) => {
        Handlers(flatten([$([
            handler::<{ $row * 8 }>, handler::<{ $row * 8 + 1 }>, handler::<{ $row * 8 + 2 }>, handler::<{ $row * 8 + 3 }>,
            handler::<{ $row * 8 + 4 }>, handler::<{ $row * 8 + 5 }>, handler::<{ $row * 8 + 6 }>, handler::<{ $row * 8 + 7 }>,
        ]),*]))
    };
}

static HANDLERS: Handlers = handlers!(0 1 2 3 4 5 6 7 8 9 10 11);

const fn flatten(rows: [[Handler; 8]; 12]) -> [Handler; 96] {
    const { assert!(Instruction::COUNT <= 96) };
    *rows.as_flattened().first_chunk().expect("there are twelve rows of eight")
}

/// # Safety
/// `at` is an instruction of the machine's code with this opcode, and `frame` is that of its
/// routine.
unsafe fn handler<const OPCODE: usize>(
    machine: &mut Machine<'_, '_>,
    at: *const Instruction,
    frame: Frame,
    left: u32,
    handlers: &Handlers,
) -> bool {
    // SAFETY: by the caller's promise. Knowing the opcode leaves one arm of `execute`.
    unsafe {
        std::hint::assert_unchecked((*at).opcode() == OPCODE);
        match machine.execute(at, frame) {
            Some(Next(at, frame)) if left > 1 => {
                handlers.0.get_unchecked((*at).opcode())(machine, at, frame, left - 1, handlers)
            }
            Some(next) => {
                std::hint::cold_path();
                machine.next = next;
                true
            }
            None => false,
        }
    }
}

impl Bytecode {
    /// Runs an adapter. If the run stops, `run` has the cause and the frames.
    pub(crate) fn execute(
        &self,
        run: &mut Run<'_>,
        stacks: &mut CallStack,
        adapter: u32,
        args: Ref,
    ) -> Option<Pair> {
        // SAFETY: the bytecode is the lowering's, an adapter checks the tuple that it is given, and
        // the machine always says where it goes on.
        unsafe {
            let mut machine = Machine::start(self, run, stacks, adapter, args)?;
            while let Next(at, frame) = machine.next
                && HANDLERS.0[(*at).opcode()](&mut machine, at, frame, STRETCH, &HANDLERS)
            {
            }
            machine.result
        }
    }
}
