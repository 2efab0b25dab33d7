"""Threads, fork, signals, imports and the lifetime of arrays."""

import contextlib
import sys
import threading
import time
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pytest
from support import assert_same, run_python

import numfuse as nf

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")


def test_many_threads_share_one_kernel() -> None:
    kernel = nf.compile("t = a*b + 1; t, max(t)")

    def work(seed: int) -> None:
        random = np.random.default_rng(seed)
        for length in (8, 1000, 300_000, 5000 + seed):
            a = random.integers(0, 9, length).astype(["f8", "f4", "i4", "u1"][seed % 4])
            assert_same(kernel(a, seed), (a * seed + 1, (a * seed + 1).max()))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(64)))


def test_other_threads_run_during_a_long_call() -> None:
    kernel, a = nf.compile("sum(sin(a))", threads=1), np.broadcast_to(np.arange(1e4), (10**4,) * 2)
    ticks, done = [], threading.Event()

    def tick() -> None:
        while not done.wait(0.001):
            ticks.append(time.perf_counter())

    ticker = threading.Thread(target=tick)
    ticker.start()
    start = time.perf_counter()
    kernel(a)
    third = (time.perf_counter() - start) / 3
    done.set()
    ticker.join()
    assert any(start + third < moment < start + 2 * third for moment in ticks)


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("text", ["sum(sin(a))", "sum(sin(a), axis=0)", "sum(sin(a), axis=1)"])
def test_ctrl_c_interrupts_a_call_that_would_take_hours(text: str, threads: int) -> None:
    run_python(f"""
        import signal, threading, time
        import numpy as np, numfuse as nf

        signal.signal(signal.SIGINT, signal.default_int_handler)
        kernel = nf.compile({text!r}, threads={threads})
        a = np.broadcast_to(np.arange(1e7), (10**6, 10**7))
        threading.Timer(0.1, signal.raise_signal, [signal.SIGINT]).start()
        start = time.monotonic()
        try:
            kernel(a)
        except KeyboardInterrupt:
            assert time.monotonic() - start < 5
        else:
            raise AssertionError("not interrupted")
        assert not np.any(kernel(np.zeros((1000, 1000))))
    """)


@linux_only
def test_a_child_of_fork_computes_with_threads_of_its_own() -> None:
    run_python("""
        import os, signal, threading, warnings
        import numpy as np, numfuse as nf

        warnings.simplefilter("ignore", DeprecationWarning)
        threads = lambda: len(os.listdir("/proc/self/task"))
        a = np.arange(1e6)
        nf.set_num_threads(2)
        before = threads()
        expected = nf.evaluate("sin(a)")
        assert threads() > before

        def keep_busy():
            while not done.is_set():
                nf.evaluate("cos(a)")

        done = threading.Event()
        threading.Thread(target=keep_busy).start()
        statuses = []
        for number in range(10):
            if (child := os.fork()) == 0:
                signal.alarm(30)
                is_right = np.array_equal(nf.evaluate(f"sin(a) + {number}"), expected + number)
                os._exit(0 if is_right and threads() == 2 else 1)
            statuses.append(os.waitpid(child, 0)[1])
        done.set()
        assert not any(statuses), statuses
    """)


@linux_only
def test_a_repeated_call_is_interpreted_if_it_needs_code_that_is_now_denied() -> None:
    finished = run_python("""
        import ctypes
        import numpy as np, numfuse as nf

        kernel, huge = nf.compile("sin(a)"), np.full(8, 1e300)
        for _ in range(2):
            kernel(np.ones(8))
        PR_SET_MDWE, REFUSE_EXEC_GAIN = 65, 1
        if ctypes.CDLL(None).prctl(PR_SET_MDWE, REFUSE_EXEC_GAIN, 0, 0, 0) == 0:
            print(np.allclose(kernel(huge), np.sin(huge)))
    """)
    if not finished.stdout:
        pytest.skip("this system cannot deny executable memory")
    assert finished.stdout == "True\n"


@linux_only
def test_importing_starts_no_thread_and_prints_nothing() -> None:
    finished = run_python("""
        import os, sys
        import numpy as np

        before = os.listdir("/proc/self/task")
        import numfuse as nf

        nf.evaluate("a + 1", a=np.ones(100))
        assert os.listdir("/proc/self/task") == before
        assert "ml_dtypes" not in sys.modules
        assert nf.evaluate("bfloat16(1.5)").dtype.name == "bfloat16"
    """)
    assert (finished.stdout, finished.stderr) == ("", "")


def test_bfloat16_without_ml_dtypes_says_what_to_install() -> None:
    finished = run_python("""
        import sys
        sys.modules["ml_dtypes"] = None
        import numfuse as nf

        try:
            nf.evaluate("bfloat16(1.5)")
        except nf.errors.TypeError as error:
            print(error)
    """)
    assert "pip install ml_dtypes" in finished.stdout


@pytest.mark.parametrize("length", [4, 200_000])
@pytest.mark.parametrize(
    "text", ["a + b", "a & b", "a + missing", "cast(a, int8, overflow='error')"]
)
def test_no_array_is_kept_alive(text: str, length: int) -> None:
    a, b, out = np.full(length, 1e3), np.ones(length).data, np.empty(length)
    references = [weakref.ref(array) for array in (a, b.obj, out)]
    with contextlib.suppress(nf.Error):
        nf.evaluate(text, out=out)
    with contextlib.suppress(nf.Error):
        references.append(weakref.ref(nf.evaluate(text, a=a, b=b)))
    del a, b, out
    assert [reference() for reference in references] == [None] * len(references)


def test_calls_leak_no_references_and_no_memory() -> None:
    a, large, kernel = np.ones(4, np.float32), np.ones(20_000), nf.compile("a*b, sum(a)")
    calls: list[Any] = [
        lambda: kernel(a, np.float32(2)),
        lambda: kernel(large, b=2**70),
        lambda: nf.evaluate("a + 1", {"a": [1, 2]}),
        lambda: nf.evaluate("a + 1", a=a, out=a),
    ]
    watched = [a, a.dtype, large, large.dtype, kernel]
    for call in calls:
        call()
    counts = list(map(sys.getrefcount, watched))
    tracemalloc.start()
    for call in calls * 1000:
        call()
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert list(map(sys.getrefcount, watched)) == counts
    assert held < 10_000
