//! Walks the halves of one tile.

use std::ops::Range;

use smallvec::SmallVec;

use super::Reduction;
use super::order::Cut;
use super::states::{Part, States};
use crate::error::Result;
use crate::runtime::Report;
use crate::runtime::loan::Loan;
use crate::runtime::nest::Block;
use crate::runtime::pass::{Cursors, Origins, Pass};

/// A task can be long, so before a block of this many elements it asks to go on.
const LONG_BLOCK: usize = 1 << 18;

/// A tile with no more states than this keeps its spare ones on the stack.
const STACK_STATES: usize = 8;

/// The reduction of one tile, on one thread. It inherits the promises of [`Pass::run`].
pub struct Tree<'a> {
    reduction: &'a Reduction,
    pass: &'a Pass,
    origins: Origins,
    /// The place of the tile's first state among all, and how many it has.
    pub first: usize,
    pub count: usize,
    /// Room for the right half at each depth.
    spare: SmallVec<[Loan; 24]>,
    report: &'a mut Report,
    pub go_on: Option<&'a mut dyn FnMut() -> Result<()>>,
}

impl<'a> Tree<'a> {
    #[inline]
    pub fn new(
        reduction: &'a Reduction,
        pass: &'a Pass,
        origins: &Origins,
        tile: &Block,
        report: &'a mut Report,
    ) -> Tree<'a> {
        let Part { stream, size, .. } = reduction.parts[0];
        let offsets = pass
            .nest
            .axes
            .iter()
            .zip(tile)
            .map(|(axis, it)| it.start * axis.strides[stream] as usize);
        let (first, count) = (offsets.sum::<usize>() / size, pass.nest.count(tile, false));
        Tree {
            reduction,
            pass,
            origins: Origins(Cursors::from_slice(&origins.0)),
            first,
            count,
            spare: SmallVec::new(),
            report,
            go_on: None,
        }
    }

    /// Leaves `block` as it found it, unless it fails.
    pub fn reduce(&mut self, block: &mut [Range<usize>], into: States, depth: usize) -> Result<()> {
        if let Some(go_on) = &mut self.go_on
            && block.iter().map(Range::len).product::<usize>() >= LONG_BLOCK
        {
            go_on()?;
        }
        let Some(Cut { axis, middle }) = self.reduction.cut(&self.pass.nest, block) else {
            self.reduction.reset(into, self.count);
            return self.leaf(block, into);
        };
        let whole = block[axis].clone();
        block[axis] = whole.start..middle;
        self.reduce(block, into, depth)?;
        if self.is_decided(into) {
            block[axis] = whole;
            return Ok(());
        }

        let (mut few, bytes) = ([0_u64; STACK_STATES], self.reduction.bytes(self.count));
        let buffer = if bytes <= size_of_val(&few) {
            few.as_mut_ptr().cast()
        } else {
            if self.spare.len() == depth {
                self.spare.push(Loan::new(bytes)?);
            }
            self.spare[depth].as_ptr()
        };
        let spare = States::Spare { buffer, count: self.count, first: 0 };
        block[axis] = middle..whole.end;
        self.reduce(block, spare, depth + 1)?;
        block[axis] = whole;
        self.reduction.merge(&self.reduction.merge, into, spare, self.count)
    }

    pub fn is_decided(&self, states: States) -> bool {
        let part = &self.reduction.parts[0];
        let first = states.of((0, part));
        // SAFETY: the tile has `count` states, and a leaf has written them.
        (0..self.count).all(|it| unsafe { self.reduction.is_decided(first.add(it * part.size)) })
    }

    #[inline]
    fn leaf(&mut self, block: &[Range<usize>], into: States) -> Result<()> {
        for part @ (_, &Part { stream, size, .. }) in self.reduction.parts.iter().enumerate() {
            self.origins.0[stream].address = into.of(part).wrapping_sub(self.first * size);
        }
        let Pass { nest, sweep, .. } = self.pass;
        self.pass.each_rectangle(&self.origins, block, |cursors| {
            let (rows, columns) = (block[nest.row].clone(), block[nest.column].clone());
            // SAFETY: the block is within the nest, and the states are the tile's.
            unsafe { self.reduction.fold(sweep, cursors, rows, columns, self.report) }
        })
    }
}
