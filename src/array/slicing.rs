//! Python's rules for indices and slices.

use super::{ArrayView, Layout, Shape, Strides, format_shape};
use crate::error::{Error, ErrorKind, Result};

impl<'a> ArrayView<'a> {
    /// The elements `start:stop:step` along `axis`, with no copy. As in Python, a negative axis
    /// or bound counts from the end, and a bound that is out of range is clamped.
    pub fn slice(
        &self,
        axis: i64,
        start: Option<i64>,
        stop: Option<i64>,
        step: i64,
    ) -> Result<ArrayView<'a>> {
        let Some(axis) = position(axis, self.shape().len()) else {
            let shape = format_shape(self.shape());
            let message = format!("axis {axis} is out of range for shape {shape}");
            return Err(Error::new(ErrorKind::Axis, message));
        };
        if step == 0 {
            return Err(Error::new(ErrorKind::Value, "the slice step is zero"));
        }
        let (mut shape, mut strides) = (Shape::from(self.shape()), Strides::from(self.strides()));
        let (start, length) = slice(start, stop, step, shape[axis]);
        shape[axis] = length;
        let mut first = self.as_ptr();
        // Only distances between real elements are known not to overflow.
        if !shape.contains(&0) {
            first = first.wrapping_offset(start as isize * strides[axis]);
            strides[axis] *= if length > 1 { step as isize } else { 1 };
        }
        let layout = Layout::strided(self.dtype(), &shape, &strides);
        // SAFETY: each element of the slice is an element of this view.
        Ok(unsafe { ArrayView::from_raw(first, layout.with_swapped_bytes(self.is_swapped())) })
    }
}

/// The position that `index` stands for, counting from the end if it is negative.
pub(crate) fn position(index: i64, length: usize) -> Option<usize> {
    let distance = usize::try_from(index.unsigned_abs()).ok()?;
    if index < 0 { length.checked_sub(distance) } else { (distance < length).then_some(distance) }
}

/// The first position and the length of a slice, whose bounds clamp as Python's do.
pub(crate) fn slice(
    start: Option<i64>,
    stop: Option<i64>,
    step: i64,
    extent: usize,
) -> (usize, usize) {
    let (extent, step) = (extent as i128, i128::from(step));
    let (from, to) = if step > 0 { (0, extent) } else { (extent - 1, -1) };
    let place = |bound: i64| {
        let bound = i128::from(bound) + if bound < 0 { extent } else { 0 };
        bound.clamp(from.min(to), from.max(to))
    };
    let (start, stop) = (start.map_or(from, place), stop.map_or(to, place));
    match (stop - start) * step.signum() {
        ..=0 => (0, 0),
        distance => (start as usize, ((distance - 1) / step.abs() + 1) as usize),
    }
}
