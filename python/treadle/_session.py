"""A model made ready to run."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
import numpy.typing as npt

from treadle import _native
from treadle._native import Error
from treadle._options import Options, native_options


@dataclass(frozen=True)
class TensorInfo:
    """What the model declares about one input or output."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int | str | None, ...] | None
    """A free axis is its name, or None if it has none. The whole is None if the rank is free."""
    scale: float | None
    """Of a quantised tensor."""
    zero_point: int | None
    """Of a quantised tensor."""


class Session:
    """Runs one model. Any number of threads may call it at once."""

    def __init__(
        self,
        model: str | os.PathLike[str] | bytes | bytearray | memoryview,
        **options: Unpack[Options],
    ) -> None:
        """Loads a model from a path, or from the contents of a model file.

        Args:
            model: A file must not be changed in place while the session lives; bytes are copied.
            backends: Any of "opencl", "cpu" and "reference"; each node goes to the first that
                supports it. By default treadle chooses among the GPUs and the CPU.
            threads: CPU threads. By default, the cores that this process may use.
            loop_timeout: The limit, in seconds, on each loop that depends on data. By default 60.
        """
        self._native = _load(model, native_options(options))

    @property
    def inputs(self) -> list[TensorInfo]:
        """The model's inputs, in its order."""
        return _describe(self._native.inputs())

    @property
    def outputs(self) -> list[TensorInfo]:
        """The model's outputs, in its order."""
        return _describe(self._native.outputs())

    def run(self, inputs: Mapping[str, npt.ArrayLike]) -> dict[str, npt.NDArray[Any]]:
        """Computes the outputs, in the model's order. Other Python threads run meanwhile."""
        _require_names(inputs, "arrays")
        return self._native.run({name: self._dense(name, value) for name, value in inputs.items()})

    def prepare(self, shapes: Mapping[str, Sequence[int]]) -> None:
        """Compiles for these input shapes now, and not at their first run."""
        _require_names(shapes, "shapes")
        try:
            self._native.prepare(dict(shapes))
        except TypeError:
            raise Error(f"each shape must be a sequence of integers, but got {shapes!r}") from None

    def reset_state(self) -> None:
        """Gives the variables that the model keeps from run to run their first values again."""
        self._native.reset_state()

    def plan(self) -> dict[str, Any]:
        """Where and how each node runs, for the last shapes used, or else the declared ones."""
        plan: dict[str, Any] = json.loads(self._native.plan_json())
        return plan

    def _dense(self, name: str, value: npt.ArrayLike) -> npt.NDArray[Any]:
        """The value as an aligned, row-major array in native byte order; copied only if need be."""
        try:
            array = np.asarray(value)
        except (TypeError, ValueError, RuntimeError) as error:
            raise Error(f"input '{name}' is not an array: {error}") from error
        if array.dtype.kind not in "biuf" or array.itemsize > 8:
            expected = next((info.dtype for info in self.inputs if info.name == name), "numeric")
            raise Error(f"input '{name}' must be {expected}, not {array.dtype}")
        if array.flags.c_contiguous and array.flags.aligned and array.dtype.isnative:
            return array
        return array.astype(array.dtype.newbyteorder("="), order="C")


def _load(model: object, options: _native.Options) -> _native.Session:
    if isinstance(model, str | os.PathLike):
        path = os.fsencode(model)
        if b"\0" in path:
            raise Error(f"the path {model!r} has a null character")
        return _native.Session.from_path(path, options)
    if isinstance(model, bytes | bytearray | memoryview):
        return _native.Session.from_memory(np.ascontiguousarray(memoryview(model)), options)
    raise Error(f"the model must be a path or bytes, not {type(model).__name__}")


def _describe(rows: Sequence[tuple[str, str, Any, Any, Any]]) -> list[TensorInfo]:
    return [TensorInfo(name, np.dtype(dtype), *rest) for name, dtype, *rest in rows]


def _require_names(argument: object, values: str) -> None:
    if not isinstance(argument, Mapping) or not all(isinstance(key, str) for key in argument):
        raise Error(f"expected a dict from input names to {values}")
