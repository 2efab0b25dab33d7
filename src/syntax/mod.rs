//! Text to a flat tree with spans. Knows no dtypes and no functions.

mod tree;

pub(crate) use tree::{Binary, Call, Comparison, ExprId, ExprKind, Name, Tree, Unary};
