//! The way in: text, and the forms of it that earlier calls have compiled.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;

use crate::array::{Array, ArrayViewMut};
use crate::call::{Call, Prepared};
use crate::cancel::Cancel;
use crate::choice::Stage;
use crate::dtype::DType;
use crate::error::{Error, ErrorKind, Result, abridged};
use crate::float_mode::DefaultFloatMode;
use crate::fork::CacheLock;
use crate::ir::{Graph, InputType, Scalars, Signature, Source};
use crate::limits::Limits;
use crate::options::Options;
use crate::runtime::Report;
use crate::value::{Scalar, Value};

/// How many typings, and how many layouts, an expression remembers.
const REMEMBERED: usize = 32;

/// A parsed expression. It compiles itself for the dtypes and layouts that it is called with,
/// and can be shared between threads. A clone is cheap, and shares what has been compiled.
///
/// ```
/// let expression = numfuse::Expression::new("a*b + 1")?;
/// let y = expression.eval(&[(&[1.0f32, 2.0]).into(), 0.5.into()])?;
/// assert_eq!(y.as_slice::<f32>()?, [1.5, 2.0]);
/// # Ok::<(), numfuse::Error>(())
/// ```
#[derive(Clone)]
pub struct Expression {
    text: Arc<str>,
    source: Arc<Source>,
    options: Options,
    memory: Arc<CacheLock<Memory>>,
}

/// Both lists have the newest first.
#[derive(Default)]
struct Memory {
    typings: VecDeque<Arc<Typing>>,
    calls: VecDeque<Form>,
}

/// An expression as it is compiled for some dtypes and layouts.
#[derive(Clone)]
pub(crate) struct Form {
    typing: Arc<Typing>,
    pub prepared: Arc<Prepared>,
}

struct Typing {
    inputs: Vec<InputType>,
    outputs: Vec<DType>,
    graph: Arc<Graph>,
}

impl Expression {
    /// Parses `text`, with the default options.
    pub fn new(text: &str) -> Result<Expression> {
        Expression::with_options(text, Options::default())
    }

    /// Parses `text`.
    pub fn with_options(text: &str, options: Options) -> Result<Expression> {
        Expression::with_bound_names(text, options, &[])
    }

    /// Parses `text`, where those of `pi`, `inf` and `nan` that are in `bound` are variables.
    pub fn with_bound_names(text: &str, options: Options, bound: &[&str]) -> Result<Expression> {
        let source =
            Source::parse(text, bound, &options.definitions, &options.limits, options.dialect)
                .map_err(|it| it.in_text(text))?;
        Ok(Expression { text: text.into(), source: source.into(), options, memory: Arc::default() })
    }

    /// A clone whose runs `cancel` stops. With one for each request, a service can stop that
    /// request alone, and still compiles only once.
    pub fn with_cancel(&self, cancel: &Cancel) -> Expression {
        let mut clone = self.clone();
        clone.options.cancel = Some(cancel.clone());
        clone
    }

    /// The text that was parsed.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The options that it runs with.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// The variables, in order of first use. That is the order that their values are given in.
    #[inline]
    pub fn inputs(&self) -> &[String] {
        self.source.inputs()
    }

    /// Those of `pi`, `inf` and `nan` that it uses as constants.
    pub fn constants(&self) -> &[String] {
        self.source.constants()
    }

    /// For each result, the variable that the last statement writes it as, if it is one.
    pub fn result_names(&self) -> &[Option<String>] {
        self.source.result_names()
    }

    /// The error to report when the variable `name` has no value. It points at the first use,
    /// and offers the nearest of the `known` names.
    pub fn undefined(&self, name: &str, known: &[&str]) -> Error {
        self.source.undefined(name, known).in_text(&self.text)
    }

    /// Whether the last statement gives a tuple, even of one result.
    #[inline]
    pub fn returns_tuple(&self) -> bool {
        self.source.returns_tuple()
    }

    /// The value of an expression that has no variables and no dtype, such as `2**70 - 1`.
    pub fn weak_value(&self) -> Result<Option<Scalar>> {
        self.source.weak_value(&self.options.limits).map_err(|error| error.in_text(&self.text))
    }

    /// Evaluates an expression with one result.
    pub fn eval(&self, inputs: &[Value<'_>]) -> Result<Array> {
        let call = self.prepare(inputs, &[])?;
        if let count @ (0 | 2..) = call.results().len() {
            let message = format!("the expression has {count} results");
            return Err(Error::new(ErrorKind::Value, message).with_help("call `eval_all`"));
        }
        Ok(call.run(None)?.0.remove(0))
    }

    /// Evaluates an expression with any number of results.
    pub fn eval_all(&self, inputs: &[Value<'_>]) -> Result<Vec<Array>> {
        Ok(self.prepare(inputs, &[])?.run(None)?.0)
    }

    /// Evaluates into one output for each result. A result is broadcast to its output's shape,
    /// and converted to its dtype as [`Options::casting`] allows.
    ///
    /// ```
    /// let (x, mut y) = ([1, 2, 3], vec![0.0f32; 3]);
    /// numfuse::Expression::new("x / 2")?.eval_into(&[(&x).into()], &mut [(&mut y).into()])?;
    /// assert_eq!(y, [0.5, 1.0, 1.5]);
    /// # Ok::<(), numfuse::Error>(())
    /// ```
    #[inline]
    pub fn eval_into(
        &self,
        inputs: &[Value<'_>],
        outputs: &mut [ArrayViewMut<'_>],
    ) -> Result<Report> {
        self.prepare(inputs, outputs)?.run_into(outputs, None)
    }

    /// Checks the arguments and plans their evaluation. `outputs` is empty for new results.
    /// This is quick for layouts that the expression has met before.
    #[inline]
    pub fn prepare<'a>(
        &'a self,
        inputs: &'a [Value<'a>],
        outputs: &[ArrayViewMut<'_>],
    ) -> Result<Call<'a>> {
        let (prepared, scalars) = self.find(inputs, outputs, |form| form.prepared.clone())?;
        Ok(Call { expression: self, inputs, scalars, prepared })
    }

    /// The text of one stage of compiling for these inputs. It reads no elements, but for those
    /// of 0-d slice bounds.
    pub fn explain(&self, inputs: &[Value<'_>], stage: Stage) -> Result<String> {
        let _mode = DefaultFloatMode::enter();
        let Call { prepared, .. } = self.prepare(inputs, &[])?;
        match (&prepared.schedule, stage) {
            (_, Stage::Types) => Ok(prepared.graph.to_string()),
            (Some(schedule), _) => schedule.explain(self.inputs(), stage),
            (None, _) => Ok("the interpreter runs the typed graph, with no kernels\n".to_owned()),
        }
    }

    /// The typed graph for these inputs.
    pub(crate) fn typed(&self, inputs: &[Value<'_>]) -> Result<(Arc<Graph>, Scalars)> {
        self.check_count(inputs.len())?;
        let (typing, scalars) = self.typing(inputs, &[]).map_err(|it| it.in_text(&self.text))?;
        Ok((typing.graph.clone(), scalars))
    }

    #[inline]
    pub(crate) fn check_count(&self, given: usize) -> Result<()> {
        let names = self.inputs();
        if names.len() == given {
            return Ok(());
        }
        let wanted = names.iter().map(|name| abridged(name)).collect::<Vec<_>>().join(", ");
        let message = format!("expected a value for each of ({wanted}), but got {given}");
        Err(Error::new(ErrorKind::Type, message))
    }

    /// What `take` wants of the form for these arguments, and their scalars.
    #[inline]
    pub(crate) fn find<T>(
        &self,
        inputs: &[Value<'_>],
        outputs: &[ArrayViewMut<'_>],
        take: impl FnOnce(&Form) -> T,
    ) -> Result<(T, Scalars)> {
        self.check_count(inputs.len())?;
        let in_text = |error: Error| error.in_text(&self.text);
        for form in &self.memory.lock().calls {
            if let Some(scalars) = form.accept(inputs, outputs).map_err(in_text)? {
                return Ok((take(form), scalars));
            }
        }
        let (form, scalars) = self.plan(inputs, outputs).map_err(in_text)?;
        Ok((take(&form), scalars))
    }

    #[cold]
    fn plan(&self, inputs: &[Value<'_>], outputs: &[ArrayViewMut<'_>]) -> Result<(Form, Scalars)> {
        let _mode = DefaultFloatMode::enter();
        let dtypes: Vec<DType> = outputs.iter().map(|output| output.dtype()).collect();
        let (typing, scalars) = self.typing(inputs, &dtypes)?;
        let prepared =
            Prepared::new(typing.graph.clone(), inputs, &scalars, outputs, &self.options)?;
        let form = Form { typing, prepared: Arc::new(prepared) };
        remember(&mut self.memory.lock().calls, form.clone());
        Ok((form, scalars))
    }

    fn typing(&self, inputs: &[Value<'_>], outputs: &[DType]) -> Result<(Arc<Typing>, Scalars)> {
        for typing in self.memory.lock().typings.iter().filter(|typing| typing.outputs == outputs) {
            if let Some(scalars) = typing.scalars(inputs, &self.options.limits)? {
                return Ok((typing.clone(), scalars));
            }
        }
        let signature = Signature { inputs, outputs, casting: self.options.casting };
        let typing = Arc::new(Typing {
            inputs: inputs.iter().map(InputType::of).collect(),
            outputs: outputs.to_vec(),
            graph: Arc::new(self.source.graph(signature, &self.options.limits)?),
        });
        let scalars = typing.scalars(inputs, &self.options.limits)?;
        let scalars = scalars.expect("a graph accepts its own inputs");
        remember(&mut self.memory.lock().typings, typing.clone());
        Ok((typing, scalars))
    }
}

impl Typing {
    /// The call's scalars, if this typing holds for its inputs.
    #[inline]
    fn scalars(&self, inputs: &[Value<'_>], limits: &Limits) -> Result<Option<Scalars>> {
        if !self.inputs.iter().copied().eq(inputs.iter().map(InputType::of)) {
            return Ok(None);
        }
        self.graph.scalars(inputs, limits)
    }
}

impl Form {
    /// The call's scalars, if this form can run it.
    #[inline]
    pub fn accept(
        &self,
        inputs: &[Value<'_>],
        outputs: &[ArrayViewMut<'_>],
    ) -> Result<Option<Scalars>> {
        if !self.prepared.fits(inputs, outputs) {
            return Ok(None);
        }
        let scalars = self.typing.scalars(inputs, &self.prepared.limits)?;
        Ok(scalars.filter(|scalars| scalars.indices == self.prepared.indices))
    }
}

fn remember<T>(list: &mut VecDeque<T>, item: T) {
    list.truncate(REMEMBERED - 1);
    list.push_front(item);
}

impl fmt::Debug for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Expression").field(&self.text).finish()
    }
}
