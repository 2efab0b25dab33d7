#!/usr/bin/env python3
"""Times the same work through Rust, C, Python and the command line.

Needs numfuse installed in this interpreter, cargo and a C compiler. Files go under target/.
"""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

# The C and Rust programs get ordinary pages from malloc, so Python's arrays must too.
NUMPY_DEFAULTS = dict(os.environ)
os.environ["NUMPY_MADVISE_HUGEPAGE"] = "0"

import numpy as np  # noqa: E402

import numfuse as nf  # noqa: E402

ROOT = Path(__file__).resolve().parent.parent
ELEMENTS = 16_000_000
SAMPLES = 31
ROUNDS = 5
TEXTS = ["a*b + c", "sin(a) * exp(b) + log(c)"]

SCRIPT = """
import sys
from numpy import *
a, b, c = (load(f"{name}.npy") for name in "abc")
save("numpy.npy", eval(sys.argv[1]))
"""


def run(*command: str | Path, cwd: Path = ROOT) -> str:
    return subprocess.check_output(command, cwd=cwd, env=NUMPY_DEFAULTS, text=True)


def printed_seconds(*command: str | Path) -> list[float]:
    return [float(it) / 1e6 for it in re.findall(r"median (\S+) us", run(*command))]


def python_seconds() -> list[float]:
    *inputs, out = (np.random.default_rng(seed).uniform(0.1, 1, ELEMENTS) for seed in range(4))
    timers = (
        timeit.Timer("f(*inputs, out=out)", globals={"f": f, "inputs": inputs, "out": out})
        for f in map(nf.compile, TEXTS)
    )
    return [statistics.median(timer.repeat(SAMPLES, 1)) for timer in timers]


def compare_libraries(folder: Path) -> None:
    program, library = folder / "benchmark", folder / "lib"
    run("bindings/c/install", folder, "target/release")
    flags = [f"-I{folder}/include", f"-L{library}", f"-Wl,-rpath,{library}", "-lnumfuse", "-lm"]
    run("cc", "-O2", "bindings/c/examples/benchmark.c", "-o", program, *flags)
    rust = ["cargo", "bench", "--quiet", "--workspace", "--all-features", "--bench", "large"]
    interfaces: dict[str, Callable[[], list[float]]] = {
        "Rust": lambda: printed_seconds(*rust),
        "C": lambda: printed_seconds(program, str(ELEMENTS), str(SAMPLES)),
        "Python": python_seconds,
    }
    rounds = [{name: measure() for name, measure in interfaces.items()} for _ in range(ROUNDS)]
    for place, text in enumerate(TEXTS):
        medians = {name: statistics.median(it[name][place] for it in rounds) for name in interfaces}
        times = ", ".join(f"{name} {seconds * 1e3:.2f} ms" for name, seconds in medians.items())
        print(f"{text}: {times}; {max(medians.values()) / min(medians.values()) - 1:.0%} apart")


def compare_files(folder: Path) -> None:
    for seed, name in enumerate("abc"):
        np.save(folder / name, np.random.default_rng(seed).uniform(0.1, 1, ELEMENTS))
    files = [f"{name}={name}.npy" for name in "abc"]
    for text in TEXTS:
        commands: dict[str, list[str | Path]] = {
            "numfuse": [ROOT / "target/release/numfuse", "eval", text, *files, "-o", "numfuse.npy"],
            "numpy": [sys.executable, "-c", SCRIPT, text],
        }
        samples = defaultdict(list)
        for _ in range(ROUNDS):
            for name, command in commands.items():
                (folder / f"{name}.npy").unlink(missing_ok=True)
                start = time.perf_counter()
                run(*command, cwd=folder)
                samples[name].append(time.perf_counter() - start)
        assert np.allclose(np.load(folder / "numfuse.npy"), np.load(folder / "numpy.npy"), 0, 1e-14)
        ours, theirs = map(statistics.median, samples.values())
        print(f"{text}, file to file: {ours * 1e3:.0f} ms, {theirs / ours:.2f}x a NumPy script")


if __name__ == "__main__":
    run("cargo", "build", "--quiet", "--release", "--workspace", "--all-features")
    with tempfile.TemporaryDirectory(dir=ROOT / "target") as temporary:
        compare_libraries(Path(temporary))
        compare_files(Path(temporary))
