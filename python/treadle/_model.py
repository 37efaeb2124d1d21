"""A loaded model, and where it came from: a file, the Hugging Face Hub, or memory."""

import os
import posixpath
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from treadle import _native
from treadle._native import Error

ModelArgument: TypeAlias = str | os.PathLike[str] | bytes | bytearray | memoryview
_Call: TypeAlias = tuple[Callable[..., "Model"], tuple[Any, ...]]

_HUB = "hf://"


@dataclass(frozen=True)
class Model:
    native: _native.Model
    _reload: Callable[[], _Call]
    """Gives a call that makes the same model in another process, perhaps on another machine."""

    def __reduce__(self) -> _Call:
        return self._reload()

    def subgraph(self, index: int) -> "Model":
        return Model(self.native.subgraph(index), lambda: (Model.subgraph, (self, index)))

    def with_input_shapes(self, shapes: Mapping[str, Sequence[int | str | None]]) -> "Model":
        """A name or None stands for a free axis."""
        native = self.native.with_input_shapes(dict(shapes))
        return Model(native, lambda: (Model.with_input_shapes, (self, shapes)))


def load_model(model: object) -> Model:
    if isinstance(model, str) and model.startswith(_HUB):
        return _load_file(_download(model), hub_address=model)
    if isinstance(model, str | os.PathLike):
        return _load_file(os.fsdecode(model))
    if isinstance(model, bytes | bytearray | memoryview):
        contents = bytes(model)
        return Model(_from_memory(contents), lambda: (load_model, (contents,)))
    raise Error(f"the model must be a path or bytes, not {type(model).__name__}")


def _from_memory(contents: bytes) -> _native.Model:
    return _native.Model.from_memory(np.frombuffer(contents, np.uint8))


def _load_file(path: str, hub_address: str | None = None) -> Model:
    if "\0" in path:
        raise Error(f"the path {path!r} has a null character")
    native = _native.Model.from_path(os.fsencode(path))
    absolute = Path(path).absolute()
    return Model(native, partial(_reload_file, absolute, hub_address, native.digest()))


def _reload_file(path: Path, hub_address: str | None, digest: str) -> _Call:
    """The library keeps no copy of the file, so it is read again."""
    try:
        if path.is_file():  # A pipe cannot be read twice.
            if _native.Model.external_files(os.fsencode(path)):
                return _load_unchanged, (hub_address or str(path), digest)
            contents = path.read_bytes()
            if _from_memory(contents).digest() == digest:
                return load_model, (contents,)
    except (OSError, Error) as error:
        if isinstance(error, Error) and error.code in ("out_of_memory", "internal"):
            raise
    raise _file_error(f"cannot read '{path}' again as it was when it was loaded")


def _load_unchanged(address: str, digest: str) -> Model:
    try:
        model = load_model(address)
    except Error as error:
        if error.code not in ("invalid_model", "unsupported"):
            raise
        raise _file_error(f"'{address}' has changed since it was pickled: {error}") from error
    if model.native.digest() != digest:
        raise _file_error(f"'{address}' or its external data has changed since it was pickled")
    return model


def _download(address: str) -> str:
    """Fetches the model and its external data, and returns the model's path."""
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

    path = fetch(file)
    for weights in _native.Model.external_files(os.fsencode(path)):
        fetch(posixpath.normpath(posixpath.join(posixpath.dirname(file), weights)))
    return path


def _file_error(message: str) -> Error:
    error = Error(message)
    error.code = "file"
    return error
