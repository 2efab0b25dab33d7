"""Turns the objects that the native module does not read itself into plain NumPy arrays."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from numfuse import _native, errors

_SAMPLE_LENGTH = 1024
_NUMBERS = frozenset([bool, int, float])


def as_input(value: object, name: str) -> NDArray[Any]:
    """The variable `name` as an array, sharing its memory if it has any."""
    if value is None or isinstance(value, str | dict):
        kind = "None" if value is None else f"a {type(value).__name__}"
        raise errors.TypeError(f"'{name}' is {kind}, not a number or an array")
    array = _convert(value, name, np.asarray)
    # NumPy accepted it, so the nesting is finite.
    pending: list[Any] = [value] if isinstance(value, list | tuple) else []
    while pending:
        sequence = pending.pop()
        if not _NUMBERS.issuperset(map(type, sequence)):
            for item in sequence:
                if isinstance(item, list | tuple):
                    pending.append(item)
                else:
                    _refuse_if_lossy(item, name, "holds a value")
    return array


def as_output(value: object) -> NDArray[Any]:
    """An array over the memory of `value`."""
    if value is None or isinstance(value, list):
        raise errors.TypeError(
            f"'out' cannot {'hold None' if value is None else 'be a list'}\n"
            "help: pass an array, or a tuple with an array for each result"
        )
    return _convert(value, "out", _view_buffer)


def as_sample(value: Any, name: str) -> object:
    """An array of zeros if `value` names a dtype, and otherwise `value`."""
    if not isinstance(value, str | type | np.dtype):
        return value
    try:
        if isinstance(value, str) and value == "bfloat16":
            value = _native.evaluate("bfloat16(0)", {}).dtype
        return np.zeros(_SAMPLE_LENGTH, value)
    except TypeError as error:
        raise errors.TypeError(f"'{name}' is neither a value nor a dtype: {error}") from error


def stand_in(shape: tuple[int, ...], dtype: Any = bool) -> NDArray[Any]:
    """An array that takes no memory."""
    return np.broadcast_to(np.zeros((), dtype), shape)


def signed_bytes(integer: int) -> bytes:
    """Two's complement, least significant byte first."""
    return integer.to_bytes(integer.bit_length() // 8 + 1, "little", signed=True)


def _convert(value: Any, name: str, otherwise: Callable[[Any], NDArray[Any]]) -> NDArray[Any]:
    kind = type(value).__name__
    _refuse_if_lossy(value, name, "is")
    try:
        if isinstance(value, np.ndarray):
            return np.asarray(value)
        if hasattr(value, "__dlpack__"):
            return _view_dlpack(value)
        # NumPy would read `bytes` as one string.
        return _view_buffer(value) if isinstance(value, bytes) else otherwise(value)
    except errors.Error:
        raise
    except (TypeError, ValueError, BufferError, RuntimeError) as error:
        error_class = errors.ValueError if isinstance(error, ValueError) else errors.TypeError
        raise error_class(
            f"'{name}', of type {kind}, is not usable as an array: {error}"
        ) from error


def _refuse_if_lossy(value: object, name: str, verb: str) -> None:
    if reason := _reason_to_refuse(value):
        raise errors.TypeError(
            f"'{name}' {verb} of type {type(value).__name__}, and {reason}\n"
            f"help: to compute on the bare numbers, pass np.asarray({name})"
        )


def _reason_to_refuse(value: object) -> str | None:
    """What would be lost in silence if `value` were read as a plain array."""
    masked = sys.modules.get("numpy.ma")
    if masked and isinstance(value, masked.MaskedArray):
        return "its mask would be ignored"
    if isinstance(value, np.matrix):
        return "its * and ** are matrix operations"
    plain = np.ndarray.__array_ufunc__
    has_own_arithmetic = getattr(type(value), "__array_ufunc__", plain) not in (plain, None)
    if not (has_own_arithmetic or isinstance(value, np.ndarray)):
        return None
    if hasattr(value, "unit") or hasattr(value, "units"):
        return "its units would be dropped"
    return "its own arithmetic (__array_ufunc__) would be bypassed" if has_own_arithmetic else None


def _view_buffer(value: Any) -> NDArray[Any]:
    return np.asarray(memoryview(value))


def _view_dlpack(value: Any) -> NDArray[Any]:
    exporter = _Exporter(value)
    array = np.from_dlpack(exporter)
    return array if exporter.true_dtype is None else array.view(exporter.true_dtype)


class _Exporter:
    """Passes a DLPack tensor on to NumPy, which accepts bfloat16 only as uint16."""

    def __init__(self, tensor: Any) -> None:
        self.tensor = tensor
        self.true_dtype: np.dtype[Any] | None = None

    def __dlpack__(self, **options: Any) -> Any:
        capsule = self.tensor.__dlpack__(**options)
        self.true_dtype = _native.relabel_bfloat16(capsule)
        return capsule
