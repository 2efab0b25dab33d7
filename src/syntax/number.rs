//! Python's number literals.

use num_bigint::BigInt;
use num_complex::Complex;

use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limits;
use crate::value::Scalar;

/// The length of the literal that `text` starts with, with any letters that cling to it.
pub(super) fn length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let decimal = radix(text) == 10;
    let mut point_allowed = decimal;
    let mut end = 0;
    while let Some(&byte) = bytes.get(end) {
        match byte {
            b'0'..=b'9' | b'_' => {}
            b'.' if point_allowed => point_allowed = false,
            b'+' | b'-' if decimal && matches!(bytes[end - 1], b'e' | b'E') => {}
            _ if byte.is_ascii_alphabetic() => point_allowed = false,
            _ => break,
        }
        end += 1;
    }
    end
}

pub(super) fn value(literal: &str, limits: &Limits) -> Result<Scalar> {
    let invalid = || Error::new(ErrorKind::Syntax, "invalid number");
    let radix = radix(literal);
    let is_digit = |byte: u8| char::from(byte).is_digit(radix);
    let bytes = literal.as_bytes();
    let between_digits = |(at, _): (usize, &str)| {
        (is_digit(bytes[at - 1]) || radix != 10 && at == 2)
            && bytes.get(at + 1).is_some_and(|&next| is_digit(next))
    };
    if !literal.match_indices('_').all(between_digits) {
        return Err(invalid().with_help("an underscore goes between two digits"));
    }

    let digits = literal[if radix == 10 { 0 } else { 2 }..].replace('_', "");
    if !digits.is_empty() && digits.bytes().all(is_digit) {
        return integer(&digits, radix, limits);
    }
    if radix != 10 {
        return Err(invalid());
    }
    if let Some(Ok(imaginary)) = digits.strip_suffix(['j', 'J']).map(str::parse) {
        return Ok(Scalar::Complex(Complex::new(0.0, imaginary)));
    }
    let help = "a product needs its '*', as in 2*x";
    digits.parse().map(Scalar::Float).map_err(|_| invalid().with_help(help))
}

fn radix(literal: &str) -> u32 {
    match literal.as_bytes() {
        [b'0', b'x' | b'X', ..] => 16,
        [b'0', b'o' | b'O', ..] => 8,
        [b'0', b'b' | b'B', ..] => 2,
        _ => 10,
    }
}

fn integer(digits: &str, radix: u32, limits: &Limits) -> Result<Scalar> {
    let significant = digits.trim_start_matches('0');
    if significant.is_empty() {
        return Ok(Scalar::Int(0));
    }
    if radix == 10 && significant.len() < digits.len() {
        let error = Error::new(ErrorKind::Syntax, "a decimal integer cannot start with 0");
        return Err(error.with_help("remove the zeros, or write 0o for octal"));
    }
    // Conversion takes quadratic time, and every digit is worth a bit at least.
    (significant.len() as u64 <= limits.integer_bits)
        .then(|| BigInt::parse_bytes(significant.as_bytes(), radix).expect("these are digits"))
        .filter(|value| value.bits() <= limits.integer_bits)
        .map(Scalar::from)
        .ok_or_else(|| Error::past_limit(limits.integer_bits, "bits in an integer"))
}
