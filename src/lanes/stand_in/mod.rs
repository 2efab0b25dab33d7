//! Each primitive that some target lacks, written over other primitives.

use super::{Builder, Primitive, Type, ValueId};

/// The value of `primitive` on `operands`, computed without it, if that can be done.
pub(super) fn expand(
    _builder: &Builder,
    _primitive: Primitive,
    _ty: Type,
    _operands: &[ValueId],
) -> Option<ValueId> {
    None
}
