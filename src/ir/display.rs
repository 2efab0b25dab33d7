//! The graph as text, one node to a line.

use std::fmt::{self, Display, Formatter};

use super::host::Integer;
use super::view::{Selection, Subscript};
use super::{Graph, NodeId, NodeKind, Op, Overflow, Reduction, View, bits, weak};
use crate::array::format_shape;

impl Display for Graph {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (index, node) in self.nodes.iter().enumerate() {
            write!(f, "{}: {} = ", NodeId(index as u32), node.dtype)?;
            match &node.kind {
                NodeKind::Input(input) => {
                    write!(f, "input {}", self.names[*input])
                }
                NodeKind::Part(input, component) => {
                    write!(f, "{} part of input {}", snake_case(component), self.names[*input])
                }
                NodeKind::Complex(parts) => write!(f, "complex({})", joined(parts)),
                NodeKind::Constant(bits) => {
                    f.write_str(&weak::show(&bits::decode(*bits, node.dtype)))
                }
                NodeKind::Scalars { first, shape } if shape.is_empty() => {
                    write!(f, "scalar {first}")
                }
                NodeKind::Scalars { shape, .. } => {
                    write!(f, "list of shape {}", format_shape(shape))
                }
                NodeKind::Apply(Op::Math(function), operands) => {
                    write!(f, "{}({})", snake_case(function), joined(operands))
                }
                NodeKind::Apply(Op::Callback(address), operands) => {
                    write!(f, "{}({})", self.callbacks[address].name, joined(operands))
                }
                NodeKind::Apply(op, operands) => {
                    write!(f, "{}({})", snake_case(op), joined(operands))
                }
                NodeKind::Cast(x, Overflow::Wrap) => write!(f, "cast({x})"),
                NodeKind::Cast(x, overflow) => {
                    write!(f, "cast({x}, overflow={})", snake_case(overflow))
                }
                NodeKind::View(x, View::Transpose) => write!(f, "{x}.T"),
                NodeKind::View(x, View::Index(subscripts)) => {
                    write!(f, "{x}[{}]", joined(subscripts))
                }
                NodeKind::View(x, View::Drop(selection)) => write!(f, "squeeze({x}{selection})"),
                NodeKind::Reduce(Reduction::PartOfProduct(component), x, axes) => {
                    write!(f, "{} part of product({x}{})", snake_case(component), axes.selection)
                }
                NodeKind::Reduce(reduction, x, axes) => {
                    write!(f, "{}({x}{})", snake_case(reduction), axes.selection)
                }
                NodeKind::Count(x, axes) => write!(f, "count({x}{})", axes.selection),
            }?;
            writeln!(f)?;
        }
        writeln!(f, "return {}", joined(&self.results))
    }
}

impl Display for NodeId {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "%{}", self.0)
    }
}

impl Display for Integer {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Integer::Literal(value) => write!(f, "{value}"),
            Integer::Variable(index) => write!(f, "index{index}"),
        }
    }
}

impl Display for Subscript {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Subscript::At(index) => write!(f, "{index}"),
            Subscript::NewAxis => f.write_str("None"),
            Subscript::Ellipsis => f.write_str("..."),
            Subscript::Slice(bounds) => {
                let [start, stop, step] =
                    bounds.map(|bound| bound.map_or(String::new(), |bound| bound.to_string()));
                write!(f, "{start}:{stop}{}{step}", if step.is_empty() { "" } else { ":" })
            }
        }
    }
}

/// As an argument that follows another.
impl Display for Selection {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Selection::All => Ok(()),
            Selection::One(axis) => write!(f, ", axis={axis}"),
            Selection::Several(axes) => write!(f, ", axis={}", format_shape(axes)),
        }
    }
}

fn joined(items: &[impl Display]) -> String {
    items.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}

/// The name of an enum's variant, with `FloorDivide` as `floor_divide`.
fn snake_case(variant: &impl fmt::Debug) -> String {
    let mut name = String::new();
    for letter in format!("{variant:?}").chars() {
        if letter.is_uppercase() && !name.is_empty() {
            name.push('_');
        }
        name.push(letter.to_ascii_lowercase());
    }
    name
}
