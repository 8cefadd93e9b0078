//! How hard a function is for Cranelift, measured in linear time.

use crate::lir::{Function, Inst, Kind};

#[derive(Default)]
pub(super) struct Load {
    pub(super) size: usize,
    /// The instructions that may end a block or make a call.
    pub(super) branches: usize,
    /// How often a value is live across one of those.
    pub(super) crossings: usize,
    /// The same after Cranelift's optimiser, which moves arithmetic down to its first use. A sum that
    /// is needed only at the end then keeps all of its terms alive.
    pub(super) crossings_if_sunk: usize,
    /// What all jumps pass, and what the widest does.
    pub(super) arguments: usize,
    pub(super) widest_jump: usize,
}

fn is_arithmetic(inst: &Inst) -> bool {
    matches!(inst.kind, Kind::Prim(prim) if !prim.divides()) || inst.kind == Kind::Select
}

/// The register allocator takes each parameter of a block about as hard as a branch.
fn branches(inst: &Inst) -> usize {
    inst.defs.len() / 2 + usize::from(!is_arithmetic(inst))
}

impl Load {
    pub(super) fn of(function: &Function) -> Self {
        let mut load = Self::default();
        for inst in &function.insts {
            load.size += 1 + inst.uses.len() / 4;
            load.branches += branches(inst);
            if let Kind::Jump(_) = inst.kind {
                load.arguments += inst.uses.len();
                load.widest_jump = load.widest_jump.max(inst.uses.len());
            }
        }
        Self {
            crossings: crossings(function, false),
            crossings_if_sunk: crossings(function, true),
            ..load
        }
    }
}

fn crossings(function: &Function, sinks: bool) -> usize {
    // A place is the number of branches after it. Each register has those of its first and last use.
    let (mut uses, mut place, mut total) =
        (vec![None::<(usize, usize)>; function.regs.len()], 0, 0);
    for inst in function.insts.iter().rev() {
        let used = inst.defs.iter().filter_map(|reg| uses[reg.0 as usize]);
        let first_use = used.clone().next().filter(|_| sinks && is_arithmetic(inst));
        let defined_at = first_use.map_or(place, |(first, _)| first);
        total += used.map(|(_, last)| defined_at - last).sum::<usize>();
        place += branches(inst);
        let used_at = if is_arithmetic(inst) { defined_at } else { place };
        for reg in &inst.uses {
            let (first, last) = uses[reg.0 as usize].get_or_insert((used_at, used_at));
            (*first, *last) = (used_at.max(*first), used_at.min(*last));
        }
    }
    total
}
