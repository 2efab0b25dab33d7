"""`fuse`, against the same function run by NumPy."""

import collections
import functools
import math
import pickle
import weakref
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from support import assert_same

import numfuse as nf

RANDOM = np.random.default_rng(8)
X = RANDOM.uniform(0.5, 2, (5, 7)).astype(np.float32)
Y = RANDOM.uniform(-2, 2, 7)
N = RANDOM.integers(1, 9, (5, 7), np.int16)
GAIN = 2.0

Pair = collections.namedtuple("Pair", "low high")


def accumulate(x: Any, y: Any, n: Any) -> Any:
    total = np.zeros_like(x)
    alias = total
    for power in range(3):
        total += y * power
        total *= n
    return alias


def shift_total(x: Any, y: Any, n: Any) -> Any:
    total = before = n.sum()
    total += 0.5
    return total, before


def accumulate_with_no_dimensions(x: Any, y: Any, n: Any) -> Any:
    total = alias = np.zeros_like(x[0, 0])
    total += y.max()
    return alias + 0


FUNCTIONS: list[Callable[..., Any]] = [
    lambda x, y, n: x * 2 + 1 / 3 - (-1.5) ** 2 / x,
    lambda x, y, n: (-2) ** n + 7 // n - 7 % n + (1 << n) + (n >> 1),
    lambda x, y, n: (~n ^ 3 | 8 & n, -x, +x, abs(y), *divmod(n, 3), *divmod(20, n)),
    lambda x, y, n: ((x > 1) & (y <= 0) | (n == 3), 1 < x, x != y, x >= 1),  # noqa: SIM300
    lambda x, y, n: (x * np.float64(2), np.float32(2) * n, x * -0.0, x + np.inf, n + True),
    lambda x, y, n: (x + [1, 2, 3, 4, 5, 6, 7], Y * x, np.arange(7) - n),  # noqa: RUF005
    lambda x, y, n: np.where(y > 0, np.sqrt(x), 0),
    lambda x, y, n: (*np.frexp(x), *np.divmod(y, x), np.reciprocal(x), np.ldexp(x, n)),
    lambda x, y, n: (np.clip(x, 1, 1.5), x.clip(max=1), np.clip(1, y, None), n.clip(2, 5)),
    lambda x, y, n: (np.round(y, 2), x.round(), x.astype(np.int8), np.astype(n, "f2")),
    lambda x, y, n: (x[1:, ::2] - x[:-1, ::-2], x[0], x[..., None], x[2, np.int8(-1)], x.T),
    lambda x, y, n: ((x + y)[1:3].transpose(), x[()], x.real, x.imag, x.copy(), x),
    lambda x, y, n: (np.diff(x), np.diff(n, 2, axis=0), np.diff(y > 0)),
    lambda x, y, n: (n.sum(), np.sum(n, 0), n.prod(axis=(0, 1)), n.sum(1, np.int8, None, True)),
    lambda x, y, n: (x - x.max(1, keepdims=True), np.amin(x, -1), x.argmax(0), np.nanmax(y)),
    lambda x, y, n: ((y > 0).any(), np.all(n, axis=0), np.count_nonzero(n > 3, axis=1)),
    lambda x, y, n: (np.add.reduce(n), np.maximum.reduce(x, 1), np.logical_or.reduce(n > 7, None)),
    lambda x, y, n: (np.ones_like(n), np.full_like(x, 0.1), np.zeros_like(y, bool)),
    lambda x, y, n: x[: len(x) // 2] / (x + y)[1:].size * n.sum(0, keepdims=True).ndim,
    lambda x, y, n: y.astype((x * n).dtype) + sum(row for row in x),
    lambda x, y, n: x + 1 if isinstance(x * 2, np.ndarray) else None,
    accumulate,
    shift_total,
    accumulate_with_no_dimensions,
    lambda x, y, n: (np.angle(n > 3), np.angle(-n), np.around(y), np.amax(n)),
]


@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_function_gives_what_numpy_gives(function: Callable[..., Any]) -> None:
    fused = nf.fuse(function)
    for x, y, n in [(X, Y, N), (X, Y, N), (X[1:].astype(float), Y.astype("f4"), N[1:])]:
        assert_same(fused(x, y, n), function(x, y, n))


def test_every_ufunc_is_right_or_refused() -> None:
    refused = set()
    for ufunc in {it for it in vars(np).values() if isinstance(it, np.ufunc)}:
        operand = N if not any(types.startswith("f") for types in ufunc.types) else X / 2.5
        arguments = [operand, N if ufunc is np.ldexp else operand[::-1]][: ufunc.nin]
        try:
            result = nf.fuse(ufunc)(*arguments)
        except nf.errors.TypeError as error:
            assert ufunc.__name__ in str(error)  # noqa: PT017
            refused.add(ufunc.__name__)
        else:
            assert_same(result, ufunc(*arguments), within=4)
    assert refused <= {
        *("bitwise_count", "gcd", "lcm", "isnat", "spacing", "modf", "heaviside"),
        *("float_power", "logaddexp2", "matmul", "matvec", "vecmat", "vecdot"),
    }


def test_bools_are_their_own_conjugates() -> None:
    assert_same(nf.fuse(lambda x: (x > 1).conj())(X), X > 1)


def test_a_complex_spread_in_a_given_dtype_is_refused() -> None:
    with pytest.raises(TypeError, match="std of complex numbers with a dtype"):
        nf.fuse(lambda z: np.std(z, dtype=float))(X + 1j)


def test_complex_numbers() -> None:
    def rotate(z: Any, w: Any) -> Any:
        return (z * w + 2j).conj(), z.real - np.imag(z), np.angle(z, deg=True), abs(z)

    z = X + 1j * X[::-1]
    for w in (1j, -2.0):
        for ours, theirs in zip(nf.fuse(rotate)(z, w), rotate(z, w), strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=1e-6, strict=True)


def test_other_libraries_arrays_reach_the_kernel() -> None:
    def scale(x: Any, y: Any) -> Any:
        return x * y + x / len(x)

    fused, masked = nf.fuse(scale), np.ma.masked_less(Y, 0)
    series, labelled = pd.Series(Y, list("abcdefg")), xr.DataArray(Y, dims="t")
    assert fused(masked, Y).tolist() == scale(masked, Y).tolist()
    assert fused(series, series[::-1]).equals(scale(series, series[::-1]))
    assert fused(labelled, labelled.rename(t="u")).equals(scale(labelled, labelled.rename(t="u")))
    assert_same(fused(da.from_array(Y, 3), 2).compute(), scale(Y, 2))
    assert nf.fuse(lambda x: series * x)(Y).equals(series * Y)
    assert nf.fuse(lambda x: x * masked)(Y).tolist() == (masked * Y).tolist()


LIBRARIES: dict[str, Callable[[Any], Any]] = {
    "masked": np.ma.array,
    "pandas": lambda x: pd.Series(x) if x.ndim == 1 else pd.DataFrame(x),
    "xarray": xr.DataArray,
    "dask": da.from_array,
}
CLASSES = np.ndarray, np.float32, float, np.ma.MaskedArray, pd.Series, pd.DataFrame
CLASSES += xr.DataArray, da.Array


def assert_same_classes(step: Callable[[Any], Any], *arguments: Any) -> None:
    def classes(x: Any) -> Any:
        value = step(x)
        return np.isscalar(value), *[isinstance(value, kind) for kind in CLASSES]

    fused = nf.fuse(classes)
    for x in arguments:
        assert fused(x) == classes(x)


@pytest.mark.parametrize(
    "text",
    [
        *("x", "x * 2", "x.sum()", "x.sum(keepdims=True)", "x[...]", "x[()]", "x.T", "x.real"),
        *("x.copy()", "x.astype(float)", "np.where(x, x, 0)", "np.clip(x, 0, 1)", "x.round()"),
        *("x.max().T", "x.max().real", "x.max().copy()", "x.max().astype(float)"),
        *("np.copy(x.max())", "np.zeros_like(x.max())", "x[None][0]", "x[None][0, ...]"),
    ],
)
def test_a_value_has_the_class_that_numpy_gives_it(text: str) -> None:
    assert_same_classes(eval(f"lambda x: {text}"), X, X[0, 0, ...], X[0], Y)


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_value_has_the_class_that_its_library_gives_it(library: str) -> None:
    for step in lambda x: x, lambda x: x * 2, lambda x: x.max(axis=0):
        assert_same_classes(step, *map(LIBRARIES[library], (X, Y)))


@pytest.mark.parametrize(
    "make",
    [np.array, lambda x: x.view(np.memmap), *LIBRARIES.values()],
    ids=["plain", "subclass", *LIBRARIES],
)
def test_an_array_may_change_after_its_use(make: Callable[[Any], Any]) -> None:
    def twice(x: Any) -> Any:
        weights = make(np.ones(10_000))
        first = x * weights
        weights[:] = 2
        return first + x * weights

    assert_same(np.asarray(nf.fuse(twice)(np.ones(10_000))), np.full(10_000, 3.0))


def test_statistics() -> None:
    def statistics(x: Any) -> Any:
        return x.mean(), np.std(x, 0, ddof=1), np.var(x, correction=1), x.mean(dtype=np.float64)

    assert_same(nf.fuse(statistics)(X), statistics(X), within=4)


@nf.fuse
def softmax(x: Any, axis: int = -1, *, temperature: float = 1.0) -> Any:
    """Normalises."""
    e = np.exp((x - x.max(axis, keepdims=True)) / temperature)
    return e / e.sum(axis, keepdims=True)


def test_keywords_and_defaults() -> None:
    plain: Any = softmax.unfused
    for positional, named in [
        ((X,), {}),
        ((X, 0), {}),
        ((X, 1), {"temperature": 3.0}),
        ((), {"temperature": 2, "axis": (0, 1), "x": X}),
        ((X, None), {}),
    ]:
        assert_same(softmax(*positional, **named), plain(*positional, **named), within=8)
    assert (softmax.__name__, softmax.__doc__) == ("softmax", "Normalises.")
    assert pickle.loads(pickle.dumps(softmax)) is softmax


@pytest.fixture
def traces(monkeypatch: pytest.MonkeyPatch) -> list[None]:
    """Gains an item for each run of a function on tracers."""
    from numfuse._tracing import fused

    runs: list[None] = []
    monkeypatch.setattr(fused, "Trace", lambda new=fused.Trace: runs.append(None) or new())
    return runs


def test_a_pure_function_is_traced_once_into_one_loop(traces: list[None]) -> None:
    def helper(x: Any) -> Any:
        return np.tanh(x) * math.pi

    inner = nf.fuse(lambda x: x + GAIN)
    fused = nf.fuse(lambda x, a: inner(helper(x)) * (a + 1))
    for x, a in [(X, 0.5), (Y, 1.5), (X[0], -3.0)]:
        assert_same(fused(x, a), (helper(x) + GAIN) * (a + 1), within=64)
    assert len(traces) == 1
    assert nf.explain(*fused.trace(X, 0.5)).count("kernel ") == 1


def test_rebound_globals_and_cells_are_seen(monkeypatch: pytest.MonkeyPatch) -> None:
    offset = 1
    fused = nf.fuse(lambda x: x * GAIN + offset)
    assert_same(fused(Y), Y * 2 + 1)
    monkeypatch.setitem(globals(), "GAIN", 3.0)
    assert_same(fused(Y), Y * 3 + 1)
    offset = 5
    assert_same(fused(Y), Y * 3 + 5)


@pytest.mark.parametrize("length", [7, 100_000])
def test_closures_over_arrays_are_never_stale(length: int) -> None:
    x, weights = np.arange(float(length)), np.ones(length)
    fused = nf.fuse(lambda x: x * weights + weights * 2)
    kernel = fused.trace(x)[0]
    weights += 1
    assert_same(fused(x), x * 2 + 4)
    weights = np.zeros(length)
    assert_same(fused(x), x * 0)
    assert fused.trace(x)[0] is kernel


def test_random_numbers_and_scratch_arrays_are_not_frozen() -> None:
    noisy = nf.fuse(lambda x: x + np.random.random())
    assert noisy(Y)[0] != noisy(Y)[0]

    def reuse(x: Any) -> Any:
        scratch = np.ones(7)
        first = x * scratch
        scratch *= 3
        return first + scratch

    assert_same(nf.fuse(reuse)(Y), reuse(Y))


class Model:
    def __init__(self) -> None:
        self.weights, self.time = Y.copy(), 0.0

    @nf.fuse
    def step(self, x: Any, interval: float = 0.25) -> Any:
        self.time += interval
        return x * self.weights + self.time / 2 + x**2

    @nf.fuse
    @staticmethod
    def double(x: Any) -> Any:
        return 2 * x


def test_methods_follow_their_object_and_a_changing_constant_becomes_an_input() -> None:
    model = Model()
    for time in (0.25, 0.5, 0.75):
        model.weights = model.weights * 2
        assert_same(model.step(X, 0.25), X * model.weights + time / 2 + X**2)
    first, second = (Model.step.trace(model, X)[0] for _ in range(2))
    assert first is second
    assert "** 2" in first.text
    assert_same(model.double(X), 2 * X)
    reference = weakref.ref(model)
    del model
    assert reference() is None


@pytest.mark.parametrize(
    "function",
    [
        lambda x, k: sum(x * step for step in range(k)),
        lambda x, k: x if k > 2 else -x,
        lambda x, k: x * math.sqrt(k) * abs(-k),
        lambda x, k: x + 1 if isinstance(k, int) else x,
        lambda x, k: x * len([0, 0] * k) + len(f"{k}{k}"),
        lambda x, k: x[k:] - x[:-k],
        lambda x, k: x[k:] / len(x[k:]),
        lambda x, k: x * {2: 0.5, 3: 4}[k],
        lambda x, k: x[:, :k] + np.arange(k),
        lambda x, k: x * k.conjugate() * k.real,
        lambda x, k: x * np.copy(k),
    ],
)
def test_numbers_can_steer_the_function(function: Callable[..., Any]) -> None:
    fused = nf.fuse(function)
    for k in (2, 3, 2):
        assert_same(fused(X, k), function(X, k))


def test_other_arguments_select_a_trace() -> None:
    @nf.fuse
    def apply(x: Any, how: Any, flip: bool, scales: Any) -> Any:
        y = x * scales[0] if how == "scale" else how(x)
        return -y if flip else y

    assert_same(apply(N, "scale", False, (1,)), N)
    assert_same(apply(N, "scale", True, (1.0,)), N * -1.0)
    assert_same(apply(N, np.square, True, None), -(N * N))
    assert_same(apply(N, lambda x: x + 1, False, None), N + 1)
    assert len(apply.trace(N, "scale", False, [X])[0].inputs) == 2


def test_results_keep_their_containers() -> None:
    fused = nf.fuse(lambda x, k: {"range": Pair(x.min(), x.max()), "rest": [(x + 1,), k, None]})
    for k in (1, 2):
        result = fused(Y, k)
        assert result["range"] == Pair(Y.min(), Y.max())
        assert type(result["range"]) is Pair
        assert_same(result["rest"][0], (Y + 1,))
        assert result["rest"][1:] == [k, None]
        assert type(result["rest"][1]) is int
    fresh = nf.fuse(lambda x: (x + 1, np.zeros(2)))
    assert fresh(Y)[1] is not fresh(Y)[1]


def change_argument(x: Any) -> Any:
    x += 1
    return x


def change_viewed(x: Any) -> Any:
    y = x + 1
    view = y[1:]
    y *= 2
    return view


def change_element(x: Any) -> Any:
    y = x + 1
    view = y[0, ...]
    view += 1
    return y


def assign(x: Any) -> Any:
    y = x + 1
    y[0] = 0
    return y


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda x: x if x.sum() > 0 else -x, "control flow"),
        (lambda x: 0 < x < 1, "control flow"),
        (lambda x: max(x, 0), "np.where"),
        (lambda x: math.sin(x), "Python number"),
        (lambda x: np.asarray(x) + 1, "np.asarray"),
        (lambda x: np.sort(x), "numpy.sort"),
        (lambda x: np.linalg.norm(x), "numpy.linalg.norm"),
        (lambda x: x.cumsum(), "'cumsum'"),
        (lambda x: x @ x, "matrix product"),
        (lambda x: x[x > 0], "mask"),
        (lambda x: x[[0, 1]], "by an array"),
        (lambda x: x[x.argmax()], "by an array"),
        (lambda x: np.where(x), "two choices"),
        (lambda x: np.add.accumulate(x), "add.accumulate"),
        (lambda x: np.add(x, 1, out=np.empty(7)), "out="),
        (lambda x: np.add(x, 1, where=x > 0), "'where'"),
        (lambda x: x.sum(initial=1), "'initial'"),
        (lambda x: x.astype(object), "object"),
        (lambda x: x + "1", "str"),
        (lambda x: collections.deque([x]), "deque"),
        (change_argument, "on an argument"),
        (change_viewed, "with views"),
        (change_element, "a view"),
        (assign, "assignment"),
    ],
)
def test_anything_else_is_a_clear_error(function: Callable[..., Any], words: str) -> None:
    before = Y.copy()
    with pytest.raises(nf.errors.TypeError, match=words):
        nf.fuse(function)(Y)
    assert_same(Y, before)


def test_a_change_to_a_container_of_arrays_is_not_lost_in_silence() -> None:
    with pytest.raises(nf.errors.TypeError, match="return a new one"):
        nf.fuse(lambda state: state.update(u=state["u"] * 2))({"u": Y})


def test_a_tracer_is_no_use_after_its_call() -> None:
    kept: list[Any] = []
    nf.fuse(lambda x: kept.append(x) or x + 1)(Y)
    with pytest.raises(nf.errors.TypeError, match="after its call"):
        kept[0] + 1


def test_options_reach_the_kernel() -> None:
    fused = nf.fuse(backend="cranelift")(functools.partial(np.multiply, 2))
    assert fused.trace(Y)[0].options["backend"] == "cranelift"
    with pytest.raises(TypeError, match="no option"):
        nf.fuse(speed=11)


def test_threads_share_a_function() -> None:
    fused = nf.fuse(lambda x, k: sum(x for _ in range(k)))
    with ThreadPoolExecutor(4) as pool:
        for k, result in enumerate(pool.map(lambda k: fused(N, k + 1), range(12))):
            assert_same(result, N * (k + 1))


def test_a_function_s_attributes_and_a_class_s_body_are_never_stale(
    monkeypatch: pytest.MonkeyPatch,
) -> None:
    @nf.fuse
    def by_attribute(x: Any) -> Any:
        return x * by_attribute.gain

    @nf.fuse
    def by_class(x: Any) -> Any:
        class Settings:
            gain = GAIN

        return x * Settings.gain

    for gain in 2.0, 3.0:
        by_attribute.gain = gain
        monkeypatch.setitem(globals(), "GAIN", gain)
        assert_same((by_attribute(Y), by_class(Y)), (Y * gain, Y * gain))


def test_a_helper_may_be_reloaded_in_place() -> None:
    def helper(x: Any) -> Any:
        return x + 1

    fused = nf.fuse(lambda x: helper(x) * 2)
    fused(Y)
    helper.__code__ = (lambda x: x - 1).__code__
    assert_same(fused(Y), (Y - 1) * 2)


def test_what_would_miss_a_mask_or_a_label_is_refused() -> None:
    with pytest.raises(TypeError, match="mask"):
        nf.fuse(lambda x: np.ma.filled(x + 1, 0))(np.ma.array([1.0, 2], mask=[0, 1]))
    with pytest.raises(TypeError, match="labels"):
        nf.fuse(lambda s: np.diff(s))(pd.Series([1.0, 4, 9]))
    with pytest.raises(TypeError, match="labels differ"):
        nf.fuse(lambda s, t: np.isscalar(s + t))(pd.Series([1, 2]), pd.Series([1, 2, 3]))
