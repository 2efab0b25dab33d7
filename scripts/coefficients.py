"""Derives the constants of the math functions and writes src/lanes/math/coefficients.rs.

Each polynomial is a weighted minimax fit by the Remez exchange. Its coefficients are rounded to
the target type one at a time, lowest first, and the rest are fitted again to absorb each rounding.
Only mpmath's arithmetic is used, so the output is the same everywhere.

    python scripts/coefficients.py
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

from mpmath import mp

mp.prec = 240

Real = Any
Curve = Callable[[Real], Real]

OUTPUT = Path(__file__).parent.parent / "src/lanes/math/coefficients.rs"
SINGLE, DOUBLE = 24, 53
POINTS_PER_TERM = 30


@dataclass(frozen=True)
class Fit:
    """`terms` coefficients of `bits` bits that minimise `weight * |polynomial - target|`."""

    bits: int
    terms: int
    interval: tuple[Real, Real]
    target: Curve
    weight: Curve


def rounded(value: Real, bits: int, rounding: str = "n") -> Real:
    return mp.fadd(value, 0, prec=bits, rounding=rounding)


def horner(coefficients: Sequence[Real], x: Real) -> Real:
    total = mp.zero
    for coefficient in reversed(coefficients):
        total = total * x + coefficient
    return total


def alternating_peaks(errors: list[Real], level: Real, count: int) -> list[int]:
    """The places of `count` errors that alternate in sign and reach `level`, with the largest."""

    def size(place: int) -> Real:
        return abs(errors[place])

    large = (place for place in range(len(errors)) if size(place) >= level * (1 - 1e-12))
    runs = groupby(large, key=lambda place: errors[place] > 0)
    peaks = [max(run, key=size) for _, run in runs]
    while len(peaks) > count:
        peaks.pop(0 if size(peaks[0]) < size(peaks[-1]) else -1)
    return peaks


def remez(grid: list[Real], targets: list[Real], weights: list[Real], terms: int) -> list[Real]:
    places = [(2 * node + 1) * len(grid) // (2 * terms + 2) for node in range(terms + 1)]
    for _ in range(60):
        rows = [
            [grid[place] ** power for power in range(terms)] + [(-1) ** node / weights[place]]
            for node, place in enumerate(places)
        ]
        *coefficients, level = mp.lu_solve(rows, [targets[place] for place in places])
        errors = [
            w * (horner(coefficients, x) - t)
            for x, t, w in zip(grid, targets, weights, strict=False)
        ]
        if max(map(abs, errors)) <= 1.01 * abs(level):
            return list(coefficients)
        places = alternating_peaks(errors, abs(level), terms + 1)
    raise ArithmeticError("the exchange did not converge")


def solve(fit: Fit) -> tuple[list[Real], Real]:
    """The rounded coefficients, lowest first, and their greatest weighted error."""
    low, high = map(mp.mpf, fit.interval)
    count = POINTS_PER_TERM * (fit.terms + 1)
    angles = ((place + mp.mpf(0.5)) / count for place in range(count))
    grid = [(low + high - (high - low) * mp.cospi(angle)) / 2 for angle in angles]
    targets, weights = [fit.target(x) for x in grid], [abs(fit.weight(x)) for x in grid]
    coefficients = []
    for terms in range(fit.terms, 0, -1):
        lowest = rounded(remez(grid, targets, weights, terms)[0], fit.bits)
        coefficients.append(lowest)
        targets = [(t - lowest) / x for x, t in zip(grid, targets, strict=False)]
        weights = [w * abs(x) for x, w in zip(grid, weights, strict=False)]
    return coefficients, max(abs(t) * w for t, w in zip(targets, weights, strict=False))


def binade(value: Real) -> Real:
    """The power of two above `value`: dividing an error by it counts the error in ULP."""
    return mp.ldexp(1, mp.frexp(value)[1])


def both(
    terms: tuple[int, int], interval: tuple[Real, Real], target: Curve, weight: Curve
) -> list[Fit]:
    return [
        Fit(bits, n, interval, target, weight)
        for bits, n in zip((SINGLE, DOUBLE), terms, strict=False)
    ]


def odd(bits: int, terms: int, limit: Real, function: Curve, sign: int = 1) -> Fit:
    """`function(r) = r + sign * r^3 P(r^2)` for `|r| <= limit`, by relative error."""
    return Fit(
        bits,
        terms,
        (0, limit**2),
        lambda z: sign * (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        lambda z: z * mp.sqrt(z) / function(mp.sqrt(z)),
    )


def even(bits: int, terms: int, limit: Real, function: Curve) -> Fit:
    """`function(r) = 1 + r^2 P(r^2)` for `|r| <= limit`, by relative error."""
    return Fit(
        bits,
        terms,
        (0, limit**2),
        lambda z: (function(mp.sqrt(z)) - 1) / z,
        lambda z: z / function(mp.sqrt(z)),
    )


def log_series(bits: int, terms: int, skipped: int) -> Fit:
    """What follows the first `skipped` terms of `2 atanh(s)`, in `z = s^2`."""

    def target(z: Real) -> Real:
        start = sum(z**power / (2 * power + 1) for power in range(skipped))
        return 2 * (mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - start) / z**skipped

    return Fit(bits, terms, (0, LOG_RATIO**2), target, lambda z: z**skipped / 2)


def erf_exponent(bits: int, terms: int, limit: int) -> Fit:
    # Where erfc is below an ULP the exponent hardly matters, but it must not stray far.
    floor = mp.ldexp(2, -bits)
    return Fit(
        bits,
        terms,
        (0, limit),
        lambda a: -mp.log(mp.erfc(a)) / a - 1,
        lambda a: a * max(mp.erfc(a), floor) / mp.erf(a),
    )


def erfc_exponent(bits: int, terms: int, limit: float) -> Fit:
    centre, constant, slope = ERFC_SHAPE

    def target(q: Real) -> Real:
        a = centre * (1 + q) / (1 - q)
        return mp.log(mp.erfc(a) * (constant + slope * a)) + a * a

    return Fit(bits, terms, (-1, (limit - centre) / (limit + centre)), target, lambda _: mp.one)


def cube_root_guess() -> tuple[Real, Real]:
    """The offset that centres `e = 1 - a r^3` for the guess `r`, and the greatest `|e|`."""

    def from_bits(exponent: Real) -> Real:
        return mp.ldexp(1 + mp.frac(exponent), int(mp.floor(exponent)))

    def worst(offset: Real) -> Real:
        exponents = (mp.mpf(step) / 128 for step in range(3 * 128))
        return max(abs(1 - from_bits(e) * from_bits(-e / 3 - offset) ** 3) for e in exponents)

    offset = min((mp.mpf(step) / 1024 for step in range(56, 80)), key=worst)
    return offset, worst(offset) * 1.02


# Reduced arguments overshoot a little, since the quotient that picks the multiple is rounded.
HALF_LN_2 = mp.ln2 / 2 * 1.0001
QUARTER_PI = {SINGLE: mp.pi / 4 * 1.008, DOUBLE: mp.pi / 4 * 1.0001}
LOG_RATIO = (mp.sqrt(2) - 1) / (mp.sqrt(2) + 1) * 1.0001
ARCTAN_LIMIT = 0.5546875
ERFC_SHAPE = (2.0, 1.125, 1.375)
CBRT_OFFSET, CBRT_LIMIT = cube_root_guess()

POLYNOMIALS: dict[str, tuple[str, list[Fit]]] = {
    "EXP": (
        "`e^r = 1 + r P(r)`",
        both(
            (5, 11),
            (-HALF_LN_2, HALF_LN_2),
            lambda r: mp.expm1(r) / r,
            lambda r: r / binade(mp.exp(r)),
        ),
    ),
    "EXP2": (
        "`2^r = 1 + r P(r)`",
        both((5, 11), (-0.5, 0.5), lambda r: (2**r - 1) / r, lambda r: r / binade(2**r)),
    ),
    "EXPM1": (
        "`e^r = 1 + r + r^2 P(r)`",
        both(
            (5, 10),
            (-HALF_LN_2, HALF_LN_2),
            lambda r: (mp.expm1(r) - r) / r**2,
            lambda r: r**2 / mp.expm1(r),
        ),
    ),
    "SINH": (
        "`sinh r = r + r^3 P(r^2)`",
        [odd(SINGLE, 2, HALF_LN_2, mp.sinh), odd(DOUBLE, 5, HALF_LN_2, mp.sinh)],
    ),
    "COSH": (
        "`cosh r = 1 + r^2 P(r^2)`",
        [even(SINGLE, 3, HALF_LN_2, mp.cosh), even(DOUBLE, 5, HALF_LN_2, mp.cosh)],
    ),
    "TANH": (
        "`tanh r = r + r^3 P(r^2)`",
        [odd(SINGLE, 3, HALF_LN_2 / 2, mp.tanh), odd(DOUBLE, 6, HALF_LN_2 / 2, mp.tanh)],
    ),
    "LOG": (
        "`ln(1 + f) = f + f^2 P(f)`, for `f32` lanes",
        [
            Fit(
                SINGLE,
                8,
                (mp.sqrt(0.5) - 1, mp.sqrt(2) - 1),
                lambda f: (mp.log1p(f) - f) / f**2,
                lambda f: f**2 / mp.log1p(f),
            ),
        ],
    ),
    "ATANH": (
        "`2 atanh s = 2 s + s^3 P(s^2)`",
        [log_series(SINGLE, 3, 1), log_series(DOUBLE, 7, 1)],
    ),
    "ATANH_REST": (
        "`2 atanh s = 2 s + 2/3 s^3 + s^5 P(s^2)`",
        [log_series(SINGLE, 3, 2), log_series(DOUBLE, 7, 2)],
    ),
    "SIN": (
        "`sin r = r - r^3 P(r^2)`",
        [odd(bits, n, QUARTER_PI[bits], mp.sin, -1) for bits, n in ((SINGLE, 3), (DOUBLE, 6))],
    ),
    "COS": (
        "`cos r = 1 + r^2 P(r^2)`",
        [even(bits, n, QUARTER_PI[bits], mp.cos) for bits, n in ((SINGLE, 3), (DOUBLE, 7))],
    ),
    "COT": (
        "`r cot r = 1 + r^2 P(r^2)`",
        [
            even(bits, n, QUARTER_PI[bits], lambda r: r * mp.cot(r))
            for bits, n in ((SINGLE, 4), (DOUBLE, 9))
        ],
    ),
    "ARCSIN": (
        "`asin r = r + r^3 P(r^2)`",
        [odd(SINGLE, 5, 0.5, mp.asin), odd(DOUBLE, 12, 0.5, mp.asin)],
    ),
    "ARCTAN": (
        "`atan r = r + r^3 P(r^2)`",
        [odd(SINGLE, 8, 1, mp.atan), odd(DOUBLE, 13, ARCTAN_LIMIT, mp.atan)],
    ),
    "CBRT": (
        "`(1 - e)^(-2/3) = 1 + e P(e)`",
        both(
            (5, 12),
            (-CBRT_LIMIT, CBRT_LIMIT),
            lambda e: (mp.cbrt(1 - e) ** -2 - 1) / e,
            lambda e: e * mp.cbrt(1 - e) ** 2,
        ),
    ),
    "ERF": (
        "`-ln erfc a = a + a P(a)`",
        [erf_exponent(SINGLE, 9, 4), erf_exponent(DOUBLE, 24, 6)],
    ),
    "ERFC": (
        "`erfc a = e^(P(q) - a^2) / (c + d a)`, where `q = (a - k) / (a + k)`",
        [erfc_exponent(SINGLE, 11, 10.25), erfc_exponent(DOUBLE, 26, 27.5)],
    ),
}


def split(value: Real, widths: Sequence[int], rounding: str = "n") -> list[Real]:
    """Numbers of these widths whose sum is close to `value`."""
    parts: list[Real] = []
    for bits in widths:
        parts.append(rounded(value - sum(parts), bits, rounding))
    return parts


def pairs(value: Real) -> list[list[Real]]:
    return [split(value, (bits, bits)) for bits in (SINGLE, DOUBLE)]


SPLITS: dict[str, tuple[str, list[list[Real]]]] = {
    "LN_2": ("`ln 2`", pairs(mp.ln2)),
    "LOG2_E": ("`log2 e`", pairs(1 / mp.ln2)),
    "LOG10_E": ("`log10 e`", pairs(1 / mp.ln10)),
    "LOG10_2": ("`log10 2`", pairs(mp.ln2 / mp.ln10)),
    "TWO_THIRDS": ("`2/3`", pairs(mp.mpf(2) / 3)),
    "QUARTER_PI": ("`pi/4`", pairs(mp.pi / 4)),
    "COARSE_HALF_PI": (
        "`pi/2`, with a head of five bits that falls short",
        [split(mp.pi / 2, (5, bits)) for bits in (SINGLE, DOUBLE)],
    ),
    "HALF_PI": (
        "`pi/2`, in positive parts. In `f64`, the second times a count of 23 bits is exact",
        [split(mp.pi / 2, widths, "d") for widths in ((24, 24, 24), (53, 30, 53))],
    ),
}


def listed(items: list[str], indent: str) -> str:
    """The items in brackets: on one line, or three to a line."""
    if len(items) <= 3:
        return f"[{', '.join(items)}]"
    rows = (", ".join(items[start : start + 3]) for start in range(0, len(items), 3))
    return "[\n" + "".join(f"{indent}    {row},\n" for row in rows) + f"{indent}]"


def table(name: str, comment: str, kind: str, columns: list[list[Real]]) -> str:
    """A constant with a column for each float type, or with one for a single type."""
    texts = [[repr(float(number)) for number in column] for column in columns]
    if len(texts) == 1:
        return f"/// {comment}\npub const {name}: &[f64] = &{listed(texts[0], '')};\n"
    borrow = "&" if kind.startswith("&") else ""
    fields = "".join(
        f"    {field}: {borrow}{listed(text, '    ')},\n"
        for field, text in zip(("single", "double"), texts, strict=False)
    )
    return f"/// {comment}\npub const {name}: ByWidth<{kind}> = ByWidth {{\n{fields}}};\n"


def polynomial(name: str, formula: str, fits: list[Fit]) -> str:
    columns, errors = zip(*map(solve, fits), strict=False)
    sizes = " and ".join(f"2^{float(mp.log(error, 2)):.1f}" for error in errors)
    print(f"{name}: {sizes}", flush=True)
    return table(name, f"{formula}.\n/// Error: {sizes}.", "&[f64]", list(columns))


def two_over_pi() -> str:
    words = 20
    with mp.workprec(64 * words + 64):
        bits = int(mp.ldexp(2 / mp.pi, 64 * (words - 1)))
    texts = [f"0x{(bits >> 64 * place) % 2**64:016x}" for place in reversed(range(words))]
    return (
        "/// The bits of `2/pi`, after one word for its integer part.\n"
        f"pub const TWO_OVER_PI: [u64; {words}] = {listed(texts, '')};\n"
    )


def main() -> None:
    sections = [
        "//! Written by `scripts/coefficients.py`. Polynomials start from their lowest term.\n"
        "#![allow(clippy::approx_constant)]\n",
        "use super::ByWidth;\n",
        *(polynomial(name, *definition) for name, definition in POLYNOMIALS.items()),
        *(
            table(name, f"{comment}.", f"[f64; {len(columns[0])}]", columns)
            for name, (comment, columns) in SPLITS.items()
        ),
        "/// The greatest `r` of [`ARCTAN`] in `f64`.\n"
        f"pub const ARCTAN_LIMIT: f64 = {ARCTAN_LIMIT};\n",
        "/// `k`, `c` and `d` of [`ERFC`].\n"
        f"pub const ERFC_SHAPE: [f64; 3] = {list(ERFC_SHAPE)};\n",
        "/// Taken from the exponent of the guess at `a^(-1/3)`, to centre its error.\n"
        f"pub const CBRT_OFFSET: f64 = {float(CBRT_OFFSET)};\n",
        two_over_pi(),
    ]
    OUTPUT.write_text("\n".join(sections))


if __name__ == "__main__":
    main()
