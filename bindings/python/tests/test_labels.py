"""pandas and xarray, against their own arithmetic."""

from typing import Any

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from support import run_python

import numfuse as nf

RANDOM = np.random.default_rng(5)
PANDAS = {
    "s": pd.Series(RANDOM.normal(size=4), list("dbca"), name="s"),
    "same": pd.Series(np.arange(4, dtype=np.int16), list("dbca"), name="same"),
    "other": pd.Series([1, 2, 3], list("abz"), name="s"),
    "repeats": pd.Series([1.0, 2.0], ["a", "a"]),
    "frame": pd.DataFrame(RANDOM.normal(size=(3, 4)), [30, 10, 20], list("dbca")),
    "shuffled": pd.DataFrame(RANDOM.normal(size=(3, 2)), [10, 20, 40], list("az")),
    "plain": np.arange(4.0),
}


@pytest.mark.parametrize(
    ("text", "in_pandas"),
    [
        ("2*s + 1", None),
        ("s*same", None),
        ("same + 1", None),
        ("s > same", None),
        ("s*plain", None),
        ("s + other", None),
        ("repeats*repeats", None),
        ("frame*s", None),
        ("other - frame", None),
        ("frame + shuffled", None),
        ("frame.T*2", None),
        ("sqrt(abs(s))", "np.sqrt(abs(s))"),
        ("s[1:] - s[:-1]", "s.iloc[1:] - s.iloc[:-1]"),
        ("s[True:]", "s.iloc[1:]"),
        ("frame[1] + s[0]", "frame.iloc[1] + s.iloc[0]"),
        ("frame[..., 1]", "frame.iloc[:, 1]"),
        ("s - mean(other)", "s - other.mean()"),
        ("sum(frame, axis=1)", "frame.sum(axis=1)"),
        (
            "(frame - mean(frame, axis=0)) / std(frame, axis=0)",
            "(frame - frame.mean()) / frame.std(ddof=0)",
        ),
        (
            "frame - max(shuffled, axis=1, keepdims=True)",
            "frame.sub(shuffled.max(axis=1), axis=0)",
        ),
        ("frame - min(frame, keepdims=True)", "frame - frame.min(axis=None)"),
    ],
)
def test_pandas_labels_are_kept_and_aligned(text: str, in_pandas: str | None) -> None:
    expected = eval(in_pandas or text, {"np": np, **PANDAS})
    check = pd.testing.assert_frame_equal if expected.ndim == 2 else pd.testing.assert_series_equal
    check(nf.evaluate(text, PANDAS), expected, rtol=1e-13, atol=0)


def test_a_frame_is_a_mapping_and_each_result_has_its_own_labels() -> None:
    frame = pd.DataFrame({"a": [1, 2], "b": [0.5, 1.5]}, pd.date_range("2020", periods=2))
    frame.attrs = {"source": ["probe"]}
    product, total, other = nf.evaluate("a*b, sum(a), other*2", frame, other=PANDAS["other"])
    pd.testing.assert_series_equal(product, frame.a * frame.b)
    pd.testing.assert_series_equal(other, PANDAS["other"] * 2)
    assert (total, product.attrs) == (3, frame.attrs)
    same = nf.compile("a")(frame.a)
    same.iloc[0] = 7
    assert frame.a.tolist() == [1, 2]


@pytest.mark.parametrize(
    ("text", "error", "message"),
    [
        ("s > other", ValueError, "identical labels"),
        ("s + repeats", ValueError, "repeat"),
        ("where(s, other, 0)", ValueError, "identical labels"),
        ("other + plain", ValueError, "'plain' has no labels"),
        ("s + plain[:, None]", ValueError, "does not fit"),
        ("s[:, None]", IndexError, "no labels"),
        ("s[4]", IndexError, "out of range"),
        ("nullable + 1", TypeError, "'nullable' holds Int64"),
        ("mixed + 1", TypeError, "several dtypes"),
        ("s + masked", TypeError, "cannot be combined"),
        ("s + named", TypeError, "cannot be combined"),
        ("s + lazy", TypeError, "cannot be combined"),
    ],
)
def test_what_pandas_cannot_line_up_is_refused(
    text: str, error: type[Exception], message: str
) -> None:
    others = {
        "nullable": pd.Series([1, None], dtype="Int64"),
        "mixed": pd.DataFrame({"a": [2**60 + 1], "b": [0.5]}),
        "masked": np.ma.zeros(4),
        "named": xr.DataArray(np.zeros(4)),
        "lazy": da.zeros(4),
    }
    with pytest.raises(error, match=message) as caught:
        nf.evaluate(text, PANDAS | others)
    assert isinstance(caught.value, nf.Error)


def named(name: str | None, **coordinates: Any) -> Any:
    shape = [len(labels) for labels in coordinates.values()]
    return xr.DataArray(RANDOM.normal(size=shape), coordinates, name=name, attrs={"by": "probe"})


XARRAY = {
    "a": named("a", time=[1, 2, 3], place=list("pqr")).assign_coords(height=("place", [5, 6, 7])),
    "b": named("b", place=list("pqr"), time=[1, 2, 3]),
    "later": named("a", time=[4, 3, 2]),
    "deep": named(None, depth=[0, 10]),
    "bare": xr.Variable("time", np.float32([1, 2, 3])),
    "plain": np.arange(3.0),
}


@pytest.mark.parametrize(
    ("text", "in_xarray"),
    [
        ("2*a + 1", None),
        ("a*b", None),
        ("b - a", None),
        ("deep*a + b", None),
        ("a + later", None),
        ("a*bare + plain", None),
        ("a + a[::-1]*bare", None),
        ("sum(a + later*bare, axis='time')", "(a + later*bare).sum('time')"),
        ("bare*2", None),
        ("a.T[::-1, 0] + b[1:]", None),
        ("a[0, 1]*2", None),
        ("where(a > 0, b, deep)", "xr.where(a > 0, b, deep)"),
        ("sum(a*deep, axis=1)", "(a*deep).sum('place')"),
        ("mean(a*b, axis=('place', 'time'))", "(a*b).mean()"),
        ("max(a, axis='time', keepdims=True)", "a.max('time', keepdims=True)"),
        ("argmax(b, axis='time')", "b.argmax('time')"),
        ("(a - mean(a, axis='place')) / std(b, axis=0)", "(a - a.mean('place')) / b.std('place')"),
        ("a - max(a, axis=1, keepdims=True)", "a - a.max('place')"),
        ("a - mean(later)", "a - later.mean()"),
    ],
)
def test_xarray_broadcasts_by_name(text: str, in_xarray: str | None) -> None:
    expected = eval(in_xarray or text, {"xr": xr, **XARRAY})
    chunked = {name: it.chunk(2) for name, it in XARRAY.items() if name != "plain"}
    eager, lazy = nf.evaluate(text, XARRAY), nf.evaluate(text, XARRAY | chunked)
    assert isinstance(eager.data, np.ndarray)
    assert isinstance(lazy.data, da.Array)
    for actual in eager, lazy.compute(scheduler="synchronous"):
        xr.testing.assert_allclose(actual, expected, rtol=1e-13, atol=0)
        assert (type(actual), actual.dtype) == (type(expected), expected.dtype)
        if not text.startswith("where"):
            assert getattr(actual, "name", None) == getattr(expected, "name", None)
            assert actual.attrs == expected.attrs


def test_xarray_s_own_option_chooses_the_join() -> None:
    with xr.set_options(arithmetic_join="outer"):
        xr.testing.assert_identical(nf.evaluate("a + later", XARRAY), eval("a + later", {}, XARRAY))
    with xr.set_options(arithmetic_join="exact"), pytest.raises(nf.errors.ValueError, match="line"):
        nf.evaluate("a + later", XARRAY)


@pytest.mark.parametrize(
    ("text", "error", "message"),
    [
        ("bare + bare[1:]", ValueError, "do not line up"),
        ("a + later + plain[:2]", ValueError, "has no labels"),
        ("deep + plain", ValueError, "does not fit"),
        ("sum(a, axis='depth')", np.exceptions.AxisError, "no dimension 'depth'"),
        ("grad(a + later*bare, a)", ValueError, "align them first"),
        ("a[None]", IndexError, "no labels"),
        ("dataset + 1", TypeError, "Dataset"),
    ],
)
def test_what_xarray_cannot_line_up_is_refused(
    text: str, error: type[Exception], message: str
) -> None:
    with pytest.raises(error, match=message) as caught:
        nf.evaluate(text, XARRAY, dataset=XARRAY["a"].to_dataset())
    assert isinstance(caught.value, nf.Error)


def test_a_library_is_imported_only_by_its_user() -> None:
    run_python("""
        import sys
        import numpy as np
        import numfuse as nf

        def loaded():
            return {"numpy.ma", "pandas", "xarray", "dask"} & set(sys.modules)

        nf.evaluate("a + b", a=np.ones(2), b=np.float32(1))
        assert "numfuse._arrays" not in sys.modules
        nf.evaluate("a + 1", a=[1, 2])
        assert loaded() == set()
        nf.evaluate("a - mean(a[1:])", a=np.ma.array([1, 2]))
        assert loaded() == {"numpy.ma"}
        import pandas
        nf.evaluate("a - mean(a[1:])", a=pandas.Series([1, 2]))
        assert loaded() == {"numpy.ma", "pandas"}
    """)


def test_each_operation_aligns_its_own_operands() -> None:
    a, b = pd.Series([1.5, 2.5], ["p", "q"]), pd.Series([10.0, 20], ["q", "r"])
    k = pd.Series([2**53 + 1] * 2, ["p", "q"])
    pd.testing.assert_series_equal(nf.evaluate("fmax(a, 0) + b", a=a, b=b), np.fmax(a, 0) + b)
    pd.testing.assert_series_equal(nf.evaluate("k % 2 + b", k=k, b=b), k % 2 + b)
    _, second = nf.evaluate("t = fmax(b + 0*a, 0); t, t + a", a=a, b=b)
    pd.testing.assert_series_equal(second, np.fmax(b + 0 * a, 0) + a)


def test_a_plain_array_does_not_follow_the_wrong_dimension() -> None:
    grid, column = xr.DataArray(np.eye(2), dims=["x", "y"]), xr.DataArray([1.0, 2], dims="x")
    with pytest.raises(ValueError, match="no labels"):
        nf.evaluate("grid + column*[1, 100]", grid=grid, column=column)
