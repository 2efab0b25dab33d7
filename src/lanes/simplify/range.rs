//! Two comparisons of an integer with constants, as one that tests both ends.

use crate::lanes::{Handle, Int, Mask, Primitive, Sign, Type, Value};

/// How many `&`s apart the two may be.
const DEPTH: usize = 4;

/// `tests & last`, where one of the `tests` bounds the integer that `last` does, on its other side.
pub(super) fn conjunction<'b>(tests: Value<'b>, last: Value<'b>) -> Option<Value<'b>> {
    matches!(last.primitive(), Primitive::Less(_)).then(|| absorb(tests, last, DEPTH))?
}

fn absorb<'b>(tests: Value<'b>, last: Value<'b>, depth: usize) -> Option<Value<'b>> {
    if tests.primitive() != Primitive::And {
        return both_ends(tests, last).or_else(|| both_ends(last, tests)).map(Mask::value);
    }
    let depth = depth.checked_sub(1)?;
    (0..2).find_map(|place| {
        let joined = absorb(tests.operand(place), last, depth)?;
        Some(joined.apply(Primitive::And, &[tests.operand(1 - place)]))
    })
}

/// `low < x` and `x < high`. Below `low`, the unsigned difference wraps to a huge number.
fn both_ends<'b>(lower: Value<'b>, upper: Value<'b>) -> Option<Mask<'b>> {
    let Primitive::Less(sign) = lower.primitive() else { return None };
    let is_of_integers = matches!(lower.operand(0).ty(), Type::Int(_));
    if !is_of_integers
        || upper.primitive() != lower.primitive()
        || lower.operand(1).id != upper.operand(0).id
    {
        return None;
    }
    let constant = |value| Int::new(value, sign).as_constant();
    let (least, end) = (constant(lower.operand(0))? + 1, constant(upper.operand(1))?);
    let x = Int::new(upper.operand(0), Sign::Unsigned);
    Some((x - least as i64).lt((end - least).max(0) as i64))
}
