//! Checking what the engines take on trust: the shape of the blocks, that each register is defined
//! where it is used, and the types. Debug builds do this after every step.

use inlayer_value::scalar::Scalar;

use super::dominators::DominatorTree;
use super::{Function, Inst, Kind, Label, Level, Reg};
use crate::abi::Ty;

/// Whether a word of type `from`, and any count of it, can be handed over as a `to`.
fn passes(from: Ty, to: Ty) -> bool {
    from == to || (from, to) == (Ty::Object, Ty::Head)
}

fn all_pass(from: &[Ty], to: impl ExactSizeIterator<Item = Ty>) -> bool {
    from.len() == to.len() && from.iter().zip(to).all(|(&from, to)| passes(from, to))
}

impl<Op: Level> Function<Op> {
    /// # Panics
    /// In a debug build, if the function is not well formed after `step`.
    #[inline]
    pub(crate) fn debug_verify(&self, step: &str) {
        if cfg!(debug_assertions)
            && let Err(why) = self.verify()
        {
            let text = self.print(|index| format!("literal {index}"), |_| String::new());
            panic!("the LIR is invalid after {step}: {why}\n{text:.20000}");
        }
    }

    fn verify(&self) -> Result<(), String> {
        let mut starts = vec![None; self.labels.len()];
        let mut is_at_start = true;
        for inst in &self.insts {
            match inst.kind {
                Kind::Label(label) if is_at_start && starts[label.index()].is_none() => {
                    starts[label.index()] = Some(inst);
                }
                Kind::Label(label) => return Err(format!("b{} is misplaced", label.0)),
                _ if is_at_start => return Err("a block has no label".into()),
                _ => {}
            }
            is_at_start = inst.kind.ends_block();
        }
        if !is_at_start {
            return Err("the last block does not end".into());
        }
        self.verify_definitions()?;
        match self.insts.iter().position(|inst| !self.is_well_typed(inst, &starts)) {
            Some(position) => Err(format!("the types of instruction {position} are wrong")),
            None => Ok(()),
        }
    }

    /// Finds the true dominators, where the passes go by what lowering says of them.
    fn verify_definitions(&self) -> Result<(), String> {
        let tree = DominatorTree::of(self);
        let mut defined_in = vec![None; self.types.len()];
        for (label, block) in self.blocks() {
            for inst in block {
                let is_undefined = |reg: &&Reg| {
                    !reg.is_constant()
                        && !defined_in[reg.index()].is_some_and(|home| tree.dominates(home, label))
                };
                if let Some(reg) = self.uses(inst).iter().find(is_undefined) {
                    return Err(format!("r{} is not defined in b{}", reg.index(), label.0));
                }
                if let Some(reg) =
                    inst.defs().find(|reg| defined_in[reg.index()].replace(label).is_some())
                {
                    return Err(format!("r{} is defined twice", reg.index()));
                }
            }
        }
        Ok(())
    }

    fn is_well_typed(&self, inst: &Inst<Op>, starts: &[Option<&Inst<Op>>]) -> bool {
        let uses: Vec<Ty> = self.uses(inst).iter().map(|&reg| self.ty(reg)).collect();
        let defs: Vec<Ty> = inst.defs().map(|reg| self.ty(reg)).collect();
        let takes = |label: Label, args: &[Ty]| {
            starts[label.index()]
                .is_some_and(|start| all_pass(args, start.defs().map(|reg| self.ty(reg))))
        };
        match (inst.kind, &uses[..], &defs[..]) {
            (Kind::Label(_), [], params) => !params.contains(&Ty::Scalar(Scalar::I128)),
            (Kind::Jump(label), args, []) => takes(label, args),
            (Kind::Branch(then), [Ty::BOOL], []) => {
                takes(then, &[]) && takes(then.otherwise(), &[])
            }
            (Kind::Return, results, []) => all_pass(results, self.results.iter().copied()),
            (Kind::Fail, [], []) | (Kind::Guard, [Ty::BOOL], []) | (Kind::Retype, [_], [_]) => true,
            (Kind::Prim(prim), operands, &[result]) => {
                prim.exists()
                    && prim.scalar.bits().max(prim.result().bits()) <= u64::BITS
                    && operands.len() == prim.operator.arity()
                    && operands.iter().all(|operand| operand.scalar() == prim.scalar)
                    && result == Ty::Scalar(prim.result())
            }
            (Kind::Select, &[Ty::BOOL, then, otherwise], &[result]) => {
                passes(then, result) && passes(otherwise, result)
            }
            (Kind::Op(op), uses, defs) => op.accepts(uses, defs),
            _ => false,
        }
    }
}
