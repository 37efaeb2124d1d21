"""The indices, stored shapes and signatures of a TFLite file. The library reads its graphs."""

import struct
from dataclasses import dataclass

from treadle.compat._errors import ArgumentError

_VAR_HANDLE = 142  # In the schema's BuiltinOperator.


@dataclass(frozen=True)
class StoredTensor:
    index: int
    shape: tuple[int, ...]
    signature: tuple[int, ...]
    """The shape, with -1 for each free axis."""
    signature_position: int
    """Where in the file those numbers are."""


@dataclass(frozen=True)
class Signature:
    subgraph: int
    inputs: dict[str, int]
    outputs: dict[str, int]


class _Table:
    """A FlatBuffers table, whose fields are named by their positions in TFLite's schema."""

    def __init__(self, data: memoryview, reference: int) -> None:
        self._data = data
        self._start = reference + self._read("I", reference)
        self._fields = self._start - self._read("i", self._start)

    def integer(self, field: int) -> int:
        position = self._find(field)
        return self._read("i", position) if position else 0

    def vector(self, field: int) -> tuple[int, int]:
        """The position of its first element, and their number."""
        position = self._find(field)
        if not position:
            return 0, 0
        start = position + self._read("I", position)
        return start + 4, self._read("I", start)

    def integers(self, field: int) -> tuple[int, ...]:
        start, count = self.vector(field)
        return struct.unpack_from(f"<{count}i", self._data, start)

    def text(self, field: int) -> str:
        start, count = self.vector(field)
        return str(self._data[start : start + count], "utf-8", "backslashreplace")

    def tables(self, field: int) -> list["_Table"]:
        start, count = self.vector(field)
        return [_Table(self._data, start + 4 * index) for index in range(count)]

    def _find(self, field: int) -> int:
        entry = 4 + 2 * field
        is_listed = entry < self._read("H", self._fields)
        offset = self._read("H", self._fields + entry) if is_listed else 0
        return offset and self._start + offset

    def _read(self, code: str, position: int) -> int:
        try:
            return int(struct.unpack_from(f"<{code}", self._data, position)[0])
        except struct.error:
            raise ArgumentError("the TFLite file is cut short or damaged") from None


class TfliteFile:
    def __init__(self, contents: memoryview) -> None:
        if bytes(contents[4:8]) != b"TFL3":
            raise ArgumentError("the model is not a TFLite file; treadle.Session runs the others")
        self._root = _Table(contents, 0)

    def ends(self, subgraph: int) -> tuple[list[StoredTensor], list[StoredTensor]]:
        """Its inputs and its outputs."""
        table = self._root.tables(2)[subgraph]
        tensors = table.tables(0)
        inputs, outputs = (
            [_stored(index, tensors[index]) for index in table.integers(field)] for field in (1, 2)
        )
        return inputs, outputs

    def signatures(self) -> dict[str, Signature]:
        return {
            table.text(2): Signature(table.integer(4), _indices(table, 0), _indices(table, 1))
            for table in self._root.tables(7)
        }

    def has_resource_variables(self) -> bool:
        return any(code.integer(3) == _VAR_HANDLE for code in self._root.tables(1))


def _stored(index: int, tensor: _Table) -> StoredTensor:
    field = 7 if tensor.integers(7) else 0
    return StoredTensor(index, tensor.integers(0), tensor.integers(field), tensor.vector(field)[0])


def _indices(signature: _Table, field: int) -> dict[str, int]:
    return {entry.text(0): entry.integer(1) for entry in signature.tables(field)}
