//! A service that runs its users' formulas on a table, and stays up whatever they write.
//!
//! ```sh
//! cargo run --example evaluator                                # some formulas, good and bad
//! cargo run --example evaluator -- 'max(with_tax(price)) - 1'  # your own
//! ```

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use numfuse::{Array, ArrayView, Cancel, Declared, Expression, Options, Result, Value};

const ROWS: usize = 20_000;
const DEADLINE: Duration = Duration::from_millis(250);

const FORMULAS: [&str; 7] = [
    "sum(with_tax(price) * quantity)",
    "price + shipping(quantity), quantity > 5",
    "price * quantty",
    "price << 2",
    "price[1:] - price",
    "price[:, None] * price",
    "sum(sin(price[:, None, None] * price[:, None] + price[:10]))",
];

struct Service<'a> {
    columns: Vec<(&'a str, ArrayView<'a>)>,
    options: Options,
}

/// What formulas may use, and how much they may take.
fn options() -> Result<Options> {
    let mut options = Options::default();
    options.definitions.constant("tax", 0.25)?;
    options.definitions.function("with_tax", &["amount"], "amount * (1 + tax)")?;
    options.definitions.callback("shipping", |[items]| if items > 5.0 { 0.0 } else { 4.5 })?;
    options.limits.source_bytes = 4096;
    options.limits.nodes = 1000;
    options.limits.allocated_bytes = 64 << 20;
    options.limits.visited_elements = 10_000_000_000;
    options.threads = Some(1);
    Ok(options)
}

impl Service<'_> {
    fn answer(&self, formula: &str) -> Result<Vec<Array>> {
        let expression = Expression::with_options(formula, self.options.clone())?;
        let columns = self.columns_of(&expression)?;

        // So far only the schema is needed, so this could run when the formula is saved.
        let declared: Vec<Declared> = columns.iter().map(|column| column.dtype().into()).collect();
        let shapes: Vec<&[usize]> = columns.iter().map(|column| column.shape()).collect();
        let checked = expression.check(&declared)?;
        for (dtype, shape) in checked.results().iter().zip(checked.shapes(&shapes)?) {
            println!("will give {dtype} of shape {shape:?}");
        }

        let inputs: Vec<Value<'_>> = columns.into_iter().map(Value::from).collect();
        with_deadline(|cancel| expression.with_cancel(cancel).eval_all(&inputs))
    }

    fn columns_of(&self, expression: &Expression) -> Result<Vec<ArrayView<'_>>> {
        let known: Vec<&str> = self.columns.iter().map(|&(name, _)| name).collect();
        let column = |name: &String| match known.iter().position(|known| known == name) {
            Some(index) => Ok(self.columns[index].1.clone()),
            None => Err(expression.undefined(name, &known)),
        };
        expression.inputs().iter().map(column).collect()
    }
}

/// Runs `work` beside a thread that cancels it at the deadline.
fn with_deadline<T>(work: impl FnOnce(&Cancel) -> T) -> T {
    let (cancel, (_running, finished)) = (Cancel::new(), mpsc::channel::<()>());
    let watchdog = cancel.clone();
    thread::spawn(move || {
        if finished.recv_timeout(DEADLINE) == Err(RecvTimeoutError::Timeout) {
            watchdog.cancel();
        }
    });
    work(&cancel)
}

/// The first few elements, whatever their dtype.
fn preview(result: &Array) -> Result<Vec<f64>> {
    let mut numbers = Expression::new("float64(real(x))")?.eval(&[result.into()])?.to_vec()?;
    numbers.truncate(6);
    Ok(numbers)
}

fn main() -> Result<()> {
    let price: Vec<f32> = (0..ROWS).map(|row| 2.0 + (row % 40) as f32 / 4.0).collect();
    let quantity: Vec<i16> = (0..ROWS).map(|row| 1 + (row * 3 % 8) as i16).collect();
    let columns = vec![("price", price[..].into()), ("quantity", quantity[..].into())];
    let service = Service { columns, options: options()? };

    let given: Vec<String> = std::env::args().skip(1).collect();
    for formula in if given.is_empty() { FORMULAS.map(String::from).to_vec() } else { given } {
        println!("> {formula}");
        match service.answer(&formula) {
            Ok(results) => {
                results.iter().try_for_each(|it| preview(it).map(|it| println!("{it:?}")))?
            }
            Err(error) => println!("refused: {error}"),
        }
        println!();
    }

    // For one row at a time, such as a quote at the till, a formula becomes a function.
    let quote =
        Expression::with_options("with_tax(price)*quantity + shipping(quantity)", options()?)?
            .scalar_function::<fn(f32, i16) -> f64>(&["price", "quantity"])?;
    println!("a quote for 3 at 8.00: {:.2}", quote.call(8.0, 3)?);
    Ok(())
}
