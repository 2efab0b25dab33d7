//! Constants and functions that a host registers.

use std::sync::Arc;

use numfuse::{Backend, Definitions, ErrorKind, Expression, Options, Stage, Value, verify};

use crate::support::{all_backends, eval, run};

fn defining(define: impl FnOnce(&mut Definitions) -> numfuse::Result<()>) -> Vec<Options> {
    let mut definitions = Definitions::default();
    define(&mut definitions).unwrap();
    let mut backends = all_backends();
    backends.iter_mut().for_each(|options| options.definitions = definitions.clone());
    backends
}

#[test]
fn a_function_is_its_body() {
    let backends = defining(|definitions| {
        definitions.constant("gain", 3)?;
        definitions.function("lerp", &["a", "b", "t"], "d = b - a; a + t*d")?;
        definitions.function("both", &["gain", "x"], "lerp(0, x, t=gain), -x")
    });
    let x: [Value<'_>; 1] = [(&[1.0_f32, 2.0]).into()];
    for options in backends {
        let text = "d = 1; p, q = both(0.5, x); p + q*gain + d + grad(both(x, x)[0], x)";
        assert_eq!(eval(text, &x, &options).as_slice::<f32>().unwrap(), [0.5, 0.0]);
        let graph =
            |text| Expression::with_options(text, options.clone())?.explain(&x, Stage::Types);
        assert_eq!(graph("lerp(x, gain, x)").unwrap(), graph("x + x*(3 - x)").unwrap());
    }
}

#[test]
fn a_callback_runs_inside_the_loop() {
    let table = Arc::new([10.0, 20.0, 30.0]);
    let held = table.clone();
    let backends = defining(|definitions| {
        definitions.callback("look_up", move |[index]| held[index as usize])?;
        definitions.callback("digits", |[a, b, c, d, e]| {
            (((a * 10.0 + b) * 10.0 + c) * 10.0 + d) * 10.0 + e
        })
    });
    let indices: Vec<i8> = (0..1001).map(|at| (at % 3) as i8).collect();
    let expected: Vec<f64> =
        indices.iter().map(|&at| table[at as usize] + 10345.0 + 1e3 * f64::from(at)).collect();
    for options in backends {
        let expression =
            Expression::with_options("look_up(i) + digits(1, i, 3, 4, 5)", options).unwrap();
        let inputs = [(&indices).into()];
        assert_eq!(expression.eval(&inputs).unwrap().as_slice::<f64>().unwrap(), expected);
        if expression.options().backend != Backend::Interpreter {
            verify::check(&expression, &inputs).unwrap();
        }
        assert!(expression.explain(&inputs, Stage::Types).unwrap().contains("look_up("));
    }
    assert_eq!(Arc::strong_count(&table), 1, "no cache keeps a callback");
}

#[test]
fn a_callback_that_panics_gives_nan() {
    for options in
        defining(|it| it.callback("root", |[x]| if x < 0.0 { panic!() } else { x.sqrt() }))
    {
        let (results, _) = run("root(x)", &[(&[4.0, -1.0]).into()], &options).unwrap();
        let roots = results[0].as_slice::<f64>().unwrap();
        assert!(roots[0] == 2.0 && roots[1].is_nan());
    }
}

#[test]
fn mistakes_are_refused() {
    let mut options = Options::default();
    let definitions = &mut options.definitions;
    let kind = |outcome: numfuse::Result<()>| outcome.unwrap_err().kind();
    assert_eq!(kind(definitions.constant("a b", 1)), ErrorKind::Value);
    assert_eq!(kind(definitions.constant("a = b", 1)), ErrorKind::Value);
    assert_eq!(kind(definitions.function("sin", &["x"], "x")), ErrorKind::Name);
    assert_eq!(kind(definitions.function("f", &["x", "x"], "x")), ErrorKind::Value);
    assert_eq!(kind(definitions.function("f", &["x"], "x + y")), ErrorKind::Name);
    assert_eq!(kind(definitions.function("f", &["x"], "f(x)")), ErrorKind::Name);

    definitions.function("twice", &["x"], "x + x").unwrap();
    let doubled =
        (0..40).try_for_each(|_| definitions.function("twice", &["x"], "twice(twice(x))"));
    assert_eq!(kind(doubled), ErrorKind::Limit);

    definitions.function("scale", &["x", "by"], "x*by").unwrap();
    definitions.callback("opaque", |[x]| x).unwrap();
    for (text, message) in [
        ("scale(x)", "takes the arguments (x, by)"),
        ("scale(x, x=2)", "takes the arguments (x, by)"),
        ("opaque(x, x)", "takes 1 argument"),
        ("scael(x, 2)", "did you mean 'scale'"),
        ("grad(opaque(x), x)", "cannot see through opaque()"),
    ] {
        let error = Expression::with_options(text, options.clone()).unwrap_err();
        assert!(error.message().contains(message), "{text}: {error}");
    }
}
