"""The dtypes and values of `numfuse.numexpr`, against real numexpr's."""

import itertools
import re
from typing import Any

import numexpr
import numpy as np
import pytest
from support import BFLOAT16, Array, assert_same, awkward, combine

import numfuse as nf
import numfuse.numexpr as ne

# The types that numexpr computes in. The others are read as one of them.
OWN = [np.dtype(code) for code in ("?", "i4", "i8", "f4", "f8", "c16")]
OTHERS = [np.dtype(code) for code in ("i1", "i2", "u1", "u2", "u4", "u8", "f2", "g", "c8", ">i4")]
LITERALS = ["True", "3", "2**31", "0.3125", "2.0", "1.5j"]

OPERATORS = ["+", "-", "*", "/", "//", "%", "**", "<<", ">>", "&", "|", "^"]
OPERATORS += ["==", "!=", "<", "<=", ">", ">="]
BINARY = [f"{{}} {operator} {{}}" for operator in OPERATORS] + [
    f"{name}({{}}, {{}})"
    for name in ("arctan2", "hypot", "fmod", "copysign", "nextafter", "maximum", "minimum")
]
BINARY += ["complex({}, {})", "where(c, {}, {})"]
FUNCTIONS = [name for name in numexpr.expressions.functions if name != "contains"]
UNARY = ["{}", "-{}", "+{}", "~{}", "({}).real", "({}).imag", "where({}, 1, 2)"] + [
    f"{name}({{}})" for name in FUNCTIONS if not any(form.startswith(f"{name}(") for form in BINARY)
]


def values(dtype: np.dtype[Any], is_second: bool = False) -> Array:
    """Values on which numexpr is right. A second operand is positive, to suit a power."""
    numbers = np.array([1, 2, 3, 5] if is_second else [-7, -1, 2, 3, 6])
    if dtype.kind in "fc":
        numbers = numbers * 0.375 + (0.25j * numbers[::-1] if dtype.kind == "c" else 0)
    if dtype.kind == "b":
        return numbers > 0
    return (abs(numbers) if dtype.kind == "u" else numbers).astype(dtype)


def outcome(module: Any, text: str, variables: dict[str, Any], **options: Any) -> Any:
    try:
        return module.evaluate(text, variables, {}, **options)
    except Exception as error:
        return next(kind for kind in type(error).__mro__ if kind.__module__ == "builtins")


def disagreement(text: str, variables: dict[str, Any], **options: Any) -> str | None:
    ours, theirs = (outcome(module, text, variables, **options) for module in (ne, numexpr))
    if isinstance(ours, type) or isinstance(theirs, type):
        is_same = ours is theirs or (isinstance(theirs, type) and is_extension(text, variables))
    else:
        is_same = (type(ours), ours.dtype, ours.shape) == (type(theirs), theirs.dtype, theirs.shape)
        if is_same and ours.dtype.kind in "fc":
            tolerance = 32 * np.finfo(ours.dtype).eps
            is_same = np.allclose(ours, theirs, rtol=tolerance, atol=0, equal_nan=True)
        elif is_same:
            is_same = np.array_equal(ours, theirs)
    dtypes = {name: str(np.asarray(value).dtype) for name, value in variables.items()}
    return None if is_same else f"{text} on {dtypes}: {ours!r} instead of {theirs!r}"


def is_extension(text: str, variables: dict[str, Any]) -> bool:
    """Whether docs/numexpr.md lists this among what numexpr refuses and numfuse computes."""
    is_on_bool = "x" in variables and variables["x"].dtype == bool
    return (
        re.fullmatch(r"[^x]+ (//|&|\||\^) y", text) is not None
        or text.startswith(("complex(", "x ** 1.5j"))
        or (is_on_bool and text.startswith(("ones_like(", "x ** ")))
        or (text in ("min(x)", "max(x)") and ne.evaluate("x", variables).dtype == np.int32)
    )


def assert_agree(cases: list[tuple[str, dict[str, Any]]], **options: Any) -> None:
    problems = [problem for case in cases if (problem := disagreement(*case, **options))]
    assert not problems, "\n".join([f"{len(problems)} of {len(cases)}", *problems[:8]])


@pytest.mark.parametrize("form", UNARY)
def test_one_operand(form: str) -> None:
    assert_agree([(form.format("x"), {"x": values(dtype)}) for dtype in OWN + OTHERS])


@pytest.mark.parametrize("form", BINARY)
def test_two_arrays(form: str) -> None:
    cases = []
    mixed = zip(OTHERS * 2, OTHERS + OWN[3:4] * len(OTHERS), strict=True)
    for left, right in [*itertools.product(OWN, OWN), *mixed]:
        x, y = combine(values(left), values(right, is_second=True))
        cases.append((form.format("x", "y"), {"x": x, "y": y, "c": np.arange(len(x)) % 3 == 0}))
    assert_agree(cases)


@pytest.mark.parametrize("form", BINARY)
def test_an_array_and_a_number(form: str) -> None:
    cases = []
    for dtype, literal in itertools.product(OWN, LITERALS):
        if form in ("{} ** {}", "{} % {}") and literal == "2**31":
            continue
        x, y = values(dtype), values(dtype, is_second=True)
        spelled = f"({literal})" if "*" in literal else literal
        cases.append((form.format("x", spelled), {"x": x, "c": x.real > 0}))
        cases.append((form.format(spelled, "y"), {"y": y, "c": y.real > 1}))
        # `y` has no zero, whose imaginary power numexpr takes to be zero.
        cases.append((form.format("x", "y"), {"x": y, "y": eval(literal), "c": y.real > 1}))
    assert_agree(cases)


@pytest.mark.parametrize("optimization", ["none", "moderate", "aggressive"])
def test_constant_powers(optimization: str) -> None:
    exponents = ["0", "1", "2", "5", "-1", "-3", "0.5", "-0.5", "2.0", "2.5", "-1.0", "(1 + 2)"]
    cases = [
        (f"x ** {exponent}", {"x": values(dtype, is_second=True)})
        for dtype, exponent in itertools.product(OWN[1:], exponents)
        # There numexpr divides integers.
        if (optimization, exponent, dtype.kind) != ("moderate", "-1.0", "i")
    ]
    cases += [(f"x ** {power}", {"x": np.float32([1.01])}) for power in ("50.0", "50.5", "51")]
    assert_agree(cases, optimization=optimization)


def test_constants_and_compounds() -> None:
    texts = ["1", "2**31", "1.5", "True", "1j", "1 + 2", "7 // 2", "1 < 2", "2**63", "1/0"]
    texts += ["sqrt(2)", "abs(-3)", "i + abs(-3)", "f * sqrt(2)", "f * (1/4)", "f + 2"]
    texts += ["where(True, i, f)", "where(1 > 2, missing, f)", "i if 1 else f", "i + (1 and 2)"]
    texts += ["copy(i) * ones_like(copy(f))", "-f ** 2", "(i\n + \u03b1)", "i + 0x10 # note"]
    texts += ["sum(m, 1)", "prod(m, axis=0)", "max(m * f, axis=1 - 1)", "min((m + 0.5), axis=None)"]
    variables = {"i": values(OWN[1]), "f": values(OWN[3]), "\u03b1": 2}
    variables["m"] = np.arange(15, dtype=np.int16).reshape(3, 5)
    assert_agree([(text, variables) for text in texts])


@pytest.mark.parametrize("dtype", ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "f2", "f4", "f8"])
def test_arithmetic_is_the_same_to_the_bit_at_the_edges(dtype: str) -> None:
    x, y = combine(awkward(np.dtype(dtype)), awkward(np.dtype(dtype)))
    for text in ["x + y", "x * y - x", "(x - y)/(x + y)", "x < y", "where(x >= 1, -x, y * 0.1)"]:
        ours, theirs = (module.evaluate(text, {"x": x, "y": y}) for module in (ne, numexpr))
        assert_same(ours, theirs.view(theirs.dtype.str))


def test_wrong_results_are_not_copied() -> None:
    u = np.uint64([1, 2**63, 2**64 - 2])
    for text, right in [("u + 1", u + 1), ("u > 5", u > 5), ("u / 2", u / 2), ("max(u)", u.max())]:
        assert_same(ne.evaluate(text), np.asarray(right))
        assert not np.array_equal(numexpr.evaluate(text), right)

    x, big, tenths = np.array([1.0, np.nan]), np.array([2**53 + 1]), np.full(10**6, 0.1, "f4")
    variables = {"x": x, "big": big, "tenths": tenths, "none": np.empty((0, 3)), "one": np.ones(1)}
    variables["z"] = np.array([3 + 4j]) * 2.0**600
    variables["wide"] = np.array([2**62 + 2**61])
    for text, right in [
        ("max(x)", np.nan),
        ("min(x)", np.nan),
        ("max(big)", 2**53 + 1),
        ("sum(tenths)", np.float32(100000)),
        ("sum(none, axis=0)", np.zeros(3)),
        ("one // 0.1", [9.0]),
        ("one % 0.1", [1 % 0.1]),
        ("wide % (wide + 1)", variables["wide"]),
        ("(z / z).real", [1.0]),
        ("abs(z).real", [5 * 2.0**600]),
        ("(one * 49) / 49.0", [1.0]),
    ]:
        assert_same(ne.evaluate(text, variables), np.asarray(right))
        assert not np.array_equal(numexpr.evaluate(text, variables), right, equal_nan=True)
    assert ne.evaluate("big ** -1.0", optimization="moderate").dtype == np.float64
    with pytest.raises(ValueError, match="negative"):
        ne.evaluate("big ** -big")


def test_what_numexpr_refuses_for_want_of_an_opcode() -> None:
    n, half = np.int16([1, 2, 3]), np.ones(2, BFLOAT16)
    assert_same(ne.evaluate("7 // n + (6 & n)"), np.int32([7, 5, 4]))
    assert_same(ne.evaluate("half + 1", {"half": half}), np.float32([2, 2]))
    assert_same(ne.evaluate("max(n)"), np.array(3, np.int32))
    assert_same(ne.evaluate("n / 0.0"), np.full(3, np.inf))
    assert ne.evaluate("complex(n, 2)").tolist() == (n + 2j).tolist()


def test_the_dialect_is_the_engines_own_and_runs_in_the_vector_loop() -> None:
    kernel = nf.compile("t = n - r; t/(n + r) + t", dialect="numexpr")
    n, r = np.uint16([1, 3] * 50), np.uint16([3, 1] * 50)
    assert_same(kernel(n, r), np.array([-2.5, 2.5] * 50))
    assert nf.check(kernel, n=n, r=r)["elements"] > 0
    assert re.search(r"runs the .*loop, \d+ lanes", nf.explain(kernel, n=n, r=r))
