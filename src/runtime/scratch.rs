//! The memory that passes hand values on in.

use std::mem::MaybeUninit;
use std::ops::RangeInclusive;

use smallvec::SmallVec;

use super::bands::Bands;
use super::loan::Loan;
use crate::array::CACHE_LINE;
use crate::error::Result;
use crate::plan::{Place, Plan};

/// Arrays that fit in this many bytes live on the stack, since a short call would feel the heap.
const STACK_BYTES: usize = 4096;

/// Where each scratch array of a plan lives, and for how long.
pub(super) struct ScratchPlan {
    homes: Vec<Home>,
    /// For each pass, the arrays on the heap that come or go before it. Empty if there are none.
    changes: Vec<Vec<usize>>,
}

struct Home {
    /// With bands, those of each thread's part.
    bytes: usize,
    passes: RangeInclusive<usize>,
    stack_offset: Option<usize>,
}

#[repr(align(64))]
pub(super) struct Stack(#[expect(dead_code, reason = "only kernels read it")] [u8; STACK_BYTES]);

/// The scratch arrays of one thread in one call.
pub(super) struct Scratch<'a> {
    plan: &'a ScratchPlan,
    stack: *mut u8,
    heap: SmallVec<[Option<Loan>; 16]>,
}

impl ScratchPlan {
    pub fn new(plan: &Plan, bands: Option<&Bands>) -> ScratchPlan {
        let mut uses = vec![None; plan.scratch.len()];
        for (pass, kernel) in plan.kernels.iter().enumerate() {
            for stream in &kernel.streams {
                if let Place::Scratch(array) = stream.place {
                    uses[array] = Some((uses[array].map_or(pass, |(first, _)| first), pass));
                }
            }
        }
        let mut stack_end = 0;
        let home = |(array, uses): (usize, Option<(usize, usize)>)| {
            let (bytes, (first, last)) = match bands {
                Some(bands) => (bands.rows * bands.row_bytes[array], (0, plan.kernels.len())),
                None => (plan.scratch[array].bytes(), uses.unwrap_or_default()),
            };
            let stack_offset = (bytes <= STACK_BYTES - stack_end).then_some(stack_end);
            stack_end += stack_offset.map_or(0, |_| bytes.next_multiple_of(CACHE_LINE));
            Home { bytes, passes: first..=last, stack_offset }
        };
        let homes: Vec<Home> = uses.into_iter().enumerate().map(home).collect();
        let mut changes = Vec::new();
        for (array, home) in homes.iter().enumerate().filter(|(_, it)| it.stack_offset.is_none()) {
            changes.resize(plan.kernels.len() + 2, Vec::new());
            changes[*home.passes.start()].push(array);
            changes[home.passes.end() + 1].push(array);
        }
        ScratchPlan { homes, changes }
    }

    pub fn bytes(&self, array: usize) -> usize {
        self.homes[array].bytes
    }

    /// Whether `pass` is the last to use `array`.
    pub fn ends(&self, array: usize, pass: usize) -> bool {
        *self.homes[array].passes.end() == pass
    }
}

impl<'a> Scratch<'a> {
    #[inline]
    pub fn new(plan: &'a ScratchPlan, stack: &'a mut MaybeUninit<Stack>) -> Scratch<'a> {
        Scratch { plan, stack: stack.as_mut_ptr().cast(), heap: SmallVec::new() }
    }

    /// Frees the arrays that are done with, and allocates those that `pass` is the first to use.
    #[inline]
    pub fn prepare(&mut self, pass: usize) -> Result<()> {
        if self.plan.changes.is_empty() { Ok(()) } else { self.prepare_heap(pass) }
    }

    fn prepare_heap(&mut self, pass: usize) -> Result<()> {
        self.heap.resize_with(self.plan.homes.len(), || None);
        // An array is numbered when it is first written, so the old go before the new come.
        for &array in &self.plan.changes[pass] {
            let (home, buffer) = (&self.plan.homes[array], &mut self.heap[array]);
            if !home.passes.contains(&pass) {
                *buffer = None;
            } else {
                *buffer = Some(Loan::new(home.bytes)?);
            }
        }
        Ok(())
    }

    #[inline]
    pub fn address(&self, array: usize) -> *mut u8 {
        match self.plan.homes[array].stack_offset {
            Some(offset) => self.stack.wrapping_add(offset),
            None => self.heap[array].as_ref().expect("it is in use").as_ptr(),
        }
    }
}
