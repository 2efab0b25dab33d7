//! The cases of `tests/data/cases.jsonl`, on every backend.

use numfuse::{Array, Backend, DType, ErrorKind, Expression, Options, Value, bf16, f16, verify};
use serde_json::Value as Json;

use crate::support::{all_backends, compiled_backends, label, same_bits, to_f64};

/// Every number is a string here, since `serde_json` can miss a float's last bit.
fn cases() -> impl Iterator<Item = Json> {
    include_str!("../data/cases.jsonl").lines().map(|line| {
        let (mut quoted, mut in_string, mut in_number) = (String::new(), false, false);
        for character in line.chars() {
            let numeric = matches!(character, '0'..='9' | '-')
                || (in_number && matches!(character, '.' | 'e' | '+'));
            if in_number != (numeric && !in_string) {
                in_number = !in_number;
                quoted.push('"');
            }
            in_string ^= character == '"' && !quoted.ends_with('\\');
            quoted.push(character);
        }
        serde_json::from_str(&quoted).unwrap()
    })
}

fn text(json: &Json) -> &str {
    json.as_str().unwrap()
}

fn element(json: &Json, dtype: DType) -> u64 {
    let float = || text(json).parse::<f64>().unwrap();
    match dtype {
        DType::Bool => json.as_bool().unwrap().into(),
        DType::Float16 => f16::from_f64(float()).to_bits().into(),
        DType::BFloat16 => bf16::from_f64(float()).to_bits().into(),
        DType::Float32 => (float() as f32).to_bits().into(),
        DType::Float64 => float().to_bits(),
        _ => text(json).parse::<i128>().unwrap() as u64,
    }
}

fn array(json: &Json) -> Array {
    let dtype = DType::from_name(text(&json["dtype"])).unwrap();
    let (mut shape, mut level) = (Vec::new(), vec![&json["values"]]);
    while let Some(Json::Array(first)) = level.first() {
        shape.push(first.len());
        level = level.iter().flat_map(|list| list.as_array().unwrap()).collect();
    }
    if let Some(given) = json["shape"].as_array() {
        shape = given.iter().map(|extent| text(extent).parse().unwrap()).collect();
    }
    Array::from_bits(dtype, &shape, level.iter().map(|json| element(json, dtype))).unwrap()
}

fn with_inputs<T>(
    case: &Json,
    options: &Options,
    action: impl FnOnce(&Expression, &[Value<'_>]) -> numfuse::Result<T>,
) -> numfuse::Result<T> {
    let expression = Expression::with_options(text(&case["expr"]), options.clone())?;
    let input = |name: &String| array(&case["inputs"][name]);
    let arrays: Vec<Array> = expression.inputs().iter().map(input).collect();
    action(&expression, &arrays.iter().map(Value::from).collect::<Vec<_>>())
}

/// What is wrong with the outcome of a case, if anything.
fn fault(case: &Json, options: &Options) -> Option<String> {
    let outcome = with_inputs(case, options, |it, inputs| it.prepare(inputs, &[])?.run(None));
    let (results, report) = match (outcome, case["expect"]["error"] == true) {
        (Err(error), true) if error.kind() != ErrorKind::Internal => return None,
        (Err(error), _) => return Some(error.to_string()),
        (Ok(_), true) => return Some("no error".to_owned()),
        (Ok(outcome), false) => outcome,
    };
    if options.backend != Backend::Interpreter && report.interpreted > 0 {
        return Some("the interpreter ran".to_owned());
    }
    let expected = array(&case["expect"]);
    let (actual, expected, dtype) = (results[0].view(), expected.view(), expected.dtype());
    if (actual.dtype(), actual.shape()) != (dtype, expected.shape()) {
        return Some(format!("{} {:?}", actual.dtype(), actual.shape()));
    }
    let ulp: u64 = case["ulp"].as_str().map_or(0, |ulp| ulp.parse().unwrap());
    (0..expected.len()).find_map(|position| {
        let (got, want) = (actual.bits_at(position), expected.bits_at(position));
        let values = [got, want].map(|bits| to_f64(bits, dtype));
        let near = got.abs_diff(want) <= ulp && values.iter().all(|value| value.is_finite());
        (!near && !same_bits(got, want, dtype))
            .then(|| format!("element {position} is {:?}, not {:?}", values[0], values[1]))
    })
}

#[test]
fn every_backend_gives_the_expected_results() {
    let mut faults = Vec::new();
    for case in cases() {
        for options in all_backends() {
            let describe = |fault| format!("{} on {}: {fault}", case["id"], label(&options));
            faults.extend(fault(&case, &options).map(describe));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(cases().count() >= 172);
}

#[test]
fn every_node_agrees_with_the_interpreter() {
    let options = compiled_backends().pop().unwrap();
    for case in cases() {
        match with_inputs(&case, &options, verify::check) {
            Ok(_) => assert!(case["expect"]["error"].is_null(), "{}", case["id"]),
            Err(error) => assert!(
                case["expect"]["error"] == true && error.kind() != ErrorKind::Internal,
                "{}: {error}",
                case["id"]
            ),
        }
    }
}
