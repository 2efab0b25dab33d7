//! The wide loop: the instructions that it picks, and its bits when the registers run out.
#![cfg(target_arch = "x86_64")]

use numfuse::DType::{self, *};
use numfuse::verify::{ordinary_array, random_array};
use numfuse::{Array, Backend, Expression, Isa, Options, Stage, Value};

use crate::support::{assert_same, label, options, run};

/// Long enough for the fastest loop, and no multiple of its lanes.
const LENGTH: usize = 5003;

/// The options for each wide level that the host has.
fn levels() -> impl Iterator<Item = Options> {
    let host = numfuse::features().unwrap().isa;
    let present = [Isa::Avx2, Isa::Avx512].map(Some).into_iter().filter(move |&isa| isa <= host);
    present.map(|isa| options(Backend::Auto, isa))
}

fn arrays(dtypes: &[DType], shape: &[usize]) -> Vec<Array> {
    (0..).zip(dtypes).map(|(seed, &dtype)| ordinary_array(dtype, shape, seed).unwrap()).collect()
}

fn explain(text: &str, inputs: &[Array], options: &Options) -> String {
    let inputs: Vec<Value> = inputs.iter().map(Value::from).collect();
    let expression = Expression::with_options(text, options.clone()).unwrap();
    expression.explain(&inputs, Stage::Asm).unwrap()
}

/// The instructions of the first wide loop over columns.
fn inner_loop(text: &str, inputs: &[Array], options: &Options) -> Vec<String> {
    let listing = explain(text, inputs, options);
    let (_, wide) = listing.split_once("; wide loop").unwrap_or_else(|| panic!("{listing}"));
    let lines: Vec<_> = wide.lines().skip(1).map_while(|it| it.trim().split_once("  ")).collect();
    let jumps_back = |end: usize| {
        let target = lines[end].1.strip_prefix("jle ")?;
        Some(lines[..end].iter().position(|&(offset, _)| offset == target)?..=end)
    };
    let range = (0..lines.len()).find_map(jumps_back).unwrap();
    let head = usize::from_str_radix(&lines[*range.start()].0[2..], 16).unwrap();
    assert_eq!(head % 32, 0, "the loop of `{text}` is not aligned");
    lines[range].iter().map(|&(_, instruction)| instruction.to_owned()).collect()
}

fn count(instructions: &[String], part: &str) -> usize {
    instructions.iter().filter(|instruction| instruction.contains(part)).count()
}

/// Asserts that the wide loop computes most elements, and gives Cranelift's bits.
#[track_caller]
fn assert_matches_cranelift(text: &str, inputs: &[Array], wide: &Options) {
    let inputs: Vec<Value> = inputs.iter().map(Value::from).collect();
    let context = format!("`{text:.200}` on {}", label(wide));
    let (expected, _) = run(text, &inputs, &options(Backend::Cranelift, None)).unwrap();
    let (actual, report) = run(text, &inputs, wide).unwrap();
    assert!(report.wide > report.cranelift + report.single + report.rare, "{context}: {report:?}");
    for (actual, expected) in actual.iter().zip(&expected) {
        assert_same(&actual.view(), &expected.view(), &context);
    }
}

fn joined(terms: impl Iterator<Item = String>, separator: &str) -> String {
    terms.collect::<Vec<_>>().join(separator)
}

#[test]
fn simple_kernels_are_nothing_but_their_arithmetic() {
    // For each register: the instructions, and how many of them touch memory.
    let cases: [(&str, &[DType], &[&str], usize); 6] = [
        ("2*a + 3*b*c", &[Float64; 3], &["vmulpd", "vmulpd", "vmulpd", "vaddpd", "vmovups"], 4),
        ("sqrt(a)", &[Float32], &["vsqrtps", "vmovups"], 2),
        ("float32(a)*0.3", &[UInt8], &["vpmovzxbd", "vcvtdq2ps", "vmulps", "vmovups"], 2),
        ("float32(a)", &[Float16], &["vcvtph2ps", "vmovups"], 2),
        ("fma(a*3, 0.7, b)", &[Float64; 2], &["vmulpd", "vfmadd213pd", "vmovups"], 3),
        ("sum(a)", &[Float64], &["vaddpd"], 1),
    ];
    for options in levels() {
        for (text, dtypes, each, memory_operands) in cases {
            let body = inner_loop(text, &arrays(dtypes, &[LENGTH]), &options);
            let registers = (body.len() - 2) / each.len();
            let mut expected = [each.repeat(registers), vec!["add", "jle"]].concat();
            let mut actual: Vec<_> = body.iter().filter_map(|it| it.split(' ').next()).collect();
            expected.sort_unstable();
            actual.sort_unstable();
            assert_eq!(actual, expected, "`{text}` on {}", label(&options));
            assert_eq!(count(&body, "["), memory_operands * registers, "`{text}`: {body:#?}");
            let widest = if options.isa == Some(Isa::Avx512) { "zmm" } else { "ymm" };
            assert_eq!(count(&body, widest), body.len() - 2, "`{text}`: {body:#?}");
        }
    }
}

#[test]
fn a_tree_of_packs_has_one_permute() {
    for options in levels() {
        let text = "cast(a, int8, overflow='saturate')";
        let body = inner_loop(text, &arrays(&[Int32], &[LENGTH]), &options);
        assert_eq!((count(&body, "vpack"), count(&body, "vperm")), (3, 1), "{body:#?}");
    }
}

#[test]
fn several_rare_tests_share_one_branch() {
    for options in levels() {
        let body = inner_loop("sin(a) + cos(b)", &arrays(&[Float64; 2], &[LENGTH]), &options);
        assert_eq!(count(&body, "jne"), 1, "{body:#?}");
    }
}

#[test]
fn avx512_uses_its_own_instructions() {
    let cases: [(&str, &[DType], &str); 7] = [
        ("(a*2 < b) & (b < 90)", &[Int32; 2], "{k"),
        ("ldexp(x, n)", &[Float32, Int32], "vscalefps"),
        ("where(a < b, a + b, b)", &[Float64; 2], "{k"),
        ("a < b", &[UInt32; 2], "vpcmpltud"),
        ("float64(a)", &[Int64], "vcvtqq2pd"),
        ("a*b", &[Int64; 2], "vpmullq"),
        ("a >> b", &[Int16; 2], "vpsravw"),
    ];
    for options in levels() {
        for (text, dtypes, instruction) in cases {
            let inputs = arrays(dtypes, &[LENGTH]);
            let is_used = count(&inner_loop(text, &inputs, &options), instruction) > 0;
            assert_eq!(is_used, options.isa == Some(Isa::Avx512), "`{text}`: {instruction}");
            assert_matches_cranelift(text, &inputs, &options);
        }
    }
}

/// A program in which `terms` values are all alive at once: it folds them from first to last,
/// and then the other way.
fn crowded(terms: usize, term: impl Fn(usize) -> String, operators: [&str; 2]) -> String {
    let names = || (0..terms).map(|index| format!("t{index}"));
    let definitions = joined((0..terms).map(|index| format!("t{index} = {}", term(index))), "; ");
    format!(
        "{definitions}; {}, {}",
        joined(names(), operators[0]),
        joined(names().rev(), operators[1])
    )
}

#[test]
fn values_and_masks_survive_spilling() {
    let masks = crowded(40, |i| format!("a*{i} < b*7"), [" ^ ", " | "]);
    let cases = [
        (crowded(40, |i| format!("a*{i}.5 + b"), [" + ", " - "]), [Float64; 2]),
        (
            crowded(40, |i| format!("fma(a, b, {i}.5)*fma(a, {i}.25, b)"), [" + ", " - "]),
            [Float32; 2],
        ),
        (crowded(40, |i| format!("(a ^ {i})*b"), [" + ", " ^ "]), [Int8, Int64]),
        (crowded(40, |i| format!("float16(a + {i})*b"), [" + ", " - "]), [Int16, Float16]),
        (crowded(40, |i| format!("a // (b + {i})"), [" + ", " ^ "]), [UInt64; 2]),
        (masks.clone(), [Float32; 2]),
        (masks, [Int8; 2]),
    ];
    for options in levels() {
        for (text, dtypes) in &cases {
            let inputs = arrays(dtypes, &[LENGTH]);
            assert!(count(&inner_loop(text, &inputs, &options), "[rsp") > 0, "`{text}` fits");
            assert_matches_cranelift(text, &inputs, &options);
        }
    }
}

#[test]
fn invariants_may_outnumber_the_registers() {
    let term = |i| format!("where(r*40 > {i}, x*(s + {i}), x - r*{i})");
    let text = format!("x + r + s + {}", joined((1..40).map(term), " + "));
    let shapes: [&[usize]; 3] = [&[5, 1000], &[5, 1], &[]];
    let inputs = shapes.map(|shape| ordinary_array(Float32, shape, 3).unwrap());
    for options in levels() {
        assert!(count(&inner_loop(&text, &inputs, &options), "[rsp") > 0);
        assert_matches_cranelift(&text, &inputs, &options);
    }
}

#[test]
fn many_reductions_share_a_loop() {
    let reduction =
        |i: usize| format!("{}(a*{i} + b, axis=1)", ["sum", "max", "argmin", "prod"][i % 4]);
    let text = joined((0..16).map(reduction), ", ");
    for options in levels() {
        for dtype in [Float64, Float32, Int16] {
            assert_matches_cranelift(&text, &arrays(&[dtype; 2], &[3, 2000]), &options);
        }
    }
}

#[test]
fn streams_may_outnumber_the_general_registers() {
    let dtypes = [Int8, Int16, Int32, Int64, UInt8];
    let views = ["[:, :300]", "[:, 299::-1]", "[:, ::2]", "[:, :1]", "[0, 0]", "[1, 1:301]"];
    for count in [9, 30, 1024] {
        let text = joined((0..count).map(|i| format!("x{i}{}", views[i % views.len()])), " + ");
        let array = |i: usize| random_array(dtypes[i % dtypes.len()], &[2, 600], i as u64).unwrap();
        let inputs: Vec<_> = (0..count).map(array).collect();
        levels().for_each(|options| assert_matches_cranelift(&text, &inputs, &options));
    }
}

#[test]
fn a_frame_of_many_pages_works_and_a_huge_one_is_declined() {
    let program = |terms| crowded(terms, |i| format!("a*{i}.5"), [" + ", " - "]);
    let inputs = arrays(&[Float64], &[LENGTH]);
    for options in levels() {
        assert_matches_cranelift(&program(500), &inputs, &options);
        let listing = explain(&program(2000), &inputs, &options);
        assert!(listing.contains("KiB of stack"), "{listing:.300}");
    }
}
