//! A call that can be repeated on other arrays, for the price of its loops alone.

use std::sync::Arc;

use crate::array::Layout;
use crate::call::{Call, Prepared};
use crate::error::Result;
use crate::ir::{InputType, Scalars};
use crate::runtime::{Addresses, Report};
use crate::value::{Scalar, Value};

/// A [`Call`] without its arguments, for language bindings.
///
/// On small arrays, describing the arguments costs more than computing with them. A binding
/// that sees that its own array objects still have the [`inputs`](Shortcut::inputs)' layouts
/// need only set their addresses. A shortcut keeps no array alive.
pub struct Shortcut {
    prepared: Arc<Prepared>,
    addresses: Addresses,
    /// The weak inputs. An array's entry is never looked at.
    weak: Vec<Value<'static>>,
    scalars: Scalars,
    scalars_are_stale: bool,
}

// SAFETY: the addresses are only followed by `run`, whose caller vouches for them.
unsafe impl Send for Shortcut {}

impl Shortcut {
    /// `None` if `call` is interpreted or cancellable, or if an element can fail or decide a shape.
    pub fn of(call: &Call<'_>) -> Option<Shortcut> {
        let prepared = call.prepared.clone();
        let is_cancellable = call.expression.options().cancel.is_some();
        if prepared.schedule.as_ref()?.has_checks()
            || is_cancellable
            || prepared.graph.reads_bounds()
        {
            return None;
        }
        let weak = |input: &Value<'_>| match input {
            Value::Scalar(scalar) => Value::Scalar(scalar.clone()),
            Value::Array(_) => false.into(),
        };
        let arguments = prepared.inputs.len() + prepared.results.len();
        Some(Shortcut {
            addresses: Addresses::from_elem(std::ptr::null_mut(), arguments),
            weak: call.inputs.iter().map(weak).collect(),
            scalars: call.scalars.clone(),
            scalars_are_stale: false,
            prepared,
        })
    }

    /// The layout that each input must have, or `None` for a weak scalar.
    #[inline]
    pub fn inputs(&self) -> &[Option<Layout>] {
        &self.prepared.inputs
    }

    /// The layout that each output must have, as in [`Call::results`].
    #[inline]
    pub fn results(&self) -> &[Layout] {
        &self.prepared.results
    }

    /// Whether the call was prepared with outputs. If not, they must be new memory.
    #[inline]
    pub fn has_outputs(&self) -> bool {
        self.prepared.has_outputs
    }

    /// Sets the address of an array's first element. The outputs are numbered after the inputs.
    #[inline]
    pub fn set_array(&mut self, argument: usize, first: *mut u8) {
        self.addresses[argument] = first;
    }

    /// Sets a weak input. False if it is another kind of number than the call had.
    #[inline]
    pub fn set_scalar(&mut self, input: usize, scalar: Scalar) -> bool {
        let (old, new) = (&mut self.weak[input], Value::Scalar(scalar));
        let is_alike = InputType::of(old) == InputType::of(&new);
        if is_alike {
            (*old, self.scalars_are_stale) = (new, true);
        }
        is_alike
    }

    /// Whether the arguments that are set take the same plan. If not, prepare a new call.
    #[inline]
    pub fn holds(&mut self) -> bool {
        let Prepared { graph, indices, limits, .. } = &*self.prepared;
        if self.scalars_are_stale {
            match graph.scalars(&self.weak, limits) {
                Ok(Some(scalars)) if scalars.indices == *indices => self.scalars = scalars,
                _ => return false,
            }
            self.scalars_are_stale = false;
        }
        !self.has_outputs() || self.prepared.overlaps_alike(&self.addresses)
    }

    /// Computes the results.
    ///
    /// # Safety
    ///
    /// Every address is that of an array with the layout that its place asks for, and the outputs
    /// are writable. [`holds`](Shortcut::holds) was true, and since then only the addresses of new
    /// results have been set.
    #[inline]
    pub unsafe fn run(&self) -> Result<Report> {
        let Prepared { graph, shapes, schedule, .. } = &*self.prepared;
        let schedule = schedule.as_ref().expect("an interpreted call has no shortcut");
        // SAFETY: passed on from the caller.
        unsafe { schedule.run(graph, shapes, &self.addresses, &self.scalars, None) }
    }
}
