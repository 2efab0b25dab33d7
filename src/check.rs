//! What can be known about an expression before there is any data.

use std::sync::Arc;

use crate::array::{ArrayView, Layout};
use crate::dtype::DType;
use crate::error::{Error, ErrorKind, Result};
use crate::expression::Expression;
use crate::float_mode::DefaultFloatMode;
use crate::ir::{Graph, InputType, Scalars, Shapes};
use crate::value::{Scalar, Value};

/// What an input is going to be, for [`Expression::check`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Declared {
    /// An array of this dtype and any shape.
    Array(DType),
    /// A weak `True` or `False`.
    Bool,
    /// A weak integer.
    Int,
    /// A weak float.
    Float,
    /// A weak scalar with this value.
    Known(Scalar),
}

impl From<DType> for Declared {
    fn from(dtype: DType) -> Declared {
        Declared::Array(dtype)
    }
}

impl From<Scalar> for Declared {
    fn from(scalar: Scalar) -> Declared {
        Declared::Known(scalar)
    }
}

/// An expression that is valid for the inputs declared to [`Expression::check`].
pub struct Checked<'a> {
    expression: &'a Expression,
    declared: Vec<Declared>,
    results: Vec<DType>,
    /// One for each [`Guess`] that the expression accepts.
    typings: Vec<(Guess, Arc<Graph>, Scalars)>,
}

/// Typing runs weak arithmetic, so it needs values. These stand in for the unknown ones, and there
/// are several so that `1 / (a - b)` and `1 / (a - 1)` are not refused for a guess's fault.
#[derive(Clone, Copy)]
enum Guess {
    Distinct,
    Zeros,
    Ones,
}

impl Guess {
    fn number(self, input: usize) -> u16 {
        match self {
            Guess::Distinct => (input as u16).saturating_add(3),
            Guess::Zeros => 0,
            Guess::Ones => 1,
        }
    }

    fn value(self, input: usize, declared: &Declared, shape: &[usize]) -> Result<Value<'static>> {
        // Of an array, typing reads only a 0-d integer, which is one here.
        static ELEMENT: [u8; 16] = 1_u128.to_le_bytes();
        let number = self.number(input);
        Ok(match declared {
            &Declared::Array(dtype) => {
                let layout = Layout::strided(dtype, shape, &vec![0; shape.len()]);
                ArrayView::from_bytes(&ELEMENT, 0, layout)?.into()
            }
            Declared::Bool => (number > 0).into(),
            Declared::Int => i64::from(number).into(),
            Declared::Float => f64::from(number).into(),
            Declared::Known(scalar) => scalar.clone().into(),
        })
    }

    fn values<'s>(
        self,
        declared: &[Declared],
        shape: impl Fn(usize) -> &'s [usize],
    ) -> Result<Vec<Value<'static>>> {
        declared.iter().enumerate().map(|(input, it)| self.value(input, it, shape(input))).collect()
    }
}

impl Declared {
    /// The type of a weak scalar whose value is not known.
    fn unknown(&self) -> Option<InputType> {
        match self {
            Declared::Bool => Some(InputType::Bool),
            Declared::Int => Some(InputType::Int),
            Declared::Float => Some(InputType::Float),
            Declared::Array(_) | Declared::Known(_) => None,
        }
    }
}

impl Expression {
    /// Types the expression for one declaration for each of its [`inputs`](Expression::inputs).
    /// It needs no data, and compiles nothing.
    ///
    /// A weak number that is not [`Known`](Declared::Known) is taken to be small and not negative.
    /// Its real value can still fail a call, as 300 does beside an `int8` array, or change a
    /// result's dtype, as a negative `n` does in `2**n`.
    ///
    /// ```
    /// use numfuse::{DType, Declared, Expression};
    ///
    /// let expression = Expression::new("sum(x * k, axis=0), x > 0")?;
    /// let checked = expression.check(&[DType::Float32.into(), Declared::Float])?;
    /// assert_eq!(checked.results(), [DType::Float32, DType::Bool]);
    /// assert_eq!(checked.shapes(&[&[1000, 3], &[]])?, [vec![3], vec![1000, 3]]);
    /// # Ok::<(), numfuse::Error>(())
    /// ```
    pub fn check(&self, inputs: &[Declared]) -> Result<Checked<'_>> {
        self.check_count(inputs.len())?;
        let _mode = DefaultFloatMode::enter();
        let guesses: &[Guess] = match inputs.iter().any(|input| input.unknown().is_some()) {
            true => &[Guess::Distinct, Guess::Ones, Guess::Zeros],
            false => &[Guess::Ones],
        };
        let (mut typings, mut first_error) = (Vec::new(), None);
        for &guess in guesses {
            match self.typed(&guess.values(inputs, |_| &[])?) {
                Ok((graph, scalars)) => typings.push((guess, graph, scalars)),
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        let Some((_, graph, _)) = typings.first() else {
            let unknown = self.inputs().iter().zip(inputs);
            let unknown = unknown.filter_map(|(name, input)| Some((name, input.unknown()?)));
            let error = first_error.expect("each guess has a typing or an error");
            return Err(unknown.fold(error, |error, (name, kind)| error.restating(name, kind)));
        };
        let results = graph.results.iter().map(|&result| graph[result].dtype).collect();
        Ok(Checked { expression: self, declared: inputs.to_vec(), results, typings })
    }
}

impl Checked<'_> {
    /// The name and the declaration of each input.
    pub fn inputs(&self) -> impl ExactSizeIterator<Item = (&str, &Declared)> {
        self.expression.inputs().iter().map(String::as_str).zip(&self.declared)
    }

    /// The dtype of each result.
    pub fn results(&self) -> &[DType] {
        &self.results
    }

    /// The shape of each result, given one for each input. That of a weak scalar is empty.
    ///
    /// An error if the shapes do not fit together. Where a variable is an index or an axis, as in
    /// `x[:n]`, it is also an error unless every weak input is [`Known`](Declared::Known).
    pub fn shapes(&self, inputs: &[&[usize]]) -> Result<Vec<Vec<usize>>> {
        self.expression.check_count(inputs.len())?;
        for ((name, declared), shape) in self.inputs().zip(inputs) {
            if !matches!(declared, Declared::Array(_)) && !shape.is_empty() {
                let message = format!("'{name}' is declared as a weak scalar, which has no axes");
                return Err(Error::new(ErrorKind::Value, message));
            }
        }
        let is_guessed = self.declared.iter().any(|input| input.unknown().is_some());
        let mut agreed = None;
        for (guess, graph, scalars) in &self.typings {
            if graph.reads_bounds() || is_guessed && !scalars.indices.is_empty() {
                return Err(depends_on_values());
            }
            let values = guess.values(&self.declared, |input| inputs[input])?;
            let shapes = Shapes::infer(graph, &values, scalars, &self.expression.options().limits)
                .map_err(|error| error.in_text(self.expression.text()))?;
            let results: Vec<_> = graph.results.iter().map(|&it| shapes.of(it).to_vec()).collect();
            // They differ where a variable is the value of `keepdims`.
            if *agreed.get_or_insert_with(|| results.clone()) != results {
                return Err(depends_on_values());
            }
        }
        Ok(agreed.expect("there is a typing"))
    }
}

impl std::fmt::Debug for Checked<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Checked { expression, declared, results, .. } = self;
        f.debug_tuple("Checked").field(expression).field(declared).field(results).finish()
    }
}

fn depends_on_values() -> Error {
    Error::new(ErrorKind::Value, "the shapes depend on the value of an input")
        .with_help("declare each scalar as a weak one with a known value")
}
