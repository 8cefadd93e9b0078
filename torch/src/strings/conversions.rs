//! Between strings and numbers.

use inlayer_ir::eval::Evaluation;

use super::{PURE, RAISES, Table, is_space, text_of};

pub(super) fn ops() -> Table {
    let signed = |digits: fn(u64) -> String| {
        Evaluation::function(move |n: i64| {
            format!("{}{}", if n < 0 { "-" } else { "" }, digits(n.unsigned_abs()))
        })
    };
    let ord = |text: &str| match text.as_bytes() {
        &[byte] => Ok(i64::from(byte)),
        bytes => Err(format!("String for ord() must be 1 character, found {}", bytes.len())),
    };
    let chr = |code: i64| {
        (0..0x10_ffff)
            .contains(&code)
            .then(|| text_of(&[code as u8]))
            .ok_or(format!("chr() arg not in range(0x110000), found {code}"))
    };
    let int = |text: &str| {
        without_leading_space(text)
            .parse::<i64>()
            .map_err(|_| format!("invalid literal for int() with base 10: '{text}'"))
    };
    let float = |text: &str| {
        parse_float(without_leading_space(text))
            .ok_or_else(|| format!("could not convert string to float: '{text}'"))
    };
    vec![
        ("ord(str string) -> int", RAISES, Evaluation::function(ord)),
        ("chr(int i) -> str", RAISES, Evaluation::function(chr)),
        ("Int.str(str a) -> int", RAISES, Evaluation::function(int)),
        ("Float.str(str a) -> float", RAISES, Evaluation::function(float)),
        ("bin(int i) -> str", PURE, signed(|n| format!("{n:#b}"))),
        ("oct(int i) -> str", PURE, signed(|n| format!("{n:#o}"))),
        ("hex(int i) -> str", PURE, signed(|n| format!("{n:#x}"))),
    ]
}

fn without_leading_space(text: &str) -> &str {
    &text[text.bytes().take_while(is_space).count()..]
}

/// As C++'s `stod`, which reads hexadecimal too, and refuses what overflows or underflows.
fn parse_float(text: &str) -> Option<f64> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text).to_ascii_lowercase();
    let sign = if text.starts_with('-') { -1.0 } else { 1.0 };
    let is_word =
        |text: &str| text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if unsigned.strip_prefix("nan(").and_then(|rest| rest.strip_suffix(')')).is_some_and(is_word) {
        return Some(f64::NAN.copysign(sign));
    } else if unsigned.starts_with(['i', 'n']) {
        return text.parse().ok();
    }
    let (number, digits) = match unsigned.strip_prefix("0x") {
        Some(digits) => (sign * parse_hexadecimal(digits)?, digits.split('p').next()?),
        None => (text.parse().ok()?, unsigned.split('e').next()?),
    };
    let is_zero = digits.bytes().all(|byte| matches!(byte, b'0' | b'.'));
    (is_zero || number.is_normal()).then_some(number)
}

/// Reads `1.8p-2`, in lower case.
fn parse_hexadecimal(text: &str) -> Option<f64> {
    let (digits, exponent) = text.split_once('p').unwrap_or((text, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mut exponent = i64::from(exponent.parse::<i32>().ok()?) - 4 * fraction.len() as i64;
    let mut mantissa = 0_u64;
    for digit in whole.chars().chain(fraction.chars()) {
        let digit = u64::from(digit.to_digit(16)?);
        if mantissa >> 60 == 0 {
            mantissa = mantissa << 4 | digit;
        } else {
            // Only whether the dropped digits are all zero matters to the rounding.
            mantissa |= u64::from(digit != 0);
            exponent += 4;
        }
    }
    let number = libm::ldexp(mantissa as f64, exponent.clamp(-9999, 9999) as i32);
    (whole.len() + fraction.len() > 0).then_some(number)
}
