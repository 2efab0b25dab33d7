"""`grad` of every real element-wise function, against JAX and against finite differences."""

import pickle
import re
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from support import assert_same, run_python

import numfuse as nf

ANYWHERE, POSITIVE, UNIT, PAST_ONE = (-3, 3), (0.1, 5), (-0.95, 0.95), (1.1, 5)

# For each function, the range of each of its real operands.
RANGES: dict[str, list[tuple[float, float]]] = {
    name: ranges
    for names, ranges in [
        ("negative positive abs fabs square cbrt deg2rad rad2deg real imag conj", [ANYWHERE]),
        ("sign floor ceil trunc rint round angle", [ANYWHERE]),
        ("exp exp2 expm1 sin cos arctan sinh cosh tanh arcsinh erf erfc expit", [ANYWHERE]),
        ("sqrt log log2 log10 log1p", [POSITIVE]),
        ("tan arcsin arccos arctanh", [UNIT]),
        ("arccosh", [PAST_ONE]),
        ("add subtract multiply minimum maximum fmin fmax", [ANYWHERE, ANYWHERE]),
        ("copysign arctan2 hypot logaddexp nextafter", [ANYWHERE, ANYWHERE]),
        ("divide floor_divide remainder fmod", [(-9, 9), PAST_ONE]),
        ("power", [POSITIVE, ANYWHERE]),
        ("fma clip", [ANYWHERE] * 3),
    ]
    for name in names.split()
}
CASES = {f"{name}({', '.join('xyz'[: len(it)])})": it for name, it in RANGES.items()} | {
    "where(x > y, x*x, sin(y))": [ANYWHERE, ANYWHERE],
    "ldexp(x, 5) + ldexp(x, -2)": [ANYWHERE],
    "frexp(x)[0]": [ANYWHERE],
    "remainder(x, -y) + fmod(x, -y)*2": [(-9, 9), PAST_ONE],
    "x**3 + x**-1 + abs(x)**0.5 + 2**x + x**2": [ANYWHERE],
    "cast(x*x, float64)": [ANYWHERE],
    # JAX's derivative of tanh cancels for large arguments.
    "exp(-x*y) / (1 + tanh(z*x)**2)": [ANYWHERE, ANYWHERE, UNIT],
}

# It runs in a process of its own, since JAX's threads would make later tests' `fork` unsafe.
WITH_JAX = """
    import pickle
    import jax, jax.numpy as jnp, jax.scipy.special as special

    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_disable_most_optimizations", True)
    names = vars(jnp) | {name: getattr(special, name) for name in ("erf", "erfc", "expit")}
    names |= {"fma": lambda x, y, z: x*y + z, "cast": jnp.astype}
    # JAX has no rule for nextafter.
    names |= {"nextafter": lambda x, y: x}

    def gradients(cases):
        def of(text):
            return jax.grad(lambda variables: eval(text, names | variables).sum())
        return {text: of(text)(variables) for text, variables in cases.items()}

    with open(PATH, "rb") as file:
        results = jax.device_get(jax.jit(gradients)(pickle.load(file)))
    with open(PATH, "wb") as file:
        pickle.dump(results, file)
"""


def points(text: str) -> dict[str, Any]:
    random = np.random.default_rng(4)
    return {name: random.uniform(*it, 67) for name, it in zip("xyz", CASES[text], strict=False)}


@pytest.fixture(scope="module")
def from_jax(tmp_path_factory: pytest.TempPathFactory) -> Any:
    path = tmp_path_factory.mktemp("jax") / "cases.pickle"
    path.write_bytes(pickle.dumps({text: points(text) for text in CASES}))
    run_python(WITH_JAX.replace("PATH", repr(str(path))))
    return pickle.loads(path.read_bytes())


@pytest.mark.parametrize("text", CASES)
def test_against_jax(text: str, from_jax: Any) -> None:
    variables = points(text)
    narrow = {name: np.float32(value) for name, value in variables.items()}
    for name, expected in from_jax[text].items():
        kernel = nf.compile(f"grad({text}, {name})")
        np.testing.assert_allclose(kernel(**variables), expected, 1e-13, 1e-15, strict=True)
        rounded = expected.astype(nf.evaluate(text, narrow).dtype)
        np.testing.assert_allclose(kernel(**narrow), rounded, 2e-5, 1e-6, strict=True)


@pytest.mark.parametrize("text", CASES)
def test_against_finite_differences(text: str) -> None:
    variables, step = points(text), 1e-6
    for name, value in variables.items():
        above, below = (nf.evaluate(text, variables, **{name: value + it}) for it in (step, -step))
        slope = nf.evaluate(f"grad({text}, {name})", variables)
        np.testing.assert_allclose(slope, (above - below) / (2 * step), 1e-6, 1e-7)


def test_every_function_with_a_real_result_is_covered() -> None:
    manual = (Path(__file__).parents[3] / "docs" / "language.md").read_text()
    calls = re.findall(r"^\| `(\w+)\((.*?)\)`", manual.partition("## Function reference")[2], re.M)
    functions = {name for name, parameters in calls if "axis" not in parameters}
    others = r"grad|complex|signbit|is.*|(logical|bitwise)_.*|invert|.*_shift|.*equal|less|greater"
    covered = {name for text in CASES for name in re.findall(r"(\w+)\(", text)}
    assert len(functions) > 50
    assert {name for name in functions - covered if not re.fullmatch(others, name)} == set()


def test_ldexp_and_frexp_where_the_power_of_two_is_out_of_range() -> None:
    x = np.array([1.0, 3.0])
    scaled = nf.evaluate("grad(ldexp(x*s, n), x)", x=x, s=2.0**-1000, n=np.array([1500, 2000]))
    assert_same(scaled, np.array([2.0**500, 2.0**1000]))
    mantissa = nf.evaluate("grad(frexp(x*s)[0], x)", x=x, s=2.0**-1060)
    assert_same(mantissa, np.array([0.5, 0.25]))


def test_where_takes_no_nan_from_the_other_branch() -> None:
    slope = nf.evaluate("grad(where(x > 0, sqrt(x), 3*x), x)", x=np.array([-1.0, 0.0, 4.0]))
    assert_same(slope, np.array([3, 3, 0.25]))
