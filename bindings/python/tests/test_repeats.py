"""A short call may repeat an earlier one's plan, but only if its arguments allow that."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pytest
from support import DTYPES, assert_same

import numfuse as nf

A = np.arange(1.0, 9.0)


@pytest.fixture
def warmed(request: pytest.FixtureRequest) -> Callable[..., nf.Kernel]:
    """Gives a kernel that no other test shares, and that has been called on the arguments."""

    def warm(text: str, *arguments: Any, **keywords: Any) -> nf.Kernel:
        kernel = nf.compile(f"{text}  # {request.node.name}")
        for _ in range(2):
            kernel(*arguments, **keywords)
        return kernel

    return warm


def test_other_arrays_give_other_results_in_new_memory(warmed: Any) -> None:
    kernel = warmed("a*b", A, A)
    first, second = kernel(A, A + 1), kernel(A + 2, A)
    assert_same((first, second), (A * (A + 1), (A + 2) * A))
    assert not np.shares_memory(first, second)


@pytest.mark.parametrize("dtype", ["i1", "f4"])
def test_a_scalar_of_another_value_or_kind(warmed: Any, dtype: str) -> None:
    a = A.astype(dtype)
    kernel = warmed("a*s", a, 2)
    for s in [
        3,
        2.5,
        1j,
        2 - 1j,
        True,
        -0.0,
        0.0,
        np.float64(2),
        np.int16(3),
        np.array(4),
        2,
        False,
        5,
    ]:
        assert_same(kernel(a, s), a * s)


def test_a_scalar_that_stops_fitting(warmed: Any) -> None:
    a = A.astype(np.uint8)
    kernel = warmed("a + s", a, 1)
    for s in 256, -1, 2**64 + 1:
        with pytest.raises(OverflowError):
            kernel(a, s)
        assert_same(kernel(a, 7), a + 7)
    below = warmed("a < s", a, 3)
    for s in 300, -1, 2**64 + 3, 3:
        assert_same(below(a, s), a < s)


def test_a_scalar_that_chooses_the_operation(warmed: Any) -> None:
    a = np.array([-np.inf, -0.0, 4.0])
    power = warmed("a**s", a, 3.0)
    for s in 0.5, 2.0, -1.0, 3.0, 0.5:
        assert_same(power(a, s), a**s)
    scaled = warmed("a*(1/s)", a, 2)
    with pytest.raises(ZeroDivisionError):
        scaled(a, 0)
    assert_same(scaled(a, 4), a / 4)


@pytest.mark.parametrize("kind", [int, np.int64, np.array])
def test_another_slice_bound_or_axis(warmed: Any, kind: Any) -> None:
    sliced, picked = warmed("a[n:] + 1", A, kind(1)), warmed("a[n]", A, kind(1))
    for n in 2, 1, -3, 0, 7:
        assert_same((sliced(A, kind(n)), picked(A, kind(n))), (A[n:] + 1, A[n]))
    with pytest.raises(IndexError):
        picked(A, kind(8))
    square = A[:4].reshape(2, 2)
    assert_same(warmed("sum(a, axis=n)", square, kind(0))(square, kind(1)), square.sum(axis=1))


def test_a_bound_that_changes_in_place(warmed: Any) -> None:
    n = np.array(1)
    kernel = warmed("a[n:]", A, n)
    n[...] = 5
    assert_same(kernel(A, n), A[5:])


@pytest.mark.parametrize("first", [20, 10, 11], ids=["apart", "same", "shifted"])
def test_another_overlap_with_out(warmed: Any, first: int) -> None:
    memory = np.zeros(30)
    for text in "a*2", "a[::-1] + a":
        kernel = warmed(text, memory[10:18], out=memory[first : first + 8])
        for start in 20, 11, 10, 9, 17, 3, 2, 13:
            memory[:] = expected = np.arange(30.0)
            expected[start : start + 8] = eval(text, {"a": expected[10:18].copy()})
            out = memory[start : start + 8]
            assert kernel(memory[10:18], out=out) is out
            assert_same(memory, expected)


def test_out_that_comes_goes_or_stops_being_writable(warmed: Any) -> None:
    out = np.zeros(8)
    kernel = warmed("a + 1", A, out=out)
    assert_same(kernel(A * 2), A * 2 + 1)
    out.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        kernel(A * 3, out=out)
    assert_same(out, A + 1)
    assert_same(kernel(out), A + 2)


def look_alikes() -> Iterator[Any]:
    """Arrays with the values of `A`, that differ from it in one way each."""
    yield A.astype(A.dtype.newbyteorder())
    yield A.astype(np.int64)
    yield A.astype(np.float32)
    yield np.repeat(A, 2)[::2]
    yield A[::-1].copy()[::-1]
    yield A.copy()[None]
    unaligned = np.zeros(A.nbytes + 1, np.uint8)[1:].view(A.dtype)
    unaligned[:] = A
    yield unaligned


def test_another_byte_order_dtype_or_layout(warmed: Any) -> None:
    kernel = warmed("a + a", A)
    for a in [*look_alikes(), A[:7], np.broadcast_to(A[0], 8), *map(A.astype, DTYPES)]:
        for each in A, a, a, A:
            assert_same(kernel(each), each + each)


def test_out_with_another_byte_order_dtype_or_layout(warmed: Any) -> None:
    kernel = warmed("a + a", A, out=np.empty(8))
    for out in look_alikes():
        kernel(A, out=np.empty(8))
        if out.dtype.kind == "i":
            with pytest.raises(TypeError, match="cannot store"):
                kernel(A, out=out)
        else:
            assert kernel(A, out=out).ravel().tolist() == (A + A).tolist()


def test_another_memory_order(warmed: Any) -> None:
    square = np.arange(9.0).reshape(3, 3)
    result = warmed("a + 1", square)(square.T)
    assert_same(result, square.T + 1)
    assert result.flags.f_contiguous


def test_a_subclass_is_not_taken_for_a_plain_array(warmed: Any) -> None:
    kernel = warmed("a + 1", A)
    assert kernel(np.ma.masked_greater(A, 2)).count() == 2


@pytest.mark.parametrize(
    "dtype", dict.fromkeys([*DTYPES, np.dtype("c8"), np.dtype("c16")]), ids=str
)
def test_results_with_no_dimensions(warmed: Any, dtype: Any) -> None:
    a, out = np.arange(4).astype(dtype), np.zeros((), dtype)
    a = a * (1 + 2j) if a.dtype.kind == "c" else a
    kernel = warmed("a[1]", a)
    for each in a, a[::-1].copy(), a:
        assert_same(kernel(each), each[1])
        assert kernel(each, out=out) is out
        assert_same(out[()], each[1])


def test_an_error_in_the_elements_of_a_later_call(warmed: Any) -> None:
    n = np.arange(4)
    kernel = warmed("2**n", n)
    with pytest.raises(ValueError, match="negative power"):
        kernel(n - 1)
