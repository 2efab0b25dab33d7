"""Has NumPy write the files in this folder and in examples/data. Needs numpy and ml_dtypes."""

import os
import pickle
from pathlib import Path

import ml_dtypes
import numpy as np

os.chdir(Path(__file__).parent)
table = np.arange(1, 7).reshape(2, 3)

codes = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"]
dtypes = [np.dtype(code) for code in codes] + [np.dtype(ml_dtypes.bfloat16)]
np.savez("dtypes.npz", allow_pickle=False, **{dtype.name: table.astype(dtype) for dtype in dtypes})

for major in (1, 2, 3):
    with Path(f"version{major}.npy").open("wb") as file:
        np.lib.format.write_array(file, table.astype("f4"), version=(major, 0))
np.save("fortran.npy", np.asfortranarray(table.astype("f4")))
np.save("big_endian.npy", table.astype(">f4"))
np.save("bfloat16.npy", table.astype(ml_dtypes.bfloat16))
np.save("void.npy", table.astype(ml_dtypes.bfloat16).view("V2"))
np.save("zero_d.npy", np.int16(-7))
np.save("empty.npy", np.zeros((0, 3)))

objects = np.array([{}, None])
members = {"a": table.astype("f4"), "b": table[0].astype(">i2"), "pi": 3, "notes": objects}
np.savez("stored.npz", allow_pickle=True, **members)
np.savez_compressed("compressed.npz", allow_pickle=True, **members)

np.save("objects.npy", objects)
np.save("structured.npy", np.zeros(2, [("x", "f4"), ("é", "i2")]))
np.save("complex.npy", np.zeros(2, np.clongdouble))
np.save("strings.npy", np.array(["one", "two"]))
np.save("dates.npy", np.zeros(2, "M8[10s]"))
Path("pickle.npy").write_bytes(pickle.dumps([1, 2]))

os.chdir("../../../examples/data")
np.save("a.npy", np.arange(1, 13, dtype="f4").reshape(3, 4) / 2)
np.save("b.npy", np.array([1, -2, 3, 0], "i1"))
