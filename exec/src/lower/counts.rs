//! Placing retains and releases, from liveness.
//!
//! A register *owns* a count, which is released after its last use on each path or passed on by a
//! use that *consumes* it; or it *borrows* from something that outlives it. Parameters and
//! constants borrow. So does an element, from its container, in a function during which no list
//! loses one. An error releases nothing: the end of the run frees what is left.

use smallvec::smallvec;

use super::live_set::LiveSet;
use crate::lir::{Class, Function, Helper, Inst, Kind, Label, Reg, Regs};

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
        Kind::Store { slot, .. } | Kind::Shorten(slot) => slot.is_counted(),
        Kind::Helper(helper) => helpers[helper as usize].may_change_lists(),
        _ => false,
    };
    let any_drops = functions.iter().flat_map(|function| &function.insts).any(drops);
    let makes_objects = |function: &&mut Function| {
        function.regs.iter().any(|reg| reg.class == Class::Ref && reg.constant.is_none())
    };
    for function in functions.iter_mut().filter(makes_objects) {
        let calls = |inst: &Inst| matches!(inst.kind, Kind::Call(_) | Kind::CallIndirect);
        let keeps_elements =
            !any_drops || !function.insts.iter().any(|inst| drops(inst) || calls(inst));
        let holdings = holdings(function, keeps_elements);
        function.insts =
            Counter { function, helpers, holdings: &holdings, live: LiveSet::new(holdings.len()) }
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
    live: LiveSet,
}

impl Counter<'_> {
    /// Goes through the blocks backwards, twice if there are loops. The first time finds what each
    /// loop's header needs, and the second keeps that live all round the loop.
    fn rewrite(mut self) -> Vec<Inst> {
        let (none, mut output) = (self.live.clone(), Vec::new());
        let mut live_in = vec![none.clone(); self.function.labels];
        let (mut dead_on_entry, mut loops) = (Vec::new(), Vec::<(Label, LiveSet)>::new());
        for is_first_time in [true, false] {
            let (mut positions, mut has_loops) = (vec![None; self.function.labels], false);
            output.clear();
            dead_on_entry.clear();
            for block in self.function.blocks().rev() {
                let (Kind::Label(label), end) = (block[0].kind, &block[block.len() - 1]) else {
                    unreachable!("a block starts with its label")
                };
                self.live = end
                    .kind
                    .targets()
                    .map(|target| live_in[target.0 as usize].clone())
                    .reduce(|a, b| a.union(&b))
                    .unwrap_or(none.clone());
                for target in end.kind.targets() {
                    match positions[target.0 as usize] {
                        // What only the other arm needs is released as this one starts.
                        Some(position) => dead_on_entry.extend(
                            self.live
                                .without(&live_in[target.0 as usize])
                                .into_iter()
                                .map(|reg| (position, reg)),
                        ),
                        None => {
                            self.live = loops.last().map_or(self.live.clone(), |(_, outer)| {
                                outer.clone().union(&self.live)
                            });
                            loops.push((target, self.live.clone()));
                            has_loops = true;
                        }
                    }
                }
                block.iter().rev().for_each(|inst| self.rewrite_backwards(inst, &mut output));
                (positions[label.0 as usize], live_in[label.0 as usize]) =
                    (Some(output.len() - 1), self.live.clone());
                loops.pop_if(|(header, _)| *header == label);
            }
            if !(is_first_time && has_loops) {
                break;
            }
        }
        dead_on_entry.sort_by_key(|&(position, _)| position);
        let mut insts = Vec::with_capacity(output.len() + dead_on_entry.len());
        for (position, inst) in output.into_iter().enumerate().rev() {
            insts.push(inst);
            insts.extend(
                std::iter::from_fn(|| dead_on_entry.pop_if(|dead| dead.0 == position))
                    .map(|(_, reg)| count(Kind::Release, reg)),
            );
        }
        insts
    }

    /// Adds to `output`, last first, `inst` with the counts around it.
    fn rewrite_backwards(&mut self, inst: &Inst, output: &mut Vec<Inst>) {
        let is_owned = |reg: &&Reg| self.holdings[reg.0 as usize] == Holding::Owned;
        let is_borrowed_first = matches!(inst.kind, Kind::Load { .. } | Kind::Select);
        let (mut after, mut before, mut last_uses) = (Vec::new(), Vec::new(), Regs::new());
        for &def in inst.defs.iter().filter(is_owned) {
            match (self.live.set(def, false), is_borrowed_first) {
                (true, true) => after.push(count(Kind::Retain, def)),
                (false, false) => after.push(count(Kind::Release, def)),
                _ => {}
            }
        }
        let (read, consumed) =
            inst.uses.split_at(inst.uses.len() - consumed(inst, self.helpers).len());
        let mut use_owner =
            |reg: Reg| owner(self.holdings, reg).filter(|&owner| !self.live.set(owner, true));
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
