//! The Rust functions that native code calls. Each takes the meter first, and stops the run there if
//! it fails.
//!
//! # Safety
//! Only native code calls these, with the words that `expand` has given each.

use inlayer_value::Type;
use inlayer_value::eval::Fault;
use inlayer_value::scalar::{Arithmetic, OVERFLOW, Prim, Visitor};

use super::convention::run_of;
use crate::abi::Helper;
use crate::runtime::{Linked, Meter, Ref};

/// Why an instruction fails. With the number of its site, this is what a failure passes on.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cause {
    /// The site's own message, unless the run has stopped already.
    Site,
    Overflow,
    Fuel,
    /// The function has not started, so it has no site.
    Depth,
    /// The function has all but ended.
    Stopped,
}

impl Cause {
    const ALL: [Self; 5] = [Self::Site, Self::Overflow, Self::Fuel, Self::Depth, Self::Stopped];
    const BITS: u32 = 3;

    pub(super) fn at(self, site: u32) -> u32 {
        site << Self::BITS | self as u32
    }
}

/// `held` is the start of the frame, which has a word for each owner.
pub(super) unsafe extern "C" fn unwind(
    meter: &Meter<'_>,
    linked: &Linked,
    failure: usize,
    held: *const u64,
) {
    match Cause::ALL[failure % (1 << Cause::BITS)] {
        Cause::Site => {}
        Cause::Overflow => meter.status.stop(Fault::raised(OVERFLOW)),
        Cause::Fuel => meter.status.stop(Fault::Fuel),
        Cause::Depth => return meter.status.stop(Fault::Depth),
        Cause::Stopped => return,
    }
    let site = &linked.tables.sites[failure >> Cause::BITS];
    // SAFETY: see the module.
    unsafe { run_of(meter).unwind(site, |owner| held.add(owner as usize).read()) };
}

pub(super) unsafe extern "C" fn release_all(
    meter: &Meter<'_>,
    linked: &Linked,
    cleanup: usize,
    held: *const u64,
) {
    let [before, after] = &linked.tables.cleanups[cleanup];
    // SAFETY: see the module.
    unsafe { run_of(meter).release_all(before, after, |owner| held.add(owner as usize).read()) };
}

pub(super) extern "C" fn poll(meter: &Meter<'_>) {
    meter.check().unwrap_or_else(|fault| meter.status.stop(fault));
}

/// Gives the first word of the result, and leaves the second in place of the first of `words`.
pub(super) unsafe extern "C" fn help(
    meter: &Meter<'_>,
    helper: &Helper,
    words: *mut u64,
    count: usize,
) -> u64 {
    // SAFETY: see the module.
    unsafe {
        let given = run_of(meter).help(helper, std::slice::from_raw_parts(words, count));
        let [first, second] = given.unwrap_or_default();
        words.write(second);
        first
    }
}

pub(super) unsafe extern "C" fn grow(meter: &Meter<'_>, list: u64) {
    // SAFETY: see the module.
    let outcome = unsafe { run_of(meter).store.reserve(Ref::from_word(list), 1) };
    outcome.unwrap_or_else(|fault| meter.status.stop(fault));
}

pub(super) unsafe extern "C" fn destroy(meter: &Meter<'_>, object: u64) {
    // SAFETY: see the module.
    unsafe { run_of(meter).store.destroy(Ref::from_word(object)) };
}

/// Makes the meter's callee the slot that calls `function` as a `ty`.
pub(super) unsafe extern "C" fn bridge(meter: &Meter<'_>, function: u64, ty: u64) {
    // SAFETY: see the module.
    let found =
        unsafe { run_of(meter).bridge(Ref::from_word(function), Type::from_bits(ty as u32)) };
    if let Some(slot) = found {
        meter.native.callee.set(std::ptr::from_ref(slot).expose_provenance());
    }
}

/// The address of a C function of three floats that computes `prim`, and ignores those that it has
/// no use for.
pub(super) fn float_function(prim: Prim) -> *const () {
    extern "C" fn apply<A: Arithmetic>(a: A::Operand, b: A::Operand, c: A::Operand) -> A::Result {
        A::apply([a, b, c]).unwrap_or_default()
    }
    struct Address;
    impl Visitor for Address {
        type Output = *const ();

        fn visit<A: Arithmetic>(self) -> *const () {
            use inlayer_value::scalar::Primitive;
            if const { A::Operand::SCALAR.is_float() && A::Result::SCALAR.is_float() } {
                apply::<A> as *const ()
            } else {
                unreachable!("every other instruction is expanded")
            }
        }
    }
    prim.visit(Address)
}
