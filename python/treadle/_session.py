"""A model made ready to run."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, Unpack

import numpy as np

from treadle import _native
from treadle._arrays import Array, Inputs, dense_inputs
from treadle._execution import Execution
from treadle._model import Model, ModelArgument, load_model
from treadle._names import list_of_names, require_names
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

    def __init__(self, model: ModelArgument, **options: Unpack[Options]) -> None:
        """Loads a model from a path, from "hf://owner/name/file", or from a file's contents.

        The environment variable TREADLE_OPTIONS sets the options that are left out or None.

        Args:
            model: It is read now, so the file or the bytes may be changed afterwards.
            backends: Any of "opencl", "cpu" and "reference". By default, the GPUs and the CPU,
                and the CPU answers until the GPUs are ready. `prepare` and `plan` wait for them.
            placement: "order" gives each node to the first backend that supports it, and is the
                default if `backends` is given. "cost" finds the cheapest whole plan.
            preference: What "cost" minimises: "latency", "throughput" or "low_power".
            fast_math: Allows faster methods that are less exact.
            fp16: Stores float tensors in half precision where the backend gains by it.
            threads: CPU threads. By default, the cores that this process may use, less any
                little ones that would only hold the others up.
            tuning: How long to measure alternatives: "none", "quick" or "full".
            cache: Whether to keep compiled kernels and measurements. By default it does.
            cache_dir: Where to keep them; by default in the user's cache folder.
            cache_file: One file to keep them in instead.
            loop_timeout: The limit, in seconds, on each loop without a fixed trip count.
            deadline: The limit, in seconds, on each run.
            backend_options: For each backend, the names and values of its own options.
            memory_limit: In bytes, for the tensors of a run. By default, the machine's memory.
            seed: For random numbers to which the model gives none. By default they never repeat.
            backend_libraries: Files with further backends. Their code runs in this process.
        """
        self.__setstate__((load_model(model), options))

    @classmethod
    def _open(cls, model: Model, options: Options) -> Self:
        session = cls.__new__(cls)
        session.__setstate__((model, options))
        return session

    def __getstate__(self) -> tuple[Model, Options]:
        """A copy compiles for its own machine, and its variables start afresh."""
        return self._model, self._options

    def __setstate__(self, state: tuple[Model, Options]) -> None:
        self._model, self._options = state
        self._native = _native.Session(self._model.native, native_options(self._options))

    @property
    def inputs(self) -> list[TensorInfo]:
        """The model's inputs, in its order."""
        return _describe(self._native.inputs())

    @property
    def outputs(self) -> list[TensorInfo]:
        """The model's outputs, in its order."""
        return _describe(self._native.outputs())

    def run(self, inputs: Inputs) -> dict[str, Array]:
        """Computes the outputs, in the model's order. Other Python threads run meanwhile."""
        return self._native.run(dense_inputs(self._native, inputs))

    def execution(self) -> Execution:
        """For runs on bound memory, and for runs that can be cancelled."""
        return Execution(self._native)

    def observe(
        self, inputs: Inputs, observer: Callable[[str, Array], object], names: Iterable[str] = ()
    ) -> dict[str, Array]:
        """Like `run`, and calls `observer` with each intermediate tensor of these names, or all."""
        if not callable(observer):
            raise Error(f"the observer must be a function of a name and an array, not {observer!r}")
        feed = dense_inputs(self._native, inputs)
        outputs, seen = self._native.observe(feed, list_of_names(names))
        for name, array in seen.items():
            observer(name, array)
        return outputs

    def prepare(self, shapes: Mapping[str, Sequence[int]]) -> None:
        """Compiles for these input shapes now, and not at their first run."""
        require_names(shapes, "shapes")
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


def _describe(rows: Sequence[tuple[str, str, Any, Any, Any]]) -> list[TensorInfo]:
    return [TensorInfo(name, np.dtype(dtype), *rest) for name, dtype, *rest in rows]
