"""Terms together with the values of their leaves, which is what the engine can be asked about."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from numfuse import _native
from numfuse._arrays.terms import Reduction, Term, in_order, write
from numfuse._convert import stand_in

# The keyword arguments of `compile`.
Options: TypeAlias = Mapping[str, Any]


class Description(NamedTuple):
    dtype: np.dtype[Any]
    shape: tuple[int, ...]


class Stage:
    """The part of a program between some known terms and some results."""

    def __init__(self, results: Iterable[Term], known: Mapping[Term, Any], options: Options):
        self.results = tuple(results)
        self.options = options
        self.terms = list(in_order(self.results, known))
        self.leaves = {term: known[term] for term in self.terms if term in known}

    def giving(self, *results: Term) -> "Stage":
        """Other results, from the same leaves."""
        return Stage(results, self.leaves, self.options)

    def given(self, values: Mapping[Term, Any]) -> "Stage":
        """The same results, with other values for some leaves."""
        return Stage(self.results, {**self.leaves, **values}, self.options)

    def reduction(self) -> tuple[Reduction, Term]:
        """The reduction that is the only result, and its operand."""
        (result,) = self.results
        assert isinstance(result.cut, Reduction)
        return result.cut, result.operands[0]

    def compile(self, **overrides: Any) -> tuple[_native.Kernel, dict[str, Any]]:
        """A kernel that returns a tuple, and its variables."""
        text, inputs = write(self.results, self.leaves)
        kernel = _native.compile(text, **{**self.options, **overrides})
        return kernel, {name: self.leaves[term] for name, term in inputs.items()}

    def run(self) -> list[Any]:
        """The results, if every leaf is a plain array or a scalar."""
        return list(_native.evaluate(*self.compile()))

    def describe(self) -> list[Description]:
        """What the results will be. Raises every error that does not depend on the elements."""
        kernel, variables = self.compile(backend="interpreter")
        for name, value in variables.items():
            if hasattr(value, "dtype") and not isinstance(value, np.generic):
                variables[name] = stand_in(value.shape, value.dtype)
        return [Description(*result) for result in _native.describe(kernel, variables)]


def widened(term: Term, dtype: np.dtype[Any]) -> Term:
    """`term`, which has this dtype, in the one that the engine takes means in."""
    return converted(term, np.dtype(complex if dtype.kind == "c" else float))


def converted(term: Term, dtype: np.dtype[Any]) -> Term:
    return Term("cast", f"{dtype.name}({{0}})", (term,))
