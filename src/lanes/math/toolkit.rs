//! The small steps that many functions share.

use crate::lanes::{Float, Handle, Int, Mask};

/// A number held as `head + tail`, where the tail is much the smaller.
#[derive(Clone, Copy)]
pub struct Pair<'b> {
    pub head: Float<'b>,
    pub tail: Float<'b>,
}

impl<'b> Pair<'b> {
    /// The exact sum, where `large` has no smaller an exponent than `small`.
    pub fn sum(large: Float<'b>, small: Float<'b>) -> Pair<'b> {
        let head = large + small;
        Pair { head, tail: small - (head - large) }
    }

    /// The exact product.
    pub fn product(x: Float<'b>, y: Float<'b>) -> Pair<'b> {
        let head = x * y;
        Pair { head, tail: x.mul_add(y, -head) }
    }

    /// `x * y + large` to twice the precision, where its difference from `large` is representable.
    pub fn product_plus(x: Float<'b>, y: Float<'b>, large: Float<'b>) -> Pair<'b> {
        let head = x.mul_add(y, large);
        Pair { head, tail: x.mul_add(y, large - head) }
    }

    /// With `small` added to the tail.
    pub fn plus(self, small: Float<'b>) -> Pair<'b> {
        Pair { tail: self.tail + small, ..self }
    }

    pub fn rounded(self) -> Float<'b> {
        self.head + self.tail
    }

    pub fn select(mask: Mask<'b>, set: Pair<'b>, clear: Pair<'b>) -> Pair<'b> {
        Pair { head: mask.select(set.head, clear.head), tail: mask.select(set.tail, clear.tail) }
    }
}

/// An integer that was found by adding a number so large that no fraction survives.
#[derive(Clone, Copy)]
pub struct Nearest<'b> {
    pub value: Float<'b>,
    /// The lowest bits hold the integer plus the offset that was asked for.
    pub bits: Int<'b>,
}

impl<'b> Nearest<'b> {
    /// The integer nearest to `x`.
    pub fn to(x: Float<'b>, offset: i64) -> Nearest<'b> {
        let shift = x.integer_shift(offset);
        Self::from_shifted(x + shift, shift)
    }

    /// The integer nearest to `x * factor`.
    pub fn to_product(x: Float<'b>, factor: f64, offset: i64) -> Nearest<'b> {
        let shift = x.integer_shift(offset);
        Self::from_shifted(x.mul_add(factor, shift), shift)
    }

    fn from_shifted(shifted: Float<'b>, shift: f64) -> Nearest<'b> {
        Nearest { value: shifted - shift, bits: shifted.to_bits() }
    }

    /// The power of two whose biased exponent is the integer plus the offset.
    pub fn power_of_two(self) -> Float<'b> {
        (self.bits << self.value.fraction_bits()).bits_as_float()
    }
}

/// `2^exponent`, for a normal `f64`.
pub fn two_to(exponent: i64) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// The bits of `number` in the type of `lanes`.
pub fn bits_of(number: f64, lanes: Float<'_>) -> i64 {
    lanes.pick((number as f32).to_bits().into(), number.to_bits() as i64)
}

/// The greatest finite number in the type of `lanes`.
pub fn greatest(lanes: Float<'_>) -> f64 {
    lanes.pick(f32::MAX.into(), f64::MAX)
}

/// The least positive normal number in the type of `lanes`.
pub fn least_normal(lanes: Float<'_>) -> f64 {
    two_to(1 - lanes.bias())
}

/// Horner's rule, which takes the fewest operations. Unrolling hides its latency.
pub fn polynomial<'b>(x: Float<'b>, coefficients: &[f64]) -> Float<'b> {
    let terms = coefficients.iter().rev().map(|&coefficient| x.splat(coefficient));
    terms.reduce(|higher, term| higher.mul_add(x, term)).unwrap_or_else(|| x.splat(0.0))
}

/// As [`polynomial`], where the chain would be too long for unrolling to hide. The higher terms,
/// whose roundings hardly count, are paired off to halve it.
pub fn long_polynomial<'b>(x: Float<'b>, coefficients: &[f64]) -> Float<'b> {
    if coefficients.len() < 16 {
        return polynomial(x, coefficients);
    }
    let (low, high) = coefficients.split_at(4);
    let pairs = high.chunks(2).rev().map(|pair| polynomial(x, pair));
    let high = pairs.reduce(|higher, pair| higher.mul_add(x * x, pair)).unwrap_or(x.splat(0.0));
    low.iter().rev().fold(high, |higher, &term| higher.mul_add(x, term))
}

/// `r + r^3 P(r^2)`, given `r^2` and `P(r^2)`. A zero keeps its sign.
pub fn odd_series<'b>(r: Float<'b>, square: Float<'b>, series: Float<'b>) -> Float<'b> {
    r.mul_add(square.mul_add(series, 0.0), r)
}

fn as_float(mask: Mask<'_>) -> Float<'_> {
    mask.to_int(mask.width()).bits_as_float()
}

/// `x` where the mask is set, and zero elsewhere.
pub fn only_where<'b>(mask: Mask<'b>, x: Float<'b>) -> Float<'b> {
    as_float(mask) & x
}

/// NaN where the mask is set, and `x` elsewhere.
pub fn nan_where<'b>(mask: Mask<'b>, x: Float<'b>) -> Float<'b> {
    as_float(mask) | x
}

/// `result`, or `x` where that is positive infinity or NaN. For a finite `x`, the result must
/// be no less than `x` minus the greatest float.
pub fn pass_infinity<'b>(x: Float<'b>, result: Float<'b>) -> Float<'b> {
    result.max_or(x - greatest(x))
}

/// `result`, or `x` where that is so small that `x^2` is lost beside it.
pub fn pass_tiny<'b>(x: Float<'b>, result: Float<'b>) -> Float<'b> {
    x.abs().lt(two_to(-i64::from(x.fraction_bits()) - 2)).select(x, result)
}

/// Whether `x` lies strictly between two numbers of one sign, of which `near` is nearer to zero.
pub fn between<'b>(x: Float<'b>, near: f64, far: f64) -> Mask<'b> {
    let (x, near) = wrapping_at(far, x, near);
    x.gt(near)
}

/// The opposite of [`between`].
pub fn outside<'b>(x: Float<'b>, near: f64, far: f64) -> Mask<'b> {
    let (x, near) = wrapping_at(far, x, near);
    x.le(near)
}

/// The bits of both, moved so that signed integers wrap at `far`. One comparison then tests both ends.
fn wrapping_at(far: f64, x: Float<'_>, near: f64) -> (Int<'_>, i64) {
    let shift = x.pick(i32::MIN.into(), i64::MIN).wrapping_sub(bits_of(far, x));
    (x.to_bits() + shift, bits_of(near, x).wrapping_add(shift))
}

/// Whether `x` is positive and subnormal.
pub fn is_subnormal(x: Float<'_>) -> Mask<'_> {
    between(x, 0.0, least_normal(x))
}

/// `1/x` within an eighth, and exactly for a power of two: enough to scale a rounding error.
pub fn rough_reciprocal(x: Float<'_>) -> Float<'_> {
    (2 * bits_of(1.0, x) - x.to_bits()).bits_as_float()
}

/// The lesser and the greater. If they are unordered, each is still one of the two.
pub fn ordered<'b>(x: Float<'b>, y: Float<'b>) -> (Float<'b>, Float<'b>) {
    (y.min_or(x), x.max_or(y))
}

/// The normal power of two that `magnitude` is divided by to bring it near 1, and its reciprocal.
pub fn unit_of(magnitude: Float<'_>) -> (Float<'_>, Float<'_>) {
    let least = least_normal(magnitude);
    let unit = magnitude.max_or(least).min_or(1.0 / least) & f64::INFINITY;
    (unit, rough_reciprocal(unit))
}
