//! A whole-array program: statements, reductions, a slice and several results, in one call.

use numfuse::{ArrayView, Expression};

const PROGRAM: &str = "
z = (x - mean(x, axis=0)) / std(x, axis=0)
outliers = count_nonzero(abs(z) > 1.5, axis=0)
z, outliers, max(abs(z[1:] - z[:-1]))   # the last is the largest jump between rows
";

fn main() -> numfuse::Result<()> {
    let readings = [1.0, 20.0, 2.0, 21.0, 3.0, 19.0, 2.0, 20.0, 9.0, 20.0];
    let x = ArrayView::from_shape(&readings, &[5, 2])?;

    let results = Expression::new(PROGRAM)?.eval_all(&[x.into()])?;
    println!("z-scores: {:.2?}", results[0].to_vec::<f64>()?);
    println!("outliers in each column: {:?}", results[1].as_slice::<i64>()?);
    println!("largest jump: {:.2}", results[2].as_slice::<f64>()?[0]);
    Ok(())
}
