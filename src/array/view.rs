//! Borrowed arrays of any layout.

use std::marker::PhantomData;
use std::ops::Deref;

use super::layout::{Layout, format_shape};
use crate::dtype::{DType, Element};
use crate::error::{Error, ErrorKind, Result};

const IN_PARTS: &str = "a complex element has two numbers, which `as_real` tells apart";

/// A borrowed array, with any strides, alignment and byte order. Dereferences to its [`Layout`].
#[derive(Clone, Debug)]
pub struct ArrayView<'a> {
    first: *const u8,
    layout: Layout,
    borrow: PhantomData<&'a [u8]>,
}

/// A borrowed array that a result can be written into. Dereferences to its [`Layout`].
#[derive(Debug)]
pub struct ArrayViewMut<'a> {
    view: ArrayView<'a>,
    borrow: PhantomData<&'a mut [u8]>,
}

// SAFETY: a view is a shared borrow of plain bytes.
unsafe impl Send for ArrayView<'_> {}
// SAFETY: as above.
unsafe impl Sync for ArrayView<'_> {}

impl<'a> ArrayView<'a> {
    /// A view of `bytes` whose first element is `offset` bytes in.
    pub fn from_bytes(bytes: &'a [u8], offset: usize, layout: Layout) -> Result<Self> {
        check_bounds(bytes.len(), offset, &layout)?;
        // SAFETY: every element was just found to lie inside `bytes`.
        Ok(unsafe { ArrayView::from_raw(bytes.as_ptr().wrapping_add(offset), layout) })
    }

    /// A view of `elements` as an array of `shape`, in C order.
    pub fn from_shape<T: Element>(elements: &'a [T], shape: &[usize]) -> Result<Self> {
        let layout = exact_layout::<T>(elements.len(), shape)?;
        ArrayView::from_bytes(bytemuck::cast_slice(elements), 0, layout)
    }

    /// A view of foreign memory.
    ///
    /// # Safety
    ///
    /// For `'a`, every element that `layout` places relative to `first` must be readable,
    /// and be written only by an evaluation that is given both this view and the output.
    #[inline]
    pub unsafe fn from_raw(first: *const u8, layout: Layout) -> Self {
        ArrayView { first, layout, borrow: PhantomData }
    }

    /// The address of the first element.
    #[inline]
    pub fn as_ptr(&self) -> *const u8 {
        self.first
    }

    /// The same memory as real numbers. The real and imaginary parts of complex elements lie
    /// along a new last axis, and any other array is as it was.
    pub fn as_real(&self) -> ArrayView<'a> {
        ArrayView { layout: self.layout.as_real(), ..*self }
    }

    /// The bits of the element that comes at `position` in C order. A `bool` is 0 or 1.
    ///
    /// # Panics
    ///
    /// If there is no such element, or if it is complex: see [`as_real`](ArrayView::as_real).
    pub fn bits_at(&self, position: usize) -> u64 {
        assert!(!self.dtype().is_complex(), "{IN_PARTS}");
        self.part_at(position, 0)
    }

    /// The bits of an element's real part, or with a `part` of one, of its imaginary part.
    pub(crate) fn part_at(&self, position: usize, part: usize) -> u64 {
        let (mut bytes, size) = ([0; 8], self.dtype().real().size());
        assert!(part * size < self.dtype().size(), "a real element has one part");
        let element = &mut bytes[..size];
        let source = self.first.wrapping_offset(self.offset_of(position)).wrapping_add(part * size);
        // SAFETY: `offset_of` only returns offsets of elements, which are readable in full.
        unsafe { source.copy_to_nonoverlapping(element.as_mut_ptr(), element.len()) };
        if self.is_swapped() {
            element.reverse();
        }
        let bits = u64::from_le_bytes(bytes);
        if self.dtype() == DType::Bool { bits.min(1) } else { bits }
    }

    /// A copy of the elements in C order, or an error if they are not of type `T`.
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        check_element::<T>(self.dtype())?;
        let element = |position| {
            let (mut bytes, size) = ([0; 16], T::DTYPE.real().size());
            for (part, bytes) in bytes[..size_of::<T>()].chunks_mut(size).enumerate() {
                bytes.copy_from_slice(&self.part_at(position, part).to_le_bytes()[..size]);
            }
            bytemuck::checked::pod_read_unaligned(&bytes[..size_of::<T>()])
        };
        Ok((0..self.len()).map(element).collect())
    }
}

impl<'a> ArrayViewMut<'a> {
    /// A view of `bytes` whose first element is `offset` bytes in.
    pub fn from_bytes(bytes: &'a mut [u8], offset: usize, layout: Layout) -> Result<Self> {
        check_bounds(bytes.len(), offset, &layout)?;
        // SAFETY: every element was just found to lie inside `bytes`.
        Ok(unsafe { ArrayViewMut::from_raw(bytes.as_mut_ptr().wrapping_add(offset), layout) })
    }

    /// A view of `elements` as an array of `shape`, in C order.
    pub fn from_shape<T: Element>(elements: &'a mut [T], shape: &[usize]) -> Result<Self> {
        let layout = exact_layout::<T>(elements.len(), shape)?;
        // SAFETY: the layout covers exactly `elements`, and a `bool` is stored as 0 or 1.
        Ok(unsafe { ArrayViewMut::from_raw(elements.as_mut_ptr().cast(), layout) })
    }

    /// A view of foreign memory.
    ///
    /// # Safety
    ///
    /// For `'a`, every element that `layout` places relative to `first` must be writable.
    /// The only other views in use that may overlap it are the inputs and outputs given
    /// with it to [`prepare`](crate::Expression::prepare) or
    /// [`eval_into`](crate::Expression::eval_into).
    #[inline]
    pub unsafe fn from_raw(first: *mut u8, layout: Layout) -> Self {
        // SAFETY: the caller promises more than a shared view needs.
        ArrayViewMut { view: unsafe { ArrayView::from_raw(first, layout) }, borrow: PhantomData }
    }

    /// The address of the first element.
    #[inline]
    pub fn as_mut_ptr(&mut self) -> *mut u8 {
        self.view.first.cast_mut()
    }

    /// The same elements, read-only.
    #[inline]
    pub fn as_view(&self) -> &ArrayView<'_> {
        &self.view
    }

    /// As [`ArrayView::as_real`], to write.
    pub fn as_real(&mut self) -> ArrayViewMut<'_> {
        ArrayViewMut { view: self.view.as_real(), borrow: PhantomData }
    }

    /// Stores `bits` in the element that comes at `position` in C order.
    ///
    /// # Panics
    ///
    /// If there is no such element, or if it is complex: see [`as_real`](ArrayViewMut::as_real).
    pub fn set_bits_at(&mut self, position: usize, bits: u64) {
        assert!(!self.dtype().is_complex(), "{IN_PARTS}");
        let bits = if self.dtype() == DType::Bool { bits.min(1) } else { bits };
        let element = &mut bits.to_le_bytes()[..self.dtype().size()];
        if self.is_swapped() {
            element.reverse();
        }
        let target = self.as_mut_ptr().wrapping_offset(self.offset_of(position));
        // SAFETY: `offset_of` only returns offsets of elements, which are writable.
        unsafe { target.copy_from_nonoverlapping(element.as_ptr(), element.len()) };
    }
}

impl Deref for ArrayView<'_> {
    type Target = Layout;

    #[inline]
    fn deref(&self) -> &Layout {
        &self.layout
    }
}

impl Deref for ArrayViewMut<'_> {
    type Target = Layout;

    #[inline]
    fn deref(&self) -> &Layout {
        &self.view.layout
    }
}

impl<'a, T: Element> From<&'a [T]> for ArrayView<'a> {
    #[inline]
    fn from(elements: &'a [T]) -> Self {
        // SAFETY: the layout covers exactly `elements`.
        unsafe { ArrayView::from_raw(elements.as_ptr().cast(), line::<T>(elements.len())) }
    }
}

impl<'a, T: Element> From<&'a mut [T]> for ArrayViewMut<'a> {
    #[inline]
    fn from(elements: &'a mut [T]) -> Self {
        // SAFETY: the layout covers exactly `elements`, and a `bool` is stored as 0 or 1.
        unsafe { ArrayViewMut::from_raw(elements.as_mut_ptr().cast(), line::<T>(elements.len())) }
    }
}

impl<'a, T: Element> From<&'a mut Vec<T>> for ArrayViewMut<'a> {
    fn from(elements: &'a mut Vec<T>) -> Self {
        elements.as_mut_slice().into()
    }
}

fn line<T: Element>(length: usize) -> Layout {
    Layout::strided(T::DTYPE, &[length], &[size_of::<T>() as isize])
}

fn exact_layout<T: Element>(length: usize, shape: &[usize]) -> Result<Layout> {
    let layout = Layout::row_major(T::DTYPE, shape)?;
    if layout.len() == length {
        return Ok(layout);
    }
    let message = format!("{length} elements do not make the shape {}", format_shape(shape));
    Err(Error::new(ErrorKind::Value, message))
}

fn check_bounds(length: usize, offset: usize, layout: &Layout) -> Result<()> {
    let inside = |edge| offset.checked_add_signed(edge).is_some_and(|edge| edge <= length);
    if layout.reach().is_some_and(|reach| inside(reach.start) && inside(reach.end)) {
        return Ok(());
    }
    let (shape, strides) = (format_shape(layout.shape()), format_shape(layout.strides()));
    let message =
        format!("shape {shape} with strides {strides} at offset {offset} overruns {length} bytes");
    Err(Error::new(ErrorKind::Value, message))
}

pub(super) fn check_element<T: Element>(dtype: DType) -> Result<()> {
    if dtype == T::DTYPE {
        return Ok(());
    }
    Err(Error::new(ErrorKind::Type, format!("the array holds {dtype}, not {}", T::DTYPE)))
}
