//! The instructions in Cranelift's loops, on whichever architecture runs the tests.

use numfuse::{Array, Backend, DType, Expression, Stage, Value};

use crate::support::{compiled_backends, label, run};

const X86: bool = cfg!(target_arch = "x86_64");

/// Checks the listing of the inner loop, at each instruction set level.
fn check(text: &str, dtypes: &[DType], scalars: &[Value<'_>], test: impl Fn(&str) -> bool) {
    let array = |&dtype| Array::from_bits(dtype, &[1024], std::iter::repeat(1)).unwrap();
    let arrays: Vec<Array> = dtypes.iter().map(array).collect();
    let inputs: Vec<Value<'_>> = arrays.iter().map(Value::from).chain(scalars.to_vec()).collect();
    for options in compiled_backends().into_iter().filter(|it| it.backend == Backend::Cranelift) {
        let expression = Expression::with_options(text, options.clone()).unwrap();
        let listing = expression.explain(&inputs, Stage::Asm).unwrap();
        assert!(test(inner_loop(&listing)), "`{text}` on {}:\n{listing}", label(&options));
        let (_, report) = run(text, &inputs, &options).unwrap();
        assert_eq!((report.cranelift, report.single, report.wide), (1024, 0, 0), "`{text}`");
    }
}

/// The block with the most vector work after the setup: the unrolled body.
fn inner_loop(listing: &str) -> &str {
    let blocks = listing.split("\nblock").skip(2);
    blocks.max_by_key(|block| block.matches(if X86 { "%xmm" } else { " v" }).count()).unwrap()
}

fn count(body: &str, mnemonic: &str, arrangement: &str) -> usize {
    let matches = |line: &&str| {
        let name = line.split_whitespace().next().unwrap_or_default();
        name.trim_start_matches('v') == mnemonic && line.contains(arrangement)
    };
    body.lines().filter(matches).count()
}

/// Whether anything moves a single lane between a vector and a general register or memory.
fn goes_lane_by_lane(body: &str) -> bool {
    let on_x86 =
        |line: &str| ["pextr", "pinsr", "insertps", "call"].iter().any(|it| line.contains(it));
    let on_aarch64 =
        |line: &str| line.contains("blr") || line.contains("mov") && line.contains('[');
    body.lines().any(if X86 { on_x86 } else { on_aarch64 })
}

#[test]
fn inner_loops_hold_packed_instructions() {
    use DType::*;
    type Case = (&'static str, &'static [DType], &'static str, (&'static str, &'static str));
    let cases: [Case; 9] = [
        ("a*b + c", &[Float64; 3], "mulpd", ("fmul", ".2d")),
        ("a*b + c", &[Float32; 3], "addps", ("fadd", ".4s")),
        ("a + b", &[Int8; 2], "paddb", ("add", ".16b")),
        ("a + b", &[Int32, Float64], "addpd", ("fadd", ".2d")),
        ("a*b + a", &[Float16; 2], "mulps", ("fmul", ".4s")),
        ("a*b + a", &[BFloat16; 2], "mulps", ("fmul", ".4s")),
        ("ldexp(a, n)", &[Float32, Int32], "mulps", ("fmul", ".4s")),
        ("1 - (a == b)", &[Int32; 2], "pcmpeqd", ("cmeq", ".4s")),
        ("int16(sqrt(a))", &[Float32], "sqrtps", ("fsqrt", ".4s")),
    ];
    for (text, dtypes, x86, aarch64) in cases {
        let (mnemonic, arrangement) = if X86 { (x86, "xmm") } else { aarch64 };
        check(text, dtypes, &[], |body| {
            count(body, mnemonic, arrangement) > 0 && !goes_lane_by_lane(body)
        });
    }
}

#[test]
fn division_by_a_literal_or_a_scalar_does_not_divide() {
    let multiplies = |body: &str| body.contains("mul") && !body.contains("div");
    for &dtype in DType::ALL.iter().filter(|dtype| dtype.is_integer()) {
        for operator in ["//", "%"] {
            check(&format!("a {operator} 7"), &[dtype], &[], multiplies);
            check(&format!("a {operator} d"), &[dtype], &[7.into()], multiplies);
        }
    }
}
