//! Tells a keyword that was meant as an option from a variable that goes unused.

use numfuse::{ErrorKind, Expression};
use pyo3::prelude::*;

use crate::error::raise;

/// Refuses a keyword that `expression` does not read, if it looks like an option. Others pass,
/// so that `evaluate(text, **data)` can be given more than it needs.
#[cold]
pub fn check<'a>(expression: &Expression, keywords: impl Iterator<Item = &'a str>) -> PyResult<()> {
    for name in keywords.filter(|name| expression.inputs().iter().all(|input| input != name)) {
        if let Some(help) = help(name) {
            let problem = format!("'{name}' is neither an option nor a variable of the expression");
            return Err(raise(ErrorKind::Type, format!("{problem}\nhelp: {help}")));
        }
    }
    Ok(())
}

fn help(name: &str) -> Option<String> {
    Some(match name {
        "threads" | "isa" | "dialect" => format!("give it to compile(text, {name}=...)"),
        "dtype" => "cast in the expression, as in float32(x), or pass out=".into(),
        "order" => "a result follows its inputs' order; for another, pass out=".into(),
        "where" => "write where(condition, x, y) in the expression".into(),
        "local_dict" | "global_dict" => "pass the mapping as the second argument".into(),
        _ => {
            let option = ["out", "casting", "backend"].into_iter().find(|it| is_slip(name, it))?;
            format!("did you mean '{option}'?")
        }
    })
}

/// Whether `name` is `option` with a letter dropped or doubled, or with two neighbours swapped.
fn is_slip(name: &str, option: &str) -> bool {
    (0..option.len()).any(|at| {
        let (before, letter, after) = (&option[..at], &option[at..=at], &option[at + 1..]);
        let (next, rest) = after.split_at(after.len().min(1));
        [[before, "", "", after], [before, letter, letter, after], [before, next, letter, rest]]
            .iter()
            .any(|parts| parts.concat() == name)
    })
}
