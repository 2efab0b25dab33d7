"""numexpr's interface and typing, on numfuse.

>>> import numpy as np, numfuse.numexpr as ne
>>> n, r = np.uint16([1, 3]), np.uint16([3, 1])
>>> ne.evaluate("(n - r)/(n + r)")
array([-0.5,  0.5])

After `install()`, `import numexpr` gives this module, and pandas uses it.
"""

from typing import NoReturn

from numfuse.numexpr._evaluate import NumExpr, evaluate, re_evaluate, validate
from numfuse.numexpr._install import install, uninstall
from numfuse.numexpr._internals import out_of_scope, refuse_internals
from numfuse.numexpr._terms import E
from numfuse.numexpr._threads import (
    MAX_THREADS,
    detect_number_of_cores,
    detect_number_of_threads,
    get_num_threads,
    get_vml_version,
    heed_environment,
    set_num_threads,
    set_vml_accuracy_mode,
    set_vml_num_threads,
)

__all__ = [
    "MAX_THREADS",
    "E",
    "NumExpr",
    "__version__",
    "detect_number_of_cores",
    "detect_number_of_threads",
    "evaluate",
    "get_num_threads",
    "get_vml_version",
    "install",
    "ncores",
    "nthreads",
    "re_evaluate",
    "set_num_threads",
    "set_vml_accuracy_mode",
    "set_vml_num_threads",
    "uninstall",
    "use_vml",
    "validate",
]

# The release of numexpr whose interface this is. pandas checks it.
__version__ = "2.14.2"

use_vml = False
ncores = detect_number_of_cores()
nthreads = heed_environment()

refuse_internals()


def __getattr__(name: str) -> NoReturn:
    raise AttributeError(out_of_scope(name) or f"module {__name__!r} has no attribute {name!r}")
