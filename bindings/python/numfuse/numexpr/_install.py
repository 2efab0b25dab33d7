"""Takes numexpr's place, for later imports and for a pandas that has already looked for it."""

import importlib
import sys
from types import ModuleType

from numfuse.numexpr._internals import PACKAGE

_displaced: ModuleType | None = None


def install() -> None:
    """From here on, `import numexpr` gives this module, and pandas computes with it."""
    global _displaced
    ours = sys.modules[PACKAGE]
    if sys.modules.get("numexpr") is not ours:
        _displaced = sys.modules.get("numexpr")
        sys.modules["numexpr"] = ours
        _rebind_pandas()


def uninstall() -> None:
    """Undoes `install`."""
    if sys.modules.get("numexpr") is sys.modules[PACKAGE]:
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
