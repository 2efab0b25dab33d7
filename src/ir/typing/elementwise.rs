//! The typing rules of element-wise functions, and what each is written over.

use std::f64::consts::PI;

use smallvec::SmallVec;

use super::{Operand, Typer, type_error};
use crate::dtype::{DType, Kind};
use crate::error::{Error, ErrorKind, Result};
use crate::ir::functions::{Case, Rule};
use crate::ir::host::Operation;
use crate::ir::resolve::{Term, TermId};
use crate::ir::{Function, InputType, MathFunction, NodeId, Op, Overflow, complex, promote, weak};
use crate::syntax::{Binary, Comparison};
use crate::value::Scalar;

impl Typer<'_> {
    /// Types a function or an operator, which errors call `name`.
    pub(super) fn call(
        &mut self,
        rule: Rule,
        name: &str,
        arguments: &[Option<TermId>],
    ) -> Result<Operand> {
        let first = arguments[0].expect("the first argument is required");
        Ok(Operand::Array(match (rule, self.weak(first)) {
            (Rule::Reduce(statistic), _) => self.reduction(statistic, first, &arguments[1..])?,
            (Rule::Cast, _) => self.cast(first, arguments[1], self.given(arguments[2]))?,
            (Rule::Clip, _) => {
                self.clip(first, self.given(arguments[1]), self.given(arguments[2]))?
            }
            (Rule::Round, _) => self.round(first, self.given(arguments[1]))?,
            // These are attributes of Python's numbers too, and so stay weak.
            (Rule::Part(component), Some(x)) => {
                return self.weak_part(x, component).map(Operand::Weak);
            }
            (Rule::Complex, _) => return self.complex(first, arguments[1]),
            (Rule::Angle, _) => self.angle(first, arguments[1])?,
            _ => {
                let terms = arguments.iter().flatten();
                let mut operands: SmallVec<[Operand; 3]> =
                    terms.map(|&term| self.operand(term)).collect::<Result<_>>()?;
                if let [only] = &mut operands[..]
                    && !matches!(rule, Rule::Logical(_))
                {
                    *only = Operand::Array(self.strong(*only)?);
                }
                if let Rule::ByKind([Case::AsSigned, ..]) = rule {
                    self.refuse_bool_sum(arguments, &operands)?;
                }
                self.elementwise(rule, name, &operands)?
            }
        }))
    }

    /// A lone operand is an array by now, unless only its truth counts.
    pub(super) fn elementwise(
        &mut self,
        rule: Rule,
        name: &str,
        operands: &[Operand],
    ) -> Result<NodeId> {
        match (rule, operands) {
            (Rule::Signbit | Rule::Ldexp | Rule::Fma | Rule::Radians | Rule::Degrees, _)
                if self.common(operands).is_complex() =>
            {
                Err(self.undefined(name, operands))
            }
            (Rule::ByKind(cases), _) => self.by_kind(cases, name, operands),
            (Rule::Compare(comparison), &[x, y]) => self.compare(comparison, x, y),
            (Rule::Logical(op), _) => {
                let truths = self.convert_all(operands, DType::Bool)?;
                Ok(self.graph.apply(op, &truths))
            }
            (Rule::Power, &[x, y]) => self.power(x, y, name == "**"),
            (Rule::Square, &[x]) => self.square(x),
            (Rule::Where, &[condition, x, y]) => {
                let condition = self.convert(condition, DType::Bool)?;
                let dtype = match (self.type_of(x), self.type_of(y)) {
                    // In this order alone, NumPy treats the weak float as a `float16`.
                    (InputType::Float, InputType::Array(DType::BFloat16)) => DType::Float32,
                    _ => self.common(&[x, y]),
                };
                let values = self.convert_all(&[x, y], dtype)?;
                Ok(self.graph.apply(Op::Where, &[condition, values[0], values[1]]))
            }
            (Rule::Signbit, &[Operand::Array(x)]) => Ok(match self.graph.dtype(x).kind() {
                Kind::Float => self.graph.apply(Op::Signbit, &[x]),
                Kind::Signed => self.compare_with_zero(Comparison::Less, x),
                _ => self.graph.always(false, x),
            }),
            (Rule::Ldexp, &[x, exponent]) => self.ldexp(x, exponent),
            (Rule::Fma, &[x, y, z]) => self.fma(x, y, z),
            (Rule::Radians, &[x]) => self.scale_angle(x, PI / 180.0, PI as f32 / 180.0),
            (Rule::Degrees, &[x]) => self.scale_angle(x, 180.0 / PI, 180.0 / PI as f32),
            (Rule::Part(component), &[Operand::Array(z)]) => Ok(self.graph.part(z, component)),
            (Rule::Conjugate, &[Operand::Array(z)]) => Ok(self.conjugate(z)),
            _ => unreachable!("the parameters of '{name}' do not suit its rule"),
        }
    }

    fn common_float(&self, operands: &[Operand]) -> DType {
        promote::common_float(&self.types_of(operands))
    }

    /// Calls a function of the table on nodes of one dtype.
    fn call_named(&mut self, name: &str, x: NodeId, y: NodeId) -> Result<NodeId> {
        self.elementwise(Function::known(name).rule, name, &[Operand::Array(x), Operand::Array(y)])
    }

    fn by_kind(&mut self, cases: [Case; 3], name: &str, operands: &[Operand]) -> Result<NodeId> {
        let case = |dtype: DType| {
            cases[usize::from(dtype.is_integer()) + 2 * usize::from(dtype.is_inexact())]
        };
        let common = self.common(operands);
        let dtype = match case(common) {
            Case::Apply(op) if common.is_complex() && (!complex::defines(op) || name == "fabs") => {
                return Err(self.undefined(name, operands));
            }
            Case::AsInt8 | Case::AsSigned => DType::Int8,
            Case::AsFloat => self.common_float(operands),
            Case::AsFloat64 => DType::Float64,
            Case::Refuse => return Err(self.undefined(name, operands)),
            Case::Apply(_) | Case::Identity | Case::Always(_) => common,
        };
        let nodes = self.convert_all(operands, dtype)?;
        Ok(match case(dtype) {
            Case::Apply(Op::Abs) if dtype.kind() == Kind::Unsigned => nodes[0],
            Case::Apply(op) => self.graph.apply(op, &nodes),
            Case::Always(value) => self.graph.always(value, nodes[0]),
            _ => nodes[0],
        })
    }

    fn undefined(&self, name: &str, operands: &[Operand]) -> Error {
        let types = self.types_of(operands);
        let listed: Vec<String> = types.iter().map(ToString::to_string).collect();
        let error = type_error(format!("'{name}' is not defined for {}", listed.join(" and ")));
        let has_float = types.iter().any(|&operand| promote::common(&[operand]).is_float());
        error.with_help(match name {
            _ if self.common(operands).is_complex() => "apply it to x.real, x.imag or abs(x)",
            "sign" => "convert first: int8(x)",
            _ if !has_float => "no integer type holds both; convert one with int64(x) or uint64(x)",
            "^" => "a power is written '**'",
            "&" | "|" | "~" => "comparisons need parentheses: (a > 0) & (b < 1), ~(a > 0)",
            "<<" | ">>" => "to scale a float by a power of two, write ldexp(x, n)",
            _ => "convert floats first: int64(x)",
        })
    }

    /// `p + q - r` looks like a count, but on bools the sum is an "or".
    fn refuse_bool_sum(&self, terms: &[Option<TermId>], operands: &[Operand]) -> Result<()> {
        let is_sum = |&term: &TermId| match self.term(term) {
            Term::Binary(operator, ..) => *operator == Binary::Add,
            Term::Call(function, _) => function.name == "add",
            _ => false,
        };
        if self.common(operands) == DType::Bool && terms.iter().flatten().any(is_sum) {
            return Err(type_error("'+' on bools means \"or\", so this would not count them")
                .with_help("to count, write int8(p) + q - r; for \"or\", write (p | q) - r"));
        }
        Ok(())
    }

    fn square(&mut self, x: Operand) -> Result<NodeId> {
        let multiply = Case::Apply(Op::Multiply);
        self.by_kind([Case::AsInt8, multiply, multiply], "square", &[x, x])
    }

    fn power(&mut self, base: Operand, exponent: Operand, is_operator: bool) -> Result<NodeId> {
        let dtype = self.common(&[base, exponent]);
        if let Operand::Weak(exponent) = exponent {
            let kind = self.host.kind(exponent);
            let mut is = |value| self.host.test(exponent, Comparison::Equal, Scalar::Float(value));
            if is(2.0) {
                // NumPy's operator calls `square`, which has a dtype of its own for bools.
                let is_square = is_operator && kind == InputType::Int;
                let base =
                    if is_square { base } else { Operand::Array(self.convert(base, dtype)?) };
                return self.square(base);
            }
            if kind == InputType::Float && is(0.5) {
                let base = self.convert(base, dtype)?;
                return Ok(self.graph.apply(Op::Sqrt, &[base]));
            }
            if dtype.is_inexact() && is(-1.0) {
                let base = self.convert(base, dtype)?;
                return Ok(self.graph.reciprocal(base));
            }
        }
        let on_floats = Case::Apply(Op::Math(MathFunction::Power));
        self.by_kind(
            [Case::AsInt8, Case::Apply(Op::IntegerPower), on_floats],
            "power",
            &[base, exponent],
        )
    }

    fn ldexp(&mut self, base: Operand, exponent: Operand) -> Result<NodeId> {
        let dtype = match base {
            Operand::Array(_) => self.common_float(&[base]),
            Operand::Weak(_) => DType::Float64,
        };
        let exponent_dtype = match exponent {
            Operand::Weak(value)
                if self.host.fixed(value).is_some() && self.host.kind(value) == InputType::Int =>
            {
                if self.side_of_range(value, DType::Int32).is_some() {
                    DType::Int64
                } else {
                    DType::Int32
                }
            }
            _ => promote::common(&[
                InputType::Array(self.common(&[exponent])),
                InputType::Array(DType::Int32),
            ]),
        };
        if exponent_dtype.is_float() {
            let found = self.type_of(exponent);
            let error = type_error(format!(
                "the exponent of ldexp must be an integer within int64, not {found}"
            ));
            return Err(error.with_help("convert it first: ldexp(x, int64(n))"));
        }
        let operands = [self.convert(base, dtype)?, self.convert(exponent, exponent_dtype)?];
        Ok(self.graph.apply(Op::Ldexp, &operands))
    }

    fn fma(&mut self, x: Operand, y: Operand, z: Operand) -> Result<NodeId> {
        let dtype = match (x, y) {
            (Operand::Weak(_), Operand::Weak(_)) => promote::common(&[
                self.type_of(x),
                self.type_of(y),
                InputType::Int,
                self.type_of(z),
            ]),
            _ => promote::common(&[InputType::Array(self.common(&[x, y])), self.type_of(z)]),
        };
        let nodes = self.convert_all(&[x, y, z], dtype)?;
        if dtype.is_float() {
            return Ok(self.graph.apply(Op::Fma, &nodes));
        }
        let product = self.call_named("multiply", nodes[0], nodes[1])?;
        self.call_named("add", product, nodes[2])
    }

    fn scale_angle(&mut self, x: Operand, double: f64, single: f32) -> Result<NodeId> {
        let dtype = self.common_float(&[x]);
        let working = at_least_single(dtype);
        let factor = if dtype == DType::Float64 { double } else { single.into() };
        let operands = [self.convert(x, working)?, self.graph.constant(factor, working)];
        let scaled = self.graph.apply(Op::Multiply, &operands);
        Ok(self.graph.convert(scaled, dtype))
    }

    fn clip(&mut self, x: TermId, min: Option<TermId>, max: Option<TermId>) -> Result<NodeId> {
        let x = self.array(x)?;
        let own = self.graph.dtype(x);
        let mut operands = vec![Operand::Array(x)];
        let mut functions = Vec::new();
        for (bound, is_lower) in [(min, true), (max, false)] {
            let Some(bound) = bound else { continue };
            let bound = self.operand(bound)?;
            if let (Operand::Weak(value), InputType::Int, true) =
                (bound, self.type_of(bound), own.is_integer())
            {
                let (beyond, edge) = match is_lower {
                    true => (Comparison::LessEqual, *own.range().start()),
                    false => (Comparison::GreaterEqual, *own.range().end()),
                };
                if self.host.test(value, beyond, weak::integer(edge)) {
                    continue;
                }
            }
            operands.push(bound);
            functions.push(if is_lower { "maximum" } else { "minimum" });
        }
        let nodes = self.convert_all(&operands, self.common(&operands))?;
        let mut bounds = functions.into_iter().zip(&nodes[1..]);
        bounds.try_fold(nodes[0], |x, (function, &bound)| self.call_named(function, x, bound))
    }

    fn round(&mut self, x: TermId, decimals: Option<TermId>) -> Result<NodeId> {
        let x = self.array(x)?;
        let dtype = self.graph.dtype(x);
        let decimals = match decimals {
            Some(decimals) => self.host_integer(decimals, "decimals")?,
            None => self.host.literal(Scalar::Int(0)),
        };
        let (scale_op, restore_op) = if self.host.test(decimals, Comparison::Less, Scalar::Int(0)) {
            (Op::Divide, Op::Multiply)
        } else if dtype.is_integer() {
            return Ok(x);
        } else if self.host.test(decimals, Comparison::Equal, Scalar::Int(0)) {
            return self.elementwise(Function::known("rint").rule, "round", &[Operand::Array(x)]);
        } else {
            (Op::Multiply, Op::Divide)
        };
        if dtype == DType::Bool {
            let error = type_error("'round' with decimals is not defined for bool");
            return Err(error.with_help("convert first: float64(x)"));
        }
        let dtype = dtype.real();
        let working = if dtype.is_float() { at_least_single(dtype) } else { DType::Float64 };
        let scale = Operand::Weak(self.compute(Operation::PowerOfTen(decimals))?);
        let scale = self.convert(scale, working)?;
        Ok(self.graph.by_parts(x, |graph, part| {
            let part = graph.convert(part, working);
            let scaled = graph.apply(scale_op, &[part, scale]);
            let rounded = graph.apply(Op::Rint, &[scaled]);
            let restored = graph.apply(restore_op, &[rounded, scale]);
            graph.cast(restored, dtype, Overflow::Wrap)
        }))
    }

    fn cast(
        &mut self,
        x: TermId,
        dtype: Option<TermId>,
        overflow: Option<TermId>,
    ) -> Result<NodeId> {
        let Some(&Term::DType(dtype)) = dtype.map(|dtype| self.term(dtype)) else {
            unreachable!("name resolution found the dtype");
        };
        let Some(option) = overflow else {
            if let Term::List(_) | Term::Tuple(_) = self.term(x) {
                return self.list(x, Some(dtype));
            }
            let x = self.operand(x)?;
            return self.convert(x, dtype).map_err(|error| {
                match error.kind() == ErrorKind::Overflow && dtype.is_integer() {
                    true => error.with_help(format!(
                        "to keep the low bits, write cast(x, {dtype}, overflow=\"wrap\")"
                    )),
                    false => error,
                }
            });
        };
        let overflow = match self.term(option) {
            _ if !dtype.is_integer() => {
                let message = format!("'overflow' is for casts to an integer type, not to {dtype}");
                return Err(type_error(message).at(self.span(option)));
            }
            Term::Text(text) if text == "wrap" => Overflow::Wrap,
            Term::Text(text) if text == "saturate" => Overflow::Saturate,
            Term::Text(text) if text == "error" => Overflow::Error,
            _ => {
                let message = r#"'overflow' must be "wrap", "saturate" or "error""#;
                return Err(Error::new(ErrorKind::Value, message).at(self.span(option)));
            }
        };
        let x = self.array(x)?;
        Ok(self.graph.cast(x, dtype, overflow))
    }
}

/// The float type that NumPy computes a `dtype` in.
fn at_least_single(dtype: DType) -> DType {
    if dtype == DType::Float64 { dtype } else { DType::Float32 }
}
