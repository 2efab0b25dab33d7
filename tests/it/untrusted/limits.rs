//! Compiled code at the limits: on a small stack, and with little memory to spare.

use numfuse::{ErrorKind, Expression, Options, Stage};

use super::process::{alone, cap_memory};
use super::programs::{FAMILIES, Family, evaluate};
use crate::support::{EMULATED, compiled_backends, interpreter, label};

/// Asserts that each of `backends` compiles the program, and gives the interpreter's values.
fn assert_runs(family: &Family, size: usize, backends: &[Options]) {
    let text = (family.text)(size);
    let (expected, _) = evaluate(&text, &interpreter()).unwrap();
    for options in backends {
        let context = format!("{} of size {size} on {}", family.name, label(options));
        let (results, report) = evaluate(&text, options).expect(&context);
        assert_eq!((results.len(), report.interpreted), (expected.len(), 0), "{context}");
        for (result, expected) in results.iter().zip(&expected) {
            let [actual, expected] = [result, expected].map(|it| it.to_vec::<f64>().unwrap());
            // Sums and sines may differ in their last bits.
            let close = |(x, y): (&f64, &f64)| x == y || (x / y - 1.0).abs() < 1e-10;
            assert!(
                actual.len() == expected.len() && actual.iter().zip(&expected).all(close),
                "{context}"
            );
        }
    }
}

fn family(name: &str) -> &'static Family {
    FAMILIES.iter().find(|family| family.name == name).unwrap()
}

#[test]
fn just_past_a_limit_is_refused_in_little_memory() {
    alone(|| {
        cap_memory(256 << 20);
        for Family { name, text, most, limit } in FAMILIES {
            let error = evaluate(&text(most + 1), &Options::default()).expect_err(name);
            assert!(error.kind() == ErrorKind::Limit && error.message().contains(limit), "{error}");
        }
    });
}

#[test]
fn a_result_past_a_memory_cap_is_an_error() {
    alone(|| {
        cap_memory(256 << 20);
        let options = Options::default();
        let outer = |axes| (0..axes).map(|it| format!("x[:,{}]", "None,".repeat(it)));
        let error = evaluate(&outer(8).collect::<Vec<_>>().join("*"), &options).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Memory);
        evaluate(&outer(2).collect::<Vec<_>>().join("*"), &options).unwrap();
    });
}

#[test]
fn large_programs_run_on_a_small_stack() {
    for family in FAMILIES {
        match family.most > 4096 && family.name != "long comment" {
            true => assert_runs(family, if EMULATED { 200 } else { 600 }, &[Options::default()]),
            false => assert_runs(family, family.most, &compiled_backends()),
        }
    }
}

#[test]
#[ignore = "takes minutes without --release"]
fn the_largest_programs_run_on_a_small_stack() {
    FAMILIES.iter().for_each(|family| assert_runs(family, family.most, &[Options::default()]));
}

#[test]
fn a_loop_may_need_more_stack_than_its_caller_has() {
    // Each value takes a wide register's worth of the frame, or 16 bytes if there is none.
    let bytes = numfuse::features().unwrap().vector_bits / 8;
    assert_runs(family("live values"), (300 << 10) / bytes, &[Options::default()]);
}

#[test]
fn a_plan_grows_in_step_with_its_program() {
    let lines = |name, size| {
        let expression = Expression::new(&(family(name).text)(size)).unwrap();
        let plan = expression.explain(&[(&[1.0; 100]).into()], Stage::Lanes).unwrap();
        let longest = plan.split("\nkernel ").map(|kernel| kernel.lines().count()).max();
        (plan.lines().count(), longest.unwrap())
    };
    for name in ["chained reductions", "reduced slices", "reductions", "results"] {
        let ((small, _), (large, _)) = (lines(name, 150), lines(name, 600));
        assert!(large < 5 * small, "{name}: {small} lines, and then {large}");
    }
    // The time to compile one kernel would outgrow its number of results.
    assert!(lines("results", 600).1 < 2 * lines("results", 128).1);
}

#[test]
fn a_scalar_function_leaves_a_huge_frame_to_the_array_path() {
    let expression =
        Expression::new(&format!("a, b = {}; a - b", (family("live values").text)(3500)));
    let function = expression.unwrap().scalar_function::<fn(f64) -> f64>(&["x"]).unwrap();
    assert!(!function.is_direct());
    // The product has a factor of zero first, and the sum is that of 0 to 3499.
    assert_eq!(function.call(0.0).unwrap(), 3499.0 * 3500.0 / 2.0);
}
