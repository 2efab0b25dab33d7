"""The benchmark against NumPy, numexpr, Numba and JAX. `compare.py` runs it."""
