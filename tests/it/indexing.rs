//! Slices as views inside a kernel, several results, and arrays past 2^32 elements.

use numfuse::{ArrayView, DType, ErrorKind, Layout, Value};

use crate::support::{
    all_backends, assert_evaluates, assert_refused, compiled_backends, label, run, shaped,
};

#[test]
fn bounds_clamp_as_pythons_do() {
    let a = [0i8, 1, 2, 3, 4];
    for (slice, expected) in [
        ("-2**63:2", "int8([0, 1])"),
        ("3:10**30", "int8([3, 4])"),
        ("10**30:-10**30:-2", "int8([4, 2, 0])"),
        ("::-2**63", "int8([4])"),
        ("1::10**30", "int8([1])"),
        ("2**63 - 1:", "int8([])"),
        ("-6::-1", "int8([])"),
    ] {
        assert_evaluates(&format!("a[{slice}]"), &[(&a).into()], expected);
    }
    let bounds = [(&a).into(), i64::MAX.into(), i64::MIN.into(), (-3).into()];
    assert_evaluates("(a + 1)[i:j:k]", &bounds, "int8([5, 2])");
}

#[test]
fn views_compose_through_arithmetic_and_reductions() {
    let elements: Vec<i32> = (0..12).collect();
    let a = [shaped(&elements, &[3, 4])];
    for (text, expected) in [
        ("(a + a[0])[::-1, 1::2][1:].T", "int32([[6, 2], [10, 6]])"),
        ("(a[:, None, 0] * a[1])[..., -1]", "int32([0, 28, 56])"),
        ("sum(a.T[1:], axis=1)[::-2]", "[21, 15]"),
        ("t = a * a; t[1:, 0] - t[:-1, 1]", "int32([15, 39])"),
        ("(a - min(a, axis=1, keepdims=True))[2, 3]", "int32(3)"),
    ] {
        assert_evaluates(text, &a, expected);
    }
}

#[test]
fn a_slice_computes_only_what_it_returns() {
    let a = vec![1f32; 4000];
    for options in compiled_backends() {
        for (text, visited) in [("(a + a * a)[::4]", 1000), ("t = a * a; t + 1, t - 1", 4000)] {
            let (_, report) = run(text, &[(&a).into()], &options).unwrap();
            let computed = report.wide + report.cranelift + report.single;
            assert_eq!(computed, visited, "{text} on {}", label(&options));
        }
    }
}

#[test]
fn an_element_that_is_never_needed_is_no_error() {
    let n = [shaped(&[-1i64, 2, 3, -1], &[2, 2])];
    for (text, expected) in [
        ("(2 ** n)[0, 1:]", "[4]"),
        ("t = 2 ** n; t[0, 1] + t[1, 0]", "int64(12)"),
        ("sum(cast(n[:, :1] * [1, 0], uint8, overflow='error'), axis=0)[1]", "uint64(0)"),
        ("(2 ** n)[:1] + n[:0]", "[[0, 0]][:0]"),
        ("sum((2 ** n)[0, 0] + n[:0])", "int64(0)"),
    ] {
        assert_evaluates(text, &n, expected);
    }
    // The index counts within the operation's own shape.
    assert_refused("(2 ** n)[1]", &n, ErrorKind::Value, "2 ** n", "(1, 1)");
}

#[test]
fn a_bad_index_is_refused_with_the_shape() {
    let a = [shaped(&[0i8; 6], &[2, 3])];
    assert_refused("1 + a[:, ::0]", &a, ErrorKind::Value, "0", "(2, 3)");
    assert_refused("1 + a[0, 3]", &a, ErrorKind::Index, "3", "(2, 3)");
    assert_refused("1 + a.T[-4]", &a, ErrorKind::Index, "-4", "(3, 2)");
    assert_refused("1 + a[10**30]", &a, ErrorKind::Index, "10**30", "(2, 3)");
    assert_refused("1 + a[0, 0, 0]", &a, ErrorKind::Index, "0", "(2, 3)");
}

fn repeated(byte: &'static [u8; 1], shape: &[usize]) -> Value<'static> {
    let layout = Layout::strided(DType::UInt8, shape, &vec![0; shape.len()]);
    ArrayView::from_bytes(byte, 0, layout).unwrap().into()
}

#[test]
fn the_far_end_of_a_huge_view_is_cheap_and_the_whole_is_an_error() {
    let inputs = [repeated(&[3], &[1 << 61]), repeated(&[4], &[1 << 61])];
    assert_evaluates("(a + b)[-3:]", &inputs, "uint8([7, 7, 7])");
    assert_evaluates("(a * b)[::-2**60]", &inputs, "uint8([12, 12])");
    assert_evaluates("sum((a * b)[2**61 - 5:])", &inputs, "uint64(60)");
    for options in all_backends() {
        assert_eq!(run("a + b", &inputs, &options).unwrap_err().kind(), ErrorKind::Memory);
    }
}

#[test]
#[cfg_attr(target_arch = "aarch64", ignore = "takes minutes under emulation")]
fn positions_and_counts_go_past_32_bits() {
    const LENGTH: usize = (1 << 32) + 1000;
    // Pages that are only read all share the system's one page of zeros.
    let mut memory = memmap2::MmapOptions::new().len(LENGTH).no_reserve_swap().map_anon().unwrap();
    #[cfg(target_os = "linux")]
    memory.advise(memmap2::Advice::HugePage).ok();
    memory[5] = 8;
    memory[LENGTH - 3..].copy_from_slice(&[1, 9, 2]);
    let a = [Value::from(&memory[..])];
    assert_evaluates("(a + 1)[-4:]", &a, "uint8([1, 2, 10, 3])");
    assert_evaluates("a[:2**32 + 996:-1]", &a, "uint8([2, 9, 1])");
    assert_evaluates("a[-2::-(2**32 + 993)]", &a, "uint8([9, 8])");

    let whole = |text, inputs: &[Value<'_>]| -> Vec<u64> {
        let (results, report) = run(text, inputs, &numfuse::Options::default()).unwrap();
        assert!(report.wide + report.cranelift > 1 << 32, "{report:?}");
        results.iter().map(|result| result.view().bits_at(0)).collect()
    };
    assert_eq!(whole("argmax(a), sum(a)", &a), [LENGTH as u64 - 2, 20]);
    assert_eq!(whole("count_nonzero(a)", &[repeated(&[3], &[LENGTH])]), [LENGTH as u64]);
}
