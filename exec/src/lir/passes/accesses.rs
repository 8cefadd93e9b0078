//! Planning the accesses to elements: reading an object's length and address once, ahead of any
//! loop that leaves them alone, and dropping the checks of indices that are known to be in range.
//!
//! A back end would take any store to change any length. We know that only a push moves elements,
//! that it moves only those of its own storage, and which instructions can shorten a list.

use inlayer_value::scalar::{Operator, Prim, Scalar};
use rustc_hash::FxHashMap;

use crate::abi::Storage;
use crate::lir::dominators::Dominators;
use crate::lir::{Access, Container, Function, Inst, Kind, Label, Lowered, Operation, Reg};

/// A set of kinds of change: one for each storage whose lists may move, and two more.
type Changes = u32;
/// A list may get shorter.
const SHORTENS: usize = Storage::COUNT;
/// The change that ends what is true of an object that never changes.
const NEVER: usize = SHORTENS + 1;
const _: () = assert!(NEVER < Changes::BITS as usize);

fn changes(lowered: &Lowered, kind: Kind<Operation>) -> Changes {
    match kind {
        Kind::Op(Operation::Reserve(storage) | Operation::Push(storage)) => 1 << storage.index(),
        Kind::Op(Operation::Shorten(storage)) => 1 << storage.index() | 1 << SHORTENS,
        Kind::Op(operation) if lowered.changes_inside(operation).resizes => (1 << NEVER) - 1,
        _ => 0,
    }
}

/// The changes that end what is known of an object's header, and of an index into it.
fn ended_by(access: Access) -> [usize; 2] {
    match access.container {
        Container::List => [access.storage.index(), SHORTENS],
        Container::Fixed | Container::Slice => [NEVER; 2],
    }
}

#[derive(Clone, Copy)]
struct Point {
    block: Label,
    position: usize,
}

#[derive(Clone, Copy)]
struct Loop {
    /// The jump into it.
    entry: Point,
    /// The position of the jump back.
    end: usize,
    changes: Changes,
}

/// What is known of an integer.
#[derive(Clone, Copy, Default)]
struct Range {
    is_natural: bool,
    /// A register that it is less than.
    below: Option<Reg>,
}

/// A register that holds the length of `object`, as it was at `point`.
#[derive(Clone, Copy)]
struct Length {
    object: Reg,
    point: Point,
    shortened_by: usize,
}

struct Planner {
    here: Point,
    dominators: Dominators,
    open_loops: Vec<Loop>,
    /// For each kind of change, the last position at which one may have happened.
    changed_at: [usize; NEVER + 1],
    defined_at: Vec<usize>,
    ranges: Vec<Range>,
    /// The register to use in place of each.
    replacements: Vec<Reg>,
    /// The latest read of each object's length (`true`) or address.
    headers: FxHashMap<(Reg, Access, bool), (Reg, Point)>,
    lengths: FxHashMap<Reg, Length>,
    /// Where an index was found in range of an object, or of a slice's length. All constants share
    /// one entry, which has the largest.
    checked: FxHashMap<(Reg, Option<Reg>), (u64, Point)>,
    /// The instructions to put before the one at each position.
    hoisted: Vec<(usize, Inst<Operation>)>,
}

pub(super) fn run(lowered: &mut Lowered) {
    let is_access = |inst: &Inst<Operation>| {
        matches!(
            inst.kind,
            Kind::Op(Operation::Check | Operation::Length(_) | Operation::Elements(_))
        )
    };
    if !lowered.function.insts.iter().any(is_access) {
        return;
    }
    let loops = find_loops(lowered);
    let mut planner = Planner::new(lowered);
    let mut kept = Vec::with_capacity(lowered.function.insts.len());
    for position in 0..lowered.function.insts.len() {
        let mut inst = lowered.function.insts[position];
        if let Kind::Label(label) = inst.kind {
            planner.enter(&lowered.function, label, loops[label.index()]);
        }
        planner.here.position = position;
        if planner.visit(&mut lowered.function, &mut inst) {
            kept.push((position, inst));
        }
        planner.note(changes(lowered, inst.kind));
    }
    planner.hoisted.sort_by_key(|&(position, _)| position);
    let mut hoisted = planner.hoisted.into_iter().peekable();
    let insts = &mut lowered.function.insts;
    insts.clear();
    for (position, inst) in kept {
        while let Some((_, moved)) = hoisted.next_if(|&(before, _)| before == position) {
            insts.push(moved);
        }
        insts.push(inst);
    }
}

/// For each label that starts a loop: where that ends, and what the whole loop may change.
fn find_loops(lowered: &Lowered) -> Vec<Option<(usize, Changes)>> {
    let function = &lowered.function;
    let mut loops = vec![None; function.labels.len()];
    let mut is_passed = vec![false; function.labels.len()];
    // Backwards, so that a loop is met at its jump back. The first entry is the whole function.
    let mut open: Vec<(Label, usize, Changes)> = vec![(Label::ENTRY, 0, 0)];
    for (position, inst) in function.insts.iter().enumerate().skip(1).rev() {
        let mut own = changes(lowered, inst.kind);
        match inst.kind {
            Kind::Jump(header) if !is_passed[header.index()] => open.push((header, position, 0)),
            Kind::Label(label) => {
                is_passed[label.index()] = true;
                if let Some((_, end, inside)) = open.pop_if(|innermost| innermost.0 == label) {
                    loops[label.index()] = Some((end, inside));
                    own = inside;
                }
            }
            _ => {}
        }
        if let Some((.., around)) = open.last_mut() {
            *around |= own;
        }
    }
    loops
}

impl Planner {
    fn new(lowered: &Lowered) -> Self {
        let count = lowered.function.types.len();
        let mut ranges = vec![Range::default(); count];
        for &[counter, limit] in &lowered.counters {
            ranges[counter.index()] = Range { is_natural: true, below: Some(limit) };
        }
        Self {
            here: Point { block: Label::ENTRY, position: 0 },
            dominators: Dominators::new(&lowered.function),
            open_loops: Vec::new(),
            changed_at: [0; _],
            defined_at: vec![0; count],
            ranges,
            replacements: (0..count).map(Reg::variable).collect(),
            headers: FxHashMap::default(),
            lengths: FxHashMap::default(),
            checked: FxHashMap::default(),
            hoisted: Vec::new(),
        }
    }

    fn enter(
        &mut self,
        function: &Function<Operation>,
        label: Label,
        starts: Option<(usize, Changes)>,
    ) {
        while self.open_loops.pop_if(|open| open.end <= self.here.position).is_some() {}
        if let Some((end, changes)) = starts {
            self.open_loops.push(Loop { entry: self.here, end, changes });
            self.here.position += 1;
            self.note(changes);
        }
        self.dominators.enter(function, label);
        self.here.block = label;
    }

    fn note(&mut self, mut changes: Changes) {
        while changes != 0 {
            self.changed_at[changes.trailing_zeros() as usize] = self.here.position;
            changes &= changes - 1;
        }
    }

    /// Whether what was true at `point` still is, if only this kind of `change` can end it.
    fn holds(&self, point: Point, change: usize) -> bool {
        self.changed_at[change] <= point.position && self.dominators.contains(point.block)
    }

    fn replaced(&self, reg: Reg) -> Reg {
        if reg.is_constant() { reg } else { self.replacements[reg.index()] }
    }

    fn range(&self, function: &Function<Operation>, reg: Reg) -> Range {
        if reg.is_constant() {
            let is_natural = function.bits(reg).is_some_and(|bits| bits.cast_signed() >= 0);
            return Range { is_natural, below: None };
        }
        self.ranges[reg.index()]
    }

    /// Tells whether `inst` stays where it is.
    fn visit(&mut self, function: &mut Function<Operation>, inst: &mut Inst<Operation>) -> bool {
        for operand in &mut function.operands[inst.use_range()] {
            *operand = self.replaced(*operand);
        }
        inst.defs().for_each(|def| self.defined_at[def.index()] = self.here.position);
        match (inst.kind, function.uses(inst)) {
            (Kind::Op(Operation::Length(access)), &[object]) => {
                self.header(inst, object, access, true)
            }
            (Kind::Op(Operation::Elements(access)), &[object]) => {
                self.header(inst, object, access, false)
            }
            (Kind::Op(Operation::Wrap), &[index, length])
                if self.range(function, index).is_natural =>
            {
                self.replacements[inst.def().index()] = index;
                (inst.kind, inst.def_count) = (Kind::Op(Operation::Check), 0);
                self.needs_check(function, index, length)
            }
            (Kind::Op(Operation::Check), &[index, length]) => {
                self.needs_check(function, index, length)
            }
            (Kind::Prim(Prim { operator, scalar: Scalar::Int }), operands) => {
                let is_natural = |index: usize| self.range(function, operands[index]).is_natural;
                self.ranges[inst.def().index()].is_natural = match operator {
                    Operator::And | Operator::Max => is_natural(0) || is_natural(1),
                    Operator::FloorMod => is_natural(1),
                    Operator::Shr | Operator::Rem => is_natural(0),
                    _ => false,
                };
                true
            }
            _ => true,
        }
    }

    fn header(
        &mut self,
        inst: &Inst<Operation>,
        object: Reg,
        access: Access,
        is_length: bool,
    ) -> bool {
        let [moved_by, shortened_by] = ended_by(access);
        let key = (object, access, is_length);
        if let Some(&(known, _)) =
            self.headers.get(&key).filter(|known| self.holds(known.1, moved_by))
        {
            self.replacements[inst.def().index()] = known;
            return false;
        }
        let defined_at = if object.is_constant() { 0 } else { self.defined_at[object.index()] };
        let varies =
            |open: &Loop| open.changes >> moved_by & 1 == 1 || open.entry.position < defined_at;
        let outermost = self.open_loops.get(self.open_loops.partition_point(varies));
        let point = outermost.map_or(self.here, |open| open.entry);
        self.hoisted.extend(outermost.map(|_| (point.position, *inst)));
        self.headers.insert(key, (inst.def(), point));
        if is_length {
            self.lengths.insert(inst.def(), Length { object, point, shortened_by });
            self.ranges[inst.def().index()].is_natural = true;
        }
        outermost.is_none()
    }

    fn needs_check(&mut self, function: &Function<Operation>, index: Reg, length: Reg) -> bool {
        // A list that has only grown since still has what it had.
        let (sequence, ended_by) =
            self.lengths.get(&length).map_or((length, NEVER), |of| (of.object, of.shortened_by));
        let is_within = |limit: Reg| {
            let earlier = self.lengths.get(&limit).filter(|of| of.object == sequence);
            limit == length || earlier.is_some_and(|of| self.holds(of.point, ended_by))
        };
        if self.range(function, index).below.is_some_and(|limit| is_within(self.replaced(limit))) {
            return false;
        }
        let constant = function.bits(index);
        let (key, size) = ((sequence, constant.is_none().then_some(index)), constant.unwrap_or(0));
        let earlier = self.checked.get(&key).filter(|&&(largest, _)| size <= largest);
        if earlier.is_some_and(|&(_, point)| self.holds(point, ended_by)) {
            return false;
        }
        self.checked.insert(key, (size, self.here));
        true
    }
}
