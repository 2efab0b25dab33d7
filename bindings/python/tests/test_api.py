"""Names, arguments, errors, pickling and the docstring's examples."""

import collections
import copy
import inspect
import pickle
import traceback
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
from support import assert_same

import numfuse as nf

scale = 10
a = np.arange(3.0)


def test_names_come_from_locals_and_then_globals() -> None:
    a = np.ones(2)
    assert_same(nf.evaluate("a*scale"), a * scale)
    a = a + 1
    assert_same(nf.evaluate("a*scale"), a * scale)


def test_names_come_from_closures_comprehensions_and_class_bodies() -> None:
    outer = 2

    def inner() -> Any:
        return nf.evaluate("outer + 1"), outer

    class Body:
        width = 4
        area = nf.evaluate("width*scale")
        after = width

    assert inner() == (3, 2)
    assert [nf.evaluate("step*scale") for step in (1, 2)] == [10, 20]
    assert (Body.area, Body.after) == (40, 4)


def test_reading_a_frame_leaves_its_locals_intact() -> None:
    value = 3
    assert nf.evaluate("value") == value == locals()["value"]
    held = locals()
    nf.evaluate("value")
    assert held["value"] == 3


def test_a_mapping_or_keywords_hide_the_frame() -> None:
    with pytest.raises(NameError, match="unknown variable 'scale'"):
        nf.evaluate("a*scale", {"a": 1})
    with pytest.raises(NameError, match="unknown variable 'scale'"):
        nf.evaluate("a*scale", a=1)
    assert nf.evaluate("x - y", collections.ChainMap({"x": 5}, {"y": 0}), y=2) == 3
    assert nf.evaluate("out + backend", {"out": 1, "backend": 2}) == 3


def test_constants_can_be_rebound() -> None:
    kernel = nf.compile("x*pi + inf")
    assert kernel.inputs == ("x",)
    assert kernel(1) == np.inf
    assert kernel(2, inf=0) == 2 * np.pi
    assert kernel(2, pi=3, inf=1) == 7
    assert np.isnan(nf.evaluate("nan"))
    nan = 4
    assert nf.evaluate("nan + pi") == nan + np.pi
    assert nf.evaluate("pi - np.pi", pi=0) == -np.pi


def test_a_kernel_takes_arguments_by_position_or_name() -> None:
    kernel = nf.compile("b - a*θ")
    assert kernel.inputs == ("b", "a", "θ")
    assert kernel(7, 2, 3) == kernel(7, θ=3, a=2) == kernel.__call__(7, 2, θ=3, out=None) == 1
    assert nf.evaluate(kernel, {"a": 2, "b": 7, "θ": 3}) == 1
    assert nf.compile("1 + 2")() == 3
    assert repr(kernel) == "<numfuse.Kernel (b, a, θ): 'b - a*θ'>"


def test_a_thousand_inputs() -> None:
    values: dict[str, Any] = {f"x{index}": np.full(2, index) for index in range(1000)}
    kernel = nf.compile(" + ".join(values))
    for result in (kernel(*values.values()), kernel(**values)):
        assert_same(result, np.full(2, 499500))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: nf.evaluate("a +"), SyntaxError, "a +"),
        (lambda: nf.evaluate("\ud800"), SyntaxError, "surrogate"),
        (lambda: nf.evaluate("ldxep(a, 1)"), NameError, "did you mean 'ldexp'"),
        (lambda: nf.evaluate("a*scael"), NameError, "did you mean 'scale'"),
        (lambda: nf.evaluate("a & a"), TypeError, "float64"),
        (lambda: nf.evaluate("a + a[:2]"), ValueError, r"\(3,\)"),
        (lambda: nf.evaluate("uint8(a) + 256"), OverflowError, "256"),
        (lambda: nf.evaluate("1/0"), ZeroDivisionError, "zero"),
        (lambda: nf.evaluate("a[3]"), IndexError, "3"),
        (lambda: nf.evaluate("sum(a, axis=1)"), np.exceptions.AxisError, "axis 1"),
        (lambda: nf.evaluate("x + 1", x=np.broadcast_to(0.0, 2**59)), MemoryError, "allocate"),
        (lambda: nf.evaluate("(" * 600 + "a" + ")" * 600), nf.errors.LimitError, "500"),
        (lambda: nf.evaluate(b"a"), TypeError, "must be a str, not bytes"),  # type: ignore[arg-type]
        (lambda: nf.evaluate("a", [1]), TypeError, "must be a mapping"),  # type: ignore[arg-type]
        (lambda: nf.evaluate(), TypeError, "expected an expression"),  # type: ignore[call-arg]
        (lambda: nf.evaluate("a", backend="gpu"), ValueError, "cranelift"),  # type: ignore[arg-type]
        (lambda: nf.compile("a", speed=1), TypeError, "no option"),  # type: ignore[call-arg]
        (lambda: nf.compile("x + y")(1), TypeError, "missing argument 'y'"),
        (lambda: nf.compile("x")(1, 2), TypeError, "too many"),
        (lambda: nf.compile("x")(1, x=2), TypeError, "'x' is given twice"),
        (lambda: nf.compile("x")(1, y=2), TypeError, "unexpected argument 'y'"),
        (lambda: nf.explain("x", x="float3"), TypeError, "neither a value nor a dtype"),
        (lambda: nf.set_num_threads(0), ValueError, "at least 1"),
        (lambda: nf.set_pool_limit(-1), ValueError, "at least 0"),
    ],
)
def test_an_error_is_also_the_built_in_one(
    call: Callable[[], object], error: type[Exception], message: str
) -> None:
    with pytest.raises(error, match=message) as caught:
        call()
    assert isinstance(caught.value, nf.Error)
    assert str(caught.value) in "".join(traceback.format_exception(caught.value))
    restored = pickle.loads(pickle.dumps(caught.value))
    assert (type(restored), str(restored)) == (caught.type, str(caught.value))


@pytest.mark.parametrize(("text", "culprit"), [("θ + ldxep(θ, 1)", "ldxep"), ("θ + 2*φ", "φ")])
def test_an_error_points_at_characters(text: str, culprit: str) -> None:
    with pytest.raises(nf.Error, match=r"\^") as caught:
        nf.evaluate(text, θ=1)
    assert caught.value.span is not None
    assert text[slice(*caught.value.span)] == culprit


def test_a_kernel_pickles_as_its_text_and_options() -> None:
    kernel = nf.compile("x*2", backend="cranelift", casting="unsafe", isa="sse4.2", threads=1)
    for restored in (pickle.loads(pickle.dumps(kernel)), copy.deepcopy(kernel)):
        assert (restored.text, restored.options) == ("x*2", kernel.options)
        assert_same(restored(a), a * 2)
    options = {"backend": "cranelift", "casting": "unsafe", "isa": "sse4.2", "threads": 1}
    options["dialect"] = "numpy"
    reduced: Any = kernel.__reduce__()
    assert reduced[1] == (1, "x*2", options)
    with pytest.raises(nf.errors.ValueError, match="format 2"):
        reduced[0](2, "x*2", options)


def test_the_text_cache_keeps_recent_kernels_only() -> None:
    kernel = weakref.ref(nf.compile("x + 12345"))
    assert nf.compile("x + 12345") is kernel()
    for number in range(256):
        nf.compile(f"x + {number}")
    assert kernel() is None


def test_explain_and_check() -> None:
    assert "float32" in nf.explain("x*y", x="float32", y=np.int8, show="types")
    assert "bfloat16" in nf.explain(nf.compile("x + 1"), x="bfloat16")
    assert len({nf.explain("exp(a)", show=it) for it in ("plan", "lanes", "clif", "asm")}) == 4
    assert nf.check("exp(a) + a") == {"nodes": 2, "elements": 6}


@pytest.mark.parametrize(
    ("get", "put"), [(nf.get_num_threads, nf.set_num_threads), (nf.pool_limit, nf.set_pool_limit)]
)
def test_a_setter_returns_the_previous_value(
    get: Callable[[], int], put: Callable[[int], int]
) -> None:
    before = get()
    assert put(3) == before
    assert get() == put(before) == 3


def test_every_function_has_a_docstring_and_a_signature() -> None:
    for function in filter(inspect.isbuiltin, vars(nf).values()):
        assert function.__doc__
        inspect.signature(function)
