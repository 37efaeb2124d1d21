"""ONNX Runtime has the same names in both modules, and programs import either."""

from treadle.compat.onnxruntime.capi.onnxruntime_pybind11_state import *  # noqa: F403
