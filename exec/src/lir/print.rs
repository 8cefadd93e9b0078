//! The LIR as text, for people. It has no addresses, so it is the same in every run.

use std::fmt::Write;
use std::ops::ControlFlow;

use inlayer_value::Types;
use inlayer_value::eval::Datum;

use super::{Function, Inst, Kind, Level, Lowered, Operation, Reg, Value};
use crate::abi::{Callable, Helper, Literal, Origin, OwnerSet, Ty};

/// What the printer cannot know of the module.
pub(crate) trait Names {
    fn types(&self) -> &Types;
    fn callable(&self, callable: Callable) -> String;
    /// The place in the source, if that is known.
    fn place(&self, origin: Origin) -> Option<String>;
}

fn joined(parts: impl Iterator<Item = String>) -> String {
    parts.collect::<Vec<_>>().join(", ")
}

impl<Op: Level> Function<Op> {
    /// One line for each instruction. `note` gives what follows its operands.
    pub(crate) fn print(
        &self,
        literal: impl Fn(u32) -> String,
        note: impl Fn(&Inst<Op>) -> String,
    ) -> String {
        let operand = |&reg: &Reg| match reg.is_constant().then(|| self.constants[reg.index()]) {
            None => format!("r{}", reg.index()),
            Some(constant) => match (constant.value, constant.ty) {
                (Value::Literal(index), _) => literal(index),
                (Value::Bits(bits), Ty::Scalar(scalar)) if scalar.is_integer() => {
                    scalar.integer(bits.into()).to_string()
                }
                (Value::Bits(bits), Ty::Scalar(scalar)) => {
                    match Datum::from_bits(bits.into(), scalar) {
                        Datum::Float(number) => format!("{number:?}"),
                        Datum::F32(number) => format!("{number:?}"),
                        _ => (bits != 0).to_string(),
                    }
                }
                (Value::Bits(bits), _) => format!("tag {bits}"),
            },
        };
        let mut text = String::new();
        for inst in &self.insts {
            let defs = joined(inst.defs().map(|reg| format!("r{}: {}", reg.index(), self.ty(reg))));
            let uses = joined(self.uses(inst).iter().map(operand));
            let body = match inst.kind {
                Kind::Label(label) => {
                    let cold = if self.labels[label.index()].is_cold { " cold" } else { "" };
                    let _ = writeln!(text, "b{}({defs}){cold}:", label.0);
                    continue;
                }
                Kind::Jump(label) => format!("jump b{}({uses})", label.0),
                Kind::Branch(then) => {
                    format!("branch {uses}, b{}, b{}", then.0, then.otherwise().0)
                }
                Kind::Return => format!("return {uses}"),
                Kind::Fail => "fail".into(),
                Kind::Guard => format!("guard {uses}"),
                Kind::Prim(prim) => format!("{prim} {uses}"),
                Kind::Select => format!("select {uses}"),
                Kind::Retype => format!("retype {uses}"),
                Kind::Op(op) => format!("{op} {uses}"),
            };
            let equals = if defs.is_empty() { "" } else { " = " };
            let _ = writeln!(text, "  {defs}{equals}{}{}", body.trim_end(), note(inst));
        }
        text
    }
}

impl Lowered {
    pub(crate) fn print(&self, names: &dyn Names) -> String {
        let literal = |index: u32| match &self.tables.literals[index as usize] {
            Literal::Str(text) => format!("{text:?}"),
            Literal::Buffer(buffer) => format!("{buffer:?}"),
            Literal::Function(callable, _) => format!("value of {}", names.callable(*callable)),
            Literal::Slot(callable) => names.callable(*callable),
            Literal::Uninitialized => "uninitialized".into(),
        };
        self.function.print(literal, |inst| {
            let notes = self.notes(inst, names);
            if notes.is_empty() { String::new() } else { format!("  ; {}", notes.join("; ")) }
        })
    }

    fn notes(&self, inst: &Inst<Operation>, names: &dyn Names) -> Vec<String> {
        let mut notes = Vec::new();
        match inst.kind {
            Kind::Op(Operation::Helper(helper)) => {
                notes.push(describe(&self.tables.helpers[helper as usize], names.types()));
            }
            Kind::Op(Operation::CallValue(ty)) => notes.push(names.types().display(ty).to_string()),
            Kind::Op(Operation::ReleaseAll(cleanup)) => {
                let [before, after] = &self.tables.cleanups[cleanup as usize];
                notes.extend(self.owners_in(before, after));
            }
            _ => {}
        }
        if inst.kind.may_fail() {
            let site = &self.tables.sites[inst.site as usize];
            notes.extend((!site.message.is_empty()).then(|| format!("{:?}", site.message)));
            notes.extend(site.origin.and_then(|origin| names.place(origin)));
            let held = self.owners_in(&site.held, &OwnerSet::default());
            notes.extend(held.map(|held| format!("holds {held}")));
        }
        notes
    }

    /// The first few of the registers in `set` that `other` lacks, so that the text stays linear.
    fn owners_in(&self, set: &OwnerSet, other: &OwnerSet) -> Option<String> {
        const SHOWN: usize = 12;
        let mut regs = Vec::new();
        let _ = set.each_not_in(other, |owner| {
            if regs.len() == SHOWN {
                regs.push("...".into());
                return ControlFlow::Break(());
            }
            regs.push(format!("r{}", self.owners[owner as usize].index()));
            ControlFlow::Continue(())
        });
        (!regs.is_empty()).then(|| regs.join(", "))
    }
}

fn describe(helper: &Helper, types: &Types) -> String {
    match helper {
        Helper::Op(op) => op.name.to_string(),
        Helper::Host(op) => format!("host {}", op.name),
        Helper::Constant(_, ty) => format!("constant {}", types.display(*ty)),
        Helper::Tuple => "tuple".into(),
        Helper::List(ty) => format!("new {}", types.display(*ty)),
        Helper::Concat(ty) => format!("concat {}", types.display(*ty)),
        Helper::Append => "append".into(),
        Helper::Check(ty) => format!("check {}", types.display(*ty)),
        Helper::Bind => "bind".into(),
        Helper::CopyFunction(ty) => format!("copy as {}", types.display(*ty)),
        Helper::BoxSlice(_) => "box a slice".into(),
        Helper::BoxWide => "box a wide scalar".into(),
        Helper::Wide(prim) => prim.to_string(),
    }
}
