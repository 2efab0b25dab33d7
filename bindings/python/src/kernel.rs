//! A parsed expression as a Python object, and the cache that finds one from its text.

use std::hash::BuildHasher;
use std::num::NonZeroUsize;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use lru::LruCache;
use numfuse::{ErrorKind, Expression};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple};
use pyo3::{IntoPyObjectExt, ffi};
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use crate::error::{expected, raise, translate};
use crate::namespace::Namespace;
use crate::run::run;
use crate::settings::{Settings, choice, count};
use crate::shortcuts::Shortcuts;
use crate::vectorcall::{self, Arguments, Callable};

const MOST_CACHED: NonZeroUsize = NonZeroUsize::new(256).unwrap();
const PICKLE_FORMAT: u32 = 1;

pub const OUT_IS_NO_VARIABLE: &str = "the variable 'out' has no value, since out= is the output\n\
    help: give it to evaluate in a mapping, or to a kernel by position";

/// An object for each input of a kernel.
pub type Values<'py> = SmallVec<[Bound<'py, PyAny>; 8]>;

/// Kernels by the hash of their text and settings.
type Cache = LruCache<u64, Py<Kernel>, FxBuildHasher>;

/// Is locked only under the GIL and while no Python code runs, so a `fork` cannot leave it stuck.
fn cache() -> MutexGuard<'static, Cache> {
    static CACHE: LazyLock<Mutex<Cache>> =
        LazyLock::new(|| Mutex::new(LruCache::with_hasher(MOST_CACHED, FxBuildHasher)));
    CACHE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A compiled expression, from `compile`.
///
/// Call it with a value for each of its `inputs`, by position or by name, and optionally with
/// `out` and `casting`. It compiles once for each combination of dtypes and kinds of layout.
/// It can be pickled, and shared between threads.
#[pyclass(frozen, immutable_type, weakref, module = "numfuse")]
pub struct Kernel {
    entry: ffi::vectorcallfunc,
    pub expression: Expression,
    pub settings: Settings,
    pub shortcuts: Shortcuts,
    /// The names of the inputs and of the constants, ready to look up in a dict.
    input_keys: Vec<Py<PyString>>,
    constant_keys: Vec<Py<PyString>>,
}

impl Kernel {
    /// The kernel for `text`, which is parsed only if it is not among the most recent.
    #[inline]
    pub fn cached<'py>(
        py: Python<'py>,
        text: &str,
        settings: Settings,
    ) -> PyResult<Bound<'py, Self>> {
        let key = FxBuildHasher.hash_one((text, settings));
        if let Some(kernel) = cache().get(&key)
            && kernel.get().settings == settings
            && kernel.get().expression.text() == text
        {
            return Ok(kernel.bind(py).clone());
        }
        let kernel = Kernel::parse(py, text, settings)?;
        // Dropped after the lock, since a weak reference's callback may run.
        let evicted = cache().push(key, kernel.clone().unbind());
        drop(evicted);
        Ok(kernel)
    }

    #[cold]
    fn parse<'py>(py: Python<'py>, text: &str, settings: Settings) -> PyResult<Bound<'py, Self>> {
        let expression = if settings.rebound == 0 {
            Expression::with_options(text, settings.options())
        } else {
            let unbound = Kernel::cached(py, text, Settings { rebound: 0, ..settings })?;
            let constants = unbound.get().expression.constants().iter().enumerate();
            let rebound = constants.filter(|(index, _)| settings.rebound >> index & 1 == 1);
            let names: Vec<&str> = rebound.map(|(_, name)| name.as_str()).collect();
            Expression::with_bound_names(text, settings.options(), &names)
        };
        let expression = expression.map_err(|error| translate(error, text))?;
        let keys = |names: &[String]| {
            names.iter().map(|name| PyString::intern(py, name).unbind()).collect()
        };
        let kernel = Kernel {
            entry: vectorcall::entry::<Kernel>,
            input_keys: keys(expression.inputs()),
            constant_keys: keys(expression.constants()),
            expression,
            settings,
            shortcuts: Shortcuts::default(),
        };
        let kernel = Bound::new(py, kernel)?;
        // SAFETY: the field lies in the object, and this is the only place that makes a kernel.
        unsafe { vectorcall::enable(kernel.as_any(), &kernel.get().entry) };
        Ok(kernel)
    }

    /// This kernel's text under `settings`, with the constants that `namespace` binds as inputs.
    #[inline]
    pub fn variant<'py>(
        kernel: &Bound<'py, Self>,
        mut settings: Settings,
        namespace: &Namespace<'_, 'py>,
    ) -> PyResult<Bound<'py, Self>> {
        let this = kernel.get();
        for (index, name) in this.expression.constants().iter().enumerate() {
            let is_bound = namespace.get(name, &this.constant_keys[index])?.is_some();
            settings.rebound |= u8::from(is_bound) << index;
        }
        if settings == this.settings {
            return Ok(kernel.clone());
        }
        Kernel::cached(kernel.py(), this.expression.text(), settings)
    }

    /// The value of each input in `namespace`, or the error for the first that is `missing`.
    #[inline]
    pub fn look_up<'py>(
        &self,
        namespace: &Namespace<'_, 'py>,
        missing: impl Fn(&str) -> PyErr,
    ) -> PyResult<Values<'py>> {
        let mut values = Values::new();
        for (name, key) in self.expression.inputs().iter().zip(&self.input_keys) {
            values.push(namespace.get(name, key)?.ok_or_else(|| missing(name))?);
        }
        Ok(values)
    }

    #[cold]
    fn misuse(&self, problem: String) -> PyErr {
        let inputs = self.expression.inputs().join(", ");
        raise(ErrorKind::Type, format!("{problem}: the kernel's inputs are ({inputs})"))
    }
}

impl Callable for Kernel {
    fn call<'py>(
        receiver: &Bound<'py, PyAny>,
        arguments: Arguments<'_, 'py>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let kernel = receiver.cast_exact::<Kernel>()?;
        let (this, py, positional) = (kernel.get(), arguments.py, arguments.positional);
        let names = this.expression.inputs();
        let Some((by_position, by_name)) = names.split_at_checked(positional.len()) else {
            return Err(
                this.misuse(format!("{} positional arguments are too many", positional.len()))
            );
        };

        let (mut keywords, mut settings, mut out) = (SmallVec::new(), this.settings, None);
        for keyword in arguments.keywords() {
            let (name, value) = keyword?;
            let is_among = |names: &[String]| names.iter().any(|input| input == name);
            match name {
                "out" => out = Some(value).filter(|out| !out.is_none()),
                "casting" => settings.casting = choice(name, value)?,
                _ if is_among(by_name) || is_among(this.expression.constants()) => {
                    keywords.push((name, value));
                }
                _ if is_among(by_position) => {
                    return Err(this.misuse(format!("'{name}' is given twice")));
                }
                _ => return Err(this.misuse(format!("unexpected argument '{name}'"))),
            }
        }

        if by_name.is_empty() && keywords.is_empty() && settings == this.settings {
            return run(py, this, positional, out);
        }
        keywords.extend(by_position.iter().map(String::as_str).zip(positional));
        let mut namespace = Namespace::default();
        namespace.keywords = keywords;
        let variant = Kernel::variant(kernel, settings, &namespace)?;
        let missing = |name: &str| match positional {
            _ if name == "out" && out.is_some() => raise(ErrorKind::Type, OUT_IS_NO_VARIABLE),
            [only] if only.is_instance_of::<PyDict>() => {
                this.misuse("a kernel takes no mapping, so write f(**variables)".into())
            }
            _ => this.misuse(format!("missing argument '{name}'")),
        };
        run(py, variant.get(), &variant.get().look_up(&namespace, missing)?, out)
    }
}

#[pymethods]
impl Kernel {
    #[pyo3(signature = (*arguments, **keywords))]
    fn __call__<'py>(
        slf: &Bound<'py, Self>,
        arguments: &Bound<'py, PyTuple>,
        keywords: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let keywords = keywords.map_or(std::ptr::null_mut(), Bound::as_ptr);
        // SAFETY: every kernel has its entry enabled, and the result is a new reference.
        unsafe {
            let result = ffi::PyVectorcall_Call(slf.as_ptr(), arguments.as_ptr(), keywords);
            Bound::from_owned_ptr_or_err(slf.py(), result)
        }
    }

    /// The source text.
    #[getter]
    fn text(&self) -> &str {
        self.expression.text()
    }

    /// The names of the variables, in order of first use.
    #[getter]
    fn inputs<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, &self.input_keys)
    }

    /// The keyword arguments of `compile` that give this kernel.
    #[getter]
    pub fn options<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let options = PyDict::new(py);
        options.set_item("backend", self.settings.backend.name())?;
        options.set_item("casting", self.settings.casting.name())?;
        options.set_item("dialect", self.settings.dialect.name())?;
        options.set_item("isa", self.settings.isa.map(|isa| isa.name()))?;
        options.set_item("threads", self.settings.threads)?;
        Ok(options)
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        let text = PyString::new(py, self.text()).repr()?;
        Ok(format!("<numfuse.Kernel ({}): {text}>", self.expression.inputs().join(", ")))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let restore = py.import("numfuse._native")?.getattr("restore")?;
        (restore, (PICKLE_FORMAT, self.text(), self.options(py)?)).into_bound_py_any(py)
    }
}

/// The text of an expression.
#[inline]
pub fn source_text<'a>(text: &'a Bound<'_, PyAny>) -> PyResult<&'a str> {
    let text =
        text.cast::<PyString>().map_err(|_| expected("an expression must be a str", text))?;
    text.to_str().map_err(|_| raise(ErrorKind::Syntax, "the expression holds a lone surrogate"))
}

/// Parses an expression into a `Kernel`, which can be called many times.
///
/// `backend` is "auto", "cranelift" or "interpreter". `casting` says which conversions into `out`
/// are allowed. `dialect` is "numpy", or "numexpr" for that library's dtypes. `isa` caps the x86_64
/// instruction set ("sse4.2", "avx2" or "avx512"), and `threads` stands in for `get_num_threads()`.
#[pyfunction]
#[pyo3(
    signature = (text, /, **options),
    text_signature = "(text, /, *, backend='auto', casting='same_kind', dialect='numpy', isa=None, threads=None)"
)]
pub fn compile<'py>(
    text: &Bound<'py, PyAny>,
    options: Option<&Bound<'py, PyDict>>,
) -> PyResult<Bound<'py, Kernel>> {
    let mut settings = Settings::default();
    for (name, value) in options.into_iter().flatten() {
        match name.extract()? {
            "isa" | "threads" if value.is_none() => {}
            name @ "backend" => settings.backend = choice(name, &value)?,
            name @ "casting" => settings.casting = choice(name, &value)?,
            name @ "dialect" => settings.dialect = choice(name, &value)?,
            name @ "isa" => settings.isa = Some(choice(name, &value)?),
            name @ "threads" => settings.threads = Some(count(name, &value, 1)?),
            name => return Err(raise(ErrorKind::Type, format!("compile has no option '{name}'"))),
        }
    }
    Kernel::cached(text.py(), source_text(text)?, settings)
}

/// Unpickles a `Kernel`.
#[pyfunction]
pub fn restore<'py>(
    format: u32,
    text: &Bound<'py, PyAny>,
    options: &Bound<'py, PyAny>,
) -> PyResult<Bound<'py, Kernel>> {
    if format != PICKLE_FORMAT {
        let message = format!(
            "the kernel was pickled in format {format}, but this numfuse reads {PICKLE_FORMAT}"
        );
        return Err(raise(ErrorKind::Value, message));
    }
    compile(text, Some(options.cast()?))
}
