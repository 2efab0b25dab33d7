//! `grad(y, x)`, in forward mode, before any dtype is known.
//!
//! Each term between `x` and `y` gets a tangent, from a rule that is itself written in the
//! language. A term that does not depend on `x` has none, so nothing is multiplied by a zero that
//! could meet an infinity, and `where` only selects between tangents.

use std::collections::BTreeSet;

use once_cell::race::OnceBox;
use rustc_hash::FxHashMap;

use super::Definitions;
use super::inline::Template;
use super::resolve::{Program, Term, TermId};
use crate::error::{Error, ErrorKind, Result, Span};
use crate::limits::Limits;
use crate::syntax::{Binary, Unary};
use crate::value::Scalar;

/// For each operand `x`, `y` and `w` of a function with the result `z`: what that operand's
/// tangent `d` adds to the result's. An operand with no rule adds nothing.
///
/// A function stands for `/` or `//` where both sides may be weak, since those would refuse a zero.
/// A guard must hold at singular points alone, or the rule's own derivative would be wrong.
#[rustfmt::skip]
const RULES: &[(&str, &[&str])] = &[
    ("add", &["d", "d"]),
    ("subtract", &["d", "-d"]),
    ("multiply", &["d*y", "x*d"]),
    ("divide", &["d/y", "-(z/y)*d"]),
    ("remainder", &["d", "-d*floor_divide(x, y)"]),
    ("fmod", &["d", "-d*rint((x - z)/y)"]),
    ("negative", &["-d"]),
    ("positive nextafter", &["d"]),
    ("fma", &["d*y", "x*d", "d"]),
    ("square", &["2*x*d"]),
    ("sqrt", &["where((d == 0) & (z == 0), 0, d/(2*z))"]),
    ("cbrt", &["where((d == 0) & (z == 0), 0, d/(3*z*z))"]),
    ("abs fabs", &["real(d*conj(sign(x)))"]),
    ("sign", &["where((x.imag == 0) & (d.imag == 0), 0, (d - z*real(d*conj(z)))/abs(x))"]),
    ("conj", &["conj(d)"]),
    ("angle", &["t = where(x == 0, 0, imag(divide(d, x))); where(y == 1, rad2deg(t), t)"]),
    ("complex", &["complex(d)", "complex(0, d)"]),
    ("real", &["real(d)"]),
    ("imag", &["imag(d)"]),
    ("copysign", &["where(signbit(x) == signbit(y), d, -d)"]),
    ("where", &["", "where(x, d, 0)", "where(x, 0, d)"]),
    ("minimum maximum fmin fmax", &[
        "where(z == x, where(x == y, d/2, d), 0)",
        "where(z == y, where(x == y, d/2, d), 0)",
    ]),
    ("clip", &[
        "where(z == x, d, 0)",
        "where((z != x) & (z == y) & (z != w), d, 0)",
        "where((z != x) & (z == w), d, 0)",
    ]),
    ("ldexp", &["ldexp(d, y)"]),
    ("frexp", &["ldexp(d, -frexp(x)[1])"]),
    ("deg2rad", &["deg2rad(d)"]),
    ("rad2deg", &["rad2deg(d)"]),
    ("exp", &["z*d"]),
    ("exp2", &["z*(d*0.6931471805599453)"]),
    ("expm1", &["exp(x)*d"]),
    ("log", &["divide(d, x)"]),
    ("log2", &["divide(d*1.4426950408889634, x)"]),
    ("log10", &["divide(d*0.4342944819032518, x)"]),
    ("log1p", &["divide(d, 1 + x)"]),
    ("power", &[
        // From 256 on, `y - 1` can round to an even number, so a division takes the factor off.
        "large = (y.real > 256) | (y.real < -255)
         p = power(x, y if large else y - 1.0)
         p = where(large, where((p == 0) | isinf(p), copysign(1, x.real)*p, p/x), p)
         where(((y == 0) | (d == 0)) & isinf(p), 0, d*y*p)",
        // The `if` gives an integer base the dtype of the result.
        "l = log(x if True else z); where((z == 0) | ((d == 0) & isnan(l)), 0, z*l*d)",
    ]),
    ("sin", &["cos(x)*d"]),
    ("cos", &["-sin(x)*d"]),
    ("tan", &["(1 + z*z)*d"]),
    // Subtraction keeps the sign of a zero imaginary part, which picks the side of a cut.
    ("arcsin", &["r = sqrt(-x - -1)*sqrt(x - -1); where((d == 0) & (r == 0), 0, d/r)"]),
    ("arccos", &["r = sqrt(-x - -1)*sqrt(x - -1); where((d == 0) & (r == 0), 0, -d/r)"]),
    ("arctan", &["divide(d, 1 + x*x)"]),
    ("arctan2", &["h = hypot(x, y); y/h/h*d", "h = hypot(x, y); -(x/h)/h*d"]),
    ("sinh", &["cosh(x)*d"]),
    ("cosh", &["sinh(x)*d"]),
    ("tanh", &["e = exp(-2*copysign(1, x.real)*x); 4*e/((1 + e)*(1 + e))*d"]),
    ("arcsinh", &["d/where(x.imag == 0, hypot(x.real, 1), cosh(z))"]),
    ("arccosh", &["r = sqrt(x - 1)*sqrt(x - -1); where((d == 0) & (r == 0), 0, d/r)"]),
    ("arctanh", &["divide(d, (1 - x)*(1 + x))"]),
    ("hypot", &["where(z == 0, 0, x/z*d)", "where(z == 0, 0, y/z*d)"]),
    ("logaddexp", &[
        "where((x == y) & isinf(x), 0.5, expit(x - y))*d",
        "where((x == y) & isinf(x), 0.5, expit(y - x))*d",
    ]),
    ("erf", &["1.1283791670955126*exp(-x*x)*d"]),
    ("erfc", &["-1.1283791670955126*exp(-x*x)*d"]),
    ("expit", &["z*expit(-x)*d"]),
    ("floor_divide floor ceil trunc rint round signbit isnan isinf isfinite", &[]),
    ("equal not_equal less less_equal greater greater_equal", &[]),
    // On weak numbers these give an operand, and only then is `(z and 0) or 2` not a bool.
    ("logical_and", &[
        "d if ((z and 0) or 2) == 2 and not x else 0",
        "d if ((z and 0) or 2) == 2 and x else 0",
    ]),
    ("logical_or", &[
        "d if ((z and 0) or 2) == 2 and x else 0",
        "d if ((z and 0) or 2) == 2 and not x else 0",
    ]),
    ("logical_xor logical_not", &[]),
    ("bitwise_and bitwise_or bitwise_xor invert left_shift right_shift", &[]),
];

/// The parsed rules of a function.
fn templates(function: &str) -> Option<&'static Vec<Option<Template>>> {
    static TEMPLATES: OnceBox<FxHashMap<&str, Vec<Option<Template>>>> = OnceBox::new();
    let parse =
        |rule: &&str| (!rule.is_empty()).then(|| template(&["x", "y", "w", "z", "d"], rule));
    let each = |&(names, rules): &(&'static str, &'static [&str])| {
        names.split(' ').map(move |name| (name, rules.iter().map(parse).collect()))
    };
    TEMPLATES.get_or_init(|| Box::new(RULES.iter().flat_map(each).collect())).get(function)
}

/// Where operands promote one another, a tangent must take the precision of the result too.
fn widening() -> &'static Template {
    static WIDENING: OnceBox<Template> = OnceBox::new();
    WIDENING.get_or_init(|| Box::new(template(&["d", "z"], "d if True else z.real")))
}

fn template(parameters: &[&str], body: &str) -> Template {
    let parameters = parameters.iter().copied().map(String::from).collect();
    Template::parse(parameters, body, &Definitions::default()).expect("a rule is valid")
}

struct Differentiation<'a> {
    program: &'a mut Program,
    tangents: FxHashMap<TermId, TermId>,
    span: Span,
    limits: &'a Limits,
}

impl Program {
    /// The derivative of each element of `y` by the element of `x` that it was computed from.
    pub fn derivative(
        &mut self,
        y: TermId,
        x: TermId,
        span: Span,
        limits: &Limits,
    ) -> Result<Term> {
        let mut between = BTreeSet::new();
        let mut pending = vec![y];
        while let Some(term) = pending.pop() {
            self.charge(1, limits)?;
            if between.insert(term) && term != x {
                pending.extend(self.terms[term].0.children());
            }
        }
        let seed = self.add(Term::Seed(x), span);
        let mut pass =
            Differentiation { program: self, tangents: FxHashMap::default(), span, limits };
        for term in between {
            // Each mention of an input is a term of its own.
            let is_x = match (&pass.program.terms[term].0, &pass.program.terms[x].0) {
                (Term::Input(input), Term::Input(variable)) => input == variable,
                _ => term == x,
            };
            let tangent = if is_x { Some(seed) } else { pass.tangent(term)? };
            pass.tangents.extend(tangent.map(|tangent| (term, tangent)));
        }
        let tangent = pass.tangents.get(&y).copied();
        Ok(Term::Derivative(tangent.unwrap_or_else(|| pass.number(0.0)), y))
    }
}

impl Differentiation<'_> {
    fn number(&mut self, value: f64) -> TermId {
        self.program.add(Term::Number(Scalar::Float(value)), self.span)
    }

    /// `None` where it is zero.
    fn tangent(&mut self, id: TermId) -> Result<Option<TermId>> {
        let (term, span) = self.program.terms[id].clone();
        if !term.children().iter().any(|child| self.tangents.contains_key(child)) {
            return Ok(None);
        }
        let (name, operands) = match &term {
            &Term::Unary(operator, x) => (Unary::spelling(operator).1, vec![Some(x)]),
            &Term::Binary(operator, x, y) => (Binary::spelling(operator).1, vec![Some(x), Some(y)]),
            // The other branch only lends its dtype. Its tangent would become a needless zero.
            &Term::Conditional([condition, chosen, _])
                if matches!(self.program.terms[condition].0, Term::Number(Scalar::Bool(true)))
                    && !self.tangents.contains_key(&chosen) =>
            {
                return Ok(None);
            }
            Term::Conditional(operands) => ("where", operands.map(Some).to_vec()),
            Term::Call(function, _) if function.gives_exponent() => return Ok(None),
            Term::Call(function, operands) => (function.name, operands.to_vec()),
            Term::Seed(_) => return Ok(None),
            &Term::Derivative(inner, like) => {
                let tangent = self.tangents.get(&inner);
                return Ok(
                    tangent.map(|&it| self.program.add(Term::Derivative(it, like), self.span))
                );
            }
            Term::Callback(callback, _) => {
                return Err(refuse(&format!("{}()", callback.name), span));
            }
            Term::List(_) | Term::Tuple(_) => return Err(refuse("a list or a tuple", span)),
            _ => return Err(refuse("indexing", span)),
        };
        if let ("cast", &[Some(x), Some(dtype), _]) = (name, &operands[..]) {
            let keeps_fractions =
                matches!(self.program.terms[dtype].0, Term::DType(it) if it.is_inexact());
            let cast = term.renumbered(|child| if child == x { self.tangents[&x] } else { child });
            return Ok(keeps_fractions.then(|| self.program.add(cast, self.span)));
        }
        let rules = templates(name).ok_or_else(|| refuse(&format!("{name}()"), span))?;

        // Nothing equals a NaN, so a bound that `clip` lacks is never the one chosen.
        let mut arguments = [0, 1, 2, 3, 4].map(|place| {
            let given = operands.get(place).copied().flatten();
            given.filter(|&it| !matches!(self.program.terms[it].0, Term::None))
        });
        arguments[3] = Some(id);
        let absent = self.number(f64::NAN);
        let mut sum = None;
        for (rule, operand) in rules.iter().zip(operands) {
            arguments[4] = operand.and_then(|it| self.tangents.get(&it).copied());
            let (Some(rule), Some(tangent)) = (rule, arguments[4]) else { continue };
            if rules.len() > 1 {
                let widened =
                    self.program.inline(widening(), &[tangent, id], self.span, self.limits)?;
                arguments[4] = Some(widened);
            }
            let arguments = arguments.map(|argument| argument.unwrap_or(absent));
            let share = self.program.inline(rule, &arguments, self.span, self.limits)?;
            let add = |sum| self.program.add(Term::Binary(Binary::Add, sum, share), self.span);
            sum = Some(sum.map_or(share, add));
        }
        Ok(sum)
    }
}

fn refuse(what: &str, span: Span) -> Error {
    let help = "it works element by element, so differentiate by the part, as in \
                u = x[1:]; grad(sin(u), u), or compute the part in an earlier call and pass it in";
    Error::new(ErrorKind::Type, format!("grad() cannot see through {what}"))
        .with_help(help)
        .at(span)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::{FUNCTIONS, Group};

    #[test]
    fn every_element_wise_function_has_a_rule() {
        for function in FUNCTIONS {
            let is_exempt =
                matches!(function.group, Group::Cast | Group::Reduction | Group::Derivative);
            assert_eq!(templates(function.name).is_some(), !is_exempt, "{}", function.name);
        }
    }
}
