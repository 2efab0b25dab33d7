"""Masked arrays, against numpy.ma."""

from typing import Any

import dask.array as da
import numpy as np
import pytest
from support import assert_same

import numfuse as nf
from numfuse._arrays.stage import Stage
from numfuse._language import REDUCTIONS

RANDOM = np.random.default_rng(3)
X, Y = np.ma.array(RANDOM.normal(size=(2, 6, 5)), mask=RANDOM.random((2, 6, 5)) < 0.3)
X[2] = X[:, 1] = np.ma.masked
VARIABLES = {
    "x": X,
    "y": Y,
    "n": np.ma.array([3, 0, -2, 1, 2], np.int16, mask=[0, 0, 1, 0, 0]),
    "whole": np.ma.array(np.arange(5.0)),
    "plain": RANDOM.normal(size=(3, 1, 5)),
    "missing": np.ma.masked,
}
NUMPY_MA = {name: getattr(np.ma, name, getattr(np, name)) for name in np.__all__}


def assert_matches(actual: Any, expected: Any) -> None:
    assert type(actual) is type(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert_same(np.ma.getmaskarray(actual), np.ma.getmaskarray(expected))
    np.testing.assert_allclose(np.ma.filled(actual, 0), np.ma.filled(expected, 0), rtol=1e-13)


@pytest.mark.parametrize(
    "text",
    [
        "x",
        "x*y + 1",
        "x + plain",
        "n*n + n",
        "x > y",
        "whole + 1",
        "x + missing",
        "exp(x) + hypot(y, n)",
        "sqrt(x)",
        "(x + 1j*y) / n",
        "var(x + 1j*y, axis=0)",
        "log(whole) + arccos(y)",
        "x / n",
        "n // n + n % n",
        "y ** 0.5",
        "where(x > 0, y, n)",
        "where(plain > 0, x, 0)",
        "(n + plain)[1:, 0, ::-1]",
        "x[2:] - 2*x[1:-1] + x[:-2]",
        "x.T[None]",
        "x[2, 0]",
        "n[0] + n",
        "sum(n + plain, axis=0)",
        "mean(n + plain)",
        "(x - mean(x, axis=0)) / std(x, axis=0)",
        "var(x, axis=1, ddof=2)",
        "max(x[2])",
        "x - mean(plain)",
    ],
)
def test_programs_give_numpy_ma_s_results(text: str) -> None:
    expected = eval(text, NUMPY_MA | VARIABLES)
    assert_matches(nf.evaluate(text, VARIABLES), expected)

    chunked = {name: da.from_array(VARIABLES[name], 3) for name in ("x", "y", "n", "whole")}
    lazy = nf.evaluate(text, VARIABLES | chunked)
    assert isinstance(lazy, da.Array)
    assert_matches(np.ma.asanyarray(lazy.compute(scheduler="synchronous"))[()], expected)


@pytest.mark.parametrize("function", sorted(REDUCTIONS))
@pytest.mark.parametrize("dtype", ["f8", "i1", "?", "c16"])
def test_reductions_skip_masked_elements(function: str, dtype: str) -> None:
    x = reference = np.ma.array((X.data * 2).round().astype(dtype), mask=X.mask.copy())
    if function.startswith("nan") and dtype == "f8":
        x.data[0, :3] = np.nan
        reference = np.ma.masked_invalid(x)
    for axis, keepdims in (None, False), (0, False), (-1, True):
        actual = nf.evaluate(f"{function}(x, axis={axis}, keepdims={keepdims})", x=x)
        if function == "count_nonzero":
            assert np.array_equal(actual, np.count_nonzero(x.filled(0), axis, keepdims=keepdims))
        else:
            method = getattr(reference, function.removeprefix("nan"))
            assert_matches(actual, method(axis=axis, keepdims=keepdims))


def test_data_and_masks_come_from_one_kernel(monkeypatch: pytest.MonkeyPatch) -> None:
    stages, run = [], Stage.run
    monkeypatch.setattr(Stage, "run", lambda stage: stages.append(stage) or run(stage))
    nf.compile("sqrt(x*x + y*y) / 2")(X, Y)
    (stage,) = stages
    assert nf.explain(*stage.compile()).count("kernel ") == 1


def test_a_masked_element_causes_no_error() -> None:
    n = np.ma.array([2, -1, 300], mask=[0, 1, 1])
    powers, narrow = nf.evaluate("3**n, cast(n, int8, overflow='error')", n=n)
    assert (powers.tolist(), narrow.tolist()) == ([9, None, None], [2, None, None])
    with pytest.raises(nf.errors.ValueError, match="negative power"):
        nf.evaluate("3**-n", n=n)


@pytest.mark.parametrize("exponent", ["y", "y + 0", "[-1, 2]"])
def test_a_masked_base_spares_its_exponent(exponent: str) -> None:
    x = np.ma.array([2, 2], mask=[1, 0])
    assert nf.evaluate(f"x**({exponent})", x=x, y=np.array([-1, 2])).tolist() == [None, 4]


def test_the_variable_of_a_derivative_keeps_a_name() -> None:
    x = np.ma.array([2, 2], mask=[1, 0])
    assert nf.evaluate("t = x*2.0; grad(x*1.0, t)", x=x).tolist() == [None, 0]


def test_a_result_keeps_the_fill_value_and_shares_no_memory() -> None:
    x = np.ma.array([1.0, 2.0], mask=[0, 1], fill_value=-999)
    for result in nf.evaluate("x, x[:], x + 1", x=x):
        assert result.fill_value == -999
        assert not np.shares_memory(result.data, x.data)
        result[0] = np.ma.masked
    assert x.tolist() == [1, None]


def test_out_takes_the_mask() -> None:
    x = np.ma.array([1.0, 2.0, 3.0], mask=[0, 0, 1])
    assert nf.evaluate("x[::-1]*2", x=x, out=x) is x
    assert x.tolist() == [None, 4, 2]
    with pytest.raises(nf.errors.TypeError, match="mask would be lost"):
        nf.evaluate("x", x=x, out=np.empty(3))
    first, second = np.ma.zeros(3), np.ma.zeros(3, int)
    with pytest.raises(nf.errors.TypeError, match="cannot store"):
        nf.evaluate("x, x", x=x, out=(first, second))
    assert first.tolist() == [0, 0, 0]
