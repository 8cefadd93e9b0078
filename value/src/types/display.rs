//! Types as text.

use std::fmt;

use super::{Style, Type, TypeKind, Types};

enum Piece<'a> {
    Text(&'a str),
    Type(Type),
}

impl Types {
    /// `ty` as IR text spells it.
    pub fn display(&self, ty: Type) -> impl fmt::Display {
        fmt::from_fn(move |f| {
            let mut pending = vec![Piece::Type(ty)];
            while let Some(piece) = pending.pop() {
                match piece {
                    Piece::Text(text) => f.write_str(text)?,
                    Piece::Type(ty) => {
                        let start = pending.len();
                        self.spell(ty, &mut pending);
                        pending[start..].reverse();
                    }
                }
            }
            Ok(())
        })
    }

    /// `(a, b, c)`, for messages. A long list is cut short.
    pub fn display_list(&self, types: &[Type]) -> String {
        const SHOWN: usize = 24;
        let shown: Vec<_> =
            types.iter().take(SHOWN).map(|&ty| self.display(ty).to_string()).collect();
        format!("({}{})", shown.join(", "), if types.len() > SHOWN { ", ..." } else { "" })
    }

    fn spell<'a>(&'a self, ty: Type, out: &mut Vec<Piece<'a>>) {
        let parts = self.parts(ty);
        let list = |out: &mut Vec<Piece<'a>>, args: &[Type]| {
            let mut fields = self.fields(ty);
            for (index, &arg) in args.iter().enumerate() {
                out.extend((index > 0).then_some(Piece::Text(", ")));
                if let Some(field) = fields.as_mut().and_then(Iterator::next) {
                    out.extend([Piece::Text(field), Piece::Text(" : ")]);
                }
                out.push(Piece::Type(arg));
            }
        };
        let (name, open, close) = match (parts.kind, parts.style) {
            (TypeKind::List, _) => ("", "", "[]"),
            (TypeKind::Optional, _) => ("", "", "?"),
            (TypeKind::Tuple, Style::Record) => ("NamedTuple", "(", ")"),
            (TypeKind::Tuple, _) => ("", "(", ")"),
            (TypeKind::Union, _) => ("Union", "(", ")"),
            (TypeKind::Slice, _) => ("Slice", "(", ")"),
            (TypeKind::SliceMut, _) => ("SliceMut", "(", ")"),
            (TypeKind::Named, Style::Brackets) => (parts.name, "[", "]"),
            (TypeKind::Named, _) if !parts.args.is_empty() => (parts.name, "(", ")"),
            (TypeKind::Function, Style::Params(count)) => {
                let (params, results) = parts.args.split_at(count as usize);
                out.push(Piece::Text("Function("));
                list(out, params);
                out.push(Piece::Text(if params.is_empty() { "->" } else { " ->" }));
                out.extend((!results.is_empty()).then_some(Piece::Text(" ")));
                list(out, results);
                return out.push(Piece::Text(")"));
            }
            _ => return out.push(Piece::Text(parts.name)),
        };
        out.extend([Piece::Text(name), Piece::Text(open)]);
        list(out, parts.args);
        out.push(Piece::Text(close));
    }
}
