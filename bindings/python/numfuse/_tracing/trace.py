"""The record of one run of a function, and the program that it spells."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from numfuse import _native
from numfuse._convert import as_input, stand_in

Shape: TypeAlias = tuple[int, ...]


@dataclass(slots=True, eq=False)
class Node:
    """A statement of the program, or a leaf that holds a value."""

    name: str
    # The right-hand side, with `{}` for each operand. A leaf has none.
    template: str = ""
    operands: Sequence["Node"] = ()
    # Whether no array has a part in it.
    is_number: bool = False
    # A leaf's own value.
    value: Any = None
    # The number itself, or an array with the node's shape and dtype. `Trace.describe` sets it.
    sample: Any = None


class Listing(NamedTuple):
    """A program whose leaves are still names."""

    text: str
    leaves: list[Node]


class Trace:
    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.is_open = True
        # Whether the function asked for a shape or a dtype.
        self.read_layouts = False
        # Whether it used a traced number in a way that only a real one allows.
        self.needs_numbers = False
        self._captured: dict[int, Node] = {}

    def leaf(self, prefix: str, value: object, is_number: bool) -> Node:
        self.nodes.append(Node(f"{prefix}{len(self.nodes)}", is_number=is_number, value=value))
        return self.nodes[-1]

    def capture(self, array: object) -> Node:
        """The leaf for an array that the function found by itself."""
        # The kernel reads it only after the function has returned, and perhaps changed it.
        if (copy := _copy_if_changeable(array)) is not None:
            return self.leaf("c", copy, False)
        if id(array) not in self._captured:
            self._captured[id(array)] = self.leaf("c", array, False)
        return self._captured[id(array)]

    def add(self, template: str, operands: Sequence[Node]) -> Node:
        is_number = all(operand.is_number for operand in operands)
        self.nodes.append(Node(f"t{len(self.nodes)}", template, operands, is_number))
        return self.nodes[-1]

    def listing(self, results: Sequence[Node]) -> Listing:
        nodes = self._ancestry(results)
        lines = [
            f"{node.name} = {node.template.format(*[it.name for it in node.operands])}"
            for node in nodes
            if node.template
        ]
        lines.append(", ".join([result.name for result in results]))
        return Listing("\n".join(lines), [node for node in nodes if not node.template])

    def describe(self, node: Node) -> tuple[Shape, np.dtype[Any]]:
        """The shape and dtype that `node` will have, found without reading any array."""
        self.read_layouts = True
        for ancestor in self._ancestry([node]) if node.sample is None else ():
            if ancestor.sample is None:
                ancestor.sample = _sample(ancestor)
        return node.sample.shape, node.sample.dtype

    def sources(self, node: Node) -> list[Any]:
        """The values that `node` is computed from."""
        return [it.value for it in self._ancestry([node]) if not it.template]

    def libraries(self, node: Node) -> set[str | None]:
        """The libraries that the sources of `node` belong to."""
        from numfuse._arrays.libraries import name_of

        return set(map(name_of, self.sources(node)))

    def has_labels(self, node: Node) -> bool:
        return not self.libraries(node).isdisjoint({"pandas", "xarray"})

    def _ancestry(self, results: Sequence[Node]) -> list[Node]:
        """The nodes that `results` are computed from, in order."""
        needed = set(results)
        for node in reversed(self.nodes):
            if node in needed:
                needed.update(node.operands)
        return [node for node in self.nodes if node in needed]


def _copy_if_changeable(array: Any) -> Any:
    if type(array) is np.ndarray:
        # A read-only view may be of memory that is not.
        return array.copy("K") if array.flags.writeable or not array.flags.owndata else None
    from numfuse._arrays.libraries import name_of

    if name_of(array):
        return array.copy()
    plain = as_input(array, "array")
    return plain.copy("K") if plain.flags.writeable else None


def _sample(node: Node) -> Any:
    """The sample for a node whose operands have theirs."""
    if not node.template:
        value = node.value
        return value if node.is_number else stand_in(np.shape(value), dtype_of(value))
    kernel = _interpreted(node.template)
    samples = [operand.sample for operand in node.operands]
    if not node.is_number:
        ((dtype, shape),) = _native.describe(kernel, dict(zip(kernel.inputs, samples, strict=True)))
        return stand_in(shape, dtype)
    # A number's value may decide a shape or a dtype. Python's operators keep its numbers weak.
    is_strong = node.template[0].isalpha() or any(isinstance(it, np.generic) for it in samples)
    result = kernel(*samples)
    return result if is_strong else result.item()


def dtype_of(value: Any) -> np.dtype[Any]:
    dtype = getattr(value, "dtype", None)
    return dtype if isinstance(dtype, np.dtype) else np.asarray(value).dtype


@functools.lru_cache(256)
def _interpreted(template: str) -> _native.Kernel:
    names = [f"x{index}" for index in range(template.count("{}"))]
    return _native.compile(template.format(*names), backend="interpreter")
