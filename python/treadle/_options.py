"""The keywords of Session. The extension's `bind_options` decides which ones exist."""

import difflib
import os
from collections.abc import Mapping, Sequence
from typing import Literal, TypedDict

from treadle import _native


class Options(TypedDict, total=False):
    """The keywords' types, for type checkers and editors. None stands for the default."""

    backends: Sequence[str] | None
    placement: Literal["cost", "order"] | None
    preference: Literal["latency", "throughput", "low_power"] | None
    fast_math: bool | None
    fp16: bool | None
    threads: int | None
    tuning: Literal["none", "quick", "full"] | None
    cache: bool | None
    cache_dir: str | os.PathLike[str] | None
    cache_file: str | os.PathLike[str] | None
    loop_timeout: float | None
    deadline: float | None
    backend_options: Mapping[str, Mapping[str, object]] | None
    memory_limit: int | None
    seed: int | None
    backend_libraries: Sequence[str | os.PathLike[str]] | None


def native_options(keywords: Mapping[str, object]) -> _native.Options:
    """Checks the keywords' names and types. The library checks their values."""
    fields = {name: field for name, field in vars(_native.Options).items() if name[0] != "_"}
    options = _native.Options()
    for name, value in keywords.items():
        if name not in fields:
            near = difflib.get_close_matches(name, fields, n=1)
            hint = f" (did you mean '{near[0]}'?)" if near else ""
            known = ", ".join(Options.__annotations__)
            raise _native.Error(f"there is no option '{name}'{hint}; the options are {known}")
        try:
            if value is not None:
                setattr(options, name, _as_texts(value) if name == "backend_options" else value)
        except TypeError:
            expected = fields[name].__doc__
            raise _native.Error(f"the option '{name}' must be {expected}, not {value!r}") from None
    return options


def _as_texts(backends: object) -> dict[str, dict[str, str]]:
    if not isinstance(backends, Mapping):
        raise TypeError
    if not all(isinstance(values, Mapping) for values in backends.values()):
        raise TypeError
    return {
        backend: {name: str(value) for name, value in values.items()}
        for backend, values in backends.items()
    }
