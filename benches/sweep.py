#!/usr/bin/env python3
"""Times every function, cast, reduction and layout against NumPy, on one thread.

Needs numfuse and ml_dtypes installed. Prints the worst ratios, and the steepest cliffs.

    python3 benches/sweep.py                       # everything
    python3 benches/sweep.py -k argmax -s 100 1000 # the cases with a word in them, at two sides
"""

import argparse
import itertools
import math
import timeit
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import geometric_mean
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

import numfuse as nf

Array = NDArray[Any]

# An array has side * side elements, from 9 to 16M.
SIDES = [3, 32, 181, 1024, 4000]
# Below this many elements, the cost of a call counts for more than the loop.
LEAST_JUDGED = 1000
SAMPLE_SECONDS = 0.0005

DTYPES = [
    *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("float16", "bfloat16", "float32", "float64", "complex64", "complex128"),
]
UNARY = """negative invert abs sign sqrt square floor ceil trunc rint signbit isnan isinf isfinite
    frexp logical_not deg2rad rad2deg conj angle exp exp2 expm1 log log2 log10 log1p sin cos tan
    arcsin arccos arctan sinh cosh tanh arcsinh arccosh arctanh cbrt"""
BINARY = """add subtract multiply divide floor_divide remainder fmod power bitwise_and bitwise_or
    bitwise_xor left_shift right_shift equal less minimum maximum fmin fmax copysign nextafter
    logical_and logical_or logical_xor arctan2 hypot logaddexp"""
REDUCTIONS = """sum prod min max mean var std any all count_nonzero argmin argmax nansum nanmean
    nanmin nanmax"""
DOMAINS = {"arcsin": "unit", "arccos": "unit", "arctanh": "unit", "prod": "near_one"}

LAYOUTS: dict[str, Callable[[Array, Array], tuple[Array, Array]]] = {
    "dense": lambda a, b: (a, b),
    "every other": lambda a, b: (a[:, ::2], b[:, ::2]),
    "every third": lambda a, b: (a[:, ::3], b[:, ::3]),
    "reversed": lambda a, b: (a[::-1, ::-1], b),
    "transposed": lambda a, b: (a.T, b.T),
    "C and Fortran": lambda a, b: (a, b.T),
    "broadcast row": lambda a, b: (a, b[0]),
    "broadcast column": lambda a, b: (a, b[:, :1].copy()),
    "short last axis": lambda a, b: (a.ravel()[: a.size // 3 * 3].reshape(-1, 3), b[0, :3]),
    "byte-swapped": lambda a, b: (a.astype(a.dtype.newbyteorder()), b),
}


@dataclass(frozen=True)
class Case:
    group: str
    text: str
    layout: str = "dense"

    def __str__(self) -> str:
        return self.text + ("" if self.layout == "dense" else f", {self.layout}")


@dataclass(frozen=True)
class Timing:
    case: Case
    dtype: str
    elements: int
    ours: float
    numpy: float

    @property
    def ratio(self) -> float:
        return self.numpy / self.ours

    def __str__(self) -> str:
        where = f"{self.case} on {self.elements:,} {self.dtype}"
        return f"{self.ratio:6.2f}x  {self.ours * 1e6:10.2f} µs  {where}"


def cases() -> Iterator[Case]:
    for name in UNARY.split():
        yield Case("functions", f"{name}({DOMAINS.get(name, 'a')})")
    others = ["where(mask, a, b)", "clip(a, 2, 5)", "ldexp(a, count)", "round(a, 1)", "a // 7"]
    for text in [*(f"{name}(a, b)" for name in BINARY.split()), *others]:
        yield Case("functions", text)
    for dtype in DTYPES:
        yield Case("casts", f"a.astype({dtype})")
    for name, axis in itertools.product(REDUCTIONS.split(), [None, 0, 1]):
        yield Case("reductions", f"{name}({DOMAINS.get(name, 'a')}, axis={axis})")
    for layout, text in itertools.product(LAYOUTS, ["a + b", "sum(a, axis=-1)"]):
        yield Case("layouts", text, layout)


def operands(dtype: str, side: int) -> dict[str, Array]:
    random = np.random.default_rng(side)

    def draw(low: float, high: float, dtype: str = dtype) -> Array:
        values = random.uniform(low, high, (side, side))
        if dtype.startswith("complex"):
            values = values * np.exp(1j * random.uniform(-1, 1, values.shape))
        return values < (low + high) / 2 if dtype == "bool" else values.astype(dtype)

    return {
        **{"a": draw(1, 10), "b": draw(1, 10), "unit": draw(0, 1), "near_one": draw(1, 1.0001)},
        **{"mask": draw(0, 1, "bool"), "count": draw(-5, 5, "int32")},
    }


def seconds(statements: list[timeit.Timer], repeats: int, longest: float) -> list[float]:
    """The best of a few samples of each, taken in turn. One over `longest` runs only once."""
    best = [statement.timeit(1) for statement in statements]
    for _ in range(3):
        for place, statement in enumerate(statements):
            if best[place] < longest:
                calls = math.ceil(SAMPLE_SECONDS / best[place])
                best[place] = min(best[place], min(statement.repeat(repeats, calls)) / calls)
    return best


def agree(result: Array, expected: Array, case: Case, dtype: str) -> bool:
    """Whether a sample of the results is NumPy's, where the language promises that."""
    if np.shape(result) != np.shape(expected):
        return False
    if dtype in ("float16", "bfloat16") and ("axis" in case.text or "round" in case.text):
        # NumPy computes these in the half itself.
        return True
    step = np.size(expected) // 1000 + 1
    ours, theirs = (np.asarray(it).flat[::step].astype(complex) for it in (result, expected))
    return np.allclose(ours[np.isfinite(theirs)], theirs[np.isfinite(theirs)], 0.02, 1e-6)


def measure(case: Case, dtype: str, arrays: dict[str, Array]) -> Timing | None:
    """`None` where NumPy has no such operation."""
    a, b = LAYOUTS[case.layout](arrays["a"], arrays["b"])
    names = {**vars(np), "bfloat16": ml_dtypes.bfloat16, **arrays, "a": a, "b": b}
    try:
        expected = eval(case.text, names)
    except TypeError:
        return None
    names["kernel"] = kernel = nf.compile(case.text, threads=1)
    call = f"kernel({', '.join(kernel.inputs)})"
    try:
        result = eval(call, names)
    except TypeError:
        print(f"refused: {case} on {dtype}")
        return None
    assert agree(result, expected, case, dtype), f"{case} on {dtype}"
    del result, expected
    statements = [timeit.Timer(code, globals=names) for code in (call, case.text)]
    ours, theirs = seconds(statements, repeats=1, longest=0.02)
    if theirs < 1.1 * ours:
        # Noise and who holds the cache decide a close case, so a longer measurement replaces it.
        ours, theirs = seconds(statements, repeats=12, longest=math.inf)
    return Timing(case, dtype, arrays["a"].size, ours, theirs)


def report(timings: list[Timing], shown: int) -> None:
    judged = [timing for timing in timings if timing.elements >= LEAST_JUDGED]
    print(f"{'':12}{'elements':>12}{'cases':>7}{'mean':>8}{'under 0.9x':>12}")
    for group, elements in dict.fromkeys((it.case.group, it.elements) for it in timings):
        ratios = [it.ratio for it in timings if (it.case.group, it.elements) == (group, elements)]
        slow = sum(ratio < 0.9 for ratio in ratios)
        print(f"{group:12}{elements:>12,}{len(ratios):>7}{geometric_mean(ratios):>7.2f}x{slow:>12}")
    slow = sum(timing.ratio < 0.9 for timing in judged)
    mean = geometric_mean(timing.ratio for timing in judged)
    print(f"\nFrom {LEAST_JUDGED:,} elements up: {mean:.2f}x, {slow} of {len(judged)} under 0.9x")

    print("\nThe worst dtype and size of each of the slowest cases")
    worst = {it.case: it for it in sorted(judged, key=lambda it: -it.ratio)}
    for timing in sorted(worst.values(), key=lambda it: it.ratio)[:shown]:
        print(timing)

    print("\nThe steepest falls in the ratio from one size to the next")
    by_size = sorted(judged, key=lambda it: (str(it.case), it.dtype, it.elements))
    pairs = [(x, y) for x, y in itertools.pairwise(by_size) if x.elements < y.elements]
    for smaller, larger in sorted(pairs, key=lambda it: it[1].ratio / it[0].ratio)[:shown]:
        print(f"{smaller.ratio:6.2f}x, then {larger}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("-k", "--keyword", default="", help="only the cases that hold this")
    parser.add_argument("-d", "--dtypes", nargs="+", default=DTYPES, choices=DTYPES)
    parser.add_argument("-s", "--sides", nargs="+", type=int, default=SIDES)
    parser.add_argument("--shown", type=int, default=25, help="rows in each list")
    options = parser.parse_args()
    warnings.simplefilter("ignore")

    chosen = [case for case in cases() if options.keyword in f"{case.group} {case}"]
    timings: list[Timing] = []
    for side, dtype in itertools.product(options.sides, options.dtypes):
        arrays = operands(dtype, side)
        timings += filter(None, (measure(case, dtype, arrays) for case in chosen))
    report(sorted(timings, key=lambda it: it.case.group), options.shown)


if __name__ == "__main__":
    main()
