//! The names that a host adds to the language.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Function;
use super::inline::Template;
use super::resolve::dtype_named;
use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limits;
use crate::syntax::{self, ExprKind};
use crate::value::Scalar;

/// A host's own constants and functions, for [`Options::definitions`](crate::Options).
///
/// Each may use those that were defined before it, so there is no recursion. A clone is cheap,
/// and an expression keeps the definitions that it was parsed with.
///
/// ```
/// let mut options = numfuse::Options::default();
/// options.definitions.constant("g", 9.81)?;
/// options.definitions.function("fall", &["t"], "g * t**2 / 2")?;
/// options.definitions.callback("longer", |[x, y]| x.max(y))?;
///
/// let expression = numfuse::Expression::with_options("longer(fall(t), 5)", options)?;
/// assert_eq!(expression.eval(&[(&[0.0, 2.0]).into()])?.as_slice::<f64>()?, [5.0, 19.62]);
/// # Ok::<(), numfuse::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Definitions(Option<Arc<Names>>);

#[derive(Clone, Default)]
struct Names {
    constants: FxHashMap<String, Scalar>,
    functions: FxHashMap<String, Defined>,
}

#[derive(Clone)]
pub(super) enum Defined {
    Template(Arc<Template>),
    Callback(Arc<Callback>),
}

/// A host's function of `float64` operands.
pub(crate) struct Callback {
    pub name: String,
    pub arity: usize,
    function: Box<HostFunction>,
}

type HostFunction = dyn Fn(&[f64]) -> f64 + Send + Sync;

impl Definitions {
    /// Defines a weak constant. A statement can still assign to its name.
    pub fn constant(&mut self, name: &str, value: impl Into<Scalar>) -> Result<()> {
        let name = identifier(name)?;
        self.names_mut().constants.insert(name, value.into());
        Ok(())
    }

    /// Defines a function in the language. It is inlined, so a call costs what its body would,
    /// takes any dtypes, and has a derivative. An error points into `body`.
    pub fn function(&mut self, name: &str, parameters: &[&str], body: &str) -> Result<()> {
        let parameters = parameters.iter().map(|it| identifier(it)).collect::<Result<_>>()?;
        let template = Template::parse(parameters, body, self).map_err(|it| it.in_text(body))?;
        self.add_function(name, Defined::Template(Arc::new(template)))
    }

    /// Defines a function that calls the host for each element. Its operands are converted to
    /// `float64`, and so is its result.
    ///
    /// The callback must depend on its operands alone: it is called from any thread, in any order,
    /// and perhaps more than once for an element. If it panics, that element is NaN. An expression
    /// with a callback runs on Cranelift's loop, and not on the wide one.
    pub fn callback<const ARITY: usize>(
        &mut self,
        name: &str,
        function: impl Fn([f64; ARITY]) -> f64 + Send + Sync + 'static,
    ) -> Result<()> {
        const { assert!(ARITY > 0, "a callback with no operands is a constant") };
        let function =
            Box::new(move |operands: &[f64]| function(std::array::from_fn(|it| operands[it])));
        let callback = Callback { name: name.to_owned(), arity: ARITY, function };
        self.add_function(name, Defined::Callback(Arc::new(callback)))
    }

    fn add_function(&mut self, name: &str, function: Defined) -> Result<()> {
        let name = identifier(name)?;
        if Function::named(&name).is_some() || dtype_named(&name).is_some() {
            return Err(Error::new(ErrorKind::Name, format!("'{name}' is a built-in function")));
        }
        self.names_mut().functions.insert(name, function);
        Ok(())
    }

    fn names_mut(&mut self) -> &mut Names {
        Arc::make_mut(self.0.get_or_insert_default())
    }

    pub(super) fn constant_named(&self, name: &str) -> Option<&Scalar> {
        self.0.as_ref()?.constants.get(name)
    }

    pub(super) fn function_named(&self, name: &str) -> Option<&Defined> {
        self.0.as_ref()?.functions.get(name)
    }

    pub(super) fn function_names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().flat_map(|names| names.functions.keys().map(String::as_str))
    }
}

/// `name` as the parser would read it.
fn identifier(name: &str) -> Result<String> {
    match &syntax::parse(name, &Limits::default()) {
        Ok(tree)
            if let [node] = &tree.nodes[..]
                && let ExprKind::Name(parsed) = &node.kind
                && (node.span.end - node.span.start) as usize == name.len()
                && !parsed.qualified =>
        {
            Ok(parsed.text.clone())
        }
        _ => Err(Error::new(ErrorKind::Value, format!("'{name}' is not a valid name"))),
    }
}

impl Callback {
    pub fn call(&self, operands: &[f64]) -> f64 {
        // Compiled code cannot be unwound through.
        catch_unwind(AssertUnwindSafe(|| (self.function)(operands))).unwrap_or(f64::NAN)
    }

    /// What [`Op::Callback`](super::Op::Callback) knows it by.
    pub fn address(&self) -> usize {
        std::ptr::from_ref(self).expose_provenance()
    }
}

/// Definitions are equal if one is an unchanged clone of the other.
impl PartialEq for Definitions {
    fn eq(&self, other: &Definitions) -> bool {
        self.0.as_ref().map(Arc::as_ptr) == other.0.as_ref().map(Arc::as_ptr)
    }
}

impl Eq for Definitions {}

impl fmt::Debug for Definitions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let constants = self.0.iter().flat_map(|names| names.constants.keys().map(String::as_str));
        f.debug_set().entries(constants.chain(self.function_names())).finish()
    }
}

impl fmt::Debug for Callback {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}
