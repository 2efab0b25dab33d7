//! Evaluates an expression over slices: into a new array, and then many times into one buffer.

use numfuse::Expression;

fn main() -> numfuse::Result<()> {
    let (mut a, b) = (vec![1.0f32, 2.0, 3.0, 4.0], vec![10i8, 20, 30, 40]);

    // Values go in order of first use. `k` is a weak scalar, so the result stays float32.
    let expression = Expression::new("a*b + k")?;
    let result = expression.eval(&[(&a).into(), (&b).into(), 0.5.into()])?;
    println!("{:?}", result.as_slice::<f32>()?);

    // A bound expression runs with no lookup and no allocation, while its inputs change.
    let mut out = vec![0.0f32; a.len()];
    let mut bound = expression.bind(&[(&a).into(), (&b).into(), 0.into()], &[(&mut out).into()])?;
    for k in 0..1000 {
        a[0] += 1.0;
        bound.run(&[(&a).into(), (&b).into(), k.into()], &mut [(&mut out).into()])?;
    }
    println!("{out:?}");
    Ok(())
}
