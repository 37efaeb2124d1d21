"""ONNX Runtime's interface: `import treadle.compat.onnxruntime as onnxruntime`."""

from treadle.compat.onnxruntime import capi
from treadle.compat.onnxruntime._binding import IOBinding
from treadle.compat.onnxruntime._options import (
    ExecutionMode,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
    disable_telemetry_events,
    set_default_logger_severity,
)
from treadle.compat.onnxruntime._providers import get_available_providers, get_device
from treadle.compat.onnxruntime._session import InferenceSession, ModelMetadata, NodeArg
from treadle.compat.onnxruntime._values import OrtValue

__all__ = [
    "ExecutionMode",
    "GraphOptimizationLevel",
    "IOBinding",
    "InferenceSession",
    "ModelMetadata",
    "NodeArg",
    "OrtValue",
    "RunOptions",
    "SessionOptions",
    "capi",
    "disable_telemetry_events",
    "get_available_providers",
    "get_device",
    "set_default_logger_severity",
]

# Packages check this before they use a feature. It is the release that the tests compare with.
__version__ = "1.32.0"
