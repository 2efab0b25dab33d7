"""Seeded random shapes, strides, slices, reductions and outputs, against NumPy."""

from typing import Any

import numpy as np
import pytest
from numpy.random import Generator
from support import BFLOAT16, DTYPES, FLOATS, INTEGERS, Array, DType, assert_same

import numfuse as nf

NATIVE = [dtype for dtype in DTYPES if dtype != BFLOAT16]
NUMBERS = NATIVE[1:]
TEXTS = ["a*b + c", "a - b*2", "np.where(a > b, a, c)", "(a < b) | (b == c)", "abs(a) // 3 + c"]
ROUNDS = 60

seeds = pytest.mark.parametrize("seed", range(5))


def pick(random: Generator, choices: list[Any]) -> Any:
    return choices[random.integers(len(choices))]


def random_shape(random: Generator, least: int = 0) -> tuple[int, ...]:
    extents = [least, 1, 2, 3, 3, 5, 8, 17]
    shape = [pick(random, extents) for _ in range(random.integers(5))]
    if shape and random.random() < 0.5:
        shape[random.integers(len(shape))] = int(random.integers(30, 140))
    return tuple(shape)


def random_array(random: Generator, shape: tuple[int, ...], dtype: DType) -> Array:
    """Small whole numbers, in any order of axes, with any steps, alignment and byte order."""
    steps = [pick(random, [1, 1, 1, -1, 2, -3]) for _ in shape]
    order = random.permutation(len(shape)) if random.random() < 0.5 else np.arange(len(shape))
    stored = [shape[axis] * abs(steps[axis]) for axis in order]
    dtype = dtype.newbyteorder() if random.random() < 0.15 else dtype
    offset = pick(random, [0, 0, 0, 1])
    memory = np.zeros(offset + int(np.prod(stored)) * dtype.itemsize, np.uint8)
    whole = memory[offset:].view(dtype).reshape(stored).transpose(np.argsort(order))
    index: tuple[Any, ...] = (*(slice(None, None, step) for step in steps), ...)
    array: Array = whole[index]
    array[...] = random.integers(0 if dtype.kind in "bu" else -9, 10, shape)
    return array


def random_inputs(random: Generator, shape: tuple[int, ...]) -> dict[str, Array]:
    """Three arrays that broadcast to `shape`."""
    shapes = [
        tuple(
            1 if random.random() < 0.15 else extent for extent in shape[pick(random, [0, 0, 1]) :]
        )
        for _ in "abc"
    ]
    return {
        name: random_array(random, it, pick(random, NUMBERS))
        for name, it in zip("abc", shapes, strict=True)
    }


def with_numpy(text: str, inputs: dict[str, Array]) -> Any:
    """NumPy's result, in native byte order, and as a scalar if it has no dimensions."""
    result = np.asarray(eval(text, {"np": np}, inputs))
    return result.astype(result.dtype.newbyteorder("="))[()]


@seeds
@pytest.mark.parametrize("backend", ["auto", "cranelift", "interpreter"])
def test_broadcasting_and_strides(seed: int, backend: Any) -> None:
    random = np.random.default_rng(seed)
    for _ in range(ROUNDS):
        text, inputs = pick(random, TEXTS), random_inputs(random, random_shape(random))
        assert_same(nf.evaluate(text, inputs, backend=backend), with_numpy(text, inputs))


@seeds
def test_out_of_any_layout_is_filled_and_its_gaps_are_not(seed: int) -> None:
    random = np.random.default_rng(seed)
    for _ in range(ROUNDS):
        shape, text = random_shape(random), pick(random, TEXTS)
        inputs = random_inputs(random, shape)
        result = with_numpy(text, inputs)
        wider = [dtype for dtype in NATIVE if np.can_cast(result.dtype, dtype)]
        out = random_array(random, shape, pick(random, wider))
        assert nf.evaluate(text, inputs, out=out) is out
        np.testing.assert_array_equal(out, np.broadcast_to(result, shape).astype(out.dtype))
        out[...] = 0
        assert out.base is not None
        assert not out.base.any()


@seeds
def test_out_that_overlaps_an_input_acts_as_if_it_were_copied(seed: int) -> None:
    random = np.random.default_rng(seed)
    for _ in range(ROUNDS):
        length = pick(random, [1, 7, 100, 50_000])
        memory = random.integers(-9, 9, 3 * length).astype(pick(random, NUMBERS))
        parts = [
            (slice(start, start + length * abs(step)), slice(None, None, step))
            for start, step in zip(
                random.integers(0, min(length, 4), 3), random.choice([1, 1, -1, 2], 3), strict=True
            )
        ]
        expected = memory.copy()
        a, b, out = (expected[span][step] for span, step in parts)
        out[...] = a * 2 + b
        a, b, out = (memory[span][step] for span, step in parts)
        nf.evaluate("a*2 + b", {"a": a, "b": b}, out=out)
        assert_same(memory, expected)


def random_index(random: Generator, shape: tuple[int, ...]) -> str:
    parts = []
    for extent in shape:
        start, stop = (pick(random, ["", random.integers(-extent - 2, extent + 3)]) for _ in "ab")
        choices = [":", f"{start}:{stop}", f"{start}:{stop}:{pick(random, [-2, -1, 2, 3])}"]
        parts.append(
            pick(random, choices + [str(random.integers(-extent, extent or 1))] * (extent > 0))
        )
    first = random.integers(len(parts) + 1)
    parts[first : first + random.integers(3)] = ["..."]
    if random.random() < 0.3:
        parts.insert(random.integers(len(parts) + 1), "None")
    return ", ".join(parts)


@seeds
def test_slices_of_any_value(seed: int) -> None:
    random = np.random.default_rng(seed)
    for _ in range(ROUNDS):
        inputs = random_inputs(random, random_shape(random))
        text = f"({pick(random, TEXTS)}){pick(random, ['', '.T'])}"
        text += f"[{random_index(random, with_numpy(text, inputs).shape)}]"
        assert_same(nf.evaluate(text, inputs), with_numpy(text, inputs))


EXACT = ["sum", "min", "max", "any", "all", "count_nonzero", "argmin", "argmax"]
EXACT += ["nansum", "nanmin", "nanmax"]


@pytest.mark.filterwarnings("ignore:Mean of empty slice", "ignore:All-NaN")
@pytest.mark.parametrize("function", [*EXACT, "prod", "mean", "nanmean", "var", "std"])
def test_reductions(function: str) -> None:
    random = np.random.default_rng(list(function.encode()))
    for _ in range(ROUNDS):
        shape = random_shape(random, least=1)
        a = random_array(random, shape, pick(random, NATIVE))
        if function == "prod" and a.dtype.kind == "f":
            a[...] = np.where(a > 0, 1, -1)
        if a.dtype.kind == "f" and a.size > 1 and random.random() < 0.3:
            a.flat[random.integers(a.size)] = np.nan
        axes = [int(axis) - pick(random, [0, a.ndim]) for axis in random.permutation(a.ndim)]
        several = [] if "arg" in function else [tuple(axes[: random.integers(a.ndim + 1)])]
        axis, keepdims = pick(random, [None, *axes, *several]), random.random() < 0.3
        text = f"np.{function}(a, axis={axis}, keepdims={keepdims})"

        # Float reductions have NumPy's dtype, and the accuracy of a sum in float64.
        expected = with_numpy(text, {"a": a})
        if a.dtype.kind == "f":
            expected = with_numpy(text, {"a": a.astype(float)}).astype(expected.dtype)
        actual = nf.evaluate(text, a=a)
        if function in ("var", "std"):
            assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
            # NumPy's own float64 sums along outer axes are naive.
            np.testing.assert_allclose(
                actual, expected, rtol=max(2 * np.finfo(actual.dtype).eps, 1e-13)
            )
        else:
            assert_same(actual, expected)


@pytest.mark.parametrize("shape", [(3, 4, 5), (30, 40, 50)])
@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (1, 2, 0)])
def test_a_result_follows_its_inputs_memory_order(shape: tuple[int, ...], order: Any) -> None:
    a = np.random.default_rng(0).random(shape).transpose(order)
    actual, expected = nf.evaluate("a*a + 1", a=a), a * a + 1
    assert_same(actual, expected)
    assert actual.strides == expected.strides
    assert actual.flags.f_contiguous == expected.flags.f_contiguous


@pytest.mark.parametrize("dtype", [*INTEGERS, *FLOATS], ids=str)
@pytest.mark.parametrize("length", [5, 100_000])
def test_a_result_is_a_plain_array_of_its_own(dtype: DType, length: int) -> None:
    a = np.ones(length, dtype)
    result = nf.evaluate("a", a=a)
    assert_same(result, a)
    assert not np.shares_memory(result, a)
    result[0] = 2
    result.flags.writeable = False
    result.flags.writeable = True


def test_sixty_four_dimensions() -> None:
    a = np.arange(4).reshape((2,) + (1,) * 62 + (2,))
    np.testing.assert_array_equal(nf.evaluate("a + a.T", a=a).ravel(), [0, 3, 3, 6])
