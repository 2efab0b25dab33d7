//! Each limit of the language: accepted at it, refused just past it, and all on a small stack.

use numfuse::{BigInt, ErrorKind, Expression, Limits, Result, Scalar, Stage, Value};

use crate::support::{EMULATED, interpreter, shaped};

/// Types `text` with every input an array, and interprets it, on a 256 KiB stack.
fn evaluate(text: &str, limits: &Limits) -> Result<()> {
    let work = || {
        let mut options = interpreter();
        options.limits = limits.clone();
        let expression = Expression::with_options(text, options)?;
        let inputs = vec![Value::from(&[1i64]); expression.inputs().len()];
        expression.explain(&inputs, Stage::Types)?;
        expression.eval_all(&inputs).map(drop)
    };
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(256 << 10);
        thread.spawn_scoped(scope, work).unwrap().join().unwrap()
    })
}

#[track_caller]
fn assert_past(text: &str, limits: &Limits, what: &str) {
    let error = evaluate(text, limits).expect_err("it is past the limit");
    assert!(error.kind() == ErrorKind::Limit && error.message().contains(what), "{error:?}");
    assert!(error.to_string().len() < 500, "{error}");
}

/// Asserts that `text(most)` is the largest of its family that the limits allow.
#[track_caller]
fn assert_edge(text: impl Fn(usize) -> String, most: usize, limits: &Limits, what: &str) {
    evaluate(&text(most), limits).unwrap();
    assert_past(&text(most + 1), limits, what);
}

#[test]
fn source_length() {
    let padded = |length: usize| format!("x #{}", " ".repeat(length - 3));
    assert_edge(padded, 1 << 20, &Limits::default(), "bytes of source");
}

#[test]
fn nesting() {
    let limits = Limits::default();
    for (open, close) in [
        ("(", ")"),
        ("abs(", ")"),
        ("x + (", ")"),
        ("-(", ")"),
        ("-", ""),
        ("not ", ""),
        ("x ** ", ""),
        ("x if x else ", ""),
    ] {
        let nested = |depth| format!("{}x{}", open.repeat(depth), close.repeat(depth));
        assert_edge(nested, 500, &limits, "nesting");
        assert_past(&open.repeat(80_000), &limits, "nesting");
    }
}

#[test]
fn a_chain_is_bounded_by_nodes_alone() {
    let mut limits = Limits::default();
    limits.nodes /= if EMULATED { 10 } else { 1 };
    let most = limits.nodes;
    assert_edge(|nodes| format!("x{}", " + x".repeat(nodes - 1)), most, &limits, "nodes");
    assert_edge(|nodes| format!("x{}", ".T".repeat(nodes - 1)), most, &limits, "nodes");
    assert_edge(|nodes| format!("{}x", "x = -x\n".repeat(nodes - 1)), most, &limits, "nodes");
    assert_edge(|nodes| format!("1{}", " + 1".repeat(nodes)), most, &limits, "nodes");
    assert_edge(|items| format!("[{}]", "1,".repeat(items)), most, &limits, "nodes");
    assert_past(&"x,".repeat(most + 1), &limits, "nodes");
}

#[test]
fn names_cannot_multiply_the_work() {
    let limits = Limits::default();
    evaluate(&format!("{}x", "x = x + x; ".repeat(1000)), &limits).unwrap();
    for seed in ["1", "[]"] {
        assert_past(&format!("t = {seed}; {}t", "t = [t, t]; ".repeat(60)), &limits, "nodes");
        let reused =
            format!("t = {seed}; {}{}", "t = [t, t]; ".repeat(16), "-[t]; ".repeat(10_000));
        assert_past(&reused, &limits, "nodes");
    }
}

#[test]
fn inputs() {
    let sum = |count| (0..count).map(|index| format!("v{index}")).collect::<Vec<_>>().join(" + ");
    assert_edge(sum, 1024, &Limits::default(), "inputs");
}

#[test]
fn dimensions() {
    let mut limits = Limits::default();
    for most in [64, 100, 3] {
        limits.dimensions = most;
        let most = most.min(64);
        assert_edge(
            |count| format!("sum(x[{}])", "None,".repeat(count - 1)),
            most,
            &limits,
            "dimensions",
        );
        assert_edge(|count| "[".repeat(count) + &"]".repeat(count), most, &limits, "dimensions");
    }
    let error = Expression::new("x").unwrap().eval(&[shaped(&[1.0], &[1; 65])]).err().unwrap();
    assert_eq!(error.kind(), ErrorKind::Limit);
}

#[test]
fn integer_bits() {
    let limits = Limits::default();
    assert_edge(|bits| format!("x < 1 << {}", bits - 1), 4096, &limits, "bits");
    assert_edge(|bits| format!("x < 2**{}", bits - 1), 4096, &limits, "bits");
    assert_edge(|bits| format!("x < 0b{}", "1".repeat(bits)), 4096, &limits, "bits");
    let squares = format!("t = 3; {}t", "t = t*t; ".repeat(64));
    for text in ["8**8**8**8", "1 << 10**11", "3**(2**64)", &"9".repeat(1 << 20), &squares] {
        assert_past(text, &limits, "bits");
    }
}

#[test]
fn integer_bits_are_checked_at_each_call() {
    let huge = Scalar::from(BigInt::from(1) << 4096u32);
    for (text, large) in [("[1] < 2**n", Scalar::Int(1 << 40)), ("[1] < n", huge)] {
        let expression = Expression::new(text).unwrap();
        expression.eval(&[3.into()]).unwrap();
        assert_eq!(expression.eval(&[large.into()]).err().unwrap().kind(), ErrorKind::Limit);
    }
}

#[test]
fn an_embedder_can_lower_them() {
    let mut limits = Limits::default();
    (limits.source_bytes, limits.nesting, limits.nodes) = (40, 2, 5);
    (limits.inputs, limits.integer_bits) = (2, 8);
    evaluate("((a + b)) * 255", &limits).unwrap();
    assert_past(&" ".repeat(41), &limits, "40 bytes");
    assert_past("(((a)))", &limits, "2 levels");
    assert_past("a + 1 + 2 + 3", &limits, "5 nodes");
    assert_past("a + b + c", &limits, "2 inputs");
    assert_past("a + 16*16", &limits, "8 bits");
}
