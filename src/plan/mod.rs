//! From a graph and the layouts of its inputs to fused kernels.
//!
//! A value is computed inside the loop that needs it, and slices become offsets and strides of
//! what that loop reads. Only long reductions, and the few values that [`storage`] picks, pass
//! through memory.

mod display;
mod formula;
mod fusion;
mod order;
mod passes;
mod reducer;
mod region;
mod storage;
mod unrolled;

pub(crate) use formula::{Fold, Formula, StreamFormat, TermId, TermKind, Verdict};
pub(crate) use reducer::{Part, Reducer};
pub(crate) use unrolled::MOST_UNROLLED;

use smallvec::SmallVec;

use crate::array::{Layout, Shape, Strides};
use crate::error::Result;
use crate::ir::{AxisSet, Graph, NodeId, NodeKind, Shapes};
use crate::limits::Limits;

/// Everything that a plan depends on.
#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub graph: &'a Graph,
    pub shapes: &'a Shapes,
    /// `None` for a weak scalar.
    pub inputs: &'a [Option<Layout>],
    /// Empty if the results are new arrays.
    pub outputs: &'a [Layout],
    pub overlaps: &'a [Overlap],
    pub limits: &'a Limits,
    /// Without it, each operation has a kernel of its own.
    pub fuse: bool,
}

impl Request<'_> {
    fn reducer(self, node: NodeId) -> Reducer {
        let NodeKind::Reduce(reduction, operand, _) = self.graph[node].kind else {
            unreachable!("only a reduction has a reducer")
        };
        Reducer::new(reduction, self.graph[operand].dtype, self.graph[node].dtype)
    }

    /// The layouts of the given outputs, or else of new results in C order.
    pub fn results_in_c_order(self) -> Result<Vec<Layout>> {
        let new = |&node| Layout::row_major(self.graph[node].dtype, self.shapes.of(node));
        match self.outputs {
            [] => self.graph.results.iter().map(new).collect(),
            given => Ok(given.to_vec()),
        }
    }
}

/// An output whose bytes may also belong to an input or another output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Overlap {
    pub output: usize,
    pub other: Place,
    /// The bytes from the other's first element to the output's.
    pub distance: isize,
}

/// Whether costly values that two passes need are kept between them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reuse {
    Recompute,
    /// Pays only if the kernels take turns on parts that stay in cache.
    Keep,
}

/// The kernels that compute a graph's results, in the order that they run.
#[derive(Debug)]
pub(crate) struct Plan {
    pub kernels: Vec<Kernel>,
    pub results: Vec<Layout>,
    pub scratch: Vec<Layout>,
    /// The bits that [`Place::Counts`] holds.
    pub counts: Vec<u64>,
    /// In the order of their kernels.
    pub checks: Vec<Check>,
}

/// One fused loop nest. It is never empty.
#[derive(Debug)]
pub(crate) struct Kernel {
    pub shape: Shape,
    /// The axes that the formula's folds run over.
    pub reduced: AxisSet,
    /// The axes, from the slowest in memory to the fastest.
    pub order: SmallVec<[usize; 4]>,
    pub streams: Vec<Stream>,
    pub formula: Formula,
    /// Whether it overwrites elements as it reads them, so that none may be visited twice.
    pub in_place: bool,
}

/// The element that a kernel reads or writes at each index of its loops.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Stream {
    pub place: Place,
    /// In bytes, from the place's first element.
    pub offset: isize,
    /// In bytes, for each loop axis. Zero where the axis has one element.
    pub strides: Strides,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Place {
    Input(usize),
    Output(usize),
    Scratch(usize),
    /// The call's [`Scalars::values`](crate::ir::Scalars).
    Scalars,
    /// [`Plan::counts`].
    Counts,
    /// No memory: the address itself, which starts from zero, is the value.
    Counter,
}

/// A search for a node's first fault. All of them finish before any output is written.
#[derive(Debug)]
pub(crate) struct Check {
    pub node: NodeId,
    /// The scratch array with the position, or `i64::MAX` for none. The next has the operand.
    pub scratch: usize,
}

impl Plan {
    pub fn new(request: Request<'_>, reuse: Reuse) -> Result<Plan> {
        // An output that cannot be written in place is staged in scratch memory and copied last.
        let mut staged = vec![false; request.graph.results.len()];
        loop {
            let mut plan = passes::plan(request, reuse, &staged)?;
            let unsafe_overlaps: Vec<&Overlap> = (request.overlaps.iter())
                .filter(|overlap| !staged[overlap.output] && !plan.allow_in_place(overlap, request))
                .collect();
            if unsafe_overlaps.is_empty() {
                return Ok(plan);
            }
            unsafe_overlaps.iter().for_each(|overlap| staged[overlap.output] = true);
        }
    }

    /// Marks an output's kernel as in place, if nothing reads an element after it is written.
    fn allow_in_place(&mut self, overlap: &Overlap, request: Request<'_>) -> bool {
        let Place::Input(input) = overlap.other else { return false };
        let output = Place::Output(overlap.output);
        let Some(writer) = self.kernels.iter().position(|it| it.streams_of(output).count() > 0)
        else {
            return true;
        };
        let (kernel, later) = self.kernels[writer..].split_first_mut().expect("the writer");
        let size = request.outputs[overlap.output].dtype().size();
        let Some(layout) = &request.inputs[input] else { return false };
        let last_part = (layout.dtype().size() - layout.dtype().real().size()) as isize;
        let coincides = |read: &Stream| {
            kernel.streams_of(output).all(|written| read.strides == written.strides)
                && [0, last_part].contains(&(read.offset - overlap.distance))
                && layout.dtype().size() == size
        };
        // A row of a reduction starts over when it meets a rare lane.
        let allowed = kernel.formula.folds.is_empty()
            && kernel.streams_of(overlap.other).all(coincides)
            && later.iter().all(|kernel| kernel.streams_of(overlap.other).count() == 0);
        kernel.in_place = true;
        allowed
    }
}

impl Kernel {
    pub fn streams_of(&self, place: Place) -> impl Iterator<Item = &Stream> {
        self.streams.iter().filter(move |stream| stream.place == place)
    }
}
