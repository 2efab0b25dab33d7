//! Arrays that own their memory.

use std::fmt;
use std::ops::Deref;

use super::view::check_element;
use super::{ArrayView, ArrayViewMut, Buffer, Layout};
use crate::dtype::{DType, Element};
use crate::error::Result;

/// A dense array that owns its elements. Dereferences to its [`Layout`].
pub struct Array {
    buffer: Buffer,
    layout: Layout,
}

impl Array {
    /// An array in C order, from the bits of each element, or of each of its parts if it is complex.
    ///
    /// # Panics
    ///
    /// If `bits` runs out before the array is full.
    pub fn from_bits(
        dtype: DType,
        shape: &[usize],
        bits: impl IntoIterator<Item = u64>,
    ) -> Result<Array> {
        // SAFETY: every element is written below, or the array is dropped unread.
        let mut array = unsafe { Array::uninitialized(Layout::row_major(dtype, shape)?)? };
        let mut elements = array.view_mut();
        let (mut view, mut bits) = (elements.as_real(), bits.into_iter());
        for position in 0..view.len() {
            view.set_bits_at(position, bits.next().expect("bits for every element"));
        }
        Ok(array)
    }

    /// Allocates an array for one of a call's [`results`](crate::Call::results).
    ///
    /// # Safety
    ///
    /// `layout` must be dense, and every element must be written before any is read.
    pub unsafe fn uninitialized(layout: Layout) -> Result<Array> {
        Ok(Array { buffer: Buffer::new(layout.bytes())?, layout })
    }

    /// Borrows the elements.
    pub fn view(&self) -> ArrayView<'_> {
        // SAFETY: the buffer holds every element of the dense layout.
        unsafe { ArrayView::from_raw(self.buffer.as_ptr(), self.layout.clone()) }
    }

    /// Borrows the elements, to write them.
    pub fn view_mut(&mut self) -> ArrayViewMut<'_> {
        // SAFETY: as in `view`, and the borrow is unique.
        unsafe { ArrayViewMut::from_raw(self.buffer.as_ptr(), self.layout.clone()) }
    }

    /// The address of the first element.
    #[inline]
    pub fn as_mut_ptr(&self) -> *mut u8 {
        self.buffer.as_ptr()
    }

    /// The bytes of the elements, in memory order.
    pub fn as_bytes(&self) -> &[u8] {
        // SAFETY: the buffer holds that many bytes, and all were written.
        unsafe { std::slice::from_raw_parts(self.buffer.as_ptr(), self.bytes()) }
    }

    /// The elements in memory order, which follows the inputs' and is C order if theirs is.
    /// An error if they are not of type `T`.
    pub fn as_slice<T: Element>(&self) -> Result<&[T]> {
        check_element::<T>(self.dtype())?;
        // SAFETY: the buffer is aligned for any `T`, and every write stores a valid `T`.
        Ok(unsafe { std::slice::from_raw_parts(self.buffer.as_ptr().cast(), self.len()) })
    }

    /// A copy of the elements in C order, or an error if they are not of type `T`.
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        if self.is_row_major() { Ok(self.as_slice()?.to_vec()) } else { self.view().to_vec() }
    }
}

impl Deref for Array {
    type Target = Layout;

    fn deref(&self) -> &Layout {
        &self.layout
    }
}

impl fmt::Debug for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Array").field(&self.layout).finish()
    }
}
