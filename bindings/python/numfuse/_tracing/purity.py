"""Decides whether a function would do the same again, so that its trace can be kept.

It would if it reads nothing but its arguments, values that cannot change, and other such
functions. Its free variables can still be bound anew, so each of them gets a guard.
"""

import builtins
import dis
import enum
from collections.abc import Iterator
from types import BuiltinFunctionType, CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

_ATOMS = (type(None), type(...), int, float, complex, str, bytes, range, enum.Enum)
_NUMPY_ATOMS = (np.number, np.bool_, np.dtype, np.ufunc)
_PURE_MODULES = frozenset(["numpy", "math", "cmath", "operator", "_operator", "scipy.special"])
# The ways from those modules to the world outside.
_IMPURE_NAMES = frozenset(
    ["random", "load", "loadtxt", "genfromtxt", "fromfile", "fromregex", "memmap", "datetime64"]
)
_PURE_BUILTINS = frozenset(
    [
        *(abs, all, any, bool, complex, dict, divmod, enumerate, float, int, isinstance, len),
        *(list, map, max, min, pow, range, reversed, round, slice, str, sum, tuple, zip),
    ]
)
# The body of a class finds its names at run time, where no guard sees them.
_IMPURE_OPERATIONS = frozenset(["IMPORT_NAME", "STORE_GLOBAL", "DELETE_GLOBAL", "LOAD_BUILD_CLASS"])
_UNBOUND = object()


def is_immutable(value: object) -> bool:
    if type(value) is tuple:
        return all(map(is_immutable, value))
    if isinstance(value, type):
        return value in _PURE_BUILTINS or issubclass(value, np.generic | Exception)
    return isinstance(value, _ATOMS + _NUMPY_ATOMS)


class Guards:
    """What the free variables of a function, and of those it calls, were bound to."""

    def __init__(self, function: object) -> None:
        self._globals: list[tuple[dict[str, Any], str, object]] = []
        self._cells: list[tuple[CellType, object]] = []
        self._bodies: dict[FunctionType, tuple[object, object]] = {}
        self.is_pure = self._admit(function)
        if not self.is_pure:
            # They would only keep arrays alive.
            self._globals, self._cells, self._bodies = [], [], {}

    def hold(self) -> bool:
        for namespace, name, value in self._globals:
            if namespace.get(name, _UNBOUND) is not value:
                return False
        # Reloading a module in place swaps these.
        for function, (code, defaults) in self._bodies.items():
            if function.__code__ is not code or function.__defaults__ is not defaults:
                return False
        return not self._cells or all(_contents(cell) is value for cell, value in self._cells)

    def _admit(self, value: Any) -> bool:
        if is_immutable(value):
            return True
        if isinstance(value, ModuleType):
            return value.__name__ in _PURE_MODULES
        if isinstance(value, BuiltinFunctionType) and value in _PURE_BUILTINS:
            return True
        if isinstance(value, BuiltinFunctionType | FunctionType | type(np.sum)) and (
            value.__module__ in _PURE_MODULES
        ):
            return value.__name__ not in _IMPURE_NAMES
        if not isinstance(value, FunctionType):
            return False
        return self._admit(vars(value)["unfused"]) if _is_fused(value) else self._admit_body(value)

    def _admit_body(self, function: FunctionType) -> bool:
        if function in self._bodies:
            return True
        self._bodies[function] = function.__code__, function.__defaults__
        reached = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
        for cell in function.__closure__ or ():
            self._cells.append((cell, _contents(cell)))
            reached.append(_contents(cell))
        names = set()
        for step in _instructions(function.__code__):
            if (
                step.opname in _IMPURE_OPERATIONS
                or (step.opname in ("LOAD_ATTR", "LOAD_METHOD") and step.argval in _IMPURE_NAMES)
                or (step.opname == "STORE_DEREF" and step.argval in function.__code__.co_freevars)
            ):
                return False
            if step.opname == "LOAD_GLOBAL":
                names.add(step.argval)
        for name in names:
            value = function.__globals__.get(name, _UNBOUND)
            self._globals.append((function.__globals__, name, value))
            reached.append(getattr(builtins, name, value) if value is _UNBOUND else value)
        return not vars(function) and all(map(self._admit, reached))


def _is_fused(function: FunctionType) -> bool:
    """Whether `function` is just what `fuse` made: any other attribute could change."""
    attributes = vars(function)
    # A decorator around a fused function copies `unfused`, but wraps something else.
    return (
        attributes.keys() == {"__wrapped__", "trace", "unfused"}
        and attributes["unfused"] is attributes["__wrapped__"]
    )


def _contents(cell: CellType) -> object:
    try:
        return cell.cell_contents
    except ValueError:
        return _UNBOUND


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)
