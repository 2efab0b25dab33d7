//! Which values pass through memory, which of their elements, and in which pass.

use smallvec::SmallVec;

use super::region::Region;
use super::unrolled::Unrolled;
use super::{Request, Reuse};
use crate::error::{Error, ErrorKind, Result};
use crate::ir::{Graph, NodeId, NodeKind, Op};

/// The cost, in simple operations, from which a value is worth loading instead.
const COSTLY: u32 = 8;
/// A pass of its own costs about this many simple operations on one element.
const PASS_OVERHEAD: usize = 4096;
/// The most scratch memory that a value gets in an element-wise expression.
const MOST_BROADCAST_BYTES: usize = 256 << 10;
/// A value that is read at more offsets than this is stored, or stencils of stencils would
/// grow without bound.
const MOST_REGIONS: usize = 12;
/// A costly value that is needed this many passes after its first use is always stored, or each
/// step of a long chain of reductions would compute all the earlier ones again.
const LONGEST_RECOMPUTED: usize = 8;

/// A node that one pass writes to scratch memory, and later ones load.
#[derive(Clone, Debug)]
pub(super) struct Stored {
    pub region: Region,
    pub pass: usize,
}

pub(super) struct Storage {
    pub stored: Vec<Option<Stored>>,
    pub unrolled: Vec<Option<Unrolled>>,
    /// The pass that writes each result.
    pub result_passes: Vec<usize>,
    /// Each region of a node that may hold a fault, and the pass that searches it.
    pub checks: Vec<(NodeId, Stored)>,
}

type Regions = SmallVec<[Region; 1]>;

impl Storage {
    /// `shapes` has the shape of the loop that writes each result.
    pub fn new(request: Request<'_>, reuse: Reuse, shapes: &[&[usize]]) -> Result<Storage> {
        let graph = request.graph;
        let (mut apart, costs, unrolled) = worth_a_pass(request);
        let regions = demand(request, shapes, |node, regions| {
            let computes = matches!(graph[node].kind, NodeKind::Apply(..) | NodeKind::Cast(..));
            apart[node.index()] |= computes && regions.len() > MOST_REGIONS;
            if apart[node.index()] {
                *regions = hull(regions).into_iter().collect();
            }
        })?;

        let mut passes = vec![0; graph.nodes.len()];
        for node in graph.ids() {
            let ready = |it: &NodeId| passes[it.index()] + usize::from(apart[it.index()]);
            passes[node.index()] = graph[node].kind.operands().iter().map(ready).max().unwrap_or(0);
        }
        let stored = |node: NodeId| {
            let region = regions[node.index()].first().filter(|_| apart[node.index()])?;
            Some(Stored { region: region.clone(), pass: passes[node.index()] })
        };
        let stored: Vec<_> = graph.ids().map(stored).collect();
        let checks = checks(request, shapes, &passes)?;

        // Results of one shape share a pass, and none is written while a check could still fail.
        let ready = |node: NodeId| passes[node.index()] + usize::from(apart[node.index()]);
        let checked = checks.iter().map(|(_, check)| check.pass).max().unwrap_or(0);
        let mut latest = rustc_hash::FxHashMap::default();
        for (&node, &shape) in graph.results.iter().zip(shapes) {
            let pass = latest.entry(shape).or_insert(checked);
            *pass = ready(node).max(*pass);
        }
        let result_passes = shapes.iter().map(|shape| latest[shape]).collect();

        let mut storage = Storage { stored, unrolled, result_passes, checks };
        let distance = if reuse == Reuse::Keep { 1 } else { LONGEST_RECOMPUTED };
        if passes.iter().any(|&pass| pass + 1 >= distance) {
            storage.keep_repeated_work(graph, &costs, &regions, distance);
        }
        Ok(storage)
    }

    /// Whether `node` is a reduction that keeps a state.
    pub fn folds(&self, graph: &Graph, node: NodeId) -> bool {
        matches!(graph[node].kind, NodeKind::Reduce(..)) && self.unrolled[node.index()].is_none()
    }

    /// Stores each costly value that passes `distance` apart would compute, in the first of them.
    fn keep_repeated_work(
        &mut self,
        graph: &Graph,
        costs: &[u32],
        regions: &[Regions],
        distance: usize,
    ) {
        const UNUSED: (usize, usize) = (usize::MAX, 0);
        let mut uses = vec![UNUSED; graph.nodes.len()];
        let extend = |(first, last): &mut (usize, usize), (from, to)| {
            (*first, *last) = ((*first).min(from), (*last).max(to));
        };
        for (node, &pass) in graph.results.iter().zip(&self.result_passes) {
            extend(&mut uses[node.index()], (pass, pass));
        }
        for node in graph.ids().rev() {
            let (first, last) = uses[node.index()];
            let stored = &mut self.stored[node.index()];
            let regions = &regions[node.index()];
            let distance = if regions.len() == 1 { distance } else { LONGEST_RECOMPUTED };
            if stored.is_none()
                && last.saturating_sub(first) >= distance
                && costs[node.index()] >= 2 * COSTLY
                // The operands are only sure to have what one of these regions needs.
                && let Some(region) = hull(regions).filter(|hull| regions.contains(hull))
            {
                *stored = Some(Stored { region, pass: first });
            }
            let passes = stored.as_ref().map_or((first, last), |it| (it.pass, it.pass));
            for operand in graph[node].kind.operands() {
                extend(&mut uses[operand.index()], passes);
            }
        }
    }
}

fn hull(regions: &[Region]) -> Option<Region> {
    regions.iter().cloned().reduce(|hull, region| hull.hull(&region))
}

/// For each node: whether it gets a pass apart from its users, what computing it in place costs,
/// and whether it is a short reduction. Other reductions get a pass, and so do values that
/// broadcasting would repeat at a high cost.
fn worth_a_pass(request: Request<'_>) -> (Vec<bool>, Vec<u32>, Vec<Option<Unrolled>>) {
    let Request { graph, shapes, fuse, .. } = request;
    let count = |node: NodeId| crate::array::element_count(shapes.of(node)).unwrap_or(usize::MAX);
    let [mut apart, mut follows_reduction, mut holds_unrolled] =
        [(); 3].map(|()| vec![false; graph.nodes.len()]);
    let (mut costs, mut unrolled) = (vec![0; graph.nodes.len()], vec![None; graph.nodes.len()]);
    for node in graph.ids() {
        let (kind, at) = (&graph[node].kind, node.index());
        let mut cost = own_cost(kind);
        for &operand in kind.operands() {
            let (own, index) = (count(operand), operand.index());
            let repeats = count(node).saturating_sub(own);
            let small = own.saturating_mul(graph[operand].dtype.size()) <= MOST_BROADCAST_BYTES;
            let is_costly = repeats / 3 >= own
                && costs[index] >= COSTLY
                && repeats.saturating_mul(costs[index] as usize) >= PASS_OVERHEAD
                && (small || follows_reduction[index]);
            // The loop itself hoists work on a single element.
            apart[index] |= own > 1 && (is_costly || repeats > 0 && holds_unrolled[index]);
            apart[index] |= !fuse && own_cost(&graph[operand].kind) > 0;
            follows_reduction[at] |= follows_reduction[index];
            if !apart[index] {
                cost = cost.saturating_add(costs[index]);
                holds_unrolled[at] |= holds_unrolled[index] && !graph[node].dtype.is_complex();
            }
        }
        if let NodeKind::Reduce(_, operand, _) = *kind {
            unrolled[at] = Unrolled::new(request, node, operand, cost).filter(|_| fuse);
            (follows_reduction[at], holds_unrolled[at]) = (true, unrolled[at].is_some());
            apart[at] = count(operand) > 0 && unrolled[at].is_none();
            costs[at] = unrolled[at].map_or(0, |it| it.cost);
        } else if !graph[node].dtype.is_complex() {
            costs[at] = cost;
        }
    }
    (apart, costs, unrolled)
}

fn own_cost(kind: &NodeKind) -> u32 {
    match kind {
        NodeKind::Apply(Op::Math(_) | Op::Callback(_), _) => 3 * COSTLY,
        NodeKind::Apply(Op::Divide | Op::Sqrt | Op::FloorDivide | Op::Remainder | Op::Fmod, _) => {
            COSTLY
        }
        NodeKind::Apply(..) | NodeKind::Cast(..) => 1,
        _ => 0,
    }
}

/// The regions of each node that the results depend on. `settle` may change a node's regions
/// before they pass on to its operands.
fn demand(
    request: Request<'_>,
    result_shapes: &[&[usize]],
    mut settle: impl FnMut(NodeId, &mut Regions),
) -> Result<Vec<Regions>> {
    let Request { graph, shapes, limits, .. } = request;
    let mut demand = vec![Regions::new(); graph.nodes.len()];
    for (&node, shape) in graph.results.iter().zip(result_shapes) {
        if !shape.contains(&0) {
            demand[node.index()].push(Region::whole(shapes.of(node)));
        }
    }
    let mut total = 0;
    for node in graph.ids().rev() {
        let (operands, rest) = demand.split_at_mut(node.index());
        let regions = &mut rest[0];
        regions.sort_unstable();
        regions.dedup();
        settle(node, regions);
        total += regions.len();
        check_growth(total, limits.nodes).map_err(|error| error.at(graph[node].span))?;
        for &operand in graph[node].kind.operands() {
            let needed =
                regions.iter().filter_map(|it| it.of_operand(graph, shapes, node, operand));
            operands[operand.index()].extend(needed);
        }
    }
    Ok(demand)
}

/// Refuses a program whose views or passes multiply it to far more than `limit` nodes.
pub(super) fn check_growth(size: usize, limit: usize) -> Result<()> {
    let limit = limit.saturating_mul(MOST_REGIONS);
    if size <= limit {
        return Ok(());
    }
    let message = format!("slices and reductions expand the expression to more than {limit} nodes");
    Err(Error::new(ErrorKind::Limit, message))
}

/// Exactly the elements that could be faults and that a result depends on. A stored hull may
/// hold more, and those must not count.
fn checks(
    request: Request<'_>,
    result_shapes: &[&[usize]],
    passes: &[usize],
) -> Result<Vec<(NodeId, Stored)>> {
    let graph = request.graph;
    let mut at_risk = vec![false; graph.nodes.len()];
    for node in graph.ids() {
        let inherited = graph[node].kind.operands().iter().any(|it| at_risk[it.index()]);
        at_risk[node.index()] = inherited || graph.can_fault(node);
    }
    if !at_risk.contains(&true) {
        return Ok(Vec::new());
    }
    let regions = demand(request, result_shapes, |node, regions| {
        regions.retain(|_| at_risk[node.index()]);
    })?;
    let fallible = graph.ids().zip(regions).filter(|&(node, _)| graph.can_fault(node));
    let checks = fallible.flat_map(|(node, regions)| {
        regions.into_iter().map(move |region| (node, Stored { region, pass: passes[node.index()] }))
    });
    Ok(checks.collect())
}
