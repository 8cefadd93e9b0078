//! Subtyping, decided with an explicit stack because types nest thousands deep.

use super::{Style, Type, TypeKind, Types};

#[derive(Clone, Copy)]
enum Goal {
    Subtype(Type, Type),
    /// For invariant positions. Only a dialect's rule makes two different plain types the same.
    Same(Type, Type),
}

enum Verdict {
    Known(bool),
    All(Vec<Goal>),
    Any(Vec<Goal>),
}

impl Types {
    /// Whether a value of type `narrow` may flow into `wide`.
    #[inline]
    pub fn is_subtype(&self, narrow: Type, wide: Type) -> bool {
        narrow == wide || self.prove(Goal::Subtype(self.plain(narrow), self.plain(wide)), true)
    }

    /// As [`is_subtype`](Self::is_subtype), without the rules of dialects. Only this says that the
    /// values have compatible forms at run time.
    #[inline]
    pub fn is_strict_subtype(&self, narrow: Type, wide: Type) -> bool {
        narrow == wide || self.prove(Goal::Subtype(self.plain(narrow), self.plain(wide)), false)
    }

    /// Whether each of `narrow` may flow into its counterpart in `wide`.
    #[inline]
    pub fn are_subtypes(&self, narrow: &[Type], wide: &[Type]) -> bool {
        narrow.len() == wide.len() && narrow.iter().zip(wide).all(|(&a, &b)| self.is_subtype(a, b))
    }

    /// The narrowest type that holds both: the wider of the two, or else their union.
    pub fn join(&self, a: Type, b: Type) -> Type {
        match (a, b) {
            _ if self.is_subtype(b, a) => a,
            _ if self.is_subtype(a, b) => b,
            (Type::NONE, other) | (other, Type::NONE) => self.optional(other),
            _ => self.union(&[a, b]),
        }
    }

    fn prove(&self, mut goal: Goal, asks_dialects: bool) -> bool {
        // Each open question has the answer that settles it at once, and its remaining parts.
        let mut open: Vec<(bool, Vec<Goal>)> = Vec::new();
        loop {
            let mut answer = match self.examine(goal) {
                Verdict::Known(false) if asks_dialects => self.dialect_allows(goal),
                Verdict::Known(answer) => answer,
                Verdict::All(goals) => {
                    open.push((false, goals));
                    true
                }
                Verdict::Any(goals) => {
                    open.push((true, goals));
                    false
                }
            };
            goal = loop {
                let Some((decisive, remaining)) = open.last_mut() else { return answer };
                if answer != *decisive {
                    match remaining.pop() {
                        Some(next) => break next,
                        None => answer = !*decisive,
                    }
                }
                open.pop();
            };
        }
    }

    fn examine(&self, goal: Goal) -> Verdict {
        match goal {
            Goal::Subtype(a, b) | Goal::Same(a, b) if a == b => Verdict::Known(true),
            Goal::Subtype(narrow, wide) => self.examine_subtype(narrow, wide),
            Goal::Same(a, b) => self.examine_same(a, b),
        }
    }

    fn examine_subtype(&self, narrow: Type, wide: Type) -> Verdict {
        use TypeKind::*;
        let (a, b) = (self.parts(narrow), self.parts(wide));
        match (a.kind, b.kind) {
            _ if wide == Type::ANY => Verdict::Known(true),
            (Optional | Union, _) => {
                Verdict::All(self.members(narrow).map(|m| Goal::Subtype(m, wide)).collect())
            }
            (_, Optional | Union) if self.members(wide).any(|m| m == narrow) => {
                Verdict::Known(true)
            }
            (_, Optional | Union) => {
                Verdict::Any(self.members(wide).map(|m| Goal::Subtype(narrow, m)).collect())
            }
            (Tuple, Tuple) if b.style == Style::Plain || a.name == b.name => {
                pairwise(a.args, b.args, Goal::Subtype)
            }
            (SliceMut, Slice) => pairwise(a.args, b.args, Goal::Same),
            (Function, Singleton) => Verdict::Known(wide == Type::FUNCTION),
            (Function, Function) if a.style == b.style && a.args.len() == b.args.len() => {
                let params = self.signature(narrow).map_or(0, |signature| signature.0.len());
                let flow = |(index, (&a, &b))| {
                    if index < params { Goal::Subtype(b, a) } else { Goal::Subtype(a, b) }
                };
                Verdict::All(a.args.iter().zip(b.args).enumerate().map(flow).collect())
            }
            _ => self.examine_same(narrow, wide),
        }
    }

    fn examine_same(&self, first: Type, second: Type) -> Verdict {
        let (a, b) = (self.parts(first), self.parts(second));
        if (a.kind, a.style, a.name) != (b.kind, b.style, b.name) || a.kind == TypeKind::Singleton {
            return Verdict::Known(false);
        }
        pairwise(a.args, b.args, Goal::Same)
    }

    fn dialect_allows(&self, goal: Goal) -> bool {
        let allows = |narrow: Type, wide: Type| {
            (narrow.kind() == TypeKind::Named || wide.kind() == TypeKind::Named)
                && self.vocabulary().subtyping.iter().any(|rule| rule(self, narrow, wide))
        };
        match goal {
            Goal::Subtype(narrow, wide) => allows(narrow, wide),
            Goal::Same(a, b) => allows(a, b) && allows(b, a),
        }
    }
}

fn pairwise(a: &[Type], b: &[Type], goal: fn(Type, Type) -> Goal) -> Verdict {
    if a.len() != b.len() {
        return Verdict::Known(false);
    }
    Verdict::All(a.iter().zip(b).map(|(&a, &b)| goal(a, b)).collect())
}
