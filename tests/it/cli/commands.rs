//! What each subcommand prints.

use serde_json::Value as Json;

#[test]
fn numbers_print_with_the_fewest_digits_that_read_back() {
    let folder = folder!();
    for (expression, expected) in [
        ("ldexp(float16([0.5, 0.001]), [16, 23])", "[32768.0, 8392.0]"),
        ("float16([0.1, 65504, 6e-8, 2**-6, -0.0])", "[0.1, 65504.0, 6e-08, 0.01563, -0.0]"),
        ("bfloat16([0.1, pi, 3.39e38, -1e-5])", "[0.1, 3.14, 3.39e+38, -1e-05]"),
        ("float32([0.1, 1/3, 1e10, 2**24, nan])", "[0.1, 0.33333334, 1e+10, 16777216.0, nan]"),
        (
            "[0.1 + 0.2, 1e16, 1e-4, 5e-324, -inf]",
            "[0.30000000000000004, 1e+16, 0.0001, 5e-324, -inf]",
        ),
        ("int8([-128, 127])", "[-128, 127]"),
        ("uint64(2**64 - 1)", "18446744073709551615"),
    ] {
        let output = folder.ok(&format!("numfuse eval '{expression}'"));
        assert_eq!(output.lines().next(), Some(expected));
    }
}

#[test]
fn arrays_print_aligned_and_summarised() {
    let folder = folder!();
    assert_eq!(
        folder.ok("numfuse eval 'low = min(x); low, x' x='[[[1, -20]], [[300, 4]]]'"),
        "low:\n-20\ndtype: int64, shape: ()\n\n\
         x:\n[[[  1, -20]],\n\n [[300,   4]]]\ndtype: int64, shape: (2, 1, 2)\n"
    );
    assert_eq!(
        folder.ok("numfuse eval 'x[:2, None]*x' x=\"[$(seq -s, 600)]\""),
        "[[   1,    2,    3, ...,  598,  599,  600],\n \
         [   2,    4,    6, ..., 1196, 1198, 1200]]\ndtype: int64, shape: (2, 600)\n"
    );
    let wrapped = folder.ok("numfuse eval \"[$(seq -s, 1000)]\"");
    assert!(wrapped.lines().all(|line| line.len() <= 80) && !wrapped.contains("..."));
}

#[test]
fn an_expression_may_begin_with_a_minus() {
    let folder = folder!();
    for arguments in ["-x x=3", "'-o*h' o=3 h=1", "-3", "--threads 1 ---x x=3", "-- -h h=3"] {
        assert!(folder.ok(&format!("numfuse eval {arguments}")).starts_with("-3\n"), "{arguments}");
    }
}

#[test]
fn a_closed_pipe_is_quiet() {
    let folder = folder!();
    for command in ["eval 1", "eval 1 -o /dev/fd/1 --backend interpreter", "features", "--help"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut script = folder.script(&format!("numfuse {command}"));
        let output = script.stdout(writer).output().unwrap();
        assert_eq!((output.status.code(), &*output.stderr), (Some(0), &b""[..]), "{command}");
    }
}

#[test]
fn failures_exit_with_1_and_wrong_usage_with_2() {
    let folder = folder!();
    for (arguments, code, cause) in [
        ("eval 'ldxep(x, 1)' x=1", 1, "did you mean 'ldexp'?"),
        ("eval 'a + b' a='[1, 2]' b='[1, 2, 3]'", 1, "(3,)"),
        ("explain 'sum(x, axis=1)' x=float32", 1, "--shape 1000,1000"),
        ("bench 'x[:, 0]' x=float32", 1, "--shape 1000,1000"),
        ("check x x=flaot32", 1, "the dtypes are"),
        ("check x x='float32[3,n]'", 2, "'n' is not a length"),
        ("", 2, "Usage"),
        ("eval", 2, "<EXPRESSION>"),
        ("check", 2, "<EXPRESSION>"),
        ("check 1 --random 5", 2, "cannot be used with"),
        ("check 1 --backend interpreter", 2, "itself"),
        ("eval 1 --backend gpu", 2, "auto, cranelift, interpreter"),
        ("eval a+b a=version1.npy, b=1", 2, "ends with a comma"),
        ("eval --help-me a=version1.npy", 2, "unknown option '--help-me'"),
        ("a+1 a=version1.npy", 2, "numfuse eval '2*a'"),
        ("eval 1 --threads 0", 2, "at least 1"),
    ] {
        folder.fails(&format!("numfuse {arguments}"), code, cause);
    }
    folder.fails("NUMFUSE_ISA=mmx numfuse features", 1, "mmx");
}

#[test]
fn explain_prints_each_stage_and_allocates_nothing() {
    let folder = folder!();
    let explain = "numfuse explain 'a*b + 1' a='float32[100000,100000]' b=int8 --shape 1e5";
    let stages = ["types", "plan", "lanes", "clif", "asm"];
    let texts = stages.map(|stage| folder.ok(&format!("{explain} --show {stage}")));
    assert!(texts[0].contains("int8") && texts[3].contains("f32x4"), "{texts:#?}");
    assert!(texts[4].contains("mul"), "{}", texts[4]);
    assert_eq!(folder.ok(explain), format!("# types\n{}\n# plan\n{}", texts[0], texts[1]));
}

#[test]
fn check_takes_files_dtypes_and_random_programs() {
    let folder = folder!();
    assert!(folder.ok("numfuse check 'a // b' stored.npz").starts_with("ok: "));
    let output = folder.ok("numfuse check 'tanh(x)' x=float32 --shape 10,100 --backend cranelift");
    assert!(output.contains("1000 elements of 1 node") && output.contains("128-bit"), "{output}");
    let output = folder.ok("numfuse check 'a**b' a=int32 b=int32 --shape 100");
    assert!(output.contains("100 elements") && output.contains("small positive"), "{output}");
    let output = folder.ok("numfuse check --random 10 --seed 1");
    assert!(output.starts_with("ok: 10 random programs from seed 1"), "{output}");
}

#[test]
fn bench_reports_consistent_figures() {
    let folder = folder!();
    let bench = "numfuse bench 'a*b + c > 1' a=float64 b='float64[50]' c=2 --shape 40,50";
    let report: Json = serde_json::from_str(&folder.ok(&format!("{bench} --json"))).unwrap();
    let number = |path: &str| report.pointer(path).and_then(Json::as_f64).unwrap();
    assert_eq!(number("/bytes"), f64::from(2000 * 8 + 50 * 8 + 2000));
    assert_eq!((number("/operations"), number("/elements")), (3.0, 2000.0));
    assert!(number("/compile_seconds") > 0.0 && number("/interpreter/time_over_fused") > 1.0);
    for row in ["fused", "unfused", "interpreter", "copy"] {
        let figure = |name| number(&format!("/{row}/{name}"));
        let bytes = figure("gigabytes_per_second") * 1e9 * figure("seconds");
        assert!((bytes / number("/bytes") - 1.0).abs() < 1e-9);
        let copy = figure("share_of_copy") * figure("seconds");
        assert!((copy / number("/copy/seconds") - 1.0).abs() < 1e-9);
    }
    assert!(folder.ok(bench).contains("one operation at a time"));
}

#[test]
fn features_follow_the_environment() {
    let folder = folder!();
    let output = folder.ok("NUMFUSE_THREADS=1 NUMFUSE_ISA=sse4.2 numfuse features --json");
    let report: Json = serde_json::from_str(&output).unwrap();
    assert_eq!((&report["threads"], &report["vector_bits"]), (&1.into(), &128.into()));
    assert!(folder.ok("numfuse features").contains(std::env::consts::ARCH));
}
