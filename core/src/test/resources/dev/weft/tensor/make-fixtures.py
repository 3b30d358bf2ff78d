"""Writes this folder's fixtures with NumPy and onnx. Every array holds 0, 1, 2, ... in row-major order."""
import io
import zipfile

import numpy as np
from onnx import helper, numpy_helper

TYPES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float32 float64".split()


def counting(dtype, *shape):
    return np.arange(np.prod(shape, dtype=int)).astype(dtype).reshape(shape)


def npy(array, version):
    out = io.BytesIO()
    np.lib.format.write_array(out, array, version)
    return out.getvalue()


files = {}
for name in TYPES:
    array = counting(name, 2, 3, 4)
    for order in "CF":
        for label, endian in (("little", "<"), ("big", ">")):
            converted = array.astype(array.dtype.newbyteorder(endian), order=order)
            files[f"{name}-{order}-{label}.npy"] = npy(converted, (1, 0))
    files[f"{name}-raw.pb"] = numpy_helper.from_array(array, "x").SerializeToString()
    code = helper.np_dtype_to_tensor_dtype(array.dtype)
    files[f"{name}-typed.pb"] = helper.make_tensor("x", code, array.shape, array.ravel().tolist()).SerializeToString()
for major in (2, 3):
    files[f"float32-version{major}.npy"] = npy(counting("float32", 2, 3, 4), (major, 0))
files["float16.npy"] = npy(counting("float16", 2), (1, 0))
files["structured.npy"] = npy(np.zeros(2, "i4,f4"), (1, 0))
files["float16.pb"] = numpy_helper.from_array(counting("float16", 2), "half").SerializeToString()
for name, save in (("stored.npz", np.savez), ("deflated.npz", np.savez_compressed)):
    out = io.BytesIO()
    save(out, z=counting("int64", 5), scalar=counting("float64"), empty=counting("float32", 0, 3))
    files[name] = out.getvalue()

with zipfile.ZipFile("fixtures.zip", "w") as archive:
    for name, content in files.items():
        archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
