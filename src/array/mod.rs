//! Arrays: where elements lie in memory, borrowed views of them, and owned results.

mod buffer;
mod layout;
#[cfg(feature = "ndarray")]
mod ndarray;
mod owned;
mod slicing;
mod view;

pub(crate) use buffer::{Buffer, CACHE_LINE};
pub use buffer::{pool_limit, set_pool_limit};
pub use layout::Layout;
pub(crate) use layout::{Shape, Strides, element_count, format_shape, unravel};
pub use owned::Array;
pub(crate) use slicing::{position, slice};
pub use view::{ArrayView, ArrayViewMut};
