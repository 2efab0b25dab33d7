//! Scaling by a power of two that need not be a float itself.

use crate::lanes::{Bounds, Float, Handle, Int, Primitive};

/// `x * 2^exponent`, as `x * outer * outer * inner`.
///
/// `inner` takes as much of the exponent as a normal float can. So `outer` is 1, or else an
/// earlier product that underflows is followed by a factor so small that the result is zero
/// anyway. Only the last product's rounding shows, and no product lies outside the interval
/// from `x` to the result.
pub(super) fn scale<'b>(x: Float<'b>, exponent: Int<'b>) -> Float<'b> {
    let reach = i128::from(x.bias() - 1);
    let power = |exponent: Int<'b>| {
        ((exponent + x.bias()).unsigned().resize(x.width()) << x.fraction_bits()).bits_as_float()
    };
    if exponent.bounds().magnitude() <= reach as u128 {
        return x * power(exponent);
    }
    let within = |limit: i128| Bounds::new(-limit, limit);
    // Targets that lack this primitive also lack clamps and signed shifts on 64 bits.
    let fits = exponent.bounds().fit(32, exponent.sign);
    let exponent = if fits { exponent.resize(32) } else { exponent };
    let exponent = exponent.clamp(within(3 * reach)).resize(32);
    let half = exponent >> 1;
    let excess = half - half.clamp(within(reach / 2));
    let outer = power(excess);
    x * outer * outer * power(exponent - excess - excess)
}

/// `x * 2^n`. Each half of `n` makes a normal factor, so the result overflows and underflows
/// as it should.
pub(super) fn near_one<'b>(x: Float<'b>, n: Float<'b>) -> Float<'b> {
    let shift = x.splat(x.integer_shift(2 * x.bias()));
    // An exponent is usually rounded by adding this shift and taking it away again.
    let shifted = match n.0.with_constant(Primitive::Subtract) {
        Some((shifted, bits)) if Some(bits) == shift.0.constant_bits() => Float(shifted),
        _ => n + shift,
    };
    let place = x.fraction_bits() - 1;
    let halved = shifted.to_bits() << place;
    let odd = halved & (1_i64 << place);
    x * (halved ^ odd).bits_as_float() * (halved + odd).bits_as_float()
}
