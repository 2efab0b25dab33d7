//! The facade.
#![allow(missing_docs)]

use std::ops::ControlFlow;

use crate::*;

/// Is told the share of a long run that is done, on the calling thread, and may stop it.
pub type Monitor<'a> = &'a mut dyn FnMut(f64) -> ControlFlow<()>;

/// A parsed expression, with its compiled forms. `Send + Sync`.
pub struct Expression {}

impl Expression {
    pub fn new(_text: &str) -> Result<Expression> {
        todo!()
    }
    pub fn with_options(_text: &str, _options: Options) -> Result<Expression> {
        todo!()
    }
    /// As `with_options`, where those of `pi`, `inf` and `nan` that are in `bound` are variables.
    pub fn with_bound_names(_text: &str, _options: Options, _bound: &[&str]) -> Result<Expression> {
        todo!()
    }
    pub fn text(&self) -> &str {
        todo!()
    }
    pub fn options(&self) -> &Options {
        todo!()
    }
    pub fn inputs(&self) -> &[String] {
        todo!()
    }
    pub fn constants(&self) -> &[String] {
        todo!()
    }
    pub fn returns_tuple(&self) -> bool {
        todo!()
    }
    pub fn weak_value(&self) -> Result<Option<Scalar>> {
        todo!()
    }
    pub fn eval(&self, _inputs: &[Value<'_>]) -> Result<Array> {
        todo!()
    }
    pub fn eval_all(&self, _inputs: &[Value<'_>]) -> Result<Vec<Array>> {
        todo!()
    }
    pub fn eval_into(
        &self,
        _inputs: &[Value<'_>],
        _outputs: &mut [ArrayViewMut<'_>],
    ) -> Result<Report> {
        todo!()
    }
    /// Types, plans and caches. `outputs` is empty for new results. A repeat takes tens of ns.
    pub fn prepare<'a>(
        &'a self,
        _inputs: &'a [Value<'a>],
        _outputs: &[ArrayViewMut<'_>],
    ) -> Result<Call<'a>> {
        todo!()
    }
    /// Reads no elements, but for 0-d slice bounds.
    pub fn explain(&self, _inputs: &[Value<'_>], _stage: Stage) -> Result<String> {
        todo!()
    }
    /// The typed graph for these inputs.
    pub(crate) fn typed(
        &self,
        _inputs: &[Value<'_>],
    ) -> Result<(std::sync::Arc<ir::Graph>, ir::Scalars)> {
        todo!()
    }
}

/// An expression bound to inputs. `Send + Sync`; it can run many times, with no lookup.
pub struct Call<'a>(&'a ());

impl Call<'_> {
    /// The layout of each result: that of the prepared output, or a dense one in the inputs' order.
    pub fn results(&self) -> &[Layout] {
        todo!()
    }
    /// A rough estimate of the time on one thread.
    pub fn cost(&self) -> std::time::Duration {
        todo!()
    }
    /// Writes into outputs that have exactly the layouts of `results`.
    pub fn run_into(
        &self,
        _outputs: &mut [ArrayViewMut<'_>],
        _monitor: Option<Monitor<'_>>,
    ) -> Result<Report> {
        todo!()
    }
    /// Allocates the results (huge pages, pooled) and writes them.
    pub fn run(&self, _monitor: Option<Monitor<'_>>) -> Result<(Vec<Array>, Report)> {
        todo!()
    }
}
