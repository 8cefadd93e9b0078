//! Placing retains and releases, from liveness.
//!
//! A register *owns* a count, which is released after its last use on each path or passed on by a
//! use that *consumes* it; or it *borrows* from something that outlives it. Parameters and
//! constants borrow. So does an element, from its container, if that never changes or if no list
//! loses one while the function runs.
//!
//! Each site notes the owners that are live there, and the runtime releases those if the run stops.
//! An edge on which many die at once is treated alike. The notes share their structure, so all of
//! this is about as large as the function.

use std::ops::ControlFlow;

use smallvec::SmallVec;

use crate::abi::{OwnerSet, Site};
use crate::lir::{Container, Inst, Kind, Label, Lowered, Operation, Reg, Regs};

/// The most releases that an edge has instructions for.
const RELEASES_ON_AN_EDGE: usize = 8;

#[derive(Clone, Copy, PartialEq)]
enum Holding {
    /// Not an object, or a constant one.
    Uncounted,
    /// With its number among the owners.
    Owned(u32),
    /// The very object of this owner under another type, so it can pass the count on.
    Renamed(u32),
    /// Valid while this owner is live, or, without one, throughout.
    Borrowed(Option<u32>),
}

impl Holding {
    /// The owner that must be live for the register to be valid.
    fn owner(self) -> Option<u32> {
        match self {
            Self::Uncounted => None,
            Self::Owned(owner) | Self::Renamed(owner) => Some(owner),
            Self::Borrowed(owner) => owner,
        }
    }
}

pub(super) fn run(lowered: &mut Lowered) {
    if !lowered.function.types.iter().any(|ty| ty.is_counted()) {
        return;
    }
    let holdings = assign_holdings(lowered);
    let insts = std::mem::take(&mut lowered.function.insts);
    let none = OwnerSet::new(lowered.owners.len());
    let mut counter = Counter {
        live_in: vec![none.clone(); lowered.function.labels.len()],
        live: none,
        holdings,
        sites: Vec::new(),
        output: Vec::with_capacity(insts.len()),
        dying_on_entry: Vec::new(),
        lowered,
    };
    // The first time finds what each loop's header needs, and the second keeps that live all round.
    if counter.go_backwards(&insts) {
        counter.go_backwards(&insts);
    }
    counter.finish();
}

fn assign_holdings(lowered: &mut Lowered) -> Vec<Holding> {
    let function = &lowered.function;
    let keeps_elements = !function.insts.iter().any(|inst| match inst.kind {
        Kind::Op(Operation::Store(access)) => access.storage.is_counted(),
        Kind::Op(Operation::Shorten(storage)) => storage.is_counted(),
        Kind::Op(operation) => lowered.changes_inside(operation).drops,
        _ => false,
    });
    let mut holdings = vec![Holding::Uncounted; function.types.len()];
    for inst in &function.insts {
        for def in inst.defs().filter(|&def| function.ty(def).is_counted()) {
            let source = function.uses(inst).first().map(|&source| holding_of(&holdings, source));
            let from_source = Holding::Borrowed(source.and_then(Holding::owner));
            holdings[def.index()] = match inst.kind {
                Kind::Label(Label::ENTRY) => Holding::Borrowed(None),
                Kind::Retype if source == Some(Holding::Uncounted) => Holding::Uncounted,
                Kind::Retype
                    if let Some(Holding::Owned(owner) | Holding::Renamed(owner)) = source =>
                {
                    Holding::Renamed(owner)
                }
                Kind::Retype | Kind::Op(Operation::Owner) => from_source,
                Kind::Op(Operation::Load(access))
                    if keeps_elements || access.container == Container::Fixed =>
                {
                    from_source
                }
                _ => {
                    lowered.owners.push(def);
                    Holding::Owned(lowered.owners.len() as u32 - 1)
                }
            };
        }
    }
    holdings
}

fn holding_of(holdings: &[Holding], reg: Reg) -> Holding {
    if reg.is_constant() { Holding::Uncounted } else { holdings[reg.index()] }
}

struct Counter<'a> {
    lowered: &'a mut Lowered,
    holdings: Vec<Holding>,
    live: OwnerSet,
    live_in: Vec<OwnerSet>,
    /// One for each instruction that can fail.
    sites: Vec<Site>,
    /// Last first.
    output: Vec<Inst<Operation>>,
    /// For the label at a position of the output: what is live before the branch to it.
    dying_on_entry: Vec<(usize, Label, OwnerSet)>,
}

impl Counter<'_> {
    /// Tells whether there is a loop, and anything to keep live in it.
    fn go_backwards(&mut self, insts: &[Inst<Operation>]) -> bool {
        let mut positions = vec![None; self.live_in.len()];
        let mut loops: Vec<(Label, OwnerSet)> = Vec::new();
        let mut has_loops = false;
        self.output.clear();
        self.sites.clear();
        self.dying_on_entry.clear();
        for inst in insts.iter().rev() {
            if inst.kind.ends_block() {
                let none = OwnerSet::new(self.lowered.owners.len());
                let targets = inst.kind.targets().map(|target| &self.live_in[target.index()]);
                self.live = targets.fold(none, |all, target| all.union(target));
            }
            for target in inst.kind.targets() {
                match (positions[target.index()], inst.kind) {
                    // What only the other arm needs is released as this one starts.
                    (Some(position), Kind::Branch(_)) => {
                        self.dying_on_entry.push((position, target, self.live.clone()));
                    }
                    (Some(_), _) => {}
                    (None, _) => {
                        if let Some((_, outer)) = loops.last() {
                            self.live = outer.union(&self.live);
                        }
                        loops.push((target, self.live.clone()));
                        has_loops = true;
                    }
                }
            }
            self.rewrite(*inst);
            if let Kind::Label(label) = inst.kind {
                positions[label.index()] = Some(self.output.len() - 1);
                self.live_in[label.index()] = self.live.clone();
                loops.pop_if(|(header, _)| *header == label);
            }
        }
        has_loops && !self.lowered.owners.is_empty()
    }

    /// How many of the operands of `inst`, from the first on, it does not consume.
    fn read_count(&self, inst: &Inst<Operation>) -> usize {
        match inst.kind {
            Kind::Op(Operation::Helper(helper))
                if self.lowered.tables.helpers[helper as usize].consumes() =>
            {
                0
            }
            Kind::Jump(_) | Kind::Return => 0,
            Kind::Op(Operation::Push(_)) => 1,
            Kind::Op(Operation::Store(_)) => 3,
            _ => inst.use_range().len(),
        }
    }

    fn count(&mut self, operation: Operation, reg: Reg) -> Inst<Operation> {
        self.lowered.function.new_inst(Kind::Op(operation), &[reg])
    }

    /// Adds to the output, last first, `inst` with the counts around it.
    fn rewrite(&mut self, mut inst: Inst<Operation>) {
        let gives_no_count = matches!(inst.kind, Kind::Op(Operation::Load(_)) | Kind::Select);
        let mut after = SmallVec::<[(Operation, Reg); 4]>::new();
        for def in inst.defs() {
            let Holding::Owned(owner) = self.holdings[def.index()] else { continue };
            match (self.live.set(owner, false), gives_no_count) {
                (true, true) => after.push((Operation::Retain, def)),
                (false, false) => after.push((Operation::Release, def)),
                _ => {}
            }
        }
        let mut before = SmallVec::<[(Operation, Reg); 4]>::new();
        let (mut last_uses, mut moved) = (Regs::new(), SmallVec::<[u32; 4]>::new());
        let read_count = self.read_count(&inst);
        for (index, &reg) in self.lowered.function.uses(&inst).iter().enumerate() {
            let holding = holding_of(&self.holdings, reg);
            let dying = holding.owner().filter(|&owner| !self.live.set(owner, true));
            let is_consumed = index >= read_count && holding != Holding::Uncounted;
            match dying {
                Some(owner) if is_consumed && !matches!(holding, Holding::Borrowed(_)) => {
                    moved.push(owner)
                }
                _ => {
                    before.extend(is_consumed.then_some((Operation::Retain, reg)));
                    last_uses.extend(dying.map(|owner| self.lowered.owners[owner as usize]));
                }
            }
        }
        if inst.kind.may_fail() {
            // What an instruction consumes, it releases itself if it fails.
            let mut held = self.live.clone();
            moved.into_iter().for_each(|owner| _ = held.set(owner, false));
            self.sites.push(Site { held, ..self.lowered.tables.sites[inst.site as usize] });
            inst.site = self.sites.len() as u32 - 1;
        }
        // Nothing can follow a jump, and what it passes on has been retained by then.
        let releases = if inst.kind.ends_block() { &mut before } else { &mut after };
        releases.extend(last_uses.into_iter().map(|reg| (Operation::Release, reg)));
        for (operation, reg) in after.into_iter().rev() {
            let count = self.count(operation, reg);
            self.output.push(count);
        }
        self.output.push(inst);
        for (operation, reg) in before.into_iter().rev() {
            let count = self.count(operation, reg);
            self.output.push(count);
        }
    }

    fn finish(mut self) {
        self.dying_on_entry.sort_by_key(|&(position, ..)| position);
        let mut insts = Vec::with_capacity(self.output.len() + self.dying_on_entry.len());
        for (position, inst) in std::mem::take(&mut self.output).into_iter().enumerate().rev() {
            insts.push(inst);
            if let Some((_, label, before)) = self.dying_on_entry.pop_if(|edge| edge.0 == position)
            {
                self.release_on_edge([before, self.live_in[label.index()].clone()], &mut insts);
            }
        }
        self.lowered.function.insts = insts;
        self.lowered.tables.sites = self.sites;
    }

    fn release_on_edge(
        &mut self,
        [before, after]: [OwnerSet; 2],
        insts: &mut Vec<Inst<Operation>>,
    ) {
        let mut dying = Regs::new();
        let search = before.each_not_in(&after, |owner| {
            dying.push(self.lowered.owners[owner as usize]);
            if dying.len() > RELEASES_ON_AN_EDGE {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        });
        if search.is_continue() {
            insts.extend(dying.into_iter().map(|reg| self.count(Operation::Release, reg)));
        } else {
            let cleanup = self.lowered.tables.cleanups.len() as u32;
            self.lowered.tables.cleanups.push([before, after]);
            insts.push(
                self.lowered.function.new_inst(Kind::Op(Operation::ReleaseAll(cleanup)), &[]),
            );
        }
    }
}
