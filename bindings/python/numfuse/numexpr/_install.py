"""Takes numexpr's place, for later imports and for a pandas that has already looked for it."""

import importlib
import sys
from types import ModuleType

_PACKAGE = "numfuse.numexpr"
_INTERNALS = frozenset(
    [
        *("cpuinfo", "expressions", "interpreter", "necompiler", "tests", "utils", "version"),
        *("disassemble", "print_versions", "test"),
    ]
)

_displaced: ModuleType | None = None


def install() -> None:
    """From here on, `import numexpr` gives this module, and pandas computes with it."""
    global _displaced
    ours = sys.modules[_PACKAGE]
    if sys.modules.get("numexpr") is not ours:
        _displaced = sys.modules.get("numexpr")
        sys.modules["numexpr"] = ours
        _rebind_pandas()


def uninstall() -> None:
    """Undoes `install`."""
    if sys.modules.get("numexpr") is sys.modules[_PACKAGE]:
        del sys.modules["numexpr"]
        if _displaced:
            sys.modules["numexpr"] = _displaced
        _rebind_pandas()


def _rebind_pandas() -> None:
    """Has pandas look for numexpr again, and passes what it finds to the module that copied it."""
    if not (check := sys.modules.get("pandas.core.computation.check")):
        return
    importlib.reload(check)
    if expressions := sys.modules.get("pandas.core.computation.expressions"):
        for name in ("ne", "NUMEXPR_INSTALLED", "NUMEXPR_BLOCKED_VERSION"):
            setattr(expressions, name, getattr(check, name, None))
        vars(expressions)["USE_NUMEXPR"] = check.NUMEXPR_INSTALLED
        expressions.set_use_numexpr(sys.modules["pandas"].get_option("compute.use_numexpr"))


def out_of_scope(name: str) -> str | None:
    """What to tell a program that wants `name`, if that belongs to numexpr's virtual machine."""
    if name not in _INTERNALS:
        return None
    return (
        f"{_PACKAGE} stands in for numexpr's functions, and has no '{name}'\n"
        "help: import the code that needs it before install() is called"
    )


class _InternalsFinder:
    @staticmethod
    def find_spec(name: str, path: object, target: object = None) -> None:
        package, _, module = name.rpartition(".")
        message = out_of_scope(module)
        if message and getattr(sys.modules.get(package), "__name__", None) == _PACKAGE:
            raise ImportError(message, name=name)


def refuse_internals() -> None:
    """Makes an import of one of numexpr's internal modules from this package say why it fails."""
    sys.meta_path.append(_InternalsFinder)
