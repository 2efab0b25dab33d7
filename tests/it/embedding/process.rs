//! What numfuse needs from its process, and what it does to it.
#![cfg(target_os = "linux")]

use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use numfuse::{Backend, ErrorKind, Expression, Options, features};

use crate::support::{EMULATED, on_threads, options, run};

/// Runs the current test again in a process of its own, where it does `work`.
fn in_child(work: impl FnOnce()) {
    const IS_CHILD: &str = "NUMFUSE_TEST_CHILD";
    if std::env::var_os(IS_CHILD).is_some() {
        return work();
    }
    if EMULATED {
        return eprintln!("skipped: an emulator may not be able to start this program");
    }
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", thread::current().name().unwrap()]).env(IS_CHILD, "1");
    let output = command.output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && text.contains("1 passed"), "{}\n{text}", output.status);
}

/// Makes this thread's `mprotect` refuse `PROT_EXEC`, as a hardened service's does.
fn deny_executable_memory() {
    use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W};
    let step =
        |code: u32, k, skipped| libc::sock_filter { code: code as u16, jt: 0, jf: skipped, k };
    let protection = std::mem::offset_of!(libc::seccomp_data, args) + 2 * size_of::<u64>();
    let mut steps = [
        step(BPF_LD | BPF_W | BPF_ABS, 0, 0),
        step(BPF_JMP | BPF_JEQ, libc::SYS_mprotect as u32, 3),
        step(BPF_LD | BPF_W | BPF_ABS, protection as u32, 0),
        step(BPF_JMP | BPF_JSET, libc::PROT_EXEC as u32, 1),
        step(BPF_RET, libc::SECCOMP_RET_ERRNO | libc::EPERM as u32, 0),
        step(BPF_RET, libc::SECCOMP_RET_ALLOW, 0),
    ];
    let filter = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    // SAFETY: the kernel copies the filter, which is valid.
    unsafe {
        assert_eq!(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1_u64, 0_u64, 0_u64, 0_u64), 0);
        assert_eq!(libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &filter), 0);
    }
}

fn assert_only_interprets() {
    let x = [1.0, 2.0];
    let (results, report) = run("x*x + 7", &[(&x).into()], &Options::default()).unwrap();
    assert_eq!((results[0].as_slice::<f64>().unwrap(), report.interpreted), (&[8.0, 11.0][..], 2));

    let features = features().unwrap();
    assert!(features.interpreter_only.unwrap().contains("executable memory"));
    assert!(features.fastest_loop.starts_with("the interpreter") && features.vector_bits == 0);

    let error = run("x - 7", &[(&x).into()], &options(Backend::Cranelift, None)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    assert!(error.to_string().contains("executable memory"), "{error}");

    let square = Expression::new("x*x").unwrap().scalar_function::<fn(f64) -> f64>(&["x"]).unwrap();
    assert_eq!((square.is_direct(), square.call(3.0).unwrap()), (false, 9.0));
}

#[test]
fn without_executable_memory_auto_interprets() {
    in_child(|| {
        deny_executable_memory();
        assert!(features().unwrap().interpreter_only.is_some());
        assert_only_interprets();
    });
}

#[test]
fn a_sandbox_may_close_later() {
    in_child(|| {
        let (expression, x) = (Expression::new("sin(x)").unwrap(), [0.0]);
        let mut out = vec![1.0];
        let mut bound = expression.bind(&[(&x).into()], &[(&mut out).into()]).unwrap();
        let mut interpreted = |x: f64| {
            let report = bound.run(&[(&[x]).into()], &mut [(&mut out).into()]).unwrap();
            assert!((out[0] - x.sin()).abs() < 1e-15);
            report.interpreted
        };
        assert_eq!((interpreted(0.5), features().unwrap().interpreter_only), (0, None));
        deny_executable_memory();
        // The common loop is there already, and the one for huge angles is not.
        assert_eq!((interpreted(1.5), interpreted(1e300)), (0, 1));
        assert_only_interprets();
    });
}

#[test]
fn each_expression_has_its_own_thread_count() {
    in_child(|| {
        let threads = || std::fs::read_dir("/proc/self/task").unwrap().count();
        let (x, before, setting) = (vec![1.0; 1 << 20], threads(), numfuse::num_threads());
        for (allowed, started) in [(1, 0), (3, 2), (2, 2)] {
            run("sin(x)", &[(&x).into()], &on_threads(Options::default(), allowed)).unwrap();
            assert_eq!((threads(), numfuse::num_threads()), (before + started, setting));
        }
    });
}

/// Each of the parent's threads spends most of its time inside one of the two caches' locks.
#[test]
fn the_child_of_a_fork_finds_no_lock_stuck() {
    in_child(|| {
        let long = Expression::new(&format!("x + (k{})", " + 1".repeat(300))).unwrap();
        let (x, done) = (vec![1.0; 100_000], AtomicBool::new(false));
        let works = |length: usize| {
            let result = long.eval(&[x[..length].into(), 1.into()]);
            result.is_ok_and(|result| result.as_slice::<f64>().unwrap()[length - 1] == 302.0)
        };
        assert!(works(x.len()));
        thread::scope(|scope| {
            for lengths in [1..2, 2..100] {
                scope.spawn(|| lengths.cycle().take_while(|_| !done.load(Relaxed)).all(works));
            }
            // SAFETY: glibc's allocator survives a fork, and the child ends without unwinding.
            let status_of_child = |_| unsafe {
                let (child, mut status) = (libc::fork(), -1);
                if child == 0 {
                    libc::alarm(60);
                    libc::_exit(i32::from(!(works(x.len()) && works(12_345))));
                }
                libc::waitpid(child, &mut status, 0);
                status
            };
            let failure = (0..20).map(status_of_child).find(|&status| status != 0);
            done.store(true, Relaxed);
            assert_eq!(failure, None);
        });
    });
}
