"""TFLite's delegates, which here only carry options."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from treadle import devices
from treadle._options import Options
from treadle.compat._errors import ArgumentError
from treadle.compat._unused import report_unused

# The options of Arm NN's delegate that treadle has too, and their names there.
_SWITCHES = {"enable-fast-math": "fast_math", "reduce-fp32-to-fp16": "fp16"}
_BACKEND_OPTIONS = {
    "number-of-threads": ("CpuAcc", "NumberOfThreads"),
    "gpu-tuning-level": ("GpuAcc", "TuningLevel"),
    "gpu-tuning-file": ("GpuAcc", "TuningFile"),
    "cached-network-filepath": ("GpuAcc", "CachedNetworkFilePath"),
    "save-cached-network": ("GpuAcc", "SaveCachedNetwork"),
}
_TRUTH = {"1": True, "true": True, "0": False, "false": False}


@dataclass(frozen=True)
class Delegate:
    """What `load_delegate` returns."""

    _keywords: Options


def load_delegate(
    library: str | os.PathLike[str], options: Mapping[str, object] | None = None
) -> Delegate:
    """Loads nothing, since treadle finds the GPU itself. Arm NN's options carry over."""
    if "edgetpu" in os.fspath(library):
        raise ArgumentError("treadle cannot use an Edge TPU; leave its delegate out")
    report_unused([f"the library '{os.fspath(library)}'"], "treadle runs the model without it")

    keywords: Any = {}
    backend_options: dict[str, dict[str, object]] = {}
    unknown = []
    for name, value in (options or {}).items():
        if name == "backends":
            keywords["backends"] = _available_backends(str(value))
        elif name in _SWITCHES:
            keywords[_SWITCHES[name]] = _switch(name, value)
        elif name in _BACKEND_OPTIONS:
            backend, option = _BACKEND_OPTIONS[name]
            backend_options.setdefault(backend, {})[option] = value
        else:
            unknown.append(f"'{name}'")
    report_unused(unknown, "treadle has no such delegate option")

    if "CachedNetworkFilePath" in backend_options.get("GpuAcc", {}):
        backend_options["GpuAcc"].setdefault("SaveCachedNetwork", False)  # Arm NN's default.
    keywords["backend_options"] = backend_options or None
    return Delegate(keywords)


def _switch(name: str, value: object) -> bool:
    if (text := str(value).strip().lower()) not in _TRUTH:
        raise ArgumentError(f"the delegate option '{name}' must be true or false, not {value!r}")
    return _TRUTH[text]


def _available_backends(listed: str) -> list[str]:
    """As in Arm NN, the list holds preferences: it is an error only if all of them are absent."""
    names = [name.strip() for name in listed.split(",") if name.strip()]
    available = [name for name in names if _is_available(name)]
    if not available:
        raise ArgumentError(f"this machine has none of the backends {names}; add CpuAcc")
    absent = (f"the backend '{name}'" for name in names if name not in available)
    report_unused(absent, "not on this machine")
    return available


def _is_available(name: str) -> bool:
    if name in ("CpuAcc", "CpuRef", "cpu", "reference"):
        return True
    backend, _, choice = name.partition(":")
    if backend not in ("GpuAcc", "opencl"):
        return False
    opencl = [device for device in devices() if device.backend == "opencl"]
    if choice.isdecimal():
        return any(device.id == name for device in opencl)
    # A device that is named by a word, as in "opencl:mali", is for the library to find.
    return any(not device.why_left_out for device in opencl)
