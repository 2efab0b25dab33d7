"""numexpr's entry points: their arguments, and the last call."""

import os
import weakref
from collections.abc import Callable, Iterable, Mapping
from contextvars import ContextVar
from typing import Any, TypeAlias

import numpy as np
from numpy import ndarray

from numfuse import errors
from numfuse.numexpr._program import ORDINARY, Array, DType, Program, program, working_dtype
from numfuse.numexpr._source import OPTIMIZATIONS, forbidden, no_strings
from numfuse.numexpr._terms import Term
from numfuse.numexpr._variables import as_plain, look_up

_Variables: TypeAlias = Mapping[str, Any] | None
# The program, its inputs' dtypes, a weak reference to `out`, `order` and `casting`.
_Call: TypeAlias = tuple[Program, list[DType], Callable[[], Any] | None, str, str]

_last_call: ContextVar[_Call] = ContextVar("last_call")

# In a signature, `float` means single precision.
_DECLARED: dict[type, DType] = {
    bool: np.dtype(bool),
    np.int32: np.dtype(np.int32),
    np.int64: np.dtype(np.int64),
    float: np.dtype(np.float32),
    np.float64: np.dtype(np.float64),
    complex: np.dtype(np.complex128),
    int: np.dtype(np.int64),
    np.bool_: np.dtype(bool),
    np.float32: np.dtype(np.float32),
    np.complex128: np.dtype(np.complex128),
}
_TYPE_CODES = {"b1": "b", "i4": "i", "i8": "l", "f4": "f", "f8": "d", "c16": "c"}


def evaluate(
    ex: str,
    local_dict: _Variables = None,
    global_dict: _Variables = None,
    out: Array | None = None,
    order: str = "K",
    casting: str = "same_kind",
    sanitize: bool | None = None,
    _frame_depth: int = 3,
    disable_cache: bool = False,
    **kwargs: Any,
) -> Array:
    """Evaluates the expression `ex`, with numexpr's typing.

    Variables come from `local_dict` and then `global_dict`, for which the caller's own locals and
    globals stand by default. The result goes into `out`, or into a new array laid out in `order`.
    `casting` governs the conversions of the inputs and of the result. `disable_cache` keeps the
    call from `re_evaluate`. The keywords `optimization` and `truediv` are numexpr's too.
    """
    compiled = _find(ex, sanitize, kwargs)
    arrays = look_up(compiled.names, local_dict, global_dict, _frame_depth - 1)
    dtypes = [array.dtype for array in arrays]
    if not disable_cache:
        _last_call.set((compiled, dtypes, None if out is None else _refer(out), order, casting))
    if out is None and order == "K" and casting == "same_kind" and ORDINARY.issuperset(dtypes):
        return compiled.run_plainly(arrays)
    return compiled.run(arrays, out, order, casting)


def validate(
    ex: str,
    local_dict: _Variables = None,
    global_dict: _Variables = None,
    out: Array | None = None,
    order: str = "K",
    casting: str = "safe",
    _frame_depth: int = 2,
    sanitize: bool | None = None,
    **kwargs: Any,
) -> Exception | None:
    """Returns the error in `ex` or in its variables' dtypes, or None. `re_evaluate` can follow."""
    try:
        compiled = _find(ex, sanitize, kwargs)
        arrays = look_up(compiled.names, local_dict, global_dict, _frame_depth)
        compiled.dtype(compiled.admit(arrays, "unsafe"))
        dtypes = [array.dtype for array in arrays]
        _last_call.set((compiled, dtypes, None if out is None else _refer(out), order, casting))
    except Exception as error:
        return error
    return None


def re_evaluate(
    local_dict: _Variables = None, global_dict: _Variables = None, _frame_depth: int = 2
) -> Array:
    """Repeats this thread's or task's last `evaluate` or `validate` on the present variables."""
    try:
        compiled, dtypes, out, order, casting = _last_call.get()
    except LookupError:
        raise RuntimeError("re_evaluate needs an earlier call of evaluate or validate") from None
    arrays = look_up(compiled.names, local_dict, global_dict, _frame_depth)
    if dtypes != [array.dtype for array in arrays]:
        compiled = program(compiled.text, compiled.optimization, tuple(map(working_dtype, dtypes)))
    return compiled.run(arrays, out and out(), order, casting)


class NumExpr:
    """An expression for inputs of fixed types, which is called with one array for each.

    `ex` is text, or is built from `E`, as `2 * E.a + E.b` is.
    `signature` lists each variable's name and type, in the order of the arguments. Without it,
    they are all `float64`, in alphabetical order.
    """

    def __init__(
        self,
        ex: str | Term,
        signature: Iterable[tuple[str, type]] = (),
        sanitize: bool = True,
        **kwargs: Any,
    ) -> None:
        ex = ex.text if isinstance(ex, Term) else ex
        untyped = _find(ex, sanitize, kwargs)
        types = dict(signature) or dict.fromkeys(sorted(untyped.names), np.float64)
        if types.keys() != set(untyped.names):
            raise errors.ValueError(
                f"the signature names {list(types)}, but the expression {list(untyped.names)}"
            )
        dtypes = {name: _declared(kind) for name, kind in types.items()}
        declared = tuple(dtypes[name] for name in untyped.names)
        self._program = program(ex, untyped.optimization, declared)
        self.input_names = tuple(types)
        self.signature = "".join(_TYPE_CODES[it.str[1:]] for it in dtypes.values()).encode()
        self._places = [self.input_names.index(name) for name in untyped.names]
        self._is_in_order, self._dtypes = self.input_names == untyped.names, list(declared)
        # As many dimensions as any axis could ask for.
        self._program.dtype([np.ones((1,) * 32, dtype) for dtype in declared])

    def run(
        self,
        *arguments: Any,
        out: Array | None = None,
        order: str = "K",
        casting: str = "safe",
        ex_uses_vml: bool = False,
    ) -> Array:
        if len(arguments) != len(self._places):
            raise errors.ValueError(f"expected the inputs {self.input_names}, got {len(arguments)}")
        values = arguments if self._is_in_order else [arguments[place] for place in self._places]
        is_plain = out is None and order == "K" and casting == "safe"
        if is_plain and self._dtypes == [it.dtype for it in values if type(it) is ndarray]:
            return self._program.run_plainly(values)
        arrays = [
            as_plain(value, None if isinstance(value, ndarray) else dtype)
            for value, dtype in zip(values, self._dtypes, strict=True)
        ]
        return self._program.run(arrays, out, order, casting)

    __call__ = run


def _declared(kind: type) -> DType:
    if kind in (bytes, str):
        raise no_strings()
    return _DECLARED[kind]


def _refer(out: object) -> Callable[[], Any]:
    try:
        return weakref.ref(out)
    except TypeError:
        raise errors.TypeError(f"out must be an array, not {type(out).__name__}") from None


def _find(text: object, sanitize: bool | None, options: dict[str, Any]) -> Program:
    if not isinstance(text, str):
        raise errors.ValueError("must specify expression as a string")
    try:
        compiled = program(text, _optimization(options) if options else "aggressive")
    except SyntaxError:
        if _sanitizes(sanitize) and not set(";[:").isdisjoint(text):
            raise forbidden(text) from None
        raise
    if compiled.has_dunder and _sanitizes(sanitize):
        raise forbidden(text)
    return compiled


def _sanitizes(sanitize: bool | None) -> bool:
    """No text is run as Python either way. This only picks the errors that numexpr would raise."""
    return os.environ.get("NUMEXPR_SANITIZE") != "0" if sanitize is None else sanitize


def _optimization(options: dict[str, Any]) -> str:
    """`truediv` has had no effect since Python 2."""
    allowed = {"optimization": OPTIMIZATIONS, "truediv": (False, True, "auto")}
    for name, value in options.items():
        if name not in allowed:
            raise errors.ValueError(f"Unknown keyword argument '{name}'")
        if value not in allowed[name]:
            raise errors.ValueError(f"'{name}' must be one of {allowed[name]}")
    return str(options.get("optimization", "aggressive"))
