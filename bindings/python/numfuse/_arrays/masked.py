"""Masked arrays. A mask is one more input and one more result of the same kernel."""

import functools
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from numfuse import _native, errors
from numfuse._arrays import libraries, split
from numfuse._arrays.stage import Stage, converted, widened
from numfuse._arrays.terms import Term, View, formula, variable

# As in numpy.ma, these mask what they have no finite result for.
_DIVISIONS = frozenset({"divide", "floor_divide", "remainder", "fmod"})
_PARTIAL = _DIVISIONS | {"power", "sqrt", "log", "log2", "log10", "tan"}
_PARTIAL |= {"arcsin", "arccos", "arccosh", "arctanh"}

_NO_MASK = formula("False")


def group(stage: Stage) -> Hashable:
    return None


def elementwise(stage: Stage) -> list[Any]:
    unmasked = _Unmasked(stage, stage.results)
    return unmasked.compute([unmasked.pair(result) for result in stage.results])


def reduce(stage: Stage) -> Any:
    reduction, operand = stage.reduction()
    unmasked = _Unmasked(stage, [operand])
    x, mask = unmasked.pair(operand)
    elements, result = unmasked.stage([x, reduction.of(x)]).describe()
    function = reduction.function

    def over(function: str, term: Term, keepdims: Any = reduction.keepdims) -> Term:
        return replace(reduction, function=function, keepdims=keepdims, ddof=0).of(term)

    def filled(term: Term, filler: Any) -> Term:
        return formula("where({0}, {1}, {2})", mask, unmasked.add(filler), term)

    is_empty = over("all", mask)
    if function in ("mean", "nanmean", "var", "std"):
        if function == "nanmean":
            mask = formula("{0} | isnan({1})", mask, x)
        wide, present = widened(x, elements.dtype), formula("~{0}", mask)
        summands, count = filled(wide, 0), over("count_nonzero", present)
        if function in ("var", "std"):
            totals = over("sum", summands, True), over("count_nonzero", present, True)
            deviation = formula("{0} - {1} / {2}", wide, *totals)
            summands = filled(formula("square(abs({0}))", deviation), 0)
            count = formula("{0} - {1}", count, unmasked.add(reduction.ddof))
            is_empty = formula("{0} | ({1} <= 0)", is_empty, count)
        value = formula("{0} / {1}", over("sum", summands), count)
        value = converted(formula("sqrt({0})", value) if function == "std" else value, result.dtype)
    else:
        value = reduction.of(filled(x, _neutral(function, elements.dtype)))
    if function in ("argmin", "argmax", "count_nonzero"):
        return split.compute(unmasked.stage([value]))[0]
    return unmasked.compute([(value, is_empty)])[0]


def view(value: Any, view: View) -> Any:
    # Indexing a masked array can give `np.ma.masked`, which has forgotten the dtype.
    data, mask = _parts(value)
    return _joined(view.apply(data), view.apply(mask), [value])


def store(results: Sequence[Any], outputs: Sequence[Any], casting: Any) -> list[Any]:
    """Copies results into masked arrays, none of which changes unless all can take theirs."""
    staged = []
    for result, output in zip(results, outputs, strict=True):
        if not output.flags.writeable:
            raise errors.ValueError("'out' is read-only")
        data = np.empty(output.shape, output.dtype)
        _native.evaluate("result", result=np.ma.getdata(result), out=data, casting=casting)
        mask = np.broadcast_to(np.ma.getmask(result), output.shape)
        staged.append(np.ma.MaskedArray(data, mask))
    for result, output in zip(staged, outputs, strict=True):
        output[...] = result
    return list(outputs)


class _Unmasked:
    """Element-wise terms, rewritten as terms for their data and their masks."""

    def __init__(self, stage: Stage, results: Sequence[Term]) -> None:
        self.options = stage.options
        self.sources = [it for it in stage.leaves.values() if libraries.is_masked(it)]
        self.known = dict(stage.leaves)
        self.data: dict[Term, Term] = {}
        self.masks: dict[Term, Term] = {}
        for term in stage.giving(*results).terms:
            self.data[term] = term
            if term not in stage.leaves:
                self.rewrite(term)
            elif libraries.name_of(stage.leaves[term]) == "masked":
                self.known[term], mask = _parts(stage.leaves[term])
                self.masks[term] = self.add(mask)

    def add(self, value: Any) -> Term:
        term = variable()
        self.known[term] = value
        return term

    def rewrite(self, term: Term) -> None:
        operands = [self.data[operand] for operand in term.operands]
        masks = [self.masks.get(operand, _NO_MASK) for operand in term.operands]
        causes = [mask for mask in dict.fromkeys(masks) if mask is not _NO_MASK]
        if not causes:
            return
        # What lies under a mask must not cause an error.
        if term.name == "power":
            # A weak exponent must stay weak.
            sources = self.stage([operands[1]]).leaves.values()
            is_array = masks[1] is not _NO_MASK or any(map(np.ndim, sources))
            for mask in causes if is_array else ():
                operands[1] = formula("where({0}, False, {1})", mask, operands[1])
        elif term.name == "cast" and len(operands) > 1:
            operands[0] = formula("where({0}, False, {1})", masks[0], operands[0])
        data = self.data[term] = replace(term, operands=tuple(operands))

        if term.name == "where":
            causes = [masks[0], formula("where({0}, {1}, {2})", operands[0], *masks[1:])]
        if term.name in _PARTIAL:
            causes.append(formula("~isfinite({0})", data))
        if term.name in _DIVISIONS:
            causes.append(formula("{0} == 0", operands[1]))
        union = " | ".join(f"{{{position}}}" for position in range(len(causes)))
        self.masks[term] = formula(union, *causes) if len(causes) > 1 else causes[0]

    def pair(self, term: Term) -> tuple[Term, Term]:
        """The data of `term`, and a mask that is broadcast to its shape."""
        data = self.data[term]
        return data, formula("where(True, {0}, isnan({1}))", self.masks[term], data)

    def stage(self, results: Sequence[Term]) -> Stage:
        return Stage(results, self.known, self.options)

    def compute(self, pairs: Sequence[tuple[Term, Term]]) -> list[Any]:
        results = split.compute(self.stage([term for pair in pairs for term in pair]))
        halves = zip(results[::2], results[1::2], strict=True)
        return [_joined(data, mask, self.sources) for data, mask in halves]


def _neutral(function: str, dtype: np.dtype[Any]) -> Any:
    """An element that does not change the result of a reduction."""
    if not function.endswith(("min", "max")):
        return function in ("prod", "all")
    is_least = function.endswith("min")
    if dtype.kind == "b":
        return is_least
    if dtype.kind in "iu":
        return np.iinfo(dtype).max if is_least else np.iinfo(dtype).min
    far = np.nan if function.startswith("nan") else np.inf if is_least else -np.inf
    return np.array(complex(far, far) if dtype.kind == "c" else far, dtype)[()]


def _parts(value: Any) -> tuple[Any, Any]:
    """The data and the mask, with one shape."""
    if libraries.is_lazy(value):
        data = value.map_blocks(_data, value.dtype, meta=np.empty((0,) * value.ndim, value.dtype))
        return data, value.map_blocks(np.ma.getmaskarray, meta=np.empty((0,) * value.ndim, bool))
    return np.ma.getdata(value), np.broadcast_to(np.ma.getmask(value), value.shape)


def _data(chunk: Any, dtype: np.dtype[Any]) -> Any:
    return np.zeros((), dtype) if chunk is np.ma.masked else np.ma.getdata(chunk)


def _joined(data: Any, mask: Any, sources: Sequence[Any]) -> Any:
    """A masked array, with the fill value of the first of `sources` that has its dtype."""
    alike = (it for it in sources if it.dtype == data.dtype and it is not np.ma.masked)
    source = next(filter(libraries.is_masked, alike), None)
    # The public attribute would make a default, which may not fit the dtype.
    fill_value = getattr(source, "_fill_value", None)
    join = functools.partial(np.ma.MaskedArray, fill_value=fill_value)
    if not libraries.is_lazy(data):
        return join(data, mask)
    # Dask forgets that a meta with no dimensions is a masked array, unless it is masked.
    meta = join(np.empty((0,) * data.ndim, data.dtype), True)
    return data.map_blocks(join, mask, meta=meta, token="masked")
