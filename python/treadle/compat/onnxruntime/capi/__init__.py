"""The modules from which programs import ONNX Runtime's exceptions."""

from treadle.compat.onnxruntime.capi import onnxruntime_pybind11_state

__all__ = ["onnxruntime_pybind11_state"]
