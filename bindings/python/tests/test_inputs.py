"""The kinds of object that can be an input or an output."""

import array
import ctypes
import enum
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from support import BFLOAT16, Array, assert_same

import numfuse as nf


class Tensor:
    """Offers DLPack and nothing else."""

    def __init__(self, values: Array) -> None:
        self.values = values

    def __dlpack__(self, **options: Any) -> Any:
        return self.values.__dlpack__(**options)


class BrainTensor(Tensor):
    """Exports `uint16` values as `bfloat16`, which NumPy cannot do itself."""

    def __init__(self, values: Array, capsule_name: bytes, dtype_offset: int) -> None:
        super().__init__(values)
        self.capsule_name, self.dtype_offset = capsule_name, dtype_offset

    def __dlpack__(self, **options: Any) -> Any:
        capsule = super().__dlpack__(**options if b"versioned" in self.capsule_name else {})
        prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        address = prototype(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, self.capsule_name)
        ctypes.c_uint8.from_address(address + self.dtype_offset).value = 4
        return capsule


@pytest.mark.parametrize(
    ("alias", "canonical"),
    [(np.longlong, np.int64), (np.ulonglong, np.uint64), (np.intc, np.int32), (np.long, np.int64)],
)
def test_results_have_the_canonical_integer_type(alias: Any, canonical: Any) -> None:
    a = np.arange(3, dtype=alias)
    assert nf.evaluate("a + a", a=a).dtype.type is canonical
    assert type(nf.evaluate("max(a)", a=a)) is canonical
    assert type(nf.evaluate("a + a", a=alias(1))) is canonical


def test_only_exact_python_numbers_are_weak() -> None:
    class Level(enum.IntEnum):
        HIGH = 2

    a = np.ones(2, np.float32)
    for b in (2.0, 2, True, np.float64(2), np.array(2.0), np.True_, Level.HIGH, [2.0], (1, 2)):
        assert_same(nf.evaluate("a*b", a=a, b=b), a * b)


def test_large_python_integers() -> None:
    assert nf.evaluate("x - y", x=-(2**200), y=-(2**200) - 5) == 5
    assert_same(
        nf.evaluate("a + x", a=np.array([1], np.uint64), x=2**63), np.array([2**63 + 1], np.uint64)
    )
    assert_same(nf.evaluate("a + x", a=np.zeros(1), x=10**30), np.array([1e30]))


@pytest.mark.parametrize(
    ("dtype", "x"), [("u1", 256), ("u1", -1), ("i8", 2**63), ("u8", 2**64), ("f8", 10**400)]
)
def test_an_integer_too_large_for_its_place_overflows(dtype: str, x: int) -> None:
    with pytest.raises(OverflowError):
        nf.evaluate("a + x", a=np.ones(2, dtype), x=x)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (b"\x01\x02", np.array([1, 2], np.uint8)),
        (bytearray(b"\x01\x02"), np.array([1, 2], np.uint8)),
        (array.array("q", [1, 2]), np.array([1, 2], np.int64)),
        (array.array("l", [1, 2]), np.array([1, 2], np.int64)),
        (memoryview(array.array("f", [2, 0, 1]))[::-2], np.array([1, 2], np.float32)),
        ((ctypes.c_int16.__ctype_be__ * 2)(1, 2), np.array([1, 2], np.int16)),
        (Tensor(np.array([[1, 2], [3, 4]], np.float16).T), np.array([[1, 3], [2, 4]], np.float16)),
        ([[1, 2.5]], np.array([[1, 2.5]], np.float64)),
        (range(3), np.array([0, 1, 2], np.int64)),
        ([], np.array([], np.float64)),
    ],
)
def test_buffers_tensors_and_sequences(value: object, expected: Array) -> None:
    assert_same(nf.evaluate("a + a", a=value), expected + expected)


@pytest.mark.parametrize("capsule", [(b"dltensor", 20), (b"dltensor_versioned", 52)])
def test_bfloat16_through_dlpack(capsule: tuple[bytes, int]) -> None:
    a = np.array([1.5, -3], BFLOAT16)
    assert_same(nf.evaluate("a*a", a=BrainTensor(a.view(np.uint16), *capsule)), a * a)


@pytest.mark.parametrize("wrap", [memoryview, Tensor, lambda a: a.view(np.recarray)])
def test_foreign_objects_are_read_and_written_in_place(wrap: Any) -> None:
    a = np.arange(4.0)
    out = wrap(a)
    assert nf.evaluate("a + 1", a=wrap(a), out=out) is out
    assert_same(a, np.arange(1.0, 5))
    # A copy of this input would take 8 TiB.
    assert nf.evaluate("a[-1] + 1", a=wrap(np.broadcast_to(a[0], 2**40))) == 2


def test_memory_maps(tmp_path: Path) -> None:
    mapped = np.memmap(tmp_path / "values", np.float32, "w+", shape=(3,))
    assert nf.evaluate("a + 1", a=mapped, out=mapped) is mapped
    assert_same(nf.evaluate("a*2", a=mapped), np.array([2, 2, 2], np.float32))


class Quantity(np.ndarray[Any, Any]):
    unit = "m"


class Labelled:
    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        return np.ones(2)

    def __array_ufunc__(self, *arguments: Any, **options: Any) -> Any:
        return NotImplemented


@pytest.mark.filterwarnings("ignore:Warning. converting a masked element")
@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (np.ma.array([1.0, 2.0], mask=[False, True]), "mask"),
        (np.ma.masked, "mask"),
        (np.ones(2).view(Quantity), "units"),
        (np.ones((2, 2)).view(np.matrix), "matrix operations"),
        (Labelled(), "own arithmetic"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_what_would_lose_its_meaning_is_refused(value: object, reason: str) -> None:
    if not isinstance(value, np.ma.MaskedArray):
        with pytest.raises(nf.errors.TypeError, match=f"'a'.*{reason}"):
            nf.evaluate("a*a", a=value)
    with pytest.raises(nf.errors.TypeError, match=f"'a' holds.*{reason}"):
        nf.evaluate("a*a", a=[(value,)])
    with pytest.raises(nf.errors.TypeError, match=f"'out'.*{reason}"):
        nf.evaluate("a*a", a=1.0, out=value)


@pytest.mark.parametrize(
    "value",
    [
        np.str_("a"),
        np.zeros(2, "M8[s]"),
        np.zeros(2, "i4,i4"),
        np.zeros(2, "V2"),
        np.array(["a"], "T"),
    ],
    ids=repr,
)
def test_unsupported_dtypes_are_named(value: object) -> None:
    with pytest.raises(nf.errors.TypeError, match="'a' has the dtype"):
        nf.evaluate("a + 1", a=value)


def test_a_ragged_list_is_refused() -> None:
    with pytest.raises(nf.errors.ValueError, match="'a', of type list"):
        nf.evaluate("a + 1", a=[[1], [2, 3]])


def test_several_outputs() -> None:
    a, out = np.arange(3.0), (np.empty(3), np.empty(3, np.float32))
    first, second = nf.evaluate("a + 1, a*2", a=a, out=out)
    assert (first is out[0], second is out[1]) == (True, True)
    assert_same(out, (a + 1, np.array([0, 2, 4], np.float32)))
    assert nf.evaluate("a", a=a, out=out[:1]) is out[0]
    assert_same(nf.evaluate("a + 1,", a=a), (a + 1,))


def test_large_small_and_scalar_results_together() -> None:
    a = np.arange(100_000.0)
    assert_same(nf.evaluate("a + 1, a[:2], max(a)", a=a), (a + 1, a[:2], a.max()))


def test_an_output_with_no_dimensions_stays_an_array() -> None:
    out = np.empty(())
    assert nf.evaluate("sum(a)", a=[1, 2], out=out) is out
    assert out == 3


@pytest.mark.parametrize(
    ("out", "error"),
    [
        (np.broadcast_to(0.0, 2), ValueError),
        (b"12", ValueError),
        (np.empty(3), ValueError),
        ((), ValueError),
        ((np.empty(2), np.empty(2)), ValueError),
        (np.empty(2, int), TypeError),
        ([0.0, 0.0], TypeError),
        ((None,), TypeError),
        (np.float64(0), ValueError),
    ],
)
def test_unusable_outputs_are_refused(out: object, error: type[Exception]) -> None:
    with pytest.raises(error) as caught:
        nf.evaluate("a + 1", a=np.ones(2), out=out)
    assert isinstance(caught.value, nf.Error)


def test_casting() -> None:
    a, kernel = np.array([1.5, 300.0]), nf.compile("a + 1", casting="safe")
    with pytest.raises(TypeError):
        kernel(a, out=np.empty(2, np.float32))
    assert_same(
        kernel(a, out=np.empty(2, "f4"), casting="same_kind"), np.array([2.5, 301], np.float32)
    )
    assert_same(
        nf.evaluate("a + 1", out=np.empty(2, "i2"), casting="unsafe"), np.array([2, 301], np.int16)
    )
    with pytest.raises(TypeError):
        nf.evaluate("a + 1", a=np.array([1, 2], np.int64), out=np.empty(2, np.int8))
