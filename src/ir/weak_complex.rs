//! Arithmetic on weak complex numbers, as Python does it.

use num_complex::Complex64;

use crate::error::{Error, ErrorKind, Result};
use crate::syntax::{Binary, Comparison};
use crate::value::Scalar;

/// Python multiplies out an integer power up to this magnitude.
const MOST_FACTORS: f64 = 100.0;

pub(super) fn binary(operator: Binary, z: Complex64, w: Complex64) -> Result<Scalar> {
    Ok(Scalar::Complex(match operator {
        Binary::Add => z + w,
        Binary::Subtract => z - w,
        Binary::Multiply => z * w,
        Binary::Divide => divide(z, w),
        Binary::Power => power(z, w)?,
        _ => return Err(undefined(operator.spelling().0)),
    }))
}

/// Whether Python compares complex numbers in this way.
pub(super) fn compares(comparison: Comparison) -> bool {
    matches!(comparison, Comparison::Equal | Comparison::NotEqual)
}

pub(super) fn undefined(symbol: &str) -> Error {
    Error::new(ErrorKind::Type, format!("'{symbol}' is not defined for weak complex numbers"))
}

/// Smith's method.
fn divide(z: Complex64, w: Complex64) -> Complex64 {
    if w.re.abs() >= w.im.abs() {
        let ratio = w.im / w.re;
        Complex64::new(z.re + z.im * ratio, z.im - z.re * ratio) / (w.re + w.im * ratio)
    } else {
        let ratio = w.re / w.im;
        Complex64::new(z.re * ratio + z.im, z.im * ratio - z.re) / (w.re * ratio + w.im)
    }
}

fn power(z: Complex64, w: Complex64) -> Result<Complex64> {
    let power = if z == Complex64::ZERO && (w.re < 0.0 || w.im != 0.0) {
        let message = "zero cannot be raised to a negative or complex power";
        return Err(Error::new(ErrorKind::ZeroDivision, message));
    } else if w.im == 0.0 && w.re.fract() == 0.0 && w.re.abs() <= MOST_FACTORS {
        let squares = std::iter::successors(Some(z), |z| Some(z * z));
        let factors =
            (0..u8::BITS).zip(squares).filter(|(bit, _)| w.re.abs() as u8 >> bit & 1 == 1);
        let product = factors.map(|(_, square)| square).product();
        if w.re < 0.0 { divide(Complex64::ONE, product) } else { product }
    } else if z == Complex64::ZERO {
        Complex64::ZERO
    } else {
        let (radius, angle) = z.to_polar();
        let (length, turn) = (radius.powf(w.re), angle * w.re);
        match w.im {
            0.0 => Complex64::from_polar(length, turn),
            _ => Complex64::from_polar(length / (angle * w.im).exp(), turn + w.im * radius.ln()),
        }
    };
    if !power.is_finite() && z.is_finite() && w.is_finite() {
        return Err(Error::new(ErrorKind::Overflow, "the power is too large for a complex number"));
    }
    Ok(power)
}
