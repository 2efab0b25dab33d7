"""Evaluates expressions on masked arrays and on the arrays of pandas, xarray and Dask.

`parse` reads the text into `terms`. `split` cuts those at reductions and views, into stages that
are each one kernel. A library's module takes the bare arrays out of a stage's values, has the
stage computed on them, and wraps the results. What it unwraps may belong to another library, as
when xarray holds a Dask array. Every dtype comes from the engine.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from numfuse import _convert, errors
from numfuse._arrays import libraries, parse, split
from numfuse._arrays.stage import Options, Stage
from numfuse._arrays.terms import variable


def recognises(values: Iterable[object]) -> bool:
    """Whether any of `values` belongs to one of the libraries."""
    return any(map(libraries.name_of, values))


def evaluate(
    text: str, options: Options, names: Sequence[str], values: Sequence[object], out: object
) -> Any:
    """Calls the kernel that has this `text` and these `options`."""
    inputs = {variable(name): _normalised(it, name) for name, it in zip(names, values, strict=True)}
    try:
        terms, is_tuple = parse.parse(text, inputs, options)
        outputs = None if out is None else _outputs(out, len(terms), values)
        results = split.compute(Stage(terms, inputs, options))
        if outputs:
            from numfuse._arrays import masked

            results = masked.store(results, outputs, options["casting"])
        else:
            results = [_as_returned(result) for result in results]
    except errors.Error as error:
        # It counts the characters of a stage's text, which the caller did not write.
        error.span = None
        raise
    return tuple(results) if is_tuple else results[0]


def _normalised(value: Any, name: str) -> Any:
    """A Python number, a NumPy scalar, a plain array or a library's own object."""
    if libraries.name_of(value) and any(map(math.isnan, getattr(value, "shape", ()))):
        raise errors.ValueError(
            f"'{name}' has chunks of unknown size\nhelp: call compute_chunk_sizes() on it first"
        )
    if type(value) in (bool, int, float, complex) or libraries.name_of(value):
        return value
    array = _convert.as_input(value, name)
    return array if array.ndim else array[()]


def _outputs(out: object, count: int, values: Sequence[object]) -> tuple[Any, ...]:
    if any(libraries.name_of(value) and not libraries.is_masked(value) for value in values):
        raise errors.TypeError(
            "'out' cannot be used with the arrays of pandas, xarray or Dask\n"
            "help: assign the result instead"
        )
    outputs = out if isinstance(out, tuple) else (out,)
    if not all(map(libraries.is_masked, outputs)):
        raise errors.TypeError("'out' must be a masked array, or the result's mask would be lost")
    if len(outputs) != count:
        raise errors.ValueError(f"'out' must have {count} arrays, one for each result")
    return outputs


def _as_returned(result: Any) -> Any:
    """A masked array with no dimensions becomes a scalar or `np.ma.masked`."""
    return result[()] if isinstance(result, np.ndarray) and not result.ndim else result
