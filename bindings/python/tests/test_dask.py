"""Dask arrays, against NumPy and against the engine on whole arrays."""

import itertools
import os
import re
import signal
from pathlib import Path
from typing import Any

import dask
import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster, wait
from distributed.protocol import deserialize, serialize
from support import BFLOAT16, assert_same

import numfuse as nf
from numfuse._arrays.dask import ChunkKernel
from numfuse._language import REDUCTIONS

RANDOM = np.random.default_rng(8)
X, Y = RANDOM.normal(size=(2, 12, 10))
ROW = RANDOM.normal(size=10).astype(np.float32)
NUMPY = {name: getattr(np, name) for name in dir(np) if not name.startswith("_")} | {"np": np}


def computed(lazy: Any) -> Any:
    """The value of `lazy`, which must be what it promised."""
    if isinstance(lazy, tuple):
        return tuple(map(computed, lazy))
    assert isinstance(lazy, da.Array)
    value = lazy.compute(scheduler="synchronous")
    assert (value.dtype, value.shape) == (lazy.dtype, lazy.shape)
    return value


def assert_close(actual: Any, expected: Any) -> None:
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if expected.dtype in (np.float64, np.complex128):
        np.testing.assert_allclose(actual, expected, rtol=1e-12, atol=1e-14)
    else:
        assert_same(actual, expected, within=1)


def kernels(*arrays: Any) -> list[ChunkKernel]:
    """The function of each task that runs a kernel on chunks."""
    graph = {key: task for array in arrays for key, task in dict(array.dask).items()}
    functions = (getattr(task, "func", None) for task in graph.values())
    return [function for function in functions if isinstance(function, ChunkKernel)]


def test_each_chunk_is_one_task_with_one_kernel_on_one_thread() -> None:
    x, y = da.from_array(X, (4, 5)), da.from_array(Y, (4, 5))
    kernel = nf.compile("t = sin(x)*cos(y); sqrt(t*t + 1) + exp(-x*scale)")
    for lazy in kernel(x, y, 2), nf.evaluate(kernel.text, x=x, y=y, scale=2):
        assert len(lazy.dask) == len(x.dask) + len(y.dask) + 6
        assert [it.kernel.options["threads"] for it in kernels(lazy)] == [1] * 6
        assert lazy.chunks == x.chunks
        assert_same(computed(lazy), kernel(X, Y, 2))


def test_a_kernel_keeps_its_options() -> None:
    lazy = nf.compile("x + 1", backend="interpreter", threads=2)(da.ones(2))
    (task,) = kernels(lazy)
    assert (task.kernel.options["backend"], task.kernel.options["threads"]) == ("interpreter", 2)


def test_a_kernel_keeps_its_dialect() -> None:
    counts = np.ma.array(np.arange(6, dtype=np.uint16), mask=[0, 0, 0, 0, 0, 1])
    kernel = nf.compile("x[:5] - 3, sum(x), mean(x), var(x)", dialect="numexpr")
    expected = kernel(counts.data[:5])
    assert expected[0].dtype == np.int32
    assert_same(computed(kernel(da.from_array(counts.data[:5], 2))), expected)
    assert_same(kernel(counts)[1:], expected[1:])


def test_results_of_one_shape_share_their_kernel() -> None:
    x = da.from_array(X, (4, 5))
    results = nf.evaluate("t = x*y; t + 1, t > 0, x - 1, row*2", x=x, y=Y, row=da.from_array(ROW))
    assert len(kernels(*results)) == 6 + 1
    assert_same(computed(results), (X * Y + 1, X * Y > 0, X - 1, ROW * 2))


def test_a_reduction_is_in_the_kernel_that_makes_its_operand() -> None:
    lazy = nf.evaluate("sum(exp(x)*x, axis=0)", x=da.from_array(X, (4, 5)))
    assert len(kernels(lazy)) == 6
    assert all(re.match(r"sum\(.*exp\(x\)", it.kernel.text) for it in kernels(lazy))


def test_a_reduction_within_chunks_needs_no_merging() -> None:
    x = da.from_array(X, (4, 10))
    lazy = nf.evaluate("std(x*x, axis=1, keepdims=True)", x=x)
    assert len(lazy.dask) == len(x.dask) + len(kernels(lazy)) == 6
    assert_same(computed(lazy), nf.evaluate("std(x*x, axis=1, keepdims=True)", x=X))


def test_nothing_is_computed_until_it_is_asked_for() -> None:
    def refuse(*_: object, **__: object) -> None:
        raise AssertionError("computed")

    huge = da.ones((10**6, 10**6), chunks=10**5, dtype=np.float32)
    with dask.config.set(scheduler=refuse):
        lazy = nf.evaluate("(x - mean(x, axis=0))[1:] / std(x)", x=huge)
    assert (lazy.shape, lazy.dtype) == ((10**6 - 1, 10**6), np.float32)


@pytest.mark.parametrize(
    "text",
    [
        "x*y + row",
        "x*s + n + [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]",
        "row*s*(1/3)",
        "(x + 2j*y)[1:].imag * conj(row*1j)",
        "row*sqrt(2) + np.e*pi",
        "x[:, :1]*row + y[0]",
        "x[2:] - 2*x[1:-1] + x[:-2]",
        "x[2:, 1:-1] + x[:-2, 1:-1] + x[1:-1, 2:] + x[1:-1, :-2] - 4*x[1:-1, 1:-1]",
        "(x + y)[n::2, ::-1].T",
        "x[..., None]*y[:, np.newaxis, :]",
        "x[n, -1] + y[0, 0]",
        "x[5:5] + 1",
        "x[-10**30:10**30:10**30] + x[::-10**30]",
        "x[-100::-1]",
        "(x - mean(x, axis=0)) / std(x, axis=0)",
        "(x - x.mean(1, keepdims=True)) / np.std(y, axis=-1, keepdims=True, correction=1)",
        "exp(x - amax(x, axis=1, keepdims=True)) / sum(exp(x), axis=1, keepdims=True)",
        "max(sum(abs(x - mean(x)), axis=0))",
        "sum(x*y, axis=(1, 0)) + sum(row)",
        "sum(x, axis=()) + var(sum(y))",
        "argmax(x*row + y.T.T)",
        "clip(x, min=-s, max=row).astype(np.float32) + round(y, 2)",
        "ldexp(frexp(x)[0], frexp(y)[1]) + x.real",
    ],
)
def test_programs_give_numpy_s_results(text: str) -> None:
    plain = {"x": X, "y": Y, "row": ROW, "s": 0.5, "n": np.int8(3)}
    expected = eval(text, NUMPY | plain)
    unlike = {"x": da.from_array(X, (5, 3)), "y": da.from_array(Y, ((1, 0, 11), (10,)))}
    assert_close(
        computed(nf.evaluate(text, plain | unlike | {"row": da.from_array(ROW, 4)})), expected
    )
    if re.search(r"\bx\b", text):
        assert_close(computed(nf.evaluate(text, plain | {"x": unlike["x"]})), expected)


@pytest.mark.parametrize(
    "text",
    [
        "(x > 0) - (y > 0)",
        "-1 < x < y and not y > 1 or x > 2",
        "x if y > 0 else 2**70 - (2**70 - 5)",
        "  t = x*2  # doubled\n      x = t[1:]\n a, b = [1, 2]; m, k = frexp(x); m*a + \\\n k*b",
        "; t = x + 1;; t = t*t;\r  t - y;",
        "_0 = x*y; out = _0*_0; sum(out) + _0",
        "cast(x*1000, 'int8', overflow='saturate') + cast(y, dtype=int)",
        "where(y=x, x=y, condition=x > 0) + arctan2(x=x, y=y)",
        "pair = x, y; pair[-2] * 1e999",
        "x[0, :2] * float16([[0.1, 2], [3, 4]]) + uint64([2**63, 1])",
        "u = x[1:]; t = 2.0; grad(sin(u)*t*mean(y), u) + grad(t*t*u, t) + grad(x[1:], u)",
        " + ".join(["x"] * 1200),
    ],
    ids=lambda text: text[:30],
)
def test_the_departures_from_python_hold(text: str) -> None:
    lazy = nf.evaluate(text, x=da.from_array(X, 6), y=Y)
    assert_close(computed(lazy), nf.evaluate(text, x=X, y=Y))


def test_a_bound_constant_and_awkward_names() -> None:
    variables = {"pi": da.from_array(X, 6), "out": 2, "_0": Y}
    lazy = nf.evaluate("(pi*out)[1:] + _0[1:] + np.pi", variables)
    assert_same(computed(lazy), (X * 2)[1:] + Y[1:] + np.pi)


def test_every_reduction_of_the_language_is_known() -> None:
    manual = (Path(__file__).parents[3] / "docs" / "language.md").read_text()
    assert set(re.findall(r"^\| `(\w+)\(x, axis=", manual, re.MULTILINE)) == REDUCTIONS


@pytest.mark.parametrize("function", sorted(REDUCTIONS))
def test_reductions_combine_across_chunks(function: str) -> None:
    ties = np.random.default_rng(1).integers(-2, 3, (9, 4))
    holes = np.where(X[:9, :4] > 1, np.nan, Y[:9, :4])
    holes[:3, 0] = np.nan
    arrays = [ties.astype(np.int8), ties > 0, holes, Y[:9, :4].astype(np.float32)]
    options = ["", ", axis=0", ", axis=-1, keepdims=True"]
    rarer = [(holes.astype(BFLOAT16), ""), (ties + 1j * holes, ", axis=0")]
    for array, option in [*itertools.product(arrays, options), *rarer]:
        text = f"{function}(x{option})"
        # A narrow tree has inner levels even for so few chunks.
        with dask.config.set(split_every=2):
            lazy = nf.evaluate(text, x=da.from_array(array, (3, 2)))
        assert_close(computed(lazy), nf.evaluate(text, x=array))


def test_reductions_are_as_accurate_as_on_a_whole_array() -> None:
    offset = 1e12 + np.arange(1000) % 7 / 4
    lazy = nf.evaluate("var(x, ddof=1)", x=da.from_array(offset, 130))
    assert_same(computed(lazy), np.var(offset - 1e12, ddof=1), within=8)
    halves = np.float16([60000, 60000, -60000, -60000, 1])
    assert_same(computed(nf.evaluate("sum(x)", x=da.from_array(halves, 2))), np.float16(1))


def test_a_product_does_not_overflow_in_a_chunk() -> None:
    factors = np.repeat([[2.0, 2.0**600], [0.5, 2.0**-600]], 1500, axis=0)
    factors[0, 0] = -6
    lazy = nf.evaluate("prod(x), prod(x, axis=0)", x=da.from_array(factors, (1400, 2)))
    assert_same(computed(lazy), (np.float64(-3), np.array([-3.0, 1.0])))


def test_empty_arrays_and_empty_chunks() -> None:
    empty = da.zeros((0, 4), chunks=2)
    results = computed(nf.evaluate("sum(x, axis=0), mean(x), var(x), max(x, axis=1)", x=empty))
    assert_same(results, (np.zeros(4), np.float64("nan"), np.float64("nan"), np.zeros(0)))
    gaps = da.from_array(np.array([3, 1, 2]), ((0, 2, 0, 1),))
    assert computed(nf.evaluate("min(x), argmin(x)", x=gaps)) == (1, 1)
    assert computed(nf.evaluate("x[2:0:-1]", x=gaps)).tolist() == [2, 1]


def test_equal_calls_have_equal_names_and_others_do_not() -> None:
    x = da.from_array(np.arange(4, dtype=np.int8), 2)
    scalars = [1, 1.0, True, 2, np.int8(1), np.int16(1), 0.0, -0.0]
    names = [nf.evaluate("x*s", x=x, s=scalar).name for scalar in scalars * 2]
    assert names[: len(scalars)] == names[len(scalars) :]
    assert len(set(names)) == len(scalars)
    reductions = nf.evaluate("var(x), var(x, ddof=1), std(x), sum(x), mean(x)", x=x)
    assert dask.compute(*reductions) == (1.25, 5 / 3, 1.25**0.5, 6, 1.5)


def test_a_later_change_to_a_numpy_input_is_not_seen() -> None:
    row, scalar = np.ones(4), np.array(1.0)
    lazy = nf.evaluate("x + row + scalar", x=da.zeros(4, chunks=2), row=row, scalar=scalar)
    row[:] = scalar[...] = 5
    assert_same(computed(lazy), np.full(4, 2.0))


@pytest.mark.parametrize(
    ("text", "error", "message"),
    [
        ("x + x[0, :3]", ValueError, "cannot be broadcast"),
        ("x[12]", IndexError, "out of range"),
        ("x[1.5]", IndexError, "integer"),
        ("x[x > 0]", TypeError, "known before"),
        ("x[:argmax(x)]", TypeError, "known before"),
        ("sum(x, axis=2)", np.exceptions.AxisError, "axis 2"),
        ("min(x[:0])", ValueError, "empty axis"),
        ("var(x, ddof=None)", TypeError, "None"),
        ("x + [x[0, 0]]", TypeError, "a list can hold only"),
        ("x << 1", TypeError, "x is float64"),
        ("unknown + 1", ValueError, "compute_chunk_sizes"),
        ("(" * 300 + "x" + ")" * 300, ValueError, "shorter statements"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_errors_come_at_the_call(text: str, error: type[Exception], message: str) -> None:
    x = da.from_array(X, 6)
    with pytest.raises(error, match=message) as caught:
        nf.evaluate(text, x=x, unknown=x[x > 0])
    assert isinstance(caught.value, nf.Error)


def test_out_is_refused() -> None:
    with pytest.raises(nf.errors.TypeError, match="'out' cannot be used"):
        nf.evaluate("x + 1", x=da.ones(2), out=np.empty(2))


def test_masked_chunks_behind_a_plain_meta_are_refused() -> None:
    x = da.ones(4, chunks=2).map_blocks(np.ma.masked_invalid, meta=np.empty(0))
    with pytest.raises(nf.errors.TypeError, match="masked"):
        computed(nf.evaluate("sum(x)", x=x))


@pytest.mark.parametrize("text", ["x +", "sum(x, axis=1)", "2**-x", "x[:, None]*x"])
def test_an_error_can_be_sent_between_workers(text: str) -> None:
    with pytest.raises(nf.Error) as caught:
        nf.evaluate(text, x=np.broadcast_to(1, 2**28 if "None" in text else 2))
    received = deserialize(*serialize(caught.value))
    assert (type(received), str(received)) == (caught.type, str(caught.value))
    assert received.span == caught.value.span


def test_a_cluster_finishes_after_losing_a_worker() -> None:
    whole = np.random.default_rng(2).normal(size=(400, 60))
    lazy = nf.evaluate(
        "t = sin(x)*x; (t - mean(t, axis=0)) / std(t, axis=0)", x=da.from_array(whole, (50, 30))
    )
    product = np.sin(whole) * whole
    expected = (product - product.mean(axis=0)) / product.std(axis=0)
    settings = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **settings) as cluster,
        Client(cluster) as client,
    ):
        held = client.persist(lazy)
        wait(held)
        processes = client.run(os.getpid)
        assert len({os.getpid(), *processes.values()}) == 3
        keys = {key for row in held.__dask_keys__() for key in row}
        holders = client.who_has()
        victim = holders[min(keys)][0]
        lost = {key for key in keys if list(holders[key]) == [victim]}
        assert lost

        os.kill(processes[victim], signal.SIGKILL)
        np.testing.assert_allclose(held.compute(), expected, rtol=1e-11, atol=1e-13)
        assert not any(victim in workers for workers in client.who_has().values())
