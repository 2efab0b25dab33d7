//! The `ndarray` feature.

use ndarray::{Array, Array0, Array2, Array3, ArrayD, ArrayRef2, ArrayView2, Ix1, Ix2, array, s};
use numfuse::{ErrorKind, Expression};

use crate::support::{all_backends, eval, label};

fn block() -> Array3<i32> {
    Array::from_shape_fn((5, 6, 37), |(i, j, k)| (i * 1000 + j * 100 + k) as i32)
}

#[test]
fn views_of_any_strides_are_read() {
    let block = block();
    let row = block.slice(s![2, 3, ..]);
    let views = [
        block.view().into_dyn(),
        block.t().into_dyn(),
        block.view().permuted_axes([1, 0, 2]).into_dyn(),
        block.slice(s![..;-1, 1..;2, ..;-3]).into_dyn(),
        block.slice(s![.., 2..2, ..]).into_dyn(),
        block.slice(s![4, 5, 36]).into_dyn(),
        row.broadcast((4, 37)).unwrap().into_dyn(),
    ];
    for options in all_backends() {
        for view in &views {
            let result: ArrayD<i32> =
                eval("3*x - 1", &[view.into()], &options).to_ndarray().unwrap();
            assert_eq!(result, view * 3 - 1, "{:?} on {}", view.strides(), label(&options));
        }
    }
}

#[test]
fn an_output_view_is_written_and_nothing_around_it() {
    let block = block();
    let (input, window) = (block.slice(s![.., 0, ..18]), s![..;-1, 3, 1..;2]);
    let mut expected = block.clone();
    expected.slice_mut(window).assign(&-&input);
    for options in all_backends() {
        let mut output = block.clone();
        let expression = Expression::with_options("-x", options).unwrap();
        expression.eval_into(&[input.into()], &mut [output.slice_mut(window).into()]).unwrap();
        assert_eq!(output, expected);
    }
}

#[test]
fn a_shared_array_is_copied_before_it_is_written() {
    let original = array![1.0, 2.0].into_shared();
    let mut output = original.clone();
    let expression = Expression::new("x + 1").unwrap();
    expression.eval_into(&[(&original).into()], &mut [(&mut output).into()]).unwrap();
    assert_eq!((original.to_vec(), output.to_vec()), (vec![1.0, 2.0], vec![2.0, 3.0]));
}

#[test]
fn a_result_is_viewed_in_place_and_in_its_own_order() {
    let table = Array2::from_shape_fn((3, 4), |(i, j)| (4 * i + j) as f32);
    let transposed: &ArrayRef2<f32> = &table.t();
    let results = Expression::new("x > 5, sum(x)").unwrap().eval_all(&[transposed.into()]).unwrap();
    let mask: ArrayView2<bool> = results[0].as_ndarray().unwrap();
    assert_eq!(mask, transposed.mapv(|x| x > 5.0));
    assert_eq!((mask.as_ptr().cast(), mask.strides()), (results[0].view().as_ptr(), &[1, 4][..]));
    let total: Array0<f32> = results[1].to_ndarray().unwrap();
    assert_eq!(total.into_scalar(), 66.0);
}

#[test]
fn the_wrong_element_type_or_dimension_is_an_error() {
    let result = Expression::new("[[1, 2]]").unwrap().eval(&[]).unwrap();
    assert_eq!(result.as_ndarray::<f64, Ix2>().unwrap_err().kind(), ErrorKind::Type);
    let error = result.as_ndarray::<i64, Ix1>().unwrap_err();
    assert_eq!(error.message(), "an array of shape (1, 2) is not a 1-d ndarray");
}
