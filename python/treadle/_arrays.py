"""Turning what the caller gives into arrays that the extension can read."""

import contextlib
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from treadle import _native
from treadle._names import require_names
from treadle._native import DeviceTensor, Error

Array: TypeAlias = npt.NDArray[Any]
Inputs: TypeAlias = Mapping[str, object]


def is_dense(array: Array) -> bool:
    """Whether it is aligned, row-major and in native byte order."""
    return array.flags.c_contiguous and array.flags.aligned and array.dtype.isnative


def is_numeric(array: Array) -> bool:
    return array.dtype.kind in "biuf" and array.itemsize <= 8


def dense_inputs(session: _native.Session, inputs: Inputs) -> dict[str, Array | DeviceTensor]:
    """Each array is copied only if need be."""
    require_names(inputs, "arrays")
    return {
        name: value if isinstance(value, DeviceTensor) else _dense(session, name, value)
        for name, value in inputs.items()
    }


def shared_array(value: Any) -> Array | None:
    """An array over the value's own memory, if it offers that by DLPack or the buffer protocol."""
    if isinstance(value, np.ndarray):
        return value
    # Each fails in its own way: for another device's memory, or a type that NumPy lacks.
    with contextlib.suppress(BufferError, RuntimeError, TypeError, ValueError):
        return (
            np.from_dlpack(value) if hasattr(value, "__dlpack__") else np.asarray(memoryview(value))
        )
    return None


def as_array(name: str, value: object) -> Array:
    shared = shared_array(value)
    try:
        return np.asarray(value) if shared is None else shared
    except (TypeError, ValueError, RuntimeError) as error:
        raise Error(f"input '{name}' is not an array: {error}") from error


def _dense(session: _native.Session, name: str, value: object) -> Array:
    array = as_array(name, value)
    if not is_numeric(array):
        expected = next((info[1] for info in session.inputs() if info[0] == name), "numeric")
        raise Error(f"input '{name}' must be {expected}, not {array.dtype}")
    # NumPy takes any byte but 0 as true, and Pillow's bitmaps hold 255. The kernels need 0 or 1.
    if array.dtype.kind == "b" and array.view(np.uint8).max(initial=0) > 1:
        return array.view(np.uint8).astype(np.bool_, order="C")
    return array if is_dense(array) else array.astype(array.dtype.newbyteorder("="), order="C")
