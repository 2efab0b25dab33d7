//! The order of a kernel's axes in memory, which its loops and its new arrays follow.

use std::cmp::Ordering;

use smallvec::SmallVec;

use super::{Place, Stream};

/// The axes from slowest to fastest. As in NumPy, an axis leaves C order only where all the
/// arrays that move along both it and the other agree.
pub(super) fn memory_order(rank: usize, streams: &[Stream]) -> SmallVec<[usize; 4]> {
    let compare = |a: usize, b: usize| {
        let arrays = streams.iter().filter(|stream| stream.place != Place::Counter);
        let strides = arrays.map(|it| (it.strides[a].unsigned_abs(), it.strides[b].unsigned_abs()));
        strides.filter(|&(a, b)| a != 0 && b != 0).map(|(a, b)| a.cmp(&b)).max()
    };
    let mut order = SmallVec::new();
    for axis in (0..rank).rev() {
        let mut place = 0;
        for (index, &faster) in order.iter().enumerate() {
            match compare(axis, faster) {
                Some(Ordering::Less) => place = index + 1,
                Some(_) => break,
                None => {}
            }
        }
        order.insert(place, axis);
    }
    order
}
