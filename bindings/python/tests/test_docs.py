"""Runs the Python examples of the README and of every page in docs/."""

import doctest
import re
from pathlib import Path

import pytest
from support import run_python

import numfuse as nf
import numfuse.numexpr as ne
from numfuse._language import ALIASES, REDUCTIONS

ROOT = Path(__file__).parents[3]


def examples(page: Path) -> list[tuple[str, str]]:
    """The language and the code of each block."""
    return re.findall(r"^```(pycon|python)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


PAGES = [page for page in [*ROOT.glob("README.md"), *ROOT.glob("docs/*.md")] if examples(page)]


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_the_examples_of_a_page(page: Path, tmp_path: Path) -> None:
    blocks = examples(page)
    if not any("import" in code for _, code in blocks):
        # These are expressions of the language, one to a line.
        for line in filter(None, "".join(code for _, code in blocks).splitlines()):
            nf.compile(line)
        return
    # A process of its own, since an example may change settings or write files.
    run_python(f"""
        import doctest, os, sys

        os.chdir({str(tmp_path)!r})
        names, runner = {{}}, doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
        for kind, code in {blocks!r}:
            if kind == "python":
                exec(code, names)
                continue
            test = doctest.DocTestParser().get_doctest(code, names, {page.name!r}, None, 0)
            outcome = runner.run(test, out=sys.stderr.write, clear_globs=False)
            assert outcome.attempted and not outcome.failed
            names = test.globs
    """)


@pytest.mark.parametrize("documented", [nf, nf.fuse, ne], ids=lambda it: it.__name__)
def test_the_examples_of_a_docstring(documented: object) -> None:
    test = doctest.DocTestParser().get_doctest(documented.__doc__ or "", {}, "docstring", None, 0)
    outcome = doctest.DocTestRunner().run(test)
    assert outcome.attempted
    assert not outcome.failed


def test_the_python_side_knows_the_function_table() -> None:
    """The function reference is generated from the engine's table."""
    reference = (ROOT / "docs/language.md").read_text().partition("## Function reference")[2]
    rows = re.findall(r"^\| `(\w+)\(([^`]*)\)` \|([^|]*)\|", reference, re.MULTILINE)
    reductions = {name for name, parameters, _ in rows if "axis=" in parameters}
    aliases = {alias: name for name, _, others in rows for alias in re.findall(r"\w+", others)}
    assert (reductions, aliases) == (REDUCTIONS, ALIASES)


def test_the_pages_are_found() -> None:
    assert {"python.md", "arrays.md"} <= {page.name for page in PAGES}
