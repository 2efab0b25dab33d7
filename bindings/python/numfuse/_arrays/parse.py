"""Reads a text that the engine has accepted into terms. The language is a subset of Python."""

import ast
import functools
import re
import sys
from collections.abc import Mapping
from typing import Any

from numfuse import errors
from numfuse._arrays import libraries
from numfuse._arrays.stage import Options, Stage
from numfuse._arrays.terms import Reduction, Term, View
from numfuse._language import REDUCTIONS, canonical

_OPERATORS: dict[type[ast.AST], tuple[str, str]] = {
    ast.Add: ("add", "+"),
    ast.Sub: ("subtract", "-"),
    ast.Mult: ("multiply", "*"),
    ast.Div: ("divide", "/"),
    ast.FloorDiv: ("floor_divide", "//"),
    ast.Mod: ("remainder", "%"),
    ast.Pow: ("power", "**"),
    ast.LShift: ("left_shift", "<<"),
    ast.RShift: ("right_shift", ">>"),
    ast.BitAnd: ("bitwise_and", "&"),
    ast.BitOr: ("bitwise_or", "|"),
    ast.BitXor: ("bitwise_xor", "^"),
    ast.And: ("logical_and", "and"),
    ast.Or: ("logical_or", "or"),
    ast.USub: ("negative", "-"),
    ast.UAdd: ("positive", "+"),
    ast.Invert: ("invert", "~"),
    ast.Not: ("logical_not", "not "),
    ast.Eq: ("equal", "=="),
    ast.NotEq: ("not_equal", "!="),
    ast.Lt: ("less", "<"),
    ast.LtE: ("less_equal", "<="),
    ast.Gt: ("greater", ">"),
    ast.GtE: ("greater_equal", ">="),
}

# Operands given by keyword are put in this order, which is that of `where` and of the operators.
_KEYWORD_ORDER = {"condition": 0, "x": 1, "y": 2}


def parse(text: str, inputs: Mapping[Term, Any], options: Options) -> tuple[list[Term], bool]:
    """The results, and whether they form a tuple. Indices and axes get their values here."""
    reader = _Reader(inputs, options)
    for statement in _statements(text):
        value = reader.statement(statement)
    results = value if isinstance(value, tuple) else (value,)
    return [_term(result) for result in results], isinstance(value, tuple)


@functools.lru_cache(256)
def _statements(text: str) -> list[ast.stmt]:
    # The language allows indentation and empty statements.
    lines = re.split(r"\r\n?|\n", text)
    lines = [re.sub(r";[;\s]*", ";", line).lstrip().lstrip(";") for line in lines]
    try:
        return ast.parse("\n".join(lines)).body
    except (SyntaxError, RecursionError, MemoryError) as error:
        raise errors.LimitError(
            f"for these arrays, the expression must be one that Python can parse: {error}\n"
            "help: split it into shorter statements"
        ) from error


class _Reader:
    """The value of a piece of syntax is a term, a tuple or a slice of values, or a constant."""

    def __init__(self, inputs: Mapping[Term, Any], options: Options) -> None:
        self.inputs, self.options = inputs, options
        self.names: dict[str, Any] = {term.template: term for term in inputs}
        self.values: dict[ast.AST, Any] = {}

    def statement(self, statement: ast.stmt) -> Any:
        assert isinstance(statement, ast.Expr | ast.Assign)
        # Operands come first, so a long chain needs no recursion.
        nodes = [node for node in ast.walk(statement.value) if isinstance(node, ast.expr)]
        callees = {node.func for node in nodes if isinstance(node, ast.Call)}
        for node in reversed(nodes):
            if node not in callees:
                self.values[node] = self.expression(node)

        value = self.values[statement.value]
        for target in getattr(statement, "targets", ()):
            if isinstance(target, ast.Name):
                self.names[target.id] = value
            else:
                items = value if isinstance(value, tuple) else value.operands
                self.names.update(zip((name.id for name in target.elts), items, strict=True))
        return value

    def expression(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(int() | float() | complex()):
                return Term("number", ast.unparse(node))
            case ast.Constant(constant):
                return constant
            case ast.Name(name):
                return self.names.get(name, Term("constant", name))
            case ast.Attribute(base, name) if _is_numpy(base):
                return None if name == "newaxis" else Term("constant", f"np.{name}")
            case ast.Attribute(base, "T"):
                return View().of(_term(self.values[base]))
            case ast.Attribute(base, part):
                return self.apply(part, f"{part}({{0}})", base)
            case ast.UnaryOp(operator, operand):
                name, symbol = _OPERATORS[type(operator)]
                return self.apply(name, f"({symbol}{{0}})", operand)
            case ast.BinOp(left, operator, right):
                return self.chain([operator], [left, right])
            case ast.BoolOp(operator, operands):
                return self.chain([operator] * (len(operands) - 1), operands)
            case ast.Compare(first, operators, others):
                return self.chain(operators, [first, *others])
            case ast.IfExp(condition, chosen, otherwise):
                return self.apply("where", "({1} if {0} else {2})", condition, chosen, otherwise)
            case ast.Tuple(items):
                return tuple(self.values[item] for item in items)
            case ast.List(items):
                places = ", ".join(f"{{{position}}}" for position in range(len(items)))
                return self.apply("list", f"[{places}]", *items)
            case ast.Slice(start, stop, step):
                return slice(*(bound and self.values[bound] for bound in (start, stop, step)))
            case ast.Subscript(base, index):
                value, key = self.values[base], self.settle(self.values[index])
                if isinstance(value, tuple):
                    return value[key]
                return View(key if isinstance(key, tuple) else (key,)).of(_term(value))
            case ast.Call():
                return self.call(node)
        raise errors.InternalError(f"no term for {ast.unparse(node)}: this is a bug")

    def apply(self, name: str, template: str, *operands: ast.expr) -> Term:
        return Term(name, template, tuple(_term(self.values[operand]) for operand in operands))

    def chain(self, operators: list[Any], operands: list[ast.expr]) -> Term:
        spellings = [_OPERATORS[type(operator)] for operator in operators]
        links = "".join(f" {symbol} {{{at}}}" for at, (_, symbol) in enumerate(spellings, 1))
        return self.apply(spellings[0][0], f"({{0}}{links})", *operands)

    def call(self, call: ast.Call) -> Any:
        arguments = list(call.args)
        if isinstance(call.func, ast.Attribute):
            name = call.func.attr
            arguments[:0] = [] if _is_numpy(call.func.value) else [call.func.value]
        else:
            name = ast.unparse(call.func)
        name = canonical(name)
        keywords = {str(keyword.arg): keyword.value for keyword in call.keywords}

        if name in REDUCTIONS:
            keywords.update(zip(("x", "axis"), arguments, strict=False))
            if "correction" in keywords:
                keywords["ddof"] = keywords.pop("correction")
            operand = _term(self.values[keywords.pop("x")])
            options = {option: self.settle(self.values[it]) for option, it in keywords.items()}
            return Reduction(name, **options).of(operand)

        fixed = []
        if name == "cast":
            keywords.update(zip(("x", "dtype", "overflow"), arguments, strict=False))
            arguments, fixed = [keywords.pop("x")], [f"dtype={ast.unparse(keywords.pop('dtype'))}"]
        ordered = sorted(keywords, key=lambda keyword: _KEYWORD_ORDER.get(keyword, 3))
        prefixes = [""] * len(arguments) + [f"{keyword}=" for keyword in ordered]
        places = [f"{prefix}{{{position}}}" for position, prefix in enumerate(prefixes)]
        template = f"{name}({', '.join(places + fixed)})"
        operands = [*arguments, *(keywords[keyword] for keyword in ordered)]
        if name == "frexp":
            return tuple(self.apply(name, f"{template}[{half}]", *operands) for half in (0, 1))
        return self.apply(name, template, *operands)

    def settle(self, value: Any) -> Any:
        """An index or an option of a reduction, with Python's numbers in place of terms."""
        if isinstance(value, tuple):
            return tuple(map(self.settle, value))
        if isinstance(value, slice):
            # pandas takes no bool as a bound.
            bounds = self.settle((value.start, value.stop, value.step))
            return slice(*(int(bound) if isinstance(bound, bool) else bound for bound in bounds))
        if not isinstance(value, Term):
            return value
        if value.name == "number":
            return ast.literal_eval(value.template)
        stage = Stage([value], self.inputs, self.options)
        if any(libraries.name_of(it) or getattr(it, "ndim", 0) for it in stage.leaves.values()):
            raise errors.TypeError(
                "an index, an axis or an option must be known before any array is read\n"
                "help: compute it from literals and plain scalars"
            )
        try:
            return stage.run()[0].tolist()
        except errors.OverflowError:
            # Slice bounds clamp, however large.
            (is_positive,) = stage.giving(Term("greater", "({0} > 0)", (value,))).run()
            return sys.maxsize if is_positive else -sys.maxsize


def _is_numpy(node: ast.expr) -> bool:
    return isinstance(node, ast.Name) and node.id in ("np", "numpy")


def _term(value: Any) -> Term:
    """Leaves it to the engine to refuse a value where it does not belong."""
    if isinstance(value, tuple):
        places = "".join(f"{{{position}}}, " for position in range(len(value)))
        return Term("tuple", f"({places})", tuple(map(_term, value)))
    if isinstance(value, Term):
        return value
    return Term("constant", "..." if value is Ellipsis else repr(value))
