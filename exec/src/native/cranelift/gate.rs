//! The way from Cranelift's code to a service.
//!
//! A call clobbers registers, and Cranelift's allocator then keeps a loop's values in memory even
//! if the call is rare, or comes after the loop. The gate saves every register, so its callers need
//! not.

use std::io;
use std::mem::offset_of;
use std::sync::OnceLock;

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{
    AbiParam, Function, InstBuilder, MemFlagsData, Signature, UserFuncName, types,
};
use cranelift_codegen::isa::CallConv;

use super::{Refusal, assembled, finish, target};
use crate::native::Assembled;
use crate::native::memory::CodeBlock;
use crate::runtime::Meter;

/// Where in the meter the gate finds the address of a service, and three arguments.
pub(super) const REQUEST: i32 = offset_of!(Meter<'_>, native.request) as i32;

/// All programs share one.
static GATE: OnceLock<CodeBlock> = OnceLock::new();

fn of_words(count: usize, call_conv: CallConv) -> Signature {
    Signature { params: vec![AbiParam::new(types::I64); count], returns: Vec::new(), call_conv }
}

/// It takes the meter.
pub(super) fn signature() -> Signature {
    of_words(1, CallConv::PreserveAll)
}

/// Makes the gate, if Cranelift knows this machine. Fails if there is no memory for it.
pub(crate) fn prepare() -> io::Result<()> {
    if GATE.get().is_none()
        && let Ok(code) = build()
    {
        let _ = GATE.set(CodeBlock::new(&code.bytes)?);
    }
    Ok(())
}

pub(super) fn address() -> Result<usize, Refusal> {
    let gate = GATE.get().ok_or("Cranelift cannot call the runtime on this machine")?;
    Ok(gate.address().expose_provenance())
}

fn build() -> Result<Assembled, Refusal> {
    let target = target::optimizing()?;
    let mut function = Function::with_name_signature(UserFuncName::default(), signature());
    let service = function.import_signature(of_words(4, target.default_call_conv()));
    let entry = function.dfg.make_block();
    let meter = function.dfg.append_block_param(entry, types::I64);
    let mut cursor = FuncCursor::new(&mut function);
    cursor.insert_block(entry);
    let [address, a, b, c] = [0, 8, 16, 24].map(|offset| {
        cursor.ins().load(types::I64, MemFlagsData::trusted(), meter, REQUEST + offset)
    });
    cursor.ins().call_indirect(service, address, &[meter, a, b, c]);
    cursor.ins().return_(&[]);
    assembled(&finish(function, target, false)?)
}
