"""DataArrays and Variables. xarray's own `apply_ufunc` aligns and broadcasts a stage's operands."""

from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from numfuse import errors
from numfuse._arrays import labels, split
from numfuse._arrays.stage import Stage
from numfuse._arrays.terms import Term, View
from numfuse._convert import stand_in

group = labels.group


def elementwise(stage: Stage) -> list[Any]:
    return _at_once(_last_step(stage))


def _at_once(stage: Stage) -> list[Any]:
    bare, frame = _unlabelled(stage)
    return [frame.copy(deep=False, data=_as_data(result)) for result in split.compute(bare)]


def reduce(stage: Stage) -> Any:
    reduction, operand = stage.reduction()
    bare, frame = _unlabelled(_last_step(stage))
    reduction = replace(reduction, axis=_numbered(reduction.axis, frame.dims))
    (result,) = split.compute(bare.giving(reduction.of(operand)))
    axes = reduction.axes(frame.ndim)
    shape = [length for axis, length in enumerate(frame.shape) if axis not in axes]
    reduced = frame.reduce(
        lambda *_, **__: stand_in(tuple(shape)),
        dim=[frame.dims[axis] for axis in axes],
        keepdims=bool(reduction.keepdims),
    )
    return reduced.copy(deep=False, data=_as_data(result))


def view(value: Any, view: View) -> Any:
    labels.check_view(view)
    return view.apply(value)


def _last_step(stage: Stage) -> Stage:
    """A dimension with no labels follows the operand that it meets, wherever that then moves."""
    operands = labels.labelled(stage).values()
    bare = {
        name
        for operand in operands
        for name, size in operand.sizes.items()
        if size != 1 and name not in _indexes(operand)
    }
    indexes = [[_indexes(it)[name] for it in operands if name in _indexes(it)] for name in bare]
    if all(index.equals(along[0]) for along in indexes for index in along):
        return stage
    if labels.has_derivative(stage):
        raise errors.ValueError(
            "in a derivative, labels cannot differ along a dimension where an operand has none\n"
            "help: align them first"
        )
    return labels.step_by_step(stage, _at_once)


def _indexes(operand: Any) -> Any:
    return getattr(operand, "xindexes", {})


def _unlabelled(stage: Stage) -> tuple[Stage, Any]:
    """The stage on arrays that line up by position, and an empty frame with a result's labels."""
    operands = labels.labelled(stage)
    arrays: dict[Term, Any] = {}

    def capture(*lined_up: Any) -> Any:
        arrays.update(zip(operands, lined_up, strict=True))
        return stand_in(np.broadcast_shapes(*(array.shape for array in lined_up)))

    join = xr.get_options()["arithmetic_join"]
    try:
        frame = xr.apply_ufunc(
            capture, *_stretched(list(operands.values())), join=join, dask="allowed"
        )
    except ValueError as error:
        raise errors.ValueError(f"the operands' labels do not line up: {error}") from error
    if len({it.name for it in operands.values() if isinstance(it, xr.DataArray)}) > 1:
        # As xarray's operators have it.
        frame.name = None
    were_moved = any(
        not index.equals(frame.xindexes[name])
        for operand in operands.values()
        for name, index in _indexes(operand).items()
        if name in frame.xindexes
    )
    labels.check_unlabelled(stage, frame.shape, were_moved)
    _check_positions(stage, operands, frame.dims)
    return stage.given(arrays), frame


def _check_positions(stage: Stage, operands: dict[Term, Any], whole: tuple[Any, ...]) -> None:
    """A plain array follows the last dimensions of what it meets, and a kernel the result's."""
    dims: dict[Term, tuple[Any, ...]] = {}
    plain_ranks: dict[Term, int] = {}
    for term in stage.terms:
        if term in stage.leaves:
            dims[term] = operands[term].dims if term in operands else ()
            plain_ranks[term] = 0 if term in operands else np.ndim(stage.leaves[term])
            continue
        dims[term] = tuple(dict.fromkeys(name for it in term.operands for name in dims[it]))
        rank = max((plain_ranks[it] for it in term.operands), default=0)
        plain_ranks[term] = 0 if dims[term] else rank
        if rank and dims[term] and dims[term][-rank:] != whole[-rank:]:
            raise errors.ValueError(
                f"an array with no labels meets the dimensions {dims[term]}, "
                f"but the result has {whole}\nhelp: make it a DataArray"
            )


def _stretched(operands: list[Any]) -> list[Any]:
    """Broadcasts each dimension that has one element and no labels, as `keepdims` leaves it."""
    sizes = {name: size for it in operands for name, size in it.sizes.items() if size != 1}
    stretched = []
    for operand in operands:
        for axis, name in enumerate(operand.dims):
            is_bare = isinstance(operand, xr.DataArray) and name not in operand.coords
            if is_bare and operand.sizes[name] == 1 and name in sizes:
                operand = operand.squeeze(name, drop=True).expand_dims({name: sizes[name]}, axis)
        stretched.append(operand)
    return stretched


def _numbered(axis: Any, dimensions: tuple[Any, ...]) -> Any:
    """`axis`, with a number for each name of a dimension."""
    if isinstance(axis, tuple):
        return tuple(_numbered(item, dimensions) for item in axis)
    if not isinstance(axis, str):
        return axis
    if axis not in dimensions:
        raise errors.AxisError(f"there is no dimension {axis!r} among {dimensions}")
    return dimensions.index(axis)


def _as_data(result: Any) -> Any:
    return np.asarray(result) if isinstance(result, np.generic) else result
