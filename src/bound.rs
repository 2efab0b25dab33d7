//! An expression that is planned once, and then run on changing data.

use std::fmt;

use crate::array::ArrayViewMut;
use crate::call::Run;
use crate::error::{Error, ErrorKind, Result};
use crate::expression::{Expression, Form};
use crate::runtime::Report;
use crate::value::Value;

/// An expression bound to the dtypes and layouts of its arguments, from [`Expression::bind`].
///
/// It borrows nothing. Each run may have other arrays, other elements and other scalars, and looks
/// in no cache and allocates nothing. The main exceptions are the first run, which generates the
/// machine code, and the first to meet a rare value such as a huge angle; `docs/rust.md` lists
/// them all. To run on several threads at once, give each a clone.
///
/// ```
/// use numfuse::Expression;
///
/// let (mut x, mut next) = (vec![1.0f32; 100], vec![0.0f32; 100]);
/// let decay = Expression::new("x - rate * x")?;
/// let mut step = decay.bind(&[(&x).into(), 0.0.into()], &[(&mut next).into()])?;
/// for rate in [0.5, 0.25] {
///     step.run(&[(&x).into(), rate.into()], &mut [(&mut next).into()])?;
///     std::mem::swap(&mut x, &mut next);
/// }
/// assert_eq!(x, [0.375; 100]);
/// # Ok::<(), numfuse::Error>(())
/// ```
#[derive(Clone)]
pub struct Bound {
    expression: Expression,
    form: Form,
}

impl Expression {
    /// Plans the evaluation of arguments like these, with one output for each result.
    pub fn bind(&self, inputs: &[Value<'_>], outputs: &[ArrayViewMut<'_>]) -> Result<Bound> {
        if outputs.is_empty() {
            let error = Error::new(ErrorKind::Value, "a bound expression needs outputs");
            return Err(error.with_help("for new arrays, call `eval` or `eval_all`"));
        }
        Ok(Bound { expression: self.clone(), form: self.find(inputs, outputs, Form::clone)?.0 })
    }
}

impl Bound {
    /// The expression that was bound.
    pub fn expression(&self) -> &Expression {
        &self.expression
    }

    /// Evaluates into `outputs`, as [`Expression::eval_into`] does.
    ///
    /// Arguments that need another plan are bound afresh, which may allocate. That takes another
    /// dtype, shape or stride, or a scalar that is an index or an exponent such as 2.
    #[inline]
    pub fn run(
        &mut self,
        inputs: &[Value<'_>],
        outputs: &mut [ArrayViewMut<'_>],
    ) -> Result<Report> {
        let expression = &self.expression;
        let accepted = self.form.accept(inputs, outputs);
        let scalars = match accepted.map_err(|error| error.in_text(expression.text()))? {
            Some(scalars) => scalars,
            None => {
                let (form, scalars) = expression.find(inputs, outputs, Form::clone)?;
                self.form = form;
                scalars
            }
        };
        let prepared = &*self.form.prepared;
        Run { expression, prepared, inputs, scalars: &scalars }.write(outputs, None)
    }
}

impl fmt::Debug for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Bound").field(&self.expression).field(&self.form.prepared.results).finish()
    }
}
