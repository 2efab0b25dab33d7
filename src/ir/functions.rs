//! The function table. It drives typing, the function reference and the random generator.

use once_cell::race::OnceBox;
use rustc_hash::FxHashMap;

use super::{Component, MathFunction, Op, Reduction};
use crate::syntax::Comparison;

/// A function of the language. Operators are typed by the row of their NumPy name.
#[derive(Debug)]
pub(crate) struct Function {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub group: Group,
    /// As Python writes them: a default makes one optional, and those after `*` are keywords.
    pub parameters: &'static str,
    pub(super) rule: Rule,
    pub summary: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Group {
    Operator,
    Exact,
    Complex,
    Cast,
    Math,
    Reduction,
    Derivative,
}

/// How a call is typed, and what it becomes.
#[derive(Clone, Copy, Debug)]
pub(super) enum Rule {
    /// Promotes the operands, and then goes by whether they are bools, integers or floats.
    /// Complex operands go as floats do, where the operation has a meaning for them.
    ByKind([Case; 3]),
    Compare(Comparison),
    /// Applies an operation to the truth of each operand.
    Logical(Op),
    Power,
    Square,
    Where,
    Clip,
    Round,
    Signbit,
    Ldexp,
    /// Two results, which name resolution splits into [`MANTISSA`] and [`EXPONENT`].
    Frexp,
    Fma,
    Radians,
    Degrees,
    Part(Component),
    Conjugate,
    Angle,
    Complex,
    Cast,
    Reduce(Statistic),
    /// Name resolution writes it out.
    Grad,
}

/// What a function does with operands of one kind.
#[derive(Clone, Copy, Debug)]
pub(super) enum Case {
    Apply(Op),
    Identity,
    Always(bool),
    AsInt8,
    /// As `AsInt8`, where NumPy refuses. The operand may not be a sum of bools.
    AsSigned,
    /// Converts to the smallest float that holds each operand.
    AsFloat,
    AsFloat64,
    Refuse,
}

/// A reduction of the language, which is written over [`Reduction`]s.
#[derive(Clone, Copy, Debug)]
pub(super) enum Statistic {
    /// A sum or a product, in a wide accumulator.
    Total(Reduction),
    /// One of the elements, or its position: the reduction for floats, and then for the rest.
    Pick(Reduction, Reduction),
    Truth(Reduction),
    CountNonzero,
    Mean,
    Variance,
    Deviation,
    NanSum,
    NanMean,
}

impl Function {
    /// The function with this name or alias.
    pub fn named(name: &str) -> Option<&'static Function> {
        static BY_NAME: OnceBox<FxHashMap<&str, &Function>> = OnceBox::new();
        let rows = || FUNCTIONS.iter().flat_map(|row| row.names().map(move |name| (name, row)));
        BY_NAME.get_or_init(|| Box::new(rows().collect())).get(name).copied()
    }

    /// The function with a name that the engine itself spells.
    pub(super) fn known(name: &str) -> &'static Function {
        Function::named(name).expect("the function is in the table")
    }

    /// The name, and then the aliases.
    pub fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        std::iter::once(self.name).chain(self.aliases.iter().copied())
    }

    /// What a function of [`Group::Math`] applies to floats.
    pub fn math(&self) -> Option<MathFunction> {
        match self.rule {
            Rule::ByKind([.., Case::Apply(Op::Math(function))]) => Some(function),
            Rule::Power => Some(MathFunction::Power),
            _ => None,
        }
    }

    /// Whether this is the integer half of `frexp`.
    pub(super) fn gives_exponent(&self) -> bool {
        std::ptr::eq(self, &EXPONENT)
    }

    /// How many arguments a call must have.
    pub fn arity(&self) -> usize {
        self.parameters.split(", ").take_while(|parameter| !parameter.contains(['=', '*'])).count()
    }

    /// How many arguments a call may give without keywords.
    pub fn positional(&self) -> usize {
        self.parameters.split(", ").take_while(|&parameter| parameter != "*").count()
    }

    pub(super) fn parameter_names(&self) -> impl Iterator<Item = &'static str> + use<> {
        let parameters = self.parameters.split(", ").filter(|&parameter| parameter != "*");
        parameters.map(|parameter| parameter.split_once('=').map_or(parameter, |(name, _)| name))
    }
}

use Case::{Always, Apply, AsFloat, AsFloat64, AsInt8, AsSigned, Identity, Refuse};
use Rule::{ByKind, Compare, Logical, Reduce};
use Statistic::{Pick, Total, Truth};

const fn numeric(on_bool: Case, op: Op) -> Rule {
    ByKind([on_bool, Apply(op), Apply(op)])
}

const fn bitwise(on_bool: Case, op: Op) -> Rule {
    ByKind([on_bool, Apply(op), Refuse])
}

const fn float(otherwise: Case, op: Op) -> Rule {
    ByKind([otherwise, otherwise, Apply(op)])
}

const fn math(function: MathFunction) -> Rule {
    float(AsFloat, Op::Math(function))
}

const fn half_of_frexp(op: Op) -> Function {
    let rule = float(AsFloat, op);
    Function { name: "frexp", aliases: &[], group: Group::Exact, parameters: X, rule, summary: "" }
}

pub(super) static MANTISSA: Function = half_of_frexp(Op::Mantissa);
pub(super) static EXPONENT: Function = half_of_frexp(Op::Exponent);

const X: &str = "x";
const XY: &str = "x, y";
const AXES: &str = "x, axis=None, *, keepdims=False";
const AXES_DDOF: &str = "x, axis=None, *, keepdims=False, ddof=0";

macro_rules! functions {
    ($($group:ident { $($name:ident $(| $alias:ident)* ($parameters:expr) $rule:expr, $summary:literal;)* })*) => {
        /// Every function, in the order of the reference. Each dtype's name is a cast as well.
        pub(crate) static FUNCTIONS: &[Function] = &[$($(Function {
            name: stringify!($name),
            aliases: &[$(stringify!($alias)),*],
            group: Group::$group,
            parameters: $parameters,
            rule: $rule,
            summary: $summary,
        },)*)*];
    };
}

functions! {
    Operator {
        add (XY) numeric(Apply(Op::Or), Op::Add), "`x + y`";
        subtract (XY) numeric(AsSigned, Op::Subtract), "`x - y`";
        multiply (XY) numeric(Apply(Op::And), Op::Multiply), "`x * y`";
        divide | true_divide (XY) float(AsFloat64, Op::Divide), "`x / y`";
        floor_divide (XY) numeric(AsInt8, Op::FloorDivide), "`x // y`";
        remainder | mod (XY) numeric(AsInt8, Op::Remainder), "`x % y`, with the sign of `y`";
        negative (X) numeric(AsSigned, Op::Negative), "`-x`";
        positive (X) ByKind([AsSigned, Identity, Identity]), "`+x`";
        bitwise_and (XY) bitwise(Apply(Op::And), Op::And), "`x & y`";
        bitwise_or (XY) bitwise(Apply(Op::Or), Op::Or), "`x | y`";
        bitwise_xor (XY) bitwise(Apply(Op::Xor), Op::Xor), "`x ^ y`";
        invert | bitwise_not | bitwise_invert (X) bitwise(Apply(Op::Not), Op::Not), "`~x`";
        left_shift | bitwise_left_shift (XY) bitwise(AsInt8, Op::ShiftLeft), "`x << y`";
        right_shift | bitwise_right_shift (XY) bitwise(AsInt8, Op::ShiftRight), "`x >> y`";
        equal (XY) Compare(Comparison::Equal), "`x == y`";
        not_equal (XY) Compare(Comparison::NotEqual), "`x != y`";
        less (XY) Compare(Comparison::Less), "`x < y`";
        less_equal (XY) Compare(Comparison::LessEqual), "`x <= y`";
        greater (XY) Compare(Comparison::Greater), "`x > y`";
        greater_equal (XY) Compare(Comparison::GreaterEqual), "`x >= y`";
    }
    Exact {
        where ("condition, x, y") Rule::Where, "`x` where `condition` is true, and `y` elsewhere";
        abs | absolute (X) numeric(Identity, Op::Abs), "The absolute value";
        fabs (X) float(AsFloat, Op::Abs), "The absolute value, as a float";
        sign (X) numeric(Refuse, Op::Sign), "-1, 0 or 1, and NaN for NaN";
        minimum (XY) numeric(Apply(Op::And), Op::Minimum), "The smaller, or NaN if either is";
        maximum (XY) numeric(Apply(Op::Or), Op::Maximum), "The larger, or NaN if either is";
        fmin (XY) ByKind([Apply(Op::And), Apply(Op::Minimum), Apply(Op::Fmin)]),
            "The smaller, ignoring a NaN";
        fmax (XY) ByKind([Apply(Op::Or), Apply(Op::Maximum), Apply(Op::Fmax)]),
            "The larger, ignoring a NaN";
        clip ("x, min=None, max=None") Rule::Clip, "`x`, raised to `min` and then lowered to `max`";
        sqrt (X) float(AsFloat, Op::Sqrt), "The square root";
        square (X) Rule::Square, "`x * x`";
        floor (X) float(Identity, Op::Floor), "Rounds down";
        ceil (X) float(Identity, Op::Ceil), "Rounds up";
        trunc (X) float(Identity, Op::Trunc), "Rounds toward zero";
        rint (X) float(AsFloat, Op::Rint), "Rounds to the nearest integer, ties to even";
        round | around ("x, decimals=0") Rule::Round, "Rounds to `decimals` places, ties to even";
        copysign (XY) float(AsFloat, Op::Copysign), "The magnitude of `x` with the sign of `y`";
        signbit (X) Rule::Signbit, "Whether `x` is negative or -0.0";
        isnan (X) float(Always(false), Op::IsNan), "Whether `x` is NaN";
        isinf (X) float(Always(false), Op::IsInf), "Whether `x` is infinite";
        isfinite (X) float(Always(true), Op::IsFinite), "Whether `x` is neither infinite nor NaN";
        fmod (XY) numeric(AsInt8, Op::Fmod), "The remainder with the sign of `x`";
        ldexp ("x, n") Rule::Ldexp, "`x * 2**n`, rounded once";
        frexp (X) Rule::Frexp, "Two results: a mantissa of magnitude in [0.5, 1), and an exponent";
        nextafter (XY) float(AsFloat, Op::Nextafter), "The next float after `x`, toward `y`";
        fma ("x, y, z") Rule::Fma, "`x*y + z`, rounded once";
        logical_and (XY) Logical(Op::And), "Whether both are nonzero";
        logical_or (XY) Logical(Op::Or), "Whether either is nonzero";
        logical_xor (XY) Logical(Op::Xor), "Whether just one is nonzero";
        logical_not (X) Logical(Op::Not), "Whether `x` is zero";
        deg2rad | radians (X) Rule::Radians, "Degrees to radians";
        rad2deg | degrees (X) Rule::Degrees, "Radians to degrees";
    }
    Complex {
        real (X) Rule::Part(Component::Real), "The real part, `x.real`";
        imag (X) Rule::Part(Component::Imaginary), "The imaginary part, `x.imag`";
        conj | conjugate (X) Rule::Conjugate, "`x` with its imaginary part negated";
        angle ("z, deg=False") Rule::Angle, "The angle from the positive real axis, up to pi either way";
        complex ("real, imag=0") Rule::Complex, "The complex number with these parts";
    }
    Cast {
        cast | astype ("x, dtype, overflow=None") Rule::Cast, "Converts `x` to `dtype`";
    }
    Math {
        exp (X) math(MathFunction::Exp), "`e**x`";
        exp2 (X) math(MathFunction::Exp2), "`2**x`";
        expm1 (X) math(MathFunction::Expm1), "`exp(x) - 1`, accurate near zero";
        log (X) math(MathFunction::Log), "The natural logarithm";
        log2 (X) math(MathFunction::Log2), "The logarithm to base 2";
        log10 (X) math(MathFunction::Log10), "The logarithm to base 10";
        log1p (X) math(MathFunction::Log1p), "`log(1 + x)`, accurate near zero";
        power | pow (XY) Rule::Power, "`x ** y`";
        sin (X) math(MathFunction::Sin), "The sine of an angle in radians";
        cos (X) math(MathFunction::Cos), "The cosine";
        tan (X) math(MathFunction::Tan), "The tangent";
        arcsin | asin (X) math(MathFunction::Arcsin), "The inverse sine";
        arccos | acos (X) math(MathFunction::Arccos), "The inverse cosine";
        arctan | atan (X) math(MathFunction::Arctan), "The inverse tangent";
        arctan2 | atan2 ("y, x") math(MathFunction::Arctan2), "The angle of the point `(x, y)`";
        sinh (X) math(MathFunction::Sinh), "The hyperbolic sine";
        cosh (X) math(MathFunction::Cosh), "The hyperbolic cosine";
        tanh (X) math(MathFunction::Tanh), "The hyperbolic tangent";
        arcsinh | asinh (X) math(MathFunction::Arcsinh), "The inverse hyperbolic sine";
        arccosh | acosh (X) math(MathFunction::Arccosh), "The inverse hyperbolic cosine";
        arctanh | atanh (X) math(MathFunction::Arctanh), "The inverse hyperbolic tangent";
        hypot (XY) math(MathFunction::Hypot), "`sqrt(x*x + y*y)`, without early overflow";
        cbrt (X) math(MathFunction::Cbrt), "The cube root";
        logaddexp (XY) math(MathFunction::Logaddexp), "`log(exp(x) + exp(y))`, without overflow";
        erf (X) math(MathFunction::Erf), "The error function";
        erfc (X) math(MathFunction::Erfc), "`1 - erf(x)`, accurate for large `x`";
        expit (X) math(MathFunction::Expit), "The logistic function, `1 / (1 + exp(-x))`";
    }
    Reduction {
        sum (AXES) Reduce(Total(Reduction::Sum)), "The sum";
        prod (AXES) Reduce(Total(Reduction::Product)), "The product";
        min | amin (AXES) Reduce(Pick(Reduction::Min, Reduction::Min)),
            "The least element, or NaN if any is";
        max | amax (AXES) Reduce(Pick(Reduction::Max, Reduction::Max)),
            "The greatest element, or NaN if any is";
        mean (AXES) Reduce(Statistic::Mean), "The mean";
        var (AXES_DDOF) Reduce(Statistic::Variance), "The variance, divided by `n - ddof`";
        std (AXES_DDOF) Reduce(Statistic::Deviation), "The square root of `var`";
        any (AXES) Reduce(Truth(Reduction::Max)), "Whether some element is nonzero";
        all (AXES) Reduce(Truth(Reduction::Min)), "Whether every element is nonzero";
        count_nonzero (AXES) Reduce(Statistic::CountNonzero), "How many elements are nonzero";
        argmin (AXES) Reduce(Pick(Reduction::ArgMin, Reduction::ArgMin)),
            "The index of the first NaN, or else of the first least element";
        argmax (AXES) Reduce(Pick(Reduction::ArgMax, Reduction::ArgMax)),
            "The index of the first NaN, or else of the first greatest element";
        nansum (AXES) Reduce(Statistic::NanSum), "`sum`, skipping NaN";
        nanmean (AXES) Reduce(Statistic::NanMean), "`mean`, skipping NaN";
        nanmin (AXES) Reduce(Pick(Reduction::NanMin, Reduction::Min)), "`min`, skipping NaN";
        nanmax (AXES) Reduce(Pick(Reduction::NanMax, Reduction::Max)), "`max`, skipping NaN";
    }
    Derivative {
        grad ("y, x") Rule::Grad, "The derivative of each element of `y` by the variable `x`";
    }
}

#[cfg(test)]
mod tests {
    use std::fmt::Write;

    use super::*;

    fn reference() -> String {
        let mut page = String::from("\n");
        for rows in FUNCTIONS.chunk_by(|row, next| row.group == next.group) {
            let heading = match rows[0].group {
                Group::Operator => "Operators by name",
                Group::Exact => "Exact functions",
                Group::Complex => "Complex functions",
                Group::Cast => "Cast functions",
                Group::Math => "Math functions",
                Group::Reduction => "Reduction functions",
                Group::Derivative => "Derivative functions",
            };
            writeln!(page, "\n### {heading}\n\n| Function | Also | Result |\n|---|---|---|")
                .unwrap();
            for Function { name, aliases, parameters, summary, .. } in rows {
                let aliases: Vec<_> = aliases.iter().map(|alias| format!("`{alias}`")).collect();
                let (aliases, summary) = (aliases.join(", "), summary.replace('|', r"\|"));
                writeln!(page, "| `{name}({parameters})` | {aliases} | {summary} |").unwrap();
            }
        }
        page
    }

    #[test]
    fn the_manual_ends_with_the_table() {
        const MARK: &str = "<!-- Generated. To refresh: UPDATE_DOCS=1 cargo test --lib manual -->";
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/language.md");
        let manual = std::fs::read_to_string(path).unwrap();
        let (prose, generated) = manual.split_once(MARK).unwrap();
        if std::env::var_os("UPDATE_DOCS").is_some() {
            return std::fs::write(path, format!("{prose}{MARK}{}", reference())).unwrap();
        }
        assert!(generated == reference(), "docs/language.md is stale: {MARK}");
    }

    #[test]
    fn no_two_functions_share_a_name() {
        for row in FUNCTIONS {
            assert!(row.names().all(|name| std::ptr::eq(Function::named(name).unwrap(), row)));
        }
    }
}
