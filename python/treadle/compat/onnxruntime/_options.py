"""ONNX Runtime's settings. Code that sets them must run, though few of them apply to treadle."""

import enum
import logging
from dataclasses import dataclass, field, fields

from treadle.compat._errors import ArgumentError
from treadle.compat.onnxruntime._termination import Termination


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
    """`intra_op_num_threads` is treadle's `threads`. A session reports the others if set."""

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
    _free_dimensions: dict[str, int] = field(default_factory=dict, init=False, repr=False)

    def add_session_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        return _entry(self._entries, key)

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        """Fixes the size of the inputs' free axes of that name."""
        self._free_dimensions[name] = size


@dataclass(slots=True)
class RunOptions:
    """`terminate` ends the runs that were given these. A session reports the others if set."""

    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    only_execute_path_to_fetches: bool = False
    _entries: dict[str, str] = field(default_factory=dict, init=False, repr=False)
    _termination: Termination = field(
        default_factory=Termination, init=False, repr=False, compare=False
    )

    @property
    def terminate(self) -> bool:
        return self._termination.is_set

    @terminate.setter
    def terminate(self, is_set: bool) -> None:
        self._termination.set(is_set)

    def add_run_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_run_config_entry(self, key: str) -> str:
        return _entry(self._entries, key)


def disable_telemetry_events() -> None:
    """Changes nothing, as treadle has no telemetry."""


def set_default_logger_severity(severity: int) -> None:
    """From 3 on, treadle's warnings are left out."""
    logging.getLogger("treadle").setLevel(logging.ERROR if severity >= 3 else logging.NOTSET)


def unused_session_options(options: SessionOptions) -> list[str]:
    """The names of all that is set in `options` and has no effect."""
    return [
        *(name for name in changed_fields(options) if name != "intra_op_num_threads"),
        *(f"the configuration entry '{key}'" for key in options._entries),
    ]


def unused_run_options(options: RunOptions) -> list[str]:
    return [
        *(f"RunOptions.{name}" for name in changed_fields(options)),
        *(f"the run's configuration entry '{key}'" for key in options._entries),
    ]


def changed_fields(options: SessionOptions | RunOptions) -> list[str]:
    """The names of the public fields that do not have their default values."""
    public = [entry for entry in fields(options) if entry.init]
    return [entry.name for entry in public if getattr(options, entry.name) != entry.default]


def _entry(entries: dict[str, str], key: str) -> str:
    if key not in entries:
        raise ArgumentError(f"there is no configuration entry '{key}'")
    return entries[key]
