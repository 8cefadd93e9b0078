//! The handlers of calls and returns. Each call has first a list of its arguments, which the list
//! of its results follows.
//!
//! What needs room on the machine's stack is done in a function of its own, or the handler could not
//! end in a jump.

use std::any::Any;
use std::sync::atomic::Ordering::Acquire;

use inlayer_value::Type;
use inlayer_value::eval::Fault;
use smallvec::SmallVec;

use super::machine::{Frame, Instruction, LINK_WORDS, Machine, handler};
use super::routine::Routine;
use crate::runtime::{Ref, Slot};

type Words = SmallVec<[u64; 16]>;

/// An address as two operands.
pub(super) fn halves(address: u64) -> [u32; 2] {
    [address as u32, (address >> 32) as u32]
}

handler! {
    pub(super) fn call[const IS_INTERPRETED: bool](at, frame, machine, branches; [_, _, low, high]) {
        let address = u64::from(high) << 32 | u64::from(low);
        let slot = &*std::ptr::with_exposed_provenance::<Slot>(address as usize);
        call_slot::<IS_INTERPRETED>(at, frame, machine, branches, slot)
    }
}

handler! {
    pub(super) fn call_value[const IS_INTERPRETED: bool](at, frame, machine, branches; [_, function, ty, _]) {
        let (function, ty) = (Ref::from_word(frame.get(function)), Type::from_bits(ty));
        let own = function.header().link;
        // Of an uninitialised function's link, only the type can be read.
        let slot = if own.cast::<Type>().read() == ty { Some(&*own.cast()) } else { machine.run.bridge(function, ty) };
        let Some(slot) = slot else { return machine.stop(at, frame) };
        call_slot::<IS_INTERPRETED>(at, frame, machine, branches, slot)
    }
}

/// Unless the callee `IS_INTERPRETED`, it is left to the runtime.
#[inline(always)]
unsafe fn call_slot<const IS_INTERPRETED: bool>(
    at: *const Instruction,
    frame: Frame,
    machine: &mut Machine<'_, '_>,
    branches: u32,
    slot: &Slot,
) -> bool {
    // SAFETY: as for a handler. In an interpreted program, a slot's entry is null or its routine.
    unsafe {
        if !IS_INTERPRETED {
            return call_elsewhere(at, frame, machine, slot) && machine.next(at, frame, branches);
        }
        let entry = slot.entries.get_unchecked(machine.run.mode as usize).load(Acquire);
        let caller = machine.routine;
        let above = Frame(frame.0.wrapping_add(caller.frame_size + LINK_WORDS));
        let is_ready = |callee: &&Routine| {
            machine.depth >= callee.levels
                && above.0.wrapping_add(callee.frame_size) <= machine.stack_end
        };
        let Some(callee) = entry.cast::<Routine>().as_ref().filter(is_ready) else {
            return prepare_and_retry(at, frame, machine, slot);
        };
        above.link(at, caller);
        let args = caller.list((*at).operands[0]);
        (0..).zip(args).for_each(|(param, &arg)| above.set(param, frame.get(arg)));
        above.set_constants(callee);
        machine.depth -= callee.levels;
        machine.routine = callee;
        machine.go_to(callee.instructions.as_ptr(), above, branches)
    }
}

/// Compiles the callee and makes room for its frame, and has the call run again.
#[cold]
#[inline(never)]
unsafe fn prepare_and_retry(
    at: *const Instruction,
    frame: Frame,
    machine: &mut Machine<'_, '_>,
    slot: &Slot,
) -> bool {
    let code = machine.run.code(slot).and_then(|code| (code as &dyn Any).downcast_ref::<Routine>());
    // SAFETY: as for a handler.
    unsafe {
        let Some(callee) = code else { return machine.stop(at, frame) };
        if machine.depth < callee.levels {
            return machine.fail(at, frame, Fault::Depth);
        }
        match machine.make_room(frame, machine.routine.frame_size + LINK_WORDS + callee.frame_size)
        {
            Ok(frame) => std::hint::black_box(machine.go_to(at, frame, 1)),
            Err(fault) => machine.fail(at, frame, fault),
        }
    }
}

#[inline(always)]
unsafe fn arguments(at: *const Instruction, frame: Frame, routine: &Routine) -> Words {
    // SAFETY: as for a handler.
    unsafe { routine.list((*at).operands[0]).iter().map(|&place| frame.get(place)).collect() }
}

#[inline(always)]
unsafe fn set_results(at: *const Instruction, frame: Frame, routine: &Routine, words: &[u64]) {
    // SAFETY: as for a handler.
    unsafe {
        let places = routine.second_list((*at).operands[0]);
        places.iter().zip(words).for_each(|(&place, &word)| frame.set(place, word));
    }
}

#[inline(never)]
unsafe fn call_elsewhere(
    at: *const Instruction,
    frame: Frame,
    machine: &mut Machine<'_, '_>,
    slot: &Slot,
) -> bool {
    // SAFETY: as for a handler.
    unsafe {
        let mut words = arguments(at, frame, machine.routine);
        words.resize(words.len().max(slot.signature.results.len()), 0);
        machine.run.call(slot, machine.depth, &mut words);
        if machine.run.meter.status.has_stopped() {
            return machine.stop(at, frame);
        }
        set_results(at, frame, machine.routine, &words);
    }
    true
}

handler! {
    pub(super) fn return_[](at, frame, machine, branches; [list, ..]) {
        let values = machine.routine.list(list);
        let Some((call, caller, below)) = frame.caller() else {
            machine.results.iter_mut().zip(values).for_each(|(word, &place)| *word = frame.get(place));
            return false;
        };
        let places = caller.second_list((*call).operands[0]);
        places.iter().zip(values).for_each(|(&to, &from)| below.set(to, frame.get(from)));
        machine.depth += machine.routine.levels;
        machine.routine = caller;
        machine.go_to(call.add(1), below, branches)
    }
}

handler! {
    pub(super) fn help[](at, frame, machine, branches; _) {
        if !run_helper(at, frame, machine) {
            return machine.stop(at, frame);
        }
        machine.next(at, frame, branches)
    }
}

#[inline(never)]
unsafe fn run_helper(at: *const Instruction, frame: Frame, machine: &mut Machine<'_, '_>) -> bool {
    let routine = machine.routine;
    machine.run.meter.depth.set(machine.depth);
    // SAFETY: as for a handler.
    unsafe {
        let helper = routine.linked.tables.helpers.get_unchecked((*at).operands[1] as usize);
        let given = machine.run.help(helper, &arguments(at, frame, routine));
        given.inspect(|given| set_results(at, frame, routine, given)).is_some()
    }
}
