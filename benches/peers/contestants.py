"""Sets each contestant up for a cell, compiled and ready to call."""

import hashlib
import importlib
import os
import re
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

import numfuse as nf
from peers import translate
from peers.timing import Statement
from peers.workloads import Array, Workload

# From here on, threads and a reused output always pay, so the forms without them sit out.
_LARGE_SIDE = 1000


@dataclass(frozen=True)
class Task:
    workload: Workload
    side: int
    threads: int
    inputs: dict[str, Array]
    expected: Array
    out: Array | None

    @property
    def has_out(self) -> bool:
        return self.out is not None

    @property
    def arguments(self) -> dict[str, Array]:
        return self.inputs if self.out is None else {**self.inputs, "out": self.out}


def line_up(task: Task) -> dict[str, Callable[[Task], Statement]]:
    """The contestants in a cell. The first word of a name is the library's."""
    is_small = task.side < _LARGE_SIDE
    entrants: dict[str, Callable[[Task], Statement]] = {"auto": with_numfuse}
    if nf.features()["isa"] == "avx512":
        entrants["avx2"] = partial(with_numfuse, isa="avx2")
    entrants["cranelift"] = partial(with_numfuse, backend="cranelift")
    entrants |= {"numpy": with_numpy, "numexpr": with_numexpr}
    for form in ("array", "loop"):
        if task.threads == 1 or is_small:
            entrants[f"numba {form}"] = partial(with_numba, form=form, parallel=False)
        if task.threads > 1:
            entrants[f"numba parallel {form}"] = partial(with_numba, form=form, parallel=True)
    if not task.has_out or is_small:
        entrants["jax"] = with_jax
    if task.has_out:
        entrants["jax donating"] = with_jax_donating
    return entrants


def _call(function: object, arguments: dict[str, Any], suffix: str = "") -> Statement:
    return Statement(f"run({', '.join(arguments)}){suffix}", {"run": function, **arguments})


def define(source: str, **names: object) -> Any:
    exec(source, names)
    return names["run"]


def with_numfuse(task: Task, **options: Any) -> Statement:
    kernel = nf.compile(task.workload.text, **options)
    arguments = ", ".join([*kernel.inputs, *["out=out"] * task.has_out])
    return Statement(f"run({arguments})", {"run": kernel, **task.arguments})


def with_numpy(task: Task) -> Statement:
    return _call(define(translate.for_numpy(task.workload, task.has_out), np=np), task.arguments)


def with_numexpr(task: Task) -> Statement:
    """Calls compiled `NumExpr` objects, which skips the cost of `numexpr.evaluate`."""
    from numexpr import necompiler

    statements, handed = translate.for_numexpr(task.workload, task.expected)
    names: dict[str, Any] = {"np": np, **task.arguments}
    lines = []
    for target, text in statements:
        operands = necompiler.getExprNames(text, {})[0]
        for operand in filter(handed.__contains__, operands):
            names[operand] = eval(handed[operand], names)
            if re.match(r"\w+\.\w+\(axis", handed[operand]):
                lines.append(f"{operand} = {handed[operand]}")
        signature = [(operand, necompiler.getType(names[operand])) for operand in operands]
        program = necompiler.NumExpr(text, signature, optimization="aggressive", truediv=True)
        names[f"program_{target}"] = program
        # numexpr has few dtypes of its own, but it can store a result as any.
        own_code = program.fullsig[:1].decode().replace("b", "?").replace("c", "D")
        is_own_dtype = own_code == task.expected.dtype.char
        out = "None"
        if target == "result" and task.has_out:
            out = "out"
        elif target == "result" and not is_own_dtype:
            out = f"np.empty({task.expected.shape}, '{task.expected.dtype}')"
        options = f"out={out}, casting='unsafe', ex_uses_vml={necompiler.use_vml}"
        lines.append(f"{target} = program_{target}({', '.join(operands)}, {options})")
        if target != "result":
            exec(lines[-1], names)
    source = translate.function(task.workload, task.has_out, [*lines, "return result"])
    return _call(define(source, **names), task.arguments)


def with_numba(task: Task, form: str, parallel: bool) -> Statement:
    import numba

    if form == "loop":
        body = translate.for_numba_loop(task.workload, task.inputs, task.expected, task.has_out)
    else:
        body = translate.for_numba_array(task.workload, task.expected, task.has_out)
    fastmath = {"reassoc", "nnan", "nsz"} if translate.has_reduction(task.workload) else set()
    options = f"cache=True, error_model='numpy', parallel={parallel}"
    options += f", fastmath=set({sorted(fastmath)})" if fastmath else ""
    function = _import(f"import numba\nimport numpy as np\n\n@numba.njit({options})\n{body}").run
    signature = tuple(map(numba.typeof, task.arguments.values()))
    if isinstance(failure := _numba_failure(function, signature), Exception):
        raise failure
    return _call(function, task.arguments)


@cache
def _numba_failure(function: Any, signature: tuple[Any, ...]) -> Exception | None:
    """Compiles `function`. Numba's own cache does not remember failures, which are slow too."""
    try:
        function.compile(signature)
    except Exception as error:
        return error.with_traceback(None)
    return None


def _import(source: str) -> Any:
    """Numba keeps compiled code on disk only for functions that are in a file."""
    home = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "numfuse-benchmark"
    name = f"workload_{hashlib.sha256(source.encode()).hexdigest()[:16]}"
    if not (path := home / f"{name}.py").exists():
        home.mkdir(parents=True, exist_ok=True)
        path.write_text(source)
        importlib.invalidate_caches()
    if str(home) not in sys.path:
        sys.path.append(str(home))
    return importlib.import_module(name)


@cache
def import_jax() -> Any:
    import jax

    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_enable_x64", True)
    # Handing a call to another thread only adds to its time when the caller waits for it.
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    return jax


def jax_formula(task: Task) -> Any:
    """The workload in `jax.numpy`, whose own promotion may need a cast to reach NumPy's dtype."""
    formula = define(translate.for_numpy(task.workload, has_out=False), np=import_jax().numpy)
    return lambda *inputs: formula(*inputs).astype(task.expected.dtype)


def with_jax(task: Task) -> Statement:
    jax = import_jax()
    inputs = {name: jax.device_put(value) for name, value in task.inputs.items()}
    function = jax.jit(jax_formula(task))
    function.lower(*inputs.values()).compile()
    return _call(function, inputs, ".block_until_ready()")


def with_jax_donating(task: Task) -> Statement:
    """JAX's way to reuse an output: each call is given the last one's result to overwrite."""
    jax, formula = import_jax(), jax_formula(task)
    inputs = [jax.device_put(value) for value in task.inputs.values()]
    function = jax.jit(lambda _, *inputs: formula(*inputs), donate_argnums=0, keep_unused=True)
    result = jax.numpy.ones(task.expected.shape, task.expected.dtype).block_until_ready()
    function.lower(result, *inputs).compile()

    def run() -> Any:
        nonlocal result
        result = function(result, *inputs).block_until_ready()
        return result

    return _call(run, {})


def plain_copy(task: Task) -> Statement:
    """Moves as many bytes as the cell reads and writes, on as many threads."""
    moved = sum(array.nbytes for array in [*task.inputs.values(), task.expected])
    shares = [np.ones((2, moved // 2 // task.threads), np.uint8) for _ in range(task.threads)]

    def run() -> None:
        others = [_helpers().submit(np.copyto, *share) for share in shares[1:]]
        np.copyto(*shares[0])
        for other in others:
            other.result()

    return _call(run, {})


@cache
def _helpers() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count())
