"""The workloads, their inputs, and what counts as a right result."""

import ast
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

# Each math function that NumPy has too, with a range of ordinary arguments.
MATH_FUNCTIONS: dict[str, tuple[float, float]] = {
    **dict.fromkeys(["exp", "exp2", "expm1", "sin", "cos", "tan", "arctan"], (-10, 10)),
    **dict.fromkeys(["sinh", "cosh", "tanh", "arcsinh", "cbrt"], (-10, 10)),
    **dict.fromkeys(["log", "log2", "log10", "log1p"], (0.01, 100)),
    **dict.fromkeys(["arcsin", "arccos", "arctanh"], (-0.99, 0.99)),
    **dict.fromkeys(["arctan2", "hypot", "logaddexp"], (-10, 10)),
    "arccosh": (1, 100),
    "power": (0.1, 10),
}

# By the size of a float. Wide enough for a peer that contracts into FMA, or sums in order.
_TOLERANCE = {2: 4e-3, 4: 2e-5, 8: 1e-11}
_CHUNK = 1 << 14


@dataclass(frozen=True)
class Input:
    dtype: str
    axes: tuple[str, ...]
    low: float
    high: float

    def draw(self, side: int, random: np.random.Generator) -> Array:
        shape = [{"s": side, "n": side * side}.get(axis) or int(axis) for axis in self.axes]
        dtype: np.dtype[Any] = np.dtype(self.dtype)
        if dtype.kind == "f":
            return random.uniform(self.low, self.high, shape).astype(dtype, copy=False)
        if dtype.kind == "c":
            real, imaginary = random.uniform(self.low, self.high, [2, *shape])
            numbers: Array = (real + 1j * imaginary).astype(dtype, copy=False)
            return numbers
        integers: Array = random.integers(
            int(self.low), int(self.high), shape, dtype, endpoint=True
        )
        return integers


@dataclass(frozen=True)
class Workload:
    name: str
    text: str
    inputs: dict[str, Input]

    def draw(self, side: int) -> dict[str, Array]:
        random = np.random.default_rng(side)
        return {name: spec.draw(side, random) for name, spec in self.inputs.items()}

    @property
    def calls(self) -> set[str]:
        nodes = ast.walk(ast.parse(self.text))
        return {ast.unparse(node.func) for node in nodes if isinstance(node, ast.Call)}

    @property
    def is_compute_bound(self) -> bool:
        """Judged by the text, so that no timing decides which target applies to it."""
        return not self.calls.isdisjoint(MATH_FUNCTIONS)


def known() -> dict[str, Workload]:
    return load() | load("fields")


def select(names: list[str] | None) -> list[Workload]:
    """By default those of workloads.toml. The name `fields` stands for all of fields.toml."""
    groups = {name: [workload] for name, workload in known().items()}
    groups["fields"] = list(load("fields").values())
    if unknown := [name for name in names or () if name not in groups]:
        raise LookupError(f"no workload is called {', '.join(unknown)}: try {', '.join(groups)}")
    return [workload for name in names or load() for workload in groups[name]]


def load(file: str = "workloads") -> dict[str, Workload]:
    tables = tomllib.loads((Path(__file__).parent.parent / f"{file}.toml").read_text())
    workloads = {}
    for name, table in tables.items():
        text = table.pop("expr")
        inputs = {
            variable: Input(dtype, tuple(shape.split(",")), low, high)
            for variable, (dtype, shape, low, high) in table.items()
        }
        workloads[name] = Workload(name, text, inputs)
    return workloads


def math_workloads() -> list[Workload]:
    workloads = []
    for function, bounds in MATH_FUNCTIONS.items():
        names = "xy"[: getattr(np, function).nin]
        for dtype in ("float32", "float64"):
            inputs = dict.fromkeys(names, Input(dtype, ("n",), *bounds))
            text = f"{function}({', '.join(names)})"
            workloads.append(Workload(f"{function} {dtype}", text, inputs))
    return workloads


def fault(result: Array, expected: Array) -> str | None:
    """What is wrong with `result`, if anything is."""
    if (result.dtype, result.shape) != (expected.dtype, expected.shape):
        return f"gives {result.dtype} {result.shape}, not {expected.dtype} {expected.shape}"
    result, expected = result.reshape(-1), expected.reshape(-1)
    if expected.dtype.kind not in "fc":
        return None if np.array_equal(result, expected) else "gives wrong values"
    # Near a zero of the formula, only an error relative to a typical value means anything.
    typical = float(np.median(np.abs(expected[:1000])))
    tolerance = _TOLERANCE[expected.real.itemsize]
    wide = np.promote_types(expected.dtype, np.float32)
    for start in range(0, expected.size, _CHUNK):
        got, want = result[start : start + _CHUNK], expected[start : start + _CHUNK]
        if got.tobytes() != want.tobytes():
            got, want = got.astype(wide, copy=False), want.astype(wide, copy=False)
            if not (np.abs(got - want) <= tolerance * (np.abs(want) + typical)).all():
                return "gives wrong values"
    return None
