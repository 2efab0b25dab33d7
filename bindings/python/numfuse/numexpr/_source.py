"""Holds text to numexpr's grammar, and spells it for the engine. No dtype is decided here."""

import ast
import functools
import itertools
from collections.abc import Iterator
from typing import NamedTuple

from numfuse import _native, errors

_REDUCTIONS = frozenset(["sum", "prod", "min", "max"])
_ARITIES = {
    **dict.fromkeys(("sin", "cos", "tan", "arcsin", "arccos", "arctan"), 1),
    **dict.fromkeys(("sinh", "cosh", "tanh", "arcsinh", "arccosh", "arctanh"), 1),
    **dict.fromkeys(("sqrt", "exp", "expm1", "log", "log1p", "log2", "log10"), 1),
    **dict.fromkeys(("abs", "sign", "ceil", "floor", "round", "trunc", "copy", "ones_like"), 1),
    **dict.fromkeys(("real", "imag", "conj", "isnan", "isinf", "isfinite", "signbit"), 1),
    **dict.fromkeys(("arctan2", "hypot", "fmod", "copysign", "nextafter", "complex"), 2),
    **dict.fromkeys(("maximum", "minimum"), 2),
    "where": 3,
}
# What stands around the argument of each function that the language lacks.
_SPELLINGS = {"copy": ("(", ")"), "ones_like": ("((", ")**0)")}
# The exponents that numexpr still turns into products and roots with moderate optimization.
_MODERATE_EXPONENTS = (-1, 0, 0.5, 1, 2)
OPTIMIZATIONS = ("none", "moderate", "aggressive")


class Source(NamedTuple):
    text: str
    # The variables, in the order of the kernel's inputs.
    names: tuple[str, ...]
    is_reduction: bool


@functools.lru_cache(256)
def translate(text: str, optimization: str, keep_names: bool = False) -> Source:
    """Variables are renamed by position, so texts that differ only in names share a kernel.

    pandas puts an object's address in the name of each of its temporaries.
    """
    text = text.strip()
    try:
        tree = ast.parse(text, "<expr>", "eval").body
    except SyntaxError as error:
        raise errors.SyntaxError(*error.args) from None
    translator = _Translator(text, tree, optimization)
    return translator.finish(keep_names)


def forbidden(text: str) -> Exception:
    return errors.ValueError(
        f"Expression {text} has forbidden control characters.\n"
        "help: numfuse.evaluate has statements, indexing and methods"
    )


def no_strings() -> Exception:
    return errors.TypeError(
        "numfuse.numexpr does not support strings\nhelp: compare them with NumPy first"
    )


class _Translator:
    """Edits the text in place, without recursion, so that its length is the engine's concern."""

    def __init__(self, text: str, root: ast.expr, optimization: str) -> None:
        self.text = text
        self.bytes = text.encode()
        self.line_starts = [0, *itertools.accumulate(map(len, self.bytes.splitlines(True)))]
        self.optimization = optimization
        self.root = root
        self.is_reduction = False
        self.variables: list[ast.Name] = []
        self.edits: list[tuple[int, int, str]] = []
        pending = [root]
        while pending:
            pending.extend(self.visit(pending.pop()))

    def finish(self, keep_names: bool) -> Source:
        places: dict[str, int] = {}
        for variable in sorted(self.variables, key=self.span):
            place = places.setdefault(variable.id, len(places))
            if not keep_names:
                self.edits.append((*self.span(variable), f"v{place}"))
        pieces, done = [], 0
        for start, end, replacement in sorted(self.edits, key=lambda edit: edit[:2]):
            pieces += [self.bytes[done:start].decode(), replacement]
            done = end
        return Source("".join(pieces) + self.bytes[done:].decode(), (*places,), self.is_reduction)

    def span(self, node: ast.expr) -> tuple[int, int]:
        assert node.end_lineno is not None
        assert node.end_col_offset is not None
        start = self.line_starts[node.lineno - 1] + node.col_offset
        return start, self.line_starts[node.end_lineno - 1] + node.end_col_offset

    def surround(self, node: ast.expr, inner: ast.expr, before: str, after: str) -> None:
        """Replaces all of `node` but `inner`."""
        (start, end), (inner_start, inner_end) = self.span(node), self.span(inner)
        self.edits += [(start, inner_start, before), (inner_end, end, after)]

    def visit(self, node: ast.expr) -> list[ast.expr]:
        """Checks one node, and returns the operands that are still to be checked."""
        match node:
            case ast.Name(name):
                if name in _ARITIES or name in _REDUCTIONS:
                    raise errors.TypeError(f"'{name}' is a function, and cannot be a variable")
                self.variables.append(node)
                return []
            case ast.Constant(str() | bytes()) | ast.Call(ast.Name("contains")):
                raise no_strings()
            case ast.Constant(int() | float() | complex()):
                return []
            case ast.BinOp(base, ast.Pow(), exponent) if self.is_plain_power(base, exponent):
                cast = "float64(" if isinstance(_number(exponent), float) else "int32("
                self.surround(exponent, exponent, cast, ")")
                return [base, exponent]
            case ast.BinOp(left, operator, right) if not isinstance(operator, ast.MatMult):
                return [left, right]
            case ast.Compare(left, [operator], [right]) if not isinstance(
                operator, ast.In | ast.NotIn | ast.Is | ast.IsNot
            ):
                return [left, right]
            case ast.UnaryOp(operator, operand) if not isinstance(operator, ast.Not):
                return [operand]
            case ast.Attribute(value, "real" | "imag"):
                return [value]
            case (
                ast.Attribute()
                | ast.Subscript()
                | ast.List()
                | ast.Lambda()
                | ast.Call(ast.Attribute())
            ):
                raise forbidden(self.text)
            case ast.Call(ast.Name(name)):
                return self.visit_call(node, name)
            case ast.IfExp(test, body, otherwise) if _is_constant(test):
                taken = body if _number(test) else otherwise
                self.surround(node, taken, "(", ")")
                return [taken]
            case ast.BoolOp() | ast.UnaryOp() | ast.Compare() | ast.IfExp():
                if _is_constant(node):
                    return list(_operands(node))
                raise errors.TypeError(
                    "and, or, not, if, in, is and chained comparisons do not apply to arrays\n"
                    "help: write &, |, ~ and where(condition, x, y)"
                )
        raise errors.TypeError(f"unsupported expression: {ast.get_source_segment(self.text, node)}")

    def is_plain_power(self, base: ast.expr, exponent: ast.expr) -> bool:
        """Whether a constant exponent must be hidden, so that the power is typed as any other."""
        if self.optimization == "aggressive" or _is_constant(base) or not _is_constant(exponent):
            return False
        value = _number(exponent)
        is_expanded = isinstance(value, int | float) and abs(value) <= 50
        return is_expanded and (self.optimization == "none" or value not in _MODERATE_EXPONENTS)

    def visit_call(self, call: ast.Call, name: str) -> list[ast.expr]:
        if name in _REDUCTIONS:
            return self.visit_reduction(call, name)
        if name not in _ARITIES:
            if is_dunder(name):
                raise forbidden(self.text)
            raise errors.TypeError(f"numexpr has no function '{name}'")
        if call.keywords or len(call.args) != _ARITIES[name]:
            raise errors.TypeError(f"{name} takes {_ARITIES[name]} positional argument(s)")
        if name == "where" and _is_constant(call.args[0]):
            taken = call.args[1] if _number(call.args[0]) else call.args[2]
            self.surround(call, taken, "(", ")")
            return [taken]
        if name in _SPELLINGS:
            self.surround(call, call.args[0], *_SPELLINGS[name])
        return call.args

    def visit_reduction(self, call: ast.Call, name: str) -> list[ast.expr]:
        axes = [*call.args[1:], *(keyword.value for keyword in call.keywords)]
        if not call.args or len(axes) > 1 or any(it.arg != "axis" for it in call.keywords):
            raise errors.TypeError(f"{name} takes an array and an optional axis")
        if _is_constant(call.args[0]):
            self.surround(call, call.args[0], "(", ")")
            return call.args[:1]
        if call is not self.root:
            raise RuntimeError(
                "invalid program: reduction operations must occur last\n"
                "help: numfuse.evaluate allows them anywhere"
            )
        if axes and not _is_constant(axes[0]):
            raise errors.TypeError(f"the axis of {name} must be a constant")
        axis = _number(axes[0]) if axes else None
        if not isinstance(axis, int | None):
            raise errors.TypeError(f"the axis of {name} must be an integer")
        if axis is not None and axis < 0:
            raise errors.ValueError("numexpr does not support a negative axis")
        self.is_reduction = True
        self.surround(call, call.args[0], f"{name}((", f"), axis={axis and int(axis)})")
        return call.args[:1]


def is_dunder(name: str) -> bool:
    return len(name) > 4 and name.startswith("__") and name.endswith("__")


def _operands(node: ast.AST) -> Iterator[ast.expr]:
    return (child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr))


def _is_constant(node: ast.expr) -> bool:
    return not any(isinstance(it, ast.Name) for it in ast.walk(node))


def _number(node: ast.expr) -> object:
    """The value of a constant expression, which the engine computes within its limits."""
    if isinstance(node, ast.Constant):
        return node.value
    return _native.evaluate(ast.unparse(node), {}, backend="interpreter").item()
