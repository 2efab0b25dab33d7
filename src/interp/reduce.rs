//! The reductions. Floats accumulate in pairs of `f64`, far more exactly than compiled code.

use std::cmp::Ordering;

use num_complex::Complex64;

use super::number::{cast, float, integer, round, two_sum};
use super::ops::{apply, ldexp};
use crate::dtype::DType;
use crate::ir::{Op, Overflow, Reduction};

/// Reduces `elements` of dtype `from` to one of dtype `to`. Complex ones come as two parts each.
pub(super) fn reduce(
    reduction: Reduction,
    from: DType,
    to: DType,
    elements: impl Iterator<Item = u64>,
) -> u64 {
    let converted = |bits| cast(bits, from, to, Overflow::Wrap).expect("wrapping cannot fail");
    let as_float = |bits| float(converted(bits), to);
    let (op, over_nothing) = match reduction {
        Reduction::Sum if to.is_float() => return round(sum(elements.map(as_float)), to),
        Reduction::Product if to.is_float() => return round(product(elements.map(as_float)), to),
        Reduction::PartOfProduct(component) => {
            return round(complex_product(elements.map(as_float))[component as usize], to);
        }
        Reduction::ArgMin => return position_of(Ordering::Less, from, elements),
        Reduction::ArgMax => return position_of(Ordering::Greater, from, elements),
        Reduction::Sum => (Op::Add, 0),
        Reduction::Product => (Op::Multiply, 1),
        // Shapes refuse an empty axis for these, except as "all" and "any".
        Reduction::Min => (Op::Minimum, 1),
        Reduction::Max => (Op::Maximum, 0),
        Reduction::NanMin => (Op::Fmin, 0),
        Reduction::NanMax => (Op::Fmax, 0),
    };
    let combine = |x, y| apply(op, &[(to, x), (to, y)]).expect("a fold cannot fail");
    elements.map(converted).reduce(combine).unwrap_or(over_nothing)
}

fn sum(terms: impl Iterator<Item = f64>) -> f64 {
    let (mut high, mut low) = (0.0, 0.0);
    for term in terms {
        let (sum, error) = two_sum(high, term);
        (high, low) = (sum, low + error);
    }
    if high.is_finite() { high + low } else { high }
}

fn product(factors: impl Iterator<Item = f64>) -> f64 {
    // The product is `special * (high + low) * 2^exponent`. `special` has the signs, and
    // whatever is zero or not finite.
    let (mut special, mut high, mut low, mut exponent) = (1.0, 1.0, 0.0, 0);
    for factor in factors {
        if factor == 0.0 || !factor.is_finite() {
            special *= factor;
            continue;
        }
        special *= factor.signum();
        let (mantissa, scale) = libm::frexp(factor.abs());
        let near = high * mantissa;
        let error = libm::fma(high, mantissa, -near) + low * mantissa;
        let (normalized, shift) = libm::frexp(near);
        (high, low) = (normalized, libm::scalbn(error, -shift));
        exponent += i128::from(scale + shift);
    }
    ldexp(special * (high + low), exponent)
}

/// The parts of a product, from those of its factors.
fn complex_product(mut parts: impl Iterator<Item = f64>) -> [f64; 2] {
    let mut exponent = 0;
    let mut normalize = |z: Complex64| {
        let (_, shift) = libm::frexp(z.re.abs().max(z.im.abs()));
        exponent += i128::from(shift);
        Complex64::new(libm::scalbn(z.re, -shift), libm::scalbn(z.im, -shift))
    };
    let mut product = Complex64::ONE;
    while let Some((re, im)) = parts.next().zip(parts.next()) {
        let factor = normalize(Complex64::new(re, im));
        product = normalize(product * factor);
    }
    [product.re, product.im].map(|part| ldexp(part, exponent))
}

/// The position of the first NaN, or else of the first element that none is `beyond`.
fn position_of(beyond: Ordering, dtype: DType, elements: impl Iterator<Item = u64>) -> u64 {
    let compare = |x, y| match dtype.is_float() {
        true => float(x, dtype).partial_cmp(&float(y, dtype)),
        false => integer(x, dtype).partial_cmp(&integer(y, dtype)),
    };
    let mut best = None;
    for (position, element) in (0..).zip(elements) {
        if compare(element, element).is_none() {
            return position;
        }
        if best.is_none_or(|(_, best)| compare(element, best) == Some(beyond)) {
            best = Some((position, element));
        }
    }
    best.map_or(0, |(position, _)| position)
}
