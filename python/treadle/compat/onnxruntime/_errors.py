"""ONNX Runtime's exceptions. Each is a treadle.Error too."""

# ruff: noqa: N818 (The names are ONNX Runtime's.)

import contextlib
from collections.abc import Iterator, Mapping

from treadle import Error
from treadle.compat._errors import ArgumentError


class Fail(Error):
    """A failure of no other kind, such as a run that `terminate` has ended."""


class InvalidArgument(ArgumentError):
    """An input, a name or an option is wrong."""


class NoSuchFile(Error):
    """The model or its weights cannot be read."""


class InvalidProtobuf(Error):
    """The file is damaged, or is no model at all."""


class NotImplemented(Error):
    """The model needs something that treadle lacks."""


class EPFail(Error):
    """A device or its driver has failed."""


class RuntimeException(Error):
    """The model cannot be computed for these inputs."""


# Programs name these in their `except` clauses, though treadle never raises them.


class EngineError(Error): ...


class InvalidGraph(Error): ...


class ModelLoaded(Error): ...


class NoModel(Error): ...


_COMMON = {"invalid_argument": InvalidArgument, "unsupported": NotImplemented, "device": EPFail}
WHILE_LOADING = {**_COMMON, "file": NoSuchFile, "invalid_model": InvalidProtobuf}
WHILE_RUNNING = {**_COMMON, "invalid_model": RuntimeException}


@contextlib.contextmanager
def translated(kinds: Mapping[str, type[Error]]) -> Iterator[None]:
    """Raises a plain treadle.Error again, as the class for its code."""
    try:
        yield
    except Error as error:
        if type(error) is not Error:
            raise
        translation = kinds.get(error.code, Fail)(*error.args)
        translation.code = error.code
        raise translation from None
