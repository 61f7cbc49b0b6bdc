"""NumPy arrays as C tensors, and back."""

import ctypes as c
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._native import MAX_RANK, Shape, Tensor

# By `wavenn_type`, which is ONNX's number.
DTYPES = {
    1: "float32",
    2: "uint8",
    3: "int8",
    4: "uint16",
    5: "int16",
    6: "int32",
    7: "int64",
    9: "bool",
    10: "float16",
    11: "float64",
    12: "uint32",
    13: "uint64",
}
# Asking a dtype for its name takes longer than a small model runs.
TYPES = {np.dtype(name): number for number, name in DTYPES.items()}


def shaped(name: str, sizes: Sequence[int]) -> Tensor:
    if len(sizes) > MAX_RANK:
        raise ValueError(f"{name!r} has {len(sizes)} axes, past the limit of {MAX_RANK}")
    return Tensor(name.encode(), shape=Shape(len(sizes), tuple(sizes)))


def to_tensor(name: str, array: NDArray[Any]) -> Tensor:
    dtype = array.dtype if array.dtype.isnative else array.dtype.newbyteorder()
    if dtype not in TYPES:
        raise TypeError(f"{name!r} has the dtype {array.dtype}, which wavenn does not take")
    dense = np.asarray(array, dtype=dtype, order="C")
    tensor = shaped(name, dense.shape)
    tensor.type = TYPES[dtype]
    tensor.data = dense.ctypes.data
    tensor.keep_alive = dense
    return tensor


def to_array(tensor: Tensor) -> NDArray[Any]:
    array = np.empty(tensor.shape.dims[: tensor.shape.rank], DTYPES[tensor.type])
    c.memmove(array.ctypes.data, tensor.data or 0, array.nbytes)
    return array
