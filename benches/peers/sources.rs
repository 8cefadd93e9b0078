//! The workloads as input for LLVM, MLIR and TorchScript.

use crate::support::shapes::{Kind, Program, Statement};

fn functions(
    program: &Program,
    function: impl Fn(usize, String, usize) -> String,
    statement: impl Fn(usize, Statement) -> String,
) -> String {
    let each = |(index, body): (usize, &Vec<Statement>)| {
        function(
            index,
            (2..).zip(body).map(|(value, &each)| statement(value, each)).collect(),
            body.len() + 1,
        )
    };
    program.functions.iter().enumerate().map(each).collect()
}

pub(crate) fn llvm(program: &Program) -> String {
    let op = |kind: Kind| ["add", "mul", "xor", "sub"][kind as usize];
    let function = |index, body, last| {
        let (linkage, hint) = if index + 1 < program.functions.len() {
            ("internal ", " alwaysinline")
        } else {
            ("", "")
        };
        format!(
            "define {linkage}i64 @f{index}(i64 %v0, i64 %v1){hint} {{\n{body}  ret i64 %v{last}\n}}\n"
        )
    };
    functions(program, function, |v, statement| match statement {
        Statement::Binary(kind, a, b) => format!("  %v{v} = {} i64 %v{a}, %v{b}\n", op(kind)),
        Statement::Call(callee, a, b) => {
            format!("  %v{v} = call i64 @f{callee}(i64 %v{a}, i64 %v{b})\n")
        }
        Statement::Branch([first, second], a, b) => format!(
            "  %c{v} = icmp slt i64 %v{a}, %v{b}\n  br i1 %c{v}, label %t{v}, label %e{v}\n\
             t{v}:\n  %x{v} = {} i64 %v{a}, %v{b}\n  br label %j{v}\n\
             e{v}:\n  %y{v} = {} i64 %v{b}, %v{a}\n  br label %j{v}\n\
             j{v}:\n  %v{v} = phi i64 [%x{v}, %t{v}], [%y{v}, %e{v}]\n",
            op(first),
            op(second)
        ),
    })
}

pub(crate) fn mlir(program: &Program) -> String {
    let op = |kind: Kind| ["arith.addi", "arith.muli", "arith.xori", "arith.subi"][kind as usize];
    let function = |index, body, last| {
        let linkage = if index + 1 < program.functions.len() { "private " } else { "" };
        format!(
            "func.func {linkage}@f{index}(%v0: i64, %v1: i64) -> i64 {{\n{body}  return %v{last} : i64\n}}\n"
        )
    };
    functions(program, function, |v, statement| match statement {
        Statement::Binary(kind, a, b) => format!("  %v{v} = {} %v{a}, %v{b} : i64\n", op(kind)),
        Statement::Call(callee, a, b) => {
            format!("  %v{v} = func.call @f{callee}(%v{a}, %v{b}) : (i64, i64) -> i64\n")
        }
        Statement::Branch([first, second], a, b) => format!(
            "  %c{v} = arith.cmpi slt, %v{a}, %v{b} : i64\n  %v{v} = scf.if %c{v} -> i64 {{\n\
             %x = {} %v{a}, %v{b} : i64\n scf.yield %x : i64\n}} else {{\n\
             %y = {} %v{b}, %v{a} : i64\n scf.yield %y : i64\n}}\n",
            op(first),
            op(second)
        ),
    })
}

pub(crate) fn torchscript(program: &Program) -> String {
    let op = |kind: Kind| ["+", "*", "^", "-"][kind as usize];
    let function = |index, body, last| {
        format!("def f{index}(v0: int, v1: int) -> int:\n{body}    return v{last}\n")
    };
    functions(program, function, |v, statement| match statement {
        Statement::Binary(kind, a, b) => format!("    v{v} = v{a} {} v{b}\n", op(kind)),
        Statement::Call(callee, a, b) => format!("    v{v} = f{callee}(v{a}, v{b})\n"),
        Statement::Branch([first, second], a, b) => {
            format!(
                "    v{v} = v{a} {} v{b} if v{a} < v{b} else v{b} {} v{a}\n",
                op(first),
                op(second)
            )
        }
    })
}
