//! The command line's grammar and help.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::str::FromStr;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{Args, Parser};
use numfuse::{Backend, Options, Stage};

use crate::failure::{Failure, Result};
use crate::value::Shape;

const OVERVIEW: &str = "\
Examples:
  numfuse eval 'a*b + 1' a=a.npy b=2.5 -o out.npy
  numfuse explain 'a*b + 1' a=float32 b=int8 --show asm
  numfuse bench 'w*exp(-0.5*x*x)' x=float64 w=float64

Environment:
  NUMFUSE_THREADS  The most threads to use
  NUMFUSE_ISA      Caps the instruction set: sse4.2, avx2 or avx512

Exit codes: 0 success, 1 a failed evaluation or check, 2 wrong usage";

macro_rules! values_help {
    (data) => {
        "\
Values:
  a=a.npy               The array in a file
  a=data.npz:left       One member of an archive
  data.npz              Every member that the expression uses, by its name
  k=2.5                 A number, which takes the dtype of the array that it meets
  x='float16([1, 2])'   Any other expression without variables
"
    };
    (dtypes) => {
        concat!(
            values_help!(data),
            "  a=float32             A made-up array of this dtype, with the shape of --shape
  a='uint8[480,640,3]'  The same, with a shape of its own
"
        )
    };
}

/// Evaluates NumPy expressions as fused SIMD loops, over .npy and .npz files
#[derive(Parser)]
#[command(name = "numfuse", version, after_help = OVERVIEW)]
pub enum Command {
    /// Evaluate an expression, and print or save the result
    #[command(after_help = concat!(values_help!(data), "
Examples:
  numfuse eval 'ldexp(x, n)' x='float16([0.5, 0.001])' n='[16, 23]'
  numfuse eval '1 - (a == b)' a=a.npy b=b.npy -o out.npy
  numfuse eval 'low = min(x); high = max(x); low, high' data.npz -o range.npz"))]
    Eval(Eval),

    /// Show how an expression is typed, planned and compiled
    #[command(after_help = concat!(values_help!(dtypes), "
Examples:
  numfuse explain 'a*b + 1' a=float32 b=int8
  numfuse explain 'x - mean(x, axis=0)' x='float32[1000,3]' --show plan,asm"))]
    Explain(Explain),

    /// Compare the compiled code with the reference interpreter
    #[command(after_help = concat!(values_help!(dtypes), "
Examples:
  numfuse check 'a // b' a=a.npy b=b.npy
  numfuse check 'tanh(x)' x=float16
  numfuse check --random 100 --seed 1"))]
    Check(Check),

    /// Time an expression: fused, one operation at a time, and interpreted
    #[command(after_help = concat!(values_help!(dtypes), "
Examples:
  numfuse bench 'a*b + c' a=float64 b=float64 c=float64
  numfuse bench 'sum((a - b)**2, axis=1)' a=float32 b=float32 --shape 1000,100 --json"))]
    Bench(Bench),

    /// Show which instructions and how many threads this machine will use
    Features {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
}

impl Command {
    /// The process's own arguments. It exits if they make no command.
    pub fn from_environment() -> Command {
        Command::try_parse().unwrap_or_else(|mut error| {
            let has_tip = error.get(ContextKind::SuggestedSubcommand).is_some();
            if error.kind() == ErrorKind::InvalidSubcommand && !has_tip {
                let tip =
                    "a command comes before the expression, as in: numfuse eval '2*a' a=a.npy";
                error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
            }
            error.exit()
        })
    }
}

#[derive(Args)]
pub struct Eval {
    #[command(flatten)]
    pub program: Program,
    /// Save to a .npy file, or to a .npz archive, which can hold several results
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// What to call the results [default: their variables, or else arr_0, arr_1, ...]
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    pub names: Vec<String>,
    #[command(flatten)]
    pub engine: Engine,
}

#[derive(Args)]
pub struct Explain {
    #[command(flatten)]
    pub program: Program,
    /// The stages to print
    #[arg(long, value_name = "STAGE,...", value_delimiter = ',', default_value = "types,plan")]
    #[arg(value_parser = choice::<Stage>(Stage::ALL.iter().map(|stage| stage.name())))]
    pub show: Vec<Stage>,
    /// The shape of each value that is a bare dtype
    #[arg(long, value_name = "N,...", default_value = "1000000")]
    pub shape: Shape,
    #[command(flatten)]
    pub engine: Engine,
}

#[derive(Args)]
#[command(
    override_usage = "numfuse check [OPTIONS] <EXPRESSION> [NAME=VALUE]...
       numfuse check [OPTIONS] --random <COUNT>",
    mut_arg("expression", |it| it.required(false).required_unless_present("random"))
)]
pub struct Check {
    #[command(flatten)]
    pub program: Option<Program>,
    /// Check this many random programs instead
    #[arg(long, value_name = "COUNT", conflicts_with_all = ["expression", "shape"])]
    pub random: Option<u64>,
    /// Chooses the random programs, or the elements of made-up arrays
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    /// The shape of each value that is a bare dtype
    #[arg(long, value_name = "N,...", default_value = "100003")]
    pub shape: Shape,
    #[command(flatten)]
    pub engine: Engine,
}

#[derive(Args)]
pub struct Bench {
    #[command(flatten)]
    pub program: Program,
    /// The shape of each value that is a bare dtype
    #[arg(long, value_name = "N,...", default_value = "1000000")]
    pub shape: Shape,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub engine: Engine,
}

/// An expression and the values of its variables.
#[derive(Args)]
pub struct Program {
    /// An expression as NumPy would read it, in quotes
    #[arg(index = 1, allow_hyphen_values = true)]
    pub expression: String,
    /// The value of each variable (see below)
    #[arg(index = 2, value_name = "NAME=VALUE")]
    pub values: Vec<String>,
}

/// What runs an expression.
#[derive(Args)]
pub struct Engine {
    /// What runs the expression
    #[arg(long, default_value_t)]
    #[arg(value_parser = choice::<Backend>(Backend::ALL.iter().map(|backend| backend.name())))]
    backend: Backend,
    /// The most threads to use [default: NUMFUSE_THREADS, or one for each CPU]
    #[arg(long, value_name = "N", value_parser = thread_count)]
    threads: Option<NonZeroUsize>,
}

impl Engine {
    pub fn options(&self) -> Options {
        let mut options = Options::default();
        options.backend = self.backend;
        options.threads = self.threads.map(NonZeroUsize::get);
        options
    }

    /// The options of a command that compares compiled code with the interpreter.
    pub fn compiled_options(&self) -> Result<Options> {
        if self.backend == Backend::Interpreter {
            return Err(Failure::usage("the interpreter cannot be compared with itself")
                .help("use --backend auto or --backend cranelift"));
        }
        Ok(self.options())
    }
}

/// Parses one of the library's enums, and lists its `names` in the help.
fn choice<T>(names: impl Iterator<Item = &'static str>) -> impl TypedValueParser<Value = T>
where
    T: FromStr<Err = numfuse::Error> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(names).try_map(|name| name.parse::<T>())
}

fn thread_count(text: &str) -> Result<NonZeroUsize, &'static str> {
    text.parse().map_err(|_| "expected a whole number, at least 1")
}
