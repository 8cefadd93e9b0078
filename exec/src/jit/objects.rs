//! Elements and counts in native code.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{Block, InstBuilder, Value};

use super::accesses::{Access, Check};
use super::imports;
use super::translate::{TRUSTED, Translator, WORD, type_of};
use crate::lir::{Class, Inst, Kind, Reg};
use crate::runtime::{Constants, FIRST_ADDRESS, Object, Slot};

const COUNT: i32 = offset_of!(Object, count) as i32;
const LENGTH: i32 = offset_of!(Object, len) as i32;
const CAPACITY: i32 = offset_of!(Object, capacity) as i32;
const DATA: i32 = offset_of!(Object, data) as i32;

/// What one word of an element is kept as.
fn stored_class(slot: Slot) -> Class {
    if let Slot::Scalar(scalar) = slot { Class::Scalar(scalar) } else { Class::WORD }
}

impl Translator<'_> {
    fn field(&mut self, object: Value, offset: i32) -> Value {
        self.ins().load(WORD, TRUSTED, object, offset)
    }

    fn is_object(&mut self, head: Value) -> Value {
        self.ins().icmp_imm_s(IntCC::UnsignedGreaterThanOrEqual, head, FIRST_ADDRESS as i64)
    }

    pub(super) fn read_hoisted_headers(&mut self, position: usize) {
        for (reg, header) in self.plan.hoisted.remove(&position).unwrap_or_default() {
            // It may be a tag here, if the loop casts it before it uses it.
            let head = self.read(reg, WORD);
            let (is_object, empty) = (self.is_object(head), self.word(Constants::uninitialized()));
            let object = self.ins().select(is_object, head, empty);
            self.headers[header] = Some((self.field(object, LENGTH), self.field(object, DATA)));
        }
    }

    pub(super) fn access(&mut self, position: usize, Inst { kind, uses, defs, .. }: &Inst) {
        let Access { header, check } = self.plan.accesses[&position];
        let (length, data) = self.headers[header].unwrap_or_else(|| {
            let object = self.read(uses[0], WORD);
            (self.field(object, LENGTH), self.field(object, DATA))
        });
        self.headers[header] = Some((length, data));
        let (Kind::Load { slot, .. } | Kind::Store { slot, .. }) = *kind else {
            return self.define(defs, &[length]);
        };
        let index = self.checked_index(uses[1], length, check);
        let address = self.element_address(data, index, slot);
        if let Kind::Load { word, .. } = *kind {
            let ty = if slot == Slot::Pair && self.type_of(defs[0]).bits() == 64 {
                self.type_of(defs[0])
            } else {
                type_of(stored_class(slot))
            };
            let value = self.ins().load(ty, TRUSTED, address, 8 * i32::from(word));
            return self.define(defs, &[value]);
        }
        let old = slot.is_counted().then(|| self.field(address, 0));
        self.write_element(address, slot, &uses[2..]);
        if let Some(old) = old {
            self.release(old);
        }
    }

    fn checked_index(&mut self, index: Reg, length: Value, check: Check) -> Value {
        let index = self.read(index, WORD);
        if check == Check::None {
            return index;
        }
        let is_inside = self.ins().icmp(IntCC::UnsignedLessThan, index, length);
        if check == Check::Bounds {
            self.require(is_inside);
            return index;
        }
        let (from_end, onwards, failure) = (self.new_block(), self.new_block(), self.failure());
        self.ins().brif(is_inside, onwards, &[index.into()], from_end, &[]);
        self.enter(from_end, true);
        let wrapped = self.ins().iadd(index, length);
        let is_inside = self.ins().icmp(IntCC::UnsignedLessThan, wrapped, length);
        self.ins().brif(is_inside, onwards, &[wrapped.into()], failure, &[]);
        self.enter(onwards, false);
        self.cursor.func.dfg.append_block_param(onwards, WORD)
    }

    fn element_address(&mut self, data: Value, index: Value, slot: Slot) -> Value {
        let offset = self.ins().ishl_imm_s(index, i64::from(slot.width().ilog2()));
        self.ins().iadd(data, offset)
    }

    fn write_element(&mut self, address: Value, slot: Slot, words: &[Reg]) {
        for (index, &reg) in words.iter().enumerate() {
            let value = self.read(reg, type_of(stored_class(slot)));
            self.ins().store(TRUSTED, value, address, 8 * index as i32);
        }
    }

    pub(super) fn push(&mut self, slot: Slot, uses: &[Reg]) {
        let list = self.read(uses[0], WORD);
        let (length, capacity) = (self.field(list, LENGTH), self.field(list, CAPACITY));
        let is_full = self.ins().icmp(IntCC::UnsignedGreaterThanOrEqual, length, capacity);
        self.recover_if(is_full, imports::grow as _, &[list]);
        let (data, longer) = (self.field(list, DATA), self.ins().iadd_imm_s(length, 1));
        let address = self.element_address(data, length, slot);
        self.write_element(address, slot, &uses[1..]);
        self.ins().store(TRUSTED, longer, list, LENGTH);
    }

    pub(super) fn shorten(&mut self, slot: Slot, list: Reg) {
        let list = self.read(list, WORD);
        let length = self.field(list, LENGTH);
        let last = self.ins().iadd_imm_s(length, -1);
        self.ins().store(TRUSTED, last, list, LENGTH);
        if slot.is_counted() {
            let data = self.field(list, DATA);
            let address = self.element_address(data, last, slot);
            let element = self.field(address, 0);
            self.release(element);
        }
    }

    /// Goes on only if `head` is a counted object, and else at `done`. Gives the count.
    fn count_of(&mut self, head: Value, done: Block) -> Value {
        let (object, counted, is_object) =
            (self.new_block(), self.new_block(), self.is_object(head));
        self.ins().brif(is_object, object, &[], done, &[]);
        self.enter(object, false);
        let count = self.field(head, COUNT);
        self.ins().brif(count, counted, &[], done, &[]);
        self.enter(counted, false);
        count
    }

    pub(super) fn retain(&mut self, head: Value) {
        let done = self.new_block();
        let count = self.count_of(head, done);
        let more = self.ins().iadd_imm_s(count, 1);
        self.ins().store(TRUSTED, more, head, COUNT);
        self.ins().jump(done, &[]);
        self.enter(done, false);
    }

    pub(super) fn release(&mut self, head: Value) {
        let (last, done) = (self.new_block(), self.new_block());
        let count = self.count_of(head, done);
        let fewer = self.ins().iadd_imm_s(count, -1);
        self.ins().store(TRUSTED, fewer, head, COUNT);
        self.ins().brif(fewer, done, &[], last, &[]);
        self.enter(last, true);
        self.call_runtime(imports::destroy as _, &[head]);
        self.ins().jump(done, &[]);
        self.enter(done, false);
    }
}
