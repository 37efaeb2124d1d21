"""IOBinding: the inputs and outputs of runs, given ahead of them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from treadle._arrays import Array
from treadle.compat.onnxruntime._errors import InvalidArgument
from treadle.compat.onnxruntime._options import RunOptions
from treadle.compat.onnxruntime._values import ElementType, OrtValue, require_host, value_at

if TYPE_CHECKING:
    from treadle.compat.onnxruntime._session import InferenceSession


class IOBinding:
    """A run reads each input's memory as it then is, and writes to each output's, if it has any."""

    def __init__(self, session: "InferenceSession") -> None:
        self._input_names = [info.name for info in session.get_inputs()]
        self._output_names = [info.name for info in session.get_outputs()]
        self._inputs: dict[str, OrtValue] = {}
        self._outputs: dict[str, OrtValue | None] = {}  # None: each run makes a new tensor.
        self._results: list[OrtValue] = []

    def bind_cpu_input(self, name: str, arr_on_cpu: Array) -> None:
        self.bind_ortvalue_input(name, OrtValue.ortvalue_from_numpy(arr_on_cpu))

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: ElementType,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        require_host(device_type)
        self.bind_ortvalue_input(name, value_at(buffer_ptr, element_type, shape))

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        _require_among(name, self._input_names, "input")
        self._inputs[name] = ortvalue

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: ElementType | None = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        require_host(device_type)
        _require_among(name, self._output_names, "output")
        if buffer_ptr is None:
            self._outputs[name] = None
        elif element_type is None or shape is None:
            raise InvalidArgument(f"the memory for '{name}' needs an element_type and a shape")
        else:
            self._outputs[name] = value_at(buffer_ptr, element_type, shape)

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        _require_among(name, self._output_names, "output")
        self._outputs[name] = ortvalue

    def get_outputs(self) -> list[OrtValue]:
        """Those of the last run, in the order in which they were bound."""
        return list(self._results)

    def copy_outputs_to_cpu(self) -> list[Array]:
        return [value.numpy().copy() for value in self._results]

    def clear_binding_inputs(self) -> None:
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        self._outputs.clear()
        self._results = []

    def synchronize_inputs(self) -> None:
        """Returns at once, since host memory is always up to date."""

    def synchronize_outputs(self) -> None:
        """Returns at once, since a run ends only when its outputs are written."""

    def _run(self, session: "InferenceSession", options: RunOptions | None) -> None:
        if not self._outputs:
            raise InvalidArgument("no output is bound")
        results = session.run_with_ort_values(list(self._outputs), self._inputs, options)
        self._results = []
        for result, bound in zip(results, self._outputs.values(), strict=True):
            if bound is not None:
                bound.update_inplace(result)
            self._results.append(bound or result)


def _require_among(name: str, names: list[str], kind: str) -> None:
    if name not in names:
        raise InvalidArgument(f"there is no {kind} '{name}'; there are {names}")
