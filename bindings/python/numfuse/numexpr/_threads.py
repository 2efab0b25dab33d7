"""numexpr's thread settings, which govern the one pool that numfuse has."""

import operator
import os
import warnings

from numfuse import _native
from numfuse._native import get_num_threads as get_num_threads


def _variable(name: str) -> int | None:
    """A positive count from the environment. A wrong one should not stop an import."""
    # OpenMP allows a list, with one count for each level of nesting.
    text = os.environ.get(name, "").partition(",")[0].strip()
    if text.isdecimal() and int(text) > 0:
        return int(text)
    if text:
        warnings.warn(f"{name}={text} is not a positive integer, so it is ignored", stacklevel=2)
    return None


def detect_number_of_cores() -> int:
    """How many cores the machine has, whether or not this process may use them all."""
    return os.cpu_count() or 1


_CAP = _variable("NUMEXPR_MAX_THREADS")
MAX_THREADS = _CAP or max(64, detect_number_of_cores())


def detect_number_of_threads() -> int:
    """How many threads the environment asks for, or else how many cores there are."""
    asked = _variable("NUMEXPR_NUM_THREADS") or _variable("OMP_NUM_THREADS")
    return min(asked or detect_number_of_cores(), MAX_THREADS)


def heed_environment() -> int:
    """Applies numexpr's variables, if any is set, and returns the number of threads."""
    asked = _variable("NUMEXPR_NUM_THREADS") or _variable("NUMFUSE_THREADS")
    if asked := asked or _variable("OMP_NUM_THREADS") or _CAP:
        _native.set_num_threads(min(asked, MAX_THREADS))
    return get_num_threads()


def set_num_threads(nthreads: int) -> int:
    """Sets the number of threads and returns the previous one, or -1 if it is out of range."""
    if 1 <= operator.index(nthreads) <= MAX_THREADS:
        return _native.set_num_threads(nthreads)
    message = f"nthreads must be from 1 to NUMEXPR_MAX_THREADS ({MAX_THREADS}), not {nthreads}"
    warnings.warn(message, RuntimeWarning, stacklevel=2)
    return -1


def get_vml_version() -> None:
    """None, as in a numexpr that was built without Intel's VML."""


def set_vml_accuracy_mode(mode: str | None) -> None:
    """Has no effect, as in a numexpr that was built without Intel's VML."""


def set_vml_num_threads(nthreads: int) -> None:
    """Has no effect, as in a numexpr that was built without Intel's VML."""
