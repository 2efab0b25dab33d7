//! Arrays in awkward layouts.

use std::fmt;
use std::ops::Range;

use fastrand::Rng;

use super::values::{pick, show_element};
use crate::array::{ArrayView, ArrayViewMut, Layout};
use crate::dtype::DType;

/// An array that owns its memory, in any layout.
#[derive(Clone, Debug)]
pub struct Sample {
    bytes: Vec<u8>,
    offset: usize,
    layout: Layout,
}

impl Sample {
    /// A dense copy of `array`, in C order.
    pub fn dense(array: &ArrayView<'_>) -> Sample {
        let layout = Layout::row_major(array.dtype(), array.shape()).expect("a size that fits");
        Sample { bytes: vec![0; array.len() * array.dtype().size()], offset: 0, layout }.fill(array)
    }

    /// A copy of `array` that may be strided, reversed, transposed, padded, unaligned and
    /// byte-swapped. The gaps hold noise, and a true `bool` may be any byte but zero.
    pub fn scattered(array: &ArrayView<'_>, seed: u64) -> Sample {
        let (rng, dtype, shape) = (&mut Rng::with_seed(seed), array.dtype(), array.shape());
        let mut fastest_first: Vec<usize> = (0..shape.len()).rev().collect();
        if rng.bool() {
            rng.shuffle(&mut fastest_first);
        }
        let mut strides = vec![0; shape.len()];
        let mut covered = dtype.size() as isize;
        for axis in fastest_first {
            // A field of a packed record has a stride that is no multiple of its size.
            let padding = pick(rng, &[0, 0, 0, 0, 0, 0, 1, dtype.size() as isize]);
            strides[axis] =
                (covered + padding) * pick(rng, &[1, 1, 1, 1, 1, -1, -1, 2, 2, 3, 4, -2]);
            covered = strides[axis].abs() * shape[axis].max(1) as isize;
        }
        let layout = Layout::strided(dtype, shape, &strides).with_swapped_bytes(rng.u8(..4) == 0);
        let reach = layout.reach().expect("a size that fits");
        let misalignment = if rng.u8(..3) == 0 { rng.usize(1..64) } else { 0 };
        let mut bytes = vec![0; misalignment + reach.len()];
        rng.fill(&mut bytes);
        let offset = misalignment + reach.start.unsigned_abs();
        let mut sample = Sample { bytes, offset, layout }.fill(array);
        if dtype == DType::Bool && rng.bool() {
            sample.bytes.iter_mut().filter(|byte| **byte == 1).for_each(|byte| *byte = rng.u8(1..));
        }
        sample
    }

    fn fill(mut self, array: &ArrayView<'_>) -> Sample {
        let (mut view, source) = (self.view_mut(), array.as_real());
        let mut target = view.as_real();
        (0..source.len()).for_each(|at| target.set_bits_at(at, source.bits_at(at)));
        self
    }

    /// Borrows the elements.
    pub fn view(&self) -> ArrayView<'_> {
        ArrayView::from_bytes(&self.bytes, self.offset, self.layout.clone()).expect("in bounds")
    }

    /// Borrows the elements, to write them.
    pub fn view_mut(&mut self) -> ArrayViewMut<'_> {
        let layout = self.layout.clone();
        ArrayViewMut::from_bytes(&mut self.bytes, self.offset, layout).expect("in bounds")
    }

    /// All the memory, with the gaps between the elements.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(super) fn layout(&self) -> &Layout {
        &self.layout
    }

    /// Whether a literal gives the same memory.
    pub(super) fn is_plain(&self) -> bool {
        let canonical = self.layout.dtype() != DType::Bool || self.bytes.iter().all(|&it| it <= 1);
        let aligned = self.offset.is_multiple_of(self.layout.dtype().size());
        self.layout.is_row_major() && !self.layout.is_swapped() && aligned && canonical
    }

    /// Keeps the elements whose index along `axis` is in `range`, which is not empty.
    pub(super) fn slice(&mut self, axis: usize, range: Range<usize>) {
        if !self.layout.is_empty() {
            let skipped = range.start as isize * self.layout.strides()[axis];
            self.offset = self.offset.strict_add_signed(skipped);
        }
        self.reshape(|shape, _| shape[axis] = range.len());
    }

    /// Keeps the elements at index zero of an `axis` that has some, and drops the axis.
    pub(super) fn remove_axis(&mut self, axis: usize) {
        self.reshape(|shape, strides| _ = (shape.remove(axis), strides.remove(axis)));
    }

    /// Repeats the elements at index zero of `axis` all along it, with a stride of zero.
    pub(super) fn repeat_along(&mut self, axis: usize) {
        self.reshape(|_, strides| strides[axis] = 0);
    }

    fn reshape(&mut self, change: impl FnOnce(&mut Vec<usize>, &mut Vec<isize>)) {
        let old = &self.layout;
        let (mut shape, mut strides) = (old.shape().to_vec(), old.strides().to_vec());
        change(&mut shape, &mut strides);
        self.layout =
            Layout::strided(old.dtype(), &shape, &strides).with_swapped_bytes(old.is_swapped());
    }
}

/// A constant expression with the same dtype, shape and elements: `int8([[1, 2], [3, 4]])`.
impl fmt::Display for Sample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (view, dtype, shape) = (self.view(), self.layout.dtype(), self.layout.shape());
        // Lists cannot spell a shape such as (0, 3), so an empty array is a slice of zeros.
        let filled = || shape.iter().map(|&extent| extent.max(1));
        let element = |at| if view.is_empty() { "0".to_owned() } else { show_element(&view, at) };
        let mut items: Vec<String> = (0..filled().product()).map(element).collect();
        for extent in filled().rev() {
            items = items.chunks(extent).map(|row| format!("[{}]", row.join(", "))).collect();
        }
        write!(f, "{dtype}({})", items[0])?;
        if view.is_empty() {
            let slices: Vec<String> = shape.iter().map(|extent| format!(":{extent}")).collect();
            write!(f, "[{}]", slices.join(", "))?;
        }
        Ok(())
    }
}
