//! The operations on floats.

use smallvec::SmallVec;

use super::{exponent, extreme, float_division, half};
use crate::dtype::DType;
use crate::ir::Op;
use crate::lanes::{Float, Handle, Lane, Mask, Rounding, math};

pub(super) fn apply<'b>(op: Op, dtype: DType, operands: &[Lane<'b>]) -> Lane<'b> {
    let (a, b) = (operands[0].float(), || operands[1].float());
    let rounded = |result| half::round_result(result, dtype);
    Lane::Float(match op {
        Op::Equal => return Lane::Bool(a.eq(b())),
        Op::NotEqual => return Lane::Bool(a.ne(b())),
        Op::Less => return Lane::Bool(a.lt(b())),
        Op::LessEqual => return Lane::Bool(a.le(b())),
        Op::Signbit => return Lane::Bool(signbit(a)),
        Op::IsNan => return Lane::Bool(a.is_nan()),
        Op::IsInf => return Lane::Bool(a.abs().eq(f64::INFINITY)),
        Op::IsFinite => return Lane::Bool(a.abs().lt(f64::INFINITY)),
        Op::Exponent => return Lane::Int(exponent::frexp(a, dtype).1),

        Op::Add => rounded(a + b()),
        Op::Subtract => rounded(a - b()),
        Op::Multiply => rounded(a * b()),
        Op::Divide => rounded(a / b()),
        Op::Sqrt => rounded(a.sqrt()),
        Op::FloorDivide => rounded(float_division::floor_divide(a, b())),
        Op::Remainder => rounded(float_division::remainder(a, b())),
        Op::Ldexp => rounded(exponent::ldexp(a, operands[1].int(), dtype)),
        Op::Fma => half::fma(a, b(), operands[2].float(), dtype),
        Op::Math(function) => {
            let operands: SmallVec<[_; 2]> = operands.iter().map(|it| it.float()).collect();
            half::round(math::apply(function, &operands), dtype)
        }

        // These results are halves already if their operands are.
        Op::Negative => -a,
        Op::Abs => a.abs(),
        Op::Sign => sign(a, dtype),
        Op::Copysign => a.abs() | signbit(b()).select(-0.0, a.splat(0.0)),
        Op::Floor => a.round(Rounding::Down),
        Op::Ceil => a.round(Rounding::Up),
        Op::Trunc => a.round(Rounding::TowardZero),
        Op::Rint => a.round(Rounding::NearestEven),
        Op::Minimum => extreme::minimum(a, b()),
        Op::Maximum => extreme::maximum(a, b()),
        Op::Fmin => extreme::fmin(a, b()),
        Op::Fmax => extreme::fmax(a, b()),
        Op::Fmod => float_division::fmod(a, b()),
        Op::Mantissa => exponent::frexp(a, dtype).0,
        Op::Nextafter => nextafter(a, b(), dtype),
        _ => unreachable!("{op:?} is not defined on floats"),
    })
}

/// A NaN counts as positive. As integers, the negative floats come first and their NaNs next.
fn signbit(x: Float<'_>) -> Mask<'_> {
    x.to_bits().le(x.splat(f64::NEG_INFINITY).to_bits())
}

fn sign(x: Float<'_>, dtype: DType) -> Float<'_> {
    // Only `bfloat16` keeps the sign of a zero, as in ml_dtypes.
    let zero_or_nan = if dtype == DType::BFloat16 { x } else { x.abs() };
    x.abs().gt(0.0).select(x.sign_bit() | 1.0, zero_or_nan)
}

fn nextafter<'b>(x: Float<'b>, toward: Float<'b>, dtype: DType) -> Float<'b> {
    let (rises, falls) = (x.lt(toward), x.gt(toward));
    let start = half::encode(x.eq(0.0).select(toward.sign_bit(), x), dtype);
    let shrinks = (rises & x.lt(0.0)) | (falls & x.gt(0.0));
    let moved = half::decode(start + (shrinks.to_int(start.width()) | 1), dtype);
    // Between the two zeros, only NumPy's `float16` stays where it is.
    let unmoved = match dtype {
        DType::Float16 => toward.is_nan().select(toward, x),
        _ => x.is_nan().select(x, toward),
    };
    (rises | falls).select(moved, unmoved)
}
