"""ONNX Runtime's execution providers, and the backends that they stand for."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from treadle import devices
from treadle.compat._errors import ArgumentError

Providers: TypeAlias = Sequence[str | tuple[str, Mapping[str, Any]]]

_CPU, _OPENCL = "CPUExecutionProvider", "OpenCLExecutionProvider"


def get_available_providers() -> list[str]:
    return [_OPENCL, _CPU] if get_device() == "GPU" else [_CPU]


def get_device() -> str:
    return "GPU" if any(device.kind != "cpu" for device in devices()) else "CPU"


def backends_for(providers: Providers | None) -> list[str] | None:
    """Whoever asks for any accelerator gets treadle's choice among those that are here."""
    names = [entry if isinstance(entry, str) else entry[0] for entry in providers or ()]
    if not all(name.endswith("ExecutionProvider") for name in names):
        raise ArgumentError(f"expected providers such as {[_OPENCL, _CPU]}, not {providers!r}")
    return ["cpu"] if set(names) == {_CPU} else None


def providers_for(backends: Sequence[str] | None) -> list[str]:
    if not backends:
        return get_available_providers()
    uses_opencl = any(name.startswith(("opencl", "GpuAcc")) for name in backends)
    return [_OPENCL, _CPU] if uses_opencl else [_CPU]
