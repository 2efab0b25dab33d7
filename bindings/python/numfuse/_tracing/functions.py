"""NumPy's ufuncs, functions and methods on a `Tracer`, as calls in the language."""

import functools
import inspect
import operator
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from numfuse import _native, errors
from numfuse._language import REDUCTIONS, canonical
from numfuse._tracing.tracer import Tracer

_UFUNC_REDUCTIONS = {
    np.add: "sum",
    np.multiply: "prod",
    np.minimum: "min",
    np.maximum: "max",
    np.fmin: "nanmin",
    np.fmax: "nanmax",
    np.logical_or: "any",
    np.logical_and: "all",
}


@functools.cache
def _is_in_language(name: str, arity: int) -> bool:
    try:
        _native.compile(f"{name}({', '.join('x' * arity)})")
    except errors.Error:
        return False
    return True


def _refuse_options(x: Tracer, function: str, **options: object) -> None:
    """Each of `options` must be at its default, which is `None` for all but `where`."""
    for name, value in options.items():
        if value is not (True if name == "where" else None):
            x.refuse(f"the argument '{name}' of {function}")


def _array_ufunc(x: Tracer, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
    name = ufunc.__name__
    if method == "reduce" and ufunc in _UFUNC_REDUCTIONS:
        return _reduce(x, _UFUNC_REDUCTIONS[ufunc], *inputs, **{"axis": 0, **options})
    if method != "__call__":
        x.refuse(f"{name}.{method}")
    if "out" in options:
        x.refuse(f"{name} into an existing array (out=, or +=)", "write y = y + x, and return y")
    _refuse_options(x, name, **options)
    match name if getattr(np, name, None) is ufunc else None:
        case "frexp":
            return x.apply("frexp({})[0]", x), x.apply("frexp({})[1]", x)
        case "divmod":
            return np.floor_divide(*inputs), np.remainder(*inputs)
        case "reciprocal" if x.dtype.kind in "fc":
            return 1 / x
        case None if getattr(sys.modules.get("scipy.special"), name, None) is not ufunc:
            x.refuse(f"the ufunc '{name}'")
    if not _is_in_language(name, ufunc.nin):
        x.refuse(f"the ufunc '{name}'")
    return x.apply(f"{name}({', '.join(['{}'] * ufunc.nin)})", *inputs)


def _array_function(
    x: Tracer, function: Any, types: object, arguments: tuple[Any, ...], options: dict[str, Any]
) -> Any:
    name = canonical(function.__name__)
    if getattr(np, function.__name__, None) is not function or name not in _FUNCTIONS:
        x.refuse(f"{function.__module__}.{function.__name__}")
    if name in REDUCTIONS:
        # The reductions do not agree on the order of their options.
        options = _signature(function).bind(*arguments, **options).arguments
        arguments = ()
    return _FUNCTIONS[name](x, *arguments, **options)


_signature = functools.cache(inspect.signature)


def _reduce(
    x: Tracer,
    name: str,
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    keepdims: Any = False,
    **options: Any,
) -> Tracer:
    ddof = options.pop("ddof", options.pop("correction", None))
    _refuse_options(x, name, **options)
    if dtype is not None and (
        name not in ("sum", "prod", "nansum") and np.dtype(dtype).kind not in "fc"
    ):
        x.refuse(f"{name} with dtype={np.dtype(dtype)}")
    if dtype is not None and name in ("var", "std") and "c" in (a.dtype.kind, np.dtype(dtype).kind):
        # NumPy takes only the mean in that dtype.
        x.refuse(f"{name} of complex numbers with a dtype")
    if type(axis) is tuple:
        axis = tuple(map(operator.index, axis))
    elif axis is not None:
        axis = operator.index(axis)
    keepdims = bool(keepdims)

    template = f"{name}({{}}" + f", axis={axis}" * (axis is not None) + ", keepdims=True" * keepdims
    operands = [a if dtype is None else _astype(x, a, dtype)]
    if ddof is not None:
        template += ", ddof={}"
        operands.append(ddof)
    result = x.apply(template + ")", *operands)
    return result if dtype is None else _astype(x, result, dtype)


def _astype(x: Tracer, a: Any, dtype: Any, *, copy: bool = True, **options: Any) -> Tracer:
    _refuse_options(x, "astype", **options)
    name = np.dtype(dtype).name
    if not _is_in_language(name, 1):
        x.refuse(f"a conversion to {name}")
    if not copy and a.dtype == dtype:
        return x
    return x.apply(f"{name}({{}})", a, stays_array=type(a) is Tracer and a.stays_array)


def _where(x: Tracer, condition: Any, *choices: Any) -> Tracer:
    if len(choices) != 2:
        x.refuse("np.where without two choices", "write np.where(condition, x, y)")
    return x.apply("where({}, {}, {})", condition, *choices, stays_array=True)


def _clip(
    x: Tracer, a: Any, a_min: Any = None, a_max: Any = None, out: Any = None, **options: Any
) -> Tracer:
    bounds = options.pop("min", a_min), options.pop("max", a_max)
    _refuse_options(x, "clip", out=out, **options)
    spelled = ", ".join("None" if bound is None else "{}" for bound in bounds)
    return x.apply(f"clip({{}}, {spelled})", a, *[it for it in bounds if it is not None])


def _round(x: Tracer, a: Any, decimals: Any = 0, out: Any = None) -> Tracer:
    _refuse_options(x, "round", out=out)
    return x.apply("round({}, {})", a, decimals)


def _transpose(x: Tracer, a: Tracer, *axes: Any, **options: Any) -> Tracer:
    if any(it is not None for it in (*axes, *options.values())):
        x.refuse("transpose with axes", "x.T reverses all the axes")
    return a.T


def _diff(x: Tracer, a: Any, n: Any = 1, axis: Any = -1, *ends: Any, **options: Any) -> Any:
    _refuse_options(x, "diff", **options, **dict(zip(("prepend", "append"), ends, strict=False)))
    if x.trace.has_labels(x.node_of(a)):
        x.refuse("np.diff of an array with labels", "pass the bare array, as s.to_numpy()")
    if n < 0:
        raise errors.ValueError(f"the order of diff must not be negative, but is {n}")
    (axis,) = normalize_axis_tuple(operator.index(axis), a.ndim)
    before = (slice(None),) * axis
    for _ in range(n):
        later, earlier = a[*before, 1:], a[*before, :-1]
        a = later != earlier if a.dtype == bool else later - earlier
    return a


def _full_like(x: Tracer, a: Any, fill_value: Any, dtype: Any = None, **options: Any) -> Tracer:
    _refuse_options(x, "full_like", **options)
    value = _astype(x, fill_value, a.dtype if dtype is None else dtype)
    return x.apply("where({}, {}, {})", a, value, value, stays_array=True)


def _copy(x: Tracer, a: Tracer, order: str = "K", *, stays_array: bool = True) -> Tracer:
    # NumPy would make a weak number strong.
    if a.node.is_number:
        a.refuse("a copy of a number")
    return x.apply("({})", a, stays_array=stays_array)


def _conjugate(x: Tracer) -> Any:
    # The function would make a weak number strong.
    if x.node.is_number:
        x.refuse("the conjugate of a number")
    # The function would also make integers of bools.
    return np.copy(x) if x.dtype == bool else np.conjugate(x)


def _part(name: str) -> Callable[[Tracer, Tracer], Tracer]:
    return lambda x, val: val.view(f"{name}({{}})", stays_array=val.stays_array)


def _reduction(name: str) -> Callable[..., Tracer]:
    return lambda x, **options: _reduce(x, name, **options)


# Each takes any tracer among the arguments, and then the arguments under NumPy's names.
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: _reduction(name) for name in REDUCTIONS},
    "where": _where,
    "clip": _clip,
    "round": _round,
    "cast": _astype,
    "transpose": _transpose,
    "diff": _diff,
    "real": _part("real"),
    "imag": _part("imag"),
    "angle": lambda x, z, deg=False: x.apply(f"angle({{}}, deg={bool(deg)})", z),
    "copy": _copy,
    "full_like": _full_like,
    "zeros_like": lambda x, a, dtype=None, **options: _full_like(x, a, 0, dtype, **options),
    "ones_like": lambda x, a, dtype=None, **options: _full_like(x, a, 1, dtype, **options),
    "shape": lambda x, a: a.shape,
    "ndim": lambda x, a: a.ndim,
    "size": lambda x, a, axis=None: a.size if axis is None else a.shape[axis],
}


def _method(name: str) -> Callable[..., Any]:
    def method(x: Tracer, *arguments: Any, **options: Any) -> Any:
        if name in REDUCTIONS:
            return getattr(np, name)(x, *arguments, **options)
        return _FUNCTIONS[canonical(name)](x, x, *arguments, **options)

    return method


def equip_tracer() -> None:
    """Gives `Tracer` NumPy's two protocols, and the methods that `ndarray` has for the above."""
    methods = [name for name, it in vars(np.ndarray).items() if callable(it)]
    members: dict[str, object] = {
        **{name: _method(name) for name in methods if canonical(name) in _FUNCTIONS},
        **{name: property(_method(name)) for name in ("real", "imag")},
        **dict.fromkeys(("conj", "conjugate"), _conjugate),
        "copy": lambda x, order="C": _copy(x, x, stays_array=x.stays_array),
        "__array_ufunc__": _array_ufunc,
        "__array_function__": _array_function,
    }
    for name, member in members.items():
        setattr(Tracer, name, member)
