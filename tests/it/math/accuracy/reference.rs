//! The math functions to at least 80 bits, from their textbook series.

use std::sync::LazyLock;

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{ToPrimitive, Zero};

use super::real::Real;

/// The fraction bits of [`HALF_PI`]: enough to reduce any `f64`.
pub const POINT: i32 = 1280;

/// `pi/2` in fixed point, by Machin's formula.
pub static HALF_PI: LazyLock<BigInt> = LazyLock::new(|| {
    let arccot = |x: i32| {
        let (mut total, mut power, mut n) = (BigInt::zero(), (BigInt::from(1) << POINT) / x, 1);
        while !power.is_zero() {
            total += &power / n;
            (power, n) = (power / (-x * x), n + 2);
        }
        total
    };
    arccot(5) * 8 - arccot(239) * 2
});
static PI: LazyLock<Real> = LazyLock::new(|| from_fixed(&HALF_PI).scaled(1));
static LN_2: LazyLock<Real> = LazyLock::new(|| odd_powers(one() / 3.0, 1.0).scaled(1));
static LN_10: LazyLock<Real> = LazyLock::new(|| log(10.0.into()));

/// The true value of the function `name`. `None` where Annex F says what it is instead: at a
/// pole, outside the domain, and for an operand that is zero, infinite or NaN.
pub fn reference(name: &str, operands: &[f64]) -> Option<Real> {
    if operands.iter().any(|&operand| operand == 0.0 || !operand.is_finite()) {
        return None;
    }
    let (first, last) = (operands[0], operands[operands.len() - 1]);
    let (x, y, a) = (Real::from(first), Real::from(last), Real::from(first.abs()));
    let odd = |magnitude: Real| if first < 0.0 { -magnitude } else { magnitude };
    let cosine = || ((one() - x) * (x + 1.0)).sqrt();
    Some(match name {
        "log" | "log2" | "log10" if first < 0.0 => return None,
        "log1p" if first <= -1.0 => return None,
        "arcsin" | "arccos" if first.abs() > 1.0 => return None,
        "arccosh" if first < 1.0 => return None,
        "arctanh" if first.abs() >= 1.0 => return None,
        "power" if first < 0.0 && last.fract() != 0.0 => return None,

        "exp" => exp(x),
        "exp2" => exp(x * *LN_2),
        "expm1" => expm1(x),
        "log" => log(x),
        "log2" => log(x) / *LN_2,
        "log10" => log(x) / *LN_10,
        "log1p" => log1p(x),
        "power" if last % 2.0 == 0.0 => exp(y * log(a)),
        "power" => odd(exp(y * log(a))),
        "sin" => sine(first, 0),
        "cos" => sine(first, 1),
        "tan" => sine(first, 0) / sine(first, 1),
        "arcsin" => arctan2(x, cosine()),
        "arccos" => arctan2(cosine(), x),
        "arctan" => arctan2(x, one()),
        "arctan2" => arctan2(x, y),
        "sinh" => (expm1(x) - expm1(-x)).scaled(-1),
        "cosh" => (exp(x) + exp(-x)).scaled(-1),
        "tanh" => expm1(x.scaled(1)) / (exp(x.scaled(1)) + 1.0),
        "arcsinh" => odd(log1p(a + a * a / ((a * a + 1.0).sqrt() + 1.0))),
        "arccosh" => log1p(x - 1.0 + ((x - 1.0) * (x + 1.0)).sqrt()),
        "arctanh" => odd(log1p(a.scaled(1) / (one() - a)).scaled(-1)),
        "hypot" => (x * x + y * y).sqrt(),
        "cbrt" => odd(exp(log(a) / 3.0)),
        "logaddexp" => log1p(exp(-(x - y).abs())) + first.max(last),
        "erf" if first.abs() < 3.0 => near_erf(x),
        "erf" => odd(one() - far_erfc(a)),
        "erfc" if first.abs() < 3.0 => one() - near_erf(x),
        "erfc" => odd(far_erfc(a)) + if first < 0.0 { 2.0 } else { 0.0 },
        "expit" => one() / (exp(-x) + 1.0),
        _ => panic!("no reference for {name}"),
    })
}

fn one() -> Real {
    1.0.into()
}

fn from_fixed(number: &BigInt) -> Real {
    let dropped = number.bits().saturating_sub(106) as i32;
    let kept = (number >> dropped).to_i128().unwrap();
    Real::new(kept as f64, (kept - kept as f64 as i128) as f64, dropped - POINT)
}

/// The sum of a series, where `next` makes term `n` from the one before it.
fn series(first: Real, next: impl Fn(Real, f64) -> Real) -> Real {
    let (mut total, mut term, mut n) = (first, first, 1.0);
    while !term.is_zero() && term.exponent > total.exponent - 108 {
        term = next(term, n);
        (total, n) = (total + term, n + 1.0);
    }
    total
}

/// `atanh x`, or with a negative `sign`, `atan x`.
fn odd_powers(x: Real, sign: f64) -> Real {
    let square = x * x * sign;
    series(x, |term, n| term * square * (2.0 * n - 1.0) / (2.0 * n + 1.0))
}

/// Far outside the range of `f64`, it is only some number that is also far outside.
fn exp(x: Real) -> Real {
    let n = (x / *LN_2).to_f64().round();
    if n.abs() > 5000.0 {
        return one().scaled(5000 * n.signum() as i32);
    }
    (expm1(x - *LN_2 * n) + 1.0).scaled(n as i32)
}

fn expm1(x: Real) -> Real {
    if x.exponent < -1 { series(x, |term, n| term * x / (n + 1.0)) } else { exp(x) - 1.0 }
}

fn log(x: Real) -> Real {
    let k = (x * std::f64::consts::SQRT_2).exponent;
    *LN_2 * f64::from(k) + log1p(x.scaled(-k) - 1.0)
}

fn log1p(x: Real) -> Real {
    if x.exponent < -1 { odd_powers(x / (x + 2.0), 1.0).scaled(1) } else { log(x + 1.0) }
}

/// `sin(x + quarters * pi/2)`.
fn sine(x: f64, quarters: u8) -> Real {
    let (fraction, exponent) = libm::frexp(x);
    let fixed = BigInt::from(libm::ldexp(fraction, 53) as i64) << (exponent - 53 + POINT);
    let count = (&fixed + (&*HALF_PI >> 1_u8)).div_floor(&HALF_PI);
    let r = from_fixed(&(fixed - &count * &*HALF_PI));
    let quadrant = (count + quarters).mod_floor(&4.into()).to_u8().unwrap();
    let (first, power) = if quadrant % 2 == 0 { (r, 1.0) } else { (one(), 0.0) };
    let value = series(first, |term, n| -term * r * r / (2.0 * n * (2.0 * n + 2.0 * power - 1.0)));
    if quadrant < 2 { value } else { -value }
}

fn arctan2(y: Real, x: Real) -> Real {
    if y.is_negative() && !y.is_zero() {
        return -arctan2(-y, x);
    }
    if x.is_negative() && !x.is_zero() {
        return *PI - arctan2(y, -x);
    }
    // Adding the length to `x` halves the angle.
    let x = (0..3).fold(x, |x, _| x + (x * x + y * y).sqrt());
    odd_powers(y / x, -1.0).scaled(3)
}

fn near_erf(x: Real) -> Real {
    let sum = series(x, |term, n| term * x * x / (n + 0.5));
    sum.scaled(1) * exp(-x * x) / PI.sqrt()
}

/// Laplace's continued fraction, for `x` of 3 or more.
fn far_erfc(x: Real) -> Real {
    let depth = 24 + (900.0 / x.to_f64().powi(2)) as i32;
    let divisor = (1..depth).rev().fold(x, |rest, n| x + Real::from(f64::from(n) / 2.0) / rest);
    exp(-x * x) / (divisor * PI.sqrt())
}
