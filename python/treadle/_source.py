"""Where a model comes from: a file, the Hugging Face Hub, or memory."""

import mmap
import os
import posixpath
from pathlib import Path
from typing import TypeAlias

import numpy as np

from treadle import _native
from treadle._native import Error
from treadle._onnx_file import external_files

ModelArgument: TypeAlias = str | os.PathLike[str] | bytes | bytearray | memoryview

_HUB = "hf://"


class MemorySource:
    def __init__(self, contents: bytes) -> None:
        self._contents = contents

    def load(self, options: _native.Options, subgraph: int) -> _native.Session:
        contents = np.frombuffer(self._contents, np.uint8)
        return _native.Session.from_memory(contents, options, subgraph)

    def contents(self) -> memoryview:
        return memoryview(self._contents)

    def portable(self) -> bytes | str:
        """What another process, perhaps on another machine, can load the same model from."""
        return self._contents


class FileSource:
    def __init__(self, path: str, hub_address: str | None = None) -> None:
        if "\0" in path:
            raise Error(f"the path {path!r} has a null character")
        self._given_path = path
        self._path = Path(path).absolute()
        self._hub_address = hub_address
        self._version = self._present_version()

    def load(self, options: _native.Options, subgraph: int) -> _native.Session:
        # Messages name the path as it was given, unless the working folder has changed since.
        is_same = Path(self._given_path).absolute() == self._path
        path = os.fsencode(self._given_path if is_same else self._path)
        return _native.Session.from_path(path, options, subgraph)

    def contents(self) -> memoryview:
        if self._version is None or self._present_version() != self._version:
            raise _file_error(f"cannot read '{self._path}' again as it was when it was loaded")
        with self._path.open("rb") as file:
            return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))

    def portable(self) -> bytes | str:
        contents = self.contents()
        if external_files(contents):
            return self._hub_address or str(self._path)
        return bytes(contents)

    def _present_version(self) -> tuple[int, int, int] | None:
        """None unless it is a file with contents that can be read twice, which a pipe is not."""
        try:
            status = self._path.stat()
        except OSError:
            return None
        return (status.st_ino, status.st_size, status.st_mtime_ns) if status.st_size > 0 else None


Source: TypeAlias = MemorySource | FileSource


def find_source(model: object) -> Source:
    if isinstance(model, str) and model.startswith(_HUB):
        return _download(model)
    if isinstance(model, str | os.PathLike):
        return FileSource(os.fsdecode(model))
    if isinstance(model, bytes | bytearray | memoryview):
        return MemorySource(bytes(model))
    raise Error(f"the model must be a path or bytes, not {type(model).__name__}")


def _download(address: str) -> FileSource:
    parts = address.removeprefix(_HUB).split("/", 2)
    if len(parts) < 3 or not all(parts):
        raise Error(f"'{address}' should have the form hf://OWNER/NAME[@REVISION]/FILE")
    owner, (name, _, revision), file = parts[0], parts[1].partition("@"), parts[2]
    try:
        from huggingface_hub import hf_hub_download
    except ImportError:
        raise _file_error(f"to load '{address}', run 'pip install huggingface_hub'") from None

    def fetch(path: str) -> str:
        try:
            return str(hf_hub_download(f"{owner}/{name}", path, revision=revision or None))
        except Exception as error:  # Its failures have no narrower class in common.
            raise _file_error(f"cannot download '{path}' of {owner}/{name}: {error}") from error

    source = FileSource(fetch(file), address)
    for weights in sorted(external_files(source.contents())):
        fetch(posixpath.normpath(posixpath.join(posixpath.dirname(file), weights)))
    return source


def _file_error(message: str) -> Error:
    error = Error(message)
    error.code = "file"
    return error
