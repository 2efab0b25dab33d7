"""Complex numbers against NumPy and mpmath. The bounds are those of docs/complex.md."""

import itertools
from collections.abc import Callable
from typing import Any

import mpmath
import numpy as np
import pytest
from support import DTYPES, Array, DType, assert_same, awkward, combine, ulps

import numfuse as nf

COMPLEX: list[DType] = [np.dtype("c8"), np.dtype("c16")]
# The greatest error, as a multiple of the dtype's epsilon and of the result's magnitude.
BOUNDS = {
    **dict.fromkeys(["abs", "angle", "sign", "sqrt"], 2),
    **dict.fromkeys(["exp", "expm1", "log", "log2", "log10", "log1p"], 4),
    **dict.fromkeys(["sin", "cos", "tan", "sinh", "cosh", "tanh"], 4),
    **dict.fromkeys(["arcsin", "arccos", "arctan", "arcsinh", "arccosh", "arctanh"], 4),
}
# NumPy's formulas for these cancel near zero.
ONLY_IN_MPMATH = {"expm1", "log1p"}

each_dtype = pytest.mark.parametrize("dtype", COMPLEX, ids=str)
needs_long_double = pytest.mark.skipif(
    np.finfo(np.longdouble).nmant < 63, reason="the reference is NumPy's long double"
)


def from_parts(real: Any, imaginary: Any, dtype: DType) -> Array:
    z = np.empty(np.broadcast(real, imaginary).shape, dtype)
    z.real, z.imag = real, imaginary
    return z


def parts(z: Any) -> Array:
    return np.stack([np.real(z), np.imag(z)])


def specials(dtype: DType) -> Array:
    """Zeros, infinities and NaN, and points on each side of every branch point."""
    axis = np.array([0, 0.5, 1, 2, np.inf])
    axis = np.concatenate([axis, -axis, [np.nan]])
    return from_parts(*combine(axis, axis), dtype)


def samples(dtype: DType, count: int, exponents: int | None = None, seed: int = 0) -> Array:
    """Parts of every size, and points near the branch points, the unit circle and overflow."""
    random, info = np.random.default_rng(seed), np.finfo(dtype)
    low, high = (-exponents, exponents) if exponents else (info.minexp - info.nmant, info.maxexp)

    def spread(low: float, high: float) -> Array:
        signs = random.choice([-1, 1], (2, count))
        return from_parts(*signs * np.exp2(random.uniform(low, high - 1e-6, (2, count))), dtype)

    circle = np.exp(1j * random.uniform(-4, 4, count))
    anchors = random.choice([1, -1, 1j, -1j, np.pi / 2, 2j * np.pi], count)
    edge = random.choice([1, -1, 1j, -1j], count) * np.log(info.max)
    groups = [spread(low, high), spread(-3, 3), spread(-8, 8), circle, circle - 1]
    groups += [anchors + spread(-30, 0), anchors + spread(low, 0), edge + spread(-3, 1)]
    groups += [spread(low, low + 30), spread(high - 2, high)]
    return np.concatenate(groups).astype(dtype)


def errors(actual: Array, true: Array) -> Array:
    """In the unit of `BOUNDS`. An overflow counts as the greatest float."""
    info = np.finfo(actual.dtype)
    got, wanted = (np.clip(parts(it), -info.max, info.max) for it in (actual, true))
    distance = np.hypot(*(got.astype(np.longdouble) - wanted))
    magnitude = np.clip(np.abs(true), info.smallest_normal, np.finfo(np.longdouble).max)
    return np.asarray(np.where(np.isnan(true), 0, distance / magnitude / info.eps))


def assert_within(actual: Array, true: Array, bound: Any, *operands: Array) -> None:
    shares = errors(actual, true) / bound
    worst = int(np.argmax(shares))
    assert shares[worst] <= 1, (
        f"{actual[worst]} for {true[worst]} of {[it[worst] for it in operands]}: {shares[worst]}"
    )


def assert_alike(actual: Any, expected: Any, within: int = 0, *operands: Array) -> None:
    """The same class, dtype and shape, and each part the same to `within` ULP, with its sign."""
    if not np.iscomplexobj(expected):
        return assert_same(actual, expected, within)
    kinds = [(type(it), it.dtype, it.shape) for it in (actual, expected)]
    assert kinds[0] == kinds[1]
    got, wanted = parts(actual), parts(expected)
    is_wrong = (ulps(got, wanted) > within) | (np.signbit(got) != np.signbit(wanted)) & (got == 0)
    wrong = np.flatnonzero(is_wrong.any(axis=0))[:8]
    assert not wrong.size, [np.ravel(it)[wrong] for it in (actual, expected, *operands)]


@needs_long_double
@each_dtype
@pytest.mark.parametrize("function", sorted(BOUNDS.keys() - ONLY_IN_MPMATH))
def test_a_function_is_within_its_bound_over_the_whole_range(function: str, dtype: DType) -> None:
    z = samples(dtype, 2000)
    actual = nf.evaluate(f"{function}(z)", z=z)
    assert actual.dtype == getattr(np, function)(z[:1]).dtype
    assert_within(actual, getattr(np, function)(z.astype(np.clongdouble)), BOUNDS[function], z)


@each_dtype
@pytest.mark.parametrize("function", BOUNDS)
def test_a_function_is_within_its_bound_of_mpmath(function: str, dtype: DType) -> None:
    renamed: dict[str, Callable[[Any], Any]] = {
        "abs": abs,
        "angle": mpmath.arg,
        "log2": lambda z: mpmath.log(z, 2),
    }
    precise = renamed.get(function) or getattr(mpmath, function.replace("arc", "a"))
    z = samples(dtype, 200 if function in ONLY_IN_MPMATH else 20, exponents=40)
    # mpmath has no signed zero to choose a side of a cut with.
    z = z[(z.real != 0) & (z.imag != 0)]
    actual = nf.evaluate(f"{function}(z)", z=z)
    info = np.finfo(dtype)
    with mpmath.workprec(250):
        for operand, result in zip(z.tolist(), actual.tolist(), strict=True):
            true = precise(mpmath.mpc(operand))
            if float(info.smallest_normal) < abs(true) < float(info.max):
                assert abs(result - true) <= BOUNDS[function] * float(info.eps) * abs(true), operand


@each_dtype
@pytest.mark.parametrize("function", sorted({*BOUNDS, "exp2"} - {"expm1"}))
def test_branch_cuts_and_special_values_are_numpys(function: str, dtype: DType) -> None:
    z = specials(dtype)
    actual, expected = nf.evaluate(f"{function}(z)", z=z), getattr(np, function)(z)
    # C leaves a sign open where an operand is NaN, or is an infinite angle.
    angle = z.real if function in ("sin", "cos", "tan") else z.imag
    is_periodic = function in ("exp", "exp2", "sin", "cos", "tan", "sinh", "cosh", "tanh")
    is_open = np.isnan(z) | is_periodic & np.isinf(angle)
    if np.iscomplexobj(expected):
        for it in (actual, expected):
            it[is_open] = from_parts(*np.abs(parts(it[is_open])), dtype)
    assert_alike(actual, expected, 8, z)


@each_dtype
def test_expm1_has_the_special_values_of_exp(dtype: DType) -> None:
    z = specials(dtype)
    z = z[np.isfinite(z.imag)]
    expected = np.where(z == 0, z, np.exp(z) - 1)
    assert_alike(nf.evaluate("expm1(z)", z=z), expected, 16, z)


@needs_long_double
@each_dtype
def test_products_and_quotients_are_within_their_bounds(dtype: DType) -> None:
    z, w = samples(dtype, 2000), samples(dtype, 2000, seed=1)
    for other in (w, np.random.default_rng(2).permutation(w)):
        product, quotient = nf.evaluate("z*w, z/w", z=z, w=other)
        wide, info = z.astype(np.clongdouble), np.finfo(dtype)
        for actual, true, bound in [(product, wide * other, 2), (quotient, wide / other, 3)]:
            fits = np.abs(true) < info.max
            assert_within(actual[fits], true[fits], bound, z[fits], other[fits])


@needs_long_double
@each_dtype
def test_powers_are_within_their_bounds(dtype: DType) -> None:
    z = samples(dtype, 500, exponents=3)[:2500]
    wide = z.astype(np.clongdouble)
    assert_within(nf.evaluate("exp2(z)", z=z), np.exp2(wide), 4 + np.abs(z.imag), z)
    for w in (z[::-1], np.resize(np.arange(-120, 120), z.size).astype(dtype), 2.5, -7, 3 - 1j):
        true, info = wide**w, np.finfo(dtype)
        fits = (np.abs(true) < info.max / 2) & (np.abs(true) > 4 / info.max)
        bound = 4 + 2 * np.abs(w) * (1 + np.abs(np.log(wide)))
        assert_within(nf.evaluate("z**w", z=z, w=w)[fits], true[fits], bound[fits], z[fits])


@each_dtype
def test_small_integer_powers_are_exact(dtype: DType) -> None:
    z, n = combine(np.array([0, 1j, -1, 1 + 1j, -2j], dtype), np.arange(-9, 10, dtype=np.int8))
    np.testing.assert_array_equal(nf.evaluate("z**n", z=z, n=n), z**n, strict=True)
    for k in (-3, 0, 1, 2, 3, 6):
        assert_alike(nf.evaluate(f"z**{k}", z=z), nf.evaluate("z**k", z=z, k=k))
        np.testing.assert_array_equal(nf.evaluate(f"z**{k}", z=z), z**k, strict=True)
    assert_alike(nf.evaluate("z**0.5", z=z), np.sqrt(z), 2)
    assert_alike(nf.evaluate("z**-1", z=z[z != 0]), z[z != 0] ** -1)


@each_dtype
@pytest.mark.parametrize(
    "text",
    [
        *("z + w", "z - w", "z * w", "z / w", "-z", "+z", "square(z)", "conj(z)", "z.conjugate()"),
        *("z == w", "z != w", "z < w", "z <= w", "z > w", "z >= w", "where(z, z, w)"),
        *("minimum(z, w)", "maximum(z, w)", "fmin(z, w)", "fmax(z, w)", "z.real + z.imag"),
        *("isnan(z)", "isinf(z)", "isfinite(z)", "rint(z)", "round(z + 0.26, 1)", "logical_not(z)"),
        *("logical_xor(z, w)", "z.astype(bool)", "complex64(z)", "z.astype(complex)", "z[::-3]"),
    ],
)
def test_special_values_in_exact_operations_are_numpys(text: str, dtype: DType) -> None:
    z, w = combine(specials(dtype), specials(dtype))
    expected = eval(text, {**vars(np), "z": z, "w": w})
    assert_alike(nf.evaluate(text, z=z, w=w), expected, 2 if "/" in text else 0, z, w)


def test_promotion_is_numpys() -> None:
    arrays = [np.ones(1, dtype) for dtype in (*DTYPES, *COMPLEX)]
    values: list[Any] = [*arrays, True, 2, 0.5, 1j, np.complex64(1j), np.complex128(1j)]
    for x, y in itertools.product(values, values):
        if np.iscomplexobj(x) or np.iscomplexobj(y):
            for text in ("x * y", "x / y", "x ** y", "where(True, x, y)", "x == y"):
                expected = np.asarray(eval(text, {"x": x, "y": y, "where": np.where}))
                actual = nf.evaluate(text, x=x, y=y)
                assert actual.dtype == expected.dtype, (text, x, y)
                np.testing.assert_allclose(actual, expected, atol=1e-6)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_real_arrays_have_parts_and_angles(dtype: DType) -> None:
    x = awkward(dtype)
    for text in ("conj(x)", "complex64(x)", "complex128(x)"):
        assert_alike(nf.evaluate(text, x=x), eval(text, {**vars(np), "x": x}))
    assert_same(nf.evaluate("angle(x)", x=x), np.angle(x), 1)
    expected = from_parts(x, x[:, None], (x + 1j).dtype)
    assert_alike(nf.evaluate("complex(x, x[:, None])", x=x), expected)


@each_dtype
@pytest.mark.parametrize("axis", [None, 0, 1])
@pytest.mark.parametrize(
    "function",
    [
        *("sum", "prod", "mean", "var", "std", "min", "max", "argmin", "argmax", "any", "all"),
        *("count_nonzero", "nansum", "nanmean", "nanmin", "nanmax"),
    ],
)
def test_reductions_are_numpys(function: str, axis: int | None, dtype: DType) -> None:
    random = np.random.default_rng(3)
    whole = from_parts(*random.integers(-1, 2, (2, 9, 11)), dtype)
    near_circle = (np.exp(1j * random.normal(size=(70, 50))) * 1.001).astype(dtype)
    holed = whole.copy()
    holed[2, 3], holed[5, 7] = complex(np.nan, 1), complex(9, np.nan)
    for z in (whole, whole[:4, :5] + 2j, near_circle, holed):
        actual = nf.evaluate(f"{function}(z, axis={axis})", z=z)
        assert actual.dtype == getattr(np, function)(z, axis=axis).dtype
        expected = getattr(np, function)(z.astype(complex), axis=axis)
        tolerance = max(np.finfo(dtype).eps, 1e-12)
        np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=1e-14)


@each_dtype
def test_any_layout_goes_in_and_out(dtype: DType) -> None:
    z = samples(dtype, 60, exponents=8).reshape(20, 30)
    records = np.zeros(z.shape, [("tag", "u1"), ("z", dtype)])
    records["z"] = z
    expected = nf.evaluate("z*z + z[0]", z=z)
    for layout in (z.astype(dtype.newbyteorder()), np.asfortranarray(z), records["z"]):
        assert_alike(nf.evaluate("z*z + z[0]", z=layout), expected)
        assert nf.evaluate("z*z + z[0]", z=layout, out=layout) is layout
        assert_alike(layout.astype(dtype), expected)


def test_the_parts_of_an_array_can_be_swapped_in_place() -> None:
    z = np.arange(100) + 0.5j
    nf.evaluate("complex(y, x)", x=z.real, y=z.imag, out=z)
    assert_alike(z, 0.5 + 1j * np.arange(100))
    nf.evaluate("z.imag, z.real", z=z, out=(z.real, z.imag))
    assert_alike(z, np.arange(100) + 0.5j)


def test_a_repeated_call_takes_new_complex_scalars() -> None:
    kernel, z = nf.compile("sum(z * c)"), np.array([1 + 2j, 3j])
    for c in (1j, 2 - 1j, 3.0, -0.5j):
        assert_alike(kernel(z, c), np.sum(z * c))


def test_what_numpy_refuses_is_refused() -> None:
    z = np.array([1 + 2j])
    unary = ["floor", "ceil", "trunc", "fabs", "signbit", "frexp", "cbrt", "deg2rad", "invert"]
    binary = ["remainder", "floor_divide", "fmod", "hypot", "arctan2", "copysign", "logaddexp"]
    for text in [*(f"{it}(z)" for it in unary), *(f"{it}(z, z)" for it in binary)]:
        with pytest.raises(TypeError):
            eval(text, {**vars(np), "z": z})
        with pytest.raises(nf.errors.TypeError, match="not defined for complex128"):
            nf.evaluate(text, z=z)
    with pytest.raises(nf.errors.TypeError, match="complex128 into float64"):
        nf.evaluate("z", z=z, out=np.zeros(1))
