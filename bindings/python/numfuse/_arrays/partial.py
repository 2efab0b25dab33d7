"""Each reduction in three steps, so that the parts of an array can be reduced apart."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from numfuse._arrays.stage import Description, widened
from numfuse._arrays.terms import Reduction, Term, formula


@dataclass(frozen=True)
class Recipe:
    # The state of one part, from its elements and their positions in the whole.
    start: Callable[[Term, Term], Sequence[Term]]
    # One state, from states that are stacked along their first axis.
    merge: Callable[..., Sequence[Term]]
    # The result, from the state of the whole. It is then rounded to its dtype.
    finish: Callable[..., Term] = lambda state: state
    needs_position: bool = False


def recipe(reduction: Reduction, elements: Description, axes: tuple[int, ...]) -> Recipe:
    """The steps of `reduction`, which covers these `axes` of its operand."""
    function, dtype = reduction.function, elements.dtype
    count = math.prod(elements.shape[axis] for axis in axes)

    def within(function: str, term: Term) -> Term:
        return Reduction(function, axes, keepdims=True).of(term)

    def across(function: str, term: Term) -> Term:
        return Reduction(function, 0).of(term)

    def fold(first: str, then: str, is_wide: bool = False) -> Recipe:
        return Recipe(
            lambda x, _: [within(first, widened(x, dtype) if is_wide else x)],
            lambda states: [across(then, states)],
        )

    match function:
        case "min" | "max" | "nanmin" | "nanmax" | "any" | "all":
            return fold(function, function)
        case "count_nonzero":
            return fold(function, "sum")
        case "sum" | "nansum" | "prod":
            return fold(function, function.removeprefix("nan"), is_wide=dtype.kind not in "biu")
        case "mean":
            total = fold("sum", "sum", is_wide=True)
            return Recipe(total.start, total.merge, lambda it: formula(f"{{0}} / {count}", it))
        case "nanmean":
            return Recipe(
                lambda x, _: [
                    within("nansum", widened(x, dtype)),
                    within("sum", formula("~isnan({0})", x)),
                ],
                lambda totals, counts: [across("sum", totals), across("sum", counts)],
                lambda total, count: formula("{0} / {1}", total, count),
            )
        case "argmin" | "argmax":

            def first_best(over: Callable[[str, Term], Term], x: Term, at: Term) -> list[Term]:
                # If any element is NaN then so is `best`, and only the NaNs are candidates.
                best = over(function.removeprefix("arg"), x)
                template = f"where(({{0}} == {{1}}) | isnan({{0}}), {{2}}, {np.iinfo('i8').max})"
                return [best, over("min", formula(template, x, best, at))]

            return Recipe(
                lambda x, position: first_best(within, x, position),
                lambda bests, positions: first_best(across, bests, positions),
                lambda _, position: position,
                needs_position=True,
            )

    # The state of a variance is a count, an origin near the mean, and the sums of the deviations
    # from it and of their squares. The first sum makes up for the rounding of the origin, so a
    # large mean costs no accuracy.
    def start(x: Term, _: Term) -> list[Term]:
        wide = widened(x, dtype)
        origin = within("mean", wide)
        deviation = formula("{0} - {1}", wide, origin)
        ones = formula("where(True, 1, isnan({0}))", x)
        sums = [within("sum", it) for it in (ones, deviation, _squared(deviation))]
        return [origin, *sums]

    def merge(origins: Term, counts: Term, firsts: Term, seconds: Term) -> list[Term]:
        total = across("sum", counts)
        weighted = across("sum", formula("{0} * ({1} / {2})", origins, counts, total))
        shift = formula("{0} - {1}", origins, weighted)
        moved = formula("{0} + {1} * {2}", firsts, counts, shift)
        cross = formula("real({0}) * real({1}) + imag({0}) * imag({1})", shift, firsts)
        squares = formula("{0} + 2 * {1} + {2} * {3}", seconds, cross, counts, _squared(shift))
        return [weighted, total, across("sum", moved), across("sum", squares)]

    def finish(_: Term, total: Term, first: Term, second: Term) -> Term:
        freedom = max(count - reduction.ddof, 0)
        spread = formula("{0} - {1} / {2}", second, _squared(first), total)
        # Infinite squares stay infinite, where the correction would make them NaN.
        spread = formula("where(isinf({0}), {0}, maximum({1}, 0))", second, spread)
        variance = formula(f"{{0}} / {freedom!r}", spread)
        return formula("sqrt({0})", variance) if function == "std" else variance

    return Recipe(start, merge, finish)


def _squared(term: Term) -> Term:
    return formula("square(abs({0}))", term)
