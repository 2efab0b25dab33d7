//! Indices and axes as written, and what they come to for a given shape.

use smallvec::{SmallVec, smallvec};

use super::Scalars;
use super::host::Integer;
use crate::array::{Shape, format_shape, position, slice};
use crate::error::{Error, ErrorKind, Result};

/// Indexing, transposition, or the removal of reduced axes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum View {
    Transpose,
    Index(Box<[Subscript]>),
    Drop(Selection),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Subscript {
    At(Integer),
    /// The start, the stop and the step.
    Slice([Option<Integer>; 3]),
    NewAxis,
    Ellipsis,
}

/// The axes of a reduction, as written.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Axes {
    pub(super) selection: Selection,
    /// Whether it is an error to reduce over nothing, as it is for `min` and not for `all`.
    pub(super) needs_elements: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Selection {
    All,
    One(Integer),
    Several(Box<[Integer]>),
}

/// A set of axes, one bit for each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct AxisSet(pub u64);

impl AxisSet {
    pub fn contains(self, axis: usize) -> bool {
        self.0 >> axis & 1 == 1
    }
}

/// Where one axis of an operand is read: at `start + step * index[axis]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct AxisMap {
    pub start: usize,
    /// Zero if the index is always `start`, and then `axis` is zero too.
    pub step: isize,
    pub axis: usize,
}

impl AxisMap {
    fn fixed(start: usize) -> AxisMap {
        AxisMap { start, step: 0, axis: 0 }
    }

    /// Follows an axis of the view that has this `length`.
    fn along(axis: usize, length: usize, start: usize, step: isize) -> AxisMap {
        if length > 1 { AxisMap { start, step, axis } } else { AxisMap::fixed(start) }
    }
}

/// The shape of a view, and a map for each axis of its operand.
#[derive(Default)]
pub(super) struct Arrangement {
    pub shape: Shape,
    pub maps: Vec<AxisMap>,
}

impl Arrangement {
    /// Lets the operand's next axis be the view's next.
    fn keep(&mut self, length: usize, start: usize, step: isize) {
        self.maps.push(AxisMap::along(self.shape.len(), length, start, step));
        self.shape.push(length);
    }
}

impl View {
    pub(super) fn arrange(&self, shape: &[usize], scalars: &Scalars) -> Result<Arrangement> {
        let mut view = Arrangement::default();
        match self {
            View::Transpose => {
                view.shape.extend(shape.iter().rev().copied());
                let axes = shape.iter().zip((0..shape.len()).rev());
                view.maps.extend(axes.map(|(&length, axis)| AxisMap::along(axis, length, 0, 1)));
            }
            View::Drop(selection) => {
                let dropped = selection.resolve(shape, scalars, true)?;
                for (axis, &length) in shape.iter().enumerate() {
                    match dropped.contains(axis) {
                        // Reduced axes have one element, so this is an array that was given as `ddof`.
                        true if length != 1 => {
                            return Err(Error::new(ErrorKind::Value, "ddof must be a scalar"));
                        }
                        true => view.maps.push(AxisMap::fixed(0)),
                        false => view.keep(length, 0, 1),
                    }
                }
            }
            View::Index(subscripts) => return index(subscripts, shape, scalars),
        }
        Ok(view)
    }
}

fn index(subscripts: &[Subscript], shape: &[usize], scalars: &Scalars) -> Result<Arrangement> {
    let refuse = |kind, problem: String| {
        Error::new(kind, format!("{problem} shape {}", format_shape(shape)))
    };
    let used = subscripts
        .iter()
        .filter(|item| matches!(item, Subscript::At(_) | Subscript::Slice(_)))
        .count();
    let Some(spare) = shape.len().checked_sub(used) else {
        return Err(refuse(ErrorKind::Index, "too many indices for".to_owned()));
    };
    let implied = (!subscripts.contains(&Subscript::Ellipsis)).then_some(&Subscript::Ellipsis);

    let mut view = Arrangement::default();
    for subscript in subscripts.iter().chain(implied) {
        let axis = view.maps.len();
        match subscript {
            Subscript::NewAxis => view.shape.push(1),
            Subscript::Ellipsis => {
                shape[axis..][..spare].iter().for_each(|&length| view.keep(length, 0, 1))
            }
            Subscript::At(index) => {
                let index = index.get(scalars);
                let start = position(index, shape[axis]).ok_or_else(|| {
                    refuse(
                        ErrorKind::Index,
                        format!("index {index} is out of range for axis {axis} of"),
                    )
                })?;
                view.maps.push(AxisMap::fixed(start));
            }
            Subscript::Slice(bounds) => {
                let [start, stop, step] = bounds.map(|bound| bound.map(|bound| bound.get(scalars)));
                let step = step.unwrap_or(1);
                if step == 0 {
                    return Err(refuse(
                        ErrorKind::Value,
                        format!("the slice step is zero for axis {axis} of"),
                    ));
                }
                let (start, length) = slice(start, stop, step, shape[axis]);
                view.keep(length, start, step as isize);
            }
        }
    }
    Ok(view)
}

impl Selection {
    /// With `lenient`, a 0-d operand accepts axis 0 or -1, as it does in all but NumPy's means.
    pub(super) fn resolve(
        &self,
        shape: &[usize],
        scalars: &Scalars,
        lenient: bool,
    ) -> Result<AxisSet> {
        let axes: SmallVec<[i64; 4]> = match self {
            Selection::All => (0..shape.len() as i64).collect(),
            Selection::One(axis) => match axis.get(scalars) {
                0 | -1 if lenient && shape.is_empty() => smallvec![],
                axis => smallvec![axis],
            },
            Selection::Several(axes) => axes.iter().map(|axis| axis.get(scalars)).collect(),
        };
        axes.into_iter().try_fold(AxisSet::default(), |set, written| {
            let (kind, problem) = match position(written, shape.len()) {
                Some(axis) if !set.contains(axis) => return Ok(AxisSet(set.0 | 1 << axis)),
                Some(_) => (ErrorKind::Value, "is repeated"),
                None => (ErrorKind::Axis, "is out of range"),
            };
            Err(Error::new(
                kind,
                format!("axis {written} {problem} for shape {}", format_shape(shape)),
            ))
        })
    }
}
