"""Adds treadle's delegate to each Interpreter of the real LiteRT or TFLite."""

from __future__ import annotations

import functools
import inspect
from pathlib import Path
from types import ModuleType
from typing import Any

from _treadle_exec.common import LIBRARY_FOLDER, last_report, report, report_none, thread_option

_LIBRARY = LIBRARY_FOLDER / "libtreadle_delegate.so"


def adapt(module: ModuleType) -> None:
    initialise_as_before = module.Interpreter.__init__
    signature = inspect.signature(initialise_as_before)

    @functools.wraps(initialise_as_before)
    def initialise(*positional: Any, **keywords: Any) -> None:
        arguments = dict(signature.bind(*positional, **keywords).arguments)
        model = arguments.get("model_path")
        try:
            delegates = _delegates(module, arguments)
            initialise_as_before(**{**arguments, "experimental_delegates": delegates})
        except (OSError, RuntimeError, ValueError) as error:
            reason = str(error)
        else:
            report(model, last_report(_LIBRARY, "treadle_litert_report"))
            return
        initialise_as_before(**arguments)  # If the model is at fault, this raises as usual.
        report_none(model, reason)

    module.Interpreter.__init__ = initialise


def _delegates(module: ModuleType, arguments: dict[str, Any]) -> list[Any]:
    """The program's own come first, and treadle gets the nodes that they leave."""
    if arguments.get("experimental_preserve_all_tensors"):
        raise ValueError("the program reads intermediate tensors, which a delegate does not keep")
    own = list(arguments.get("experimental_delegates") or ())
    if any(map(_is_ours, own)):
        return own
    ours = module.load_delegate(str(_LIBRARY), thread_option(arguments.get("num_threads")))
    return [*own, ours]


def _is_ours(delegate: Any) -> bool:
    library = getattr(delegate, "_library", None)
    return library is not None and Path(library._name).resolve() == _LIBRARY.resolve()
