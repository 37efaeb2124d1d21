"""Run neural networks on OpenCL GPUs and on the CPU."""

from treadle import _native, plugins
from treadle._devices import Device, devices
from treadle._execution import Execution
from treadle._native import DeviceTensor, Error
from treadle._session import Session, TensorInfo

__all__ = [
    "Device",
    "DeviceTensor",
    "Error",
    "Execution",
    "Session",
    "TensorInfo",
    "__version__",
    "devices",
    "plugins",
]

__version__: str = _native.version()
