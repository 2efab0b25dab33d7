//! Groups the work of each pass into kernels, and lays out the arrays that they write.

use std::collections::BTreeMap;

use super::fusion::{Fusion, Parts};
use super::order::memory_order;
use super::region::{Region, through_broadcast};
use super::storage::{Storage, Stored, check_growth};
use super::{Check, Kernel, Place, Plan, Reducer, Request, Reuse};
use crate::array::{Layout, Shape};
use crate::dtype::DType;
use crate::error::Result;
use crate::ir::{AxisSet, Graph, NodeId, NodeKind, Reduction};

/// More jobs gain nothing from one loop, and its compile time would outgrow their number.
const MOST_JOBS: usize = 128;

/// Something that a kernel produces.
enum Job<'a> {
    Check(NodeId, &'a Region),
    /// The region is the operand's.
    Reduce(NodeId, Region),
    /// The second part of a complex product, which reads the state of this first.
    Twin(NodeId, NodeId),
    Store(NodeId, &'a Region),
    Result(usize),
    /// From a staged result to its output.
    Copy(usize),
}

/// Jobs with equal loops share a kernel, and kernels run in this order.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Loops {
    pass: usize,
    writes: bool,
    shape: Shape,
    reduced: Option<u64>,
}

/// What a job leaves to write once the kernel's memory order is known.
enum Product {
    State(Reducer, Parts),
    Scratch(DType, Parts),
    Output(usize, Parts),
    Nothing,
}

/// The arrays of a plan so far.
pub(super) struct Arrays<'a> {
    pub request: Request<'a>,
    pub storage: &'a Storage,
    /// The first scratch array of each stored node.
    pub homes: Vec<usize>,
    pub plan: Plan,
    /// The scratch array of each staged result.
    stages: Vec<Option<usize>>,
}

pub(super) fn plan(request: Request<'_>, reuse: Reuse, staged: &[bool]) -> Result<Plan> {
    let Request { graph, shapes, outputs, .. } = request;
    let shape =
        |(index, &node)| outputs.get(index).map_or(shapes.of(node), |it: &Layout| it.shape());
    let result_shapes: Vec<&[usize]> = graph.results.iter().enumerate().map(shape).collect();
    let storage = Storage::new(request, reuse, &result_shapes)?;

    // A kernel that writes a new result lays it out again, in its own order.
    let results = request.results_in_c_order()?;
    let plan = Plan { kernels: vec![], results, scratch: vec![], counts: vec![], checks: vec![] };
    let (homes, stages) = (vec![0; graph.nodes.len()], vec![None; staged.len()]);
    let mut arrays = Arrays { request, storage: &storage, homes, plan, stages };
    let mut terms = 0;
    for (loops, jobs) in group(request, &storage, &result_shapes, staged) {
        let mut left = &jobs[..];
        while !left.is_empty() {
            let kernel = arrays.kernel(loops.clone(), &mut left, staged)?;
            terms += kernel.formula.terms.len();
            check_growth(terms, request.limits.nodes)?;
            arrays.plan.kernels.push(kernel);
        }
    }
    Ok(arrays.plan)
}

fn group<'a>(
    Request { graph, shapes, .. }: Request<'_>,
    storage: &'a Storage,
    result_shapes: &[&[usize]],
    staged: &[bool],
) -> BTreeMap<Loops, Vec<Job<'a>>> {
    let mut kernels: BTreeMap<Loops, Vec<Job<'a>>> = BTreeMap::new();
    let mut maps = Vec::new();
    for (node, Stored { region, pass }) in &storage.checks {
        let shape = region.shape();
        let loops = Loops { pass: *pass, writes: false, shape, reduced: Some(u64::MAX) };
        kernels.entry(loops).or_default().push(Job::Check(*node, region));
    }
    for (node, stored) in graph.ids().zip(&storage.stored) {
        let Some(&Stored { ref region, pass }) = stored.as_ref() else { continue };
        if let NodeKind::Reduce(_, operand, _) = graph[node].kind
            && storage.folds(graph, node)
        {
            let axes = shapes.reduced(node);
            let region = region.unreduced(axes, shapes.of(operand));
            let loops = Loops { pass, writes: true, shape: region.shape(), reduced: Some(axes.0) };
            let jobs = kernels.entry(loops).or_default();
            jobs.push(match jobs.last() {
                Some(Job::Reduce(first, same)) if *same == region && twins(graph, *first, node) => {
                    Job::Twin(node, *first)
                }
                _ => Job::Reduce(node, region),
            });
        } else {
            maps.push((pass, region.shape(), Job::Store(node, region)));
        }
    }
    let mut copy_pass = storage.result_passes.iter().copied().max().unwrap_or(0);
    for (index, shape) in result_shapes.iter().enumerate().filter(|(_, it)| !it.contains(&0)) {
        maps.push((storage.result_passes[index], Shape::from_slice(shape), Job::Result(index)));
        if staged[index] {
            copy_pass += 1;
            maps.push((copy_pass, Shape::from_slice(shape), Job::Copy(index)));
        }
    }
    // Element-wise jobs ride along with any reduction over the same elements.
    for (pass, shape, job) in maps {
        let alone = Loops { pass, writes: true, shape, reduced: None };
        let last = Loops { reduced: Some(u64::MAX), ..alone.clone() };
        let host = kernels.range(&alone..=&last).next().map(|(loops, _)| loops.clone());
        kernels.entry(host.unwrap_or(alone)).or_default().push(job);
    }
    kernels
}

/// Whether two reductions over the same axes are the parts of one complex product.
fn twins(graph: &Graph, first: NodeId, second: NodeId) -> bool {
    let factors = |node: NodeId| match graph[node].kind {
        NodeKind::Reduce(Reduction::PartOfProduct(_), operand, _) => Some(operand),
        _ => None,
    };
    factors(first).is_some() && factors(first) == factors(second)
}

impl Arrays<'_> {
    /// A kernel for the first of the jobs that are `left`, which are then left no more.
    fn kernel(&mut self, loops: Loops, left: &mut &[Job<'_>], staged: &[bool]) -> Result<Kernel> {
        let Request { graph, shapes, outputs, .. } = self.request;
        let Loops { pass, shape, reduced, .. } = loops;
        let reduced = AxisSet(reduced.unwrap_or(0));
        let everywhere = Region::whole(&shape).map();
        let mut fusion = Fusion::new(pass, shape.len());

        let (mut products, mut first_terms) = (Vec::new(), 0);
        for job in *left {
            // The first job may repeat an earlier kernel's work, so the others must outweigh it.
            match (products.len(), fusion.formula.terms.len()) {
                (1, terms) => first_terms = terms,
                (MOST_JOBS.., terms)
                    if terms >= 2 * first_terms && !matches!(job, Job::Twin(..)) =>
                {
                    break;
                }
                _ => {}
            }
            products.push(match *job {
                Job::Check(node, region) => {
                    let (reducer, parts) = fusion.first_fault(self, node, &region.map())?;
                    Product::State(reducer, parts)
                }
                Job::Reduce(node, ref region) => {
                    let (reducer, parts) = fusion.reduction(self, node, &region.map())?;
                    Product::State(reducer, parts)
                }
                Job::Twin(..) => Product::Nothing,
                Job::Store(node, region) => {
                    Product::Scratch(graph[node].dtype, fusion.parts(self, node, &region.map())?)
                }
                Job::Result(index) => {
                    let node = graph.results[index];
                    let map = through_broadcast(&everywhere, shapes.of(node));
                    let parts = fusion.parts(self, node, &map)?;
                    if staged[index] {
                        Product::Scratch(graph[node].dtype, parts)
                    } else {
                        Product::Output(index, parts)
                    }
                }
                Job::Copy(index) => {
                    let stage = self.stages[index].expect("a result is staged before it is copied");
                    let layout = &self.plan.scratch[stage];
                    Product::Output(
                        index,
                        fusion.load_parts(Place::Scratch(stage), layout, &everywhere),
                    )
                }
            });
        }

        let jobs = left.split_off(..products.len()).expect("a job for each product");

        // Given outputs have a say in the order, and new arrays follow it.
        for product in &products {
            if let Product::Output(index, ref parts) = *product
                && let Some(layout) = outputs.get(index)
            {
                fusion.store(Place::Output(index), layout, &everywhere, parts);
            }
        }
        let order = memory_order(shape.len(), &fusion.streams);
        let dense =
            |dtype, shape: &[usize]| Layout::dense(dtype, shape, order.iter().rev().copied());
        let kept = |(axis, &extent)| if reduced.contains(axis) { 1 } else { extent };
        let kept: Shape = shape.iter().enumerate().map(kept).collect();

        for (job, product) in jobs.iter().zip(products) {
            let scratch = self.plan.scratch.len();
            match *job {
                Job::Check(node, _) => self.plan.checks.push(Check { node, scratch }),
                Job::Reduce(node, _) | Job::Store(node, _) => self.homes[node.index()] = scratch,
                Job::Twin(node, first) => self.homes[node.index()] = self.homes[first.index()],
                Job::Result(index) if staged[index] => self.stages[index] = Some(scratch),
                Job::Result(_) | Job::Copy(_) => {}
            }
            match product {
                Product::State(reducer, parts) => {
                    for part in reducer.parts() {
                        self.plan.scratch.push(dense(part.dtype, &kept)?);
                    }
                    let map = through_broadcast(&everywhere, &kept);
                    fusion.fold(reducer, parts, scratch, &self.plan.scratch[scratch..], &map);
                }
                Product::Scratch(dtype, parts) => {
                    let layout = dense(dtype, &shape)?;
                    fusion.store(Place::Scratch(scratch), &layout, &everywhere, &parts);
                    self.plan.scratch.push(layout);
                }
                Product::Output(index, parts) if outputs.is_empty() => {
                    let layout = dense(graph[graph.results[index]].dtype, &shape)?;
                    fusion.store(Place::Output(index), &layout, &everywhere, &parts);
                    self.plan.results[index] = layout;
                }
                Product::Output(..) | Product::Nothing => {}
            }
        }
        let Fusion { streams, formula, .. } = fusion;
        Ok(Kernel { shape, reduced, order, streams, formula, in_place: false })
    }
}
