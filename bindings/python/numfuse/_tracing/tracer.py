"""The stand-in for an array, which records operators and indexing, and refuses the rest."""

import math
import operator
from collections.abc import Iterator
from typing import Any, NoReturn

import numpy as np

from numfuse import errors
from numfuse._tracing.trace import Node, Shape, Trace

NUMBERS = (bool, int, float, complex)
_USE_WHERE = "choose element by element with np.where(condition, x, y), and combine with & | ~"
_RETURN_INSTEAD = "compute a new array and return it, as in y = np.where(mask, value, x)"


def is_array(value: object) -> bool:
    """Whether `value` offers one of the protocols of arrays. NumPy's scalars do."""
    kind = type(value)
    return hasattr(kind, "__array__") or hasattr(kind, "__dlpack__")


def _binary(symbol: str) -> tuple[Any, Any, Any]:
    """The plain, reflected and in-place methods of an operator."""
    template = f"{{}} {symbol} {{}}"

    def plain(self: "Tracer", other: object) -> "Tracer":
        return self.apply(template, self, other)

    def reflected(self: "Tracer", other: object) -> "Tracer":
        return self.apply(template, other, self)

    def in_place(self: "Tracer", other: object) -> "Tracer":
        return self.update(plain(self, other), f"'{symbol}='")

    return plain, reflected, in_place


def _refused(what: str, advice: str = "") -> Any:
    def method(self: "Tracer", *arguments: object, **options: object) -> NoReturn:
        self.refuse(what, advice)

    return method


class Tracer:
    """An array, or a number, whose value is not known yet. `functions` adds NumPy's methods."""

    __slots__ = ("is_shared", "node", "stays_array", "trace")
    # So that the operators of masked arrays and of pandas defer to this class.
    __array_priority__ = __pandas_priority__ = 1_000_000

    def __init__(self, trace: Trace, node: Node, stays_array: bool) -> None:
        self.trace = trace
        self.node = node
        # Whether NumPy would show a change to this array through another one.
        self.is_shared = not node.template
        # Whether NumPy would have an array here, and not a scalar, even with no dimensions.
        self.stays_array = stays_array

    def apply(self, template: str, *operands: object, stays_array: bool = False) -> "Tracer":
        nodes = [self.node_of(operand) for operand in operands]
        return Tracer(self.trace, self.trace.add(template, nodes), stays_array)

    def node_of(self, operand: Any) -> Node:
        if type(operand) is Tracer:
            if operand.trace is not self.trace or not self.trace.is_open:
                raise errors.TypeError("a traced array was kept after its call had ended")
            return operand.node
        if type(operand) in NUMBERS or isinstance(operand, np.generic):
            return self.trace.leaf("k", operand, True)
        if is_array(operand):
            return self.trace.capture(operand)
        if isinstance(operand, list | tuple | range | int | float) and not self.node.is_number:
            return self.trace.capture(np.asarray(operand))
        self.refuse(f"an operand of type {type(operand).__name__}")

    def refuse(self, what: str, advice: str = "") -> NoReturn:
        self.trace.needs_numbers |= self.node.is_number
        advice = advice or "do that outside the fused function"
        raise errors.TypeError(f"fuse cannot trace {what}\nhelp: {advice}")

    def view(self, template: str, *operands: object, stays_array: bool) -> "Tracer":
        result = self.apply(template, self, *operands, stays_array=stays_array)
        self.is_shared = result.is_shared = True
        return result

    def update(self, result: "Tracer", what: str) -> "Tracer":
        """Does what NumPy's in-place operators do, if nothing else could see the change."""
        if self.node.is_number or self._is_scalar():
            return result
        if self.is_shared:
            self.refuse(f"{what} on an argument, a view or an array with views", _RETURN_INSTEAD)
        if result._layout()[0] != self._layout()[0]:
            raise errors.ValueError(f"{what} cannot store shape {result.shape} into {self.shape}")
        if not np.can_cast(result.dtype, self.dtype, "same_kind"):
            raise errors.TypeError(f"{what} cannot store {result.dtype} into {self.dtype}")
        self.node = (result if result.dtype == self.dtype else result.astype(self.dtype)).node
        return self

    @property
    def shape(self) -> Shape:
        shape = self._layout()[0]
        if self.node.template and self.trace.has_labels(self.node):
            self.refuse("the shape of a result with labels", "take the shape of an argument")
        return shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._layout()[1]

    @property
    def ndim(self) -> int:
        return len(self._layout()[0])

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def _layout(self) -> tuple[Shape, np.dtype[Any]]:
        if self.node.is_number:
            self.refuse("the layout of a number")
        try:
            return self.trace.describe(self.node)
        except errors.ValueError:
            if not self.trace.has_labels(self.node):
                raise
        self.refuse("the layout of a result whose operands' labels differ", "align them first")

    def _is_scalar(self) -> bool:
        return not (self.stays_array or self.ndim)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """Makes `isinstance` take the branch that it would take for the real value."""
        from numfuse._arrays.libraries import class_of_result

        self.trace.needs_numbers |= self.node.is_number
        if not self.node.template or self.node.is_number:
            return type(self.node.value)
        foreign = class_of_result(self.trace.sources(self.node), lambda: self.ndim)
        return foreign or (self.dtype.type if self._is_scalar() else np.ndarray)

    @property
    def T(self) -> "Tracer":
        return self.view("{}.T", stays_array=self.stays_array)

    def __len__(self) -> int:
        if not self.shape:
            raise errors.TypeError("an array with no dimensions has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator["Tracer"]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, index: Any) -> "Tracer":
        items = index if type(index) is tuple else (index,)
        operands: list[object] = []

        def spell(item: Any) -> str:
            if item is None or item is ...:
                return "None" if item is None else "..."
            if type(item) is slice:
                bounds = (item.start, item.stop, item.step)
                return ":".join("" if bound is None else spell(bound) for bound in bounds)
            if type(item) is Tracer and item.node.is_number:
                operands.append(item)
            elif type(item) is not bool and type(item) is not Tracer and np.ndim(item) == 0:
                operands.append(operator.index(item))
            else:
                self.refuse("indexing by a mask or by an array", _USE_WHERE)
            return "{}"

        template = f"{{}}[{', '.join(map(spell, items)) or '...'}]"
        return self.view(template, *operands, stays_array=any(item is ... for item in items))

    def __getattr__(self, name: str) -> Any:
        # numpy.ma takes an object that lacks one of these for an array with no mask.
        if name in ("_mask", "mask", "filled") and "masked" in self.trace.libraries(self.node):
            self.refuse("a look at a mask")
        if not name.startswith("_") and (self.node.is_number or hasattr(self.__class__, name)):
            self.refuse(f"the attribute '{name}'")
        raise AttributeError(f"a traced array has no attribute '{name}'")

    def __repr__(self) -> str:
        self.trace.needs_numbers |= self.node.is_number
        return f"<traced array {self.node.name}>"

    def __neg__(self) -> "Tracer":
        return self.apply("-{}", self)

    def __pos__(self) -> "Tracer":
        return self.apply("+{}", self)

    def __invert__(self) -> "Tracer":
        return self.apply("~{}", self)

    def __abs__(self) -> "Tracer":
        # The function would make a weak number strong.
        if self.node.is_number:
            self.refuse("abs of a number")
        return self.apply("abs({})", self)

    def __divmod__(self, other: object) -> tuple["Tracer", "Tracer"]:
        return self // other, self % other

    def __rdivmod__(self, other: object) -> tuple["Tracer", "Tracer"]:
        return self.__rfloordiv__(other), self.__rmod__(other)

    __add__, __radd__, __iadd__ = _binary("+")
    __sub__, __rsub__, __isub__ = _binary("-")
    __mul__, __rmul__, __imul__ = _binary("*")
    __truediv__, __rtruediv__, __itruediv__ = _binary("/")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _binary("//")
    __mod__, __rmod__, __imod__ = _binary("%")
    __pow__, __rpow__, __ipow__ = _binary("**")
    __lshift__, __rlshift__, __ilshift__ = _binary("<<")
    __rshift__, __rrshift__, __irshift__ = _binary(">>")
    __and__, __rand__, __iand__ = _binary("&")
    __or__, __ror__, __ior__ = _binary("|")
    __xor__, __rxor__, __ixor__ = _binary("^")
    __eq__, __ne__ = _binary("==")[0], _binary("!=")[0]
    __lt__, __le__ = _binary("<")[0], _binary("<=")[0]
    __gt__, __ge__ = _binary(">")[0], _binary(">=")[0]

    __bool__ = _refused(
        "control flow that depends on an array's values (if, while, and, or, not, a < x < b)",
        _USE_WHERE,
    )
    __int__ = __index__ = __float__ = __complex__ = __round__ = __trunc__ = _refused(
        "the conversion of an array to a Python number",
        "use NumPy's functions in place of math's, and x.astype(dtype) to convert",
    )
    __array__ = _refused(
        "the conversion of a traced array to a real one, as by np.asarray or np.float32",
        "use the array as it is, or convert it with x.astype(dtype)",
    )
    __setitem__ = _refused("assignment to elements", _RETURN_INSTEAD)
    __matmul__ = __rmatmul__ = _refused("a matrix product")
    __contains__ = _refused("'in'", "write np.any(x == value)")
    __hash__ = _refused("an array as a key")
