//! Where numexpr's typing departs from NumPy's.
//!
//! numexpr converts the operands of a call to one dtype from a short ladder of its own. That is
//! the only step that differs: NumPy's rule for the function then finds nothing left to promote.

use smallvec::SmallVec;

use super::{Operand, Typer, type_error};
use crate::choice::Dialect;
use crate::dtype::DType::{self, *};
use crate::error::Result;
use crate::ir::functions::{Function, Group};
use crate::ir::host::Weak;
use crate::ir::resolve::TermId;
use crate::ir::{InputType, NodeId};
use crate::value::Scalar;

/// Operands meet in the later of their dtypes, so `int64` and `float32` give `float32`.
const LADDER: [DType; 6] = [Bool, Int32, Int64, Float32, Float64, Complex128];

/// Up to here, numexpr turns a constant power into products and a root, which promote nothing.
const LARGEST_EXPANDED_POWER: f64 = 50.0;

/// The dtype that a call computes in, and the one that it gives if NumPy's would be another.
type Signature = (DType, Option<DType>);

/// `uint64` stays as it is, since numexpr's `int64` would change its values.
fn widen(dtype: DType) -> DType {
    match dtype {
        Int8 | Int16 | UInt8 | UInt16 => Int32,
        UInt32 => Int64,
        Float16 | BFloat16 => Float32,
        Complex64 => Complex128,
        _ => dtype,
    }
}

fn meet(dtypes: &[DType]) -> DType {
    let is_present = |rung: DType| {
        dtypes.iter().any(|&dtype| widen(dtype) == rung || (dtype, rung) == (UInt64, Int64))
    };
    LADDER.into_iter().rfind(|&rung| is_present(rung)).unwrap_or(Bool)
}

/// How numexpr types `function` on operands that meet in `common`. `None` if it refuses them.
fn signature(function: &Function, common: DType) -> Option<Signature> {
    let at_least = |least| if common.is_integer() { Float64 } else { meet(&[common, least]) };
    Some(match (function.name, common) {
        ("subtract" | "negative" | "floor_divide" | "remainder" | "power", Bool)
        | ("left_shift" | "right_shift" | "sum" | "prod" | "min" | "max", Bool)
        | ("less" | "less_equal" | "greater" | "greater_equal", Complex128)
        | ("minimum" | "maximum" | "min" | "max", Complex128) => return None,
        ("abs", Complex128) => (common, Some(common)),
        ("conj", _) => (at_least(Complex128), None),
        ("positive" | "sum" | "prod", _) => (common, Some(common)),
        ("divide", Bool | Int32 | Int64) => (Float64, None),
        ("power", _) | ("round" | "sign", Int32 | Int64) => (common, None),
        ("hypot" | "nextafter" | "copysign" | "maximum" | "minimum", _)
        | ("round" | "sign" | "trunc" | "real" | "imag" | "complex", _) => {
            (at_least(Float64), None)
        }
        ("sqrt" | "abs" | "ceil" | "floor" | "fmod", _) => (at_least(Float32), None),
        _ if function.group == Group::Math => (at_least(Float32), None),
        _ => (common, None),
    })
}

/// As [`signature`], for a power with a constant `exponent`, if numexpr would expand it.
fn expanded_power(base: DType, exponent: &Scalar) -> Option<Signature> {
    let (exponent, is_float) = match *exponent {
        Scalar::Bool(truth) => (f64::from(truth), false),
        Scalar::Int(integer) => (integer as f64, false),
        Scalar::Float(float) => (float, true),
        _ => return None,
    };
    if (2.0 * exponent).fract() != 0.0 || exponent.abs() > LARGEST_EXPANDED_POWER {
        return None;
    }
    let is_product = exponent >= 0.0 && exponent.fract() == 0.0;
    Some(match base {
        Bool if is_product => (Int32, Some(Bool)),
        Int32 | Int64 if is_product || !is_float => (base, None),
        Bool | Int32 | Int64 => (Float64, None),
        _ => (base, None),
    })
}

impl Typer<'_> {
    /// An input array, as the dialect reads it.
    pub(super) fn read_in_dialect(&mut self, input: NodeId) -> NodeId {
        match self.dialect {
            Dialect::NumPy => input,
            Dialect::Numexpr => self.graph.convert(input, widen(self.graph.dtype(input))),
        }
    }

    /// A result that goes into a new array.
    pub(super) fn result_in_dialect(&mut self, term: TermId) -> Result<NodeId> {
        let result = self.operand(term)?;
        match (self.dialect, result) {
            (Dialect::Numexpr, Operand::Weak(_)) => {
                let dtype = self.numexpr_dtype(result);
                self.convert(result, dtype)
            }
            _ => self.strong(result),
        }
    }

    /// Types a function or an operator, which errors call `name`.
    pub(super) fn call_in_dialect(
        &mut self,
        function: &Function,
        name: &str,
        arguments: &[Option<TermId>],
    ) -> Result<Operand> {
        let promoted = match (self.dialect, function.name) {
            (Dialect::NumPy, _) | (_, "cast" | "ldexp") => &[],
            (_, "where") => &arguments[1..],
            _ => &arguments[..function.arity()],
        };
        // numexpr leaves a call on constants alone to NumPy.
        let is_constant = arguments.iter().flatten().all(|&term| self.weak(term).is_some());
        if promoted.is_empty() || is_constant {
            return self.call(function.rule, name, arguments);
        }
        if let ("where", Some(condition)) = (function.name, arguments[0]) {
            self.require_bool(condition)?;
        }
        let terms: SmallVec<[TermId; 3]> = promoted.iter().flatten().copied().collect();
        let mut operands: SmallVec<[Operand; 3]> =
            terms.iter().map(|&term| self.operand(term)).collect::<Result<_>>()?;
        let gives = self.promote_as_numexpr(function, name, &mut operands)?;

        // The rules read terms, and other calls may read these too, so the change is undone.
        let own: SmallVec<[_; 3]> = terms.iter().map(|&term| self.values[term]).collect();
        terms.iter().zip(operands).for_each(|(&term, value)| self.values[term] = Some(value));
        let result = self.call(function.rule, name, arguments);
        terms.iter().zip(own).for_each(|(&term, value)| self.values[term] = value);
        match gives {
            Some(dtype) => self.convert(result?, dtype).map(Operand::Array),
            None => result,
        }
    }

    /// Converts `operands` to the dtype of the call. Returns the rest of its [`Signature`].
    fn promote_as_numexpr(
        &mut self,
        function: &Function,
        name: &str,
        mut operands: &mut [Operand],
    ) -> Result<Option<DType>> {
        let dtypes: SmallVec<[DType; 3]> =
            operands.iter().map(|&operand| self.numexpr_dtype(operand)).collect();
        let expanded = match (function.name, &*operands) {
            ("power", &[_, Operand::Weak(exponent)]) => self.expanded(dtypes[0], exponent),
            _ => None,
        };
        let common = meet(&dtypes);
        let Some((working, gives)) = expanded.or_else(|| signature(function, common)) else {
            let error = type_error(format!("numexpr does not define '{name}' for {common}"));
            return Err(error.with_help(match common {
                Bool => "convert first, as where(x, 1, 0) does",
                _ => "apply it to x.real, x.imag or abs(x).real",
            }));
        };
        let is_unsigned = |&operand: &Operand| self.type_of(operand) == InputType::Array(UInt64);
        if working.is_integer() && operands.iter().any(is_unsigned) {
            return Ok(None);
        }
        if expanded.is_some() && !working.is_integer() {
            // A weak exponent takes the base's dtype anyway, and can make the power a root.
            operands = &mut operands[..1];
        }
        for operand in operands {
            *operand = Operand::Array(self.convert(*operand, working)?);
        }
        Ok(gives)
    }

    fn expanded(&self, base: DType, exponent: Weak) -> Option<Signature> {
        expanded_power(meet(&[base]), self.host.fixed(exponent)?)
    }

    /// No number is weak to numexpr: an integer is `int32` if it fits, and a float is `float64`.
    fn numexpr_dtype(&mut self, operand: Operand) -> DType {
        match (operand, self.type_of(operand)) {
            (Operand::Weak(value), InputType::Int) => {
                self.side_of_range(value, Int32).map_or(Int32, |_| Int64)
            }
            _ => self.common(&[operand]),
        }
    }

    fn require_bool(&mut self, condition: TermId) -> Result<()> {
        let condition = self.operand(condition)?;
        if self.common(&[condition]) == Bool {
            return Ok(());
        }
        let error = type_error("numexpr needs a bool as the condition of 'where'");
        Err(error.with_help("compare it first: where(x != 0, ...)"))
    }
}
