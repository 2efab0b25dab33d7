"""Tells which library a value belongs to, without importing any."""

import importlib
import sys
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, Protocol, cast

from numfuse import errors
from numfuse._arrays.stage import Stage
from numfuse._arrays.terms import View


class Library(Protocol):
    """What the module for each library defines."""

    def group(self, stage: Stage) -> Hashable:
        """Element-wise results can share a kernel if this is equal for them."""

    def elementwise(self, stage: Stage) -> list[Any]:
        """The results of a stage that holds no reduction and no view."""

    def reduce(self, stage: Stage) -> Any:
        """The one result of a stage, which is a reduction of element-wise terms."""

    def view(self, value: Any, view: View) -> Any:
        """A view that is known to be valid for the shape of `value`."""


def name_of(value: Any) -> str | None:
    """The module of this package that takes the outermost layer off `value`."""
    if _is_instance(value, "xarray", "DataArray", "Variable"):
        return "xarray"
    if _is_instance(value, "pandas", "Series", "DataFrame"):
        return "pandas"
    if is_lazy(value):
        return "masked" if is_masked(value._meta) else "dask"
    return "masked" if is_masked(value) else None


def is_masked(value: object) -> bool:
    return _is_instance(value, "numpy.ma", "MaskedArray")


def is_lazy(value: object) -> bool:
    return _is_instance(value, "dask.array", "Array")


def in_charge_of(values: Iterable[object]) -> Library | None:
    """The library that the result of combining `values` belongs to."""
    names = set(filter(None, map(name_of, values)))
    for outer, inner in _CAN_HOLD.items():
        if outer in names:
            if strangers := names - inner - {outer}:
                raise errors.TypeError(
                    f"{outer} arrays cannot be combined with {min(strangers)} arrays\n"
                    "help: convert one kind to the other first"
                )
            return cast(Library, importlib.import_module(f"{__package__}.{outer}"))
    return None


def class_of_result(values: Sequence[object], dimensions: Callable[[], int]) -> type | None:
    """The class of a result that is computed from `values`, or None if it is NumPy's own."""
    # These wrap even a result with no dimensions.
    for module, name in ("xarray", "DataArray"), ("xarray", "Variable"), ("dask.array", "Array"):
        if any(_is_instance(value, module, name) for value in values):
            return _class(module, name)
    names = set(map(name_of, values))
    if "pandas" in names and dimensions():
        return _class("pandas", "Series" if dimensions() == 1 else "DataFrame")
    return _class("numpy.ma", "MaskedArray") if "masked" in names and dimensions() else None


_CAN_HOLD: dict[str, set[str]] = {
    "xarray": {"dask"},
    "pandas": set(),
    "masked": {"dask"},
    "dask": set(),
}


def _class(module: str, name: str) -> type:
    return cast(type, getattr(sys.modules[module], name))


def _is_instance(value: object, module: str, *classes: str) -> bool:
    # No object of a library can exist before the library is imported.
    loaded = sys.modules.get(module)
    return any(isinstance(value, getattr(loaded, name, ())) for name in classes)
