//! Reductions of complex values, over those of their parts.

use super::handle::{Complex, Real};
use super::order::equal;
use crate::dtype::DType;
use crate::ir::builder::Builder;
use crate::ir::{Axes, Component, NodeId, NodeKind, Reduction};

impl Builder {
    /// Reduces `x`, of any dtype, to a `dtype`.
    pub fn reduce(&mut self, reduction: Reduction, x: NodeId, axes: &Axes, dtype: DType) -> NodeId {
        let reduce = |graph: &mut Builder, reduction, x| {
            graph.add(NodeKind::Reduce(reduction, x, axes.clone()), dtype.real())
        };
        match reduction {
            _ if !self.dtype(x).is_complex() => reduce(self, reduction, x),
            Reduction::Sum => self.by_parts(x, |graph, part| reduce(graph, reduction, part)),
            Reduction::Product => {
                let parts = Component::BOTH.map(|it| reduce(self, Reduction::PartOfProduct(it), x));
                self.pair(parts)
            }
            Reduction::ArgMin | Reduction::ArgMax => self.expand(|graph| {
                let z = Complex::of(graph, x);
                let least = reduction == Reduction::ArgMin;
                let best = extreme(if least { Reduction::Min } else { Reduction::Max }, z, axes);
                let is_best = z.is_nan() | equal(z, best);
                reduce(&mut graph.borrow_mut(), Reduction::ArgMax, is_best.node)
            }),
            _ => self.expand(|graph| extreme(reduction, Complex::of(graph, x), axes).node()),
        }
    }
}

/// One pass finds the real part, and a second the imaginary part among the elements that have
/// it. An element with NaN in either part counts as NaN in both.
fn extreme<'g>(reduction: Reduction, z: Complex<'g>, axes: &Axes) -> Complex<'g> {
    let reduce = |reduction, x: Real<'g>| {
        x.build(|graph| graph.reduce(reduction, x.node, axes, graph.dtype(x.node)))
    };
    let least = matches!(reduction, Reduction::Min | Reduction::NanMin);
    let key = z.is_nan().select(f64::NAN, z.re);
    let re = reduce(reduction, key);
    let candidates = (!key.equals(re)).select(f64::NAN, z.im);
    Complex::new(re, reduce(if least { Reduction::NanMin } else { Reduction::NanMax }, candidates))
}
