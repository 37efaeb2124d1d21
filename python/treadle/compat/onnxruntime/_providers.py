"""ONNX Runtime's execution providers, and the backends that they stand for."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from treadle import devices
from treadle._options import Options
from treadle.compat._errors import ArgumentError
from treadle.compat._unused import report_unused

Providers: TypeAlias = Sequence[str | tuple[str, Mapping[str, Any]]]
ProviderOptions: TypeAlias = Sequence[Mapping[str, Any]]

_CPU, _OPENCL = "CPUExecutionProvider", "OpenCLExecutionProvider"


def get_available_providers() -> list[str]:
    return [_OPENCL, _CPU] if get_device() == "GPU" else [_CPU]


def get_device() -> str:
    has_gpu = any(device.kind != "cpu" and not device.why_left_out for device in devices())
    return "GPU" if has_gpu else "CPU"


def options_for(providers: Providers | None, provider_options: ProviderOptions | None) -> Options:
    """Any accelerator stands for the GPUs that are here, or for those that `device_id` names."""
    entries = _paired(providers or (), provider_options or ())
    accelerators = [name for name, _ in entries if name != _CPU]
    device_ids = []
    for name, options in entries:
        if name != _CPU and str(options.get("device_id")).isdecimal():
            device_ids.append(int(options.pop("device_id")))
        report_unused((f"'{key}' of {name}" for key in options), "treadle has no such option")

    if device_ids:
        return _options_for_devices(device_ids)
    if accelerators and get_device() == "CPU":
        report_unused(accelerators, "there is no OpenCL GPU")
    return {"backends": ["cpu"]} if entries and not accelerators else {}


def providers_for(backends: Sequence[str] | None) -> dict[str, dict[str, str]]:
    """The providers that stand for these backends, each with its options."""
    if not backends:
        return {name: {} for name in get_available_providers()}
    opencl = [name for name in backends if name.startswith(("opencl", "GpuAcc"))]
    if not opencl:
        return {_CPU: {}}
    device = opencl[0].partition(":")[2]
    return {_OPENCL: {"device_id": device} if device.isdecimal() else {}, _CPU: {}}


def _paired(providers: Providers, options: ProviderOptions) -> list[tuple[str, dict[str, Any]]]:
    """Each provider's name, with a copy of its options from either argument."""
    entries = [(entry, {}) if isinstance(entry, str) else entry for entry in providers]
    if not all(name.endswith("ExecutionProvider") for name, _ in entries):
        raise ArgumentError(f"expected providers such as {[_OPENCL, _CPU]}, not {providers!r}")
    if options and len(options) != len(entries):
        raise ArgumentError(f"there are {len(entries)} providers, but options for {len(options)}")
    extras = options or [{}] * len(entries)
    return [(name, {**own, **extra}) for (name, own), extra in zip(entries, extras, strict=True)]


def _options_for_devices(device_ids: Sequence[int]) -> Options:
    """As in ONNX Runtime, the CPU stands in for a device that is not there."""
    present = {device.id for device in devices()}
    absent = [number for number in device_ids if f"opencl:{number}" not in present]
    report_unused((f"device_id {number}" for number in absent), "there is no such OpenCL device")
    chosen = [f"opencl:{number}" for number in device_ids if number not in absent]
    return {"backends": [*chosen, "cpu"]}
