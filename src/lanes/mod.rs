//! Lane programs: straight-line code over a few dozen primitives, with no vector width in it.
//!
//! Every composite operation is written here once, as a formula over the handles [`Float`],
//! [`Int`] and [`Mask`]. A code generator only has to choose an instruction for each
//! [`Primitive`], and where it has none, a stand-in made of other primitives takes its place.

mod bounds;
mod builder;
mod exact;
mod fold;
mod handle;
mod lower;
mod math;
mod program;
mod reduce;
mod simplify;
mod specialize;
mod stand_in;

use bounds::Bounds;
use builder::Builder;
use handle::{Float, Handle, Int, Lane, Mask, Value};
pub(crate) use math::bound as math_bound;
pub(crate) use program::*;
pub(crate) use specialize::Path;
#[cfg(target_arch = "x86_64")]
pub(crate) use specialize::Target;
