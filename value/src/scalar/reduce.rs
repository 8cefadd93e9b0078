//! Partial evaluation of a formula. A part that may raise is never dropped or moved.

use super::{Bits, Formula, Prim, Shortcut};

impl Formula {
    /// A formula with the same results and errors, wherever the operands are as `known` says.
    pub fn reduced(&self, known: &impl Fn(usize) -> Option<Bits>) -> Self {
        match self {
            &Self::Operand(index, scalar) => known(index)
                .map_or(Self::Operand(index, scalar), |bits| Self::Constant(bits, scalar)),
            Self::Constant(..) => self.clone(),
            Self::Apply(prim, parts) => {
                apply(*prim, parts.iter().map(|part| part.reduced(known)).collect())
            }
            Self::Select(parts) => select(parts.each_ref().map(|part| part.reduced(known))),
            Self::Require(message, parts) => {
                let [condition, then] = parts.each_ref().map(|part| part.reduced(known));
                if condition.as_bits() == Some(1) { then } else { condition.require(message, then) }
            }
        }
    }

    fn as_bits(&self) -> Option<Bits> {
        if let Self::Constant(bits, _) = self { Some(*bits) } else { None }
    }
}

fn apply(prim: Prim, mut parts: Vec<Formula>) -> Formula {
    let known = [0, 1, 2].map(|index| parts.get(index).map_or(Some(0), Formula::as_bits));
    let shortcut = match (known, &parts[..]) {
        ([Some(a), Some(b), Some(c)], _) => prim.eval(&[a, b, c]).ok().map(Shortcut::Constant),
        (_, [first, second]) if first == second => prim.shortcut_for_equal_operands(),
        ([a, b, _], [_, _]) => prim.shortcut([a, b]).or_else(|| {
            let index = prim.quiet_identity_operand([a, b])?;
            let is_quiet = matches!(parts[index], Formula::Apply(source, _) if source.is_quiet());
            is_quiet.then_some(Shortcut::Operand(index))
        }),
        _ => None,
    };
    match shortcut {
        // The other operand is a constant, or the same as this one.
        Some(Shortcut::Operand(index)) => parts.swap_remove(index),
        Some(Shortcut::Constant(bits)) if !parts.iter().any(Formula::may_raise) => {
            Formula::Constant(bits, prim.result())
        }
        Some(Shortcut::Cheaper(operator, bits)) => {
            parts.swap_remove(0).binary(operator, Formula::Constant(bits, prim.scalar))
        }
        Some(Shortcut::Constant(_)) | None => Formula::Apply(prim, parts),
    }
}

fn select([condition, then, otherwise]: [Formula; 3]) -> Formula {
    match condition.as_bits() {
        Some(1) if !otherwise.may_raise() => then,
        Some(0) if !then.may_raise() => otherwise,
        _ if then == otherwise && !condition.may_raise() => then,
        _ => condition.select(then, otherwise),
    }
}
