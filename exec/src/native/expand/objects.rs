//! Elements and counts.

use std::mem::offset_of;

use inlayer_value::scalar::{Operator, Scalar};
use smallvec::smallvec;

use super::Expander;
use crate::abi::{FIRST_ADDRESS, Storage, Ty};
use crate::lir::{Label, Operation, Reg, Regs};
use crate::native::machine::{Machine, Place};
use crate::native::services::{self, Cause};
use crate::runtime::Object;

const COUNT: usize = offset_of!(Object, count);
const LENGTH: usize = offset_of!(Object, len);
const CAPACITY: usize = offset_of!(Object, capacity);
const ELEMENTS: usize = offset_of!(Object, data);

/// Where an element is: the operands of a read or write, and the place of its first word.
type Element = (Regs, Place);

impl Expander<'_> {
    /// `is_object` says that the first operand is surely no tag.
    pub(super) fn on_object(
        &mut self,
        operation: Operation,
        uses: &[Reg],
        is_object: bool,
        results: &[Ty],
    ) -> Regs {
        match operation {
            Operation::Length(_) => return smallvec![self.read(uses[0], LENGTH)],
            Operation::Elements(_) => return smallvec![self.read(uses[0], ELEMENTS)],
            Operation::Owner => return smallvec![self.read(uses[0], offset_of!(Object, link))],
            Operation::Wrap => return self.wrap(uses[0], uses[1]),
            Operation::Load(access) => {
                let element = self.element(access.storage, uses[1], uses[2]);
                return (0..)
                    .zip(results)
                    .map(|(word, &ty)| self.read_word(&element, word, ty))
                    .collect();
            }
            Operation::Check => {
                let is_inside = self.is_below(uses[0], uses[1]);
                self.code.guard(is_inside);
            }
            Operation::Store(access) => {
                let element = self.element(access.storage, uses[1], uses[2]);
                self.replace(access.storage, &element, &uses[3..]);
            }
            Operation::Reserve(_) => self.reserve(uses[0]),
            Operation::Push(storage) => {
                let (length, elements) = (self.read(uses[0], LENGTH), self.read(uses[0], ELEMENTS));
                let element = self.element(storage, elements, length);
                self.write_words(&element, &uses[1..]);
                let longer = self.code.apply_with(Operator::Add, length, 1);
                self.write(uses[0], LENGTH, longer);
            }
            Operation::Shorten(storage) => self.shorten(storage, uses[0]),
            Operation::Retain => self.retain(uses[0], is_object),
            Operation::Release => self.release(uses[0], is_object),
            Operation::ReleaseAll(cleanup) => {
                let args = [
                    self.address(self.job.linked),
                    self.code.int(cleanup.into()),
                    self.frame_address(0),
                ];
                self.service(services::release_all as *const (), &args);
            }
            Operation::Tick
            | Operation::Call(_)
            | Operation::CallValue(_)
            | Operation::Helper(_) => {
                unreachable!("these are no operations on objects")
            }
        }
        Regs::new()
    }

    /// Compares without signs, so that a negative index is never below a length.
    fn is_below(&mut self, a: Reg, b: Reg) -> Reg {
        let operands = [a, b].map(|word| self.code.convert(word, Scalar::U64));
        self.code.apply(Operator::Lt, &operands)
    }

    fn wrap(&mut self, index: Reg, length: Reg) -> Regs {
        let (onwards, is_inside) = (self.code.label(), self.is_below(index, length));
        let [_, from_the_end] = self.code.leave_if(is_inside, true, onwards, &[index]);
        self.code.set_cold(from_the_end);
        let wrapped = self.code.apply(Operator::Add, &[index, length]);
        let is_inside = self.is_below(wrapped, length);
        self.code.guard(is_inside);
        self.code.jump(onwards, &[wrapped]);
        self.code.bind(onwards, &[Ty::INT])
    }

    fn element(&mut self, storage: Storage, elements: Reg, mut position: Reg) -> Element {
        const NEAR: u64 = 1 << 24;
        let mut shift = storage.width().ilog2() as u8;
        if let Some(known) = self.code.bits(position).filter(|&known| known < NEAR) {
            return (smallvec![elements], Place { offset: (known << shift) as i32, shift: 0 });
        } else if shift > 3 {
            position = self.code.apply_with(Operator::Shl, position, (shift - 3).into());
            shift = 3;
        }
        (smallvec![elements, position], Place { offset: 0, shift })
    }

    fn read_word(&mut self, (operands, place): &Element, word: i32, ty: Ty) -> Reg {
        self.code.value(
            Machine::Read(Place { offset: place.offset + 8 * word, ..*place }),
            operands,
            ty,
        )
    }

    fn write_words(&mut self, (operands, place): &Element, words: &[Reg]) {
        for (index, &word) in (0..).zip(words) {
            let mut uses = operands.clone();
            uses.insert(0, word);
            self.code.effect(
                Machine::Write(Place { offset: place.offset + 8 * index, ..*place }),
                &uses,
            );
        }
    }

    /// Writes `words` over an element, and releases that.
    fn replace(&mut self, storage: Storage, element: &Element, words: &[Reg]) {
        let old = storage.is_counted().then(|| self.read_word(element, 0, Ty::INT));
        self.write_words(element, words);
        if let Some(old) = old {
            self.release(old, storage == Storage::Object);
        }
    }

    fn reserve(&mut self, list: Reg) {
        let sizes = [LENGTH, CAPACITY].map(|field| self.read(list, field));
        let is_full = self.code.apply(Operator::Ge, &sizes);
        self.if_rarely(is_full, |this| {
            this.service(services::grow as *const (), &[list]);
            this.check_status(Cause::Site);
        });
    }

    fn shorten(&mut self, storage: Storage, list: Reg) {
        let length = self.read(list, LENGTH);
        let last = self.code.apply_with(Operator::Sub, length, 1);
        self.write(list, LENGTH, last);
        if storage.is_counted() {
            let elements = self.read(list, ELEMENTS);
            let element = self.element(storage, elements, last);
            self.replace(storage, &element, &[]);
        }
    }

    /// Goes on at the label that it gives if `head` is a tag, and else gives its count.
    fn count_of(&mut self, head: Reg, is_object: bool) -> (Label, Reg) {
        let done = self.code.label();
        if !is_object {
            let first_address = self.code.int(FIRST_ADDRESS.cast_signed());
            let is_tag = self.is_below(head, first_address);
            self.code.leave_if(is_tag, true, done, &[]);
        }
        (done, self.read(head, COUNT))
    }

    fn retain(&mut self, head: Reg, is_object: bool) {
        let (done, count) = self.count_of(head, is_object);
        let is_constant = self.code.apply_with(Operator::Eq, count, 0);
        self.code.leave_if(is_constant, true, done, &[]);
        let more = self.code.apply_with(Operator::Add, count, 1);
        self.write(head, COUNT, more);
        self.code.jump(done, &[]);
        self.code.bind(done, &[]);
    }

    fn release(&mut self, head: Reg, is_object: bool) {
        let (done, count) = self.count_of(head, is_object);
        let is_shared = self.code.apply_with(Operator::Gt, count, 1);
        let [shared, last_or_constant] = self.code.branch(is_shared);
        self.code.bind(shared, &[]);
        let fewer = self.code.apply_with(Operator::Sub, count, 1);
        self.write(head, COUNT, fewer);
        self.code.jump(done, &[]);
        self.begin_cold(last_or_constant);
        let is_constant = self.code.apply_with(Operator::Eq, count, 0);
        self.code.leave_if(is_constant, true, done, &[]);
        self.service(services::destroy as *const (), &[head]);
        self.code.jump(done, &[]);
        self.code.bind(done, &[]);
    }
}
