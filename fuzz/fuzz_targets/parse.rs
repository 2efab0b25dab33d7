//! Any text is parsed and typed, or refused with an error that can be shown.

#![no_main]

use libfuzzer_sys::fuzz_target;
use numfuse::{Backend, ErrorKind, Expression, Options, Result, Stage, Value};

fuzz_target!(|text: &str| {
    if let Err(error) = parse_and_type(text) {
        assert_ne!(error.kind(), ErrorKind::Internal, "{error}");
        assert!(error.span().is_none_or(|span| text.get(span).is_some()), "{error}");
        assert!(error.to_string().starts_with(error.message()));
    }
});

fn parse_and_type(text: &str) -> Result<()> {
    let mut options = Options::default();
    options.backend = Backend::Interpreter;
    // Names can double a list at each statement, and the default makes such inputs slow.
    options.limits.nodes = 2000;
    let expression = Expression::with_options(text, options)?;
    expression.weak_value()?;
    let values: [Value<'_>; 4] = [(&[1.5f32, 2.0]).into(), (&[3u8]).into(), 2.into(), 0.5.into()];
    let inputs: Vec<_> = values.into_iter().cycle().take(expression.inputs().len()).collect();
    expression.explain(&inputs, Stage::Types).map(drop)
}
