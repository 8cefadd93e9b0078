//! The values of attributes and constants.

use std::fmt::Write;

use super::{Cursor, Parsed, string};
use crate::attr::Attr;
use crate::scalar::{Bits, Operator, Scalar};
use crate::symbol::Symbols;
use crate::types::{Type, TypeKind, Types};

/// Reads an attribute's value, up to the next attribute or the closing `]`. What is no literal is
/// kept as written.
pub fn read(cursor: &mut Cursor<'_>) -> Parsed<Attr> {
    let mut ahead = *cursor;
    if let Some(literal) = read_literal(&mut ahead, Attr::MAX_DEPTH)? {
        ahead.skip_blanks();
        if ahead.peek() == b']' || is_next_attribute(&ahead) {
            *cursor = ahead;
            return Ok(literal);
        }
    }
    match cursor.balanced(is_next_attribute)?.trim_end() {
        "" => Err(cursor.expected("the attribute's value")),
        text => Ok(Attr::Opaque(text.into())),
    }
}

fn is_next_attribute(cursor: &Cursor<'_>) -> bool {
    let mut ahead = *cursor;
    ahead.eat_here(",") && !ahead.word().is_empty() && ahead.eat_here("=")
}

pub fn read_literal(cursor: &mut Cursor<'_>, depth: usize) -> Parsed<Option<Attr>> {
    cursor.skip_blanks();
    if cursor.peek() == b'"' {
        return Ok(String::from_utf8(string::read_bytes(cursor)?)
            .ok()
            .map(|text| Attr::Str(text.into())));
    } else if cursor.eat_here("[") {
        return Ok(read_elements(cursor, "]", depth)?.map(Attr::List));
    } else if cursor.eat_here("(") {
        return Ok(read_elements(cursor, ")", depth)?.map(Attr::Tuple));
    } else if cursor.eat_here("annotate(") {
        // The annotation repeats the declared type.
        cursor.balanced(|cursor| cursor.peek() == b',')?;
        let elements = if cursor.eat(",") && cursor.eat("[") {
            read_elements(cursor, "]", depth)?
        } else {
            None
        };
        return Ok(elements.filter(|_| cursor.eat(")")).map(Attr::List));
    }
    Ok(match cursor.take_while(|byte| byte.is_ascii_alphanumeric() || b"+-._".contains(&byte)) {
        "None" => Some(Attr::None),
        "True" => Some(Attr::Bool(true)),
        "False" => Some(Attr::Bool(false)),
        "-0" => Some(Attr::Float(-0.0)),
        word => match word.strip_prefix("nan_").and_then(|bits| u64::from_str_radix(bits, 16).ok())
        {
            Some(bits) => Some(Attr::Float(f64::from_bits(bits))),
            None => read_number(word),
        },
    })
}

fn read_number(word: &str) -> Option<Attr> {
    // Nearly every integer is short, and reading 128 bits is slower.
    let integer = word.parse().map(Attr::Int).or_else(|_| word.parse().map(Attr::integer));
    integer.or_else(|_| word.parse().map(Attr::Float)).ok()
}

fn read_elements(
    cursor: &mut Cursor<'_>,
    close: &str,
    depth: usize,
) -> Parsed<Option<Box<[Attr]>>> {
    let mut elements = Vec::new();
    while !cursor.eat(close) {
        let element = if depth > 0 { read_literal(cursor, depth - 1)? } else { None };
        match element {
            Some(element) if cursor.eat(",") || cursor.rest().starts_with(close) => {
                elements.push(element)
            }
            _ => return Ok(None),
        }
    }
    Ok(Some(elements.into()))
}

/// Lets the declared type decide what a printed integer means: PyTorch prints the `float` 1e10 as
/// `10000000000`, and `bool`s as 0 and 1.
pub fn conform(attr: &mut Attr, ty: Type, types: &Types) {
    match attr {
        Attr::Int(_) | Attr::Wide(_) | Attr::Float(_) => {
            if let Some((bits, scalar)) = reread(attr, ty, types) {
                *attr = Attr::from_bits(bits, scalar);
            }
        }
        Attr::List(elements) => {
            if let Some(list) = only_member(types, ty, TypeKind::List) {
                elements
                    .iter_mut()
                    .for_each(|element| conform(element, types.args(list)[0], types));
            }
        }
        Attr::Tuple(elements) => {
            if let Some(tuple) = only_member(types, ty, TypeKind::Tuple) {
                elements
                    .iter_mut()
                    .zip(types.args(tuple))
                    .for_each(|(element, &ty)| conform(element, ty, types));
            }
        }
        _ => {}
    }
}

/// What a number stands for, if `ty` cannot hold it as it is written.
fn reread(number: &Attr, ty: Type, types: &Types) -> Option<(Bits, Scalar)> {
    if number.scalar_in(ty, types).is_some() {
        return None;
    }
    let has = |scalar: &Scalar| types.members(ty).any(|member| member == scalar.ty());
    let float = Scalar::ALL.into_iter().filter(|scalar| scalar.is_float()).find(has);
    match (number, number.as_integer()) {
        (_, Some(flag @ (0 | 1))) if has(&Scalar::Bool) => Some((flag as Bits, Scalar::Bool)),
        (_, Some(integer)) => {
            let conversion = Operator::to(float?)?.on(Scalar::I128);
            conversion.eval(&[integer.cast_unsigned()]).ok().zip(float)
        }
        (fraction, None) => fraction.to_bits(float?).zip(float),
    }
}

fn only_member(types: &Types, ty: Type, kind: TypeKind) -> Option<Type> {
    let mut members = types.members(ty).filter(|member| member.kind() == kind);
    members.next().filter(|_| members.next().is_none())
}

/// Writes the value of a constant of type `ty` as PyTorch would, so that PyTorch can read it.
pub fn write_constant(out: &mut String, attr: &Attr, ty: Type, types: &Types, symbols: &Symbols) {
    match attr {
        Attr::Bool(flag) if ty == Type::BOOL => out.push(if *flag { '1' } else { '0' }),
        Attr::List(elements) if elements.is_empty() && types.depth(ty) <= Attr::MAX_DEPTH => {
            out.push_str("annotate(");
            write_annotation(out, types.plain(ty), types);
            out.push_str(", [])");
        }
        _ => write(out, attr, symbols),
    }
}

/// Writes `ty` as a Python annotation.
fn write_annotation(out: &mut String, ty: Type, types: &Types) {
    out.push_str(match ty.kind() {
        TypeKind::List => "List",
        TypeKind::Tuple => "Tuple",
        TypeKind::Optional => "Optional",
        TypeKind::Named | TypeKind::Singleton => types.parts(ty).name,
        _ => return out.push_str("Any"),
    });
    if !types.args(ty).is_empty() {
        write_each(out, ['[', ']'], types.args(ty), |out, &arg| write_annotation(out, arg, types));
    }
}

pub fn write(out: &mut String, attr: &Attr, symbols: &Symbols) {
    match attr {
        Attr::None => out.push_str("None"),
        Attr::Bool(flag) => out.push_str(if *flag { "True" } else { "False" }),
        Attr::Int(number) => out.push_str(itoa::Buffer::new().format(*number)),
        Attr::Wide(number) => out.push_str(itoa::Buffer::new().format(number.get())),
        Attr::Float(number) => write_float(out, *number),
        Attr::Str(text) => string::write(out, text),
        Attr::Graph(name) => string::write(out, symbols.text(*name)),
        Attr::Opaque(text) => out.push_str(text),
        Attr::List(elements) => {
            write_each(out, ['[', ']'], elements, |out, element| write(out, element, symbols))
        }
        Attr::Tuple(elements) => write_each(out, ['(', ')'], elements, |out, element| {
            write(out, element, symbols);
            out.extend((elements.len() == 1).then_some(','));
        }),
    }
}

fn write_each<T>(
    out: &mut String,
    [open, close]: [char; 2],
    items: &[T],
    write: impl Fn(&mut String, &T),
) {
    out.push(open);
    for (index, item) in items.iter().enumerate() {
        out.push_str(if index > 0 { ", " } else { "" });
        write(out, item);
    }
    out.push(close);
}

/// The shortest text that gives the same bits, and that cannot be taken for an integer.
fn write_float(out: &mut String, number: f64) {
    let _ = match number.to_bits() {
        0x7ff8_0000_0000_0000 => write!(out, "nan"),
        0xfff8_0000_0000_0000 => write!(out, "-nan"),
        bits if number.is_nan() => write!(out, "nan_{bits:x}"),
        _ => write!(out, "{number:?}"),
    };
    if out.ends_with(".0") {
        out.pop();
    }
}
