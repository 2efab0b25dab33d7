//! NumPy's order of complex numbers: by real part, and then by imaginary part.

use super::handle::{Complex, Real};
use crate::ir::Op;

pub(super) fn equal<'g>(z: Complex<'g>, w: Complex<'g>) -> Real<'g> {
    z.re.equals(w.re) & z.im.equals(w.im)
}

/// [`Op::Less`] or [`Op::LessEqual`], which are false if any part is NaN.
pub(super) fn precedes<'g>(op: Op, z: Complex<'g>, w: Complex<'g>) -> Real<'g> {
    let is_ordered = !(z.im.is_nan() | w.im.is_nan());
    z.re.below(w.re) & is_ordered | z.re.equals(w.re) & z.im.apply(op, &[w.im])
}

/// The minimum or the maximum, of either kind. A tie goes to `z`.
pub(super) fn extreme<'g>(op: Op, z: Complex<'g>, w: Complex<'g>) -> Complex<'g> {
    let (lesser, greater) = if matches!(op, Op::Minimum | Op::Fmin) { (z, w) } else { (w, z) };
    let decides = if matches!(op, Op::Minimum | Op::Maximum) { z } else { w };
    (decides.is_nan() | precedes(Op::LessEqual, lesser, greater)).choose(z, w)
}
