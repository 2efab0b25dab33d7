//! `numfuse._native`: converts Python's objects to the engine's, and delegates.
//!
//! On small arrays this glue is most of a call's time. So the entry points take their
//! arguments as CPython holds them (`vectorcall`), and a call on NumPy arrays and Python numbers
//! is a shortcut that allocates nothing but its result. Rarer kinds of input go through
//! `numfuse._convert`, and the arrays of other libraries through `numfuse._arrays`.

mod dlpack;
mod dtype;
mod error;
mod functions;
mod kernel;
mod keywords;
mod libraries;
mod namespace;
mod operand;
mod process;
mod result;
mod run;
mod settings;
mod shortcuts;
mod vectorcall;

use pyo3::prelude::*;

#[pymodule(gil_used = true)]
mod _native {
    use super::*;

    #[pymodule_export]
    use dlpack::relabel_bfloat16;
    #[pymodule_export]
    use kernel::{Kernel, compile, restore};
    #[pymodule_export]
    use process::{features, get_num_threads, pool_limit, set_num_threads, set_pool_limit};

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        module.add("__version__", env!("CARGO_PKG_VERSION"))?;
        vectorcall::add_function::<functions::Evaluate>(module)?;
        vectorcall::add_function::<functions::Describe>(module)?;
        vectorcall::add_function::<functions::Explain>(module)?;
        vectorcall::add_function::<functions::Check>(module)
    }
}
