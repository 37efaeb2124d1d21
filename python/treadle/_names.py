"""Checks of the names of tensors, so that a wrong one is an Error and not the extension's own."""

import re
from collections.abc import Iterable, Mapping

from treadle._native import Error

_SURROGATE = re.compile("[\ud800-\udfff]")  # UTF-8 cannot hold these.


def require_name(name: object) -> None:
    if not _is_name(name):
        raise Error(f"expected the name of an input or output, not {name!r}")


def require_names(argument: object, values: str) -> None:
    if not isinstance(argument, Mapping) or not all(map(_is_name, argument)):
        raise Error(f"expected a dict from input names to {values}")


def list_of_names(names: object) -> list[str]:
    if isinstance(names, Iterable) and not isinstance(names, str):
        listed = list(names)
        if all(map(_is_name, listed)):
            return listed
    raise Error(f"expected a list of the names of tensors, not {names!r}")


def _is_name(name: object) -> bool:
    return isinstance(name, str) and (name.isascii() or not _SURROGATE.search(name))
