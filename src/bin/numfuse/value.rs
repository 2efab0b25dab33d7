//! What follows the `=` of an argument: a file, a dtype, or an expression without variables.

use std::path::Path;
use std::str::FromStr;

use numfuse::{Array, DType, Expression, Options, Scalar, Value};

use crate::failure::{Failure, Result};
use crate::files::{self, Contents, RawArray};

/// What a [`Value`] borrows from.
pub enum Operand {
    Raw(RawArray),
    Computed(Array),
    /// Elements that `check` chose.
    MadeUp(Array),
    Weak(Scalar),
}

/// How a command makes up an array for a value that is only a dtype.
pub struct MadeUp<'a> {
    /// For a dtype that has no shape of its own.
    pub shape: &'a Shape,
    pub make: &'a mut dyn FnMut(DType, &[usize]) -> Result<Operand>,
}

impl Operand {
    pub fn parse(text: &str, options: &Options, made_up: Option<&mut MadeUp>) -> Result<Operand> {
        if files::has_extension(text) {
            return load(text, None);
        }
        if let Some((path, member)) = text.rsplit_once(':').filter(|it| it.0.ends_with(".npz")) {
            return load(path, Some(member));
        }
        if let Some((dtype, shape)) = parse_dtype(text)? {
            let Some(made_up) = made_up else {
                return Err(Failure::usage(format!(
                    "eval needs elements, and {text} is only a dtype"
                ))
                .help(format!("give a .npy file, or a list such as '{dtype}([1, 2, 3])'")));
            };
            return (made_up.make)(dtype, &shape.as_ref().unwrap_or(made_up.shape).0);
        }
        match Expression::with_options(text, options.clone()) {
            Ok(constant) if constant.inputs().is_empty() => evaluate(&constant),
            _ if Path::new(text).exists() => load(text, None),
            Err(error) if !looks_like_path(text) => Err(error.into()),
            _ => Err(unrecognized(text, made_up.is_some())),
        }
    }

    pub fn value(&self) -> Value<'_> {
        match self {
            Operand::Raw(array) => array.view().into(),
            Operand::Computed(array) | Operand::MadeUp(array) => array.into(),
            Operand::Weak(scalar) => scalar.clone().into(),
        }
    }
}

fn load(path: &str, member: Option<&str>) -> Result<Operand> {
    let array = match (files::open(path)?, member) {
        (Contents::Array(array), None) => array,
        (Contents::Array(_), Some(_)) => {
            return Err(Failure::failed(format!("'{path}' is one array, and not an archive")));
        }
        (Contents::Archive(archive), Some(member)) => archive.member(member)?,
        (Contents::Archive(archive), None) => match archive.names.as_slice() {
            [] => return Err(Failure::failed(archive.summary())),
            [only] => archive.member(only)?,
            [first, ..] => {
                let help = format!("choose one, as in {path}:{first}");
                return Err(Failure::usage(archive.summary()).help(help));
            }
        },
    };
    Ok(Operand::Raw(array))
}

fn evaluate(constant: &Expression) -> Result<Operand> {
    if constant.returns_tuple() {
        return Err(Failure::failed("a value is one array, and this is a tuple")
            .help("a list goes in square brackets: '[1, 2, 3]'"));
    }
    Ok(match constant.weak_value()? {
        Some(scalar) => Operand::Weak(scalar),
        None => Operand::Computed(constant.eval(&[])?),
    })
}

/// Reads `float32` or `float32[1000,3]`. `None` if the text is something else.
fn parse_dtype(text: &str) -> Result<Option<(DType, Option<Shape>)>> {
    let (name, shape) = text.split_at(text.find('[').unwrap_or(text.len()));
    let name = name.trim().trim_start_matches("np.").trim_start_matches("numpy.");
    let Some(dtype) = DType::from_name(name) else { return Ok(None) };
    let shape = (!shape.is_empty()).then(|| shape.parse()).transpose().map_err(Failure::usage)?;
    Ok(Some((dtype, shape)))
}

fn looks_like_path(text: &str) -> bool {
    text.contains(char::is_alphabetic)
        && text.chars().all(|it| it.is_alphanumeric() || "./_-~".contains(it))
}

fn unrecognized(text: &str, takes_dtypes: bool) -> Failure {
    let or_dtype = if takes_dtypes { ", a dtype" } else { "" };
    let failure = Failure::failed(format!(
        "'{text}' is not an existing file{or_dtype} or an expression without variables"
    ));
    let completed = Some(format!("{text}.npy")).filter(|path| Path::new(path).exists());
    let literal =
        ["True", "False", "inf", "nan"].into_iter().find(|it| it.eq_ignore_ascii_case(text));
    if let Some(meant) = completed.as_deref().or(literal) {
        return failure.help(format!("did you mean '{meant}'?"));
    }
    if takes_dtypes {
        let names: Vec<&str> = DType::ALL.iter().map(|dtype| dtype.name()).collect();
        return failure.help(format!("the dtypes are {}", names.join(", ")));
    }
    failure
}

/// The lengths of an array's axes: `1000,3` or `1e6`, in any brackets or none.
#[derive(Clone)]
pub struct Shape(pub Vec<usize>);

impl FromStr for Shape {
    type Err = String;

    fn from_str(text: &str) -> Result<Shape, String> {
        let lengths = text.trim_matches(['(', ')', '[', ']', ' ']).split_terminator(',');
        let parse = |length: &str| {
            let digits = length.trim().replace('_', "");
            let (digits, zeros) = digits.split_once('e').unwrap_or((&digits, "0"));
            let scale = zeros.parse().ok().and_then(|zeros| 10usize.checked_pow(zeros));
            scale.and_then(|scale| scale.checked_mul(digits.parse().ok()?)).ok_or_else(|| {
                format!("'{length}' is not a length: a shape is whole numbers, such as 1000,3")
            })
        };
        lengths.map(parse).collect::<Result<_, _>>().map(Shape)
    }
}
