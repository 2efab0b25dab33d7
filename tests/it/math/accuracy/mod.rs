//! Measures the errors of the math functions. The tests and the `accuracy` example share this.

pub mod inputs;
pub mod real;
pub mod reference;

use numfuse::{Array, Backend, DType, Expression, Options, Value, verify};
use real::Real;
use reference::reference;

pub fn arity(name: &str) -> usize {
    if matches!(name, "power" | "arctan2" | "hypot" | "logaddexp") { 2 } else { 1 }
}

/// The function `name`, called on variables.
pub fn call(name: &str) -> String {
    format!("{name}({})", ["x", "y"][..arity(name)].join(", "))
}

/// The stated bound of the function `name`.
pub fn bound(name: &str, format: Format) -> u32 {
    verify::math_bounds(format.dtype).find(|&(other, _)| other == name).unwrap().1
}

/// A float type.
#[derive(Clone, Copy)]
pub struct Format {
    pub dtype: DType,
    pub precision: i32,
    /// The exponent of the least normal number.
    pub least: i32,
}

pub const FLOAT16: Format = Format { dtype: DType::Float16, precision: 11, least: -14 };
pub const BFLOAT16: Format = Format { dtype: DType::BFloat16, precision: 8, least: -126 };
pub const FLOAT32: Format = Format { dtype: DType::Float32, precision: 24, least: -126 };
pub const FLOAT64: Format = Format { dtype: DType::Float64, precision: 53, least: -1022 };
pub const FORMATS: [Format; 4] = [FLOAT16, BFLOAT16, FLOAT32, FLOAT64];

impl Format {
    /// The nearest number of this type.
    pub fn round(self, number: f64) -> f64 {
        let spacing = (libm::ilogb(number).max(self.least) - self.precision + 1).min(1024);
        let rounded = libm::ldexp(libm::ldexp(number, -spacing).round_ties_even(), spacing);
        if libm::ilogb(rounded) > 1 - self.least { rounded * f64::INFINITY } else { rounded }
    }

    /// `numbers`, rounded into an array of this type.
    pub fn array(self, numbers: &[f64]) -> Array {
        let cast = Expression::new(&format!("{}(x)", self.dtype)).unwrap();
        cast.eval(&[numbers.into()]).unwrap()
    }

    /// The place of `magnitude` among the floats: their bits, and fractions in between.
    fn ordinal(self, magnitude: Real) -> Real {
        let binade = magnitude.binade().max(self.least);
        if binade > 1 - self.least {
            return self.infinity();
        }
        let below = Real::from(f64::from(binade - self.least)).scaled(self.precision - 1);
        below + magnitude.scaled(self.precision - 1 - binade)
    }

    fn infinity(self) -> Real {
        Real::from(f64::from(3 - 2 * self.least)).scaled(self.precision - 1)
    }

    /// How many floats lie between `actual` and `truth`. Rounded, it is the number of steps from
    /// the correctly rounded result.
    pub fn error(self, actual: f64, truth: Real) -> f64 {
        if actual.is_nan() || actual.is_sign_negative() != truth.is_negative() {
            return f64::INFINITY;
        }
        let place = match actual.abs() {
            f64::INFINITY => self.infinity(),
            magnitude => self.ordinal(magnitude.into()),
        };
        (place - self.ordinal(truth.abs())).abs().to_f64()
    }

    /// As [`Format::error`], from a `float64` result that may be infinite or NaN.
    pub fn distance(self, actual: f64, expected: f64) -> f64 {
        match expected {
            _ if expected.is_finite() && expected != 0.0 => self.error(actual, expected.into()),
            _ if expected.is_nan() && actual.is_nan() => 0.0,
            _ if expected.to_bits() == actual.to_bits() => 0.0,
            _ => f64::INFINITY,
        }
    }

    /// The error of a result of the function `name`, if [`reference`] knows the truth.
    pub fn error_of(self, name: &str, operands: &[f64], actual: f64) -> Option<f64> {
        let truth = reference(name, operands)?;
        if name != "logaddexp" || !actual.is_finite() {
            return Some(self.error(actual, truth));
        }
        let greater = Real::from(operands[0].max(operands[1]));
        let binade = [truth, greater, truth - greater].map(Real::binade).into_iter().max()?;
        Some((truth - actual).abs().scaled(self.precision - 1 - binade.max(self.least)).to_f64())
    }
}

/// The elements of a float array.
pub fn numbers(array: &Array) -> Vec<f64> {
    Expression::new("float64(x)").unwrap().eval(&[array.into()]).unwrap().to_vec().unwrap()
}

/// The greatest error seen, and where.
#[derive(Clone, Debug, Default)]
pub struct Worst {
    pub error: f64,
    pub operands: Vec<f64>,
}

impl Worst {
    pub fn note(&mut self, error: f64, operands: &[f64]) {
        if error > self.error {
            *self = Worst { error, operands: operands.to_vec() };
        }
    }

    /// Whether every result was within `bound` steps of the correctly rounded one.
    pub fn is_within(&self, bound: u32) -> bool {
        self.error < f64::from(bound) + 0.5
    }
}

/// The worst of the compiled `results` of the function `name`, on `columns` of operands.
pub fn judge(name: &str, format: Format, columns: &[Array], results: &Array) -> Worst {
    let columns: Vec<Vec<f64>> = columns.iter().map(numbers).collect();
    let mut options = Options::default();
    options.backend = Backend::Interpreter;
    let interpreted = Expression::with_options(&call(name), options).unwrap();
    let inputs: Vec<Value<'_>> = columns.iter().map(Value::from).collect();
    let special: Vec<f64> = interpreted.eval(&inputs).unwrap().to_vec().unwrap();

    let (mut worst, mut operands) = (Worst::default(), Vec::new());
    for (row, actual) in numbers(results).into_iter().enumerate() {
        operands.clear();
        operands.extend(columns.iter().map(|column| column[row]));
        let error = format.error_of(name, &operands, actual);
        worst.note(error.unwrap_or_else(|| format.distance(actual, special[row])), &operands);
    }
    worst
}

/// The worst result of the function `name`, on `columns` of operands.
pub fn measure(name: &str, format: Format, columns: &[Array]) -> Worst {
    let inputs: Vec<Value<'_>> = columns.iter().map(Value::from).collect();
    judge(name, format, columns, &Expression::new(&call(name)).unwrap().eval(&inputs).unwrap())
}

/// About `count` random and hard operands for the function `name`.
pub fn sampled(name: &str, format: Format, count: usize, seed: u64) -> Vec<Array> {
    inputs::sample(name, format, count, seed).iter().map(|column| format.array(column)).collect()
}

/// Every `stride`th bit pattern of a type of up to 32 bits. A second operand takes the same
/// patterns in a shuffled order.
pub fn strided(name: &str, format: Format, stride: usize) -> Vec<Array> {
    let mut patterns: Vec<u64> = (0..1 << format.dtype.bits()).step_by(stride).collect();
    let mut rng = fastrand::Rng::with_seed(1);
    let mut column = |_| {
        let array = Array::from_bits(format.dtype, &[patterns.len()], patterns.iter().copied());
        rng.shuffle(&mut patterns);
        array.unwrap()
    };
    (0..arity(name)).map(&mut column).collect()
}
