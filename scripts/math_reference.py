"""Writes tests/data/math_reference.txt: mpmath's values, which check the tests' own reference.

A line holds a function, its operands, and then `high low exponent` for `(high + low) * 2^exponent`.

    python scripts/math_reference.py
"""

from __future__ import annotations

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mpmath import mp

mp.prec = 1400

OUTPUT = Path(__file__).parent.parent / "tests/data/math_reference.txt"

SMALL = [5e-324, -3e-17, 0.3, -0.51, 1 - 2**-53]
MODERATE = [*SMALL, 2.99, -3.01, 26.6]
EXPONENTS = [*MODERATE, 709.7, -744.0]
LARGE = [1 + 2**-52, 1.41, 1.42, 3e9, 1.7e308]
POSITIVE = [5e-324, 0.3, 1 - 2**-53, *LARGE]
ANGLES = [*SMALL, math.pi, -4.0, 45.553093477052, 1e22, 5.319372648326541e255, 1.7e308]
PAIRS = [(0.3, 0.7), (-2.0, 1.9), (1e-300, -3.0), (-1e300, -1e-300), (-40.0, 1e-20)]
POWERS = [(1 + 2**-52, 3e18), (1.41, -2150.5), (-0.7, 3.0), (-7.0, 22.0), (5e-324, 0.3)]

UNARY: dict[str, tuple[Callable[[Any], Any], list[float]]] = {
    "exp": (mp.exp, EXPONENTS),
    "exp2": (lambda x: 2**x, EXPONENTS),
    "expm1": (mp.expm1, EXPONENTS),
    "log": (mp.log, POSITIVE),
    "log2": (lambda x: mp.log(x, 2), POSITIVE),
    "log10": (mp.log10, POSITIVE),
    "log1p": (mp.log1p, SMALL + LARGE),
    "sin": (mp.sin, ANGLES),
    "cos": (mp.cos, ANGLES),
    "tan": (mp.tan, ANGLES),
    "arcsin": (mp.asin, [*SMALL, -1.0]),
    "arccos": (mp.acos, [*SMALL, -1.0]),
    "arctan": (mp.atan, SMALL + LARGE),
    "sinh": (mp.sinh, EXPONENTS),
    "cosh": (mp.cosh, EXPONENTS),
    "tanh": (mp.tanh, MODERATE),
    "arcsinh": (mp.asinh, SMALL + LARGE),
    "arccosh": (mp.acosh, LARGE),
    "arctanh": (mp.atanh, SMALL),
    "cbrt": (lambda x: mp.sign(x) * mp.cbrt(abs(x)), SMALL + LARGE),
    "erf": (mp.erf, MODERATE),
    "erfc": (mp.erfc, [*MODERATE, 3.0, 5.0]),
    "expit": (mp.sigmoid, EXPONENTS),
}
BINARY: dict[str, tuple[Callable[[Any, Any], Any], list[tuple[float, float]]]] = {
    "power": (mp.power, POWERS),
    "arctan2": (mp.atan2, PAIRS),
    "hypot": (mp.hypot, PAIRS),
    "logaddexp": (lambda x, y: max(x, y) + mp.log1p(mp.exp(-abs(x - y))), PAIRS),
}


def line(name: str, function: Callable[..., Any], *operands: float) -> str:
    fraction, exponent = mp.frexp(function(*map(mp.mpf, operands)))
    high = float(fraction)
    return " ".join(map(str, [name, *operands, high, float(fraction - high), exponent])) + "\n"


def main() -> None:
    lines = [line(name, f, x) for name, (f, operands) in UNARY.items() for x in operands]
    lines += [line(name, f, x, y) for name, (f, pairs) in BINARY.items() for x, y in pairs]
    OUTPUT.write_text("".join(lines))


if __name__ == "__main__":
    main()
