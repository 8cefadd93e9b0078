//! What each access to an object's elements needs: where its length and address are read, and
//! whether its index is checked.
//!
//! Cranelift takes any store to change any length. We know that only a push moves elements, that it
//! moves only those of its own slot, and which instructions can shorten a list.

use inlayer_ir::eval::{Operator, Scalar};
use rustc_hash::FxHashMap;

use super::flow::Flow;
use crate::lir::{Function, Inst, Kind, Lowered, Reg};
use crate::runtime::Slot;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Check {
    #[default]
    None,
    Bounds,
    /// A negative index counts from the end.
    Wrapping,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Access {
    /// Accesses with one number share one read of the length and the address.
    pub(super) header: usize,
    pub(super) check: Check,
}

/// Both maps go by the position of an instruction.
#[derive(Default)]
pub(super) struct Plan {
    pub(super) accesses: FxHashMap<usize, Access>,
    /// The headers to read before the jump into a loop.
    pub(super) hoisted: FxHashMap<usize, Vec<(Reg, usize)>>,
    pub(super) headers: usize,
}

/// A bit for each slot whose lists may move, and one for lists getting shorter.
type Changes = u8;
const SHORTENS: usize = 7;

fn bit(slot: Slot) -> usize {
    match slot {
        Slot::Scalar(scalar) => scalar as usize,
        Slot::Object => Scalar::ALL.len(),
        Slot::Pair => Scalar::ALL.len() + 1,
    }
}

fn changes(inst: &Inst, lowered: &Lowered) -> Changes {
    match inst.kind {
        Kind::Push(slot) => 1 << bit(slot),
        Kind::Shorten(slot) => 1 << bit(slot) | 1 << SHORTENS,
        Kind::Helper(helper) if !lowered.helpers[helper as usize].may_change_lists() => 0,
        Kind::Helper(_) | Kind::Call(_) | Kind::CallIndirect => !0,
        _ => 0,
    }
}

#[derive(Clone, Copy, Default)]
struct Point {
    block: usize,
    position: usize,
}

struct OpenLoop {
    entry: Point,
    last_block: usize,
    changes: Changes,
}

struct Planner<'a> {
    function: &'a Function,
    flow: &'a Flow,
    plan: Plan,
    here: Point,
    loops: Vec<OpenLoop>,
    /// For each kind of change, the last position at which one may have happened.
    changed_at: [usize; 8],
    defined_at: Vec<usize>,
    is_natural: Vec<bool>,
    headers: FxHashMap<(Reg, usize), (usize, Point)>,
    /// The object that each length is of, and where it was that.
    lengths: FxHashMap<Reg, (Reg, Point)>,
    /// Where an index was found in range. All constants share one entry, which has the largest.
    checked: FxHashMap<(Reg, Option<Reg>), (u64, Point)>,
}

impl Plan {
    pub(super) fn new(function: &Function, flow: &Flow, lowered: &Lowered) -> Self {
        if !function.insts.iter().any(|inst| {
            matches!(inst.kind, Kind::Length(_) | Kind::Load { .. } | Kind::Store { .. })
        }) {
            return Self::default();
        }

        let loop_changes = changes_of_loops(function, flow, lowered);
        let is_natural = function
            .regs
            .iter()
            .map(|reg| reg.counts_to.is_some() || reg.constant.is_some_and(|bits| bits as i64 >= 0))
            .collect();
        let (plan, here, loops, changed_at, headers, lengths, checked) = Default::default();
        let defined_at = vec![0; function.regs.len()];
        let mut planner = Planner {
            function,
            flow,
            plan,
            here,
            loops,
            changed_at,
            defined_at,
            is_natural,
            headers,
            lengths,
            checked,
        };
        for (block, insts) in function.blocks().enumerate() {
            while planner.loops.pop_if(|open| open.last_block < block).is_some() {}
            if let Some(last_block) = flow.loop_ends[block] {
                let entry = Point { block: block - 1, position: planner.here.position - 1 };
                planner.loops.push(OpenLoop { entry, last_block, changes: loop_changes[block] });
                planner.note(loop_changes[block]);
            }
            planner.here.block = block;
            for inst in insts {
                planner.visit(inst);
                planner.note(changes(inst, lowered));
                planner.here.position += 1;
            }
        }
        planner.plan
    }
}

/// For each block that starts a loop, what the whole loop may change.
fn changes_of_loops(function: &Function, flow: &Flow, lowered: &Lowered) -> Vec<Changes> {
    let (mut all, mut open) = (vec![0; flow.loop_ends.len()], vec![0]);
    for (block, insts) in function.blocks().enumerate() {
        open.extend(flow.loop_ends[block].map(|_| block));
        all[open[open.len() - 1]] |= insts.iter().fold(0, |all, inst| all | changes(inst, lowered));
        while let Some(header) = open.pop_if(|header| flow.loop_ends[*header] == Some(block)) {
            all[open[open.len() - 1]] |= all[header];
        }
    }
    all
}

impl Planner<'_> {
    fn note(&mut self, changes: Changes) {
        (0..8)
            .filter(|bit| changes >> bit & 1 == 1)
            .for_each(|bit| self.changed_at[bit] = self.here.position);
    }

    /// Whether what was true at `point` still is, if only the change `bit` can end it.
    fn holds(&self, point: Point, bit: usize) -> bool {
        self.changed_at[bit] <= point.position && self.flow.dominates(point.block, self.here.block)
    }

    fn visit(&mut self, inst: &Inst) {
        inst.defs.iter().for_each(|def| self.defined_at[def.0 as usize] = self.here.position);
        let is_natural = |reg: &Reg| self.is_natural[reg.0 as usize];
        let (slot, check) = match inst.kind {
            Kind::Load { slot, wraps, .. } | Kind::Store { slot, wraps } => {
                (slot, self.check(inst.uses[0], inst.uses[1], wraps))
            }
            Kind::Length(slot) => {
                self.lengths.insert(inst.defs[0], (inst.uses[0], self.here));
                self.is_natural[inst.defs[0].0 as usize] = true;
                (slot, Check::None)
            }
            Kind::Prim(prim) if prim.scalar == Scalar::Int => {
                self.is_natural[inst.defs[0].0 as usize] = match prim.operator {
                    Operator::And | Operator::Max => inst.uses.iter().any(is_natural),
                    Operator::FloorMod => is_natural(&inst.uses[1]),
                    Operator::Shr | Operator::Rem => is_natural(&inst.uses[0]),
                    _ => false,
                };
                return;
            }
            _ => return,
        };
        let header = self.header(inst.uses[0], bit(slot));
        self.plan.accesses.insert(self.here.position, Access { header, check });
    }

    fn header(&mut self, object: Reg, bit: usize) -> usize {
        if let Some(&(header, _)) =
            self.headers.get(&(object, bit)).filter(|known| self.holds(known.1, bit))
        {
            return header;
        }
        let varies = |open: &OpenLoop| {
            open.changes >> bit & 1 == 1 || open.entry.position < self.defined_at[object.0 as usize]
        };
        let (header, entry) = (
            self.plan.headers,
            self.loops.get(self.loops.partition_point(varies)).map(|open| open.entry),
        );
        self.plan.headers += 1;
        if let Some(entry) = entry {
            self.plan.hoisted.entry(entry.position).or_default().push((object, header));
        }
        self.headers.insert((object, bit), (header, entry.unwrap_or(self.here)));
        header
    }

    fn check(&mut self, object: Reg, index: Reg, wraps: bool) -> Check {
        let info = self.function.info(index);
        let is_counter = info
            .counts_to
            .and_then(|limit| self.lengths.get(&limit))
            .is_some_and(|&(of, point)| of == object && self.holds(point, SHORTENS));
        let (key, size) =
            ((object, info.constant.is_none().then_some(index)), info.constant.unwrap_or(0));
        if is_counter
            || self
                .checked
                .get(&key)
                .is_some_and(|&(largest, point)| size <= largest && self.holds(point, SHORTENS))
        {
            return Check::None;
        } else if wraps && !self.is_natural[index.0 as usize] {
            return Check::Wrapping;
        }
        self.checked.insert(key, (size, self.here));
        Check::Bounds
    }
}
