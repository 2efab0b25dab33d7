"""The measurements. Each function runs in a fresh process, confined to `threads` cores."""

import resource
import sys
import time
import warnings
from argparse import Namespace
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

import numfuse as nf
from peers import contestants, translate, workloads
from peers.contestants import Task
from peers.results import OURS, Cell
from peers.timing import Statement, medians, settle
from peers.workloads import Input, Workload

_IN_CACHE_SIDE = 127
_MEMORY_SIDE = 4001
_CHUNKS = 8


def cells(options: Namespace, threads: int) -> list[Cell]:
    timed = []
    for workload in _selected(options):
        print(f"{workload.name}, threads: {threads}", file=sys.stderr)
        for side in options.sides:
            for task in _tasks(workload, side, threads, options.modes):
                entrants = contestants.line_up(task)
                if options.contestants:
                    prefixes = tuple(options.contestants)
                    entrants = {
                        name: it for name, it in entrants.items() if name.startswith(prefixes)
                    }
                if side >= _MEMORY_SIDE and not workload.is_compute_bound:
                    entrants["copy"] = contestants.plain_copy
                timed.append(_race(task, entrants, options.rounds))
    return timed


def math(options: Namespace, threads: int) -> list[Cell]:
    timed = []
    for workload in workloads.math_workloads():
        (task,) = _tasks(workload, _IN_CACHE_SIDE, threads, ["out"])
        entrants = contestants.line_up(task).items()
        chosen = {name: it for name, it in entrants if name in (*OURS, "numpy")}
        timed.append(_race(task, chosen, options.rounds))
    return timed


def first_call(options: Namespace, threads: int) -> list[Cell]:
    """From text to a result, for an expression that the process has never seen."""
    jax = contestants.import_jax()
    warm_up = Workload("warm-up", "cos(x)*x + 7", {"x": Input("float64", ("n",), 0, 1)})
    timed = []
    for workload in [warm_up, *_selected(options)]:
        (task,) = _tasks(workload, min(options.sides), threads, ["new"])
        on_device = [jax.device_put(value) for value in task.inputs.values()]
        names = {"nf": nf, "jax": jax, "formula": contestants.jax_formula(task)}
        names |= {"text": workload.text, "inputs": task.inputs, "on_device": on_device}
        cell = Cell(workload.name, task.side, threads, "new")
        for name, code in [
            ("auto", "nf.evaluate(text, inputs)"),
            ("jax", "jax.jit(formula)(*on_device).block_until_ready()"),
        ]:
            compiled = compile(code, name, "eval")
            settle()
            start = time.perf_counter()
            result = eval(compiled, names)
            elapsed = time.perf_counter() - start
            if _is_right(cell, name, result, task):
                cell.seconds[name] = elapsed
        timed.append(cell)
    return timed[1:]


def latency(options: Namespace, threads: int) -> list[Cell]:
    import numexpr

    a, b, c = np.random.default_rng(0).random((3, 8))
    names = {"a": a, "b": b, "c": c, "out": np.empty(8), "variables": {"a": a, "b": b, "c": c}}
    modules = {"add": np.add, "f": nf.compile("a*b + c"), "nf": nf, "ne": numexpr}
    timed = []
    for ours, peer, theirs in [
        ("f(a, b, c)", "numpy", "add(a, b)"),
        ("f(a, b, c, out=out)", "numpy", "add(a, b, out=out)"),
        ("nf.evaluate('a*b + c')", "numexpr", "ne.evaluate('a*b + c')"),
        ("nf.evaluate('a*b + c', variables)", "numexpr", "ne.evaluate('a*b + c', variables)"),
    ]:
        statements = {
            "auto": Statement(ours, names | modules),
            peer: Statement(theirs, names | modules),
        }
        for name, statement in statements.items():
            expected = a + b if name == "numpy" else a * b + c
            if fault := workloads.fault(statement.first_call(), expected):
                raise AssertionError(f"{statement.code} {fault}")
        seconds = medians(statements, 10 * options.rounds)
        timed.append(Cell(f"{ours} against {theirs}", 0, threads, "", seconds))
    return timed


def dask(options: Namespace, threads: int) -> list[Cell]:
    """From chunks in memory to chunks in memory, with the building of the graph included."""
    import dask.array as da

    timed = []
    for workload in _selected(options):
        if not workload.is_compute_bound:
            continue
        (task,) = _tasks(workload, max(options.sides), threads, ["new"])
        rows = -(-len(task.expected) // _CHUNKS)
        inputs = {
            name: da.from_array(array, (rows, *array.shape[1:])).persist()
            for name, array in task.inputs.items()
        }
        plain = contestants.define(translate.for_numpy(workload, has_out=False), np=np)
        cell, statements = Cell(workload.name, task.side, threads, "new"), {}
        for name, function in [("auto", nf.compile(workload.text)), ("dask", plain)]:
            code = f"run(**inputs).persist(scheduler='threads', num_workers={threads})"
            statement = Statement(code, {"run": function, "inputs": inputs})
            if _is_right(cell, name, statement.first_call(), task):
                statements[name] = statement
        cell.seconds = medians(statements, options.rounds)
        timed.append(cell)
    return timed


def memory(options: Namespace, threads: int) -> dict[str, int]:
    """Nothing is freed before a measurement, so the peak so far is the memory in use."""
    workload, length = workloads.load()["haversine"], max(options.sides) ** 2
    kernel = nf.compile(workload.text)
    with_numpy = contestants.define(translate.for_numpy(workload, has_out=True), np=np)
    *inputs, out = (np.full(length, 0.5) for _ in range(len(kernel.inputs) + 1))
    kernel(*(array[:100] for array in inputs), out=out[:100])
    growth = {}
    for name, function in [("auto", kernel), ("numpy", with_numpy)]:
        before = _peak_bytes()
        function(*inputs, out=out)
        growth[name] = _peak_bytes() - before
    return {**growth, "threads": threads, "elements": length}


def _peak_bytes() -> int:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def _selected(options: Namespace) -> list[Workload]:
    return workloads.select(options.workloads)


def _tasks(workload: Workload, side: int, threads: int, modes: list[str]) -> Iterator[Task]:
    inputs = workload.draw(side)
    formula = contestants.define(translate.for_numpy(workload, has_out=False), np=np)
    task = Task(workload, side, threads, inputs, np.asarray(formula(**inputs)), None)
    for mode in modes:
        yield task if mode == "new" else replace(task, out=np.empty_like(task.expected))


def _race(task: Task, entrants: dict[str, Callable[[Task], Statement]], rounds: int) -> Cell:
    """Sets up, checks and then times each entrant."""
    cell = Cell(task.workload.name, task.side, task.threads, "out" if task.has_out else "new")
    statements = {}
    for name, set_up in entrants.items():
        if task.out is not None and name != "copy":
            # So that nobody is credited with the last entrant's result.
            task.out.fill(1)
        try:
            start = time.perf_counter()
            with warnings.catch_warnings(action="ignore"):
                statement = set_up(task)
            cell.setup_seconds[name] = time.perf_counter() - start
            settle()
            result = statement.first_call()
        except Exception as error:
            if name in OURS:
                raise
            cell.absent[name] = f"cannot run it ({type(error).__name__})"
            continue
        if name == "copy" or _is_right(cell, name, statement.names.get("out", result), task):
            statements[name] = statement
        del result
    cell.seconds = medians(statements, rounds)
    return cell


def _is_right(cell: Cell, name: str, result: Any, task: Task) -> bool:
    """A peer with a wrong result sits the cell out. One from numfuse ends the run."""
    fault = workloads.fault(np.asarray(result), task.expected)
    if fault and name in OURS:
        raise AssertionError(f"numfuse ({name}) {fault} for {cell.key}")
    if fault:
        cell.absent[name] = fault
    return fault is None
