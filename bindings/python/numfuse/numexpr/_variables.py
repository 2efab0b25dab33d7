"""Finds the values of variables where numexpr does, and makes arrays of them."""

import inspect
import sys
from typing import Any

from numpy import asarray, ndarray

from numfuse import errors
from numfuse.numexpr._program import Array


def as_plain(value: Any, dtype: Any = None) -> Array:
    """As numexpr, this drops labels. But it refuses to compute with elements that are masked."""
    if (masked := sys.modules.get("numpy.ma")) and masked.is_masked(value):
        raise errors.TypeError(
            "numexpr's interface would drop the mask of a masked array\n"
            "help: numfuse.evaluate keeps it, or pass x.filled(value)"
        )
    if isinstance(value, list | tuple):
        for item in value:
            if isinstance(item, ndarray | list | tuple):
                as_plain(item)
    return asarray(value, dtype)


def look_up(names: tuple[str, ...], near: Any, far: Any, depth: int) -> list[Array]:
    """The variables as arrays. `depth` counts the frames from this function to the user's."""
    is_copy = False
    if near is None:
        frame = sys._getframe(depth)
        near = frame.f_locals
        is_copy = type(near) is dict and frame.f_code.co_flags & inspect.CO_OPTIMIZED != 0
    arrays = []
    try:
        for name in names:
            try:
                value = near[name]
            except KeyError:
                if far is None:
                    far = sys._getframe(depth).f_globals
                if name not in far and not hasattr(far, "__missing__"):
                    raise
                value = far[name]
            arrays.append(value if type(value) is ndarray else as_plain(value))
    finally:
        # Before Python 3.13, the frame keeps this copy, and so an array would outlive its `del`.
        # A holder besides the frame, `near` and the argument here is a caller of `locals()`.
        if is_copy and sys.getrefcount(near) <= 3:
            near.clear()
    return arrays
