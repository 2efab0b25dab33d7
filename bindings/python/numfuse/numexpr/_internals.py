"""Says why the names of numexpr's virtual machine are missing here."""

import sys

PACKAGE = "numfuse.numexpr"
_INTERNALS = frozenset(
    [
        *("cpuinfo", "expressions", "interpreter", "necompiler", "tests", "utils", "version"),
        *("disassemble", "print_versions", "test"),
    ]
)


def out_of_scope(name: str) -> str | None:
    """What to tell a program that wants `name`, if that belongs to numexpr's virtual machine."""
    if name not in _INTERNALS:
        return None
    return (
        f"{PACKAGE} stands in for numexpr's functions, and has no '{name}'\n"
        "help: import the code that needs it before install() is called"
    )


class _InternalsFinder:
    @staticmethod
    def find_spec(name: str, path: object, target: object = None) -> None:
        package, _, module = name.rpartition(".")
        message = out_of_scope(module)
        if message and getattr(sys.modules.get(package), "__name__", None) == PACKAGE:
            raise ImportError(message, name=name)


def refuse_internals() -> None:
    """Makes an import of one of numexpr's internal modules from this package say why it fails."""
    sys.meta_path.append(_InternalsFinder)
