"""The tuples, lists and dicts that a function's arguments and results may come in."""

from collections.abc import Callable, Iterator
from typing import Any


def is_container(value: object) -> bool:
    kind = type(value)
    return kind in (tuple, list, dict) or (issubclass(kind, tuple) and hasattr(kind, "_make"))


def map_leaves(function: Callable[[Any], Any], value: Any) -> Any:
    """`value`, with `function` applied to all that its tuples, lists and dicts hold."""
    if not is_container(value):
        return function(value)
    if type(value) is dict:
        return {key: map_leaves(function, item) for key, item in value.items()}
    return getattr(value, "_make", type(value))([map_leaves(function, item) for item in value])


def leaves_of(value: Any) -> Iterator[Any]:
    if not is_container(value):
        yield value
        return
    for item in value.values() if type(value) is dict else value:
        yield from leaves_of(item)
