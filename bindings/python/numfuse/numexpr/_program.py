"""Runs a translated expression under numexpr's rules for arguments, results and errors."""

import functools
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from numfuse import _native, errors
from numfuse.numexpr._source import is_dunder, no_strings, translate

Array: TypeAlias = NDArray[Any]
DType: TypeAlias = np.dtype[Any]

_CASTINGS = ("no", "equiv", "safe", "same_kind", "unsafe")
_ORDERS = ("K", "C", "F", "A")
# The dtypes that the engine reads as they are, and that numexpr reads correctly.
ORDINARY = frozenset(
    np.dtype(code) for code in ("?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "f2", "f4", "f8")
) | {np.dtype("c8"), np.dtype("c16")}


@functools.lru_cache(256)
def _compile(text: str, backend: Any = "auto") -> _native.Kernel:
    # The casting rule is NumPy's own, which `Program.run` has applied by the time of a call.
    return _native.compile(text, dialect="numexpr", casting="unsafe", backend=backend)


@functools.lru_cache(1024)
def _result_dtype(text: str, dtypes: tuple[DType, ...], ndim: int = 1) -> DType:
    """Asks the engine, which needs no machine code for one element."""
    dtype: DType = _compile(text, "interpreter")(*_samples(dtypes, ndim)).dtype
    return dtype


def _samples(dtypes: Sequence[DType], ndim: int) -> list[Array]:
    return [np.ones((1,) * ndim, dtype) for dtype in dtypes]


def _ndim(arrays: Sequence[Array]) -> int:
    return max([array.ndim for array in arrays], default=0)


def working_dtype(dtype: DType) -> DType:
    """The one of numexpr's six types that it reads `dtype` as."""
    return np.dtype(np.int64) if _is_uint64(dtype) else _result_dtype("x", (_readable(dtype),))


def _is_uint64(dtype: DType) -> bool:
    return dtype.kind == "u" and dtype.itemsize == 8


def _readable(dtype: DType) -> DType:
    """The nearest dtype that the engine has."""
    if dtype.kind == "S":
        raise no_strings()
    if dtype.char in "gG":
        return np.dtype("c16" if dtype.kind == "c" else "f8")
    if dtype.kind not in "biufc" and dtype.name != "bfloat16":
        raise errors.ValueError(f"unknown type {dtype.name}: only numbers are supported")
    return dtype.newbyteorder("=")


def _for_engine(array: Array) -> Array:
    """An array of a dtype that is not `ORDINARY`, as the engine should see it."""
    if _is_uint64(array.dtype):
        # numexpr reads these as signed. That is kept wherever it is right.
        signed = array.view(array.dtype.str.replace("u", "i"))
        return signed if not signed.size or _compile("min(x)")(signed) >= 0 else array
    readable = _readable(array.dtype)
    return array if readable.itemsize == array.itemsize else array.astype(readable)


def _check_cast(source: DType, target: DType, casting: Any, what: str) -> None:
    if not np.can_cast(source, target, casting):
        raise errors.TypeError(
            f"cannot cast {what} from {source} to {target} according to the rule '{casting}'"
        )


class Program:
    """An expression, for inputs of any dtypes or of the `declared` ones."""

    __slots__ = (
        *("declared", "has_dunder", "is_reduction", "kernel"),
        *("names", "optimization", "text"),
    )

    def __init__(self, text: str, optimization: str, declared: tuple[DType, ...] | None) -> None:
        spelled, self.names, self.is_reduction = translate(text, optimization)
        self.text, self.optimization, self.declared = text, optimization, declared
        self.has_dunder = any(map(is_dunder, self.names))
        casts = [f"v{at} = {dtype}(v{at})\n" for at, dtype in enumerate(declared or ())]
        self.kernel = _compile("".join(casts) + spelled)

    def run(self, arrays: Sequence[Array], out: Any, order: Any, casting: Any) -> Array:
        if casting not in _CASTINGS:
            raise errors.ValueError(f"casting must be one of {_CASTINGS}, not {casting!r}")
        order = "K" if order is None else str(order).upper()
        if order not in _ORDERS:
            raise errors.ValueError(f"order must be one of {_ORDERS}, not {order!r}")
        if out is not None and not isinstance(out, np.ndarray):
            raise errors.ValueError("out keyword parameter is not an array")
        arrays = self.admit(arrays, casting)
        if out is not None:
            return self.run_into(arrays, out, casting)
        if order != "K" and _ndim(arrays) > 1:
            return self.run_in_order(arrays, order)
        return self.run_plainly(arrays)

    def run_plainly(self, arrays: Sequence[Array]) -> Array:
        """All that `run` does, given `ORDINARY` dtypes and no options."""
        try:
            result = self.kernel(*arrays)
        except errors.Error:
            # This raises a fault in the types anew, in numexpr's terms.
            self.dtype(arrays)
            raise
        return result if type(result) is np.ndarray else np.asarray(result)

    def admit(self, arrays: Sequence[Array], casting: Any) -> Sequence[Array]:
        is_usual = not self.declared and casting not in ("no", "equiv")
        if is_usual and ORDINARY.issuperset([array.dtype for array in arrays]):
            return arrays
        targets = self.declared or [working_dtype(array.dtype) for array in arrays]
        for name, array, target in zip(self.names, arrays, targets, strict=True):
            _check_cast(array.dtype, target, casting, f"'{name}'")
        return [array if array.dtype in ORDINARY else _for_engine(array) for array in arrays]

    def run_into(self, arrays: Sequence[Array], out: Array, casting: Any) -> Array:
        dtype, target = self.dtype(arrays), np.asarray(out)
        if dtype != out.dtype:
            _check_cast(dtype, out.dtype, casting, "the result")
        drops_imaginary = dtype.kind == "c" and out.dtype.kind != "c"
        if self.is_reduction or out.dtype not in ORDINARY or drops_imaginary:
            result = self.kernel(*arrays)
            if result.shape != out.shape and self.is_reduction and (result.ndim or out.size != 1):
                raise errors.ValueError(f"out has shape {out.shape}, but needs {result.shape}")
            np.copyto(target, result, casting="unsafe")
        else:
            self.kernel(*arrays, out=target)
        return out

    def run_in_order(self, arrays: Sequence[Array], order: Any) -> Array:
        if order == "A":
            order = "F" if all(array.flags.f_contiguous for array in arrays) else "C"
        if self.is_reduction:
            return np.asarray(self.run_plainly(arrays), order=order)
        shape = np.broadcast_shapes(*[array.shape for array in arrays])
        return self.run_into(arrays, np.empty(shape, self.dtype(arrays), order), "no")

    def dtype(self, arrays: Sequence[Array]) -> DType:
        """The result's dtype, or else numexpr's error, in terms of the caller's own names."""
        dtypes, ndim = tuple([array.dtype for array in arrays]), _ndim(arrays)
        try:
            return _result_dtype(self.kernel.text, dtypes, ndim)
        except errors.Error:
            pass
        samples = dict(zip(self.names, _samples(self.declared or dtypes, ndim), strict=True))
        named = translate(self.text, self.optimization, keep_names=True).text
        try:
            return np.asarray(_native.evaluate(_compile(named, "interpreter"), samples)).dtype
        except errors.TypeError as error:
            raise NotImplementedError(str(error)) from None
        except errors.Error as error:
            raise error from None


@functools.lru_cache(256)
def program(text: str, optimization: str, declared: tuple[DType, ...] | None = None) -> Program:
    return Program(text, optimization, declared)
