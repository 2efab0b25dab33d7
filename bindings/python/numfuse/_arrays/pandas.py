"""Series and DataFrames. The operands of an operation are aligned by an outer join."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from numfuse import errors
from numfuse._arrays import labels
from numfuse._arrays.stage import Stage
from numfuse._arrays.terms import Term, View

_COMPARISONS = {"equal", "not_equal", "less", "less_equal", "greater", "greater_equal"}
# A missing element would count as true.
_CONDITIONS = {"where", "logical_and", "logical_or", "logical_xor"}
_AXES = ("index", "columns")
# The name of an axis that `keepdims` has kept. Its one label matches every other.
_REDUCED = "reduced"

group = labels.group


def elementwise(stage: Stage) -> list[Any]:
    return _at_once(_last_step(stage))


def _at_once(stage: Stage) -> list[Any]:
    bare, axes = _unlabelled(stage)
    operands = list(labels.labelled(stage).values())
    return [_labelled(result, axes, operands) for result in bare.run()]


def reduce(stage: Stage) -> Any:
    reduction, _ = stage.reduction()
    stage = _last_step(stage)
    bare, axes = _unlabelled(stage)
    (result,) = bare.run()
    for axis in reversed(reduction.axes(len(axes))):
        kept = [pd.Index([reduction.function], name=_REDUCED)] if reduction.keepdims else []
        axes[axis : axis + 1] = kept
    return _labelled(result, axes, list(labels.labelled(stage).values())) if axes else result


def view(value: Any, view: View) -> Any:
    labels.check_view(view)
    if view.key is None:
        return value.T
    key = list(view.key)
    if Ellipsis in key:
        at = key.index(Ellipsis)
        key[at : at + 1] = [slice(None)] * (value.ndim + 1 - len(key))
    return value.iloc[tuple(key) or slice(None)]


def _last_step(stage: Stage) -> Stage:
    """Operands can be aligned all at once only if their labels are the same."""
    first, *others = sorted(labels.labelled(stage).values(), key=lambda it: -it.ndim)
    pairs = (zip(it.axes[::-1], first.axes[::-1], strict=False) for it in others)
    is_aligned = all(a.equals(b) or _is_reduced(a) for axes in pairs for a, b in axes)
    if is_aligned or labels.has_derivative(stage):
        return stage
    return labels.step_by_step(stage, _at_once)


def _unlabelled(stage: Stage) -> tuple[Stage, list[Any]]:
    """The stage on arrays that line up by position, and the labels of its axes."""
    operands = labels.labelled(stage)
    # As in pandas, a Series lines up with the columns of a DataFrame.
    axes = [
        _joined([it.axes[axis] for it in operands.values() if it.ndim >= -axis])
        for axis in range(-max(it.ndim for it in operands.values()), 0)
    ]
    arrays, were_moved = {}, False
    for term, operand in operands.items():
        _check_dtypes(term, operand)
        for axis, (own, joined) in enumerate(zip(operand.axes, axes[-operand.ndim :], strict=True)):
            if not (_is_reduced(own) or own.equals(joined)):
                operand, were_moved = operand.reindex(**{_AXES[axis]: joined}), True
        arrays[term] = operand.to_numpy()
    if were_moved and any(term.name in _COMPARISONS | _CONDITIONS for term in stage.terms):
        raise errors.ValueError(
            "only operands with identical labels can be in an expression that compares or chooses\n"
            "help: align them first"
        )
    labels.check_unlabelled(stage, tuple(map(len, axes)), were_moved)
    return stage.given(arrays), axes


def _is_reduced(index: Any) -> bool:
    return len(index) == 1 and index.name == _REDUCED


def _joined(indexes: Sequence[Any]) -> Any:
    joined, *others = [index for index in indexes if not _is_reduced(index)] or indexes[:1]
    for other in others:
        if joined.equals(other):
            continue
        is_hierarchical = max(joined.nlevels, other.nlevels) > 1
        if not (joined.is_unique and other.is_unique) or (
            is_hierarchical and joined.names != other.names
        ):
            raise errors.ValueError(
                "the operands' labels differ, and repeat or have unlike levels\n"
                "help: align them first"
            )
        try:
            joined = joined.join(other, how="outer")
        except (TypeError, ValueError) as error:
            raise errors.ValueError(f"the operands' labels cannot be aligned: {error}") from error
    return joined


def _check_dtypes(leaf: Term, operand: Any) -> None:
    dtypes = set(operand.dtypes) if operand.ndim == 2 else {operand.dtype}
    listed = ", ".join(sorted(map(str, dtypes)))
    if not all(isinstance(dtype, np.dtype) for dtype in dtypes):
        raise errors.TypeError(
            f"{labels.name_of(leaf)} holds {listed}, and only NumPy's dtypes are supported\n"
            "help: astype(float) turns missing numbers into NaN"
        )
    if len(dtypes) > 1:
        raise errors.TypeError(
            f"{labels.name_of(leaf)} has columns of several dtypes: {listed}\n"
            "help: convert it with astype, or pass it as the mapping and name its columns"
        )


def _labelled(array: Any, axes: Sequence[Any], operands: Sequence[Any]) -> Any:
    if len(axes) == 2:
        result = pd.DataFrame(array, *axes, copy=False)
    else:
        names = {operand.name if operand.ndim == 1 else None for operand in operands}
        result = pd.Series(array, *axes, name=names.pop() if len(names) == 1 else None, copy=False)
    for operand in operands:
        result.attrs = copy.deepcopy(operand.attrs) or result.attrs
    return result
