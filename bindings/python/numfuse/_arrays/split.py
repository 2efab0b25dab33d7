"""Cuts a program at its reductions and views, and has a library compute each stage."""

from collections import defaultdict
from typing import Any

from numfuse import errors
from numfuse._arrays import libraries
from numfuse._arrays.stage import Stage
from numfuse._arrays.terms import Reduction, Term, View, in_order, variable
from numfuse._convert import stand_in


def compute(program: Stage) -> list[Any]:
    """The results of any program. It is one kernel if all of its values are plain."""
    if not any(map(libraries.name_of, program.leaves.values())):
        return program.run()

    known = dict(program.leaves)
    lists = set(filter(_is_list, program.terms))
    for term in in_order(program.results, lists | known.keys()):
        if term in known:
            continue
        if term in lists:
            known[term] = _list(program.giving(term))
        elif term.cut:
            stage = Stage([term], known, program.options)
            known[term] = _view(stage, term.cut) if isinstance(term.cut, View) else _reduce(stage)

    # A view or an input still goes through a kernel, since no result shares an input's memory.
    results = {term: known[term] for term in program.results if isinstance(term.cut, Reduction)}
    groups: dict[object, list[Term]] = defaultdict(list)
    for term in dict.fromkeys(program.results):
        if term not in results:
            stage = Stage([term], known, program.options)
            library = libraries.in_charge_of(stage.leaves.values())
            groups[library, library and library.group(stage)].append(term)
    for terms in groups.values():
        stage = Stage(terms, known, program.options)
        results.update(zip(terms, _elementwise(stage), strict=True))
    return [results[term] for term in program.results]


def _is_list(term: Term) -> bool:
    """Whether the text spells out an array, which must be lined up like any other."""
    # A cast decides the dtype of the list inside it.
    operands = [operand.name for operand in term.operands if operand.name != "constant"]
    return term.name == "list" or (operands == ["list"] and not term.cut)


def _list(stage: Stage) -> Any:
    if any(map(libraries.name_of, stage.leaves.values())):
        raise errors.TypeError("a list can hold only numbers and plain scalars")
    return stage.run()[0]


def _elementwise(stage: Stage) -> list[Any]:
    library = libraries.in_charge_of(stage.leaves.values())
    return library.elementwise(stage) if library else stage.run()


def _reduce(stage: Stage) -> Any:
    library = libraries.in_charge_of(stage.leaves.values())
    return library.reduce(stage) if library else stage.run()[0]


def _view(stage: Stage, view: View) -> Any:
    (operand,) = stage.results[0].operands
    value: Any = stage.leaves.get(operand)
    if not hasattr(value, "shape"):
        (value,) = _elementwise(stage.giving(operand))
    library = libraries.in_charge_of([value])
    # The engine's errors, in place of each library's own.
    whole = variable(operand.template if operand.name == "variable" else "")
    Stage([view.of(whole)], {whole: stand_in(value.shape)}, stage.options).describe()
    return library.view(value, view) if library else view.apply(value)
