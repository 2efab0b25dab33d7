from collections.abc import Mapping
from typing import Any, Literal, TypeAlias, TypedDict, final, type_check_only

import numpy as np

__all__ = [
    "Kernel",
    "__version__",
    "check",
    "compile",
    "describe",
    "evaluate",
    "explain",
    "features",
    "get_num_threads",
    "pool_limit",
    "relabel_bfloat16",
    "restore",
    "set_num_threads",
    "set_pool_limit",
]

__version__: str

_Backend: TypeAlias = Literal["auto", "cranelift", "interpreter"]
_Casting: TypeAlias = Literal["no", "equiv", "safe", "same_kind", "unsafe"]
_Dialect: TypeAlias = Literal["numpy", "numexpr"]
_Isa: TypeAlias = Literal["sse4.2", "avx2", "avx512"]
_Stage: TypeAlias = Literal["types", "plan", "lanes", "clif", "asm"]
# An array, a NumPy scalar or a tuple of them: only the text says which.
_Result: TypeAlias = Any

@type_check_only
class _Options(TypedDict):
    backend: _Backend
    casting: _Casting
    dialect: _Dialect
    isa: _Isa | None
    threads: int | None

@type_check_only
class _Features(TypedDict):
    architecture: str
    isa: _Isa | None
    vector_bits: int
    fma: bool
    fastest_loop: str
    interpreter_only: str | None
    threads: int

@type_check_only
class _Summary(TypedDict):
    nodes: int
    elements: int

@final
class Kernel:
    @property
    def text(self) -> str: ...
    @property
    def inputs(self) -> tuple[str, ...]: ...
    @property
    def options(self) -> _Options: ...
    def __call__(
        self, /, *values: object, out: object = None, casting: _Casting = ..., **named: object
    ) -> _Result: ...

def compile(
    text: str,
    /,
    *,
    backend: _Backend = "auto",
    casting: _Casting = "same_kind",
    dialect: _Dialect = "numpy",
    isa: _Isa | None = None,
    threads: int | None = None,
) -> Kernel: ...
def evaluate(
    expression: str | Kernel,
    variables: Mapping[str, object] | None = None,
    /,
    *,
    out: object = None,
    casting: _Casting = "same_kind",
    backend: _Backend = "auto",
    **values: object,
) -> _Result: ...
def describe(
    expression: str | Kernel,
    variables: Mapping[str, object] | None = None,
    /,
    *,
    backend: _Backend = "auto",
    **values: object,
) -> list[tuple[np.dtype[Any], tuple[int, ...]]]: ...
def explain(
    expression: str | Kernel,
    variables: Mapping[str, object] | None = None,
    /,
    *,
    show: _Stage = "plan",
    backend: _Backend = "auto",
    **values: object,
) -> str: ...
def check(
    expression: str | Kernel,
    variables: Mapping[str, object] | None = None,
    /,
    *,
    backend: _Backend = "auto",
    **values: object,
) -> _Summary: ...
def features() -> _Features: ...
def get_num_threads() -> int: ...
def set_num_threads(threads: int) -> int: ...
def pool_limit() -> int: ...
def set_pool_limit(size: int) -> int: ...
def restore(format: int, text: str, options: _Options) -> Kernel: ...
def relabel_bfloat16(capsule: object) -> np.dtype[Any] | None: ...
