//! Conversions from and to the arrays of the `ndarray` crate. None copies, unless it says so.

use ndarray::{ArrayBase, ArrayRef, ArrayViewD, Data, DataMut, Dimension, IxDyn, ShapeBuilder};

use super::{Array, ArrayView, ArrayViewMut, Layout, Strides, format_shape};
use crate::dtype::Element;
use crate::error::{Error, ErrorKind, Result};
use crate::value::Value;

fn layout_of<T: Element, D: Dimension>(array: &ArrayRef<T, D>) -> Layout {
    // An axis with no second element may have any stride, so the product may overflow.
    let in_bytes = |&stride: &isize| stride.checked_mul(size_of::<T>() as isize).unwrap_or(0);
    let strides: Strides = array.strides().iter().map(in_bytes).collect();
    Layout::strided(T::DTYPE, array.shape(), &strides)
}

impl<'a, T: Element, D: Dimension> From<ndarray::ArrayView<'a, T, D>> for ArrayView<'a> {
    fn from(view: ndarray::ArrayView<'a, T, D>) -> Self {
        // SAFETY: the layout places exactly the elements that `view` borrows for `'a`.
        unsafe { ArrayView::from_raw(view.as_ptr().cast(), layout_of(&view)) }
    }
}

impl<'a, T: Element, D: Dimension> From<ndarray::ArrayViewMut<'a, T, D>> for ArrayViewMut<'a> {
    fn from(mut view: ndarray::ArrayViewMut<'a, T, D>) -> Self {
        // SAFETY: the layout places exactly the elements that `view` borrows uniquely for `'a`,
        // and a `bool` is stored as 0 or 1.
        unsafe { ArrayViewMut::from_raw(view.as_mut_ptr().cast(), layout_of(&view)) }
    }
}

impl<'a, T: Element, D: Dimension> From<ndarray::ArrayView<'a, T, D>> for Value<'a> {
    fn from(view: ndarray::ArrayView<'a, T, D>) -> Self {
        Value::Array(view.into())
    }
}

impl<'a, S: Data<Elem: Element>, D: Dimension> From<&'a ArrayBase<S, D>> for ArrayView<'a> {
    fn from(array: &'a ArrayBase<S, D>) -> Self {
        array.view().into()
    }
}

impl<'a, S: DataMut<Elem: Element>, D: Dimension> From<&'a mut ArrayBase<S, D>>
    for ArrayViewMut<'a>
{
    fn from(array: &'a mut ArrayBase<S, D>) -> Self {
        array.view_mut().into()
    }
}

impl<'a, S: Data<Elem: Element>, D: Dimension> From<&'a ArrayBase<S, D>> for Value<'a> {
    fn from(array: &'a ArrayBase<S, D>) -> Self {
        array.view().into()
    }
}

impl<'a, T: Element, D: Dimension> From<&'a ArrayRef<T, D>> for Value<'a> {
    fn from(array: &'a ArrayRef<T, D>) -> Self {
        array.view().into()
    }
}

impl Array {
    /// Borrows the elements as an `ndarray` view. An error if they are not of type `T`, or if
    /// `D` fixes another number of dimensions.
    ///
    /// ```
    /// use ndarray::{ArrayView2, array};
    ///
    /// let x = array![[1.0, 2.0], [3.0, 6.0]];
    /// let result = numfuse::Expression::new("x - mean(x, axis=0)")?.eval(&[x.view().into()])?;
    /// let centred: ArrayView2<f64> = result.as_ndarray()?;
    /// assert_eq!(centred, array![[-1.0, -2.0], [1.0, 2.0]]);
    /// # Ok::<(), numfuse::Error>(())
    /// ```
    pub fn as_ndarray<T: Element, D: Dimension>(&self) -> Result<ndarray::ArrayView<'_, T, D>> {
        let elements = self.as_slice::<T>()?;
        // `ndarray` counts strides in elements, and wants those of an empty array in bounds too.
        let in_elements =
            |&stride: &isize| if self.is_empty() { 0 } else { stride as usize / size_of::<T>() };
        let strides: Vec<usize> = self.strides().iter().map(in_elements).collect();
        let view = ArrayViewD::from_shape(IxDyn(self.shape()).strides(IxDyn(&strides)), elements);
        view.and_then(ArrayViewD::into_dimensionality).map_err(|_| {
            let shape = format_shape(self.shape());
            let dimensions = D::NDIM.unwrap_or(self.shape().len());
            let message = format!("an array of shape {shape} is not a {dimensions}-d ndarray");
            Error::new(ErrorKind::Value, message)
        })
    }

    /// As [`as_ndarray`](Array::as_ndarray), but copies the elements into an owned array.
    /// To avoid the copy, pass an `ndarray` to [`eval_into`](crate::Expression::eval_into).
    ///
    /// ```
    /// use ndarray::{Array1, array, s};
    ///
    /// let x = array![1, 2, 3, 4];
    /// let expression = numfuse::Expression::new("x*x")?;
    /// let squares: Array1<i32> = expression.eval(&[x.slice(s![..;-2]).into()])?.to_ndarray()?;
    /// assert_eq!(squares, array![16, 4]);
    /// # Ok::<(), numfuse::Error>(())
    /// ```
    pub fn to_ndarray<T: Element, D: Dimension>(&self) -> Result<ndarray::Array<T, D>> {
        Ok(self.as_ndarray()?.to_owned())
    }
}
