"""The keywords of Session. The extension's `bind_options` decides which ones exist."""

from collections.abc import Mapping, Sequence
from typing import TypedDict

from treadle import _native


class Options(TypedDict, total=False):
    """The keywords' types, for type checkers and editors. None stands for the default."""

    backends: Sequence[str] | None
    threads: int | None
    loop_timeout: float | None


def native_options(keywords: Mapping[str, object]) -> _native.Options:
    """Checks the keywords' names and types. The library checks their values."""
    fields = {name: field for name, field in vars(_native.Options).items() if name[0] != "_"}
    options = _native.Options()
    for name, value in keywords.items():
        if name not in fields:
            raise _native.Error(f"there is no option '{name}'; the options are {', '.join(fields)}")
        try:
            if value is not None:
                setattr(options, name, value)
        except TypeError:
            expected = fields[name].__doc__
            raise _native.Error(f"the option '{name}' must be {expected}, not {value!r}") from None
    return options
