//! Calls and returns in native code.
//!
//! Every function takes the run and the depth that is left, and gives first whether it succeeded.
//! An adapter follows the platform's convention, and writes its result through a last argument.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{
    AbiParam, ExtFuncData, ExternalName, FuncRef, InstBuilder, SigRef, Signature, StackSlot,
    StackSlotData, StackSlotKind, Type, UserExternalName, Value, types,
};
use cranelift_codegen::isa::CallConv;
use rustc_hash::FxHashMap;

use super::translate::{TRUSTED, Translator, WORD, type_of};
use super::{gate, imports};
use crate::lir::{Function, Reg};
use crate::runtime::Run;

/// What one function has declared in order to call others.
#[derive(Default)]
pub(super) struct Callees {
    functions: FxHashMap<u32, FuncRef>,
    /// By the type of their parameters, and how many those are.
    host_signatures: FxHashMap<(Type, usize), SigRef>,
    gate: Option<SigRef>,
    /// Where helpers find their arguments, and leave their results.
    buffer: Option<StackSlot>,
}

pub(super) fn make_signature(
    convention: CallConv,
    params: impl IntoIterator<Item = Type>,
    results: impl IntoIterator<Item = Type>,
) -> Signature {
    Signature {
        params: params.into_iter().map(AbiParam::new).collect(),
        returns: results.into_iter().map(AbiParam::new).collect(),
        call_conv: convention,
    }
}

pub(super) fn signature(function: &Function, host_convention: CallConv) -> Signature {
    if function.is_adapter() {
        return make_signature(host_convention, [WORD; 4], [types::I8]);
    }
    let params = function.insts[0].defs.iter().map(|&param| type_of(function.info(param).class));
    make_signature(
        CallConv::Tail,
        [WORD; 2].into_iter().chain(params),
        [types::I8].into_iter().chain(function.results.iter().copied().map(type_of)),
    )
}

impl Translator<'_> {
    /// Calls a function of words that gives a flag, or one of floats that gives a float. The
    /// address is absolute, so it may lie at any distance from the code.
    pub(super) fn call_address(&mut self, address: Value, args: &[Value]) -> Value {
        let ty = self.cursor.func.dfg.value_type(args[0]);
        let declare = || {
            self.cursor.func.import_signature(make_signature(
                self.unit.host_convention,
                vec![ty; args.len()],
                [if ty == WORD { types::I8 } else { ty }],
            ))
        };
        let signature =
            *self.callees.host_signatures.entry((ty, args.len())).or_insert_with(declare);
        let call = self.ins().call_indirect(signature, address, args);
        self.cursor.func.dfg.first_result(call)
    }

    /// Calls an import with the run, and then `args`.
    pub(super) fn call_runtime(&mut self, import: *const (), args: &[Value]) -> Value {
        let (run, import, gate) = (
            self.run,
            self.word(import.expose_provenance() as u64),
            self.word(self.unit.gate as u64),
        );
        for (index, &word) in (0..).zip([import].iter().chain(args)) {
            self.ins().store(TRUSTED, word, run, gate::REQUEST + 8 * index);
        }
        let signature = *self
            .callees
            .gate
            .get_or_insert_with(|| self.cursor.func.import_signature(gate::signature()));
        self.ins().call_indirect(signature, gate, &[run]);
        self.ins().load(types::I8, TRUSTED, run, gate::ANSWER)
    }

    pub(super) fn tick(&mut self) {
        let (run, offset) = (self.run, offset_of!(Run<'_>, ticks) as i32);
        let ticks = self.ins().load(WORD, TRUSTED, run, offset);
        let fewer = self.ins().iadd_imm_s(ticks, -1);
        self.ins().store(TRUSTED, fewer, run, offset);
        let is_spent = self.ins().icmp_imm_s(IntCC::Equal, ticks, 0);
        self.recover_if(is_spent, imports::refuel as _, &[]);
    }

    /// Checks that there is room for one more call, and gives the depth that is left inside it.
    fn descend(&mut self) -> Value {
        let (run, depth) = (self.run, self.depth);
        let (pointer, limit) = (
            self.ins().get_stack_pointer(WORD),
            self.ins().load(WORD, TRUSTED, run, offset_of!(Run<'_>, native.stack_limit) as i32),
        );
        let (is_low, is_deep) = (
            self.ins().icmp(IntCC::UnsignedLessThan, pointer, limit),
            self.ins().icmp_imm_s(IntCC::Equal, depth, 0),
        );
        let is_either = self.ins().bor(is_low, is_deep);
        self.recover_if(is_either, imports::deepen as _, &[depth, pointer]);
        self.ins().iadd_imm_s(depth, -1)
    }

    pub(super) fn call(&mut self, callee: u32, uses: &[Reg], defs: &[Reg]) {
        let function = &self.unit.lowered.functions[callee as usize];
        let declare = || {
            let output = &mut *self.cursor.func;
            let name = ExternalName::user(
                output.declare_imported_user_function(UserExternalName::new(0, callee)),
            );
            let signature = output.import_signature(signature(function, self.unit.host_convention));
            output.import_function(ExtFuncData {
                name,
                signature,
                colocated: true,
                patchable: false,
            })
        };
        let callee = *self.callees.functions.entry(callee).or_insert_with(declare);
        let mut args = vec![self.run, self.descend()];
        args.extend(self.read_all(
            uses,
            function.insts[0].defs.iter().map(|&param| type_of(function.info(param).class)),
        ));
        let call = self.ins().call(callee, &args);
        let results = self.cursor.func.dfg.inst_results(call).to_vec();
        self.require(results[0]);
        self.define(defs, &results[1..]);
    }

    pub(super) fn call_indirect(&mut self, uses: &[Reg], defs: &[Reg]) {
        let (depth, index, args) =
            (self.descend(), self.read(uses[0], WORD), self.read(uses[1], WORD));
        let (table, offset) =
            (self.word(self.unit.addresses as u64), self.ins().imul_imm_s(index, 8));
        let entry = self.ins().iadd(table, offset);
        let (address, buffer) = (self.ins().load(WORD, TRUSTED, entry, 0), self.buffer(2));
        let succeeded = self.call_address(address, &[self.run, depth, args, buffer]);
        self.take_pair(succeeded, buffer, defs);
    }

    pub(super) fn help(&mut self, helper: u32, uses: &[Reg], defs: &[Reg]) {
        let buffer = self.buffer(uses.len().max(2));
        self.write_words(buffer, uses);
        let (run, depth) = (self.run, self.depth);
        let meter = self.ins().load(WORD, TRUSTED, run, offset_of!(Run<'_>, meter) as i32);
        self.ins().store(
            TRUSTED,
            depth,
            meter,
            offset_of!(crate::runtime::Meter<'_>, depth) as i32,
        );
        let args = [self.word(helper.into()), buffer, self.word(uses.len() as u64 / 2)];
        let succeeded = self.call_runtime(imports::help as _, &args);
        self.take_pair(succeeded, buffer, defs);
    }

    pub(super) fn return_(&mut self, uses: &[Reg], params: &[Value]) {
        let mut results = vec![self.constant(1, types::I8)];
        if self.function.is_adapter() {
            self.write_words(params[3], uses);
        } else {
            results.extend(self.read_all(uses, self.function.results.iter().copied().map(type_of)));
        }
        self.ins().return_(&results);
    }

    fn buffer(&mut self, words: usize) -> Value {
        let output = &mut *self.cursor.func;
        let slot = *self.callees.buffer.get_or_insert_with(|| {
            output.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, 0, 3))
        });
        output.sized_stack_slots[slot].size =
            output.sized_stack_slots[slot].size.max(8 * words as u32);
        self.ins().stack_addr(WORD, slot, 0)
    }

    fn write_words(&mut self, address: Value, regs: &[Reg]) {
        for (index, &reg) in regs.iter().enumerate() {
            let word = self.read(reg, WORD);
            self.ins().store(TRUSTED, word, address, 8 * index as i32);
        }
    }

    fn take_pair(&mut self, succeeded: Value, buffer: Value, defs: &[Reg]) {
        self.require(succeeded);
        let pair = [0, 8].map(|offset| self.ins().load(WORD, TRUSTED, buffer, offset));
        self.define(defs, &pair);
    }
}
