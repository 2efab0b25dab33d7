//! Any text that compiles gives what the interpreter gives, at every node.
//!
//! An input is a line of choices and then the text. The first byte chooses the backend, and each
//! later pair chooses the dtype and the shape of a variable, so one mutation changes one thing.

#![no_main]

use libfuzzer_sys::{Corpus, fuzz_target};
use numfuse::verify::{self, Sample};
use numfuse::{DType, ErrorKind, Expression, Result, Value};

/// Most of these broadcast together, and 67 leaves a remainder for every vector width.
const SHAPES: &[&[usize]] =
    &[&[67], &[3, 67], &[], &[1], &[3, 1], &[2, 3, 67], &[3], &[67, 3], &[5, 5], &[0], &[3, 0]];

fuzz_target!(|input: &str| -> Corpus {
    let Some((choices, text)) = input.split_once('\n') else { return Corpus::Reject };
    let Some((&backend, variables)) = choices.as_bytes().split_first() else {
        return Corpus::Reject;
    };
    match compare(text, backend, variables) {
        Err(error) if error.kind() == ErrorKind::Internal => panic!("{error}"),
        // These are the other target's, and would crowd out the programs that compile.
        Err(error) if matches!(error.kind(), ErrorKind::Syntax | ErrorKind::Name) => Corpus::Reject,
        _ => Corpus::Keep,
    }
});

fn compare(text: &str, backend: u8, variables: &[u8]) -> Result<()> {
    let mut options = choose(&verify::compiled_backends()?, backend).clone();
    options.threads = Some(1);
    options.limits.nodes = 200;
    options.limits.dimensions = 6;
    options.limits.visited_elements = 1 << 15;
    let expression = Expression::with_options(text, options)?;

    let pairs = variables.as_chunks().0.iter().chain([b"aa"].into_iter().cycle());
    let variables = pairs.zip(0..expression.inputs().len() as u64).map(Variable::new);
    let variables: Vec<Variable> = variables.collect::<Result<_>>()?;
    let inputs: Vec<Value<'_>> = variables.iter().map(Variable::value).collect();
    verify::check(&expression, &inputs).map(drop)
}

enum Variable {
    Array(Sample),
    Weak(Value<'static>),
}

impl Variable {
    fn new((&[dtype, shape], position): (&[u8; 2], u64)) -> Result<Variable> {
        let seed = position << 16 | u64::from(u16::from_le_bytes([dtype, shape]));
        let mut rng = fastrand::Rng::with_seed(seed);
        if dtype.is_ascii_digit() {
            let weak: [Value<'_>; 3] =
                [rng.bool().into(), rng.i64(-4..70).into(), rng.f64().into()];
            return Ok(Variable::Weak(choose(&weak, dtype).clone()));
        }
        let extents = *choose(SHAPES, shape);
        let array = verify::random_array(*choose(DType::ALL, dtype), extents, seed)?;
        Ok(Variable::Array(match shape.is_ascii_lowercase() {
            true => Sample::dense(&array.view()),
            false => Sample::scattered(&array.view(), seed),
        }))
    }

    fn value(&self) -> Value<'_> {
        match self {
            Variable::Array(array) => array.view().into(),
            Variable::Weak(value) => value.clone(),
        }
    }
}

/// The letter `a` gives the first choice.
fn choose<T>(choices: &[T], byte: u8) -> &T {
    &choices[usize::from(byte.wrapping_sub(b'a')) % choices.len()]
}
