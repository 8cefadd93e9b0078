//! Values as PyTorch prints them, and the ops that print, warn and raise.

use std::io::Write;

use inlayer_ir::eval::{Data, Datum, Evaluation, Fault, Invocation, Outcome};
use inlayer_ir::ops::NativeFn;
use inlayer_ir::{Effects, Registry, Traits};

use crate::Defined;

pub(crate) fn register(registry: &mut Registry) -> Defined {
    let prints = Effects::READS.with(Traits::WRITES_STATE);
    let ops: [(&str, Effects, NativeFn); 6] = [
        ("aten::str(t elem) -> str", Effects::READS.with(Traits::RAISES), |call| {
            display_arg(call, 0).and_then(|text| call.give(text))
        }),
        ("aten::format(str self, ...) -> str", Effects::READS.with(Traits::RAISES), format),
        ("aten::percentFormat(str self, ...) -> str", Effects::READS.with(Traits::RAISES), percent),
        ("prim::Print(...) -> ()", prints, |call| {
            let parts = (0..call.args.len())
                .map(|index| display_arg(call, index))
                .collect::<Outcome<Vec<_>>>()?;
            report(&parts.join(" "))
        }),
        ("aten::warn(str message, int stacklevel) -> ()", prints, |call| {
            report(&format!("warning: {}", call.text(0)?))
        }),
        (
            "prim::RaiseException(str msg, str? cls) -> ()",
            Effects::PURE.with(Traits::RAISES | Traits::NEVER_RETURNS),
            |call| {
                let class: Option<String> = call.arg(1)?;
                Err(Fault::raised(format_args!(
                    "{}: {}",
                    class.as_deref().unwrap_or("RuntimeError"),
                    call.text(0)?
                )))
            },
        ),
    ];
    ops.into_iter().try_for_each(|(schema, effects, run)| {
        registry.define_op(schema, effects, Evaluation::native(run)).map(drop)
    })
}

/// Standard output is kept for the result.
fn report(line: &str) -> Outcome<Datum> {
    writeln!(std::io::stderr(), "{line}").map(|()| Datum::None).map_err(Fault::raised)
}

fn format(call: &mut Invocation<'_>) -> Outcome<Datum> {
    let (template, mut text) = (call.arg::<String>(0)?, String::new());
    for (index, piece) in template.split("{}").enumerate() {
        if index >= call.args.len() {
            return Err(Fault::raised(format_args!(
                "Too few arguments for format string: {template}"
            )));
        } else if index > 0 {
            text += &display_arg(call, index)?;
        }
        text += piece;
    }
    call.give(text)
}

/// Python's `%`, without flags, widths or precisions.
fn percent(call: &mut Invocation<'_>) -> Outcome<Datum> {
    let (template, mut text) = (call.arg::<String>(0)?, String::new());
    let args = (1..call.args.len()).map(|index| call.arg(index)).collect::<Outcome<Vec<_>>>()?;
    let mut unused =
        if let [Data::Tuple(fields)] = &args[..] { fields.iter() } else { args.iter() };
    let mut chars = template.chars();
    while let Some(c) = chars.next() {
        if c != '%' {
            text.push(c);
            continue;
        }
        match chars.next().ok_or_else(|| Fault::raised("Incomplete format specifier"))? {
            '%' => text.push('%'),
            specifier => {
                let too_few = || Fault::raised("Too few arguments for format string");
                text += &convert(specifier, unused.next().ok_or_else(too_few)?)?;
            }
        }
    }
    if unused.next().is_some() {
        return Err(Fault::raised("Too many arguments for format string"));
    }
    call.give(text)
}

fn convert(specifier: char, data: &Data) -> Outcome<String> {
    Ok(match (specifier, data) {
        ('s', _) | ('d' | 'i', Data::Int(_)) => display(data),
        ('c', Data::Str(text)) if text.len() == 1 => text.clone(),
        ('c', &Data::Int(code)) => String::from_utf8_lossy(&[code as u8]).into(),
        ('d' | 'i', &Data::Float(number)) => (number as i64).to_string(),
        ('e' | 'E' | 'f' | 'F', &Data::Int(number)) => with_six_digits(specifier, number as f64),
        ('e' | 'E' | 'f' | 'F', &Data::Float(number)) => with_six_digits(specifier, number),
        ('c' | 'd' | 'i' | 'e' | 'E' | 'f' | 'F', _) => {
            return Err(Fault::raised(format_args!("%{specifier} cannot format {data}")));
        }
        _ => {
            return Err(Fault::raised(format_args!(
                "The specifier %{specifier} is not supported in TorchScript format strings"
            )));
        }
    })
}

fn with_six_digits(specifier: char, number: f64) -> String {
    let text = match specifier {
        _ if !number.is_finite() => display_float(number),
        'f' | 'F' => format!("{number:.6}"),
        _ => {
            let (mantissa, exponent) = scientific(number, 6);
            format!("{mantissa}e{exponent:+03}")
        }
    };
    if specifier == 'E' { text.to_uppercase() } else { text }
}

/// The mantissa, with this many digits after the point, and the decimal exponent.
fn scientific(number: f64, digits: usize) -> (String, i32) {
    let text = format!("{number:.digits$e}");
    let (mantissa, exponent) = text.split_once('e').unwrap_or_default();
    (mantissa.into(), exponent.parse().unwrap_or(0))
}

pub(crate) fn display_arg(call: &mut Invocation<'_>, index: usize) -> Outcome<String> {
    call.arg(index).map(|data| display(&data))
}

fn display(data: &Data) -> String {
    let joined = |elements: &[Data]| elements.iter().map(display).collect::<Vec<_>>().join(", ");
    match data {
        Data::Bool(flag) => if *flag { "True" } else { "False" }.into(),
        Data::Float(number) => display_float(*number),
        Data::Str(text) => text.clone(),
        Data::List(elements) => format!("[{}]", joined(elements)),
        Data::Tuple(elements) => {
            format!("({}{})", joined(elements), if elements.len() == 1 { "," } else { "" })
        }
        other => other.to_string(),
    }
}

/// A whole number with a point, and anything else as C's `%.17g`.
fn display_float(number: f64) -> String {
    if !number.is_finite() {
        return format!(
            "{}{}",
            if number.is_sign_negative() { "-" } else { "" },
            if number.is_nan() { "nan" } else { "inf" }
        );
    } else if number.fract() == 0.0 && number.abs() < 2_f64.powi(63) {
        return format!("{}.", number as i64);
    }
    let trim = |digits: &str| {
        if digits.contains('.') {
            digits.trim_end_matches('0').trim_end_matches('.')
        } else {
            digits
        }
        .to_owned()
    };
    match scientific(number, 16) {
        (_, exponent @ -4..17) => trim(&format!("{number:.0$}", (16 - exponent) as usize)),
        (mantissa, exponent) => format!("{}e{exponent:+03}", trim(&mantissa)),
    }
}
