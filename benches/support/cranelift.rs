//! The workloads in Cranelift, and its inliner.

use std::borrow::Cow;

use cranelift_codegen::Context;
use cranelift_codegen::inline::{Inline, InlineCommand};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{
    self, AbiParam, ExtFuncData, ExternalName, Function, InstBuilder, Signature,
};
use cranelift_codegen::isa::CallConv;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};

use super::program::{Block, Expression, Kind, Program};

pub struct Functions(Vec<Function>);

impl Functions {
    pub fn new(program: &Program) -> Self {
        let mut scratch = FunctionBuilderContext::new();
        Self(
            (0..)
                .zip(&program.functions)
                .map(|(index, body)| build(index, body, &mut scratch))
                .collect(),
        )
    }

    /// A copy of the entry, for `inline` to consume.
    pub fn entry(&self) -> Context {
        Context::for_function(self.0.last().unwrap().clone())
    }

    pub fn inline(&self, entry: &mut Context) {
        assert!(entry.inline(self).unwrap());
    }
}

impl Inline for &Functions {
    fn inline(
        &mut self,
        caller: &Function,
        _: ir::Inst,
        _: ir::Opcode,
        callee: ir::FuncRef,
        _: &[ir::Value],
    ) -> InlineCommand<'_> {
        let ExternalName::User(name) = caller.dfg.ext_funcs[callee].name else { unreachable!() };
        let index = caller.params.user_named_funcs()[name].index;
        InlineCommand::Inline { callee: Cow::Borrowed(&self.0[index as usize]), visit_callee: true }
    }
}

fn binary(builder: &mut FunctionBuilder<'_>, kind: Kind, a: ir::Value, b: ir::Value) -> ir::Value {
    match kind {
        Kind::Add => builder.ins().iadd(a, b),
        Kind::Mul => builder.ins().imul(a, b),
        Kind::Xor => builder.ins().bxor(a, b),
        Kind::Sub => builder.ins().isub(a, b),
    }
}

fn build(index: u32, body: &Block, scratch: &mut FunctionBuilderContext) -> Function {
    let int = AbiParam::new(I64);
    let signature =
        Signature { params: vec![int, int], returns: vec![int], call_conv: CallConv::SystemV };
    let mut function =
        Function::with_name_signature(ir::UserFuncName::user(0, index), signature.clone());
    let callee = index.checked_sub(1).map(|callee| {
        let name = ExternalName::User(
            function.declare_imported_user_function(ir::UserExternalName::new(0, callee)),
        );
        let signature = function.import_signature(signature);
        function.import_function(ExtFuncData { name, signature, colocated: true, patchable: false })
    });
    let mut builder = FunctionBuilder::new(&mut function, scratch);
    let entry = builder.create_block();
    builder.append_block_params_for_function_params(entry);
    builder.switch_to_block(entry);
    let mut values = builder.block_params(entry).to_vec();
    let result = build_block(&mut builder, body, callee, &mut values);
    builder.ins().return_(&[result]);
    builder.seal_all_blocks();
    builder.finalize(super::cranelift_target().frontend_config());
    function
}

/// `values` has Cranelift's value for each of the program's so far.
fn build_block(
    builder: &mut FunctionBuilder<'_>,
    block: &Block,
    callee: Option<ir::FuncRef>,
    values: &mut Vec<ir::Value>,
) -> ir::Value {
    for (_, expression) in &block.statements {
        let value = match *expression {
            Expression::Constant(int) => builder.ins().iconst(I64, int),
            Expression::Binary(kind, a, b) => binary(builder, kind, values[a], values[b]),
            Expression::Call(a, b) => {
                let call = builder.ins().call(callee.unwrap(), &[values[a], values[b]]);
                builder.inst_results(call)[0]
            }
            Expression::IfLess(a, b, ref arms) => {
                let [first, second, join] = [(); 3].map(|()| builder.create_block());
                let less = builder.ins().icmp(IntCC::SignedLessThan, values[a], values[b]);
                builder.ins().brif(less, first, &[], second, &[]);
                for (start, arm) in [first, second].into_iter().zip(arms.iter()) {
                    builder.switch_to_block(start);
                    let result = build_block(builder, arm, callee, values);
                    builder.ins().jump(join, &[result.into()]);
                }
                builder.switch_to_block(join);
                builder.append_block_param(join, I64)
            }
        };
        values.push(value);
    }
    values[block.result()]
}
