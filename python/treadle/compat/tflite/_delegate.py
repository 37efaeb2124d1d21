"""TFLite's delegates, which here only carry options."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from treadle._options import Options
from treadle.compat._errors import ArgumentError

# The switches of Arm NN's delegate that treadle has too.
_DELEGATE_SWITCHES = {"enable-fast-math": "fast_math", "reduce-fp32-to-fp16": "fp16"}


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
    keywords: Any = {}
    for name, value in (options or {}).items():
        if name == "backends":
            keywords["backends"] = [backend.strip() for backend in str(value).split(",")]
        elif name in _DELEGATE_SWITCHES:
            keywords[_DELEGATE_SWITCHES[name]] = str(value).lower() in ("1", "true")
    return Delegate(keywords)
