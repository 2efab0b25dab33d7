//! `numfuse explain`: prints the stages of compilation.

use std::io::Write;

use numfuse::Layout;

use crate::arguments::Explain;
use crate::failure::Result;
use crate::files::RawArray;
use crate::inputs::Invocation;
use crate::value::{MadeUp, Operand};

pub fn explain(arguments: &Explain, out: &mut impl Write) -> Result<()> {
    let made_up = MadeUp {
        shape: &arguments.shape,
        make: &mut |dtype, shape| {
            RawArray::zeros(Layout::row_major(dtype, shape)?).map(Operand::Raw)
        },
    };
    let invocation =
        Invocation::new(&arguments.program, arguments.engine.options(), Some(made_up))?;
    let values = invocation.values();
    let mut sections = Vec::new();
    for &stage in &arguments.show {
        let text =
            invocation.expression.explain(&values, stage).map_err(|it| invocation.with_hint(it))?;
        let heading = if arguments.show.len() > 1 { format!("# {stage}\n") } else { String::new() };
        sections.push(heading + text.trim_end());
    }
    Ok(writeln!(out, "{}", sections.join("\n\n"))?)
}
