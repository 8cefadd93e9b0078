//! Reading types, in graphs and in schemas, with an explicit stack.

use smallvec::SmallVec;

use super::{Cursor, Parsed, is_word_byte};
use crate::limits::Limits;
use crate::types::{Parts, Style, Type, TypeKind, Types};

/// A compound type whose closing bracket is still to come.
struct Open<'t> {
    name: &'t str,
    close: &'static str,
    start: usize,
    args: SmallVec<[Type; 4]>,
    fields: Vec<&'t str>,
    /// How many arguments came before a function's `->`.
    params: Option<usize>,
}

pub struct TypeReader<'a, 't> {
    pub types: &'a Types,
    pub limits: Limits,
    /// In a schema, this collects alias annotations such as the `a!` of `Tensor(a!)`. A schema may
    /// also have variables and list sizes.
    pub annotations: Option<&'a mut Vec<&'t str>>,
}

impl<'t> TypeReader<'_, 't> {
    #[inline(always)]
    pub fn read(&mut self, cursor: &mut Cursor<'t>) -> Parsed<Type> {
        let mut ahead = *cursor;
        if let Some(singleton) = Type::singleton_named(ahead.word())
            && matches!(ahead.peek(), b' ' | b',' | b')')
        {
            *cursor = ahead;
            return Ok(singleton);
        }
        self.read_compound(cursor)
    }

    fn read_compound(&mut self, cursor: &mut Cursor<'t>) -> Parsed<Type> {
        let mut open: Vec<Open<'t>> = Vec::new();
        loop {
            let mut finished = self.start(cursor, &mut open)?;
            loop {
                let is_closed = match finished {
                    Some(ty) => {
                        let ty = self.suffixes(cursor, ty, open.len())?;
                        let Some(top) = open.last_mut() else { return Ok(ty) };
                        top.args.push(ty);
                        if top.eat_arrow(cursor) {
                            cursor.eat(top.close)
                        } else {
                            !cursor.list_continues(top.close)?
                        }
                    }
                    None => open.last_mut().is_some_and(|top| {
                        top.eat_arrow(cursor);
                        cursor.eat(top.close)
                    }),
                };
                let Some(top) = open.pop_if(|_| is_closed) else { break };
                finished = Some(self.finish(cursor, &top)?);
            }
        }
    }

    /// Reads a type that has no parts, or opens one that has.
    fn start(&mut self, cursor: &mut Cursor<'t>, open: &mut Vec<Open<'t>>) -> Parsed<Option<Type>> {
        if let Some(record) = open.last_mut().filter(|top| top.name == "NamedTuple") {
            record.fields.push(cursor.word());
            cursor.expect(":")?;
        }
        cursor.skip_blanks();
        let start = cursor.offset;
        let name = read_name(cursor)?;
        let close = match cursor.peek() {
            b'(' if self.annotations.is_some() && self.is_alias_annotation(name, cursor) => None,
            b'(' => match self.read_annotated(cursor, name, start)? {
                Some(ty) => return Ok(Some(ty)),
                None => Some(")"),
            },
            _ if name.is_empty() => return Err(cursor.expected("a type")),
            b'[' if cursor.peek_at(1) != b']' && !cursor.peek_at(1).is_ascii_digit() => Some("]"),
            _ => None,
        };
        let Some(close) = close else {
            return match (self.atom(name), name) {
                // Rust's names for them would be taken for variables, and so match anything.
                (ty, "i64" | "f64") if ty.kind() == TypeKind::Variable => {
                    Err(cursor.error(start, "the 64-bit numbers are called `int` and `float`"))
                }
                (ty, _) => Ok(Some(ty)),
            };
        };
        cursor.offset += 1;
        open.push(Open {
            name,
            close,
            start,
            args: SmallVec::new(),
            fields: Vec::new(),
            params: None,
        });
        self.limits.check_nesting(open.len()).map_err(|error| cursor.error(start, error))?;
        Ok(None)
    }

    fn is_alias_annotation(&self, name: &str, cursor: &Cursor<'t>) -> bool {
        !is_builtin_generic(name)
            && !self.types.vocabulary().generics.contains(name)
            && alias_annotation(&mut { *cursor }).is_some()
    }

    /// Reads the rest of a type such as `Float(2, 3)`, if a dialect knows it as a spelling.
    fn read_annotated(
        &self,
        cursor: &mut Cursor<'t>,
        name: &str,
        start: usize,
    ) -> Parsed<Option<Type>> {
        let vocabulary = self.types.vocabulary();
        if is_builtin_generic(name) || vocabulary.generics.contains(name) {
            return Ok(None);
        }
        let mut ahead = *cursor;
        ahead.offset += 1;
        let details = ahead.take_while(|byte| byte != b'(' && byte != b')');
        let Some(plain) =
            vocabulary.annotations.iter().find_map(|rule| rule(self.types, name, details))
        else {
            return Ok(None);
        };
        ahead.balanced(|_| false)?;
        ahead.expect(")")?;
        *cursor = ahead;
        Ok(Some(self.types.intern(Parts::new(TypeKind::Alias, cursor.since(start), &[plain]))))
    }

    fn atom(&self, name: &str) -> Type {
        let is_variable = self.annotations.is_some()
            && name.starts_with(char::is_lowercase)
            && !name.contains('.');
        let kind = if is_variable { TypeKind::Variable } else { TypeKind::Named };
        (Type::singleton_named(name).or((name == "None").then_some(Type::NONE)))
            .or_else(|| self.types.vocabulary().atoms.get(name).copied())
            .unwrap_or_else(|| self.types.intern(Parts::new(kind, name, &[])))
    }

    fn suffixes(
        &mut self,
        cursor: &mut Cursor<'t>,
        mut ty: Type,
        outer_depth: usize,
    ) -> Parsed<Type> {
        loop {
            let start = cursor.offset;
            if cursor.eat_here("?") {
                ty = self.types.optional(ty);
            } else if cursor.eat_here("[") {
                if self.annotations.is_some() {
                    cursor.take_while(|byte| byte.is_ascii_digit());
                }
                cursor.expect("]")?;
                ty = self.types.list(ty);
            } else if let Some(annotations) = &mut self.annotations
                && let Some(annotation) = alias_annotation(cursor)
            {
                annotations.push(annotation);
            } else {
                return Ok(ty);
            }
            let depth = outer_depth + self.types.depth(ty);
            self.limits.check_nesting(depth).map_err(|error| cursor.error(start, error))?;
        }
    }

    fn finish(&self, cursor: &Cursor<'t>, open: &Open<'t>) -> Parsed<Type> {
        let (types, args) = (self.types, &open.args[..]);
        let wrong = |why: &str| cursor.error(open.start, format_args!("`{}` {why}", open.name));
        match (open.name, args) {
            ("", _) => Ok(types.tuple(args)),
            ("NamedTuple", _) => {
                let fields: Vec<_> =
                    open.fields.iter().copied().zip(args.iter().copied()).collect();
                types.record(&fields).ok_or_else(|| wrong("needs a different name for each field"))
            }
            ("Function", _) => {
                let (params, results) = args
                    .split_at(open.params.ok_or_else(|| wrong("needs `->` before its results"))?);
                Ok(types.function(params, results))
            }
            ("Slice", &[element]) => Ok(types.slice(element)),
            ("SliceMut", &[element]) => Ok(types.slice_mut(element)),
            ("Slice" | "SliceMut", _) => Err(wrong("takes one type")),
            (_, []) => Err(wrong("needs a type in its brackets")),
            ("Union", _) => Ok(types.union(args)),
            (name, _) => {
                let style = if open.close == "]" { Style::Brackets } else { Style::Plain };
                Ok(types.intern(Parts { style, ..Parts::new(TypeKind::Named, name, args) }))
            }
        }
    }
}

impl Types {
    /// The type that `text` spells, if it spells exactly one.
    pub fn parse(&self, text: &str) -> Option<Type> {
        let mut cursor = Cursor::new(text.trim());
        let ty = TypeReader { types: self, limits: Limits::default(), annotations: None }
            .read(&mut cursor)
            .ok()?;
        cursor.is_at_end().then_some(ty)
    }
}

impl Open<'_> {
    fn eat_arrow(&mut self, cursor: &mut Cursor<'_>) -> bool {
        let is_arrow = self.name == "Function" && self.params.is_none() && cursor.eat("->");
        if is_arrow {
            self.params = Some(self.args.len());
        }
        is_arrow
    }
}

fn is_builtin_generic(name: &str) -> bool {
    matches!(name, "" | "NamedTuple" | "Union" | "Function" | "Slice" | "SliceMut")
}

/// A dotted name, with any `<...>` after it, as in `Enum<module.Colour>`.
fn read_name<'t>(cursor: &mut Cursor<'t>) -> Parsed<&'t str> {
    let start = cursor.offset;
    while !cursor.take_while(|byte| is_word_byte(byte) || byte == b'.').is_empty() {
        if cursor.peek() == b'-' && is_word_byte(cursor.peek_at(1)) {
            cursor.offset += 1;
        } else if cursor.eat_here("<") {
            cursor.take_while(|byte| byte != b'>');
            cursor.expect(">")?;
        }
    }
    Ok(cursor.since(start))
}

/// Takes an annotation such as `(a!)` or `(b -> *)`, if one comes next.
fn alias_annotation<'t>(cursor: &mut Cursor<'t>) -> Option<&'t str> {
    let mut ahead = *cursor;
    let is_open = ahead.eat_here("(");
    let text = ahead.take_while(|byte| {
        byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"!*|-> ".contains(&byte)
    });
    (is_open && ahead.eat_here(")")).then(|| {
        *cursor = ahead;
        text
    })
}
