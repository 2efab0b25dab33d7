"""Times contestants in turn, so that a drift in the machine's speed falls on all alike."""

import contextlib
import math
import random
import statistics
import threading
import time
import timeit
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

_SAMPLE_SECONDS = 0.001
# The last contestant left its own data in the caches, and it takes several calls to replace that.
_WARMING_SECONDS = 0.004
# A slow contestant stops early, once it has this many samples and they add up to this.
_LEAST_SAMPLES = 3
_BUDGET_SECONDS = 0.12
# A call this long gains nothing from warm caches or threads that are awake.
_LONG_SECONDS = 0.005


@dataclass
class Statement:
    """Code that is timed inline, with no wrapper whose cost would blur the small sizes."""

    code: str
    names: dict[str, Any]
    samples: list[float] = field(default_factory=list)
    _estimate: float = 0.0

    def first_call(self) -> Any:
        start = time.perf_counter()
        result = eval(self.code, self.names)
        self._estimate = time.perf_counter() - start
        return result

    def sample(self) -> None:
        timer, calls = timeit.Timer(self.code, globals=self.names), 1
        warmed = 0.0 if self._estimate < _LONG_SECONDS else math.inf
        while warmed < _WARMING_SECONDS:
            elapsed = timer.timeit(calls)
            warmed += elapsed
            calls = math.ceil(calls * _SAMPLE_SECONDS / elapsed)
        self._estimate = timer.timeit(calls) / calls
        self.samples.append(self._estimate)


def medians(statements: dict[str, Statement], rounds: int) -> dict[str, float]:
    """The seconds for one call of each statement."""
    order = random.Random(0)
    for _ in range(rounds):
        for statement in order.sample(list(statements.values()), len(statements)):
            if len(statement.samples) < _LEAST_SAMPLES or sum(statement.samples) < _BUDGET_SECONDS:
                settle()
                statement.sample()
    return {name: statistics.median(it.samples) for name, it in statements.items()}


def settle() -> None:
    """Waits for the last contestant's workers to stop spinning."""
    tasks = Path("/proc/self/task")
    if not tasks.exists():
        time.sleep(0.01)
        return
    deadline = time.monotonic() + 0.25
    others = [task for task in tasks.iterdir() if int(task.name) != threading.get_native_id()]
    while (others := list(filter(_is_running, others))) and time.monotonic() < deadline:
        time.sleep(0.0005)


def _is_running(task: Path) -> bool:
    with contextlib.suppress(OSError):
        return (task / "stat").read_bytes().rpartition(b") ")[2].startswith(b"R")
    return False
