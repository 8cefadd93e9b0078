//! Placing retains and releases, from liveness.
//!
//! A register *owns* a count, which is released after its last use on each path or passed on by a
//! use that *consumes* it; or it *borrows* from something that outlives it. Parameters and constants
//! borrow. So does an element, from its container, in a function during which no list loses one.
//! An error releases nothing: the end of the run frees what is left.

use smallvec::smallvec;

use crate::lir::{Class, Function, Helper, Inst, Kind, Reg, Regs};

#[derive(Clone, Copy, PartialEq)]
enum Holding {
    /// Not an object, or a constant one.
    Uncounted,
    Owned,
    /// Valid while this owner is live, or, without one, throughout.
    Borrowed(Option<Reg>),
}

pub(super) fn insert(functions: &mut [Function], helpers: &[Helper]) {
    let drops = |inst: &Inst| match inst.kind {
        Kind::Store { slot, .. } => slot.is_counted(),
        Kind::Helper(helper) => helpers[helper as usize].may_change_lists(),
        _ => false,
    };
    let any_drops = functions.iter().flat_map(|function| &function.insts).any(drops);
    for function in functions
        .iter_mut()
        .filter(|function| function.regs.iter().any(|reg| reg.class == Class::Ref))
    {
        let calls = |inst: &Inst| matches!(inst.kind, Kind::Call(_) | Kind::CallIndirect);
        let keeps_elements =
            !any_drops || !function.insts.iter().any(|inst| drops(inst) || calls(inst));
        let holdings = holdings(function, keeps_elements);
        function.insts = Counter {
            function,
            helpers,
            holdings: &holdings,
            is_live: vec![false; holdings.len()],
        }
        .rewrite();
    }
}

fn holdings(function: &Function, keeps_elements: bool) -> Vec<Holding> {
    let mut holdings = vec![Holding::Uncounted; function.regs.len()];
    for (index, inst) in function.insts.iter().enumerate() {
        for &def in inst.defs.iter().filter(|&&def| function.info(def).class == Class::Ref) {
            holdings[def.0 as usize] = match inst.kind {
                _ if index == 0 => Holding::Borrowed(None),
                // An adapter's tuple never changes.
                Kind::Load { .. } if keeps_elements || function.is_adapter() => {
                    Holding::Borrowed(owner(&holdings, inst.uses[0]))
                }
                _ => Holding::Owned,
            };
        }
    }
    holdings
}

/// The register that must be live for `reg` to be valid.
fn owner(holdings: &[Holding], reg: Reg) -> Option<Reg> {
    match holdings[reg.0 as usize] {
        Holding::Uncounted => None,
        Holding::Owned => Some(reg),
        Holding::Borrowed(owner) => owner,
    }
}

fn consumed<'i>(inst: &'i Inst, helpers: &[Helper]) -> &'i [Reg] {
    match inst.kind {
        Kind::Helper(helper) if helpers[helper as usize].consumes() => &inst.uses,
        Kind::Jump(_) | Kind::Return => &inst.uses,
        Kind::Store { .. } => &inst.uses[2..],
        Kind::Push(_) => &inst.uses[1..],
        _ => &[],
    }
}

fn count(kind: Kind, reg: Reg) -> Inst {
    Inst { kind, site: 0, uses: smallvec![reg], defs: Regs::new() }
}

struct Counter<'a> {
    function: &'a Function,
    helpers: &'a [Helper],
    holdings: &'a [Holding],
    is_live: Vec<bool>,
}

impl Counter<'_> {
    fn rewrite(mut self) -> Vec<Inst> {
        let blocks: Vec<&[Inst]> = self.function.blocks().collect();
        let mut block_of = vec![0; self.function.labels];
        for (index, block) in blocks.iter().enumerate() {
            let Kind::Label(label) = block[0].kind else {
                unreachable!("a block starts with its label")
            };
            block_of[label.0 as usize] = index;
        }
        let successors = |block: &[Inst]| {
            block[block.len() - 1].kind.targets().map(|label| block_of[label.0 as usize])
        };
        let mut predecessors = vec![Vec::new(); blocks.len()];
        blocks.iter().enumerate().for_each(|(index, block)| {
            successors(block).for_each(|next| predecessors[next].push(index))
        });
        let live_in = self.live_in(&blocks, &predecessors);

        let (mut output, mut dead_on_entry) = (Vec::new(), vec![Vec::new(); blocks.len()]);
        for (index, block) in blocks.iter().enumerate() {
            let mut live_out: Vec<Reg> =
                successors(block).flat_map(|next| &live_in[next]).copied().collect();
            live_out.retain(|reg| !std::mem::replace(&mut self.is_live[reg.0 as usize], true));
            // What only the other arm needs is released as this one starts.
            for next in successors(block).filter(|&next| live_in[next].len() < live_out.len()) {
                let is_dead =
                    |reg: &&Reg| live_in[next].binary_search_by_key(&reg.0, |live| live.0).is_err();
                dead_on_entry[next]
                    .extend(live_out.iter().filter(is_dead).map(|&reg| count(Kind::Release, reg)));
            }
            let start = output.len();
            block.iter().rev().for_each(|inst| self.rewrite_backwards(inst, &mut output));
            output[start..].reverse();
            output.splice(start + 1..start + 1, std::mem::take(&mut dead_on_entry[index]));
            live_in[index].iter().for_each(|reg| self.is_live[reg.0 as usize] = false);
        }
        output
    }

    /// For each block, the owners that are live as it starts, in order. Each is followed from its
    /// uses up to its definition.
    fn live_in(&self, blocks: &[&[Inst]], predecessors: &[Vec<usize>]) -> Vec<Vec<Reg>> {
        let (mut defined_in, mut uses) = (vec![0; self.holdings.len()], Vec::new());
        for (index, block) in blocks.iter().enumerate() {
            for inst in *block {
                inst.defs.iter().for_each(|def| defined_in[def.0 as usize] = index);
                uses.extend(
                    inst.uses
                        .iter()
                        .filter_map(|&reg| owner(self.holdings, reg))
                        .map(|reg| (reg.0, index)),
                );
            }
        }
        uses.sort_unstable();
        let (mut live_in, mut pending) = (vec![Vec::new(); blocks.len()], Vec::new());
        for (reg, block) in uses {
            pending.push(block);
            while let Some(block) = pending.pop() {
                if block != defined_in[reg as usize] && live_in[block].last() != Some(&Reg(reg)) {
                    live_in[block].push(Reg(reg));
                    pending.extend(&predecessors[block]);
                }
            }
        }
        live_in
    }

    /// Adds to `output`, last first, `inst` with the counts around it.
    fn rewrite_backwards(&mut self, inst: &Inst, output: &mut Vec<Inst>) {
        let is_owned = |reg: &&Reg| self.holdings[reg.0 as usize] == Holding::Owned;
        let is_borrowed_first = matches!(inst.kind, Kind::Load { .. } | Kind::Select);
        let (mut after, mut before, mut last_uses) = (Vec::new(), Vec::new(), Regs::new());
        for &def in inst.defs.iter().filter(is_owned) {
            match (std::mem::take(&mut self.is_live[def.0 as usize]), is_borrowed_first) {
                (true, true) => after.push(count(Kind::Retain, def)),
                (false, false) => after.push(count(Kind::Release, def)),
                _ => {}
            }
        }
        let (read, consumed) =
            inst.uses.split_at(inst.uses.len() - consumed(inst, self.helpers).len());
        let mut use_owner = |reg: Reg| {
            owner(self.holdings, reg)
                .filter(|owner| !std::mem::replace(&mut self.is_live[owner.0 as usize], true))
        };
        last_uses.extend(read.iter().filter_map(|&reg| use_owner(reg)));
        for &reg in
            consumed.iter().filter(|reg| self.holdings[reg.0 as usize] != Holding::Uncounted)
        {
            let last = use_owner(reg);
            if last != Some(reg) {
                before.push(count(Kind::Retain, reg));
                last_uses.extend(last);
            }
        }
        // Nothing can follow a jump, and what it passes on has been retained by then.
        let releases = last_uses.into_iter().map(|reg| count(Kind::Release, reg));
        if inst.kind.ends_block() {
            before.extend(releases)
        } else {
            after.extend(releases)
        }
        output
            .extend(after.into_iter().rev().chain([inst.clone()]).chain(before.into_iter().rev()));
    }
}
