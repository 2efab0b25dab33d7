"""Every operator and function against NumPy, on every pair of dtypes and weak scalars."""

import itertools
import operator
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import reference
from support import DTYPES, FLOATS, Array, DType, assert_same, awkward, combine, difference

import numfuse as nf

OPERATORS = {
    **{"add": "+", "subtract": "-", "multiply": "*", "divide": "/", "power": "**"},
    **{"floor_divide": "//", "remainder": "%", "left_shift": "<<", "right_shift": ">>"},
    **{"bitwise_and": "&", "bitwise_or": "|", "bitwise_xor": "^"},
    **{"equal": "==", "not_equal": "!=", "less": "<", "less_equal": "<="},
    **{"greater": ">", "greater_equal": ">="},
}
BINARY = [
    *OPERATORS,
    *("minimum", "maximum", "fmin", "fmax", "copysign", "fmod", "ldexp", "nextafter"),
    *("logical_and", "logical_or", "logical_xor", "arctan2", "hypot", "logaddexp"),
]
UNARY = [
    *("negative", "positive", "invert", "abs", "fabs", "sign", "sqrt", "square", "floor", "ceil"),
    *("trunc", "rint", "round", "signbit", "isnan", "isinf", "isfinite", "frexp", "logical_not"),
    *("deg2rad", "rad2deg", "real", "imag"),
    *sorted(reference.MATH - set(BINARY)),
]
WEAK = [False, True, 0, 2, -1, 200, -200, 2**40, 2**63, 10**25, 0.5, -0.0, 0.1, 1e10, float("nan")]
ARRAYS = [awkward(dtype) for dtype in DTYPES]
PAIRS = [
    *itertools.product(ARRAYS, ARRAYS),
    *itertools.product(ARRAYS, WEAK),
    *itertools.product(WEAK, ARRAYS),
]
REFUSALS = (TypeError, OverflowError, ValueError)


def outcome(compute: Callable[..., Any], *arguments: Any) -> Any:
    """The result, or the built-in class of the error."""
    try:
        return compute(*arguments)
    except REFUSALS as error:
        return next(kind for kind in REFUSALS if isinstance(error, kind))


def mismatch(function: str, text: str, operands: list[Any]) -> str | None:
    """How `text` differs from NumPy's `function`, in its result or in its refusal."""
    outcomes = (
        outcome(nf.evaluate, text, dict(zip("xyz", operands, strict=False))),
        outcome(reference.expected, function, *operands),
    )
    actual, expected = outcomes
    if any(isinstance(it, type) for it in outcomes):
        got, wanted = (getattr(it, "dtype", it) for it in outcomes)
        return None if actual is expected else f"{got} instead of {wanted}"
    return difference(actual, expected, reference.bound(function, expected, *operands))


def check(function: str, text: str, cases: Iterable[Iterable[Any]]) -> None:
    problems = [
        f"{text} of {[str(getattr(it, 'dtype', it)) for it in case]}: {problem}"
        for case in cases
        if (problem := mismatch(function, text, combine(*case)))
    ]
    assert not problems, "\n".join(problems)


@pytest.mark.parametrize("function", UNARY)
def test_unary(function: str) -> None:
    check(function, f"{function}(x)", zip(ARRAYS))


@pytest.mark.parametrize(
    ("function", "sign"), [("negative", "-"), ("positive", "+"), ("invert", "~")]
)
def test_unary_operator(function: str, sign: str) -> None:
    check(function, f"{sign}x", zip(ARRAYS))


@pytest.mark.parametrize("function", BINARY)
def test_binary(function: str) -> None:
    check(function, f"{function}(x, y)", PAIRS)


@pytest.mark.parametrize("function", OPERATORS)
def test_binary_operator(function: str) -> None:
    check("**" if function == "power" else function, f"x {OPERATORS[function]} y", PAIRS)


def test_integer_power_of_exponents_that_are_not_negative() -> None:
    check(
        "power", "x ** y", [(x, y[y >= 0]) for x in ARRAYS for y in ARRAYS if y.dtype.kind == "i"]
    )


def test_where() -> None:
    check("where", "where(x, y, z)", [(ARRAYS[0], *pair) for pair in PAIRS])
    check("where", "where(x, y, z)", [(condition, 1, 0.5) for condition in ARRAYS])


def test_clip() -> None:
    bounds = [(-40, 999), (3, 1), (0.5, 2), (0, float("nan"))]
    check("clip", "clip(x, y, z)", [(x, *pair) for x in ARRAYS for pair in bounds])
    check("clip", "clip(x, y, z)", [(x, y[::3], y[1::4]) for x in ARRAYS for y in ARRAYS])


def test_fma() -> None:
    check("fma", "fma(x, y, z)", [(x[::2], x[1::2], x[::3]) for x in ARRAYS])


@pytest.mark.parametrize("decimals", [-2, -1, 1, 3])
def test_round_to_decimals(decimals: int) -> None:
    floats = [(awkward(dtype), decimals) for dtype in FLOATS]
    check("round", f"round(x, {decimals})", floats)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_cast(dtype: DType) -> None:
    for x in ARRAYS:
        assert_same(nf.evaluate(f"{dtype}(x)", x=x), reference.cast(x, dtype))


@pytest.mark.parametrize("function", ["add", "sub", "mul", "truediv", "floordiv", "lt"])
def test_numpy_scalars_are_strong(function: str) -> None:
    sign = {"add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "lt": "<"}
    x = np.arange(1, 5, dtype=np.int8)
    for dtype in DTYPES:
        y = dtype.type(3)
        actual = nf.evaluate(f"x {sign[function]} y", x=x, y=y)
        assert_same(actual, getattr(operator, function)(x, y))


VALIDATION_SETS = sorted((Path(np.__file__).parent / "_core/tests/data").glob("umath-*-set-*.csv"))


def test_numpy_ships_its_validation_sets() -> None:
    assert len(VALIDATION_SETS) >= 20


@pytest.mark.parametrize("path", VALIDATION_SETS, ids=lambda path: path.stem.split("-")[-1])
def test_numpy_validation_set(path: Path) -> None:
    rows = [line.split(",") for line in path.read_text().splitlines() if line.startswith("np.")]
    for name, group in itertools.groupby(sorted(rows), key=lambda row: row[0]):
        _, inputs, outputs, tolerances = zip(*group, strict=True)
        dtype = np.dtype(name.removeprefix("np."))
        actual = nf.evaluate(f"{path.stem.split('-')[-1]}(x)", x=from_hex(inputs, dtype))
        assert_same(actual, from_hex(outputs, dtype), np.array(tolerances, float))


def from_hex(words: Iterable[str], dtype: DType) -> Array:
    return np.array([int(word, 16) for word in words], f"u{dtype.itemsize}").view(dtype)
