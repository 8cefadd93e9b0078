//! Both sides of a call, by the [convention](crate::native::convention).

use std::mem::offset_of;

use inlayer_value::Type;
use inlayer_value::eval::{Direct, travels_as_float};
use inlayer_value::scalar::{Operator, Scalar};

use super::{Expander, at};
use crate::abi::{Helper, Signature, Ty};
use crate::lir::{Kind, Reg, Regs};
use crate::native::convention::{Passage, first_entry, passages};
use crate::native::machine::Machine;
use crate::native::services::{self, Cause};
use crate::runtime::{Meter, Object, Slot};

const CALLEE: usize = offset_of!(Meter<'_>, native.callee);
const OVERFLOW: usize = offset_of!(Meter<'_>, native.overflow);

/// The type that a word has in its register. Any but a float is padded to 64 bits.
fn in_register(ty: Ty) -> Ty {
    if travels_as_float(ty.scalar()) { ty } else { Ty::INT }
}

/// The parameters and the result that a function with `signature` has as a C function.
pub(super) fn native_signature(signature: &Signature) -> (Vec<Ty>, Option<Ty>) {
    let params = signature.params.iter().copied();
    let passed = params.clone().zip(passages(params));
    let in_registers = passed.filter(|(_, passage)| !matches!(passage, Passage::Overflow(_)));
    let params = [Ty::INT; 2].into_iter().chain(in_registers.map(|(ty, _)| in_register(ty)));
    (params.collect(), signature.results.first().copied().map(in_register))
}

impl Expander<'_> {
    /// Checks that there is room for the call, and defines the function's parameters.
    pub(super) fn enter(&mut self, natives: &[Reg]) {
        let signature = &self.job.slot.signature;
        if !self.job.unit.is_adapter {
            let has_depth = self.code.apply_with(Operator::Ne, self.depth, 0);
            self.require(has_depth, Cause::Depth);
        }
        if self.has_calls {
            self.check_stack(natives);
        }
        if !self.job.unit.is_adapter {
            self.depth = self.code.apply_with(Operator::Sub, self.depth, 1);
        }
        if signature.params.len() + 2 > natives.len() || signature.results.len() > 1 {
            self.overflow = self.read(self.meter, OVERFLOW);
        }
        let mut registers = natives[2..].iter().copied();
        let source = self.job.unit.function;
        for (param, passage) in source.params().zip(passages(signature.params.iter().copied())) {
            let word = match passage {
                Passage::Overflow(place) => self.read(self.overflow, 8 * place),
                _ => registers.next().unwrap_or_default(),
            };
            let word = self.code.retype(word, super::plain(source.ty(param)));
            self.define(param, word);
        }
    }

    /// If the stack is short, has the runtime make this very call again where there is more.
    fn check_stack(&mut self, natives: &[Reg]) {
        let pointer = self.code.value(Machine::StackPointer, &[], Ty::INT);
        let limit = self.read(self.meter, offset_of!(Meter<'_>, native.stack_limit));
        let is_short = self.code.apply(Operator::Lt, &[pointer, limit]);
        let [short, enough] = self.code.branch(is_short);
        self.begin_cold(short);
        let (slot, signature) = (self.address(self.job.slot), &self.job.slot.signature);
        self.write(self.meter, CALLEE, slot);
        let mut uses = Regs::from_slice(natives);
        uses.insert(0, self.address(first_entry(signature)));
        let result = signature.results.first().copied().map(in_register);
        let result = self.code.inst(Kind::Op(Machine::Call), &uses, result.as_slice());
        self.code.end(Kind::Return, &result);
        self.code.bind(enough, &[]);
    }

    pub(super) fn return_(&mut self, results: &[Reg]) {
        // Returning from deep recursion passes no other poll.
        if self.has_calls && self.is_long() {
            self.poll(Cause::Stopped);
        }
        for (place, &word) in results.iter().skip(1).enumerate() {
            let word = self.code.retype(word, Ty::INT);
            self.write(self.overflow, 8 * place, word);
        }
        let first = results.first().map(|&word| self.for_register(word));
        self.code.end(Kind::Return, first.as_slice());
    }

    fn for_register(&mut self, word: Reg) -> Reg {
        self.code.retype(word, in_register(self.code.ty(word)))
    }

    /// Where in the frame this word of the buffer is.
    fn buffer_word(&mut self, place: usize) -> usize {
        self.buffer_words = self.buffer_words.max(place + 1);
        8 * (self.job.unit.owners.len() + place)
    }

    fn write_buffer(&mut self, place: usize, word: Reg) {
        let (offset, word) = (self.buffer_word(place), self.code.retype(word, Ty::INT));
        self.code.effect(Machine::Write(at(offset)), &[word]);
    }

    fn buffer_of(&mut self, words: &[Reg]) -> Reg {
        words.iter().enumerate().for_each(|(place, &word)| self.write_buffer(place, word));
        let start = self.buffer_word(0);
        self.frame_address(start)
    }

    /// Makes the C call `uses`, and gives its `results`: the first from a register of type `given`,
    /// and the others from the buffer.
    fn call_out(&mut self, uses: &[Reg], given: fn(Ty) -> Ty, results: &[Ty]) -> Regs {
        let first = results.first().copied().map(given);
        let mut words = self.code.inst(Kind::Op(Machine::Call), uses, first.as_slice());
        self.check_status(Cause::Site);
        for place in 0..results.len().saturating_sub(1) {
            let offset = self.buffer_word(place);
            words.push(self.code.value(Machine::Read(at(offset)), &[], Ty::INT));
        }
        words.iter().zip(results).map(|(&word, &ty)| self.code.retype(word, ty)).collect()
    }

    pub(super) fn call(&mut self, slot: Reg, args: &[Reg], results: &[Ty]) -> Regs {
        self.write(self.meter, CALLEE, slot);
        self.call_entry(slot, args, results)
    }

    /// The function is the last of `args`.
    pub(super) fn call_value(&mut self, ty: Type, args: &[Reg], results: &[Ty]) -> Regs {
        let (function, onwards) = (args[args.len() - 1], self.code.label());
        let own = self.read(function, offset_of!(Object, link));
        let read_type = Machine::Read(at(offset_of!(Slot, ty)));
        let own_type = self.code.value(read_type, &[own], Ty::Scalar(Scalar::U32));
        let differs = self.code.apply_with(Operator::Ne, own_type, ty.bits().into());
        let [_, bridged] = self.code.leave_if(differs, false, onwards, &[own]);
        self.code.set_cold(bridged);
        let ty = self.code.int(ty.bits().into());
        self.service(services::bridge as *const (), &[function, ty]);
        self.check_status(Cause::Site);
        let bridge = self.read(self.meter, CALLEE);
        self.code.jump(onwards, &[bridge]);
        let slot = self.code.bind(onwards, &[Ty::INT])[0];
        self.call(slot, args, results)
    }

    fn call_entry(&mut self, slot: Reg, args: &[Reg], results: &[Ty]) -> Regs {
        let mut uses = Regs::from_slice(&[slot, self.meter, self.depth]);
        let types: smallvec::SmallVec<[Ty; 16]> =
            args.iter().map(|&arg| self.code.ty(arg)).collect();
        for (&arg, passage) in args.iter().zip(passages(types.into_iter())) {
            match passage {
                Passage::Overflow(place) => self.write_buffer(place, arg),
                _ => uses.push(self.for_register(arg)),
            }
        }
        if args.len() + 3 > uses.len() || results.len() > 1 {
            let buffer = self.buffer_of(&[]);
            self.write(self.meter, OVERFLOW, buffer);
        }
        let entry = offset_of!(Slot, entries) + size_of::<usize>() * self.job.mode as usize;
        uses[0] = self.read(slot, entry);
        self.call_out(&uses, in_register, results)
    }

    pub(super) fn helper(&mut self, index: u32, words: &[Reg], results: &[Ty]) -> Regs {
        let helper = &self.job.linked.tables.helpers[index as usize];
        if let Helper::Host(host) = helper
            && (self.features.has_custom)(host.op)
        {
            #[cfg(feature = "cranelift")]
            return self.code.inst(Kind::Op(Machine::Custom(index)), words, results);
        }
        if matches!(helper, Helper::Op(_) | Helper::Host(_)) {
            self.write(self.meter, offset_of!(Meter<'_>, depth), self.depth);
        }
        if let Some(direct) = helper.direct() {
            return self.call_host(direct, words, results);
        }
        let (service, helper) = (self.address(services::help as *const ()), self.address(helper));
        let uses =
            [service, self.meter, helper, self.buffer_of(words), self.code.int(words.len() as i64)];
        self.call_out(&uses, |_| Ty::INT, results)
    }

    fn call_host(&mut self, direct: &Direct, words: &[Reg], results: &[Ty]) -> Regs {
        // The words after these only keep objects live.
        let words = &words[..direct.params().iter().flat_map(|param| param.words()).count()];
        let mut uses = Regs::from_slice(&[self.meter, self.meter, self.address(direct.function())]);
        let results = match direct.register_trampoline() {
            Some(trampoline) => {
                uses[0] = self.code.constant(trampoline as u64, Ty::INT);
                uses.extend(words.iter().map(|&word| self.for_register(word)));
                self.call_out(&uses, in_register, results)
            }
            None => {
                uses[0] = self.address(direct.memory_trampoline() as *const ());
                uses.push(self.buffer_of(words));
                self.call_out(&uses, |_| Ty::INT, results)
            }
        };
        self.poll(Cause::Site);
        results
    }
}
