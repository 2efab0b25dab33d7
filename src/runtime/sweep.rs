//! Covers a rectangle of rows and columns with a kernel's loops.

use std::ops::Range;
use std::sync::Arc;

use super::Report;
use super::idiom::Idiom;
use super::streaming::Streaming;
use crate::codegen::{CompiledKernel, Cursor, Flavor, Stop, Traffic};
use crate::error::Result;
use crate::lanes::Path;

/// The lanes of the loop for rare blocks, which is compiled for size and not for speed.
const RARE_LANES: usize = 4;

pub(super) struct Sweep {
    pub kernel: Arc<CompiledKernel>,
    /// The lanes of the main loop.
    pub lanes: usize,
    /// Whether an element may be visited twice, so that one overlapping round can finish a row.
    pub may_revisit: bool,
    /// Whether the loop keeps a reduction in registers, so that a row cannot be resumed.
    pub accumulates: bool,
    /// That of the loops that do not stream.
    pub traffic: Traffic,
    /// With this, the thread must [fence](super::streaming::fence) before another reads.
    pub streaming: Option<Streaming>,
    /// What runs in place of the loops.
    pub idiom: Option<Idiom>,
}

impl Sweep {
    /// A sweep for rows of `columns` elements.
    pub fn new(kernel: Arc<CompiledKernel>, columns: usize, may_revisit: bool) -> Sweep {
        let mut lanes = kernel.lanes.min(1 << columns.ilog2());
        let wasteful = |lanes: usize| columns.next_multiple_of(lanes) - columns > columns / 8;
        while may_revisit && lanes > kernel.register_lanes && wasteful(lanes) {
            lanes /= 2;
        }
        Sweep {
            kernel,
            lanes,
            may_revisit,
            accumulates: false,
            traffic: Traffic::Plain,
            streaming: None,
            idiom: None,
        }
    }

    pub fn flavor(&self) -> Flavor {
        let traffic = if self.streaming.is_some() { Traffic::Streaming } else { self.traffic };
        Flavor { path: Path::Common, traffic }
    }

    /// # Safety
    ///
    /// `cursors` are the kernel's streams, and each has an element at all these indices.
    #[inline]
    pub unsafe fn run(
        &self,
        cursors: &[Cursor],
        rows: Range<usize>,
        columns: Range<usize>,
        report: &mut Report,
    ) -> Result<()> {
        if let Some(idiom) = &self.idiom {
            report.copied += (rows.len() * columns.len()) as u64;
            // SAFETY: passed on from the caller.
            unsafe { idiom.run(cursors, rows, columns) };
            return Ok(());
        }
        let mut rectangle = Rectangle { sweep: self, cursors, rows, path: Path::Common, report };
        match &self.streaming {
            None => rectangle.cover(columns),
            Some(streaming) => rectangle.stream(streaming, columns),
        }
    }
}

/// Rows whose columns are about to be covered. It inherits the promises of [`Sweep::run`].
struct Rectangle<'a> {
    sweep: &'a Sweep,
    cursors: &'a [Cursor],
    rows: Range<usize>,
    /// Once it is careful it stays so, since data with one gap or zero tends to have many.
    path: Path,
    report: &'a mut Report,
}

impl Rectangle<'_> {
    /// Runs the main loop, and smaller ones on what it leaves.
    #[inline]
    fn cover(&mut self, mut columns: Range<usize>) -> Result<()> {
        let mut lanes = self.sweep.lanes;
        while !columns.is_empty() {
            if columns.len() >= lanes {
                let left = if self.sweep.may_revisit { 0 } else { columns.len() & (lanes - 1) };
                self.rounds(lanes, self.sweep.traffic, columns.start..columns.end - left)?;
                columns.start = columns.end - left;
            }
            lanes = lanes.div_ceil(4);
        }
        Ok(())
    }

    /// Streams the whole cache lines of each row, and covers its two ends as usual.
    fn stream(&mut self, streaming: &Streaming, columns: Range<usize>) -> Result<()> {
        for row in self.rows.clone() {
            self.rows = row..row + 1;
            let aligned = streaming.first_aligned(self.cursors, row, columns.start);
            let mut column = aligned.map_or(columns.end, |column| column.min(columns.end));
            self.cover(columns.start..column)?;
            if !(columns.end - column).is_multiple_of(streaming.line_lanes) {
                streaming.announce(self.cursors, row, columns.end - 1);
            }
            for lanes in [self.sweep.lanes, streaming.line_lanes] {
                let whole = (columns.end - column) & !(lanes.max(streaming.line_lanes) - 1);
                if whole > 0 {
                    self.rounds(
                        lanes.min(self.sweep.lanes),
                        Traffic::Streaming,
                        column..column + whole,
                    )?;
                }
                column += whole;
            }
            self.cover(column..columns.end)?;
        }
        Ok(())
    }

    /// Runs one loop over at least one round.
    #[inline]
    fn rounds(&mut self, lanes: usize, traffic: Traffic, columns: Range<usize>) -> Result<()> {
        let flavor = Flavor { path: self.path, traffic };
        let code = self.sweep.kernel.code(lanes, flavor)?;
        let tally = match lanes {
            1 => &mut self.report.single,
            _ if code.is_wide => &mut self.report.wide,
            _ => &mut self.report.cranelift,
        };
        let elements = (self.rows.len() * columns.len()) as u64;
        *tally += elements;
        self.report.careful += if self.path == Path::Careful { elements } else { 0 };
        match self.call(lanes, flavor, self.rows.clone(), columns.clone())? {
            None => Ok(()),
            Some(stop) => self.resume(lanes, flavor, columns, stop),
        }
    }

    /// Carries on from a round that holds a lane that its loop cannot do.
    #[cold]
    fn resume(
        &mut self,
        lanes: usize,
        mut flavor: Flavor,
        columns: Range<usize>,
        first: Stop,
    ) -> Result<()> {
        let mut next = Some(first);
        while let Some(Stop { row, column }) = next {
            let (rare_lanes, mut round) = match self.sweep.accumulates {
                true => (lanes, columns.clone()),
                false => (lanes.min(RARE_LANES), column..column + lanes),
            };
            if self.path == Path::Common && self.sweep.kernel.falls_back {
                (self.path, flavor.path, round.end) = (Path::Careful, Path::Careful, round.start);
                let left = (self.rows.end - row) * columns.len() - (round.start - columns.start);
                self.report.careful += left as u64;
            } else {
                self.report.rare += round.len() as u64;
                let rare = Flavor { path: Path::Rare, traffic: Traffic::Plain };
                self.call(rare_lanes, rare, row..row + 1, round.clone())?;
            }
            let rest = if round.end < columns.end {
                round.end.min(columns.end - lanes)
            } else {
                round.end
            };
            next = match self.call(lanes, flavor, row..row + 1, rest..columns.end)? {
                None => self.call(lanes, flavor, row + 1..self.rows.end, columns.clone())?,
                stopped => stopped,
            };
        }
        Ok(())
    }

    #[inline]
    fn call(
        &self,
        lanes: usize,
        flavor: Flavor,
        rows: Range<usize>,
        columns: Range<usize>,
    ) -> Result<Option<Stop>> {
        if rows.is_empty() || columns.is_empty() {
            return Ok(None);
        }
        // SAFETY: the ranges hold a round, and lie within those that `Sweep::run` was given.
        unsafe { self.sweep.kernel.code(lanes, flavor)?.run(self.cursors, rows, columns) }
    }
}
