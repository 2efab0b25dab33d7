"""The exceptions. Each is an `Error`, and also what Python or NumPy would raise."""

import builtins

import numpy as np


class Error(Exception):
    """The base of every error that numfuse raises."""

    span: tuple[int, int] | None = None
    """The characters of the expression that are at fault, as the bounds of a slice."""

    def __reduce__(self) -> tuple[object, ...]:
        # Without this, the pickler that Dask installs skips `__init__`, which some bases need.
        return type(self), self.args, self.__dict__


class SyntaxError(Error, builtins.SyntaxError):
    """The text is not an expression of the language."""


class NameError(Error, builtins.NameError):
    """A function or variable is unknown."""


class TypeError(Error, builtins.TypeError):
    """An operation is not defined for its operands' types."""


class ValueError(Error, builtins.ValueError):
    """Shapes or values do not fit an operation."""


class OverflowError(Error, builtins.OverflowError):
    """A number does not fit the type that it must take."""


class ZeroDivisionError(Error, builtins.ZeroDivisionError):
    """Arithmetic on Python scalars alone divides by zero."""


class IndexError(Error, builtins.IndexError):
    """An index is out of range."""


class AxisError(Error, np.exceptions.AxisError):
    """An axis is out of range."""


class MemoryError(Error, builtins.MemoryError):
    """An array is too large to allocate."""


class LimitError(Error, builtins.ValueError):
    """The input is past one of the language's limits."""


class UnsupportedError(Error, builtins.RuntimeError):
    """This machine cannot run the backend that was asked for."""


class InternalError(Error, builtins.RuntimeError):
    """A bug in numfuse."""
