"""What each function should give: NumPy's result, but for the language's stated departures.

Every departure that the tests allow is in this file.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import ml_dtypes
import numpy as np
from support import BFLOAT16, FLOATS, INTEGERS, Array, DType

MATH = {
    *("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "power", "cbrt", "hypot"),
    *("sin", "cos", "tan", "arcsin", "arccos", "arctan", "arctan2", "logaddexp"),
    *("sinh", "cosh", "tanh", "arcsinh", "arccosh", "arctanh", "erf", "erfc", "expit"),
}

_DEPARTURES: dict[str, Callable[..., Any]] = {}


def expected(function: str, *operands: Any) -> Any:
    """The result of `function`, or the exception that it should raise."""
    if function in _DEPARTURES:
        return _DEPARTURES[function](function, *operands)
    return _math(function, *operands) if function in MATH else getattr(np, function)(*operands)


def bound(function: str, result: Any, *operands: Any) -> Any:
    """How far a result may be from the expected one, in ULP."""
    if function not in (*MATH, "**") or result.dtype not in FLOATS:
        return 0
    is_loose = function in ("tanh", "cbrt", "erf", "erfc", "expit", "logaddexp")
    limit = {2: 1, 4: 2, 8: 2 if is_loose else 1}[result.itemsize]
    if function != "logaddexp":
        return limit
    # Like NumPy's, it adds a logarithm to the greater operand, and the two may cancel.
    greater = np.maximum(*(np.asarray(it).astype(result.dtype) for it in operands))
    cancellation = np.spacing(np.abs(greater)) / np.spacing(np.abs(result))
    return limit * np.where((greater < 0) & (result != 0), np.fmax(cancellation, 1), 1)


def _departure(*functions: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def register(rule: Callable[..., Any]) -> Callable[..., Any]:
        _DEPARTURES.update(dict.fromkeys(functions, rule))
        return rule

    return register


def _is_weak(operand: Any) -> bool:
    return type(operand) in (bool, int, float)


_OUTSIDE_NUMPY: dict[str, Any] = {
    "erf": np.vectorize(math.erf),
    "erfc": np.vectorize(math.erfc),
    "expit": lambda x: 1 / (1 + np.exp(-x)),
}


def _math(function: str, *operands: Any) -> Any:
    """Math functions have NumPy's dtype, and a value near the true one rather than its bits."""
    result = getattr(np, "exp" if function in _OUTSIDE_NUMPY else function)(*operands)
    if result.dtype not in FLOATS:
        return result
    compute = _OUTSIDE_NUMPY.get(function) or getattr(np, function)
    doubles = [cast(np.asarray(it), result.dtype).astype(float) for it in operands]
    precise = compute(*(it.astype(np.longdouble) for it in doubles)).astype(float)
    # glibc's `powl` is wrong at -inf, and an infinite operand needs no more precision.
    return np.where(np.isinf(doubles[0]), compute(*doubles), precise).astype(result.dtype)


@_departure("subtract", "negative", "positive")
def _bools_subtract_as_int8(function: str, *operands: Any) -> Any:
    if all(np.asarray(operand).dtype == bool for operand in operands):
        operands = tuple(np.asarray(operand, np.int8) for operand in operands)
    return getattr(np, function)(*operands)


@_departure("where")
def _a_weak_integer_must_fit(_: str, condition: Any, *choices: Any) -> Any:
    result = np.where(condition, *choices)
    for choice in filter(_is_weak, choices):
        np.array(choice, result.dtype if result.dtype in INTEGERS else float)
    return result


@_departure("ldexp")
def _ldexp_keeps_a_weak_base_and_any_exponent(_: str, base: Any, exponent: Any) -> Any:
    if type(exponent) is int:
        exponent = np.int64(exponent)
    if _is_weak(base):
        base = np.float64(base)
    if base.dtype == BFLOAT16:
        return np.ldexp(base.astype(float), exponent).astype(BFLOAT16)
    return np.ldexp(base, exponent)


@_departure("minimum", "maximum", "fmin", "fmax")
def _negative_zero_is_the_smaller(function: str, left: Any, right: Any) -> Any:
    result = getattr(np, function)(left, right)
    if result.dtype not in FLOATS:
        return result
    left, right = (np.asarray(it).astype(result.dtype) for it in (left, right))
    takes_left = np.signbit(left) == ("min" in function)
    return np.where((left == 0) & (right == 0), np.where(takes_left, left, right), result)


@_departure("clip")
def _clip_orders_zeros_and_keeps_bfloat16(_: str, x: Array, low: Any, high: Any) -> Any:
    result = np.clip(x, low, high)
    if result.dtype not in FLOATS:
        return result
    dtype = BFLOAT16 if np.minimum(np.maximum(x, low), high).dtype == BFLOAT16 else result.dtype
    x, low, high = (np.asarray(it).astype(dtype) for it in (x, low, high))
    return expected("minimum", expected("maximum", x, low), high)


@_departure("signbit", "copysign")
def _every_nan_is_positive(function: str, *operands: Any) -> Any:
    *rest, signed = operands
    if isinstance(signed, np.ndarray) and signed.dtype in FLOATS:
        signed = np.where(np.isnan(signed), np.abs(signed), signed)
    return getattr(np, function)(*rest, signed)


@_departure("power")
def _three_weak_exponents_are_exact(function: str, base: Any, exponent: Any) -> Any:
    result = _math(function, base, exponent)
    shortcuts: dict[float, Any] = {2: np.square, 0.5: np.sqrt, -1: np.reciprocal}
    if _is_weak(exponent) and exponent in shortcuts and result.dtype in FLOATS:
        return shortcuts[exponent](base.astype(result.dtype))
    return result


@_departure("**")
def _the_operator_is_power(_: str, base: Any, exponent: Any) -> Any:
    """No departure: NumPy's operator squares a `bool` into `int8`, and its function does not."""
    result = base**exponent
    return expected("power", base, exponent) if result.dtype in FLOATS else result


@_departure("logical_and", "logical_or", "logical_xor")
def _any_weak_integer_has_a_truth(function: str, *operands: Any) -> Any:
    return getattr(np, function)(*(bool(it) if type(it) is int else it for it in operands))


@_departure("round")
def _round_scales_halves_in_float32(_: str, x: Array, decimals: int = 0) -> Any:
    if x.dtype in FLOATS and x.itemsize == 2:
        return np.round(x.astype(np.float32), decimals).astype(x.dtype)
    return np.round(x, decimals)


@_departure("fma")
def _fma_rounds_once(_: str, *operands: Array) -> Any:
    x, y, z = operands
    result = x * y + z
    if result.dtype in FLOATS:
        x, y, z = (cast(it, result.dtype).astype(float) for it in operands)
        finite = np.isfinite(x) & np.isfinite(y)
        result[finite & np.isinf(z)] = z[finite & np.isinf(z)]
        for index in np.flatnonzero(finite & np.isfinite(z) & (x != 0) & (y != 0)):
            exact = Fraction(x[index]) * Fraction(y[index]) + Fraction(z[index])
            result[index] = _round_once(exact, result.dtype)
    return result


def cast(values: Array, dtype: DType) -> Array:
    """Floats saturate into integers, with NaN as 0, and `bfloat16` is rounded to only once."""
    if values.dtype in FLOATS and dtype in INTEGERS:
        low, high = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
        floats = np.nan_to_num(values.astype(float)).tolist()
        return np.array([min(max(int(value), low), high) for value in floats], dtype)
    result = values.astype(float if values.dtype == BFLOAT16 else values.dtype).astype(dtype)
    if dtype == BFLOAT16 and values.dtype != BFLOAT16:
        for index in np.flatnonzero(np.isfinite(values.astype(float)) & (values != 0)):
            result.flat[index] = _round_once(Fraction(values.item(int(index))), dtype)
    return result


def _round_once(exact: Fraction, dtype: DType) -> float:
    info, magnitude = ml_dtypes.finfo(dtype), abs(exact)
    exponent = magnitude.numerator.bit_length() - magnitude.denominator.bit_length()
    exponent -= magnitude < Fraction(2) ** exponent
    spacing = Fraction(2) ** int(max(exponent, info.minexp) - info.nmant)
    rounded = round(magnitude / spacing) * spacing
    nearest = float(rounded) if rounded <= float(info.max) else math.inf
    return -nearest if exact < 0 else nearest
