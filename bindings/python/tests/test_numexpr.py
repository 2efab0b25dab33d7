"""The arguments, errors and threads of `numfuse.numexpr`, against real numexpr's."""

import collections
import importlib
import inspect
import itertools
import weakref
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numexpr
import numpy as np
import pytest
from support import assert_same, run_python

import numfuse as nf
import numfuse.numexpr as ne

A = np.arange(6.0).reshape(2, 3)
VARIABLES = {
    "a": A,
    "f": np.asfortranarray(A),
    "n": np.arange(3),
    "short": np.int16([1, 2, 3]),
    "four": np.ones(4),
    "p": A > 2,
    "words": np.array(["a"]),
    "things": np.array([None]),
    "dates": np.zeros(1, "M8[s]"),
    "listed": [1, 2, 3],
    "__x__": 1,
}
both = pytest.mark.parametrize("module", [ne, numexpr], ids=["numfuse", "numexpr"])


def observe(call: Callable[[Any], Any], module: Any) -> Any:
    try:
        result = call(module)
    except Exception as error:
        return next(kind for kind in type(error).__mro__ if kind.__module__ == "builtins")
    return type(result), result.dtype, result.shape, result.flags.f_contiguous, result.tolist()


def assert_alike(call: Callable[[Any], Any], case: object = None) -> None:
    assert observe(call, ne) == observe(call, numexpr), case


@pytest.mark.parametrize("name", ["evaluate", "validate", "re_evaluate", "NumExpr"])
def test_the_parameters_are_numexprs(name: str) -> None:
    ours, theirs = (
        [
            (it.name, it.default)
            for it in inspect.signature(getattr(module, name)).parameters.values()
        ]
        for module in (ne, numexpr)
    )
    assert ours == theirs


@pytest.mark.parametrize(
    "text",
    [
        *("a +", "", "a b", "a = 1", "missing + 1", "pi * a", "inf", "nothing(a)", "erf(a)"),
        *("a[0]", "a; a", "lambda: 1", "a.T", "a.sum()", "np.sin(a)", "__x__", "__import__(a)"),
        *("p and p", "not p", "0 < a < 2", "a if p else a", "a @ a", "a, a", "None", "a + None"),
        *("sin", "sin + 1", "sin(x=a)", "where(p, a)", "a + four", "n ** -1", "n + 2**70"),
        *("p - p", "a & a", "~a", "where(a, 1, 2)", "sum(p)", "a << 1"),
        *("sum(a) + 1", "sum(sum(a, 0))", "sum(a, -1)", "sum(a, 2)", "sum(a, n)", "sum(a, 0, 1)"),
        *("words == 1", "things + 1", "dates", "listed + n", "sum(a)"),
        5,
    ],
)
def test_text_and_variables(text: Any) -> None:
    assert_alike(lambda module: module.evaluate(text, VARIABLES, {}))
    ours, theirs = (module.validate(text, VARIABLES, {}) for module in (ne, numexpr))
    if text != "sum(a, 2)":
        assert isinstance(ours, type(theirs))


def test_an_error_names_the_callers_variables() -> None:
    with pytest.raises(NotImplementedError, match=r"(?s)price is float64.*price & 1"):
        ne.evaluate("price & 1", {"price": A})
    for text in ["s == s", "contains(a, a)", "a == 'x'"]:
        with pytest.raises(TypeError, match="strings"):
            ne.evaluate(text, {"s": np.array([b"x"]), "a": A})


@pytest.mark.parametrize(
    "options",
    [
        *({"order": order} for order in ("C", "F", "A", "K", "f", "X", None)),
        *({"optimization": "fast"}, {"truediv": False}, {"truediv": 3}, {"speed": 1}),
        *({"casting": "loose"}, {"out": [0]}, {"disable_cache": True}, {"sanitize": False}),
    ],
)
def test_options(options: dict[str, Any]) -> None:
    for text in ("a / 2", "f + 1", "f + n", "n / 2"):
        assert_alike(lambda module, text=text: module.evaluate(text, VARIABLES, **options), text)


@pytest.mark.parametrize("casting", ["no", "equiv", "safe", "same_kind", "unsafe"])
def test_casting_of_inputs_and_results(casting: str) -> None:
    dtypes = ["?", "i1", "i4", "i8", "u2", "u8", "f2", "f4", ">f8", "f8", "g", "c8", "c16"]
    for source, target in itertools.product(dtypes, [None, *dtypes]):
        if "c" in source and casting == "unsafe":
            continue

        def call(module: Any, source: str = source, target: str | None = target) -> Any:
            out = target and np.zeros(3, target)
            result = module.evaluate(
                "x * x", {"x": np.arange(3).astype(source)}, {}, out, "K", casting
            )
            assert out is None or result is out
            return result

        assert_alike(call, (source, target))


@pytest.mark.parametrize("text", ["a + 1", "n + 1", "sum(a)", "sum(a, axis=0)", "2.5"])
@pytest.mark.parametrize("shape", [(), (1,), (3,), (2, 3), (4, 2, 3)])
def test_the_shape_of_out(text: str, shape: tuple[int, ...]) -> None:
    def call(module: Any) -> Any:
        return module.evaluate(text, VARIABLES, out=np.zeros(shape))

    if text == "2.5" and np.prod(shape) > 1:
        assert_same(call(ne), np.full(shape, 2.5))
    else:
        assert_alike(call)


@both
def test_out_can_be_an_input_but_not_read_only(module: Any) -> None:
    x = np.arange(4.0)
    assert module.evaluate("x * x", out=x) is x
    assert x.tolist() == [0, 1, 4, 9]
    with pytest.raises(ValueError, match="read-only"):
        module.evaluate("x + 1", out=np.broadcast_to(0.0, 4))


@both
def test_where_variables_come_from(module: Any) -> None:
    n = np.ones(3)
    assert_same(module.evaluate("A + n"), A + n)
    assert_same(module.evaluate("A + n", {"n": 2}), A + 2)
    assert_same(module.evaluate("A + n", global_dict={"A": 2, "n": 9}), n + 2)
    assert_same(module.evaluate("A + n", collections.ChainMap({}, {"n": 3})), A + 3)
    assert_same(module.evaluate("A + z", {}, collections.defaultdict(lambda: 1.5)), np.array(3.0))
    assert_same((lambda: module.evaluate("A + n", _frame_depth=4))(), A + n)
    assert module.evaluate("__x__", VARIABLES, sanitize=False) == 1


def test_nothing_keeps_an_array_alive() -> None:
    x, out = np.ones(3), np.ones(3)
    references = weakref.ref(x), weakref.ref(out)
    ne.evaluate("x + 1", out=out)
    del x, out
    assert [reference() for reference in references] == [None, None]
    mine = locals()
    ne.evaluate("1")
    assert "references" in mine


@both
def test_re_evaluate(module: Any) -> None:
    x, out = np.ones(3), np.empty(3)
    assert module.validate("x * 2", out=out) is None
    x = np.arange(3.0)
    assert module.re_evaluate() is out
    assert_same(out, x * 2)
    module.evaluate("x + 1")
    module.evaluate("x - 1", disable_cache=True)
    assert_same(module.re_evaluate({"x": np.int8([1])}), np.array([2.0]))
    module.evaluate("x + 1", {"x": 1})
    with pytest.raises(TypeError):
        module.re_evaluate()


def test_each_thread_has_its_own_last_call() -> None:
    ne.evaluate("1")
    with ThreadPoolExecutor(1) as pool, pytest.raises(RuntimeError):
        pool.submit(ne.re_evaluate).result()


@pytest.mark.parametrize(
    ("text", "signature", "arguments"),
    [
        ("b - a", (), (A, 1)),
        ("b - a", (), (np.int16([1]), [2, 3])),
        ("b - a", [("b", float), ("a", np.int32)], (np.float32([1]), np.uint8([3]))),
        ("b - a", [("b", float), ("a", np.int32)], (A, 1)),
        ("b - a", [("b", np.int64), ("a", bool)], (2.7, True)),
        ("b - a", [("b", float)], (A,)),
        ("b - a", (), (A,)),
        ("b & a", (), (A, A)),
        ("a * a", [("a", complex)], (A,)),
        ("sum(a, axis=1)", (), (A,)),
        ("2 + 3", (), ()),
    ],
)
def test_compiled_expressions(text: str, signature: Any, arguments: tuple[Any, ...]) -> None:
    assert_alike(lambda module: module.NumExpr(text, signature)(*arguments))
    options = {"casting": "unsafe", "order": "F", "ex_uses_vml": False}
    assert_alike(lambda module: module.NumExpr(text, signature).run(*arguments, **options))


@both
def test_a_compiled_expression_describes_itself(module: Any) -> None:
    compiled = module.NumExpr("y + x", [("y", float), ("x", np.int64)])
    assert (compiled.input_names, compiled.signature) == (("y", "x"), b"fl")


@pytest.mark.parametrize(
    "build",
    [
        lambda e: 2 * e.b - (-2.0) ** e.a / (1 + e.a) % 3,
        lambda e: (e.a > 1) & ~(e.b >= -np.inf) | (e.a != np.nan) ^ (e.b == e.a),
        lambda e: (-e.a * (2 - 1j)).imag + e.b**2,
        lambda e: e.a and e.b,
        lambda e: e.a + None,
    ],
)
def test_expressions_built_from_terms(build: Callable[[Any], Any]) -> None:
    assert_alike(lambda module: module.NumExpr(build(module.E))(np.array([0.0, 1, 3]), A))


def test_a_long_expression() -> None:
    variables = {f"x{index}": np.ones(2) for index in range(600)}
    assert_same(ne.evaluate(" + ".join(variables), variables), np.full(2, 600.0))


def test_the_thread_functions() -> None:
    before = ne.set_num_threads(3)
    try:
        assert ne.get_num_threads() == nf.get_num_threads() == 3
        for wrong in (0, ne.MAX_THREADS + 1):
            with pytest.warns(RuntimeWarning, match="NUMEXPR_MAX_THREADS"):
                assert ne.set_num_threads(wrong) == -1
    finally:
        assert ne.set_num_threads(before) == 3
    assert ne.detect_number_of_cores() == ne.ncores == numexpr.detect_number_of_cores()
    assert (ne.__version__, ne.use_vml, ne.get_vml_version()) == ("2.14.2", False, None)


@pytest.mark.parametrize(
    "variables",
    [
        {"NUMEXPR_NUM_THREADS": "3", "OMP_NUM_THREADS": "5"},
        {"NUMEXPR_NUM_THREADS": "", "OMP_NUM_THREADS": "5"},
        {"NUMEXPR_MAX_THREADS": "7"},
    ],
)
def test_the_thread_variables(variables: dict[str, str]) -> None:
    run_python(f"""
        import os
        for name in list(os.environ):
            if name.endswith("_THREADS"):
                del os.environ[name]
        os.environ.update({variables})
        import numexpr, numfuse.numexpr as ne
        assert ne.get_num_threads() == ne.nthreads == numexpr.get_num_threads()
        assert ne.MAX_THREADS == numexpr.MAX_THREADS or ne.ncores > 64
    """)


def test_the_internals_are_a_clear_error() -> None:
    with pytest.raises(ImportError, match="stands in for numexpr's functions"):
        importlib.import_module("numfuse.numexpr.necompiler")
    with pytest.raises(ImportError, match="has no 'utils'"):
        from numfuse.numexpr import utils  # noqa: F401
    with pytest.raises(AttributeError, match="has no 'disassemble'"):
        ne.disassemble  # noqa: B018


def test_a_mask_is_not_dropped() -> None:
    x = np.ma.array([1.0, 2.0], mask=[False, True])
    for call in (lambda: ne.evaluate("x + 1", {"x": x}), lambda: ne.NumExpr("x + 1")(x)):
        with pytest.raises(TypeError, match="mask"):
            call()
    assert_same(ne.evaluate("x + 1", {"x": x[:1]}), np.array([2.0]))
