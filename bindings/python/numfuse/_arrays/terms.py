"""A program as a graph of terms, and the way from terms back to text."""

import itertools
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

# A longer term gets a statement of its own, which keeps brackets within the limit on nesting.
_LONGEST_INLINE = 200


@dataclass(frozen=True)
class Reduction:
    """A call of a reduction, with the values of its options."""

    function: str
    axis: Any = None
    keepdims: Any = False
    ddof: Any = 0

    def of(self, operand: "Term") -> "Term":
        options = f"axis={self.axis!r}, keepdims={self.keepdims!r}"
        options += f", ddof={self.ddof!r}" if self.ddof != 0 else ""
        return Term(self.function, f"{self.function}({{0}}, {_escaped(options)})", (operand,), self)

    def axes(self, dimensions: int) -> tuple[int, ...]:
        """The axes, counted from the first. The engine must have accepted them."""
        if self.axis is None or not dimensions:
            return tuple(range(dimensions))
        given = self.axis if isinstance(self.axis, tuple) else (self.axis,)
        return tuple(sorted(axis % dimensions for axis in given))


@dataclass(frozen=True)
class View:
    """Basic indexing by `key`, or the transpose if there is none."""

    key: tuple[Any, ...] | None = None

    def of(self, operand: "Term") -> "Term":
        if self.key is None:
            return Term("view", "{0}.T", (operand,), self)
        subscripts = ", ".join(map(_subscript, self.key)) or "()"
        return Term("view", f"{{0}}[{_escaped(subscripts)}]", (operand,), self)

    def apply(self, array: Any) -> Any:
        return array.T if self.key is None else array[self.key]


@dataclass(frozen=True, eq=False, repr=False)
class Term:
    """One operation. Terms are equal only if they are the same object."""

    # A function's name, or the NumPy name of an operator.
    name: str
    # Its text, with `{0}` for the first operand. It needs no brackets around it.
    template: str
    operands: tuple["Term", ...] = ()
    # What it does, unless it is element-wise.
    cut: Reduction | View | None = None


def variable(name: str = "") -> Term:
    """A term that is given a value. `write` names it if it has no name."""
    return Term("variable", name)


def formula(template: str, *operands: Term) -> Term:
    """An element-wise term."""
    return Term("formula", f"({template})", operands)


def in_order(results: Iterable[Term], leaves: Container[Term] = ()) -> Iterator[Term]:
    """The terms from `leaves` up to `results`, left to right and each after its operands."""
    seen = set()
    pending = [(term, False) for term in reversed(list(results))]
    while pending:
        term, is_ready = pending.pop()
        if is_ready:
            yield term
        elif term not in seen:
            seen.add(term)
            pending.append((term, True))
            if term not in leaves:
                pending.extend((operand, False) for operand in reversed(term.operands))


def write(results: Sequence[Term], leaves: Container[Term]) -> tuple[str, dict[str, Term]]:
    """A program that gives a tuple of `results`, and the leaf behind each of its inputs."""
    terms = list(in_order(results, leaves))
    taken = {term.template for term in terms if term.name == "variable"}
    fresh = (name for count in itertools.count() if (name := f"_{count}") not in taken)
    uses = Counter(results)
    for term in terms:
        for position, operand in enumerate(() if term in leaves else term.operands):
            # The variable of a derivative needs a name.
            uses[operand] += term.template.count(f"{{{position}}}") + (term.name == "grad")

    texts: dict[Term, str] = {}
    inputs, statements = {}, []
    for term in terms:
        if term in leaves:
            text = term.template if term.name == "variable" and term.template else next(fresh)
            inputs[text] = term
        else:
            operands = [texts[operand] for operand in term.operands]
            text = term.template.format(*operands) if operands else term.template
            if uses[term] > 1 or len(text) > _LONGEST_INLINE:
                name = next(fresh)
                statements.append(f"{name} = {text}")
                text = name
        texts[term] = text
    return "\n".join([*statements, ", ".join(texts[term] for term in results) + ","]), inputs


def _subscript(item: Any) -> str:
    if isinstance(item, slice):
        bounds = item.start, item.stop, item.step
        return ":".join("" if bound is None else repr(bound) for bound in bounds)
    return "..." if item is Ellipsis else repr(item)


def _escaped(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")
