//! `numfuse eval`: prints or saves the results.

use std::collections::HashSet;
use std::io::Write;

use numfuse::Array;

use crate::arguments::Eval;
use crate::failure::{Failure, Result};
use crate::files::Destination;
use crate::inputs::Invocation;
use crate::print;
use crate::progress::Progress;

pub fn eval(arguments: &Eval, out: &mut impl Write) -> Result<()> {
    let invocation = Invocation::new(&arguments.program, arguments.engine.options(), None)?;
    let (expression, values) = (&invocation.expression, invocation.values());
    let names = result_names(expression.result_names(), &arguments.names)?;
    if let Some(path) = &arguments.output {
        return Destination::new(path, names.len())?.save(expression, &values, &names);
    }

    let call = expression.prepare(&values, &[])?;
    let (results, _) = Progress::watch("evaluating", |monitor| call.run(monitor))?;
    let describe = |(name, result): (&String, &Array)| {
        let heading = if expression.returns_tuple() { format!("{name}:\n") } else { String::new() };
        let (elements, shape) = (print::array(&result.view()), print::tuple(result.shape()));
        format!("{heading}{elements}\ndtype: {}, shape: {shape}", result.dtype())
    };
    let sections: Vec<String> = names.iter().zip(&results).map(describe).collect();
    Ok(writeln!(out, "{}", sections.join("\n\n"))?)
}

/// The `chosen` names, or else each result's variable, or else what `np.savez` would call it.
fn result_names(variables: &[Option<String>], chosen: &[String]) -> Result<Vec<String>> {
    let (count, mut taken) = (variables.len(), HashSet::new());
    if chosen.is_empty() {
        let name = |index: usize| {
            let numbered = (index..).map(|number| format!("arr_{number}"));
            variables[index].iter().cloned().chain(numbered).find(|name| taken.insert(name.clone()))
        };
        return Ok((0..count).filter_map(name).collect());
    }
    if chosen.len() != count {
        let message =
            format!("--names takes one name for each result: {count}, not {}", chosen.len());
        return Err(Failure::usage(message));
    }
    match chosen.iter().find(|&name| name.is_empty() || !taken.insert(name.clone())) {
        Some(name) => {
            Err(Failure::usage(format!("--names has an empty or repeated name: '{name}'")))
        }
        None => Ok(chosen.to_vec()),
    }
}
