//! The one way from native code into the runtime.
//!
//! A call clobbers registers, and Cranelift's allocator then keeps a loop's values in memory even
//! if the call is rare, or comes after the loop. The gate saves every register, so its callers need
//! not.

use std::mem::offset_of;
use std::sync::LazyLock;

use cranelift_codegen::Context;
use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{Function, InstBuilder, Signature, UserFuncName, types};
use cranelift_codegen::isa::CallConv;

use super::calls::make_signature;
use super::machine::{Blob, NativeCode};
use super::translate::{TRUSTED, WORD};
use super::{compile, native_error, target};
use crate::CompileError;
use crate::runtime::Run;

/// Where in the run the gate finds the address of an import, and three arguments.
pub(super) const REQUEST: i32 = offset_of!(Run<'_>, native.request) as i32;
/// Where it leaves the flag that the import gave.
pub(super) const ANSWER: i32 = offset_of!(Run<'_>, native.answer) as i32;

/// It takes the run.
pub(super) fn signature() -> Signature {
    make_signature(CallConv::PreserveAll, [WORD], [])
}

/// All programs share one gate.
pub(super) fn address() -> Result<usize, CompileError> {
    static GATE: LazyLock<Result<NativeCode, String>> =
        LazyLock::new(|| build().map_err(|error| error.to_string()));
    GATE.as_ref().map(|gate| gate.address(0)).map_err(native_error)
}

fn build() -> Result<NativeCode, CompileError> {
    let mut function = Function::with_name_signature(UserFuncName::default(), signature());
    let import = function.import_signature(make_signature(
        target::optimizing()?.default_call_conv(),
        [WORD; 4],
        [types::I8],
    ));
    let entry = function.dfg.make_block();
    let run = function.dfg.append_block_param(entry, WORD);
    let mut cursor = FuncCursor::new(&mut function);
    cursor.insert_block(entry);
    let [address, a, b, c] =
        [0, 8, 16, 24].map(|offset| cursor.ins().load(WORD, TRUSTED, run, REQUEST + offset));
    let call = cursor.ins().call_indirect(import, address, &[run, a, b, c]);
    let answer = cursor.func.dfg.first_result(call);
    cursor.ins().store(TRUSTED, answer, run, ANSWER);
    cursor.ins().return_(&[]);
    NativeCode::link(
        &[Blob::new(&compile(Context::for_function(function), target::optimizing()?)?)?],
        vec![0],
    )
}
