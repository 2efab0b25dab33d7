"""Awkward values of every dtype, and comparisons that tell -0.0 from 0.0."""

import subprocess
import sys
import textwrap
from typing import Any, TypeAlias

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
DType: TypeAlias = np.dtype[Any]

BFLOAT16: DType = np.dtype(ml_dtypes.bfloat16)
INTEGERS: list[DType] = [np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)]
FLOATS: list[DType] = [np.dtype("f2"), BFLOAT16, np.dtype("f4"), np.dtype("f8")]
DTYPES: list[DType] = [np.dtype(bool), *INTEGERS, *FLOATS]


def awkward(dtype: DType) -> Array:
    """The edges of `dtype`'s range, and a few ordinary values."""
    if dtype in INTEGERS:
        low, high = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
        values = [0, 1, 2, 3, 7, 8, 31, 64, 100, 2**24 + 1, 2**53 + 1, high // 3, high - 1, high]
        values += [-1, -2, -7, -100, low + 1, low]
        return np.array(sorted({value for value in values if low <= value <= high}), dtype)
    if dtype in FLOATS:
        info = ml_dtypes.finfo(dtype)
        edges = [info.smallest_subnormal, info.smallest_normal, info.max, np.inf]
        positive = np.array([0, 0.1, 0.5, 1, 1.5, 2.5, 3, 100.7, 1000, *map(float, edges)])
        return np.concatenate([positive, -positive, [np.nan]]).astype(dtype)
    return np.array([False, True])


def combine(*operands: Any) -> list[Any]:
    """Dense arrays that hold every combination of the arrays' elements. Scalars pass through."""
    arrays = [operand for operand in operands if isinstance(operand, np.ndarray)]
    grids = iter(np.meshgrid(*arrays, indexing="ij"))
    return [next(grids).ravel() if isinstance(it, np.ndarray) else it for it in operands]


def ulps(actual: Any, expected: Any) -> Array:
    """How many floats lie between each pair, where -0.0 is one below 0.0 and all NaNs are equal."""

    def rank(values: Array) -> Array:
        bits = np.ascontiguousarray(values).view(f"i{values.itemsize}").reshape(values.shape)
        return np.where(bits < 0, bits ^ np.iinfo(bits.dtype).max, bits).astype(np.int64)

    actual, expected = np.asarray(actual), np.asarray(expected)
    low, high = np.minimum(rank(actual), rank(expected)), np.maximum(rank(actual), rank(expected))
    apart = np.subtract(high, low).view(np.uint64).astype(float)
    missing = np.isnan(actual) != np.isnan(expected)
    return np.where(missing, np.inf, np.where(np.isnan(expected), 0, apart))


def difference(actual: Any, expected: Any, within: Any = 0) -> str | None:
    """How `actual` differs from `expected` in class, dtype, shape or bits, if it does."""
    if isinstance(expected, tuple):
        pairs = zip(actual, expected, strict=True)
        return next(filter(None, (difference(*pair, within) for pair in pairs)), None)
    kinds = [(type(it), it.dtype, it.dtype.type, it.shape) for it in (actual, expected)]
    if kinds[0] != kinds[1]:
        return f"{kinds[0]} instead of {kinds[1]}"
    is_float = expected.dtype in FLOATS
    wrong = np.flatnonzero(ulps(actual, expected) > within if is_float else actual != expected)
    if not wrong.size:
        return None
    first = wrong[0]
    return f"{actual.flat[first]!r} instead of {expected.flat[first]!r} at {first} of {len(wrong)}"


def assert_same(actual: Any, expected: Any, within: Any = 0) -> None:
    if problem := difference(actual, expected, within):
        raise AssertionError(problem)


def run_python(program: str) -> subprocess.CompletedProcess[str]:
    """Runs `program` in a new interpreter, which must succeed."""
    command = [sys.executable, "-c", textwrap.dedent(program)]
    finished = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert finished.returncode == 0, finished.stderr
    return finished
