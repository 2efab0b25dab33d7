//! Evaluates an expression over slices: into a new array, and then many times into one buffer.

use numfuse::{Expression, Value};

fn main() -> numfuse::Result<()> {
    let (a, b) = (vec![1.0f32, 2.0, 3.0, 4.0], vec![10i8, 20, 30, 40]);

    // Values go in order of first use. `k` is a weak scalar, so the result stays float32.
    let expression = Expression::new("a*b + k")?;
    let result = expression.eval(&[(&a).into(), (&b).into(), 0.5.into()])?;
    println!("{:?}", result.as_slice::<f32>()?);

    // A prepared call runs with no lookup and no allocation.
    let inputs: [Value; 3] = [(&a).into(), (&b).into(), (-1).into()];
    let mut out = vec![0.0f32; a.len()];
    let call = expression.prepare(&inputs, &[(&mut out).into()])?;
    for _ in 0..1000 {
        call.run_into(&mut [(&mut out).into()], None)?;
    }
    println!("{out:?}");
    Ok(())
}
