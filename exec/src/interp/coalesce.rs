//! Giving registers their places in the frame, so that most jumps need no moves.

use crate::lir::{Function, Inst, Kind, Reg};

pub(super) struct Frame {
    pub(super) places: Vec<u32>,
    pub(super) constants: Vec<u64>,
    /// The last place is a spare one, for breaking a cycle of moves.
    pub(super) size: u32,
}

/// `params` has the parameters of each label.
pub(super) fn allocate(function: &Function, params: &[&[Reg]], use_counts: &[u32]) -> Frame {
    let homes = coalesce(function, params, use_counts);
    let (mut places, mut constants) = (vec![u32::MAX; homes.len()], Vec::new());
    for (index, info) in
        function.regs.iter().enumerate().filter(|(index, _)| use_counts[*index] > 0)
    {
        if let Some(bits) = info.constant {
            places[index] = constants.len() as u32;
            constants.push(bits);
        }
    }
    let mut size = constants.len() as u32;
    // The function's parameters are the first definitions, so they follow the constants.
    for def in function.insts.iter().flat_map(|inst| &inst.defs) {
        let home = &mut places[homes[def.0 as usize]];
        if *home == u32::MAX {
            (*home, size) = (size, size + 1);
        }
        places[def.0 as usize] = *home;
    }
    Frame { places, constants, size: size + 1 }
}

/// For each register, the one whose place it shares. An argument of a jump is computed straight
/// into the parameter if it lives in that block alone, and the parameter's old value is dead by
/// then.
fn coalesce(function: &Function, params: &[&[Reg]], use_counts: &[u32]) -> Vec<usize> {
    let mut homes: Vec<usize> = (0..function.regs.len()).collect();
    // Positions count through the whole function, so what earlier blocks left here does no harm.
    let (mut defined_at, mut last_read, mut local_uses) =
        (vec![0; homes.len()], vec![0; homes.len()], vec![0; homes.len()]);
    let mut position = 0;
    // Backwards, so that a parameter has its home before its arguments are given theirs.
    for block in function.blocks().rev() {
        let Some(Inst { kind: Kind::Jump(target), uses: args, .. }) = block.last() else {
            continue;
        };
        let start = position + 1;
        for inst in block {
            position += 1;
            for reg in inst.uses.iter().map(|reg| reg.0 as usize) {
                (last_read[homes[reg]], local_uses[reg]) = (position, local_uses[reg] + 1);
            }
            let is_function_entry = std::ptr::eq(inst, &function.insts[0]);
            for reg in inst.defs.iter().map(|reg| reg.0 as usize).filter(|_| !is_function_entry) {
                // A select writes its result before it has read all operands.
                (defined_at[reg], local_uses[reg]) =
                    (position - usize::from(inst.kind == Kind::Select), 0);
            }
        }
        for (arg, param) in args.iter().zip(params[target.0 as usize]) {
            let (arg, home) = (arg.0 as usize, homes[param.0 as usize]);
            let is_local =
                defined_at[arg] >= start && local_uses[arg] == use_counts[arg] && homes[arg] == arg;
            if is_local && last_read[home] <= defined_at[arg] {
                homes[arg] = home;
            }
        }
    }
    homes
}
