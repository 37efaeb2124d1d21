"""treadle.compat in the place of a runtime that is not installed, with a line for each model."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import sys
from collections.abc import Callable
from importlib.machinery import PathFinder
from types import ModuleType
from typing import Any

from _treadle_exec.common import LIBRARY_FOLDER, report

# In a wheel the libraries are in treadle/_prefix/lib/.
_PACKAGE_PARENT = LIBRARY_FOLDER / ".." / ".." / ".."


@functools.lru_cache(maxsize=None)
def is_possible() -> bool:
    """Whether this interpreter can import treadle: its own, or else the one that the tool has."""
    spec = PathFinder.find_spec("treadle", [str(_PACKAGE_PARENT.resolve())])
    try:
        if "treadle" not in sys.modules and spec is not None and spec.loader is not None:
            sys.modules["treadle"] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(sys.modules["treadle"])
        importlib.import_module("treadle.compat._errors")
    except (ImportError, SyntaxError):  # Another version of Python, or no NumPy.
        sys.modules.pop("treadle", None)
        return False
    return True


@functools.lru_cache(maxsize=None)
def onnxruntime() -> ModuleType:
    module = importlib.import_module("treadle.compat.onnxruntime")
    open_as_before = module.InferenceSession._open

    def open_anywhere(session: Any, model: Any, providers: Any, options: Any) -> None:
        """A program that names only the CPU gets all of treadle's devices too."""
        names = [each if isinstance(each, str) else each[0] for each in providers or ()]
        is_cpu_only = names == ["CPUExecutionProvider"]
        open_as_before(session, model, *((None, None) if is_cpu_only else (providers, options)))

    module.InferenceSession._open = open_anywhere
    _report_each(module.InferenceSession, "path_or_bytes", lambda made: made._session)
    return module


@functools.lru_cache(maxsize=None)
def interpreter() -> ModuleType:
    module = importlib.import_module("treadle.compat.tflite")
    _report_each(module.Interpreter, "model_path", lambda made: made._main._session)
    return module


def _report_each(kind: Any, path_keyword: str, session_of: Callable[[Any], Any]) -> None:
    initialise_as_before = kind.__init__

    @functools.wraps(initialise_as_before)
    def initialise(self: Any, *positional: Any, **keywords: Any) -> None:
        initialise_as_before(self, *positional, **keywords)
        model = positional[0] if positional else keywords.get(path_keyword)
        report(model, _outcome(session_of(self)))

    kind.__init__ = initialise


def _outcome(session: Any) -> str:
    count = sum(session._model.native.operator_counts().values())
    devices = " and ".join(_device_names(session))
    return f"{count} of {count} nodes on {devices}, through treadle.compat"


def _device_names(session: Any) -> list[str]:
    """Those that the session may use. Its plan would tell more, but only by compiling now."""
    devices = [each for each in sys.modules["treadle"].devices() if not each.why_left_out]
    devices.sort(key=lambda each: each.kind == "cpu")
    backends = sys.modules["treadle._options"].native_options(session._options).backends
    if not backends:
        backends = [each.id for each in devices if each.kind != "cpu" or each.id == "cpu"]
    opencl = [each for each in devices if each.backend == "opencl"]
    names = {each.id: each.name for each in opencl}
    if opencl:
        names["opencl"] = opencl[0].name
    return [names.get(backend, backend) for backend in backends]
