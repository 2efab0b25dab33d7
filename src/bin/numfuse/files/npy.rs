//! The header of a .npy file: a magic string, a version, and a Python dictionary of three keys.

use numfuse::{DType, Kind, Layout};

use crate::failure::{Failure, Result};
use crate::print::tuple;

pub const MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy starts the elements on a multiple of this many bytes.
pub const ALIGNMENT: usize = 64;

/// The layout of the array in a whole .npy file, and the offset of its elements.
pub fn parse(file: &[u8]) -> Result<(Layout, usize)> {
    let (dictionary, offset) = split_header(file)?;
    let layout = parse_dictionary(&String::from_utf8_lossy(dictionary))?;
    let (needed, present) = (data_bytes(&layout), file.len() - offset);
    if present < needed {
        let (dtype, shape) = (layout.dtype(), tuple(layout.shape()));
        return Err(Failure::failed(format!(
            "it is truncated: {dtype} of shape {shape} takes {needed} bytes, and it has {present}"
        )));
    }
    Ok((layout, offset))
}

/// What comes before the elements of an array in C or Fortran order.
pub fn header(layout: &Layout) -> Vec<u8> {
    let order = if layout.dtype().size() == 1 { '|' } else { '<' };
    let dictionary = format!(
        "{{'descr': '{order}{}', 'fortran_order': {}, 'shape': {}, }}",
        type_code(layout.dtype()),
        if layout.is_row_major() { "False" } else { "True" },
        tuple(layout.shape()),
    );
    // Version 1 always does: 64 dimensions come nowhere near its 65,535 bytes.
    let prefix = MAGIC.len() + 4;
    let length = (prefix + dictionary.len() + 1).next_multiple_of(ALIGNMENT) - prefix;
    let padded = format!("{dictionary:width$}\n", width = length - 1);
    [MAGIC, &[1, 0], &(length as u16).to_le_bytes(), padded.as_bytes()].concat()
}

/// The size of the elements of a dense array.
pub fn data_bytes(layout: &Layout) -> usize {
    layout.len() * layout.dtype().size()
}

fn split_header(file: &[u8]) -> Result<(&[u8], usize)> {
    let truncated = || Failure::failed("it is truncated, within its header");
    let rest = file.strip_prefix(MAGIC).ok_or_else(|| Failure::failed("it is not a .npy file"))?;
    let (length, rest) = match *rest {
        [1, 0, a, b, ref rest @ ..] => (u16::from_le_bytes([a, b]).into(), rest),
        [2 | 3, 0, a, b, c, d, ref rest @ ..] => (u32::from_le_bytes([a, b, c, d]), rest),
        [] | [_] | [1..=3, 0, ..] => return Err(truncated()),
        [major, minor, ..] => {
            let message = format!("its format version is {major}.{minor}, and not 1.0, 2.0 or 3.0");
            return Err(Failure::failed(message));
        }
    };
    let (dictionary, elements) = rest.split_at_checked(length as usize).ok_or_else(truncated)?;
    Ok((dictionary, file.len() - elements.len()))
}

fn parse_dictionary(dictionary: &str) -> Result<Layout> {
    // Spaces and the kind of quote mean nothing in the values that are supported.
    let dictionary = dictionary.replace(char::is_whitespace, "").replace('"', "'");
    let damaged = |key| Failure::failed(format!("its header is damaged: it has no valid '{key}'"));
    let value = |key, open, close: &[char]| {
        let (_, rest) = dictionary.split_once(&format!("'{key}':{open}")).ok_or(damaged(key))?;
        rest.split_once(close).map(|(value, _)| value).ok_or(damaged(key))
    };

    if dictionary.contains("'descr':[") {
        return Err(Failure::failed("it holds a structured array")
            .help("save each field as an array of its own: np.save('x.npy', records['x'])"));
    }
    let (dtype, swapped) = parse_descriptor(value("descr", "'", &['\''])?)?;
    // Python 2 wrote an `L` after each length.
    let lengths = value("shape", "(", &[')'])?.split_terminator(',');
    let shape: Result<Vec<usize>, _> = lengths.map(|it| it.trim_end_matches('L').parse()).collect();
    let shape = shape.map_err(|_| damaged("shape"))?;
    let layout = match value("fortran_order", "", &[',', '}'])? {
        "False" => Layout::row_major(dtype, &shape),
        "True" => Layout::column_major(dtype, &shape),
        _ => return Err(damaged("fortran_order")),
    };
    Ok(layout?.with_swapped_bytes(swapped))
}

/// The dtype that a string such as `<f4` names, and whether it is big-endian.
fn parse_descriptor(descriptor: &str) -> Result<(DType, bool)> {
    let code = descriptor.trim_start_matches(['<', '>', '|', '=']);
    if let Some(&dtype) = DType::ALL.iter().find(|&&dtype| type_code(dtype) == code) {
        return Ok((dtype, descriptor.starts_with('>')));
    }
    let (contents, help) = match code.chars().next() {
        Some('O') => ("pickled Python objects", "save numbers: x.astype(np.float64)"),
        Some('c') => ("complex numbers of another width", "save x.astype(np.complex128)"),
        Some('S' | 'U') => ("strings", "save numbers: x.astype(np.float64)"),
        Some('M' | 'm') => ("dates or durations", "save their ticks: x.view(np.int64)"),
        Some('f') => ("floats of another width", "save x.astype(np.float64)"),
        _ => ("elements of an unknown type", "save a bool, integer, float or complex array"),
    };
    let message = format!("it holds {contents} (dtype {descriptor:?}), which are not supported");
    Err(Failure::failed(message).help(help))
}

fn type_code(dtype: DType) -> String {
    let letter = match dtype.kind() {
        // NumPy has no code for it, so ml_dtypes saves it as two opaque bytes.
        _ if dtype == DType::BFloat16 => 'V',
        Kind::Bool => 'b',
        Kind::Signed => 'i',
        Kind::Unsigned => 'u',
        Kind::Complex => 'c',
        _ => 'f',
    };
    format!("{letter}{}", dtype.size())
}
