"""Writes a workload as each peer's user would: the source of a function named `run`.

`run` takes the inputs in order, and then `out` if it writes into one.
"""

import ast
from collections.abc import Callable
from dataclasses import dataclass
from textwrap import indent
from typing import Any

from peers.workloads import Array, Workload

_REDUCTIONS = {"sum", "prod", "min", "max", "mean", "var", "std"}
_CASTS = {"int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "float32", "float64"}
_UFUNCS: dict[type, str] = {
    ast.Add: "add",
    ast.Sub: "subtract",
    ast.Mult: "multiply",
    ast.Div: "divide",
    ast.FloorDiv: "floor_divide",
    ast.Mod: "remainder",
    ast.BitAnd: "bitwise_and",
    ast.BitOr: "bitwise_or",
    ast.BitXor: "bitwise_xor",
    ast.Lt: "less",
    ast.Gt: "greater",
}

# Loops with reductions, as an expert writes them. Reassociation lets a sum be vectorized.
_REDUCTION_LOOPS = {
    "squared_error": """\
total = 0.0
for i in numba.prange(a.size):
    total += (a[i] - b[i]) ** 2
""",
    "softmax": """\
for i in numba.prange(x.shape[0]):
    greatest, total = x[i, 0], np.float32(0)
    for j in range(x.shape[1]):
        greatest = max(greatest, x[i, j])
    for j in range(x.shape[1]):
        out[i, j] = np.exp(x[i, j] - greatest)
    for j in range(x.shape[1]):
        total += out[i, j]
    for j in range(x.shape[1]):
        out[i, j] /= total
""",
}

# Gives the text that replaces a node, whose children are already replaced.
Rule = Callable[[ast.expr], str | None]


@dataclass
class _Rewriter(ast.NodeTransformer):
    rule: Rule

    def visit(self, node: ast.AST) -> Any:
        match node:
            case ast.Call():
                node.args = [self.visit(argument) for argument in node.args]
            case ast.BinOp(op=ast.Pow(), right=ast.Constant(int())):
                # Every peer turns a literal integer power into products.
                node.left = self.visit(node.left)
            case ast.Subscript():
                pass
            case _:
                self.generic_visit(node)
        replacement = self.rule(node) if isinstance(node, ast.expr) else None
        return ast.parse(replacement, mode="eval").body if replacement else node


def _rewrite(workload: Workload, rule: Rule) -> tuple[list[str], ast.expr]:
    """The assignments, and the expression that gives the result."""
    *assignments, last = _Rewriter(rule).visit(ast.parse(workload.text)).body
    return [ast.unparse(assignment) for assignment in assignments], last.value


def function(workload: Workload, has_out: bool, lines: list[str]) -> str:
    parameters = ", ".join([*workload.inputs, *["out"] * has_out])
    return f"def run({parameters}):\n" + indent("\n".join(lines), "    ") + "\n"


def _array_rule(node: ast.expr) -> str | None:
    match node:
        case ast.Call(ast.Name(dtype), [operand]) if dtype in _CASTS:
            return f"({ast.unparse(operand)}).astype(np.{dtype})"
        case ast.Call():
            return f"np.{ast.unparse(node)}"
    return None


def _literal_type(workload: Workload, expected: Array) -> str | None:
    """The type that keeps a literal from widening the work, in a peer with no weak scalars."""
    dtypes = {spec.dtype for spec in workload.inputs.values()} | {expected.dtype.name}
    if dtypes & {"float16", "float32", "complex64"}:
        return "float32"
    return "int32" if dtypes <= {"int32", "bool"} else None


def _typed_literals(workload: Workload, expected: Array, rule: Rule) -> Rule:
    dtype = _literal_type(workload, expected)

    def typed(node: ast.expr) -> str | None:
        return (
            f"np.{dtype}({node.value!r})"
            if dtype and isinstance(node, ast.Constant)
            else rule(node)
        )

    return typed


def for_numpy(workload: Workload, has_out: bool) -> str:
    """Also for `jax.numpy`. The last operation writes straight into `out`."""
    lines, result = _rewrite(workload, _array_rule)
    if not has_out:
        return function(workload, has_out, [*lines, f"return {ast.unparse(result)}"])
    match result:
        case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
            last = f"np.{_UFUNCS[type(op)]}({ast.unparse(left)}, {ast.unparse(right)}, out=out)"
        case ast.Call(ast.Attribute(operand, "astype")):
            last = f"out[...] = {ast.unparse(operand)}"
        case ast.Call(ast.Attribute(_, "where")):
            last = f"out[...] = {ast.unparse(result)}"
        case _:
            last = f"{ast.unparse(result)[:-1]}, out=out)"
    return function(workload, has_out, [*lines, last])


def for_numexpr(
    workload: Workload, expected: Array
) -> tuple[list[tuple[str, str]], dict[str, str]]:
    """Each statement's target and text, and NumPy code for what numexpr must be handed.

    That is slices, `float32` literals, and reductions that do not come last.
    """
    handed: dict[str, str] = {}
    is_float32 = _literal_type(workload, expected) == "float32"
    is_complex = any(spec.dtype.startswith("complex") for spec in workload.inputs.values())

    def hand(code: str) -> str:
        name = f"operand{len(handed)}"
        handed[name] = code
        return name

    def rule(node: ast.expr) -> str | None:
        match node:
            case ast.Constant(value) if is_float32:
                return hand(f"np.array({value!r}, np.float32)")
            case ast.Subscript():
                return hand(ast.unparse(node))
            case ast.Call(ast.Name(name), [ast.Name(operand)], keywords) if name in _REDUCTIONS:
                return hand(f"{operand}.{name}({', '.join(map(ast.unparse, keywords))})")
            case ast.Call(ast.Name("float32"), [argument]):
                return f"({ast.unparse(argument)}) * {hand('np.array(1, np.float32)')}"
            case ast.Call(ast.Name("uint16"), [ast.Name(name)]):
                # numexpr widens a small integer as it reads it.
                return name
            case ast.Call(ast.Name("uint32"), [argument]):
                return f"({ast.unparse(argument)}) & {2**32 - 1}"
            case ast.Call(ast.Name(dtype), [argument]) if dtype == expected.dtype.name:
                # Storing the result casts it.
                return ast.unparse(argument)
            case ast.Call(ast.Name("abs")) if is_complex:
                # numexpr's absolute value of a complex number is complex.
                return f"real({ast.unparse(node)})"
            case ast.Call(ast.Name("rint"), [argument]):
                return f"round({ast.unparse(argument)})"
            case ast.Call(ast.Name("clip"), arguments):
                return "minimum(maximum({}, {}), {})".format(*map(ast.unparse, arguments))
        return None

    lines, result = _rewrite(workload, rule)
    assignments = [line.partition(" = ")[::2] for line in lines]
    return [*assignments, ("result", ast.unparse(result))], handed


def for_numba_array(workload: Workload, expected: Array, has_out: bool) -> str:
    def rule(node: ast.expr) -> str | None:
        match node:
            case ast.BinOp(ast.Name(base), ast.Pow(), ast.Constant(int(exponent))):
                # On arrays, Numba would widen float32 to meet an integer exponent.
                return "*".join([base] * exponent)
        return _array_rule(node)

    lines, result = _rewrite(workload, _typed_literals(workload, expected, rule))
    store = "out[:] = " if expected.ndim else "out[()] = "
    last = (store if has_out else "return ") + ast.unparse(result)
    if not has_out and expected.dtype.name == "uint32" and isinstance(result, ast.BinOp):
        # A literal has widened the result to `int64`.
        last = f"return ({ast.unparse(result)}).astype(np.uint32)"
    return function(workload, has_out, [*lines, last])


def for_numba_loop(
    workload: Workload, inputs: dict[str, Array], expected: Array, has_out: bool
) -> str:
    indices = ["row", "column"][: expected.ndim]

    def rule(node: ast.expr) -> str | None:
        match node:
            case ast.Name(name) if name in workload.inputs:
                axes = workload.inputs[name].axes
                pairs = zip(axes, indices[-len(axes) :], strict=True)
                return (
                    f"{name}[{', '.join('0' if axis == '1' else index for axis, index in pairs)}]"
                )
            case ast.Subscript(ast.Name(name), ast.Tuple(slices)):
                starts = [ast.unparse(part).partition(":")[0] or 0 for part in slices]
                return f"{name}[{', '.join(map('{} + {}'.format, indices, starts))}]"
            case ast.Call(ast.Name("clip"), arguments):
                return "min(max({}, {}), {})".format(*map(ast.unparse, arguments))
            case ast.Call(ast.Name("where"), arguments):
                # `np.where` would allocate an array for each element.
                return "({1}) if ({0}) else ({2})".format(*map(ast.unparse, arguments))
            case ast.Call():
                return f"np.{ast.unparse(node)}"
        return None

    extents = [_extent(workload, inputs, expected, axis) for axis in range(expected.ndim)]
    if has_reduction(workload):
        body = _REDUCTION_LOOPS[workload.name].splitlines()
    else:
        lines, result = _rewrite(workload, _typed_literals(workload, expected, rule))
        body = [*lines, f"out[{', '.join(indices)}] = {ast.unparse(result)}"]
        for axis in reversed(range(expected.ndim)):
            loop = "range" if axis else "numba.prange"
            header = f"for {indices[axis]} in {loop}({extents[axis]}):"
            body = [header, *(f"    {line}" for line in body)]
    if not expected.ndim:
        ending = ["out[()] = total"] if has_out else ["return total"]
        return function(workload, has_out, [*body, *ending])
    if has_out:
        return function(workload, has_out, body)
    allocation = f"out = np.empty(({', '.join(extents)},), np.dtype('{expected.dtype}'))"
    return function(workload, has_out, [allocation, *body, "return out"])


def has_reduction(workload: Workload) -> bool:
    return not workload.calls.isdisjoint(_REDUCTIONS)


def _extent(workload: Workload, inputs: dict[str, Array], expected: Array, axis: int) -> str:
    """Code for the length of an axis of the result, which is a literal if that is fixed."""
    for name, spec in workload.inputs.items():
        if len(spec.axes) == expected.ndim and spec.axes[axis] != "1":
            if spec.axes[axis].isdigit():
                return spec.axes[axis]
            return f"{name}.shape[{axis}] - {inputs[name].shape[axis] - expected.shape[axis]}"
    raise ValueError(f"no input of {workload.name} spans axis {axis}")
