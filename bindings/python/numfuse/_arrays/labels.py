"""What the libraries with labelled axes have in common."""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from numfuse import errors
from numfuse._arrays import libraries
from numfuse._arrays.stage import Stage
from numfuse._arrays.terms import Term, View


def labelled(stage: Stage) -> dict[Term, Any]:
    """The leaves that have labels, from left to right."""
    leaves = stage.leaves.items()
    return {term: it for term, it in leaves if libraries.name_of(it) in ("pandas", "xarray")}


def group(stage: Stage) -> Hashable:
    """A result takes its labels from its own operands alone."""
    return tuple(labelled(stage))


def has_derivative(stage: Stage) -> bool:
    """A derivative needs all the steps from its variable in one kernel."""
    return any(term.name == "grad" for term in stage.terms)


def step_by_step(stage: Stage, compute: Callable[[Stage], list[Any]]) -> Stage:
    """The last step of `stage`. Each earlier one is computed alone, and aligns its own operands."""
    known = dict(stage.leaves)
    operands = {it for term in stage.terms if term not in known for it in term.operands}
    for term in stage.terms:
        if term in operands and term not in known:
            step = Stage([term], known, stage.options)
            if labelled(step):
                (known[term],) = compute(step)
    return Stage(stage.results, known, stage.options)


def name_of(leaf: Term) -> str:
    """How to speak of a leaf in a message."""
    return f"'{leaf.template}'" if leaf.name == "variable" else "an operand"


def check_unlabelled(stage: Stage, shape: tuple[int, ...], were_moved: bool) -> None:
    """An array with no labels lines up by position, with labels that span `shape`."""
    for term, value in stage.leaves.items():
        own = np.shape(value)
        if not own or term in labelled(stage):
            continue
        if were_moved:
            raise errors.ValueError(
                f"{name_of(term)} has no labels, and those of the other operands differ\n"
                "help: align them first, or give it labels"
            )
        pairs = zip(reversed(own), reversed(shape), strict=False)
        if len(own) > len(shape) or any(length not in (1, most) for length, most in pairs):
            raise errors.ValueError(
                f"{name_of(term)} has no labels, and its shape {own} does not fit "
                f"the shape {shape} of the labelled operands"
            )


def check_view(view: View) -> None:
    if view.key and any(item is None for item in view.key):
        raise errors.IndexError(
            "None would add an axis that has no labels\nhelp: index the bare array instead"
        )
