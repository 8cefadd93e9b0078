//! Turning a branch whose arms are cheap into selects, which cannot be mispredicted.

use inlayer_value::scalar::Operator;

use crate::abi::Ty;
use crate::lir::{Function, Inst, Kind, Label, Operation};

/// The most instructions that may replace a branch, selects included.
/// It is also how many go away with it: the branch, and three labels and two jumps.
const MAX_INSTS: usize = 6;

type Insts = [Inst<Operation>];

pub(super) fn run(function: &mut Function<Operation>) {
    if function.labels.len() < 4 {
        return;
    }
    let mut jumps = vec![0_u32; function.labels.len()];
    for label in function.insts.iter().flat_map(|inst| inst.kind.targets()) {
        jumps[label.index()] += 1;
    }
    // The list is rewritten in place: what is finished lies below `end`.
    let mut end = 0;
    for position in 0..function.insts.len() {
        let inst = function.insts[position];
        // Selecting an object takes a count, and selecting a float takes a branch in Cranelift.
        let is_plain = |ty: Ty| !ty.is_counted() && !ty.scalar().is_float();
        if let Kind::Label(label) = inst.kind
            && jumps[label.index()] == 2
            && inst.defs().all(|def| is_plain(function.ty(def)))
            && let Some(diamond) = Diamond::before(function, end, label)
            && diamond.size() + inst.defs().len() <= MAX_INSTS
        {
            end = diamond.flatten(function, inst);
        } else {
            function.insts[end] = inst;
            end += 1;
        }
    }
    function.insts.truncate(end);
}

/// The positions of a branch, and of the jumps that end its two cheap arms.
#[derive(Clone, Copy)]
struct Diamond {
    branch: usize,
    jumps: [usize; 2],
}

impl Diamond {
    /// The one that the instructions below `end` end in, if its arms meet at `join`.
    fn before(function: &Function<Operation>, end: usize, join: Label) -> Option<Self> {
        let (second, otherwise) = last_arm(function, &function.insts[..end], join)?;
        let (first, then) = last_arm(function, &function.insts[..second], join)?;
        let branch = first.checked_sub(1)?;
        (function.insts[branch].kind == Kind::Branch(then) && otherwise == then.otherwise())
            .then_some(Self { branch, jumps: [second - 1, end - 1] })
    }

    /// The instructions in its arms.
    fn size(self) -> usize {
        self.jumps[1] - self.branch - 4
    }

    /// Puts both arms and the selects in its place, and gives where they end.
    fn flatten(self, function: &mut Function<Operation>, join: Inst<Operation>) -> usize {
        let condition = function.uses(&function.insts[self.branch])[0];
        let jumps = self.jumps.map(|position| function.insts[position]);
        let mut flat = function.insts[self.branch + 2..self.jumps[0]].to_vec();
        flat.extend(&function.insts[self.jumps[0] + 2..self.jumps[1]]);
        for (index, def) in join.defs().enumerate() {
            let [then, otherwise] = jumps.map(|jump| function.uses(&jump)[index]);
            let select = function.new_inst(Kind::Select, &[condition, then, otherwise]);
            flat.push(Inst { first_def: def.index() as u32, def_count: 1, ..select });
        }
        function.insts[self.branch..][..flat.len()].copy_from_slice(&flat);
        self.branch + flat.len()
    }
}

/// The position and label of the last block of `insts`, if it is cheap and jumps to `join`.
fn last_arm(function: &Function<Operation>, insts: &Insts, join: Label) -> Option<(usize, Label)> {
    let (_, body) = insts.split_last().filter(|(last, _)| last.kind == Kind::Jump(join))?;
    let cheap = body.iter().rev().take(MAX_INSTS).take_while(|inst| is_cheap(function, inst));
    let start = body.len().checked_sub(cheap.count() + 1)?;
    if let Kind::Label(label) = body[start].kind { Some((start, label)) } else { None }
}

fn is_cheap(function: &Function<Operation>, inst: &Inst<Operation>) -> bool {
    match inst.kind {
        Kind::Prim(prim) if prim.scalar.is_float() => {
            prim.operator.is_comparison()
                || matches!(prim.operator, Operator::Add | Operator::Sub | Operator::Mul)
        }
        Kind::Prim(prim) => !prim.may_raise(),
        Kind::Select | Kind::Retype => !function.ty(inst.def()).is_counted(),
        _ => false,
    }
}
