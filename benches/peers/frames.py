"""pandas at a million rows, on numfuse and on real numexpr."""

from argparse import Namespace
from typing import Any

import numpy as np

import numfuse.numexpr as ours
from peers import workloads
from peers.results import Cell
from peers.timing import Statement, medians, settle

_SIDE = 1000
_STATEMENTS = [
    'df.eval("a*b + c")',
    'df.eval("(n - r)/(n + r)")',
    'df.eval("sqrt(a*a + b*b) * exp(-c)")',
    # pandas passes these constants under a new name at each call.
    'df.eval("f*2.5 + 1")',
    'df.query("a < b and c > 0.9")',
    'df.query("sin(a) + log(b) > 0.7 and k != 3")',
]


class _OnNumfuse(Statement):
    """pandas has one numexpr at a time, so this swaps ours in, outside the timed part."""

    def first_call(self) -> Any:
        ours.install()
        try:
            return super().first_call()
        finally:
            ours.uninstall()

    def sample(self) -> None:
        ours.install()
        try:
            super().sample()
        finally:
            ours.uninstall()


def pandas(options: Namespace, threads: int) -> list[Cell]:
    # Without it, pandas would fall back on NumPy in silence.
    import numexpr  # noqa: F401
    import pandas as pd

    random, rows = np.random.default_rng(0), _SIDE**2
    columns: dict[str, Any] = {name: random.uniform(0.01, 1, rows) for name in "abc"}
    columns |= {name: random.integers(1, 10000, rows, np.uint16) for name in "nr"}
    columns |= {"f": random.random(rows, np.float32), "k": random.integers(0, 10, rows)}
    names = {"df": pd.DataFrame(columns)}
    timed = []
    for code in _STATEMENTS:
        statements = {"auto": _OnNumfuse(code, names), "numexpr": Statement(code, names)}
        settle()
        result, expected = (statement.first_call() for statement in statements.values())
        if not result.index.equals(expected.index):
            raise AssertionError(f"{code} selects other rows on numfuse")
        if fault := workloads.fault(result.to_numpy(), expected.to_numpy()):
            raise AssertionError(f"{code} {fault}")
        timed.append(Cell(code, _SIDE, threads, "new", medians(statements, options.rounds)))
    return timed
