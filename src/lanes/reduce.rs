//! How two states of a reduction merge. An element is a state too.

use smallvec::{SmallVec, smallvec};

use super::math::toolkit::{outside, two_to, unit_of};
use super::{Float, Int, Lane, Mask, exact};
use crate::dtype::DType;
use crate::ir::Op;
use crate::plan::Reducer;

pub(super) type State<'b> = SmallVec<[Lane<'b>; 3]>;

pub(super) fn merge<'b>(reducer: Reducer, a: &[Lane<'b>], b: &[Lane<'b>]) -> State<'b> {
    match reducer {
        Reducer::Simple(op, dtype) => smallvec![exact::apply(op, dtype, &[a[0], b[0]])],
        Reducer::First => smallvec![Lane::Int(a[0].int().min(b[0].int()))],
        Reducer::PairwiseSum => smallvec![Lane::Float(a[0].float() + b[0].float())],
        Reducer::ScaledProduct | Reducer::ComplexProduct => {
            let (a, b) = (Scaled::of(a), Scaled::of(b));
            a.normalized().times(&b.normalized()).state()
        }
        Reducer::Extreme { least, payload, .. } => {
            Search { least, payload, minds_nan: true }.merge(a, b)
        }
    }
}

/// As [`merge`], within a loop, where `a` is the identity or comes from earlier steps.
pub(super) fn step<'b>(reducer: Reducer, a: &[Lane<'b>], b: &[Lane<'b>]) -> State<'b> {
    match reducer {
        Reducer::Simple(op @ (Op::Fmin | Op::Fmax), _) => {
            smallvec![Lane::Float(skipping_nan(op, a[0].float(), b[0].float()))]
        }
        Reducer::ScaledProduct | Reducer::ComplexProduct => multiply_lazily(reducer, a, b),
        _ => merge(reducer, a, b),
    }
}

/// The state's sign settles a tie of zeros. While it is NaN, it has the sign that always loses.
fn skipping_nan<'b>(op: Op, state: Float<'b>, element: Float<'b>) -> Float<'b> {
    let number = element.is_nan().select(state, element);
    let magnitude_bits = (!state.splat(-0.0).to_bits()).bits_as_float();
    match op {
        Op::Fmin => state.min_or(number) | state.sign_bit(),
        _ => state.max_or(number) & (state | magnitude_bits),
    }
}

/// Normalizes a product only once it strays far from 1.
fn multiply_lazily<'b>(reducer: Reducer, a: &[Lane<'b>], b: &[Lane<'b>]) -> State<'b> {
    let merged = merge(reducer, a, b);
    let plain = Scaled::of(a).times(&Scaled::of(b));
    // The lesser part of a complex number needs room below the greater.
    let reach = if reducer == Reducer::ScaledProduct { 1000 } else { 100 };
    let strays = outside(plain.size(), two_to(-reach), two_to(reach));
    let part = |(merged, plain): (Lane<'b>, Lane<'b>)| {
        // Scaling changes no bit of a real product, but can save a tiny part of a complex one.
        let careful =
            if reducer == Reducer::ScaledProduct { merged } else { strays.select(merged, plain) };
        strays.fall_back(careful, plain)
    };
    merged.into_iter().zip(plain.state()).map(part).collect()
}

/// A `state` after an `element` that comes later than all of its own, and merged with an `other`.
pub(super) fn along_row<'b>(
    reducer: Reducer,
    state: &[Lane<'b>],
    element: &[Lane<'b>],
    other: &[Lane<'b>],
) -> [State<'b>; 2] {
    let Reducer::Extreme { least, payload, .. } = reducer else {
        return [step(reducer, state, element), merge(reducer, state, other)];
    };
    let [careful, common] = [true, false].map(|minds_nan| {
        let search = Search { least, payload, minds_nan };
        [search.step(state, element), search.merge(state, other)]
    });
    let Lane::Float(key) = element[0] else { return common };
    // The mask is only ever tested in the loop, so a merge of what the loop left can use it too.
    let fall_back = |(&careful, &common)| key.is_nan().fall_back(careful, common);
    [0, 1].map(|it| careful[it].iter().zip(&common[it]).map(fall_back).collect())
}

/// The search for the best key, and for the least payload that goes with it.
#[derive(Clone, Copy)]
struct Search {
    least: bool,
    payload: DType,
    /// Whether a key may be NaN, which beats any number.
    minds_nan: bool,
}

impl Search {
    fn merge<'b>(self, a: &[Lane<'b>], b: &[Lane<'b>]) -> State<'b> {
        let tied = exact::apply(Op::Minimum, self.payload, &[a[1], b[1]]);
        let payload = self.beats(a[0], b[0]).select(a[1], tied);
        smallvec![self.better(a[0], b[0]), self.beats(b[0], a[0]).select(b[1], payload)]
    }

    /// Where `b` comes later, and so loses a tie, even with the identity.
    fn step<'b>(self, a: &[Lane<'b>], b: &[Lane<'b>]) -> State<'b> {
        smallvec![self.better(a[0], b[0]), self.beats(b[0], a[0]).select(b[1], a[1])]
    }

    /// It does not wait for [`Search::beats`], which would be most of a round's time.
    fn better<'b>(self, a: Lane<'b>, b: Lane<'b>) -> Lane<'b> {
        let (Lane::Float(a), Lane::Float(b)) = (a, b) else {
            return Lane::Int(if self.least { a.int().min(b.int()) } else { a.int().max(b.int()) });
        };
        let better = if self.least { b.min_or(a) } else { b.max_or(a) };
        Lane::Float(if self.minds_nan { b.is_nan().select(b, better) } else { better })
    }

    fn beats<'b>(self, a: Lane<'b>, b: Lane<'b>) -> Mask<'b> {
        match (if self.least { [a, b] } else { [b, a] }, b) {
            ([low, high], Lane::Float(b)) if self.minds_nan => {
                b.eq(b) & !high.float().le(low.float())
            }
            ([low, high], Lane::Float(_)) => low.float().lt(high.float()),
            ([low, high], _) => low.int().lt(high.int()),
        }
    }
}

/// A real or complex number, times a power of two that cannot overflow.
struct Scaled<'b> {
    parts: SmallVec<[Float<'b>; 2]>,
    exponent: Int<'b>,
}

impl<'b> Scaled<'b> {
    fn of(state: &[Lane<'b>]) -> Scaled<'b> {
        let (exponent, parts) = state.split_last().expect("it ends with an exponent");
        Scaled { parts: parts.iter().map(|part| part.float()).collect(), exponent: exponent.int() }
    }

    fn state(&self) -> State<'b> {
        self.parts.iter().map(|&part| Lane::Float(part)).chain([Lane::Int(self.exponent)]).collect()
    }

    /// Within a factor of two of the magnitude, unless it overflows.
    fn size(&self) -> Float<'b> {
        self.parts.iter().map(|part| part.abs()).reduce(|x, y| x + y).expect("it has a part")
    }

    /// The same number, with parts near 1 unless they are zero or not finite.
    fn normalized(&self) -> Scaled<'b> {
        let (unit, reciprocal) = unit_of(self.size());
        let shift = (unit.to_bits().unsigned() >> unit.fraction_bits()) - unit.bias();
        let parts = self.parts.iter().map(|&part| part * reciprocal).collect();
        Scaled { parts, exponent: self.exponent + shift }
    }

    fn times(&self, other: &Scaled<'b>) -> Scaled<'b> {
        let parts = match (&self.parts[..], &other.parts[..]) {
            (&[x, y], &[u, v]) => smallvec![x * u - y * v, x * v + y * u],
            (x, u) => smallvec![x[0] * u[0]],
        };
        Scaled { parts, exponent: self.exponent + other.exponent }
    }
}
