"""`E`, which builds the text for a `NumExpr` out of Python's operators."""

from typing import Any, NoReturn

from numfuse import errors


def _spell(operand: object) -> str:
    match operand:
        case Term():
            return operand.text
        case bool():
            return str(operand)
        case int():
            return f"({int(operand)})"
        case complex():
            return f"complex({_spell(operand.real)}, {_spell(operand.imag)})"
        case float():
            # The usual names would be variables here.
            return f"({float(operand)!r})".replace("inf", "1e999").replace("nan", "1e999 * 0")
    raise errors.TypeError(f"a term cannot be combined with a {type(operand).__name__}")


def _operator(template: str) -> Any:
    return lambda *operands: Term(f"({template.format(*map(_spell, operands))})")


def _binary(symbol: str) -> tuple[Any, Any]:
    return _operator(f"{{0}} {symbol} {{1}}"), _operator(f"{{1}} {symbol} {{0}}")


class Term:
    """A variable, or an expression over some."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __bool__(self) -> NoReturn:
        raise errors.TypeError("and, or, not and if do not apply to terms\nhelp: write &, | and ~")

    __neg__, __pos__, __invert__ = _operator("-{}"), _operator("+{}"), _operator("~{}")
    real, imag = property(_operator("{}.real")), property(_operator("{}.imag"))
    __add__, __radd__ = _binary("+")
    __sub__, __rsub__ = _binary("-")
    __mul__, __rmul__ = _binary("*")
    __truediv__, __rtruediv__ = _binary("/")
    __floordiv__, __rfloordiv__ = _binary("//")
    __mod__, __rmod__ = _binary("%")
    __pow__, __rpow__ = _binary("**")
    __lshift__, __rlshift__ = _binary("<<")
    __rshift__, __rrshift__ = _binary(">>")
    __and__, __rand__ = _binary("&")
    __or__, __ror__ = _binary("|")
    __xor__, __rxor__ = _binary("^")
    __lt__, __gt__ = _binary("<")
    __le__, __ge__ = _binary("<=")
    __eq__, __ne__ = _operator("{} == {}"), _operator("{} != {}")


class _Variables:
    def __getattr__(self, name: str) -> Term:
        if name.startswith("_") or not name.isidentifier():
            raise AttributeError(name)
        return Term(name)


E = _Variables()
