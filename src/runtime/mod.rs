//! Runs kernels.
//!
//! A [`Schedule`] turns each kernel of a plan into a pass. A pass merges its axes into a `nest`
//! and cuts that into blocks, which threads share out; a reduction combines its blocks in a
//! fixed tree. Within a block, a `sweep` hands rows and columns to the compiled loops.

mod bands;
mod cache;
mod host;
mod idiom;
mod loan;
mod nest;
mod pass;
mod periodic;
mod pool;
mod reduction;
mod report;
mod schedule;
mod scratch;
mod streaming;
mod sweep;
mod tasks;

pub(crate) use host::Resources;
pub use host::{Features, features, num_threads, set_num_threads};
pub use report::Report;
pub(crate) use schedule::Schedule;

use smallvec::SmallVec;

use crate::array::{Array, ArrayViewMut, Layout};
use crate::error::Result;
use crate::value::Value;

pub(crate) type Addresses = SmallVec<[*mut u8; 16]>;

/// The layout of each input that is an array.
pub(crate) fn layouts(inputs: &[Value<'_>]) -> Vec<Option<Layout>> {
    inputs.iter().map(|input| input.as_array().map(|array| Layout::clone(array))).collect()
}

/// The first element of each input and then each output. A weak scalar has a null.
#[inline]
pub(crate) fn addresses(inputs: &[Value<'_>], outputs: &[ArrayViewMut<'_>]) -> Addresses {
    let mut addresses = Addresses::new();
    for input in inputs {
        addresses.push(input.as_array().map_or(std::ptr::null(), |it| it.as_ptr()).cast_mut());
    }
    outputs.iter().for_each(|output| addresses.push(output.as_view().as_ptr().cast_mut()));
    addresses
}

/// Allocates arrays with dense `layouts`, which `fill` must write in full unless it fails.
pub(crate) fn with_new_arrays(
    layouts: &[Layout],
    fill: impl FnOnce(&mut [ArrayViewMut<'_>]) -> Result<Report>,
) -> Result<(Vec<Array>, Report)> {
    // SAFETY: the arrays are only returned once `fill` has written every element.
    let allocate = |layout: &Layout| unsafe { Array::uninitialized(layout.clone()) };
    let mut arrays = layouts.iter().map(allocate).collect::<Result<Vec<_>>>()?;
    let mut views: SmallVec<[_; 2]> = arrays.iter_mut().map(Array::view_mut).collect();
    let report = fill(&mut views)?;
    drop(views);
    Ok((arrays, report))
}
