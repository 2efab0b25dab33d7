"""pandas on `numfuse.numexpr`, against pandas on real numexpr."""

import contextlib
import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import pytest
from support import run_python

import numfuse.numexpr as ne
from numfuse.numexpr import _evaluate, _program

# pandas leaves arithmetic on a million elements or fewer to NumPy.
LARGE = 1_000_001


def frame(rows: int) -> pd.DataFrame:
    random = np.random.default_rng(8)
    columns = {"a": random.random(rows), "b": random.normal(size=rows)}
    columns["f"] = random.random(rows, np.float32)
    columns["i"], columns["j"] = random.integers(1, 9, rows), random.integers(1, 4, rows, np.int32)
    columns["n"], columns["r"] = random.integers(1, 60000, (2, rows), np.uint16)
    columns["p"] = columns["a"] > 0.5
    return pd.DataFrame(columns, index=np.arange(rows)[::-1])


@contextlib.contextmanager
def installed() -> Iterator[list[str]]:
    """Gives the texts that reach numfuse."""
    texts, find = [], _evaluate._find
    ne.install()
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(_evaluate, "_find", lambda *given: texts.append(given[0]) or find(*given))
            yield texts
    finally:
        ne.uninstall()


def assert_alike(call: Callable[[], Any]) -> None:
    expected = call()
    with installed() as texts:
        actual = call()
    assert texts
    is_frame = isinstance(expected, pd.DataFrame)
    check = pd.testing.assert_frame_equal if is_frame else pd.testing.assert_series_equal
    if not actual.equals(expected):
        check(actual, expected, rtol=1e-14, atol=0)


@pytest.fixture(scope="module")
def small() -> pd.DataFrame:
    table = frame(200)
    table["word"], table["two words"] = ["x", "y"] * 100, 2.0
    table["day"] = pd.date_range("2020-01-01", periods=200)
    return table


@pytest.mark.parametrize(
    "text",
    [
        *("a*b + 1", "(n - r)/(n + r)", "f*2.5 + 1", "i*j - 3", "i // j + i % j", "i ** 2", "-a"),
        *("exp(a) * sqrt(abs(b)) * arctan2(a, b)", "a * `two words` * @scale", "a < inf"),
        *("c = a + b\nd = c * i", "~p | (a > b)", "a + index", "a - a.mean()", "floor(b) + p"),
    ],
)
def test_eval(small: pd.DataFrame, text: str) -> None:
    assert_alike(lambda: small.eval(text, local_dict={"scale": 3}))


@pytest.mark.parametrize(
    "text",
    [
        *("a > b", "0.2 < a < 0.7 and not p", "f > 0.5 or i == 3", "i in [1, 2] and b < 0"),
        *("word == 'x' and a > @limit", "day > '2020-03-01' and p", "index < 50 & n > r"),
    ],
)
def test_query(small: pd.DataFrame, text: str) -> None:
    assert_alike(lambda: small.query(text, local_dict={"limit": 0.25}))


def test_large_arithmetic() -> None:
    table = frame(LARGE)
    arithmetic = [operator.add, operator.sub, operator.mul, operator.truediv, operator.lt]
    pairs = [(table.a, table.b), (table.i, table.j), (table.f, 0.1), (2, table.j)]
    for function in arithmetic:
        for left, right in pairs:
            assert_alike(lambda f=function, x=left, y=right: f(x, y))
    assert_alike(lambda: table.i**table.j)
    assert_alike(lambda: table.p * table.p)
    assert_alike(lambda: table[["a", "b"]] * 2)
    assert_alike(lambda: table.a.where(table.p, table.b))
    with installed():
        # A `TypeError` sends pandas back to NumPy.
        assert (table.a + 2**63).iloc[0] == 2.0**63
        with pytest.warns(UserWarning, match="Python space"), pytest.raises(TypeError):
            table.p - table.p


def test_changing_temporary_names_compile_nothing(small: pd.DataFrame) -> None:
    text = "f*2.5 > a.mean() and i in [1, 2]"
    with installed() as texts:
        small.query(text)
        parsed = _program._compile.cache_info().misses
        # Each scope is named for its address, so the last one must not be reused.
        ballast = []
        for _ in range(10):
            ballast.append(pd.core.computation.scope.Scope(0))
            small.query(text)
    assert len(set(texts)) > 1
    assert len({_program.program(text, "aggressive").kernel for text in texts}) == 1
    assert _program._compile.cache_info().misses == parsed


@pytest.mark.parametrize(
    "start",
    [
        "ne.install(); import pandas as pd",
        "import pandas as pd; ne.install()",
        "sys.modules['numexpr'] = None; import pandas as pd; ne.install()",
    ],
    ids=["before", "after", "after, with no numexpr"],
)
def test_install_before_or_after_pandas(start: str) -> None:
    run_python(f"""
        import sys, numpy as np, numfuse.numexpr as ne
        {start}
        ne.install()
        import numexpr
        assert numexpr is ne
        texts, evaluate = [], ne.evaluate
        ne.evaluate = lambda text, **options: texts.append(text) or evaluate(text, **options)
        table = pd.DataFrame({{"a": np.ones({LARGE})}})
        assert table.eval("a + 1").iloc[0] == (table.a * 2).iloc[0] == 2
        assert len(texts) == 2
        with pd.option_context("compute.use_numexpr", False):
            table.a * 2
        ne.uninstall()
        table.eval("a + 1"), table.a * 2
        assert len(texts) == 2
    """)


def test_install_respects_the_option_and_refuses_internals() -> None:
    with pd.option_context("compute.use_numexpr", False), installed() as texts:
        frame(10).eval("a + 1")
        with pytest.raises(ImportError, match="before install"):
            from numexpr import disassemble  # noqa: F401
    assert not texts
