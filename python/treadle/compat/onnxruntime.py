"""ONNX Runtime's interface: `import treadle.compat.onnxruntime as onnxruntime`."""

import enum
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias, Unpack

import numpy as np

from treadle import Session, TensorInfo, devices
from treadle._arrays import Array, require_names
from treadle._onnx_file import Message, model_message
from treadle._options import Options
from treadle._source import ModelArgument, find_source
from treadle.compat._errors import ArgumentError

__all__ = [
    "ExecutionMode",
    "GraphOptimizationLevel",
    "InferenceSession",
    "ModelMetadata",
    "NodeArg",
    "RunOptions",
    "SessionOptions",
    "disable_telemetry_events",
    "get_available_providers",
    "get_device",
    "set_default_logger_severity",
]

# Packages check this before they use a feature. It is the release that the tests compare with.
__version__ = "1.32.0"

_CPU, _OPENCL = "CPUExecutionProvider", "OpenCLExecutionProvider"
_TYPE_NAMES = {"float32": "float", "float64": "double"}
_NO_VERSION = 2**63 - 1

_Providers: TypeAlias = Sequence[str | tuple[str, Mapping[str, Any]]]


class GraphOptimizationLevel(enum.IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(enum.IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


@dataclass(slots=True)
class SessionOptions:
    """`intra_op_num_threads` is treadle's `threads`. The others steer parts that treadle lacks."""

    intra_op_num_threads: int = 0
    inter_op_num_threads: int = 0
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    use_deterministic_compute: bool = False
    use_per_session_threads: bool = True
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    enable_profiling: bool = False
    profile_file_prefix: str = "onnxruntime_profile_"
    optimized_model_filepath: str = ""
    _entries: dict[str, str] = field(default_factory=dict, init=False, repr=False)

    def add_session_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        if key not in self._entries:
            raise ArgumentError(f"there is no configuration entry '{key}'")
        return self._entries[key]

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        """Changes nothing, as treadle always compiles for the sizes that it is given."""


@dataclass(slots=True)
class RunOptions:
    """Only the settings of ONNX Runtime's log, which change nothing."""

    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""


@dataclass(frozen=True)
class NodeArg:
    name: str
    type: str
    shape: list[int | str | None]


@dataclass(frozen=True)
class ModelMetadata:
    producer_name: str
    graph_name: str
    graph_description: str
    domain: str
    description: str
    version: int
    custom_metadata_map: dict[str, str]


class InferenceSession:
    """Runs one model. Further keywords are the options of treadle.Session."""

    def __init__(
        self,
        path_or_bytes: ModelArgument,
        sess_options: SessionOptions | None = None,
        providers: _Providers | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
        disabled_optimizers: Sequence[str] | None = None,
        **options: Unpack[Options],
    ) -> None:
        self._session_options = sess_options or SessionOptions()
        self._options = options
        _warn_of_files_not_written(self._session_options)
        source = find_source(path_or_bytes)
        self._session = Session._open(source, self._keywords(providers))
        self._metadata = _read_metadata(model_message(source.contents()))
        self._input_types = {info.name: info.dtype for info in self._session.inputs}

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[Array]:
        """The outputs of these names, or all of them."""
        require_names(input_feed, "arrays")
        if missing := [name for name in self._input_types if name not in input_feed]:
            raise ArgumentError(f"the inputs {missing} are missing from {list(input_feed)}")
        feed = {name: self._typed(name, value) for name, value in input_feed.items()}
        outputs = self._session.run(feed)
        if unknown := [name for name in output_names or () if name not in outputs]:
            raise ArgumentError(f"there is no output '{unknown[0]}'; there are {list(outputs)}")
        return [outputs[name] for name in output_names or outputs]

    def get_inputs(self) -> list[NodeArg]:
        return [_node_arg(info) for info in self._session.inputs]

    def get_outputs(self) -> list[NodeArg]:
        return [_node_arg(info) for info in self._session.outputs]

    def get_modelmeta(self) -> ModelMetadata:
        return self._metadata

    def get_session_options(self) -> SessionOptions:
        return self._session_options

    def get_providers(self) -> list[str]:
        backends = self._session._options.get("backends")
        if not backends:
            return get_available_providers()
        uses_opencl = any(name.startswith(("opencl", "GpuAcc")) for name in backends)
        return [_OPENCL, _CPU] if uses_opencl else [_CPU]

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {name: {} for name in self.get_providers()}

    def set_providers(
        self,
        providers: _Providers | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
    ) -> None:
        self._session = Session._open(self._session._source, self._keywords(providers))

    def _keywords(self, providers: _Providers | None) -> Options:
        threads = max(self._session_options.intra_op_num_threads, 0)
        return {"backends": _backends(providers), "threads": threads, **self._options}

    def _typed(self, name: str, value: Any) -> Any:
        """Nested lists have no type of their own, so they take the input's."""
        if not isinstance(value, list) or name not in self._input_types:
            return value
        try:
            return np.array(value, self._input_types[name])
        except (TypeError, ValueError, OverflowError) as error:
            raise ArgumentError(f"input '{name}' is not an array of its type: {error}") from error


def get_available_providers() -> list[str]:
    return [_OPENCL, _CPU] if get_device() == "GPU" else [_CPU]


def get_device() -> str:
    return "GPU" if any(device.kind != "cpu" for device in devices()) else "CPU"


def disable_telemetry_events() -> None:
    """Changes nothing, as treadle has no telemetry."""


def set_default_logger_severity(severity: int) -> None:
    """From 3 on, treadle's warnings are left out."""
    logging.getLogger("treadle").setLevel(logging.ERROR if severity >= 3 else logging.NOTSET)


def _backends(providers: _Providers | None) -> list[str] | None:
    """Whoever asks for any accelerator gets treadle's choice among those that are here."""
    names = [entry if isinstance(entry, str) else entry[0] for entry in providers or ()]
    if not all(name.endswith("ExecutionProvider") for name in names):
        raise ArgumentError(f"expected providers such as {[_OPENCL, _CPU]}, not {providers!r}")
    return ["cpu"] if set(names) == {_CPU} else None


def _warn_of_files_not_written(options: SessionOptions) -> None:
    logger = logging.getLogger("treadle")
    if options.enable_profiling:
        logger.warning("enable_profiling is ignored; use 'treadle bench --profile'")
    if options.optimized_model_filepath:
        logger.warning("optimized_model_filepath is ignored; treadle has a cache of its own")


def _node_arg(info: TensorInfo) -> NodeArg:
    element = _TYPE_NAMES.get(info.dtype.name, info.dtype.name)
    return NodeArg(info.name, f"tensor({element})", list(info.shape or ()))


def _read_metadata(model: Message) -> ModelMetadata:
    *_, graph = Message(memoryview(b"")), *model.messages(7)  # Another format has none.
    return ModelMetadata(
        producer_name=model.text(2),
        graph_name=graph.text(2),
        graph_description=graph.text(10),
        domain=model.text(4),
        description=model.text(6),
        version=model.integer(5, _NO_VERSION),
        custom_metadata_map=model.dictionary(14),
    )
