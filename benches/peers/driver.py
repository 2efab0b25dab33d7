"""Runs each section in a process of its own, and saves and reports the results."""

import contextlib
import json
import multiprocessing
import os
import platform
import re
import sys
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

import numfuse as nf
from peers import frames, report, sections, workloads
from peers.results import OURS, PEERS, Run

T = TypeVar("T")

_THREADED_SECTIONS = ("cells", "dask", "pandas")
_THREAD_VARIABLES = (
    "NUMFUSE_THREADS",
    "NUMEXPR_NUM_THREADS",
    "NUMEXPR_MAX_THREADS",
    "NUMBA_NUM_THREADS",
)


def main(options: Namespace) -> None:
    run = _load(options.load) if options.load else _measure(options)
    if not options.load:
        options.json.parent.mkdir(parents=True, exist_ok=True)
        options.json.write_text(json.dumps(asdict(run), indent=1))
        print(f"saved {options.json}", file=sys.stderr)
    print(report.render(run, options.markdown))
    if options.chart:
        from peers import chart

        chart.draw(run, options.chart)


def _load(path: Path) -> Run:
    try:
        return Run.from_json(json.loads(path.read_text()))
    except (OSError, ValueError, KeyError, TypeError) as error:
        sys.exit(f"cannot read a run from {path}: {error}")


def _measure(options: Namespace) -> Run:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    thread_counts = options.threads or sorted({1, cores})
    try:
        workloads.select(options.workloads)
    except LookupError as error:
        sys.exit(str(error))
    if not all(1 <= threads <= cores for threads in thread_counts):
        sys.exit(f"--threads must be from 1 to {cores}")
    earlier = _load(options.peers_from) if options.peers_from else None
    if earlier:
        options.contestants = options.contestants or OURS

    run, start = Run(_setting(cores)), time.monotonic()
    for section in options.sections:
        if section == "memory":
            run.memory = _isolated(sections.memory, options, max(thread_counts))
            continue
        measure = getattr(frames if section == "pandas" else sections, section.replace("-", "_"))
        counts = thread_counts if section in _THREADED_SECTIONS else [1]
        run.sections[section] = [cell for n in counts for cell in _isolated(measure, options, n)]
    run.setting["duration"] = f"{time.monotonic() - start:.0f} s"

    if earlier:
        run.peers_from = f"{options.peers_from} ({earlier.setting['date']})"
        saved = {cell.key: cell.seconds for cell in earlier.sections.get("cells", [])}
        for cell in run.sections.get("cells", []):
            peers = {name: it for name, it in saved.get(cell.key, {}).items() if name not in OURS}
            cell.seconds = peers | cell.seconds
    return run


def _isolated(measure: Callable[[Namespace, int], T], options: Namespace, threads: int) -> T:
    """Libraries size their pools when they load, so a thread count needs its own process."""
    for name in [name for name in os.environ if name.startswith(("OPENBLAS_", "OMP_"))]:
        del os.environ[name]
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, str(threads)))
    with _confined(threads), ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure, options, threads).result()


@contextlib.contextmanager
def _confined(cores: int) -> Iterator[None]:
    """New processes inherit the affinity, which is the only limit that JAX heeds."""
    if sys.platform != "linux":
        yield
        return
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[-cores:])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def _setting(cores: int) -> dict[str, str]:
    processor = platform.processor() or platform.machine()
    with contextlib.suppress(OSError):
        if model := re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()):
            processor = model[1]
    return {
        "date": time.strftime("%Y-%m-%d %H:%M"),
        "processor": f"{processor}, {cores} cores",
        "fastest loop": nf.features()["fastest_loop"],
        "python": platform.python_version(),
        "numfuse": nf.__version__,
        **{peer: version(peer) for peer in (*PEERS, "dask", "pandas")},
    }
