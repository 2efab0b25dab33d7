//! A bound expression is right whatever it is given next.

use numfuse::{ArrayView, ArrayViewMut, DType, ErrorKind, Expression, Layout, Value};

use crate::support::all_backends;

#[test]
fn other_layouts_and_typings_are_bound_afresh() {
    for options in all_backends() {
        let expression = Expression::with_options("x[start:][:2] ** n", options).unwrap();
        let (mut out, x) = (vec![0.0; 2], [1.0, 2.0, 3.0]);
        let inputs: [Value; 3] = [(&x).into(), 0.into(), 2.into()];
        let mut bound = expression.bind(&inputs, &[(&mut out).into()]).unwrap();
        drop(expression);
        let cases: [([Value; 3], [f64; 2]); 5] = [
            (inputs.clone(), [1.0, 4.0]),
            ([(&x).into(), 1.into(), 2.into()], [4.0, 9.0]),
            ([(&x).into(), 1.into(), 1.into()], [2.0, 3.0]),
            ([(&[4i8, 5]).into(), 0.into(), 3.into()], [64.0, 125.0]),
            (inputs.clone(), [1.0, 4.0]),
        ];
        for (inputs, expected) in cases {
            bound.run(&inputs, &mut [(&mut out).into()]).unwrap();
            assert_eq!(out, expected);
        }
    }
}

#[test]
fn an_error_loses_nothing() {
    let (expression, mut out) =
        (Expression::new("cast(x, int8, overflow='error') + k").unwrap(), vec![7i8]);
    assert!(expression.bind(&[(&[1.0]).into(), 1.into()], &[]).is_err());
    let mut bound = expression.bind(&[(&[1.0]).into(), 1.into()], &[(&mut out).into()]).unwrap();
    let mut run = |inputs: &[Value]| bound.run(inputs, &mut [(&mut out).into()]).map(drop);
    assert_eq!(run(&[(&[1.0]).into()]).unwrap_err().kind(), ErrorKind::Type);
    assert_eq!(run(&[(&[1.0]).into(), 300.into()]).unwrap_err().kind(), ErrorKind::Overflow);
    assert_eq!(run(&[(&[300.0]).into(), 1.into()]).unwrap_err().span(), Some(0..31));
    assert!(bound.run(&[(&[1.0]).into(), 1.into()], &mut []).is_err());
    assert_eq!(out, [7]);
    bound.run(&[(&[2.0]).into(), 1.into()], &mut [(&mut out).into()]).unwrap();
    assert_eq!(out, [3]);
}

#[test]
fn a_new_overlap_is_noticed() {
    let (mut x, mut out): (Vec<i32>, _) = ((0..100).collect(), vec![0; 100]);
    let reverse = Expression::new("x[::-1]").unwrap();
    let mut bound = reverse.bind(&[(&x).into()], &[(&mut out).into()]).unwrap();
    let (first, layout) = (x.as_mut_ptr().cast(), Layout::row_major(DType::Int32, &[100]).unwrap());
    // SAFETY: both views cover `x`, and are given to one evaluation.
    let (input, output) = unsafe {
        (ArrayView::from_raw(first, layout.clone()), ArrayViewMut::from_raw(first, layout))
    };
    bound.run(&[input.into()], &mut [output]).unwrap();
    assert!(x.into_iter().eq((0..100).rev()));
}
