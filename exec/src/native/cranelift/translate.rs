//! From [`lir`](crate::lir) to Cranelift's IR: registers, blocks and failure.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::{
    self, Block, BlockArg, InstBuilder, MemFlagsData, Type, UserFuncName, Value, types,
};
use cranelift_codegen::isa::CallConv;
use inlayer_ir::eval::Scalar;

use super::accesses::Plan;
use super::calls::{self, Callees};
use super::flow::Flow;
use super::{NativeLowering, gate, imports, target};
use crate::CompileError;
use crate::lir::{Class, Function, Inst, Kind, Label, Lowered, Reg};

pub(super) const WORD: Type = types::I64;
pub(super) const TRUSTED: MemFlagsData = MemFlagsData::trusted();

/// What the functions of one compilation share.
#[derive(Clone, Copy)]
pub(super) struct Unit<'a> {
    pub(super) lowered: &'a Lowered,
    pub(super) is_metered: bool,
    /// Where the table of all functions' addresses lies.
    pub(super) addresses: usize,
    pub(super) gate: usize,
    pub(super) host_convention: CallConv,
}

impl<'a> Unit<'a> {
    pub(super) fn new(
        lowered: &'a Lowered,
        is_metered: bool,
        addresses: &[usize],
    ) -> Result<Self, CompileError> {
        let (addresses, host_convention) =
            (addresses.as_ptr().expose_provenance(), target::optimizing()?.default_call_conv());
        Ok(Self { lowered, is_metered, addresses, gate: gate::address()?, host_convention })
    }
}

pub(super) struct Translator<'a> {
    pub(super) unit: Unit<'a>,
    pub(super) function: &'a Function,
    pub(super) cursor: FuncCursor<'a>,
    /// The `Run`, and how many more calls may nest.
    pub(super) run: Value,
    pub(super) depth: Value,
    pub(super) plan: Plan,
    /// The length and address that the plan's headers have been read as.
    pub(super) headers: Vec<Option<(Value, Value)>>,
    pub(super) callees: Callees,
    flow: Flow,
    values: Vec<Option<Value>>,
    blocks: Vec<Option<Block>>,
    /// The site of the current instruction, and the blocks that fail at each site so far.
    site: u32,
    failures: Vec<(u32, Block)>,
}

pub(super) fn type_of(class: Class) -> Type {
    match class {
        Class::Scalar(Scalar::Bool) => types::I8,
        Class::Scalar(Scalar::I32) => types::I32,
        Class::Scalar(Scalar::Float) => types::F64,
        Class::Scalar(Scalar::F32) => types::F32,
        Class::Scalar(Scalar::Int) | Class::Ref => WORD,
    }
}

pub(super) fn translate(unit: Unit<'_>, function: &Function) -> ir::Function {
    let mut output = ir::Function::with_name_signature(
        UserFuncName::default(),
        calls::signature(function, unit.host_convention),
    );
    let entry = output.dfg.make_block();
    let types: Vec<Type> = output.signature.params.iter().map(|param| param.value_type).collect();
    let params: Vec<Value> =
        types.into_iter().map(|ty| output.dfg.append_block_param(entry, ty)).collect();
    output.layout.append_block(entry);
    let flow = Flow::new(function);
    let plan = Plan::new(function, &flow, unit.lowered);
    let mut translator = Translator {
        unit,
        function,
        cursor: FuncCursor::new(&mut output).at_bottom(entry),
        run: params[0],
        depth: params[1],
        headers: vec![None; plan.headers],
        plan,
        callees: Callees::default(),
        flow,
        values: vec![None; function.regs.len()],
        blocks: vec![None; function.labels],
        site: 0,
        failures: Vec::new(),
    };
    translator.define(&function.insts[0].defs, &params[2..]);
    translator.make_blocks();
    for (position, inst) in function.insts.iter().enumerate().skip(1) {
        translator.inst(position, inst, &params);
    }
    translator.emit_failures();
    output
}

impl<'a> Translator<'a> {
    pub(super) fn ins(&mut self) -> ir::InsertBuilder<'_, &mut FuncCursor<'a>> {
        self.cursor.ins()
    }

    pub(super) fn word(&mut self, bits: u64) -> Value {
        self.constant(bits, WORD)
    }

    pub(super) fn constant(&mut self, bits: u64, ty: Type) -> Value {
        match ty {
            types::F64 => self.ins().f64const(Ieee64::with_bits(bits)),
            types::F32 => self.ins().f32const(Ieee32::with_bits(bits as u32)),
            _ => self.ins().iconst(ty, (bits & u64::MAX >> (64 - ty.bits())) as i64),
        }
    }

    /// The bits of `reg`, as a `ty`.
    pub(super) fn read(&mut self, reg: Reg, ty: Type) -> Value {
        let Some(mut value) = self.values[reg.0 as usize] else {
            return self.constant(self.function.info(reg).constant.unwrap_or(0), ty);
        };
        let own = self.cursor.func.dfg.value_type(value);
        if own == ty {
            return value;
        } else if own.is_float() {
            value = self.ins().bitcast(own.as_int(), MemFlagsData::new(), value);
        }
        if own.bits() < ty.bits() {
            value = self.ins().uextend(ty.as_int(), value);
        } else if own.bits() > ty.bits() {
            value = self.ins().ireduce(ty.as_int(), value);
        }
        if ty.is_float() { self.ins().bitcast(ty, MemFlagsData::new(), value) } else { value }
    }

    pub(super) fn read_all(
        &mut self,
        regs: &[Reg],
        types: impl IntoIterator<Item = Type>,
    ) -> Vec<Value> {
        regs.iter().zip(types).map(|(&reg, ty)| self.read(reg, ty)).collect()
    }

    pub(super) fn type_of(&self, reg: Reg) -> Type {
        type_of(self.function.info(reg).class)
    }

    pub(super) fn define(&mut self, regs: &[Reg], values: &[Value]) {
        regs.iter().zip(values).for_each(|(reg, &value)| self.values[reg.0 as usize] = Some(value));
    }

    pub(super) fn new_block(&mut self) -> Block {
        self.cursor.func.dfg.make_block()
    }

    /// Goes on in `block`. A cold one is laid out after all others.
    pub(super) fn enter(&mut self, block: Block, is_cold: bool) {
        self.cursor.insert_block(block);
        if is_cold {
            self.cursor.func.layout.set_cold(block);
        }
    }

    /// The block that stops the run at the current site.
    pub(super) fn failure(&mut self) -> Block {
        if self.failures.last().is_none_or(|&(site, _)| site != self.site) {
            let block = self.new_block();
            self.failures.push((self.site, block));
        }
        self.failures[self.failures.len() - 1].1
    }

    /// Stops the run unless `condition` is nonzero.
    pub(super) fn require(&mut self, condition: Value) {
        let (onwards, failure) = (self.new_block(), self.failure());
        self.ins().brif(condition, onwards, &[], failure, &[]);
        self.enter(onwards, false);
    }

    /// If `condition` holds, which is rare, calls an import that may stop the run.
    pub(super) fn recover_if(&mut self, condition: Value, import: *const (), args: &[Value]) {
        let (rare, onwards, failure) = (self.new_block(), self.new_block(), self.failure());
        self.ins().brif(condition, rare, &[], onwards, &[]);
        self.enter(rare, true);
        let succeeded = self.call_runtime(import, args);
        self.ins().brif(succeeded, onwards, &[], failure, &[]);
        self.enter(onwards, false);
    }

    fn make_blocks(&mut self) {
        for inst in &self.function.insts[1..] {
            if let Kind::Label(label) = inst.kind {
                let block = self.new_block();
                self.blocks[label.0 as usize] = Some(block);
                for &param in &inst.defs {
                    let ty = self.type_of(param);
                    self.values[param.0 as usize] =
                        Some(self.cursor.func.dfg.append_block_param(block, ty));
                }
            }
        }
    }

    fn block(&self, label: Label) -> Block {
        self.blocks[label.0 as usize].expect("a label that is jumped to starts a block")
    }

    fn inst(&mut self, position: usize, inst: &Inst, params: &[Value]) {
        let Inst { kind, site, uses, defs } = inst;
        self.site = *site;
        match *kind {
            Kind::Label(label) => self.enter(self.block(label), false),
            Kind::Jump(label) => {
                self.read_hoisted_headers(position);
                let (block, dfg) = (self.block(label), &self.cursor.func.dfg);
                let types: Vec<Type> =
                    dfg.block_params(block).iter().map(|&param| dfg.value_type(param)).collect();
                let args: Vec<BlockArg> =
                    self.read_all(uses, types).into_iter().map(Into::into).collect();
                self.ins().jump(block, &args);
            }
            Kind::Branch(mut then, mut otherwise) => {
                let mut condition = self.read(uses[0], types::I8);
                // Cranelift lays out the second target next, and a loop is faster in one piece.
                if self.flow.leaves_loop[otherwise.0 as usize] {
                    (condition, then, otherwise) =
                        (self.ins().icmp_imm_s(IntCC::Equal, condition, 0), otherwise, then);
                }
                let (then, otherwise) = (self.block(then), self.block(otherwise));
                self.ins().brif(condition, then, &[], otherwise, &[]);
            }
            Kind::Return => self.return_(uses, params),
            Kind::Fail => {
                let failure = self.failure();
                self.ins().jump(failure, &[]);
            }
            Kind::Guard => {
                let condition = self.read(uses[0], types::I8);
                self.require(condition);
            }
            Kind::Tick if self.unit.is_metered => self.tick(),
            Kind::Tick => {}
            Kind::Prim(prim) => {
                let result = self.prim(prim, uses);
                self.define(defs, &[result]);
            }
            Kind::Select => {
                let ty = self.type_of(defs[0]);
                let args = self.read_all(uses, [types::I8, ty, ty]);
                let result = self.ins().select(args[0], args[1], args[2]);
                self.define(defs, &[result]);
            }
            Kind::Custom(op) => {
                let def = self.unit.lowered.context.op(op);
                let scalars = def
                    .schema()
                    .into_iter()
                    .flat_map(|schema| schema.params())
                    .filter_map(|param| Scalar::of(param.ty));
                let args = self.read_all(uses, scalars.map(Class::Scalar).map(type_of));
                let result = def
                    .extension::<NativeLowering>()
                    .map(|lowering| (lowering.0)(&mut self.cursor, &args));
                self.define(defs, result.as_slice());
            }
            Kind::Call(callee) => self.call(callee, uses, defs),
            Kind::CallIndirect => self.call_indirect(uses, defs),
            Kind::Helper(helper) => self.help(helper, uses, defs),
            Kind::Length(_) | Kind::Load { .. } | Kind::Store { .. } => self.access(position, inst),
            Kind::Push(slot) => self.push(slot, uses),
            Kind::Shorten(slot) => self.shorten(slot, uses[0]),
            Kind::Retain | Kind::Release => {
                let head = self.read(uses[0], WORD);
                if *kind == Kind::Retain { self.retain(head) } else { self.release(head) }
            }
        }
    }

    fn emit_failures(&mut self) {
        if self.failures.is_empty() {
            return;
        }
        let exit = self.new_block();
        let site = self.cursor.func.dfg.append_block_param(exit, WORD);
        for (site, block) in std::mem::take(&mut self.failures) {
            self.enter(block, true);
            let site = self.word(site.into());
            self.ins().jump(exit, &[site.into()]);
        }
        self.enter(exit, true);
        self.call_runtime(imports::unwind as _, &[site]);
        let returns = self.cursor.func.signature.returns.clone();
        let zeros: Vec<Value> =
            returns.iter().map(|result| self.constant(0, result.value_type)).collect();
        self.ins().return_(&zeros);
    }
}
