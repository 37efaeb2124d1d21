"""The Interpreter and its signature runners."""

import enum
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Unpack

from treadle._arrays import Array, as_array
from treadle._model import ModelArgument, load_model
from treadle._options import Options
from treadle.compat._errors import ArgumentError
from treadle.compat._unused import merge_options, report_unused
from treadle.compat.tflite._delegate import Delegate
from treadle.compat.tflite._graph import Graph
from treadle.compat.tflite._tensors import list_tensors


class OpResolverType(enum.Enum):
    AUTO = 0
    BUILTIN = 1
    BUILTIN_REF = 2
    BUILTIN_WITHOUT_DEFAULT_DELEGATES = 3


class _Signature(NamedTuple):
    subgraph: int
    inputs: dict[str, int]
    outputs: dict[str, int]


class SignatureRunner:
    """Runs one signature on arrays by name. `Interpreter.get_signature_runner` makes one."""

    def __init__(self, graph: Graph, signature: _Signature) -> None:
        self._graph = graph
        self._inputs, self._outputs = signature.inputs, signature.outputs

    def __call__(self, **inputs: object) -> dict[str, Array]:
        if inputs.keys() != self._inputs.keys():
            raise ArgumentError(f"the inputs are {list(self._inputs)}, not {list(inputs)}")
        for name, value in inputs.items():
            array = as_array(name, value)
            self._graph.resize(self._inputs[name], array.shape, strict=False)
            self._graph.assign(self._inputs[name], array)
        self._graph.invoke()
        return {name: self._graph.array(index).copy() for name, index in self._outputs.items()}

    def get_input_details(self) -> dict[str, dict[str, Any]]:
        return {name: self._graph.details(index) for name, index in self._inputs.items()}

    def get_output_details(self) -> dict[str, dict[str, Any]]:
        return {name: self._graph.details(index) for name, index in self._outputs.items()}


class Interpreter:
    """Runs one model, for one thread. Further keywords are the options of treadle.Session."""

    def __init__(
        self,
        model_path: ModelArgument | None = None,
        model_content: ModelArgument | None = None,
        experimental_delegates: Sequence[Delegate] | None = None,
        num_threads: int | None = None,
        experimental_op_resolver_type: OpResolverType = OpResolverType.AUTO,
        experimental_preserve_all_tensors: bool = False,
        experimental_disable_delegate_clustering: bool = False,
        experimental_default_delegate_latest_features: bool = False,
        experimental_compress_quantization_zero_points: bool = False,
        experimental_disable_delegate_node_fusion: bool = False,
        experimental_force_delegate_node_profiling: bool = False,
        **options: Unpack[Options],
    ) -> None:
        if (model_path is None) == (model_content is None):
            raise ArgumentError("give either model_path or model_content")
        unused = {
            "disable_delegate_clustering": experimental_disable_delegate_clustering,
            "default_delegate_latest_features": experimental_default_delegate_latest_features,
            "compress_quantization_zero_points": experimental_compress_quantization_zero_points,
            "disable_delegate_node_fusion": experimental_disable_delegate_node_fusion,
            "force_delegate_node_profiling": experimental_force_delegate_node_profiling,
        }
        names = (f"experimental_{name}" for name, is_set in unused.items() if is_set)
        report_unused(names, "treadle has no such setting")
        is_reference = experimental_op_resolver_type == OpResolverType.BUILTIN_REF
        delegates = enumerate(experimental_delegates or ())
        self._options = merge_options(
            {
                "num_threads": {"threads": None if num_threads == -1 else num_threads},
                "experimental_op_resolver_type": {"backends": ["reference"]}
                if is_reference
                else {},
                **{f"the options of delegate {n}": each._keywords for n, each in delegates},
                "the keywords": options,
            }
        )

        self._model = load_model(model_content if model_path is None else model_path)
        if self._model.native.format() != "TFLite":
            raise ArgumentError("the model is not a TFLite file; treadle.Session runs the others")
        self._main = Graph(self._model, self._options)
        if experimental_preserve_all_tensors:
            self._main.preserve(list_tensors(self._model, 0))
        self._graphs = {0: self._main}
        signatures = self._model.native.signatures().items()
        self._signatures = {key: _Signature(*fields) for key, fields in signatures}

    def allocate_tensors(self) -> None:
        """Compiles for the inputs' present shapes."""
        self._main.allocate()

    def get_input_details(self) -> list[dict[str, Any]]:
        return [self._main.details(index) for index in self._main.inputs]

    def get_output_details(self) -> list[dict[str, Any]]:
        return [self._main.details(index) for index in self._main.outputs]

    def get_tensor_details(self, subgraph_index: int = 0) -> list[dict[str, Any]]:
        """Of every tensor. All but the inputs and outputs have the shapes that the file stores."""
        stored = {each["index"]: each for each in list_tensors(self._model, subgraph_index)}
        if graph := self._graphs.get(subgraph_index):
            stored |= {index: graph.details(index) for index in graph.inputs + graph.outputs}
        return list(stored.values())

    def resize_tensor_input(
        self, input_index: int, tensor_size: Sequence[int], strict: bool = False
    ) -> None:
        """If `strict`, only the axes that the model leaves free may change."""
        self._main.resize(input_index, tensor_size, strict)

    def set_tensor(self, tensor_index: int, value: object) -> None:
        """Copies the value, which must have the tensor's type and shape."""
        self._main.assign(tensor_index, value)

    def get_tensor(self, tensor_index: int) -> Array:
        """A copy of an input, an output, or an intermediate tensor that was preserved."""
        return self._main.array(tensor_index).copy()

    def tensor(self, tensor_index: int) -> Callable[[], Array]:
        """A function that gives an input's or an output's own memory, without a copy."""
        return lambda: self._main.array(tensor_index)

    def invoke(self) -> None:
        self._main.invoke()

    def reset_all_variables(self) -> None:
        for graph in self._graphs.values():
            graph.reset_variables()

    def get_signature_list(self) -> dict[str, dict[str, list[str]]]:
        return {
            key: {"inputs": sorted(signature.inputs), "outputs": sorted(signature.outputs)}
            for key, signature in self._signatures.items()
        }

    def get_signature_runner(self, signature_key: str | None = None) -> SignatureRunner:
        """The key may be left out if the model has exactly one signature."""
        keys = list(self._signatures)
        key = keys[0] if signature_key is None and len(keys) == 1 else signature_key
        if key is None or key not in keys:
            raise ArgumentError(f"the signature must be one of {keys}, not {signature_key!r}")
        signature = self._signatures[key]
        if signature.subgraph not in self._graphs:
            model = self._model.subgraph(signature.subgraph)
            if "VAR_HANDLE" in model.native.operator_counts():
                raise ArgumentError(f"'{key}' cannot share variables with the first signature")
            self._graphs[signature.subgraph] = Graph(model, self._options)
        return SignatureRunner(self._graphs[signature.subgraph], signature)
