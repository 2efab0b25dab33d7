//! Where the elements of an array lie, relative to its first.

use std::fmt::Display;
use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use crate::dtype::DType;
use crate::error::{Error, ErrorKind, Result};

pub(crate) type Shape = SmallVec<[usize; 4]>;
pub(crate) type Strides = SmallVec<[isize; 4]>;

/// The dtype, shape, strides and byte order of an array.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    dtype: DType,
    swapped: bool,
    shape: Shape,
    strides: Strides,
}

impl Layout {
    /// A layout with any strides, in bytes.
    ///
    /// # Panics
    ///
    /// If there is not one stride for each dimension.
    #[inline]
    pub fn strided(dtype: DType, shape: &[usize], strides: &[isize]) -> Layout {
        assert_eq!(shape.len(), strides.len(), "one stride for each dimension");
        let (shape, strides) = (Shape::from_slice(shape), Strides::from_slice(strides));
        Layout { dtype, swapped: false, shape, strides }
    }

    /// A dense layout in C order, where the last axis varies fastest.
    pub fn row_major(dtype: DType, shape: &[usize]) -> Result<Layout> {
        Layout::dense(dtype, shape, (0..shape.len()).rev())
    }

    /// A dense layout in Fortran order, where the first axis varies fastest.
    pub fn column_major(dtype: DType, shape: &[usize]) -> Result<Layout> {
        Layout::dense(dtype, shape, 0..shape.len())
    }

    pub(crate) fn dense(
        dtype: DType,
        shape: &[usize],
        fastest_first: impl Iterator<Item = usize>,
    ) -> Result<Layout> {
        let mut strides: Strides = smallvec![0; shape.len()];
        let mut stride = dtype.size() as isize;
        for axis in fastest_first {
            strides[axis] = stride;
            let extent = isize::try_from(shape[axis].max(1)).ok();
            stride = extent.and_then(|extent| stride.checked_mul(extent)).ok_or_else(|| {
                let shape = format_shape(shape);
                Error::new(
                    ErrorKind::Memory,
                    format!("a {dtype} array of shape {shape} is too large"),
                )
            })?;
        }
        Ok(Layout::strided(dtype, shape, &strides))
    }

    /// The same layout, with each element's bytes reversed from the native order or not.
    /// The parts of a complex element are reversed each on its own.
    #[inline]
    pub fn with_swapped_bytes(mut self, swapped: bool) -> Layout {
        self.swapped = swapped && self.dtype.size() > 1;
        self
    }

    /// The same bytes as real numbers: the parts of complex elements lie along a new last axis.
    pub(super) fn as_real(&self) -> Layout {
        let mut layout = Layout { dtype: self.dtype.real(), ..self.clone() };
        if self.dtype.is_complex() {
            layout.shape.push(2);
            layout.strides.push(layout.dtype.size() as isize);
        }
        layout
    }

    /// The type of the elements.
    #[inline]
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The length of each axis.
    #[inline]
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The bytes from one element to the next along each axis.
    #[inline]
    pub fn strides(&self) -> &[isize] {
        &self.strides
    }

    /// Whether each element's bytes are reversed from the native order.
    #[inline]
    pub fn is_swapped(&self) -> bool {
        self.swapped
    }

    /// The number of elements, or `usize::MAX` if there are more.
    pub fn len(&self) -> usize {
        element_count(&self.shape).unwrap_or(usize::MAX)
    }

    /// The bytes of all the elements, or `usize::MAX` if there are more.
    pub fn bytes(&self) -> usize {
        self.len().saturating_mul(self.dtype.size())
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.shape.contains(&0)
    }

    /// Whether the elements are dense and in C order.
    pub fn is_row_major(&self) -> bool {
        self.is_dense((0..self.shape.len()).rev())
    }

    /// Whether the elements are dense and in Fortran order.
    pub fn is_column_major(&self) -> bool {
        self.is_dense(0..self.shape.len())
    }

    fn is_dense(&self, fastest_first: impl Iterator<Item = usize>) -> bool {
        let mut next = self.dtype.size() as i128;
        self.is_empty()
            || fastest_first.filter(|&axis| self.shape[axis] > 1).all(|axis| {
                let stride = self.strides[axis] as i128;
                stride == std::mem::replace(&mut next, stride * self.shape[axis] as i128)
            })
    }

    /// The bytes that the elements cover, as offsets from the first; `None` on overflow.
    #[inline]
    pub fn reach(&self) -> Option<Range<isize>> {
        let mut reach = 0..self.dtype.size() as isize;
        for (&extent, &stride) in self.shape.iter().zip(&self.strides) {
            let Some(last) = extent.checked_sub(1) else { return Some(0..0) };
            let distance = stride.checked_mul(last.try_into().ok()?)?;
            let edge = if distance < 0 { &mut reach.start } else { &mut reach.end };
            *edge = edge.checked_add(distance)?;
        }
        Some(reach)
    }

    /// Whether no two elements share a byte. Interleavings that no slicing produces fail too.
    pub(crate) fn is_injective(&self) -> bool {
        let axes = self.strides.iter().map(|stride| stride.unsigned_abs()).zip(self.shape.clone());
        let mut axes: SmallVec<[_; 4]> = axes.filter(|&(_, extent)| extent > 1).collect();
        axes.sort_unstable();
        let mut covered = self.dtype.size();
        self.is_empty()
            || axes.into_iter().all(|(stride, extent)| {
                let clear = stride >= covered;
                covered = covered.saturating_add(stride.saturating_mul(extent - 1));
                clear
            })
    }

    /// The offset of the element that comes at `position` in C order.
    pub(crate) fn offset_of(&self, mut position: usize) -> isize {
        assert!(position < self.len(), "element {position} is out of range");
        let mut offset = 0;
        for (&extent, &stride) in self.shape.iter().zip(&self.strides).rev() {
            offset += (position % extent) as isize * stride;
            position /= extent;
        }
        offset
    }
}

/// The number of elements in an array of `shape`, if an `int64` can count them.
pub(crate) fn element_count(shape: &[usize]) -> Option<usize> {
    if shape.contains(&0) {
        return Some(0);
    }
    let count = shape.iter().try_fold(1usize, |count, &extent| count.checked_mul(extent))?;
    (count <= isize::MAX as usize).then_some(count)
}

/// The index of the element at `position` in C order.
pub(crate) fn unravel(mut position: usize, shape: &[usize]) -> Shape {
    let mut index = Shape::from_slice(shape);
    for (at, extent) in index.iter_mut().zip(shape).rev() {
        (*at, position) = (position % extent, position / extent);
    }
    index
}

/// A shape or an index as Python prints it: `()`, `(3,)`, `(2, 3)`.
pub(crate) fn format_shape(shape: &[impl Display]) -> String {
    let extents: Vec<String> = shape.iter().map(ToString::to_string).collect();
    format!("({}{})", extents.join(", "), if shape.len() == 1 { "," } else { "" })
}
