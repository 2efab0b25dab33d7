//! A kernel's loops, merged where memory allows, and the blocks that they are cut into.

use std::cmp::Ordering;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use super::periodic::Periodic;
use crate::array::{Shape, Strides};
use crate::lanes::Access;
use crate::plan::{Kernel, Place, Stream};

/// Along a shorter axis, vectors would be part empty and rows would cost more than elements.
const SHORT: usize = 8;
/// A row costs more where each lane carries a position.
const SHORT_FOR_SEARCH: usize = 24;
/// The side of a tile that keeps the cache lines of a transposed operand until all are used.
const TRANSPOSED_TILE: usize = 128;

/// A range of indices along each axis of a nest.
pub(super) type Block = SmallVec<[Range<usize>; 3]>;

#[derive(Clone, Debug)]
pub(super) struct Axis {
    pub extent: usize,
    pub reduced: bool,
    /// For each stream.
    pub strides: Strides,
}

#[derive(Debug)]
pub(super) struct Nest {
    /// From slowest in memory to fastest. The last may stand in for a missing row axis.
    pub axes: Vec<Axis>,
    /// The two axes that a compiled loop runs over itself. Vectors lie along `column`.
    pub row: usize,
    pub column: usize,
    pub periodic: Option<Periodic>,
    pub whole: Block,
    /// Whether rows walk across memory, so that only small tiles use their cache lines fully.
    pub is_crossed: bool,
}

impl Nest {
    pub fn new(kernel: &Kernel) -> Nest {
        let mut axes = merged_axes(kernel);
        let periodic = Periodic::flatten(kernel, &mut axes);

        let last = axes.len().saturating_sub(1);
        let has_many_rows = last > 0 && axes[last - 1].extent >= SHORT_FOR_SEARCH;
        let short =
            if has_many_rows && kernel.formula.searches() { SHORT_FOR_SEARCH } else { SHORT };
        let longer = (0..last).rev().find(|&axis| axes[axis].extent >= short);
        let (row, column) = match longer {
            Some(longer) if axes[last].extent < short => (last, longer),
            _ if last > 0 => (transposed_axis(&axes).unwrap_or(last - 1), last),
            _ => (1, 0),
        };
        while axes.len() < 2 {
            let strides = smallvec![0; kernel.streams.len()];
            axes.push(Axis { extent: 1, reduced: false, strides });
        }
        let whole = axes.iter().map(|axis| 0..axis.extent).collect();
        let is_crossed = axes[row].extent > 1 && transposes(&axes[row], &axes[column]);
        Nest { axes, row, column, periodic, whole, is_crossed }
    }

    /// How each stream moves along a row.
    pub fn accesses(&self, kernel: &Kernel) -> Vec<Access> {
        let access = |stream: usize| {
            let size = kernel.formula.streams[stream].dtype.size() as isize;
            let is_counter = kernel.streams[stream].place == Place::Counter;
            match self.axes[self.column].strides[stream] {
                1 if is_counter => Access::Dense,
                _ if is_counter => Access::Strided,
                0 if self.axes[self.row].strides[stream] == 0 => Access::Fixed,
                0 => Access::Row,
                stride if stride == size => Access::Dense,
                stride if stride == -size => Access::Reversed,
                stride if stride == 2 * size => Access::Alternate,
                stride if size <= 2 && [3 * size, 4 * size].contains(&stride) => {
                    Access::Spaced((stride / size) as usize)
                }
                _ => Access::Strided,
            }
        };
        let mut accesses: Vec<Access> = (0..kernel.streams.len()).map(access).collect();
        let horizontal = self.axes[self.column].reduced;
        for (stream, _) in kernel.formula.states() {
            accesses[stream] = match accesses[stream] {
                _ if horizontal => Access::Row,
                Access::Dense => Access::Dense,
                _ => Access::Strided,
            };
        }
        // Only a kernel of one element writes a stream that does not move.
        for &(stream, _) in &kernel.formula.stores {
            if accesses[stream] == Access::Fixed {
                accesses[stream] = Access::Dense;
            }
        }
        pair_up(kernel, &mut accesses);
        accesses
    }

    /// The elements in `block`, counting only the axes that are `reduced` or only the others.
    pub fn count(&self, block: &Block, reduced: bool) -> usize {
        let axes = self.axes.iter().zip(block).filter(|(axis, _)| axis.reduced == reduced);
        axes.map(|(_, range)| range.len()).product()
    }

    /// The extents of a tile of about `budget` kept elements. It spans all reduced axes. If the
    /// kernel `reduces`, even over no axis, a tile covers adjacent states.
    pub fn tile(&self, mut budget: usize, reduces: bool) -> Shape {
        let mut tile: Shape =
            self.axes.iter().map(|it| if it.reduced { it.extent } else { 1 }).collect();
        let mut fastest_first: SmallVec<[usize; 4]> = (0..tile.len()).rev().collect();
        if self.is_crossed && !reduces {
            tile[self.row] = self.axes[self.row].extent.min(TRANSPOSED_TILE);
            budget = budget.min(TRANSPOSED_TILE.pow(2)) / tile[self.row];
            fastest_first.retain(|axis| *axis != self.row);
        }
        for axis in fastest_first.into_iter().filter(|&axis| !self.axes[axis].reduced) {
            let wanted = match axis.cmp(&self.column) {
                // These are short, and a cut in one would part the states of adjacent columns.
                Ordering::Greater => usize::MAX,
                // Cuts fall between whole rounds of any loop, and between cache lines.
                Ordering::Equal => budget.max(1).next_multiple_of(128),
                Ordering::Less => budget.max(1),
            };
            tile[axis] = self.axes[axis].extent.min(wanted);
            budget = if tile[axis] == self.axes[axis].extent { budget / tile[axis] } else { 1 };
        }
        tile
    }

    pub fn tile_count(&self, tile: &[usize]) -> usize {
        self.axes.iter().zip(tile).map(|(axis, tile)| axis.extent / tile).product()
    }

    /// The tile with this `index`. The last along each axis takes the remainder too.
    pub fn tile_at(&self, tile: &[usize], mut index: usize) -> Block {
        let mut block = self.whole.clone();
        for (range, &tile) in block.iter_mut().zip(tile).rev() {
            let count = range.end / tile;
            let place = index % count;
            index /= count;
            *range = place * tile..if place + 1 == count { range.end } else { (place + 1) * tile };
        }
        block
    }
}

/// Pairs the alternate streams that interleave. A store that is left alone must spare its gaps.
fn pair_up(kernel: &Kernel, accesses: &mut [Access]) {
    let stored: FxHashSet<usize> = kernel.formula.stores.iter().map(|it| it.0).collect();
    let key = |stream: usize, ahead: usize| {
        let (Stream { place, offset, strides }, format) =
            (&kernel.streams[stream], kernel.formula.streams[stream]);
        let offset = offset + (ahead * format.dtype.size()) as isize;
        (place, offset, strides, format, stored.contains(&stream))
    };
    let alternate: Vec<usize> =
        (0..accesses.len()).filter(|&it| accesses[it] == Access::Alternate).collect();
    let by_key: FxHashMap<_, usize> = alternate.iter().map(|&it| (key(it, 0), it)).collect();
    for &first in &alternate {
        if let Some(&second) = by_key.get(&key(first, 1))
            && [accesses[first], accesses[second]] == [Access::Alternate; 2]
        {
            (accesses[first], accesses[second]) = (Access::Paired(second), Access::Second(first));
        }
    }
    for stream in stored {
        if let Access::Alternate | Access::Spaced(_) = accesses[stream] {
            accesses[stream] = Access::Strided;
        }
    }
}

fn merged_axes(kernel: &Kernel) -> Vec<Axis> {
    let mut axes: Vec<Axis> = Vec::new();
    for &index in kernel.order.iter().filter(|&&index| kernel.shape[index] > 1) {
        let (extent, reduced) = (kernel.shape[index], kernel.reduced.contains(index));
        let strides: Strides = kernel.streams.iter().map(|stream| stream.strides[index]).collect();
        let continues =
            |(&outer, &inner): (&isize, &isize)| outer == inner.wrapping_mul(extent as isize);
        match axes.last_mut() {
            Some(outer)
                if outer.reduced == reduced
                    && outer.strides.iter().zip(&strides).all(continues) =>
            {
                *outer = Axis { extent: outer.extent * extent, reduced, strides };
            }
            _ => axes.push(Axis { extent, reduced, strides }),
        }
    }
    axes
}

/// Whether some stream moves less along `row` than along `column`.
fn transposes(row: &Axis, column: &Axis) -> bool {
    let mut strides = row.strides.iter().zip(&column.strides);
    strides.any(|(&row, &column)| row != 0 && row.unsigned_abs() < column.unsigned_abs())
}

/// An axis that some stream is denser along than along the last.
fn transposed_axis(axes: &[Axis]) -> Option<usize> {
    let (column, outer) = axes.split_last()?;
    outer.iter().rposition(|axis| transposes(axis, column))
}
