//! What the tests share: the backends to run on, exact comparison, and fenced memory.

use std::ops::Range;

use memmap2::MmapMut;
use numfuse::{
    Array, ArrayView, Backend, DType, Element, ErrorKind, Expression, Isa, Kind, Options, Report,
    Result, Value, bf16, f16,
};

/// Whether long loops should be cut short, since aarch64 is usually tested under emulation.
pub const EMULATED: bool = cfg!(target_arch = "aarch64");

pub fn options(backend: Backend, isa: Option<Isa>) -> Options {
    let mut options = Options::default();
    (options.backend, options.isa) = (backend, isa);
    options
}

pub fn on_threads(mut options: Options, threads: usize) -> Options {
    options.threads = Some(threads);
    options
}

pub fn interpreter() -> Options {
    options(Backend::Interpreter, None)
}

/// Each compiled backend, at each instruction set level that the host has.
pub fn compiled_backends() -> Vec<Options> {
    numfuse::verify::compiled_backends().unwrap()
}

/// The interpreter, and then [`compiled_backends`].
pub fn all_backends() -> Vec<Options> {
    [vec![interpreter()], compiled_backends()].concat()
}

/// A short name for `options`, for failure messages.
pub fn label(options: &Options) -> String {
    let isa = options.isa.map(|isa| format!(" at {isa}")).unwrap_or_default();
    let threads = options.threads.map(|count| format!(" on {count} threads")).unwrap_or_default();
    format!("{}{isa}{threads}", options.backend)
}

/// The results of `text`, and which code computed them. `inputs` are in order of first use.
pub fn run(text: &str, inputs: &[Value<'_>], options: &Options) -> Result<(Vec<Array>, Report)> {
    Expression::with_options(text, options.clone())?.prepare(inputs, &[])?.run(None)
}

/// The one result of `text`.
#[track_caller]
pub fn eval(text: &str, inputs: &[Value<'_>], options: &Options) -> Array {
    match run(text, inputs, options) {
        Ok((mut results, _)) => results.remove(0),
        Err(error) => panic!("`{text}` failed on {}: {error}", label(options)),
    }
}

/// `elements` as an array of `shape`, in C order.
pub fn shaped<'a, T: Element>(elements: &'a [T], shape: &[usize]) -> Value<'a> {
    ArrayView::from_shape(elements, shape).unwrap().into()
}

/// The value of an element, which is rounded only if it is a large integer.
pub fn to_f64(bits: u64, dtype: DType) -> f64 {
    let unused = 64 - dtype.bits();
    match dtype {
        DType::Float16 => f16::from_bits(bits as u16).to_f64(),
        DType::BFloat16 => bf16::from_bits(bits as u16).to_f64(),
        DType::Float32 => f32::from_bits(bits as u32).into(),
        DType::Float64 => f64::from_bits(bits),
        _ if dtype.kind() == Kind::Signed => ((bits << unused) as i64 >> unused) as f64,
        _ => bits as f64,
    }
}

/// Whether two elements are the same: any NaN equals any NaN, and the sign of zero counts.
pub fn same_bits(x: u64, y: u64, dtype: DType) -> bool {
    x == y || (to_f64(x, dtype).is_nan() && to_f64(y, dtype).is_nan())
}

/// Asserts that two arrays have one dtype and shape, and the [`same_bits`] throughout.
#[track_caller]
pub fn assert_same(actual: &ArrayView<'_>, expected: &ArrayView<'_>, context: &str) {
    assert_eq!((actual.dtype(), actual.shape()), (expected.dtype(), expected.shape()), "{context}");
    let (actual, expected, dtype) = (actual.as_real(), expected.as_real(), actual.dtype().real());
    for position in 0..expected.len() {
        let (got, want) = (actual.bits_at(position), expected.bits_at(position));
        assert!(
            same_bits(got, want, dtype),
            "{context}: element {position} is {:?} ({got:#x}), not {:?} ({want:#x})",
            to_f64(got, dtype),
            to_f64(want, dtype),
        );
    }
}

/// Asserts that `text` gives the constant `expected` on every backend.
#[track_caller]
pub fn assert_evaluates(text: &str, inputs: &[Value<'_>], expected: &str) {
    let expected = eval(expected, &[], &interpreter());
    for options in all_backends() {
        let context = format!("`{text}` on {}", label(&options));
        assert_same(&eval(text, inputs, &options).view(), &expected.view(), &context);
    }
}

/// Asserts that every backend refuses `text` with an error that `says` something, and that
/// points at the `culprit` or at a part of the text around it.
#[track_caller]
pub fn assert_refused(
    text: &str,
    inputs: &[Value<'_>],
    kind: ErrorKind,
    culprit: &str,
    says: &str,
) {
    for options in all_backends() {
        let Err(error) = run(text, inputs, &options) else { panic!("`{text}` was accepted") };
        let marked = &text[error.span().unwrap_or_default()];
        let clear = marked.contains(culprit) && marked != text && error.message().contains(says);
        assert!(error.kind() == kind && clear, "`{text}` on {}: {error:?}", label(&options));
    }
}

/// The end of a [`Guarded`] buffer that some bytes touch.
#[derive(Clone, Copy, Debug)]
pub enum Edge {
    Start,
    End,
}

/// Memory between two pages that fault on any access.
pub struct Guarded {
    mapping: MmapMut,
    usable: Range<usize>,
}

impl Guarded {
    /// At least `capacity` zeroed bytes.
    pub fn new(capacity: usize) -> Guarded {
        // SAFETY: `sysconf` has no preconditions.
        let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        let usable = page..page + capacity.next_multiple_of(page);
        let mut mapping = MmapMut::map_anon(usable.end + page).unwrap();
        for guard in [0, usable.end] {
            let start = mapping.as_mut_ptr().wrapping_add(guard).cast();
            // SAFETY: the page is part of the mapping, and no slice of it is handed out.
            assert_eq!(unsafe { libc::mprotect(start, page, libc::PROT_NONE) }, 0);
        }
        Guarded { mapping, usable }
    }

    /// The `length` bytes next to the guard page at `edge`.
    pub fn bytes(&mut self, length: usize, edge: Edge) -> &mut [u8] {
        let usable = &mut self.mapping[self.usable.clone()];
        let start = match edge {
            Edge::Start => 0,
            Edge::End => usable.len() - length,
        };
        &mut usable[start..start + length]
    }
}
