"""OrtValue: here always an array in host memory."""

import ctypes
import math
from collections.abc import Sequence
from typing import Any, Self, TypeAlias

import numpy as np
import numpy.typing as npt

from treadle._arrays import Array
from treadle.compat.onnxruntime._errors import InvalidArgument

ElementType: TypeAlias = npt.DTypeLike | int

# NumPy's names for the numbers of ONNX's TensorProto.DataType.
_DTYPES = {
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
_ELEMENT_TYPES = {name: number for number, name in _DTYPES.items()}
_TYPE_NAMES = {"float32": "float", "float64": "double"}


class OrtValue:
    """A tensor, which shares the memory of the array that it was made from."""

    def __init__(self, array: Array) -> None:
        self._array = array

    @classmethod
    def ortvalue_from_numpy(
        cls, numpy_obj: Array, /, device_type: str = "cpu", device_id: int = 0
    ) -> Self:
        require_host(device_type)
        return cls(np.require(numpy_obj, _dtype(numpy_obj.dtype), "C"))

    @classmethod
    def ortvalue_from_shape_and_type(
        cls,
        shape: Sequence[int],
        element_type: ElementType,
        device_type: str = "cpu",
        device_id: int = 0,
    ) -> Self:
        return cls.ortvalue_from_numpy(np.zeros(shape, _dtype(element_type)), device_type)

    def numpy(self) -> Array:
        return self._array

    def __array__(self, dtype: npt.DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self._array, dtype) if copy else np.asarray(self._array, dtype)

    def shape(self) -> list[int]:
        return list(self._array.shape)

    def data_type(self) -> str:
        return type_name(self._array.dtype)

    def element_type(self) -> int:
        return _ELEMENT_TYPES[self._array.dtype.name]

    def data_ptr(self) -> int:
        return self._array.ctypes.data

    def tensor_size_in_bytes(self) -> int:
        return self._array.nbytes

    def device_name(self) -> str:
        return "cpu"

    def is_tensor(self) -> bool:
        return True

    def has_value(self) -> bool:
        return True

    def update_inplace(self, data: "Array | OrtValue") -> None:
        """Copies `data`, which must have this tensor's type and shape."""
        source, target = np.asarray(data), self._array
        if (source.dtype, source.shape) != (target.dtype, target.shape):
            raise InvalidArgument(
                f"the tensor is {target.dtype} {list(target.shape)}, and cannot hold "
                f"{source.dtype} {list(source.shape)}"
            )
        target[...] = source


def type_name(dtype: np.dtype[Any]) -> str:
    return f"tensor({_TYPE_NAMES.get(dtype.name, dtype.name)})"


def require_host(device_type: str) -> None:
    if device_type.lower() != "cpu":
        raise InvalidArgument(f"tensors can only be on 'cpu', not on '{device_type}'")


def value_at(address: int, element_type: ElementType, shape: Sequence[int]) -> OrtValue:
    """Over memory that the caller owns, and keeps for as long as it is bound."""
    dtype = _dtype(element_type)
    size = math.prod(shape) * dtype.itemsize
    if min(shape, default=0) < 0 or (size > 0 and not address):
        raise InvalidArgument(f"there is no tensor of shape {list(shape)} at address {address}")
    memory = (ctypes.c_byte * size).from_address(address)
    return OrtValue(np.frombuffer(memoryview(memory), dtype).reshape(shape))


def _dtype(element_type: ElementType) -> np.dtype[Any]:
    if isinstance(element_type, int):
        name = _DTYPES.get(element_type)
    else:
        name = np.dtype(element_type).name
    if name not in _ELEMENT_TYPES:
        raise InvalidArgument(f"tensors of the type {element_type!r} are not supported")
    return np.dtype(name)
