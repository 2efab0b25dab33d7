//! Evaluates expressions over `ndarray` arrays and views, whatever their strides.

use ndarray::{Array2, array, s};
use numfuse::Expression;

fn main() -> numfuse::Result<()> {
    let pixels = array![[0u8, 128, 255], [64, 32, 16]];
    let gain = array![1.0f32, 0.5, 0.25];

    let expression = Expression::new("float32(pixels) / 255 * gain")?;
    let scaled: Array2<f32> = expression.eval(&[(&pixels).into(), (&gain).into()])?.to_ndarray()?;
    println!("{scaled:.3}");

    // A transposed input, and an output that is every other column of a larger array.
    let mut wide = Array2::<bool>::default((3, 4));
    let columns = wide.slice_mut(s![.., ..;2]);
    Expression::new("x > 0.2")?.eval_into(&[scaled.t().into()], &mut [columns.into()])?;
    println!("{wide}");
    Ok(())
}
