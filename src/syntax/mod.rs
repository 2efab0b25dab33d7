//! Text to a flat tree with spans. Knows no dtypes and no functions.

mod lexer;
mod number;
mod parser;
mod tree;

pub(crate) use parser::parse;
pub(crate) use tree::{Binary, Call, Comparison, ExprId, ExprKind, Name, Target, Tree, Unary};

use crate::error::{Error, ErrorKind, Span};

fn error(message: impl Into<String>, span: Span) -> Error {
    Error::new(ErrorKind::Syntax, message).at(span)
}
