//! What holds for the whole process: the machine's features, the threads and the pool.

use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::error::translate;
use crate::settings::count;

/// What this machine offers: its "architecture", the x86_64 "isa" in use, "vector_bits", whether
/// it has "fma", the "fastest_loop", and the number of "threads". "interpreter_only" says why no
/// code can be compiled, or is None.
#[pyfunction]
pub fn features(py: Python<'_>) -> PyResult<Bound<'_, PyDict>> {
    let features = numfuse::features().map_err(|error| translate(error, ""))?;
    let table = PyDict::new(py);
    table.set_item("architecture", features.architecture)?;
    table.set_item("isa", features.isa.map(|isa| isa.name()))?;
    table.set_item("vector_bits", features.vector_bits)?;
    table.set_item("fma", features.fma)?;
    table.set_item("fastest_loop", features.fastest_loop)?;
    table.set_item("interpreter_only", features.interpreter_only)?;
    table.set_item("threads", numfuse::num_threads())?;
    Ok(table)
}

/// The most threads that an evaluation uses.
#[pyfunction]
pub fn get_num_threads() -> usize {
    numfuse::num_threads()
}

/// Sets the most threads that an evaluation uses, and returns the previous number.
#[pyfunction]
pub fn set_num_threads(threads: &Bound<'_, PyAny>) -> PyResult<usize> {
    let previous = numfuse::num_threads();
    numfuse::set_num_threads(count("threads", threads, 1)?);
    Ok(previous)
}

/// The most bytes of freed results that are kept for reuse.
#[pyfunction]
pub fn pool_limit() -> usize {
    numfuse::pool_limit()
}

/// Sets `pool_limit()`, and returns the previous limit. Zero turns the pool off.
#[pyfunction]
pub fn set_pool_limit(size: &Bound<'_, PyAny>) -> PyResult<usize> {
    let previous = numfuse::pool_limit();
    numfuse::set_pool_limit(count("size", size, 0)?);
    Ok(previous)
}
