//! Binds the variables of an expression to the values on the command line.

use std::path::Path;

use numfuse::{Array, DType, ErrorKind, Expression, Options, Value};
use unicode_normalization::UnicodeNormalization;

use crate::arguments::Program;
use crate::failure::{Context, Failure, Result, warn};
use crate::files::{self, Archive, Contents};
use crate::print::tuple;
use crate::value::{MadeUp, Operand};

/// An expression, with an operand for each of its variables.
pub struct Invocation {
    pub expression: Expression,
    operands: Vec<Operand>,
    /// The shape of bare dtypes, which the user may not have thought about, if there are any.
    assumed_shape: Option<String>,
}

impl Invocation {
    /// Reads only the values that the expression uses. Dtypes are refused without `made_up`.
    pub fn new(
        program: &Program,
        options: Options,
        mut made_up: Option<MadeUp>,
    ) -> Result<Invocation> {
        let given = Given::new(program)?;
        let names: Vec<&str> = given.names().collect();
        let expression = Expression::with_bound_names(&program.expression, options, &names)
            .map_err(|error| unparsable(&program.expression, error))?;
        let sources = (given.sources(expression.inputs()))
            .map_err(|failure| mistyped_option(&program.expression).unwrap_or(failure))?;
        given.warn_of_unused(expression.inputs());

        let load = |(name, source): (&String, &Source)| match source {
            Source::Member(archive) => archive.member(name).map(Operand::Raw),
            Source::Text(text) => Operand::parse(text, expression.options(), made_up.as_mut())
                .context(format_args!("in the value of '{name}'")),
        };
        let operands = expression.inputs().iter().zip(&sources).map(load).collect::<Result<_>>()?;
        let is_bare = |(_, text): &(String, &str)| DType::from_name(text).is_some();
        let assumed = made_up.filter(|_| given.named.iter().any(is_bare));
        Ok(Invocation { expression, operands, assumed_shape: assumed.map(|it| tuple(&it.shape.0)) })
    }

    /// The values, in the order of [`Expression::inputs`].
    pub fn values(&self) -> Vec<Value<'_>> {
        self.operands.iter().map(Operand::value).collect()
    }

    /// The arrays that were made up for dtypes.
    pub fn made_up(&mut self) -> impl Iterator<Item = &mut Array> {
        self.operands.iter_mut().filter_map(|operand| match operand {
            Operand::MadeUp(array) => Some(array),
            _ => None,
        })
    }

    /// Says where a shape came from, if `error` may be about one that was assumed.
    pub fn with_hint(&self, error: numfuse::Error) -> Failure {
        let is_about_shapes = matches!(error.kind(), ErrorKind::Index | ErrorKind::Axis)
            || error.message().contains("shape");
        match self.assumed_shape.as_ref().filter(|_| is_about_shapes) {
            Some(shape) => Failure::from(error).help(format!(
                "a bare dtype has the shape {shape}: change that with --shape 1000,1000, \
                 or give a value its own, as in x='float32[1000,3]'"
            )),
            None => error.into(),
        }
    }
}

/// The `NAME=VALUE` arguments, and the archives.
#[derive(Default)]
struct Given<'a> {
    named: Vec<(String, &'a str)>,
    archives: Vec<Archive>,
}

enum Source<'a> {
    Text(&'a str),
    Member(&'a Archive),
}

impl<'a> Given<'a> {
    fn new(program: &'a Program) -> Result<Given<'a>> {
        let mut given = Given::default();
        for argument in &program.values {
            match argument.split_once('=').map(|(name, text)| (name.trim(), text)) {
                Some((name, text)) if is_name(name) => given.add(name.nfkc().collect(), text)?,
                _ if argument.ends_with(".npz") || files::is_stream(Path::new(argument)) => {
                    let Contents::Archive(archive) = files::open(argument)? else {
                        return Err(nameless(argument));
                    };
                    given.archives.push(archive);
                }
                _ => return Err(stray(argument, &program.expression)),
            }
        }
        Ok(given)
    }

    /// Takes `name` in NFKC, which is how an expression's own names are read.
    fn add(&mut self, name: String, text: &'a str) -> Result<()> {
        if text.trim().is_empty() {
            return Err(Failure::usage(format!("nothing follows '{name}='")));
        }
        if text.ends_with(',') && !Path::new(text).exists() {
            return Err(Failure::usage(format!("'{name}={text}' ends with a comma"))
                .help("there are only spaces between arguments"));
        }
        if let Some(earlier) = self.text_of(&name) {
            let message = format!("'{name}' is given twice: {name}={earlier} and {name}={text}");
            return Err(Failure::usage(message));
        }
        self.named.push((name, text));
        Ok(())
    }

    fn text_of(&self, name: &str) -> Option<&'a str> {
        self.named.iter().find(|(given, _)| given == name).map(|&(_, text)| text)
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        let members = self.archives.iter().flat_map(|archive| &archive.names);
        self.named.iter().map(|(name, _)| name).chain(members).map(String::as_str)
    }

    /// Where each variable's value is. A `NAME=VALUE` comes before any archive.
    fn sources(&self, variables: &[String]) -> Result<Vec<Source<'_>>> {
        let source = |name: &String| {
            if let Some(text) = self.text_of(name) {
                return Ok(Source::Text(text));
            }
            let mut holders = self.archives.iter().filter(|archive| archive.holds(name));
            match (holders.next(), holders.next()) {
                (None, _) => Err(self.missing(variables)),
                (Some(archive), None) => Ok(Source::Member(archive)),
                (Some(Archive { path, .. }), Some(Archive { path: other, .. })) => {
                    Err(Failure::usage(format!("'{name}' is in both '{path}' and '{other}'"))
                        .help(format!("choose one, as in {name}={path}:{name}")))
                }
            }
        };
        variables.iter().map(source).collect()
    }

    fn missing(&self, variables: &[String]) -> Failure {
        let variables = || variables.iter().map(String::as_str);
        let missing: Vec<&str> = variables().filter(|&it| self.names().all(|n| n != it)).collect();
        let spare = self.names().filter(|&name| variables().all(|it| it != name));
        let first = missing[0];
        let likeness = |name: &&str| strsim::damerau_levenshtein(name, first);
        let is_alike = |name: &&str| {
            name.eq_ignore_ascii_case(first) || likeness(name) <= first.len().max(name.len()) / 3
        };
        let help = match spare.filter(is_alike).min_by_key(likeness) {
            Some(alike) => format!("did you mean '{alike}'?"),
            None if self.named.iter().any(|(_, text)| text.contains(&format!("{first}="))) => {
                "each NAME=VALUE is an argument of its own, with a space before it".to_owned()
            }
            None => format!("add an argument such as {first}={first}.npy or {first}=1.5"),
        };
        let failure = Failure::failed(format!("no value for '{}'", missing.join("', '")));
        self.archives.iter().map(Archive::summary).fold(failure.help(help), Failure::help)
    }

    fn warn_of_unused(&self, variables: &[String]) {
        for (name, _) in &self.named {
            if !variables.iter().any(|variable| variable == name) {
                warn(format_args!("'{name}' is given, but the expression does not use it"));
            }
        }
        for archive in &self.archives {
            if !variables.iter().any(|variable| archive.holds(variable)) {
                warn(format_args!("{}, which the expression does not use", archive.summary()));
            }
        }
    }
}

fn is_name(text: &str) -> bool {
    text.starts_with(|first| first == '_' || unicode_ident::is_xid_start(first))
        && text.chars().all(unicode_ident::is_xid_continue)
}

fn nameless(path: &str) -> Failure {
    let stem = Path::new(path).file_stem().and_then(|stem| stem.to_str());
    let name = stem.filter(|stem| is_name(stem)).unwrap_or("x");
    Failure::usage(format!("'{path}' needs the name of a variable"))
        .help(format!("write {name}={path} to read it, or -o {path} to save the result there"))
}

fn unparsable(expression: &str, error: numfuse::Error) -> Failure {
    if files::has_extension(expression) {
        return Failure::usage(format!("expected an expression, found '{expression}'"))
            .help("the expression comes first, as in: numfuse eval '2*a' a=a.npy");
    }
    mistyped_option(expression).unwrap_or_else(|| error.into())
}

/// An expression may begin with `-`, so a mistyped option is taken for one.
fn mistyped_option(expression: &str) -> Option<Failure> {
    let failure = || Failure::usage(format!("unknown option '{expression}'")).help("see --help");
    expression.starts_with("--").then(failure)
}

/// Guesses how an argument came to be neither a `NAME=VALUE` nor an archive.
fn stray(argument: &str, expression: &str) -> Failure {
    if let Some(failure) = mistyped_option(expression) {
        return failure;
    }
    if argument.ends_with(".npy") && !argument.contains('=') {
        return nameless(argument);
    }
    Failure::usage(format!("expected NAME=VALUE or a .npz archive, found '{argument}'"))
        .help("the expression comes first, in quotes, and there are no spaces around an '='")
}
