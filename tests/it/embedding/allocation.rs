//! A bound expression and a scalar function leave the allocator alone.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use numfuse::{ArrayViewMut, Expression, Value};

use crate::support::{compiled_backends, label, on_threads, shaped};

thread_local! {
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: the system's allocator does all the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: passed on from the caller.
        unsafe { System.alloc(layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: passed on from the caller.
        unsafe { System.realloc(block, layout, size) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: passed on from the caller.
        unsafe { System.dealloc(block, layout) }
    }
}

/// How often this thread allocates during `work`.
fn allocations(work: impl FnOnce()) -> u64 {
    let before = ALLOCATIONS.get();
    work();
    ALLOCATIONS.get() - before
}

/// Binds `text` for an array `x` and a weak `k`, and runs it on other memory, elements and scalars.
/// `last` gives the last result, where every element is `x`.
#[track_caller]
fn assert_never_allocates(text: &str, shape: &[usize], threads: usize, last: fn(f64, f64) -> f64) {
    for options in compiled_backends() {
        let context = format!("`{text}` of {shape:?} on {}", label(&options));
        let expression = Expression::with_options(text, on_threads(options, threads)).unwrap();
        let mut buffers = [(); 2].map(|()| vec![1.0; shape.iter().product()]);
        let inputs: [Value; 2] = [shaped(&buffers[0], shape), 1.0.into()];
        let result = expression.eval(&inputs).unwrap();
        let mut out = vec![0.0; result.len()];
        let output = ArrayViewMut::from_shape(&mut out, result.shape()).unwrap();
        let mut bound = expression.bind(&inputs, &[output]).unwrap();
        drop(inputs);
        let mut counts = Vec::new();
        for round in 0..5 {
            let (x, k) = (f64::from(round + 1), 0.5 * f64::from(round));
            let buffer = &mut buffers[round as usize % 2];
            buffer.fill(x);
            let count = allocations(|| {
                let output = ArrayViewMut::from_shape(&mut out, result.shape()).unwrap();
                let report = bound.run(&[shaped(buffer, shape), k.into()], &mut [output]).unwrap();
                assert_eq!(report.interpreted, 0);
            });
            counts.push(count);
            assert_eq!(out.last(), Some(&last(x, k)), "{context}");
        }
        // The first run generates code. Workers start in whichever run first finds them worth it.
        let allocating = counts[1..].iter().filter(|&&count| count > 0).count();
        assert!(allocating <= usize::from(threads > 1), "{context} allocated {counts:?} times");
    }
}

#[test]
fn the_counter_counts() {
    let expression = Expression::new("x + 1").unwrap();
    assert!(allocations(|| drop(expression.eval(&[(&[1.0]).into()]))) > 0);
}

#[test]
fn element_wise() {
    assert_never_allocates("x * (k + 1) - k", &[1003], 1, |x, k| x * (k + 1.0) - k);
    assert_never_allocates("x.T * k", &[40, 50], 1, |x, k| x * k);
    assert_never_allocates("cast(x, int32, overflow='error') + k", &[100], 1, |x, k| x + k);
}

#[test]
fn reductions() {
    assert_never_allocates("sum(x * k)", &[10_000], 1, |x, k| 1e4 * x * k);
    assert_never_allocates("x / max(x, axis=1)[:, None] + k", &[50, 40], 1, |_, k| 1.0 + k);
}

#[test]
fn working_memory_is_kept() {
    assert_never_allocates("x * [1, 2, 3] + k", &[500, 3], 1, |x, k| 3.0 * x + k);
    assert_never_allocates("sum(x * k, axis=0)", &[100, 1000], 1, |x, k| 100.0 * x * k);
    assert_never_allocates("sum(x * k)", &[500_000], 6, |x, k| 5e5 * x * k);
    let stencil = "x[:-8] + x[1:-7] + x[2:-6] + x[3:-5] + x[4:-4] + x[5:-3] + x[6:-2] + x[8:]*k";
    assert_never_allocates(stencil, &[100], 1, |x, k| (7.0 + k) * x);
}

#[test]
fn scalar_calls() {
    let expression = Expression::new("sin(x)").unwrap();
    let sine = expression.scalar_function::<fn(f64) -> f64>(&["x"]).unwrap();
    // The code for huge angles is generated when the first one comes.
    sine.call(1e200).unwrap();
    assert_eq!(allocations(|| assert!(sine.call(1.0).is_ok() && sine.call(1e300).is_ok())), 0);
}
