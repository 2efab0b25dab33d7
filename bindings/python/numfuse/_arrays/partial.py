"""Each reduction in three steps, so that the parts of an array can be reduced apart."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from numfuse._arrays.stage import Description, widened
from numfuse._arrays.terms import Reduction, Term, formula

# Applies the reduction with this name, over axes that it knows.
Reducer: TypeAlias = Callable[[str, Term], Term]


@dataclass(frozen=True)
class Recipe:
    # The state of one part, from its elements and their indices in the whole along each axis.
    start: Callable[[Term, Sequence[Term]], Sequence[Term]]
    # One state, from states that are stacked along their first axis.
    merge: Callable[..., Sequence[Term]]
    # The result, from the state of the whole. It is then rounded to its dtype.
    finish: Callable[..., Term] = lambda state: state


def recipe(reduction: Reduction, elements: Description, axes: tuple[int, ...]) -> Recipe:
    """The steps of `reduction`, which covers these `axes` of its operand."""
    function, dtype = reduction.function, elements.dtype
    lengths = [elements.shape[axis] for axis in axes]
    count, is_exact = math.prod(lengths), dtype.kind in "biu"

    def within(function: str, term: Term) -> Term:
        return Reduction(function, axes, keepdims=True).of(term)

    def fold(first: str, then: str, is_wide: bool = False) -> Recipe:
        return Recipe(
            lambda x, _: [within(first, widened(x, dtype) if is_wide else x)],
            lambda states: [_across(then, states)],
        )

    match function:
        case "count_nonzero":
            return fold(function, "sum")
        case "prod" if count and not is_exact and dtype.kind != "c":
            return _product(within)
        case "sum" | "nansum" | "prod":
            return fold(function, function.removeprefix("nan"), is_wide=not is_exact)
        case "mean":
            total = fold("sum", "sum", is_wide=True)
            return Recipe(total.start, total.merge, lambda it: formula(f"{{0}} / {count}", it))
        case "nanmean":
            return Recipe(
                lambda x, _: [
                    within("nansum", widened(x, dtype)),
                    within("count_nonzero", formula("~isnan({0})", x)),
                ],
                lambda totals, counts: [_across("sum", totals), _across("sum", counts)],
                lambda total, count: formula("{0} / {1}", total, count),
            )
        case "argmin" | "argmax":
            return _position_of_best(function.removeprefix("arg"), within, lengths)
        case "var" | "std":
            return _spread(function, within, dtype, max(count - reduction.ddof, 0))
    return fold(function, function)


def _across(function: str, states: Term) -> Term:
    return Reduction(function, 0).of(states)


def _position_of_best(function: str, within: Reducer, lengths: Sequence[int]) -> Recipe:
    """The state is the least or the greatest element, and the first position that has it."""

    def first_best(over: Reducer, x: Term, position: Term) -> list[Term]:
        # If any element is NaN then so is `best`, and only the NaNs are candidates.
        best = over(function, x)
        template = f"where(({{0}} == {{1}}) | isnan({{0}}), {{2}}, {np.iinfo(np.int64).max})"
        return [best, over("min", formula(template, x, best, position))]

    extents = [formula(str(length)) for length in lengths]
    return Recipe(
        lambda x, indices: first_best(within, x, _flat_index(indices, extents)),
        lambda bests, positions: first_best(_across, bests, positions),
        lambda _, position: position,
    )


def _product(within: Reducer) -> Recipe:
    """The state is a factor near one and a power of two, so only the result can overflow."""

    def start(x: Term, indices: Sequence[Term]) -> list[Term]:
        mantissa, exponent = _frexp(formula("float64({0})", x))
        # The mantissas alone would underflow, so just enough of them are doubled.
        lost = formula("where(isfinite({0}) & ({0} != 0), -log2(abs({0})), 0)", mantissa)
        doubled = formula("int64({0})", within("sum", lost))
        offsets = [formula("{0} - min({0})", index) for index in indices]
        position = _flat_index(offsets, [formula("max({0}) + 1", it) for it in offsets])
        factors = formula("where({1} < {2}, 2*{0}, {0})", mantissa, position, doubled)
        return [within("prod", factors), formula("{0} - {1}", within("sum", exponent), doubled)]

    def merge(factors: Term, exponents: Term) -> list[Term]:
        factor, exponent = _frexp(_across("prod", factors))
        return [factor, formula("{0} + {1}", _across("sum", exponents), exponent)]

    return Recipe(start, merge, lambda *state: formula("ldexp({0}, {1})", *state))


def _spread(function: str, within: Reducer, dtype: np.dtype[Any], freedom: float) -> Recipe:
    """The state is an origin near the mean, a count, and the sums of the deviations from the
    origin and of their squares. The first sum makes up for the rounding of the origin, so a large
    mean costs no accuracy.
    """

    def start(x: Term, _: Sequence[Term]) -> list[Term]:
        wide = widened(x, dtype)
        origin = within("mean", wide)
        deviation = formula("{0} - {1}", wide, origin)
        ones = formula("where(True, 1.0, isnan({0}))", x)
        return [origin, *(within("sum", it) for it in (ones, deviation, _squared(deviation)))]

    def merge(origins: Term, counts: Term, firsts: Term, seconds: Term) -> list[Term]:
        count = _across("sum", counts)
        origin = _across("sum", formula("{0} * ({1} / {2})", origins, counts, count))
        shift = formula("{0} - {1}", origins, origin)
        moved = formula("{0} + {1} * {2}", firsts, counts, shift)
        cross = formula("real({0}) * real({1}) + imag({0}) * imag({1})", shift, firsts)
        squares = formula("{0} + 2 * {1} + {2} * {3}", seconds, cross, counts, _squared(shift))
        return [origin, count, _across("sum", moved), _across("sum", squares)]

    def finish(_: Term, count: Term, first: Term, second: Term) -> Term:
        spread = formula("{0} - {1} / {2}", second, _squared(first), count)
        # Infinite squares stay infinite, where the correction would make them NaN.
        spread = formula("where(isinf({0}), {0}, maximum({1}, 0))", second, spread)
        variance = formula(f"{{0}} / {freedom!r}", spread)
        return formula("sqrt({0})", variance) if function == "std" else variance

    return Recipe(start, merge, finish)


def _flat_index(indices: Sequence[Term], lengths: Sequence[Term]) -> Term:
    """A position in C order."""
    position = indices[0]
    for index, length in zip(indices[1:], lengths[1:], strict=True):
        position = formula("{0} * {1} + {2}", position, length, index)
    return position


def _frexp(term: Term) -> tuple[Term, Term]:
    return formula("frexp({0})[0]", term), formula("frexp({0})[1]", term)


def _squared(term: Term) -> Term:
    return formula("square(abs({0}))", term)
