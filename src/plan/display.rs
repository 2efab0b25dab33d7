//! Kernels as text.

use std::fmt::{self, Write};

use super::{Kernel, Place, Reducer};
use crate::array::format_shape;
use crate::ir::Op;

impl Kernel {
    /// Writes a heading, and a line for each array that is read or written.
    pub fn describe(&self, names: &[String], text: &mut String) -> fmt::Result {
        write!(text, "over {}", format_shape(&self.shape))?;
        if !self.formula.folds.is_empty() {
            let axes: Vec<_> =
                (0..self.shape.len()).filter(|&it| self.reduced.contains(it)).collect();
            write!(text, ", reducing axes {}", format_shape(&axes))?;
        }
        writeln!(text, "{}", if self.in_place { ", in place" } else { "" })?;

        let mut roles = vec!["reads"; self.streams.len()];
        self.formula.stores.iter().for_each(|&(stream, _)| roles[stream] = "writes");
        for fold in &self.formula.folds {
            roles[fold.state..][..fold.parts.len()].fill(role(fold.reducer));
        }
        for ((stream, format), role) in self.streams.iter().zip(&self.formula.streams).zip(roles) {
            let name = match stream.place {
                Place::Input(input) => names[input].clone(),
                Place::Output(output) => format!("result {output}"),
                Place::Scratch(scratch) => format!("scratch {scratch}"),
                Place::Scalars => "scalars".to_owned(),
                Place::Counts => "an element count".to_owned(),
                Place::Counter => continue,
            };
            write!(text, "  {role} {name}: {}", format.dtype)?;
            if stream.strides.iter().any(|&stride| stride != 0) {
                write!(text, ", strides {}", format_shape(&stream.strides))?;
            }
            if stream.offset != 0 {
                write!(text, ", from byte {}", stream.offset)?;
            }
            writeln!(text, "{}", if format.swapped { ", byte-swapped" } else { "" })?;
        }
        Ok(())
    }
}

fn role(reducer: Reducer) -> &'static str {
    match reducer {
        Reducer::PairwiseSum | Reducer::Simple(Op::Add, _) => "sums into",
        Reducer::ScaledProduct | Reducer::ComplexProduct | Reducer::Simple(Op::Multiply, _) => {
            "multiplies into"
        }
        Reducer::Simple(Op::Minimum | Op::Fmin, _) => "minimizes into",
        Reducer::Simple(..) => "maximizes into",
        Reducer::First | Reducer::Extreme { .. } => "searches into",
    }
}
