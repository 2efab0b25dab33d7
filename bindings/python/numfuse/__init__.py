"""NumPy's answers from one fused, JIT-compiled loop.

>>> import numpy as np, numfuse as nf
>>> a = np.arange(4.0)
>>> nf.evaluate("2*a + 1")
array([1., 3., 5., 7.])
>>> norm = nf.compile("sqrt(sum(x*x))")
>>> norm([3, 4])
np.float64(5.0)
"""

from numfuse import errors
from numfuse._native import (
    Kernel,
    __version__,
    check,
    compile,
    evaluate,
    explain,
    features,
    get_num_threads,
    pool_limit,
    set_num_threads,
    set_pool_limit,
)
from numfuse._tracing import fuse
from numfuse.errors import Error

__all__ = [
    "Error",
    "Kernel",
    "__version__",
    "check",
    "compile",
    "errors",
    "evaluate",
    "explain",
    "features",
    "fuse",
    "get_num_threads",
    "pool_limit",
    "set_num_threads",
    "set_pool_limit",
]
