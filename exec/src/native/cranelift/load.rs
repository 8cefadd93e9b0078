//! How hard a function is for Cranelift, measured in linear time.

use crate::lir::{self, Kind, Operation};

type Function = lir::Function<Operation>;
type Inst = lir::Inst<Operation>;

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
    matches!(inst.kind, Kind::Prim(prim) if !prim.may_raise())
        || matches!(inst.kind, Kind::Select | Kind::Retype)
}

/// The register allocator takes each parameter of a block about as hard as a branch.
fn branches(inst: &Inst) -> usize {
    use Operation::{Elements, Length, Load, Store};
    let is_plain_access =
        matches!(inst.kind, Kind::Op(Length(_) | Elements(_) | Load(_) | Store(_)));
    inst.defs().len() / 2 + usize::from(!is_arithmetic(inst) && !is_plain_access)
}

impl Load {
    pub(super) fn of(function: &Function) -> Self {
        let mut load = Self::default();
        for inst in &function.insts {
            load.size += 1 + function.uses(inst).len() / 4;
            load.branches += branches(inst);
            if let Kind::Jump(_) = inst.kind {
                load.arguments += function.uses(inst).len();
                load.widest_jump = load.widest_jump.max(function.uses(inst).len());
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
        (vec![None::<(usize, usize)>; function.types.len()], 0, 0);
    for inst in function.insts.iter().rev() {
        let used = inst.defs().filter_map(|reg| uses[reg.index()]);
        let first_use = used.clone().next().filter(|_| sinks && is_arithmetic(inst));
        let defined_at = first_use.map_or(place, |(first, _)| first);
        total += used.map(|(_, last)| defined_at - last).sum::<usize>();
        place += branches(inst);
        let used_at = if is_arithmetic(inst) { defined_at } else { place };
        for reg in function.uses(inst).iter().filter(|reg| !reg.is_constant()) {
            let (first, last) = uses[reg.index()].get_or_insert((used_at, used_at));
            (*first, *last) = (used_at.max(*first), used_at.min(*last));
        }
    }
    total
}
