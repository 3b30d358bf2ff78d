"""Writes this folder's fixtures with NumPy and onnx. Most arrays hold 0, 1, 2, ... in row-major order."""
import io
import zipfile

import numpy as np
from onnx import TensorProto, helper, numpy_helper

TYPES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float32 float64 float16".split()
NARROW = "bfloat16 float8e4m3fn float8e4m3fnuz float8e5m2 float8e5m2fnuz float4e2m1 int4 uint4 int2 uint2".split()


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
files["structured.npy"] = npy(np.zeros(2, "i4,f4"), (1, 0))
words = np.array([["", "a"], ["naïve", "😀"], ["b c", "d"]])
files["string-C-little.npy"] = npy(words, (1, 0))
files["string-F-big.npy"] = npy(words.astype(words.dtype.newbyteorder(">"), order="F"), (1, 0))
files["string-bytes.npy"] = npy(np.char.encode(words, "utf-8"), (1, 0))
files["string.pb"] = numpy_helper.from_array(words.astype(object)).SerializeToString()
for name in NARROW:
    code = getattr(TensorProto, name.upper())
    array = np.array([1, 0, 0, 1, 1, 1, -2 if name.startswith("int") else 2]).astype(helper.tensor_dtype_to_np_dtype(code))
    files[f"{name}-raw.pb"] = numpy_helper.from_array(array).SerializeToString()
    files[f"{name}-typed.pb"] = helper.make_tensor("x", code, array.shape, array.tolist()).SerializeToString()
for name, save in (("stored.npz", np.savez), ("deflated.npz", np.savez_compressed)):
    out = io.BytesIO()
    save(out, z=counting("int64", 5), scalar=counting("float64"), empty=counting("float32", 0, 3))
    files[name] = out.getvalue()

with zipfile.ZipFile("fixtures.zip", "w") as archive:
    for name, content in files.items():
        archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
