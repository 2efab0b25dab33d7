//! Arrays and numbers as text.

use std::fmt::Display;

use numfuse::{ArrayView, DType, Kind, bf16, f16};

/// A larger array shows only the edges of each axis.
const MOST_ELEMENTS: usize = 1000;
const EDGE: usize = 3;
const LINE_WIDTH: usize = 80;

/// A shape as Python prints it: `()`, `(3,)`, `(2, 3)`.
pub fn tuple(items: &[impl Display]) -> String {
    let texts: Vec<String> = items.iter().map(ToString::to_string).collect();
    format!("({}{})", texts.join(", "), if items.len() == 1 { "," } else { "" })
}

/// The elements as nested lists, in aligned columns.
pub fn array(array: &ArrayView) -> String {
    if array.is_empty() {
        return "[]".to_owned();
    }
    let axes = shown_indices(array.shape(), array.len());
    let positions = axes.iter().zip(array.shape()).fold(vec![0], |outer, (shown, length)| {
        let row = |outer| shown.iter().flatten().map(move |index| outer * length + index);
        outer.into_iter().flat_map(row).collect()
    });
    let parts = array.as_real();
    let part = |position| element(parts.dtype(), parts.bits_at(position));
    let number = |&position: &usize| match array.dtype().is_complex() {
        true => complex(&part(2 * position), &part(2 * position + 1)),
        false => part(position),
    };
    let numbers: Vec<String> = positions.iter().map(number).collect();

    // One short line has no columns to align.
    let is_one_line = axes.len() == 1 && numbers.join(", ").len() + 2 <= LINE_WIDTH;
    let width = if is_one_line { 0 } else { numbers.iter().map(String::len).max().unwrap_or(0) };
    let mut items: Vec<String> = numbers.iter().map(|number| format!("{number:>width$}")).collect();
    for (depth, shown) in axes.iter().enumerate().rev() {
        let lists = items.chunks(shown.iter().flatten().count());
        items = lists.map(|list| nest(list, shown, depth, axes.len() - 1 - depth)).collect();
    }
    items.concat()
}

/// The indices to print along each axis, where `None` stands for those left out.
fn shown_indices(shape: &[usize], elements: usize) -> Vec<Vec<Option<usize>>> {
    let mut count = 1;
    let shown = |&length: &usize| -> Vec<Option<usize>> {
        let (head, tail) = match length {
            _ if elements <= MOST_ELEMENTS => (length, 0),
            // The edges of many short axes would still be everything.
            _ if count * length.min(2 * EDGE) > MOST_ELEMENTS => (1, 0),
            _ => (length.min(EDGE), length.saturating_sub(EDGE).min(EDGE)),
        };
        count *= head + tail;
        let gap = (head + tail < length).then_some(None);
        (0..head).map(Some).chain(gap).chain((length - tail..length).map(Some)).collect()
    };
    let mut axes: Vec<_> = shape.iter().rev().map(shown).collect();
    axes.reverse();
    axes
}

/// One list, inside `depth` others, whose items have `inner` dimensions.
fn nest(items: &[String], shown: &[Option<usize>], depth: usize, inner: usize) -> String {
    let mut items = items.iter();
    let (mut text, mut column) = ("[".to_owned(), depth + 1);
    for (place, index) in shown.iter().enumerate() {
        let item = index.and_then(|_| items.next()).map_or("...", String::as_str);
        if place > 0 && (inner > 0 || column + item.len() + 3 > LINE_WIDTH) {
            column = depth + 1;
            text += &format!(",{}{:column$}", "\n".repeat(inner.max(1)), "");
        } else if place > 0 {
            column += 2;
            text += ", ";
        }
        column += item.len();
        text += item;
    }
    text + "]"
}

fn complex(real: &str, imaginary: &str) -> String {
    format!("{real}{}{imaginary}j", if imaginary.starts_with('-') { "" } else { "+" })
}

fn element(dtype: DType, bits: u64) -> String {
    let unused = 64 - dtype.bits();
    match dtype {
        DType::Bool => if bits == 0 { "False" } else { "True" }.to_owned(),
        DType::Float16 => half(bits as u16, |bits| f16::from_bits(bits).to_f64()),
        DType::BFloat16 => half(bits as u16, |bits| bf16::from_bits(bits).to_f64()),
        DType::Float32 => {
            let value = f32::from_bits(bits as u32);
            float(value.into(), 1e8, || format!("{value:e}"))
        }
        DType::Float64 => {
            float(f64::from_bits(bits), 1e16, || format!("{:e}", f64::from_bits(bits)))
        }
        _ if dtype.kind() == Kind::Signed => ((bits << unused) as i64 >> unused).to_string(),
        _ => bits.to_string(),
    }
}

/// A float as Python would print it, given the `shortest` scientific form that reads back as it.
/// A whole number below `large` keeps all its digits, as zeros in their place would save nothing.
fn float(value: f64, large: f64, shortest: impl FnOnce() -> String) -> String {
    if !value.is_finite() {
        return value.to_string().to_lowercase();
    }
    if value.fract() == 0.0 && value.abs() < large {
        return format!("{value:.1}");
    }
    let shortest = shortest();
    let (digits, exponent) = shortest.split_once('e').expect("scientific notation");
    let exponent: i32 = exponent.parse().expect("an exponent");
    if exponent < -4 || value.abs() >= large {
        return format!("{digits}e{exponent:+03}");
    }
    format!("{:?}", shortest.parse::<f64>().expect("a number"))
}

/// A 16-bit float, which the standard library would print with the digits of an `f32`.
fn half(bits: u16, widen: impl Fn(u16) -> f64) -> String {
    let value = widen(bits);
    float(value, 1e5, || {
        // Everything between the midpoints to the two neighbours reads back as this value.
        let (inward, outward) = (widen(bits - 1) - value, widen(bits + 1) - value);
        let outward = if outward.is_finite() { outward } else { -inward };
        let (centre, radius) = (value + (inward + outward) / 4.0, (outward - inward).abs() / 4.0);
        let reads_back = |text: &String| {
            let distance = (text.parse::<f64>().expect("a number") - centre).abs();
            distance < radius || distance == radius && bits.is_multiple_of(2)
        };
        (0..)
            .flat_map(|digits| [value, centre].map(|number| format!("{number:.digits$e}")))
            .find(reads_back)
            .expect("enough digits are exact")
    })
}
