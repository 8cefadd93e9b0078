//! The one way in which native code is called, and calls.
//!
//! A function is a C function of the meter, the levels of calls that it may take, and the words of
//! its arguments: the first few integers and floats in registers, and the rest in a buffer of the
//! caller's that the meter points to. It gives its first result in a register, and the others in
//! that buffer. A host function differs only in taking its own address for the levels.
//!
//! A caller writes the callee's slot into the meter, and goes to the slot's entry. Until there is
//! code, the entry is a function in Rust that compiles it and passes the call on. It stays that for
//! a function with a large frame, or one that is interpreted, and a function that is short of stack
//! sends its own call there too.

use std::io;

use inlayer_value::Memory;
use inlayer_value::eval::{FLOAT_REGISTERS, INT_REGISTERS, InRegisters, travels_as_float};
use inlayer_value::scalar::Primitive;
use smallvec::SmallVec;

use super::Assembled;
use super::memory::CodeBlock;
use crate::abi::{Signature, Ty};
use crate::runtime::{Code, Linked, Meter, Run, Slot};

/// A function with a larger frame could pass the end of the stack before it had looked.
const LARGEST_UNCHECKED_FRAME: usize = 4 << 10;

/// Where one word of a call travels.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Passage {
    Int(usize),
    Float(usize),
    Overflow(usize),
}

/// Where each of `params` travels.
#[inline]
pub(super) fn passages(params: impl Iterator<Item = Ty>) -> impl Iterator<Item = Passage> {
    let [mut ints, mut floats, mut overflow] =
        [0..INT_REGISTERS, 0..FLOAT_REGISTERS, 0..usize::MAX];
    params.map_while(move |ty| {
        let register = match travels_as_float(ty.scalar()) {
            true => floats.next().map(Passage::Float),
            false => ints.next().map(Passage::Int),
        };
        register.or_else(|| overflow.next().map(Passage::Overflow))
    })
}

fn gives_a_float(signature: &Signature) -> bool {
    signature.results.first().is_some_and(|ty| travels_as_float(ty.scalar()))
}

#[rustfmt::skip]
type Entry<Result> = unsafe extern "C" fn(
    &Meter<'_>, usize,
    u64, u64, u64, u64,
    f64, f64, f64, f64, f64, f64, f64, f64,
) -> Result;

/// The entry of a slot with this signature, until it has code.
pub(crate) fn first_entry(signature: &Signature) -> *const () {
    if gives_a_float(signature) {
        through_the_runtime::<f64> as Entry<f64> as *const ()
    } else {
        through_the_runtime::<u64> as Entry<u64> as *const ()
    }
}

#[rustfmt::skip]
unsafe extern "C" fn through_the_runtime<Result: Primitive>(
    meter: &Meter<'_>, depth: usize,
    i0: u64, i1: u64, i2: u64, i3: u64,
    f0: f64, f1: f64, f2: f64, f3: f64, f4: f64, f5: f64, f6: f64, f7: f64,
) -> Result {
    let registers = InRegisters::new([i0, i1, i2, i3], [f0, f1, f2, f3, f4, f5, f6, f7]);
    // SAFETY: native code has made a call by the convention.
    Result::with_bits(unsafe { pass_on(meter, depth, registers) }.into())
}

/// Makes the call that the meter and `registers` describe, and gives its first result.
unsafe fn pass_on(meter: &Meter<'_>, depth: usize, mut registers: InRegisters) -> u64 {
    let overflow = std::ptr::with_exposed_provenance_mut::<u64>(meter.native.overflow.get());
    // SAFETY: the caller has written the slot, and a buffer for all that the registers do not take.
    unsafe {
        let slot = &*std::ptr::with_exposed_provenance::<Slot>(meter.native.callee.get());
        let Signature { params, results } = &slot.signature;
        let mut next_overflow = (0..).map(|index| overflow.add(index).read());
        let word = |ty: &Ty| registers.take(ty.scalar()).or_else(|| next_overflow.next());
        let mut words: SmallVec<[u64; 16]> = params.iter().filter_map(word).collect();
        words.resize(params.len().max(results.len()).max(1), 0);
        run_of(meter).call(slot, depth, &mut words);
        (1..results.len()).for_each(|index| overflow.add(index - 1).write(words[index]));
        words[0]
    }
}

/// # Safety
/// Native code has called, and does not run again while the result is in use.
#[inline]
#[expect(clippy::mut_from_ref, reason = "the meter has only the address of the run")]
pub(super) unsafe fn run_of<'m, 'r>(meter: &'m Meter<'r>) -> &'m mut Run<'r> {
    // SAFETY: `NativeCode::call` has lent its run through the meter.
    unsafe { &mut *std::ptr::with_exposed_provenance_mut(meter.native.run.get()) }
}

/// One function as machine code.
pub(crate) struct NativeCode {
    block: CodeBlock,
    frame_bytes: usize,
    sources: Sources,
    linked: Box<Linked>,
}

/// Which word of a call's arguments goes where. A register that is not needed gets the first.
#[derive(Default)]
struct Sources {
    ints: [u32; INT_REGISTERS],
    floats: [u32; FLOAT_REGISTERS],
    overflow: Vec<u32>,
}

impl Sources {
    fn of(signature: &Signature) -> Self {
        let mut sources = Self::default();
        for (index, passage) in (0..).zip(passages(signature.params.iter().copied())) {
            match passage {
                Passage::Int(register) => sources.ints[register] = index,
                Passage::Float(register) => sources.floats[register] = index,
                Passage::Overflow(_) => sources.overflow.push(index),
            }
        }
        sources
    }
}

impl NativeCode {
    /// Fails if the system has no executable memory to give.
    pub(crate) fn new(
        code: &Assembled,
        signature: &Signature,
        linked: Box<Linked>,
    ) -> io::Result<Self> {
        let (block, sources) = (CodeBlock::new(&code.bytes)?, Sources::of(signature));
        Ok(Self { block, frame_bytes: code.frame_bytes, sources, linked })
    }

    /// # Safety
    /// As for [`Code::call`]. The code gives a `Result`, and the stack has room for its frame.
    #[inline(always)]
    unsafe fn enter<Result: Primitive>(
        &self,
        meter: &Meter<'_>,
        depth: usize,
        words: &mut [u64],
    ) -> u64 {
        let word = |index: u32| words.get(index as usize).copied().unwrap_or(0);
        let i = self.sources.ints.map(word);
        let f = self.sources.floats.map(|index| f64::from_bits(word(index)));
        for (place, &index) in self.sources.overflow.iter().enumerate() {
            words[place] = words[index as usize];
        }
        meter.native.overflow.set(words.as_mut_ptr().expose_provenance());
        // SAFETY: the code has the convention, and ignores the registers that it has no use for.
        let result = unsafe {
            let entry = std::mem::transmute::<*const (), Entry<Result>>(self.block.address());
            entry(
                meter, depth, i[0], i[1], i[2], i[3], f[0], f[1], f[2], f[3], f[4], f[5], f[6],
                f[7],
            )
        };
        result.into_bits() as u64
    }
}

impl Code for NativeCode {
    unsafe fn call(&self, run: &mut Run<'_>, slot: &Slot, depth: usize, words: &mut [u64]) {
        let (meter, signature) = (run.meter, &slot.signature);
        let outer_run = meter.native.run.replace(std::ptr::from_mut(run).expose_provenance());
        let mut first = 0;
        // SAFETY: by the caller's promise, and since the stack has room for the frame.
        meter.with_stack_for(self.frame_bytes, || unsafe {
            first = match gives_a_float(signature) {
                true => self.enter::<f64>(meter, depth, words),
                false => self.enter::<u64>(meter, depth, words),
            };
        });
        meter.native.run.set(outer_run);
        if let [ty, others @ ..] = &signature.results[..] {
            if !others.is_empty() {
                words.copy_within(..others.len(), 1);
            }
            words[0] = first & ty.scalar().mask() as u64;
        }
    }

    fn entry(&self) -> Option<*const ()> {
        (self.frame_bytes <= LARGEST_UNCHECKED_FRAME).then(|| self.block.address())
    }

    fn committed_memory(&self) -> Memory {
        Memory::exactly(size_of::<Self>() + self.block.bytes())
            + Memory::of_vec(&self.sources.overflow)
            + self.linked.committed_memory()
    }

    fn mapped_bytes(&self) -> usize {
        self.block.bytes()
    }
}

/// Code of another engine among native code. Calls between the two recurse on the machine's stack,
/// so it looks for room as a native function does.
pub(crate) struct Guarded<C>(pub(crate) C);

impl<C: Code> Code for Guarded<C> {
    unsafe fn call(&self, run: &mut Run<'_>, slot: &Slot, depth: usize, words: &mut [u64]) {
        let meter = run.meter;
        // SAFETY: by the caller's promise.
        meter.with_stack_for(LARGEST_UNCHECKED_FRAME, || unsafe {
            self.0.call(run, slot, depth, words)
        });
    }

    fn entry(&self) -> Option<*const ()> {
        None
    }

    fn committed_memory(&self) -> Memory {
        self.0.committed_memory()
    }
}
