//! From the machine level of the LIR to Cranelift's IR, one instruction at a time.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::{
    self, AbiParam, Block, BlockArg, InstBuilder, MemFlagsData, SigRef, Signature, StackSlot,
    StackSlotData, StackSlotKind, Type, UserFuncName, Value, types,
};
use cranelift_codegen::isa::CallConv;
use inlayer_ir::Op;
use inlayer_value::scalar::Scalar;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{NativeLowering, Refusal, gate, invariants};
use crate::abi::Helper;
use crate::lir::{Function, Inst, Kind, Label, Reg};
use crate::native::machine::{Expanded, Machine, Place};
use crate::runtime::Linked;

const WORD: Type = types::I64;

type Values = SmallVec<[Value; 8]>;

pub(super) struct Translator<'a> {
    pub(super) function: &'a Function<Machine>,
    pub(super) cursor: FuncCursor<'a>,
    linked: &'a Linked,
    lowering: &'a dyn Fn(Op) -> Option<&'a NativeLowering>,
    call_conv: CallConv,
    gate: usize,
    frame: StackSlot,
    values: Vec<Option<Value>>,
    is_invariant: Vec<bool>,
    blocks: Vec<Option<Block>>,
    signatures: FxHashMap<Signature, SigRef>,
    /// The site of the current instruction, and the blocks that fail at each site so far.
    site: u32,
    failures: Vec<(u32, Block)>,
}

pub(super) fn type_of(scalar: Scalar) -> Type {
    match scalar {
        Scalar::Float => types::F64,
        Scalar::F32 => types::F32,
        _ => Type::int_with_byte_size(scalar.bytes() as u16).unwrap_or(WORD),
    }
}

fn signature(
    call_conv: CallConv,
    params: impl Iterator<Item = Type>,
    results: impl Iterator<Item = Type>,
) -> Signature {
    Signature {
        params: params.map(AbiParam::new).collect(),
        returns: results.map(AbiParam::new).collect(),
        call_conv,
    }
}

pub(super) fn translate<'a>(
    expanded: &'a Expanded,
    linked: &'a Linked,
    lowering: &dyn Fn(Op) -> Option<&'a NativeLowering>,
    call_conv: CallConv,
) -> Result<ir::Function, Refusal> {
    let function = &expanded.function;
    let params = function.params().map(|param| type_of(function.ty(param).scalar()));
    let own = signature(call_conv, params, function.results.iter().map(|ty| type_of(ty.scalar())));
    let mut output = ir::Function::with_name_signature(UserFuncName::default(), own);
    let frame = StackSlotData::new(StackSlotKind::ExplicitSlot, expanded.frame_bytes, 3);
    let mut translator = Translator {
        function,
        frame: output.create_sized_stack_slot(frame),
        cursor: FuncCursor::new(&mut output),
        linked,
        lowering: &|op| lowering(op),
        call_conv,
        gate: gate::address()?,
        values: vec![None; function.types.len()],
        is_invariant: invariants::find(function),
        blocks: vec![None; function.labels.len()],
        signatures: FxHashMap::default(),
        site: 0,
        failures: Vec::new(),
    };
    function.insts.iter().for_each(|inst| translator.inst(inst));
    let failure = translator.block(expanded.failure);
    for (site, block) in std::mem::take(&mut translator.failures) {
        translator.enter(block, true);
        let site = translator.ins().iconst(WORD, i64::from(site));
        translator.ins().jump(failure, &[site.into()]);
    }
    Ok(output)
}

impl<'a> Translator<'a> {
    pub(super) fn ins(&mut self) -> ir::InsertBuilder<'_, &mut FuncCursor<'a>> {
        self.cursor.ins()
    }

    fn type_of(&self, reg: Reg) -> Type {
        type_of(self.function.ty(reg).scalar())
    }

    pub(super) fn value(&mut self, reg: Reg) -> Value {
        match (self.function.bits(reg), self.type_of(reg)) {
            (None, _) => self.values[reg.index()].expect("a register is defined before it is used"),
            (Some(bits), types::F64) => self.ins().f64const(Ieee64::with_bits(bits)),
            (Some(bits), types::F32) => self.ins().f32const(Ieee32::with_bits(bits as u32)),
            (Some(bits), ty) => self.ins().iconst(ty, bits.cast_signed()),
        }
    }

    fn all(&mut self, regs: &[Reg]) -> Values {
        regs.iter().map(|&reg| self.value(reg)).collect()
    }

    fn block(&mut self, label: Label) -> Block {
        *self.blocks[label.index()].get_or_insert_with(|| self.cursor.func.dfg.make_block())
    }

    fn enter(&mut self, block: Block, is_cold: bool) {
        self.cursor.func.layout.append_block(block);
        self.cursor.goto_bottom(block);
        if is_cold {
            self.cursor.func.layout.set_cold(block);
        }
    }

    fn failure(&mut self) -> Block {
        match self.failures.last() {
            Some(&(site, block)) if site == self.site => block,
            _ => self.failures.push_mut((self.site, self.cursor.func.dfg.make_block())).1,
        }
    }

    /// Fails if `condition` is `when`.
    pub(super) fn fail_if(&mut self, condition: Value, when: bool) {
        let (failure, onwards) = (self.failure(), self.cursor.func.dfg.make_block());
        let is_cold =
            self.cursor.current_block().is_some_and(|block| self.cursor.func.layout.is_cold(block));
        let [then, otherwise] = if when { [failure, onwards] } else { [onwards, failure] };
        self.ins().brif(condition, then, &[], otherwise, &[]);
        self.enter(onwards, is_cold);
    }

    fn inst(&mut self, inst: &Inst<Machine>) {
        let uses = self.function.uses(inst);
        self.site = inst.site;
        let result = match inst.kind {
            Kind::Prim(prim) => Some(self.prim(prim, uses)),
            Kind::Op(machine) => self.machine(machine, inst),
            Kind::Select => {
                let operands = self.all(uses);
                Some(self.ins().select(operands[0], operands[1], operands[2]))
            }
            Kind::Retype => {
                let word = self.value(uses[0]);
                Some(self.retype(word, self.type_of(inst.def())))
            }
            _ => return self.control(inst),
        };
        if let Some(value) = result {
            self.values[inst.def().index()] = result;
            if self.is_invariant[inst.def().index()] {
                self.pin(value);
            }
        }
    }

    /// Makes Cranelift compute `value` here. See [`invariants`].
    fn pin(&mut self, value: Value) {
        let word = StackSlotData::new(StackSlotKind::ExplicitSlot, WORD.bytes(), 3);
        let slot = self.cursor.func.create_sized_stack_slot(word);
        let address = self.ins().stack_addr(WORD, slot, 0);
        self.ins().store(MemFlagsData::trusted(), value, address, 0);
    }

    fn control(&mut self, inst: &Inst<Machine>) {
        let operands = self.all(self.function.uses(inst));
        match inst.kind {
            Kind::Label(label) => {
                let block = self.block(label);
                self.enter(block, self.function.labels[label.index()].is_cold);
                for param in inst.defs() {
                    let ty = self.type_of(param);
                    self.values[param.index()] =
                        Some(self.cursor.func.dfg.append_block_param(block, ty));
                }
            }
            Kind::Jump(label) => {
                let (block, args) = (self.block(label), operands.into_iter().map(BlockArg::from));
                self.ins().jump(block, &args.collect::<Vec<_>>());
            }
            Kind::Branch(label) => {
                let [then, otherwise] = [label, label.otherwise()].map(|label| self.block(label));
                self.ins().brif(operands[0], then, &[], otherwise, &[]);
            }
            Kind::Return => _ = self.ins().return_(&operands),
            Kind::Guard => self.fail_if(operands[0], false),
            _ => {
                let failure = self.failure();
                self.ins().jump(failure, &[]);
            }
        }
    }

    /// What to add the offset of `place` to.
    fn base(&mut self, place: Place, operands: &[Value]) -> Value {
        match *operands {
            [] => {
                let frame = self.frame;
                self.ins().stack_addr(WORD, frame, 0)
            }
            [base] => base,
            [base, index, ..] => {
                let scaled = self.ins().ishl_imm_s(index, i64::from(place.shift));
                self.ins().iadd(base, scaled)
            }
        }
    }

    fn call(&mut self, signature: Signature, address: Value, args: &[Value]) -> Option<Value> {
        let import = |signature: &Signature| self.cursor.func.import_signature(signature.clone());
        let signature = *self.signatures.entry(signature).or_insert_with_key(import);
        let call = self.ins().call_indirect(signature, address, args);
        self.cursor.func.dfg.inst_results(call).first().copied()
    }

    fn machine(&mut self, machine: Machine, inst: &Inst<Machine>) -> Option<Value> {
        // A wide read from a slice of bytes need not be aligned.
        let flags = MemFlagsData::new().with_notrap();
        let (function, operands) = (self.function, self.all(self.function.uses(inst)));
        let result = inst.defs().next().map(|def| self.type_of(def));
        Some(match machine {
            Machine::Read(place) => {
                let base = self.base(place, &operands);
                self.ins().load(result?, flags, base, place.offset)
            }
            Machine::Write(place) => {
                let base = self.base(place, &operands[1..]);
                self.ins().store(flags, operands[0], base, place.offset);
                return None;
            }
            Machine::ReadFlag => {
                self.ins().atomic_load(result?, MemFlagsData::trusted(), operands[0])
            }
            Machine::FrameAddress(offset) => {
                let frame = self.frame;
                self.ins().stack_addr(WORD, frame, offset)
            }
            Machine::StackPointer => self.ins().get_stack_pointer(WORD),
            Machine::Call => {
                let params = function.uses(inst)[1..].iter().map(|&arg| self.type_of(arg));
                return self.call(
                    signature(self.call_conv, params, result.into_iter()),
                    operands[0],
                    &operands[1..],
                );
            }
            Machine::Service => {
                let meter = self.value(function.params().next()?);
                for (index, word) in (0..).zip(operands) {
                    self.ins().store(flags, word, meter, gate::REQUEST + 8 * index);
                }
                let gate = self.gate as i64;
                let gate = self.ins().iconst(WORD, gate);
                return self.call(gate::signature(), gate, &[meter]);
            }
            Machine::Custom(helper) => {
                let Helper::Host(host) = &self.linked.tables.helpers[helper as usize] else {
                    return None;
                };
                ((self.lowering)(host.op)?.0)(&mut self.cursor, &operands)
            }
        })
    }
}
