//! Functions of two ints, in a form that each compiler's input is made from.

use std::fmt::{self, Write};

#[derive(Clone, Copy)]
pub enum Kind {
    Add,
    Mul,
    Xor,
    Sub,
}

/// Values 0 and 1 are a function's parameters. The others are numbered in the order in which they
/// are computed, so the values inside a conditional come before its own.
pub type Value = usize;

pub enum Expression {
    Constant(i64),
    Binary(Kind, Value, Value),
    /// A call of the function before this one.
    Call(Value, Value),
    /// The first block if the first value is less than the second, and otherwise the second block.
    IfLess(Value, Value, Box<[Block; 2]>),
}

/// It has at least one statement, and gives the value of the last.
#[derive(Default)]
pub struct Block {
    pub statements: Vec<(Value, Expression)>,
}

impl Block {
    pub fn result(&self) -> Value {
        self.statements.last().expect("no block is empty").0
    }
}

/// Callees come before their callers, and the last function is the entry.
#[derive(Default)]
pub struct Program {
    pub functions: Vec<Block>,
    /// The number of ops once each call is replaced by a plain copy of its callee.
    pub ops: usize,
}

impl Program {
    pub fn entry(&self) -> String {
        format!("f{}", self.functions.len() - 1)
    }

    /// The program as PyTorch would print it, source locations included.
    pub fn to_ir(&self) -> String {
        let mut text = String::new();
        self.write_ir(&mut text).expect("a string takes any text");
        text
    }

    fn write_ir(&self, text: &mut String) -> fmt::Result {
        for name in OP_NAMES {
            writeln!(text, "op aten::{name}.int(int a, int b) -> int")?;
        }
        writeln!(text, "op aten::lt.int(int a, int b) -> bool")?;
        for (index, body) in self.functions.iter().enumerate() {
            writeln!(text, "\ngraph @f{index}(%0 : int,\n      %1 : int):")?;
            if let Some(callee) = index.checked_sub(1) {
                writeln!(text, "  %callee : Function = prim::Constant[name=\"f{callee}\"]()")?;
            }
            write_block(text, body, "  ")?;
            writeln!(text, "  return (%{})", body.result())?;
        }
        Ok(())
    }
}

const OP_NAMES: [&str; 4] = ["add", "mul", "__xor__", "sub"];

fn write_block(text: &mut String, block: &Block, indent: &str) -> fmt::Result {
    for (value, expression) in &block.statements {
        let place = format!("# shapes.py:{value}:4");
        let node = match expression {
            Expression::Constant(int) => format!("prim::Constant[value={int}]()"),
            Expression::Binary(kind, a, b) => {
                format!("aten::{}(%{a}, %{b})", OP_NAMES[*kind as usize])
            }
            Expression::Call(a, b) => format!("prim::CallFunction(%callee, %{a}, %{b})"),
            Expression::IfLess(a, b, _) => {
                writeln!(text, "{indent}%less.{value} : bool = aten::lt(%{a}, %{b}) {place}")?;
                format!("prim::If(%less.{value})")
            }
        };
        writeln!(text, "{indent}%{value} : int = {node} {place}")?;
        if let Expression::IfLess(_, _, arms) = expression {
            for (index, arm) in arms.iter().enumerate() {
                writeln!(text, "{indent}  block{index}():")?;
                write_block(text, arm, &format!("{indent}    "))?;
                writeln!(text, "{indent}    -> (%{})", arm.result())?;
            }
        }
    }
    Ok(())
}
