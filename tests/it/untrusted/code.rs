//! The life of machine code: it is freed, but never while it runs, and it is never writable.

use std::ops::{ControlFlow, Range};

use numfuse::{Expression, Options, Value};

use super::process::{alone, emulator, mapped_bytes, mappings};
use crate::support::{compiled_backends, eval, on_threads, run};

/// More kernels than the process keeps.
const CACHEFUL: usize = 600;

/// Compiles, runs and drops one expression for each number. No two share a kernel, since the
/// number's digits choose the operators.
fn churn(numbers: Range<usize>) {
    let (x, backends) = ([3.0; 64], compiled_backends());
    for number in numbers {
        let (mut text, mut expected) = ("x".to_owned(), 3.0_f64);
        for digit in (0..9).map(|place| number >> (2 * place) & 3) {
            text = format!("({text} {} x)", ["+", "-", "*", "/"][digit]);
            expected = [expected + 3.0, expected - 3.0, expected * 3.0, expected / 3.0][digit];
        }
        let options = &backends[number % backends.len()];
        let (results, report) = run(&text, &[(&x).into()], options).unwrap();
        assert_eq!(results[0].as_slice::<f64>().unwrap(), [expected; 64], "{text}");
        assert_eq!(report.interpreted, 0);
    }
}

fn assert_flat(expressions: usize) {
    let footprint = || (mapped_bytes('w'), mapped_bytes('x'), mappings().len());
    churn(0..2 * CACHEFUL);
    let before @ (heap, code, count) = footprint();
    churn(2 * CACHEFUL..2 * CACHEFUL + expressions);
    let after = footprint();
    eprintln!("writable bytes, executable bytes and mappings: {before:?}, then {after:?}");
    // Neighbouring mappings merge when their permissions agree, so their number wanders.
    assert!(after.0 <= heap + (2 << 20) && after.1 <= code && after.2 <= count + 128);
}

#[test]
fn dropped_expressions_leave_nothing_behind() {
    alone(|| assert_flat(2 * CACHEFUL));
}

#[test]
#[ignore = "takes a minute"]
fn a_hundred_thousand_dropped_expressions_leave_nothing_behind() {
    alone(|| assert_flat(100_000));
}

#[test]
fn a_kernel_that_is_evicted_during_a_call_finishes() {
    alone(|| {
        // The huge angle needs a second loop, which is first compiled after the eviction.
        let x: Vec<f64> = (0..1 << 21).map(|at| f64::from(at) / 1e4).chain([1e300]).collect();
        let inputs = [Value::from(&x)];
        for threads in [1, 2] {
            let (text, options) = (
                "sin(sin(sin(sin(sin(sin(x)))))) + tan(x)",
                on_threads(Options::default(), threads),
            );
            let mut evicted_at = None;
            let mut monitor = |done| {
                if evicted_at.is_none() {
                    churn(threads * CACHEFUL..(threads + 1) * CACHEFUL);
                    evicted_at = Some(done);
                }
                ControlFlow::Continue(())
            };
            let expression = Expression::with_options(text, options.clone()).unwrap();
            let call = expression.prepare(&inputs, &[]).unwrap();
            let (results, report) = call.run(Some(&mut monitor)).unwrap();
            assert!(evicted_at.is_some_and(|done| done < 1.0) && report.rare > 0, "{report:?}");

            // The call held the last reference, so its code goes with it.
            let held = mapped_bytes('x');
            drop(call);
            drop(expression);
            assert!(mapped_bytes('x') < held, "the kernel was still cached");
            assert!(results[0].as_bytes() == eval(text, &inputs, &options).as_bytes());
            churn(0..CACHEFUL);
        }
    });
}

#[test]
fn no_page_is_ever_writable_and_executable() {
    alone(|| {
        // An emulator does not pass filters on, which leaves only the look at the end.
        if emulator().is_empty() {
            forbid_writable_code();
        }
        let before = mapped_bytes('x');
        churn(0..CACHEFUL);
        assert!(mapped_bytes('x') > before);
        // Shared code could have a writable twin.
        let code = mappings().into_iter().filter(|mapping| mapping.permissions.contains('x'));
        code.for_each(|mapping| assert!(["r-xp", "--xp"].contains(&&*mapping.permissions)));
    });
}

/// Makes the kernel refuse this thread any page that is both, however briefly.
fn forbid_writable_code() {
    use libc::*;
    const BOTH: i32 = PROT_WRITE | PROT_EXEC;
    let step = |code: u32, k: u32, jt, jf| sock_filter { code: code as u16, jt, jf, k };
    let load = |offset: usize| step(BPF_LD | BPF_W | BPF_ABS, offset as u32, 0, 0);
    let equals =
        |value: c_long, then, otherwise| step(BPF_JMP | BPF_JEQ, value as u32, then, otherwise);
    let mut steps = [
        load(std::mem::offset_of!(seccomp_data, nr)),
        equals(SYS_mmap, 2, 0),
        equals(SYS_mprotect, 1, 0),
        equals(SYS_pkey_mprotect, 0, 4),
        load(std::mem::offset_of!(seccomp_data, args) + 2 * size_of::<u64>()),
        step(BPF_ALU | BPF_AND, BOTH as u32, 0, 0),
        equals(BOTH.into(), 0, 1),
        step(BPF_RET, SECCOMP_RET_ERRNO | EPERM as u32, 0, 0),
        step(BPF_RET, SECCOMP_RET_ALLOW, 0, 0),
    ];
    let filter = sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    // SAFETY: the filter outlives the call that copies it, and the mapping is never made.
    unsafe {
        assert_eq!(prctl(PR_SET_NO_NEW_PRIVS, 1_u64, 0_u64, 0_u64, 0_u64), 0);
        assert_eq!(prctl(PR_SET_SECCOMP, c_ulong::from(SECCOMP_MODE_FILTER), &filter), 0);
        let anonymous = MAP_PRIVATE | MAP_ANONYMOUS;
        assert_eq!(mmap(std::ptr::null_mut(), 1, BOTH, anonymous, -1, 0), MAP_FAILED);
    }
}
