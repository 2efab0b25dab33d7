"""The decorator, and the two caches that spare a call from tracing and from compiling."""

import contextlib
import functools
import math
import re
from collections.abc import Callable, Hashable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, ParamSpec, TypeVar, overload

import numpy as np

from numfuse import _native, errors
from numfuse._tracing.containers import is_container, leaves_of, map_leaves
from numfuse._tracing.functions import equip_tracer
from numfuse._tracing.purity import Guards, is_immutable
from numfuse._tracing.trace import Listing, Node, Trace, dtype_of
from numfuse._tracing.tracer import Tracer, is_array

P = ParamSpec("P")
R = TypeVar("R")

_MOST_KEPT = 64
_CONSTANT = re.compile(r"\bk\d+\b")
_is_tracing = ContextVar("is_tracing", default=False)

equip_tracer()


@overload
def fuse(function: Callable[P, R], /, **options: Any) -> Callable[P, R]: ...
@overload
def fuse(**options: Any) -> Callable[[Callable[P, R]], Callable[P, R]]: ...
def fuse(function: Any = None, /, **options: Any) -> Any:
    """Makes a function of NumPy operators, ufuncs, `where`, slices and reductions one program.

    Anything else that it does to an array is a `TypeError`. `options` are those of `compile`.
    The result's `trace(*arguments)` gives the kernel and its variables, for `explain` and `check`.

    >>> import numpy as np, numfuse as nf
    >>> @nf.fuse
    ... def norm(x):
    ...     return np.sqrt(np.sum(x * x))
    >>> norm(np.array([3.0, 4.0]))
    np.float64(5.0)
    """
    # So that a wrong option is reported where it is written.
    _native.compile("0", **options)
    if function is None:
        return functools.partial(fuse, **options)
    if isinstance(function, staticmethod | classmethod):
        return type(function)(fuse(function.__func__, **options))
    if not callable(function):
        raise errors.TypeError(f"fuse needs a function, not {type(function).__name__}")
    fuser = _Fuser(function, options)

    # A plain function binds as a method and pickles as the original would.
    @functools.wraps(function)
    def fused(*positional: Any, **named: Any) -> Any:
        return fuser.call(positional, named)

    vars(fused).update(trace=fuser.trace, unfused=function)
    return fused


@dataclass(frozen=True, slots=True)
class _Result:
    """Stands where the function returned the kernel's result of this index."""

    index: int


@dataclass(frozen=True, slots=True)
class _Plan:
    # None if nothing that the function returned was traced.
    kernel: _native.Kernel | None
    # The place of each input in the call's arguments, followed by `captured`.
    places: list[int]
    captured: tuple[Any, ...]
    returned: Any

    def inputs(self, arguments: tuple[Any, ...]) -> list[Any]:
        values = arguments + self.captured
        return [values[place] for place in self.places]

    def run(self, arguments: tuple[Any, ...]) -> Any:
        results = self.kernel(*self.inputs(arguments)) if self.kernel else ()
        if type(self.returned) is _Result:
            return results
        results = results if type(results) is tuple else (results,)
        return map_leaves(
            lambda it: results[it.index] if type(it) is _Result else it, self.returned
        )


class _Fuser:
    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        self.function = function
        self.options = options
        # Made at the first call, when the function's globals are defined.
        self.guards: Guards | None = None
        self.plans: dict[Hashable, _Plan] = {}
        # For each listing, the constants that have never changed, and the kernel that has them.
        self.kernels: dict[str, tuple[dict[str, str], _native.Kernel]] = {}
        self.reads_layouts = False
        self.traces_numbers = True

    def __reduce__(self) -> tuple[Any, ...]:
        return _Fuser, (self.function, self.options)

    def call(self, positional: tuple[Any, ...], named: dict[str, Any]) -> Any:
        if _is_tracing.get():
            return self.function(*positional, **named)
        arguments = (*positional, *named.values()) if named else positional
        return self.plan(arguments, tuple(named)).run(arguments)

    def trace(self, /, *positional: Any, **named: Any) -> tuple[_native.Kernel, dict[str, Any]]:
        """The kernel that these arguments would run, and the value of each of its inputs."""
        arguments = (*positional, *named.values())
        plan = self.plan(arguments, tuple(named))
        if plan.kernel is None:
            raise errors.ValueError("the function returns nothing that was traced")
        return plan.kernel, dict(zip(plan.kernel.inputs, plan.inputs(arguments), strict=True))

    def plan(self, arguments: tuple[Any, ...], names: tuple[str, ...]) -> _Plan:
        if self.guards is None or not self.guards.hold():
            self.guards, self.plans = Guards(self.function), {}
        plans, traces_numbers = self.plans, self.traces_numbers
        key = self.key(arguments, names, traces_numbers) if self.guards.is_pure else None
        if key is None:
            # It may have effects, so it runs just once, and with real numbers that it can store.
            return self.record(Trace(), arguments, names, False)
        if plan := plans.get(key):
            return plan

        if traces_numbers and any(map(_is_number, arguments)):
            trace = Trace()
            # An error that has another cause than a traced number comes again below.
            with contextlib.suppress(Exception):
                plan = self.record(trace, arguments, names, True)
            if plan is None or trace.needs_numbers:
                plan, traces_numbers = None, False
        plan = plan or self.record(Trace(), arguments, names, False)
        self.traces_numbers = traces_numbers
        if all(type(it) is _Result or is_immutable(it) for it in leaves_of(plan.returned)):
            # Tracing may have shown that more of the arguments matter.
            _keep(plans, self.key(arguments, names, traces_numbers), plan)
        return plan

    def key(
        self, arguments: tuple[Any, ...], names: tuple[str, ...], traces_numbers: bool
    ) -> Hashable:
        """All that a trace can depend on in `arguments`, or None if one of them is mutable."""
        reads_layouts = self.reads_layouts
        key: list[Any] = [names, reads_layouts, traces_numbers]
        for value in arguments:
            kind = type(value)
            key.append(kind)
            if kind is np.ndarray or (traces_numbers and _is_number(value)) or _is_input(value):
                if reads_layouts:
                    # The value of an integer may decide a shape, or the dtype of 2**n.
                    is_integer = isinstance(value, int | np.integer)
                    key.append(value if is_integer else (np.shape(value), dtype_of(value)))
            elif is_immutable(value):
                # Equality would confuse (1,) with (1.0,), and 0.0 with -0.0.
                key.append(repr(value) if kind is tuple or _is_number(value) else value)
            else:
                return None
        return tuple(key)

    def record(
        self, trace: Trace, arguments: tuple[Any, ...], names: tuple[str, ...], traces_numbers: bool
    ) -> _Plan:
        """Runs the function on tracers."""

        def stand_in(value: object) -> object:
            if _is_input(value) or (traces_numbers and _is_number(value)):
                return Tracer(trace, trace.leaf("x", value, _is_number(value)), _is_input(value))
            if is_container(value) and any(map(_is_input, leaves_of(value))):
                return map_leaves(stand_in, value)
            return value

        values = [stand_in(value) for value in arguments]
        places = {it.node: place for place, it in enumerate(values) if type(it) is Tracer}
        copies = [new for old, new in zip(arguments, values, strict=True) if new is not old]
        contents = list(leaves_of(copies))
        split = len(values) - len(names)
        token = _is_tracing.set(True)
        try:
            named = dict(zip(names, values[split:], strict=True))
            returned = self.function(*values[:split], **named)
        finally:
            _is_tracing.reset(token)
            trace.is_open = False
        if list(map(id, leaves_of(copies))) != list(map(id, contents)):
            raise errors.TypeError(
                "fuse cannot trace a change to a list or dict of arrays that is an argument\n"
                "help: return a new one"
            )
        if trace.read_layouts:
            self.reads_layouts = True
        return self.assemble(trace, returned, places, len(arguments))

    def assemble(self, trace: Trace, returned: Any, places: dict[Node, int], count: int) -> _Plan:
        results: list[Node] = []

        def collect(value: Any) -> Any:
            if type(value) is Tracer and value.trace is trace:
                # The kernel would make NumPy's scalars of Python's numbers.
                trace.needs_numbers |= value.node.is_number
                results.append(value.node)
                return _Result(len(results) - 1)
            if type(value) is not Tracer and (is_immutable(value) or is_array(value)):
                return value
            raise errors.TypeError(
                f"a fused function cannot return a value of type {type(value).__name__}\n"
                "help: return arrays and numbers, alone or in tuples, lists and dicts"
            )

        returned = map_leaves(collect, returned)
        if not results:
            return _Plan(None, [], (), returned)
        listing = trace.listing(results)
        kernel = self.compile(listing)
        by_name = {leaf.name: leaf for leaf in listing.leaves}
        inputs = [by_name[name] for name in kernel.inputs]
        captured = [leaf for leaf in inputs if leaf not in places]
        places = places | {leaf: count + index for index, leaf in enumerate(captured)}
        values = tuple(leaf.value for leaf in captured)
        return _Plan(kernel, [places[leaf] for leaf in inputs], values, returned)

    def compile(self, listing: Listing) -> _native.Kernel:
        """Constants are literals, which compile best, until they change. Then they are inputs."""
        literals = {
            leaf.name: literal
            for leaf in listing.leaves
            if leaf.name[0] == "k" and (literal := _literal(leaf.value))
        }
        if known := self.kernels.get(listing.text):
            steady, kernel = known
            if steady.items() <= literals.items():
                return kernel
            literals = dict(steady.items() & literals.items())
        text = _CONSTANT.sub(lambda name: literals.get(name[0], name[0]), listing.text)
        kernel = _native.compile(text, **self.options)
        _keep(self.kernels, listing.text, (literals, kernel))
        return kernel


def _literal(value: Any) -> str | None:
    if type(value) not in (bool, int, float):
        return None
    is_negative = value < 0 or (value == 0 and math.copysign(1, value) < 0)
    return f"({value!r})" if is_negative else repr(value)


def _keep(cache: dict[Any, Any], key: Hashable, value: object) -> None:
    if len(cache) >= _MOST_KEPT:
        cache.clear()
    cache[key] = value


def _is_input(value: object) -> bool:
    return is_array(value) and not isinstance(value, np.generic)


def _is_number(value: object) -> bool:
    return type(value) in (int, float, complex) or isinstance(value, np.number)
