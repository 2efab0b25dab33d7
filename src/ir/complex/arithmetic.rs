//! Products, quotients, directions and square roots.

use super::handle::{Complex, Real, two_to};

pub(super) fn multiply<'g>(z: Complex<'g>, w: Complex<'g>) -> Complex<'g> {
    Complex::new(z.re * w.re - z.im * w.im, z.re * w.im + z.im * w.re)
}

/// Smith's method, which divides through by the divisor's greater part and so squares nothing.
pub(super) fn divide<'g>(z: Complex<'g>, w: Complex<'g>) -> Complex<'g> {
    let (is_wide, by_zero) = (!w.re.abs().below(w.im.abs()), w.is_zero());
    let Complex { re: major, im: minor } = is_wide.choose(w, w.swap());
    let ratio = minor / major;

    // The sums below must neither overflow nor be subnormal. An operand that a common scale
    // fails is so far from the other that the quotient is out of range.
    let (scale, _) = headroom(z.extent().greater(major.abs()));
    let z = z.map(|part| part * scale);
    let tilted = z.map(|part| part * ratio);
    let numerator = is_wide.choose(
        Complex::new(z.re + tilted.im, z.im - tilted.re),
        Complex::new(tilted.re + z.im, tilted.im - z.re),
    );
    let denominator = by_zero.select(0.0, major * scale + minor * scale * ratio);
    by_zero.choose(z, numerator).map(|part| part / denominator)
}

/// `z / abs(z)`. That of zero is zero, and that of one infinite part lies along its axis.
pub(super) fn sign(z: Complex<'_>) -> Complex<'_> {
    let (scale, _) = headroom(z.extent());
    let scaled = z.map(|part| part * scale);
    let along_axis = z.map(|part| {
        part.is_infinite().select(part.constant(1.0).copysign(part), part.constant(0.0))
    });
    let direction = scaled.map(|part| z.is_zero().select(0.0, part / scaled.abs()));
    let lost = z.re.is_infinite() & z.im.is_infinite();
    z.is_infinite().choose(lost.choose(z.constant(f64::NAN, f64::NAN), along_axis), direction)
}

/// The greater part of the root comes from a sum that cannot cancel, and the other by division.
pub(super) fn sqrt(z: Complex<'_>) -> Complex<'_> {
    let (scale, inverse_root) = headroom(z.extent());
    let scaled = z.map(|part| part * scale);
    let major = ((scaled.re.abs() + scaled.abs()) * 0.5).sqrt() * inverse_root;
    let minor = major.equals(0.0).select(0.0, z.im.abs() / (major + major));
    let root = Complex::new(major, minor);
    let root = z.re.below(0.0).choose(root.swap(), root);
    let root = root.map(|part| z.im.is_infinite().select(f64::INFINITY, part));
    Complex::new(root.re, root.im.copysign(z.im))
}

/// A power of four that takes numbers up to `extent` clear of overflow or of the subnormals,
/// and the reciprocal of its root.
fn headroom(extent: Real<'_>) -> (Real<'_>, Real<'_>) {
    let (limit, lift) = extent.by_width((90, 15), (900, 30));
    let fits = extent.below(two_to(limit));
    let scale = fits.select(two_to(2 * lift), extent.constant(0.25));
    (scale, fits.select(two_to(-lift), extent.constant(2.0)))
}
