//! The workloads as input for LLVM, MLIR and TorchScript.

use std::collections::HashMap;

use crate::support::program::{Block, Expression, Program, Value};

/// Joins the text that `function` gives for each index, body and whether it is the entry.
fn functions(program: &Program, function: impl Fn(usize, &Block, bool) -> String) -> String {
    let entry = program.functions.len() - 1;
    let each = |(index, body)| function(index, body, index == entry);
    program.functions.iter().enumerate().map(each).collect()
}

pub(crate) fn llvm(program: &Program) -> String {
    functions(program, |index, body, is_entry| {
        let (linkage, hint) = if is_entry { ("", "") } else { ("internal ", " alwaysinline") };
        let mut function = LlvmFunction { index, ..LlvmFunction::default() };
        function.write_block(body);
        let LlvmFunction { text, .. } = function;
        format!(
            "define {linkage}i64 @f{index}(i64 %v0, i64 %v1){hint} {{\n{text}  ret i64 %v{}\n}}\n",
            body.result()
        )
    })
}

#[derive(Default)]
struct LlvmFunction {
    index: usize,
    text: String,
    /// The label of the basic block that `text` ends in.
    label: String,
    /// LLVM's constants are operands, and not instructions.
    constants: HashMap<Value, i64>,
}

impl LlvmFunction {
    fn operand(&self, value: &Value) -> String {
        self.constants.get(value).map_or_else(|| format!("%v{value}"), i64::to_string)
    }

    fn start(&mut self, label: String) {
        self.text += &format!("{label}:\n");
        self.label = label;
    }

    fn write_block(&mut self, block: &Block) {
        for (v, expression) in &block.statements {
            let instruction = match expression {
                Expression::Constant(int) => {
                    self.constants.insert(*v, *int);
                    continue;
                }
                Expression::Binary(kind, a, b) => {
                    let op = ["add", "mul", "xor", "sub"][*kind as usize];
                    format!("{op} i64 {}, {}", self.operand(a), self.operand(b))
                }
                Expression::Call(a, b) => {
                    let [a, b] = [a, b].map(|value| self.operand(value));
                    format!("call i64 @f{}(i64 {a}, i64 {b})", self.index - 1)
                }
                Expression::IfLess(a, b, arms) => {
                    let [a, b] = [a, b].map(|value| self.operand(value));
                    self.text += &format!("  %c{v} = icmp slt i64 {a}, {b}\n");
                    self.text += &format!("  br i1 %c{v}, label %t{v}, label %e{v}\n");
                    let incoming = [("t", &arms[0]), ("e", &arms[1])].map(|(prefix, arm)| {
                        self.start(format!("{prefix}{v}"));
                        self.write_block(arm);
                        self.text += &format!("  br label %j{v}\n");
                        format!("[%v{}, %{}]", arm.result(), self.label)
                    });
                    self.start(format!("j{v}"));
                    format!("phi i64 {}", incoming.join(", "))
                }
            };
            self.text += &format!("  %v{v} = {instruction}\n");
        }
    }
}

pub(crate) fn mlir(program: &Program) -> String {
    functions(program, |index, body, is_entry| {
        let linkage = if is_entry { "" } else { "private " };
        format!(
            "func.func {linkage}@f{index}(%v0: i64, %v1: i64) -> i64 {{\n{}}}\n",
            mlir_block(body, index, "return")
        )
    })
}

fn mlir_block(block: &Block, function: usize, terminator: &str) -> String {
    let statement = |(v, expression): &(Value, Expression)| match expression {
        Expression::Constant(int) => format!("  %v{v} = arith.constant {int} : i64\n"),
        Expression::Binary(kind, a, b) => {
            let op = ["addi", "muli", "xori", "subi"][*kind as usize];
            format!("  %v{v} = arith.{op} %v{a}, %v{b} : i64\n")
        }
        Expression::Call(a, b) => {
            format!("  %v{v} = func.call @f{}(%v{a}, %v{b}) : (i64, i64) -> i64\n", function - 1)
        }
        Expression::IfLess(a, b, arms) => {
            let [first, second] = arms.each_ref().map(|arm| mlir_block(arm, function, "scf.yield"));
            format!(
                "  %c{v} = arith.cmpi slt, %v{a}, %v{b} : i64\n  \
                 %v{v} = scf.if %c{v} -> i64 {{\n{first}  }} else {{\n{second}  }}\n"
            )
        }
    };
    let statements: String = block.statements.iter().map(statement).collect();
    format!("{statements}  {terminator} %v{} : i64\n", block.result())
}

pub(crate) fn torchscript(program: &Program) -> String {
    functions(program, |index, body, _| {
        format!(
            "def f{index}(v0: int, v1: int) -> int:\n{}    return v{}\n",
            python_block(body, index, "    "),
            body.result()
        )
    })
}

fn python_block(block: &Block, function: usize, indent: &str) -> String {
    let statement = |(v, expression): &(Value, Expression)| match expression {
        Expression::Constant(int) => format!("{indent}v{v} = {int}\n"),
        Expression::Binary(kind, a, b) => {
            format!("{indent}v{v} = v{a} {} v{b}\n", ["+", "*", "^", "-"][*kind as usize])
        }
        Expression::Call(a, b) => format!("{indent}v{v} = f{}(v{a}, v{b})\n", function - 1),
        Expression::IfLess(a, b, arms) => {
            let inner = format!("{indent}    ");
            let [first, second] = arms.each_ref().map(|arm| {
                format!("{}{inner}v{v} = v{}\n", python_block(arm, function, &inner), arm.result())
            });
            format!("{indent}if v{a} < v{b}:\n{first}{indent}else:\n{second}")
        }
    };
    block.statements.iter().map(statement).collect()
}
