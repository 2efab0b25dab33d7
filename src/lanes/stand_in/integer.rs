//! Integer primitives at the widths that instruction sets leave out.

use crate::lanes::{Handle, Int, Mask, Primitive, Shift, Sign, Type, Value};

pub(super) fn less_unsigned<'b>(a: Int<'b>, b: Int<'b>) -> Mask<'b> {
    let top = 1 << (a.width() - 1);
    (a ^ top).lt(b ^ top)
}

/// `Min` or `Max`.
pub(super) fn extreme<'b>(primitive: Primitive, a: Int<'b>, b: Int<'b>) -> Int<'b> {
    match primitive {
        Primitive::Min(sign) => Int::new(a.value(), sign).lt(b).select(a, b),
        Primitive::Max(sign) => Int::new(a.value(), sign).lt(b).select(b, a),
        _ => unreachable!("{primitive:?} is not an extreme"),
    }
}

pub(super) fn multiply<'b>(a: Int<'b>, b: Int<'b>) -> Int<'b> {
    let (a, b) = (a.unsigned(), b.unsigned());
    if a.width() == 8 {
        return (a.resize(16) * b.resize(16)).resize(8);
    }
    halves(a, b) + ((halves(a >> 32, b) + halves(a, b >> 32)) << 32)
}

pub(super) fn multiply_high<'b>(a: Int<'b>, b: Int<'b>) -> Int<'b> {
    let (a, b, width) = (a.unsigned(), b.unsigned(), a.width());
    if width < 64 {
        return ((a.resize(2 * width) * b.resize(2 * width)) >> width).resize(width);
    }
    // Neither sum can overflow: a product of halves leaves room for two more halves.
    let first = halves(a >> 32, b) + (halves(a, b) >> 32);
    let second = halves(a, b >> 32) + (first & 0xffff_ffff);
    halves(a >> 32, b >> 32) + (first >> 32) + (second >> 32)
}

fn halves<'b>(a: Int<'b>, b: Int<'b>) -> Int<'b> {
    a.binary(Primitive::MultiplyLowHalves, b)
}

pub(super) fn shift_by(shift: Shift, count: u8, a: Int<'_>) -> Int<'_> {
    match (shift, a.width()) {
        (Shift::Right(Sign::Signed), width) if count == width - 1 => a.sign_mask(),
        (Shift::Right(Sign::Unsigned), width) if count == width - 1 => -a.sign_mask(),
        (Shift::Right(Sign::Signed), 64) => {
            let sign = 1 << (63 - count);
            ((a.unsigned() >> count) ^ sign) - sign
        }
        (Shift::Left, _) => (0..count).fold(a, |a, _| a + a),
        _ => widen(shift, a, 16).unary(Primitive::ShiftBy(shift, count)).resize(8),
    }
}

pub(super) fn shift_all<'b>(shift: Shift, a: Int<'b>, count: Int<'b>) -> Int<'b> {
    match (shift, a.width()) {
        (_, 8) => {
            widen(shift, a, 16).binary(Primitive::ShiftAll(shift), count.resize(16)).resize(8)
        }
        (Shift::Right(Sign::Signed), 64) => shift_in_signs(Primitive::ShiftAll, a, count),
        _ => a.binary(Primitive::ShiftEach(shift), count),
    }
}

pub(super) fn shift_each<'b>(shift: Shift, a: Int<'b>, count: Int<'b>) -> Int<'b> {
    match a.width() {
        64 => shift_in_signs(Primitive::ShiftEach, a, count),
        width => {
            widen(shift, a, 32).binary(Primitive::ShiftEach(shift), count.resize(32)).resize(width)
        }
    }
}

/// A signed right shift, from an unsigned one of this `kind`.
fn shift_in_signs<'b>(kind: fn(Shift) -> Primitive, a: Int<'b>, count: Int<'b>) -> Int<'b> {
    let sign = a.sign_mask();
    (a ^ sign).binary(kind(Shift::Right(Sign::Unsigned)), count) ^ sign
}

/// Extends `a` with the bits that `shift` brings in.
fn widen(shift: Shift, a: Int<'_>, width: u8) -> Int<'_> {
    if shift == Shift::Right(Sign::Signed) { a.signed() } else { a.unsigned() }.resize(width)
}

/// Saturation keeps the low half of a value that fits in it, as every mask does.
pub(super) fn narrow(a: Value<'_>, to: Type) -> Value<'_> {
    let a = Int::new(a.emit(Primitive::Bitcast, Type::Int(a.ty().bits()), &[]), Sign::Signed);
    let half = match a.bounds().fit(to.bits(), Sign::Signed) {
        true => a.saturate(Sign::Signed),
        false => (a & to.ones() as i64).saturate(Sign::Unsigned),
    };
    half.value().emit(Primitive::Bitcast, to, &[])
}
