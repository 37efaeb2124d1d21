"""One subgraph of a TFLite model as an Interpreter shows it: tensors by index, with contents."""

import contextlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from treadle import Error, Session, TensorInfo
from treadle._arrays import Array, as_array
from treadle._model import Model
from treadle._options import Options
from treadle.compat._errors import ArgumentError
from treadle.compat.tflite._tensors import tensor_details


@dataclass(frozen=True)
class _StoredTensor:
    index: int
    shape: tuple[int, ...]
    signature: tuple[int, ...]
    """The shape, with -1 for each free axis."""


class Graph:
    def __init__(self, model: Model, options: Options) -> None:
        self._model = model
        self._session = Session._open(model, options)
        inputs = _stored(model.native.stored_inputs(), self._session.inputs)
        outputs = _stored(model.native.stored_outputs(), self._session.outputs)
        self.inputs = [tensor.index for tensor in inputs]
        self.outputs = [tensor.index for tensor in outputs]
        self._stored = {tensor.index: tensor for tensor in outputs + inputs}
        infos = self._session.outputs + self._session.inputs
        self._infos = dict(zip(self.outputs + self.inputs, infos, strict=True))
        self._output_names = [info.name for info in self._session.outputs]

        self._arrays = {index: self._zeros(index) for index in self.inputs}
        self._accepted = {tensor.index: tensor.signature for tensor in inputs}
        self._is_allocated = False
        self._preserved: dict[str, int] = {}
        self._intermediates: dict[int, Array] = {}

    def details(self, index: int) -> dict[str, Any]:
        info, stored = self._infos[index], self._stored[index]
        shape = self._shape(index)
        has_free_axes = -1 in stored.signature
        signature = stored.signature if has_free_axes else shape
        scales = [] if info.scale is None else [info.scale]
        zero_points = [] if info.zero_point is None else [info.zero_point]
        return tensor_details(index, info.name, info.dtype, shape, signature, scales, zero_points)

    def preserve(self, tensors: Sequence[dict[str, Any]]) -> None:
        """Makes runs keep those that they compute. A Session knows a tensor only by its name."""
        counts = Counter(tensor["name"] for tensor in tensors)
        self._preserved = {t["name"]: t["index"] for t in tensors if counts[t["name"]] == 1}

    def array(self, index: int) -> Array:
        """The tensor's own memory."""
        if index not in self._infos:
            if index in self._intermediates:
                return self._intermediates[index]
            raise ArgumentError(
                f"tensor {index} is neither an input ({self.inputs}) nor an output "
                f"({self.outputs}); experimental_preserve_all_tensors keeps what runs compute"
            )
        if index not in self._arrays:
            self._arrays[index] = self._zeros(index, self._shape(index))
        return self._arrays[index]

    def assign(self, index: int, value: object) -> None:
        target = self.array(index)
        name = self._infos[index].name
        given = as_array(name, value)
        if (given.dtype.name, given.shape) != (target.dtype.name, target.shape):
            raise ArgumentError(
                f"tensor {index} ('{name}') must be {target.dtype} {list(target.shape)}, "
                f"not {given.dtype} {list(given.shape)}"
            )
        target[...] = given

    def resize(self, index: int, sizes: Sequence[int], strict: bool) -> None:
        if index not in self.inputs:
            raise ArgumentError(f"tensor {index} is not among the inputs, {self.inputs}")
        shape, signature = tuple(map(int, sizes)), self._stored[index].signature
        if len(shape) != len(signature) or min(shape, default=0) < 0:
            raise ArgumentError(f"input {index} needs {len(signature)} sizes, not {list(shape)}")
        if strict and not _fits(shape, signature):
            raise ArgumentError(f"only the free axes of {list(signature)} can be resized strictly")
        if shape != self._arrays[index].shape:
            self._arrays = {kept: self._arrays[kept] for kept in self.inputs}
            self._arrays[index] = self._zeros(index, shape)
            self._is_allocated = False

    def allocate(self) -> None:
        if self._is_allocated:
            return
        if not all(_fits(self._arrays[i].shape, sizes) for i, sizes in self._accepted.items()):
            self._declare_present_shapes()
        self._session.prepare({name: array.shape for name, array in self._feed().items()})
        self._is_allocated = True

    def invoke(self) -> None:
        self.allocate()
        if self._preserved:
            results = self._session.observe(self._feed(), self._keep)
        else:
            results = self._session.run(self._feed())
        self._arrays.update(self._by_index(results))

    def reset_variables(self) -> None:
        self._session.reset_state()

    def _keep(self, name: str, array: Array) -> None:
        if name in self._preserved:
            self._intermediates[self._preserved[name]] = array

    def _feed(self) -> dict[str, Array]:
        return {self._infos[index].name: self._arrays[index] for index in self.inputs}

    def _by_index(self, results: dict[str, Any]) -> dict[int, Array]:
        pairs = zip(self.outputs, self._output_names, strict=True)
        return {index: results[name] for index, name in pairs if index not in self.inputs}

    def _zeros(self, index: int, shape: Sequence[int] | None = None) -> Array:
        sizes = self._stored[index].shape if shape is None else shape
        return np.zeros(sizes, self._infos[index].dtype)

    def _shape(self, index: int) -> tuple[int, ...]:
        stored = self._stored[index].shape
        is_resized = any(self._arrays[i].shape != self._stored[i].shape for i in self.inputs)
        # Files leave out the shapes of custom operators' results.
        if index not in self._arrays and self._is_allocated and (is_resized or not stored):
            self._find_output_shapes()
        return self._arrays[index].shape if index in self._arrays else stored

    def _find_output_shapes(self) -> None:
        """By a run with variables of its own. If that fails, they wait for a real run's inputs."""
        with contextlib.suppress(Error):
            results = self._by_index(self._session.execution().run(self._feed()))
            self._arrays.update({index: np.zeros_like(array) for index, array in results.items()})

    def _declare_present_shapes(self) -> None:
        """TFLite resizes even a fixed axis, where a Session holds to what the model declares."""
        accepted, shapes = {}, {}
        for index, signature in self._accepted.items():
            pairs = zip(signature, self._arrays[index].shape, strict=True)
            accepted[index] = tuple(-1 if old == -1 else new for old, new in pairs)
            shapes[self._infos[index].name] = [None if n == -1 else n for n in accepted[index]]
        self._session = Session._open(self._model.with_input_shapes(shapes), self._session._options)
        self._accepted = accepted


def _stored(rows: list[tuple[int, list[int]]], infos: list[TensorInfo]) -> list[_StoredTensor]:
    tensors = []
    for (index, shape), info in zip(rows, infos, strict=True):
        declared = tuple(size if isinstance(size, int) else -1 for size in info.shape or ())
        tensors.append(_StoredTensor(index, tuple(shape), declared[: len(shape)]))
    return tensors


def _fits(shape: Sequence[int], signature: Sequence[int]) -> bool:
    return all(wanted in (size, -1) for size, wanted in zip(shape, signature, strict=True))
