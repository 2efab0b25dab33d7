"""`fuse`, which turns a function over NumPy arrays into the text of one program.

- `tracer` is the stand-in for an array, and `functions` gives it NumPy's functions.
- `trace` records what is done to the stand-ins, and writes it out.
- `purity` decides whether a trace will hold for later calls.
- `containers` finds the arrays in arguments and results.
- `fused` is the decorator, with its caches.
"""

from numfuse._tracing.fused import fuse

__all__ = ["fuse"]
