//! Turning a branch whose arms are cheap into selects, which cannot be mispredicted.

use inlayer_ir::eval::{Operator, Scalar};
use smallvec::smallvec;

use crate::lir::{Class, Function, Inst, Kind};

/// The most instructions that may replace a branch, selects included.
const MAX_INSTS: usize = 6;

pub(crate) fn form_selects(function: &mut Function) {
    let mut jumps = vec![0; function.labels];
    function
        .insts
        .iter()
        .flat_map(|inst| inst.kind.targets())
        .for_each(|label| jumps[label.0 as usize] += 1);
    for inst in std::mem::take(&mut function.insts) {
        // Selecting a float takes a branch on x86-64, and selecting an object takes a count.
        let is_plain = |&def| {
            matches!(
                function.info(def).class,
                Class::Scalar(Scalar::Bool | Scalar::Int | Scalar::I32)
            )
        };
        let is_join = matches!(inst.kind, Kind::Label(label) if jumps[label.0 as usize] == 2)
            && inst.defs.iter().all(is_plain);
        match is_join.then(|| flatten(&function.insts, &inst)).flatten() {
            Some((start, flat)) => drop(function.insts.splice(start.., flat)),
            None => function.insts.push(inst),
        }
    }
}

/// If `insts` end in a branch and two cheap arms that meet at `join`: where that starts, and what
/// replaces it all.
fn flatten(insts: &[Inst], join: &Inst) -> Option<(usize, Vec<Inst>)> {
    let (rest, otherwise, otherwise_jump) = last_arm(insts)?;
    let (rest, then, then_jump) = last_arm(rest)?;
    let (branch, Kind::Label(end)) = (rest.last()?, join.kind) else { return None };
    let labels = branch.kind.targets().map(Kind::Label);
    let is_diamond = labels.eq([then[0].kind, otherwise[0].kind])
        && [then_jump.kind, otherwise_jump.kind] == [Kind::Jump(end); 2];
    let select = |index: usize| {
        let uses = smallvec![branch.uses[0], then_jump.uses[index], otherwise_jump.uses[index]];
        Inst { kind: Kind::Select, site: 0, uses, defs: smallvec![join.defs[index]] }
    };
    (is_diamond && then.len() + otherwise.len() - 2 + join.defs.len() <= MAX_INSTS).then(|| {
        (
            rest.len() - 1,
            then[1..]
                .iter()
                .chain(&otherwise[1..])
                .cloned()
                .chain((0..join.defs.len()).map(select))
                .collect(),
        )
    })
}

/// What comes before the last block, that block without its end, and its end.
fn last_arm(insts: &[Inst]) -> Option<(&[Inst], &[Inst], &Inst)> {
    let (end, insts) = insts.split_last()?;
    let cheap = insts.iter().rev().take(MAX_INSTS).take_while(|inst| is_cheap(inst)).count();
    let (rest, arm) = insts.split_at(insts.len().checked_sub(cheap + 1)?);
    matches!(arm[0].kind, Kind::Label(_)).then_some((rest, arm, end))
}

fn is_cheap(inst: &Inst) -> bool {
    match inst.kind {
        Kind::Prim(prim) => {
            !prim.divides()
                && (!prim.scalar.is_float()
                    || prim.operator.is_comparison()
                    || matches!(prim.operator, Operator::Add | Operator::Sub | Operator::Mul))
        }
        kind => kind == Kind::Select,
    }
}
