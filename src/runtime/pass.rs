//! One kernel, ready to run over its arrays.

use std::ops::Range;

use smallvec::SmallVec;

use super::idiom::Idiom;
use super::nest::{Block, Nest};
use super::periodic::{self, Patterns};
use super::reduction::{ORDERED_LANES, Reduction};
use super::streaming::{self, Streaming};
use super::sweep::Sweep;
use super::tasks::Crew;
use super::{Report, cache};
use crate::array::Shape;
use crate::codegen::{Cursor, Machine};
use crate::error::Result;
use crate::plan::{Kernel, MOST_UNROLLED, Place, Stream};

pub(super) type Cursors = SmallVec<[Cursor; 16]>;

/// Each stream's cursor at the first element of the nest.
#[derive(Clone, Default)]
pub(super) struct Origins(pub Cursors);

// SAFETY: these are only addresses. Threads that share them work on different elements.
unsafe impl Sync for Origins {}

/// A stream's cursor, before the address of its place is known.
struct Route {
    place: Place,
    offset: isize,
    row_stride: isize,
    column_stride: isize,
}

pub(super) struct Pass {
    pub nest: Nest,
    pub sweep: Sweep,
    pub reduction: Option<Reduction>,
    /// The extents of one task.
    pub tile: Shape,
    pub tiles: usize,
    /// The estimated time on one thread.
    pub nanoseconds: f64,
    routes: Vec<Route>,
}

impl Pass {
    pub fn new(kernel: &Kernel, machine: Machine) -> Pass {
        let nest = Nest::new(kernel);
        let (folds, column) = (&kernel.formula.folds, &nest.axes[nest.column]);
        let compiled = cache::kernel(kernel.formula.clone(), nest.accesses(kernel), machine);
        let elements: usize = kernel.shape.iter().product();
        let nanoseconds = compiled.nanoseconds * elements as f64;

        let may_revisit = !kernel.in_place && folds.iter().all(|it| it.reducer.is_idempotent());
        let plain = Sweep::new(compiled.clone(), column.extent, may_revisit);
        let is_ordered = column.reduced && folds.iter().any(|fold| fold.reducer.is_ordered());
        let streaming = Streaming::new(kernel, &compiled.program, column.extent, machine);
        let allows_idiom = machine.is_wide() && streaming.is_none() && nest.periodic.is_none();
        let sweep = Sweep {
            lanes: match is_ordered {
                true if column.extent <= MOST_UNROLLED => 1,
                true => ORDERED_LANES,
                false => plain.lanes,
            },
            accumulates: column.reduced,
            traffic: streaming::traffic(kernel, &compiled.program, machine),
            idiom: Idiom::find(&compiled.program, column.extent).filter(|_| allows_idiom),
            streaming,
            ..plain
        };
        let reduction = (!folds.is_empty()).then(|| Reduction::new(kernel, &nest, machine));

        // Enough tasks to balance the threads, none too short to be worth taking or too long
        // to interrupt.
        let tasks = (nanoseconds / (nanoseconds / 32.0).clamp(750.0, 50_000.0)).max(1.0);
        let kept = nest.count(&nest.whole, false);
        let budget = (kept as f64 / tasks).ceil() as usize;
        let budget = reduction.as_ref().map_or(budget, |_| Reduction::budget(&nest, budget));
        let tile = nest.tile(budget, reduction.is_some());
        let route = |(index, stream): (usize, &Stream)| Route {
            place: stream.place,
            offset: stream.offset,
            row_stride: nest.axes[nest.row].strides[index],
            column_stride: column.strides[index],
        };
        let routes = kernel.streams.iter().enumerate().map(route).collect();
        Pass { tiles: nest.tile_count(&tile), nest, sweep, reduction, tile, nanoseconds, routes }
    }

    /// Sets `origins` for arrays whose `first` elements are at these addresses.
    #[inline]
    pub fn aim(&self, origins: &mut Origins, first: impl Fn(Place) -> *mut u8) {
        origins.0.clear();
        for &Route { place, offset, row_stride, column_stride } in &self.routes {
            let address = first(place).wrapping_offset(offset);
            origins.0.push(Cursor { address, row_stride, column_stride });
        }
    }

    /// # Safety
    ///
    /// Here and in every method that takes `origins`, they are those of arrays with the layouts
    /// that the kernel was planned for.
    #[inline]
    pub unsafe fn run(&self, origins: &Origins, crew: &mut Crew<'_>) -> Result<()> {
        let alone = crew.threads_for(self.nanoseconds) == 1 && crew.monitor.is_none();
        let is_one_block = self.tiles == 1 || self.reduction.is_none() && !self.nest.is_crossed;
        if alone && is_one_block && self.sweep.streaming.is_none() {
            // SAFETY: passed on from the caller.
            return unsafe { self.run_block(origins, &self.nest.whole, &mut crew.report) };
        }
        // SAFETY: as above.
        unsafe { self.run_shared(origins, crew) }
    }

    unsafe fn run_shared(&self, origins: &Origins, crew: &mut Crew<'_>) -> Result<()> {
        if let Some(reduction) = &self.reduction {
            // SAFETY: as above.
            return unsafe { reduction.run_shared(self, origins, crew) };
        }
        crew.run(self.tiles, self.nanoseconds, |mut tasks, report| {
            // SAFETY: as above, and no two tasks share an element.
            unsafe {
                let patterns = self.patterns(origins)?;
                tasks.try_for_each(|task| {
                    let block = self.nest.tile_at(&self.tile, task);
                    self.map(origins, &block, patterns.as_ref(), report)
                })
            }
        })
    }

    /// Computes a block that spans all reduced axes, on this thread.
    #[inline]
    pub unsafe fn run_block(
        &self,
        origins: &Origins,
        block: &Block,
        report: &mut Report,
    ) -> Result<()> {
        // SAFETY: passed on from the caller.
        unsafe {
            match (&self.reduction, &self.nest.periodic) {
                (Some(reduction), _) => reduction.run_block(self, origins, block, report),
                (None, Some(_)) => {
                    self.map(origins, block, self.patterns(origins)?.as_ref(), report)
                }
                (None, None) => self.map(origins, block, None, report),
            }
        }
    }

    unsafe fn patterns(&self, origins: &Origins) -> Result<Option<Patterns>> {
        // SAFETY: passed on from the caller.
        self.nest
            .periodic
            .as_ref()
            .map(|periodic| unsafe { periodic.patterns(&origins.0) })
            .transpose()
    }

    #[inline]
    unsafe fn map(
        &self,
        origins: &Origins,
        block: &Block,
        patterns: Option<&Patterns>,
        report: &mut Report,
    ) -> Result<()> {
        let (rows, columns) = (&block[self.nest.row], &block[self.nest.column]);
        let Some((periodic, patterns)) = self.nest.periodic.as_ref().zip(patterns) else {
            // SAFETY: the block is within the nest.
            return self.each_rectangle(origins, block, |cursors| unsafe {
                self.sweep.run(cursors, rows.clone(), columns.clone(), report)
            });
        };
        let mut cursors = Cursors::from_slice(&origins.0);
        // Streaming wants each sweep to start on a cache line.
        let aligned = self
            .sweep
            .streaming
            .as_ref()
            .and_then(|it| it.first_aligned(&cursors, 0, columns.start));
        let middle = aligned.map_or(columns.start, |column| column.min(columns.end));
        for columns in
            periodic::sweeps(columns.start..middle).chain(periodic::sweeps(middle..columns.end))
        {
            periodic.aim(patterns, &mut cursors, columns.start);
            // SAFETY: the block is within the nest, and the patterns cover these columns.
            unsafe { self.sweep.run(&cursors, rows.clone(), columns, report)? };
        }
        Ok(())
    }

    /// Calls `visit` with the cursors for each index of `block` along the axes that are neither
    /// rows nor columns.
    #[inline]
    pub fn each_rectangle(
        &self,
        origins: &Origins,
        block: &[Range<usize>],
        mut visit: impl FnMut(&[Cursor]) -> Result<()>,
    ) -> Result<()> {
        let Nest { ref axes, row, column, .. } = self.nest;
        if axes.len() == 2 {
            return visit(&origins.0);
        }
        let outer = || (0..axes.len()).rev().filter(|&axis| axis != row && axis != column);
        let mut cursors = Cursors::from_slice(&origins.0);
        for mut position in 0..outer().map(|axis| block[axis].len()).product() {
            cursors.copy_from_slice(&origins.0);
            for axis in outer() {
                let index = (block[axis].start + position % block[axis].len()) as isize;
                position /= block[axis].len();
                for (cursor, &stride) in cursors.iter_mut().zip(&axes[axis].strides) {
                    cursor.address = cursor.address.wrapping_offset(index * stride);
                }
            }
            visit(&cursors)?;
        }
        Ok(())
    }
}
