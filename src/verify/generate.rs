//! Seeded random programs.
//!
//! A program grows a term at a time, and a term stays if the type checker and the shape checker
//! accept it. So the generator needs no rules of its own, and covers every row of the function
//! table from its name and parameters alone.

use fastrand::Rng;
use num_bigint::BigInt;
use num_complex::Complex;

use super::case::literal;
use super::program::Term;
use super::values::{edge_integer, element, pick, show_element};
use super::{Case, Sample};
use crate::array::{Array, element_count};
use crate::dtype::DType;
use crate::error::{ErrorKind, Result};
use crate::ir::{FUNCTIONS, Function, Group, Shapes};
use crate::options::Options;
use crate::value::Scalar;

const OPERATORS: &[&str] = &[
    "+", "+", "+", "-", "-", "*", "*", "*", "/", "//", "%", "**", "&", "|", "^", "<<", ">>", "==",
    "!=", "<", "<=", ">", ">=", "and", "or",
];
const OTHER_FORMS: &[&str] = &[
    "-$0",
    "+$0",
    "~$0",
    "not $0",
    "$0 < $1 <= $2",
    "$0 if $1 else $2",
    "where($0 < $1, $0, $2)",
    "$0 ** 2",
    "$0 ** 0.5",
    "$0 ** -1",
    "$0 ** 3",
    "$0 ** 11",
    "$0 ** -4.0",
    "$0 * $1 + $2",
];
/// Overlapping views of one value, as stencils have.
const STENCILS: &[&str] = &[
    "$0[1:] - $0[:-1]",
    "$0[..., 2:] + $0[..., :-2] * $0[..., 1:-1]",
    "$0[..., :-1:2] * $0[..., 1::2]",
    "$0 + $0[::-1]",
    "$0 * $0.T",
    "$0[..., None] - $0[..., None, :]",
];

impl Case {
    /// A program that uses the whole language, on inputs of any shape and layout. A few are large
    /// enough to run on threads, and a few are invalid.
    pub fn random(seed: u64) -> Case {
        let mut rng = Rng::with_seed(seed);
        let most_elements = match rng.u16(..200) {
            0 => 300_000,
            1..20 => 6000,
            _ => 400,
        };
        let mut shape = vec![0; pick(&mut rng, &[0, 1, 1, 1, 1, 2, 2, 2, 2, 2, 3, 3, 3, 4, 5])];
        let mut room = most_elements;
        for (later_axes, extent) in shape.iter_mut().enumerate().rev() {
            *extent = match rng.u8(..40) {
                0 => 0,
                1..20 if later_axes > 0 => rng.usize(1..=room.min(5)),
                _ if later_axes > 0 => rng.usize(1..=2 * room.isqrt()).min(room),
                _ => rng.usize(1..=room),
            };
            room /= (*extent).max(1);
        }
        rng.shuffle(&mut shape);
        Generator::new(rng, 2 * most_elements, false).run(&shape)
    }

    /// A valid element-wise program whose arrays and results are all dense rows of `length`.
    pub fn element_wise(seed: u64, length: usize) -> Case {
        Generator::new(Rng::with_seed(seed), length, true).run(&[length])
    }
}

struct Generator {
    rng: Rng,
    case: Case,
    /// The terms that later ones can build on, with their shapes.
    values: Vec<(usize, Vec<usize>)>,
    /// Most inputs have one dtype, since mixing them soon makes everything `float64`.
    usual_dtype: DType,
    most_elements: usize,
    element_wise: bool,
}

impl Generator {
    fn new(mut rng: Rng, most_elements: usize, element_wise: bool) -> Generator {
        let common = [DType::Float32, DType::Float64];
        let choices = if rng.u8(..4) == 0 { &common } else { DType::ALL };
        let (usual_dtype, case) = (pick(&mut rng, choices), Case::default());
        Generator { rng, case, values: Vec::new(), usual_dtype, most_elements, element_wise }
    }

    fn run(mut self, shape: &[usize]) -> Case {
        let first = self.array(shape);
        self.values.push((first, shape.to_vec()));
        let longest = pick(&mut self.rng, &[2, 5, 5, 10, 10, 30]);
        let length = self.rng.usize(1..=longest);
        let restructures = !self.element_wise && self.chance(0.65);
        while self.values.len() <= length {
            let term = self.term(restructures);
            match self.shape_of(term) {
                Ok(shape) if element_count(&shape) > Some(self.most_elements) => {}
                Ok(shape) => self.values.push((term, shape)),
                Err(error) => {
                    let invalid_on_purpose = !self.element_wise && self.chance(0.01);
                    if invalid_on_purpose || error.kind() == ErrorKind::Internal {
                        self.values.push((term, Vec::new()));
                        break;
                    }
                }
            }
        }
        self.case.program.results = vec![self.values[self.values.len() - 1].0];
        while self.chance(0.3) {
            let (result, _) = self.value(0.0);
            self.case.program.results.push(result);
        }
        self.case.prune();
        self.case
    }

    fn shape_of(&mut self, term: usize) -> Result<Vec<usize>> {
        self.case.program.results = vec![term];
        self.case.with(&Options::default(), |expression, inputs| {
            let (graph, scalars) = expression.typed(inputs)?;
            let shapes = Shapes::infer(&graph, inputs, &scalars, &expression.options().limits)?;
            Ok(shapes.of(graph.results[0]).to_vec())
        })
    }

    /// A new term over the values so far, which may not be valid.
    fn term(&mut self, restructures: bool) -> usize {
        let (subject, shape) = self.value(0.75);
        let mut operands = vec![subject];
        let form = match self.rng.u8(..if restructures { 30 } else { 20 }) {
            0..6 => format!("$0 {} $1", pick(&mut self.rng, OPERATORS)),
            6..8 => pick(&mut self.rng, OTHER_FORMS).to_owned(),
            8..10 => self.cast(),
            10..20 => self.call(),
            20..25 => self.reduction(shape.len()),
            25..28 => self.subscript(&shape, &mut operands),
            28 => pick(&mut self.rng, STENCILS).to_owned(),
            _ => "$0.T".to_owned(),
        };
        if operands.len() == 1 {
            while form.contains(&format!("${}", operands.len())) {
                operands.push(self.operand(&shape));
            }
            if self.chance(0.4) {
                self.rng.shuffle(&mut operands);
            }
        }
        self.push(Term { form, operands })
    }

    fn function(&mut self, wanted: impl Fn(Group) -> bool) -> (&'static Function, &'static str) {
        let rows: Vec<_> = FUNCTIONS.iter().filter(|function| wanted(function.group)).collect();
        let function = pick(&mut self.rng, &rows);
        (function, pick(&mut self.rng, &function.names().collect::<Vec<_>>()))
    }

    fn call(&mut self) -> String {
        let (function, name) =
            self.function(|it| !matches!(it, Group::Cast | Group::Reduction | Group::Derivative));
        let count = self.rng.usize(function.arity()..=function.positional());
        let arguments: Vec<String> = (0..count).map(|slot| format!("${slot}")).collect();
        let call = format!("{name}({})", arguments.join(", "));
        if name == "frexp" { format!("{call}[{}]", self.rng.u8(..2)) } else { call }
    }

    fn cast(&mut self) -> String {
        let dtype = pick(&mut self.rng, DType::ALL);
        match self.rng.u8(..12) {
            0..4 => format!("{dtype}($0)"),
            4 => format!("$0.astype({dtype})"),
            5..8 => format!("cast($0, {dtype}, overflow=\"wrap\")"),
            8..11 => format!("cast($0, {dtype}, overflow=\"saturate\")"),
            _ => format!("cast($0, {dtype}, overflow=\"error\")"),
        }
    }

    fn reduction(&mut self, rank: usize) -> String {
        let (function, name) = self.function(|group| group == Group::Reduction);
        let mut axes: Vec<isize> = (0..rank as isize).collect();
        self.rng.shuffle(&mut axes);
        axes.iter_mut().for_each(|axis| *axis -= rank as isize * self.rng.isize(0..=1));
        let mut call = match self.rng.u8(..5) {
            0..3 if rank > 0 => format!("{name}($0, axis={}", axes[0]),
            3 => {
                let axes = axes[..self.rng.usize(..=rank)].iter().map(|axis| format!("{axis},"));
                format!("{name}($0, axis=({})", axes.collect::<String>())
            }
            _ => format!("{name}($0"),
        };
        if function.parameters.contains("ddof") && self.chance(0.3) {
            call += ", ddof=1";
        }
        match self.rng.u8(..5) {
            0 | 1 => format!("{call})"),
            2 => format!("{call}, keepdims=True)"),
            _ => format!("$0 {} {call}, keepdims=True)", pick(&mut self.rng, &["-", "/", "=="])),
        }
    }

    /// Basic indexing of a value of this shape. Run-time bounds are added to `operands`.
    fn subscript(&mut self, shape: &[usize], operands: &mut Vec<usize>) -> String {
        let (count, from_end) = (self.rng.usize(..=shape.len()).max(1), self.chance(0.3));
        let skipped = if from_end { shape.len().saturating_sub(count) } else { 0 };
        let mut items = if from_end { vec!["...".to_owned()] } else { Vec::new() };
        for &extent in shape.iter().skip(skipped).take(count) {
            let choice = self.rng.u8(..8);
            let step = pick(&mut self.rng, &["", "", "", ":2", ":3", ":-1", ":-1", ":-2", ":17"]);
            let mut bound = |optional: bool| {
                let (extent, unbounded) = (extent as i64, optional && self.chance(0.5));
                let value = self.rng.i64(-extent - 1..=extent);
                match self.rng.u8(..12) {
                    _ if unbounded => String::new(),
                    0 if optional => pick(&mut self.rng, &["-2**63", "10**30"]).to_owned(),
                    1 | 2 if operands.len() < 10 => {
                        operands.push(self.variable(Scalar::Int(value)));
                        format!("${}", operands.len() - 1)
                    }
                    3..8 => (value % 4).to_string(),
                    _ => value.to_string(),
                }
            };
            items.push(match choice {
                0 | 1 => bound(false),
                2 => ":".to_owned(),
                _ => format!("{}:{}{step}", bound(true), bound(true)),
            });
        }
        if items.is_empty() || self.chance(0.15) {
            items.insert(self.rng.usize(..=items.len()), "None".to_owned());
        }
        format!("$0[{}]", items.join(", "))
    }

    /// Something to combine with a value of this shape.
    fn operand(&mut self, shape: &[usize]) -> usize {
        match self.rng.u8(..20) {
            0..6 => self.value(0.0).0,
            6..10 => {
                let scalar = self.scalar();
                self.push(Term::leaf(literal(&scalar)))
            }
            10..12 => {
                let scalar = self.scalar();
                self.variable(scalar)
            }
            _ if self.element_wise => self.array(shape),
            12 => {
                let (dtype, length) = (self.dtype(), shape.last().map_or(1, |&it| it.clamp(1, 6)));
                let elements = std::iter::repeat_with(|| element(&mut self.rng, dtype, 0.2));
                let array = Array::from_bits(dtype, &[length], elements).expect("a small array");
                let items = (0..length).map(|position| show_element(&array.view(), position));
                let list = format!("{dtype}([{}])", items.collect::<Vec<_>>().join(", "));
                self.push(Term::leaf(list))
            }
            13..16 => {
                let mut shape = shape[self.rng.usize(..=shape.len()) / 2..].to_vec();
                shape.iter_mut().filter(|_| self.rng.bool()).for_each(|extent| *extent = 1);
                self.array(&shape)
            }
            16 => self.array(&[]),
            _ => self.array(shape),
        }
    }

    /// An earlier value: with probability `latest` the last one, and otherwise any.
    fn value(&mut self, latest: f64) -> (usize, Vec<usize>) {
        let last = self.values.len() - 1;
        let index = if self.chance(latest) { last } else { self.rng.usize(..=last) };
        self.values[index].clone()
    }

    fn array(&mut self, shape: &[usize]) -> usize {
        // One NaN would decide a whole reduction, so many arrays have no edge values.
        let (dtype, edge_share) = (self.dtype(), pick(&mut self.rng, &[0.0, 0.0, 0.01, 0.2, 0.7]));
        let elements = std::iter::repeat_with(|| element(&mut self.rng, dtype, edge_share));
        let array = Array::from_bits(dtype, shape, elements).expect("a small array");
        let mut sample = match !self.element_wise && self.chance(0.4) {
            true => Sample::scattered(&array.view(), self.rng.u64(..)),
            false => Sample::dense(&array.view()),
        };
        if !self.element_wise && !shape.is_empty() && self.chance(0.05) {
            sample.repeat_along(self.rng.usize(..shape.len()));
        }
        let name = format!("a{}", self.case.arrays.len());
        self.case.arrays.insert(name.clone(), sample);
        self.push(Term::leaf(name))
    }

    fn scalar(&mut self) -> Scalar {
        match self.rng.u8(..20) {
            0 => Scalar::Bool(self.rng.bool()),
            1..10 => Scalar::Int(self.rng.i64(-4..=12)),
            10 | 11 => Scalar::Int(self.rng.i64(..) >> self.rng.u32(..64)),
            12 | 13 => BigInt::from(edge_integer(&mut self.rng, 66)).into(),
            14 if self.chance(0.3) => Scalar::Complex(Complex::new(self.float(), self.float())),
            _ => Scalar::Float(self.float()),
        }
    }

    fn float(&mut self) -> f64 {
        f64::from_bits(element(&mut self.rng, DType::Float64, 0.35))
    }

    fn variable(&mut self, scalar: Scalar) -> usize {
        let name = format!("s{}", self.case.scalars.len());
        self.case.scalars.insert(name.clone(), scalar);
        self.push(Term::leaf(name))
    }

    fn dtype(&mut self) -> DType {
        if self.chance(0.7) { self.usual_dtype } else { pick(&mut self.rng, DType::ALL) }
    }

    fn push(&mut self, term: Term) -> usize {
        self.case.program.terms.push(term);
        self.case.program.terms.len() - 1
    }

    fn chance(&mut self, probability: f64) -> bool {
        self.rng.f64() < probability
    }
}
