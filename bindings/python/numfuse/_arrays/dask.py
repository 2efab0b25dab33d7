"""Dask arrays. A stage becomes one task for each chunk, and Dask schedules them."""

import functools
import itertools
import operator
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import dask.array as da
import numpy as np
from dask.base import tokenize

from numfuse import _native, errors
from numfuse._arrays import libraries, partial
from numfuse._arrays.stage import Description, Stage, converted
from numfuse._arrays.terms import Term, View, variable


@dataclass(frozen=True)
class ChunkKernel:
    """The function of a task. It takes a chunk for each of `names`."""

    kernel: _native.Kernel
    names: tuple[str, ...]
    scalars: dict[str, Any]
    returns_tuple: bool

    @staticmethod
    def of(stage: Stage, returns_tuple: bool) -> tuple["ChunkKernel", list[Any]]:
        """The function, and the arrays whose chunks it takes."""
        # Dask already runs a task on each core.
        kernel, variables = stage.compile(threads=stage.options["threads"] or 1)
        arrays = {name: it for name, it in variables.items() if _is_array(it)}
        scalars = {name: it for name, it in variables.items() if name not in arrays}
        return ChunkKernel(kernel, tuple(arrays), scalars, returns_tuple), list(arrays.values())

    def __call__(self, *chunks: Any) -> Any:
        if any(map(libraries.name_of, chunks)):
            raise errors.TypeError(
                "a Dask array has masked or labelled chunks, though its meta is a plain array\n"
                "help: give it the right meta, or wrap it in dask.array.ma.masked_array"
            )
        # A chunk with no dimensions can be a Python number, which would be weak.
        arrays = (np.array(it) if isinstance(it, int | float | complex) else it for it in chunks)
        variables = self.scalars | dict(zip(self.names, arrays, strict=True))
        results = _native.evaluate(self.kernel, variables)
        return results if self.returns_tuple else results[0]

    def __dask_tokenize__(self) -> object:
        fields = self.kernel.text, self.kernel.options, self.names, self.returns_tuple
        return tokenize(fields, [(name, type(it), it) for name, it in self.scalars.items()])


def group(stage: Stage) -> Hashable:
    return stage.describe()[0].shape


def elementwise(stage: Stage) -> list[Any]:
    results = stage.describe()
    axes = _axes(len(results[0].shape))
    metas = [_meta(len(axes), result.dtype) for result in results]
    chunks = _map(stage, metas[0], returns_tuple=len(results) > 1)
    if len(results) == 1:
        return [chunks]
    return [
        da.blockwise(operator.getitem, axes, chunks, axes, position, None, meta=meta)
        for position, meta in enumerate(metas)
    ]


def reduce(stage: Stage) -> Any:
    reduction, operand = stage.reduction()
    elements, result = stage.giving(operand, *stage.results).describe()
    axes = reduction.axes(len(elements.shape))
    meta = _meta(len(elements.shape), result.dtype)
    chunks = _common_chunks(stage.leaves.values())
    if all(len(chunks[_axes(meta.ndim)[axis]]) == 1 for axis in axes):
        whole = replace(reduction, keepdims=True).of(operand)
        kept = _map(stage.giving(whole), meta, returns_tuple=False, reduced=axes)
    else:
        kept = _reduce_across_chunks(stage, elements, axes, meta)
    if reduction.keepdims:
        return kept
    return kept[tuple(0 if axis in axes else slice(None) for axis in range(kept.ndim))]


def _reduce_across_chunks(
    stage: Stage, elements: Description, axes: tuple[int, ...], meta: Any
) -> Any:
    """Reduces each chunk to a state, which is a tuple of arrays, and merges those in a tree."""
    reduction, operand = stage.reduction()
    recipe = partial.recipe(reduction, elements, axes)
    indices = {variable(): _indices(stage, axis - meta.ndim) for axis in axes}
    first = Stage(recipe.start(operand, list(indices)), stage.leaves | indices, stage.options)
    parts = [variable(f"part{number}") for number in range(len(first.results))]
    merged = recipe.merge(*parts)

    def merger(results: Sequence[Term], returns_tuple: bool) -> Any:
        stacks = Stage(results, dict.fromkeys(parts, np.empty(1)), stage.options)
        kernel, _ = ChunkKernel.of(stacks, returns_tuple)
        return functools.partial(_merge, kernel, [part.template for part in parts])

    return da.reduction(
        _map(first, meta, returns_tuple=True, reduced=axes),
        chunk=_unchanged,
        combine=merger(merged, True),
        aggregate=merger([converted(recipe.finish(*merged), meta.dtype)], False),
        axis=axes,
        keepdims=True,
        dtype=meta.dtype,
        concatenate=False,
        name=f"combine-{reduction.function}",
        meta=meta,
    )


def view(value: Any, view: View) -> Any:
    if view.key is None:
        return value.T
    # Dask does not clamp every bound as Python does.
    taken = [item for item in view.key if item is not None and item is not Ellipsis]
    key, axis = [], 0
    for item in view.key:
        if isinstance(item, slice):
            item = _clamped(item, value.shape[axis])
        axis += value.ndim - len(taken) if item is Ellipsis else item is not None
        key.append(item)
    # Nor does it step backward correctly over empty chunks.
    return value.rechunk(tuple(_common_chunks([value]).values()))[tuple(key)]


def _indices(stage: Stage, axis: int) -> Any:
    """The index of each element along `axis`, which counts back from the end."""
    sizes = _common_chunks(stage.leaves.values())[~axis]
    indices = da.arange(sum(sizes), chunks=(sizes,), dtype=np.int64)
    return indices[(slice(None), *[None] * ~axis)]


def _clamped(bounds: slice, length: int) -> slice:
    picked = range(length)[bounds]
    if len(picked) < 2:
        return slice(picked[0], picked[0] + 1) if picked else slice(0, 0)
    return slice(picked.start, picked.stop if picked.stop >= 0 else None, picked.step)


def _map(stage: Stage, meta: Any, returns_tuple: bool, reduced: Sequence[int] = ()) -> Any:
    """Runs the stage on each chunk. Along the `reduced` axes, its results have a length of one."""
    kernel, arrays = ChunkKernel.of(stage, returns_tuple)
    axes, chunks = _axes(meta.ndim), _common_chunks(arrays)
    arguments = []
    for array in arrays:
        own = axes[-array.ndim :] if array.ndim else ()
        cuts = tuple((1,) if n == 1 else chunks[it] for it, n in zip(own, array.shape, strict=True))
        is_lazy = libraries.is_lazy(array)
        arguments += [array.rechunk(cuts) if is_lazy else da.from_array(array, cuts), own]
    return da.blockwise(
        kernel,
        axes,
        *arguments,
        adjust_chunks=chunks | {axes[axis]: 1 for axis in reduced},
        align_arrays=False,
        meta=meta,
        token="numfuse",
    )


def _common_chunks(values: Iterable[Any]) -> dict[int, Any]:
    """Cuts each axis wherever one of the arrays does, and leaves out empty chunks."""
    arrays = list(filter(_is_array, values))
    shape = np.broadcast_shapes(*(array.shape for array in arrays))
    cuts = {axis: {0, length} for axis, length in zip(_axes(len(shape)), shape, strict=True)}
    for array in filter(libraries.is_lazy, arrays):
        for axis, sizes in zip(_axes(array.ndim), array.chunks, strict=True):
            if sum(sizes) != 1:
                cuts[axis].update(itertools.accumulate(sizes))
    return {axis: tuple(np.diff(sorted(it)).tolist()) or (0,) for axis, it in cuts.items()}


def _is_array(value: Any) -> bool:
    """Whether a task gets `value` in chunks. It holds the scalars itself."""
    return libraries.is_lazy(value) or np.ndim(value) > 0


def _axes(dimensions: int) -> tuple[int, ...]:
    """Labels for `blockwise`. They count from the last axis, as broadcasting does."""
    return tuple(reversed(range(dimensions)))


def _meta(dimensions: int, dtype: np.dtype[Any]) -> Any:
    return np.empty((0,) * dimensions, dtype)


def _unchanged(state: Any, **_: object) -> Any:
    return state


def _merge(kernel: ChunkKernel, parts: list[str], states: Any, **_: object) -> Any:
    """Runs `kernel` on the states of several chunks, stacked along a new first axis."""
    columns = dict(zip(parts, zip(*_flattened(states), strict=True), strict=True))
    return kernel(*(np.stack(columns[name]) for name in kernel.names))


def _flattened(states: Any) -> Iterator[tuple[Any, ...]]:
    if isinstance(states, list):
        for item in states:
            yield from _flattened(item)
    else:
        yield states
