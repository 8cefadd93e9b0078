//! Giving registers their places in the frame, so that a `Retype` needs no instruction and most
//! jumps need no moves.

use smallvec::SmallVec;

use crate::lir::{Container, Function, Inst, Kind, Operation, Reg};

pub(super) struct Places {
    /// The register that each is another name of, or itself.
    roots: Vec<Reg>,
    /// For each root: how often the interpreter reads it, and its place.
    reads: Vec<u32>,
    places: Vec<u32>,
    params: u32,
    /// The last place is a spare one.
    pub(super) frame_size: u32,
}

/// Whether the check `inst` is made by the access `next`.
pub(super) fn is_fused(
    function: &Function<Operation>,
    inst: &Inst<Operation>,
    next: &Inst<Operation>,
) -> bool {
    let position = match inst.kind {
        Kind::Op(Operation::Check) => function.uses(inst)[0],
        Kind::Op(Operation::Wrap) => inst.def(),
        _ => return false,
    };
    matches!(next.kind, Kind::Op(Operation::Load(_) | Operation::Store(_)))
        && function.uses(next)[2] == position
}

/// Whether `inst` is an access to an object, which has its own length and address.
fn is_in_object(inst: &Inst<Operation>) -> bool {
    matches!(inst.kind, Kind::Op(Operation::Load(access) | Operation::Store(access)) if access.container != Container::Slice)
}

impl Places {
    /// `starts` has the position of each label.
    pub(super) fn new(function: &Function<Operation>, starts: &[u32]) -> Self {
        let count = function.types.len();
        let mut places = Self {
            roots: (0..count).map(Reg::variable).collect(),
            reads: vec![0; count],
            places: Vec::new(),
            params: function.params().len() as u32,
            frame_size: 0,
        };
        places.count_reads(function);
        places.places = places.coalesce(function, starts);
        // Homes become places. The parameters are the first registers, and their own homes.
        let constants = function.constants.len() as u32;
        for place in &mut places.places[places.params as usize..] {
            *place += constants;
        }
        places.frame_size = count as u32 + constants + 1;
        places
    }

    #[inline]
    fn root(&self, reg: Reg) -> Reg {
        if reg.is_constant() { reg } else { self.roots[reg.index()] }
    }

    #[inline]
    pub(super) fn of(&self, reg: Reg) -> u32 {
        match self.root(reg) {
            root if root.is_constant() => self.params + root.index() as u32,
            root => self.places[root.index()],
        }
    }

    #[inline]
    pub(super) fn reads(&self, reg: Reg) -> u32 {
        self.reads[reg.index()]
    }

    pub(super) fn spare(&self) -> u32 {
        self.frame_size - 1
    }

    fn count_reads(&mut self, function: &Function<Operation>) {
        for (position, inst) in function.insts.iter().enumerate() {
            let uses = function.uses(inst);
            let ignored = match inst.kind {
                Kind::Retype => {
                    self.roots[inst.def().index()] = self.root(uses[0]);
                    continue;
                }
                Kind::Op(Operation::Check | Operation::Wrap) => {
                    let next = &function.insts[position + 1];
                    is_in_object(next) && is_fused(function, inst, next)
                }
                _ => is_in_object(inst),
            };
            for (index, &reg) in uses.iter().enumerate() {
                let root = self.root(reg);
                // The second operand is the length of a check, and the address of an access.
                let is_read = !ignored || index != 1;
                if is_read && !root.is_constant() {
                    self.reads[root.index()] += 1;
                }
            }
        }
    }

    /// For each register, the one whose place it shares. An argument of a jump is computed straight
    /// into the parameter if it lives in that block alone, and the parameter's old value is dead by
    /// then.
    fn coalesce(&self, function: &Function<Operation>, starts: &[u32]) -> Vec<u32> {
        #[derive(Clone, Copy, Default)]
        struct Local {
            defined_at: u32,
            last_read: u32,
            reads: u32,
        }
        let mut homes: Vec<u32> = (0..self.roots.len() as u32).collect();
        // Positions count through the whole function, so what earlier blocks left here does no harm.
        let mut locals = Vec::new();
        let mut position = 0;
        let variables = |regs: &[Reg]| -> SmallVec<[usize; 4]> {
            regs.iter()
                .map(|&reg| self.root(reg))
                .filter(|root| !root.is_constant())
                .map(Reg::index)
                .collect()
        };
        // Backwards, so that a parameter has its home before its arguments are given theirs.
        for (_, block) in function.blocks().rev() {
            let last = &block[block.len() - 1];
            let (Kind::Jump(target), args @ [_, ..]) = (last.kind, function.uses(last)) else {
                continue;
            };
            locals.resize(homes.len(), Local::default());
            let start = position + 1;
            for inst in block.iter().filter(|inst| inst.kind != Kind::Retype) {
                position += 1;
                for reg in variables(function.uses(inst)) {
                    locals[homes[reg] as usize].last_read = position;
                    locals[reg].reads += 1;
                }
                for reg in inst.defs().map(Reg::index).filter(|&reg| reg >= self.params as usize) {
                    locals[reg] = Local { defined_at: position, reads: 0, ..locals[reg] };
                }
            }
            for (&arg, param) in
                args.iter().zip(function.insts[starts[target.index()] as usize].defs())
            {
                let Some(arg) =
                    Some(self.root(arg)).filter(|arg| !arg.is_constant()).map(Reg::index)
                else {
                    continue;
                };
                let (home, local) = (homes[param.index()], locals[arg]);
                let is_local = local.defined_at >= start
                    && local.reads == self.reads[arg]
                    && homes[arg] == arg as u32;
                if is_local && locals[home as usize].last_read <= local.defined_at {
                    homes[arg] = home;
                }
            }
        }
        homes
    }
}
