"""What the runtimes' hooks share: where the plug-ins are, and the line for each model."""

from __future__ import annotations

import contextlib
import ctypes
import os
from pathlib import Path

LIBRARY_FOLDER = Path(__file__).parents[2]


def last_report(library: Path, function: str) -> str:
    """A plug-in's account of the model that this thread gave it last: "3 of 4 nodes on ..."."""
    call = ctypes.CDLL(str(library))[function]
    call.restype = ctypes.c_char_p
    text: bytes = call()
    return text.decode(errors="replace")


def report(model: object, outcome: str) -> None:
    """Writes in one piece, so that the lines of threads and processes do not mix."""
    name = os.fspath(model) if isinstance(model, (str, os.PathLike)) else "a model in memory"
    words = f"treadle: {name}: {outcome}".split()
    line = "".join(letter if letter.isprintable() else "?" for letter in " ".join(words))
    with contextlib.suppress(OSError):  # A daemon may have closed its standard error.
        os.write(2, f"{line}\n".encode())


def report_none(model: object, reason: object) -> None:
    report(model, f"0 nodes, it runs as before: {reason}")


def thread_option(count: int | None) -> dict[str, str]:
    """The program's own number of threads holds for treadle too, unless the user has given one."""
    words = os.environ.get("TREADLE_OPTIONS", "").split()
    is_given = any(word.startswith("threads=") for word in words)
    return {"threads": str(count)} if count and count > 0 and not is_given else {}
