//! The handlers of instructions on objects.
//!
//! A load or store finds its element itself, and makes the check that the LIR has just before it.
//! That is one step where the LIR has four.

use inlayer_value::eval::Builtin;

use super::machine::{Frame, Handler, Instruction, Machine, handler};
use crate::abi::Storage;
use crate::lir::{Access, Container};
use crate::runtime::{self, Ref};

/// What an access checks.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Check {
    None,
    Bounds,
    /// A negative index counts from the end.
    Wrapping,
}

const UNCHECKED: u8 = Check::None as u8;
const CHECKED: u8 = Check::Bounds as u8;
const WRAPPING: u8 = Check::Wrapping as u8;

#[inline(always)]
fn position<const CHECK: u8>(index: u64, length: u64) -> Option<usize> {
    if CHECK == UNCHECKED || index < length {
        return Some(index as usize);
    }
    std::hint::cold_path();
    Builtin::position(index.cast_signed(), length as usize, CHECK == WRAPPING)
}

/// A way to find an element from the places of a sequence, an index and a length.
trait Locate {
    unsafe fn locate<T>(frame: Frame, places: [u32; 3]) -> Option<*mut T>;
}

/// The sequence is an object, which has its length.
struct InObject<const CHECK: u8>;
/// The sequence is the address of the elements.
struct InSlice<const CHECK: u8>;

impl<const CHECK: u8> Locate for InObject<CHECK> {
    #[inline(always)]
    unsafe fn locate<T>(frame: Frame, [object, index, _]: [u32; 3]) -> Option<*mut T> {
        // SAFETY: as for a handler.
        unsafe {
            let object = Ref::from_word(frame.get(object));
            let position = position::<CHECK>(frame.get(index), object.header().len as u64)?;
            Some(object.header().data.cast::<T>().add(position))
        }
    }
}

impl<const CHECK: u8> Locate for InSlice<CHECK> {
    #[inline(always)]
    unsafe fn locate<T>(frame: Frame, [elements, index, length]: [u32; 3]) -> Option<*mut T> {
        // SAFETY: as for a handler.
        unsafe {
            let position = position::<CHECK>(frame.get(index), frame.get(length))?;
            Some(
                std::ptr::with_exposed_provenance_mut::<T>(frame.get(elements) as usize)
                    .add(position),
            )
        }
    }
}

/// An element in memory. One of two words has the places of those in a list of the routine.
trait Stored: Copy {
    unsafe fn from_frame(machine: &Machine<'_, '_>, frame: Frame, operand: u32) -> Self;
    unsafe fn to_frame(self, machine: &Machine<'_, '_>, frame: Frame, operand: u32);

    /// Its head, if it is counted.
    #[inline(always)]
    fn head(self) -> Option<u64> {
        None
    }
}

#[derive(Clone, Copy)]
#[repr(transparent)]
struct Counted<T>(T);

macro_rules! stored {
    ($($word:ty),*) => {$(
        impl Stored for $word {
            #[inline(always)]
            unsafe fn from_frame(_: &Machine<'_, '_>, frame: Frame, place: u32) -> Self {
                // SAFETY: as for a handler.
                unsafe { frame.get(place) as Self }
            }

            #[inline(always)]
            unsafe fn to_frame(self, _: &Machine<'_, '_>, frame: Frame, place: u32) {
                // SAFETY: as for a handler.
                unsafe { frame.set(place, self.into()) }
            }
        }
    )*};
}

stored!(u8, u16, u32, u64);

impl<const WORDS: usize> Stored for Counted<[u64; WORDS]> {
    #[inline(always)]
    unsafe fn from_frame(machine: &Machine<'_, '_>, frame: Frame, operand: u32) -> Self {
        // SAFETY: as for a handler.
        Self(std::array::from_fn(|word| unsafe {
            frame.get(place_of::<WORDS>(machine, operand, word))
        }))
    }

    #[inline(always)]
    unsafe fn to_frame(self, machine: &Machine<'_, '_>, frame: Frame, operand: u32) {
        // SAFETY: as for a handler.
        (0..WORDS).for_each(|word| unsafe {
            frame.set(place_of::<WORDS>(machine, operand, word), self.0[word])
        });
    }

    #[inline(always)]
    fn head(self) -> Option<u64> {
        Some(self.0[0])
    }
}

impl Stored for u128 {
    #[inline(always)]
    unsafe fn from_frame(machine: &Machine<'_, '_>, frame: Frame, list: u32) -> Self {
        // SAFETY: as for a handler.
        let Counted([low, high]) = unsafe { Stored::from_frame(machine, frame, list) };
        Self::from(high) << 64 | Self::from(low)
    }

    #[inline(always)]
    unsafe fn to_frame(self, machine: &Machine<'_, '_>, frame: Frame, list: u32) {
        // SAFETY: as for a handler.
        unsafe { Counted([self as u64, (self >> 64) as u64]).to_frame(machine, frame, list) }
    }
}

#[inline(always)]
unsafe fn place_of<const WORDS: usize>(
    machine: &Machine<'_, '_>,
    operand: u32,
    word: usize,
) -> u32 {
    // SAFETY: as for a handler.
    if WORDS == 1 { operand } else { unsafe { *machine.routine.list(operand).get_unchecked(word) } }
}

handler! {
    fn load[L: Locate, T: Stored](at, frame, machine, branches; [to, sequence, index, length]) {
        let Some(element) = L::locate::<T>(frame, [sequence, index, length]) else {
            return machine.stop(at, frame);
        };
        element.read_unaligned().to_frame(machine, frame, to);
        machine.next(at, frame, branches)
    }
}

handler! {
    fn store[L: Locate, T: Stored](at, frame, machine, branches; [from, sequence, index, length]) {
        let Some(element) = L::locate::<T>(frame, [sequence, index, length]) else {
            return machine.stop(at, frame);
        };
        let old = element.read_unaligned().head();
        element.write_unaligned(T::from_frame(machine, frame, from));
        if let Some(old) = old {
            machine.run.store.release(old);
        }
        machine.next(at, frame, branches)
    }
}

handler! {
    /// It makes room itself, in case the `Reserve` before it was left out.
    fn push[T: Stored](at, frame, machine, branches; [from, list, ..]) {
        let list = Ref::from_word(frame.get(list));
        let length = list.header().len;
        if length >= list.header().capacity && !grow(machine, list) {
            return machine.stop(at, frame);
        }
        list.header().data.cast::<T>().add(length).write(T::from_frame(machine, frame, from));
        list.set_len(length + 1);
        machine.next(at, frame, branches)
    }
}

handler! {
    pub(super) fn reserve[](at, frame, machine, branches; [list, ..]) {
        let list = Ref::from_word(frame.get(list));
        if list.header().len >= list.header().capacity && !grow(machine, list) {
            return machine.stop(at, frame);
        }
        machine.next(at, frame, branches)
    }
}

#[cold]
#[inline(never)]
fn grow(machine: &mut Machine<'_, '_>, list: Ref) -> bool {
    machine.run.store.reserve(list, 1).map_err(|fault| machine.run.meter.status.stop(fault)).is_ok()
}

/// Gives `$choose!(T)` for the `T` that an element of this storage is.
macro_rules! for_storage {
    ($storage:expr, $choose:ident) => {
        match ($storage, $storage.width()) {
            (Storage::Object, _) => $choose!(Counted<[u64; 1]>),
            (Storage::Pair, _) => $choose!(Counted<[u64; 2]>),
            (_, 1) => $choose!(u8),
            (_, 2) => $choose!(u16),
            (_, 4) => $choose!(u32),
            (_, 8) => $choose!(u64),
            _ => $choose!(u128),
        }
    };
}

/// The handlers of a load and of a store.
pub(super) fn load_and_store(access: Access, check: Check) -> [Handler; 2] {
    fn both<L: Locate>(storage: Storage) -> [Handler; 2] {
        macro_rules! of {
            ($element:ty) => {
                [load::<L, $element>, store::<L, $element>]
            };
        }
        for_storage!(storage, of)
    }
    let both = match (access.container == Container::Slice, check) {
        (false, Check::None) => both::<InObject<UNCHECKED>>,
        (false, Check::Bounds) => both::<InObject<CHECKED>>,
        (false, Check::Wrapping) => both::<InObject<WRAPPING>>,
        (true, Check::None) => both::<InSlice<UNCHECKED>>,
        (true, Check::Bounds) => both::<InSlice<CHECKED>>,
        (true, Check::Wrapping) => both::<InSlice<WRAPPING>>,
    };
    both(access.storage)
}

pub(super) fn push_to(storage: Storage) -> Handler {
    macro_rules! of {
        ($element:ty) => {
            push::<$element>
        };
    }
    for_storage!(storage, of)
}

handler! {
    /// A check that no access makes for it. One that does not wrap has a spare place as its result.
    pub(super) fn check[const WRAPS: bool](at, frame, machine, branches; [to, index, length, _]) {
        let (index, length) = (frame.get(index), frame.get(length));
        let found = if WRAPS { position::<WRAPPING>(index, length) } else { position::<CHECKED>(index, length) };
        let Some(position) = found else { return machine.stop(at, frame) };
        frame.set(to, position as u64);
        machine.next(at, frame, branches)
    }
}

macro_rules! header_handlers {
    ($($name:ident |$header:ident| $word:expr;)*) => {$(
        handler! {
            pub(super) fn $name[](at, frame, machine, branches; [to, object, ..]) {
                let object = Ref::from_word(frame.get(object));
                let $header = object.header();
                frame.set(to, $word as u64);
                machine.next(at, frame, branches)
            }
        }
    )*};
}

header_handlers! {
    length |header| header.len;
    address |header| header.data.expose_provenance();
    owner |header| header.link.expose_provenance();
}

handler! {
    pub(super) fn shorten[](at, frame, machine, branches; [list, ..]) {
        machine.run.store.shorten(Ref::from_word(frame.get(list)));
        machine.next(at, frame, branches)
    }
}

handler! {
    pub(super) fn retain[](at, frame, machine, branches; [head, ..]) {
        runtime::retain(frame.get(head));
        machine.next(at, frame, branches)
    }
}

handler! {
    pub(super) fn release[](at, frame, machine, branches; [head, ..]) {
        machine.run.store.release(frame.get(head));
        machine.next(at, frame, branches)
    }
}

handler! {
    pub(super) fn release_all[](at, frame, machine, branches; _) {
        clean_up(at, frame, machine);
        machine.next(at, frame, branches)
    }
}

#[inline(never)]
unsafe fn clean_up(at: *const Instruction, frame: Frame, machine: &mut Machine<'_, '_>) {
    let routine = machine.routine;
    // SAFETY: as for a handler. An owner stays in its place while it is live.
    unsafe {
        let [before, after] = &routine.linked.tables.cleanups[(*at).operands[0] as usize];
        machine.run.release_all(before, after, |owner| frame.get(routine.owners[owner as usize]));
    }
}
