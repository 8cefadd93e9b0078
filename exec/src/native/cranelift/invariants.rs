//! The values that are computed before a loop, and used inside it.
//!
//! Cranelift's optimiser moves arithmetic down to its first use, and does not lift it out of a loop
//! again if an operand is a constant. That would undo our own hoisting, so the translation stores
//! each such value where it is defined, which pins it there.

use crate::lir::{Function, Kind, Label};
use crate::native::machine::Machine;

/// For each register, whether to pin it.
pub(super) fn find(function: &Function<Machine>) -> Vec<bool> {
    let mut label_positions = vec![0; function.labels.len()];
    let mut def_positions = vec![None; function.types.len()];
    for (position, inst) in function.insts.iter().enumerate() {
        match inst.kind {
            Kind::Label(label) => label_positions[label.index()] = position,
            // A comparison is better next to its branch.
            Kind::Prim(prim) if !prim.operator.is_comparison() => {
                def_positions[inst.def().index()] = Some(position);
            }
            _ => {}
        }
    }
    let mut is_invariant = vec![false; function.types.len()];
    // Where the loops around an instruction start, the innermost last.
    let mut headers: Vec<usize> = Vec::new();
    for (position, inst) in function.insts.iter().enumerate().rev() {
        while headers.pop_if(|header| *header > position).is_some() {}
        let targets = inst.kind.targets().map(|label: Label| label_positions[label.index()]);
        headers.extend(targets.filter(|&target| target < position));
        let Some(&header) = headers.last() else { continue };
        for reg in function.uses(inst).iter().filter(|reg| !reg.is_constant()) {
            is_invariant[reg.index()] |= def_positions[reg.index()].is_some_and(|def| def < header);
        }
    }
    is_invariant
}
