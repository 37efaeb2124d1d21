"""What an ONNX file says about itself. The library reads its graph."""

from collections.abc import Iterator

from treadle._native import Error

_WIDTHS = {1: 8, 5: 4}  # Of the wire types with a fixed size.

# For each kind of message, the fields within which a tensor may lie, and their kinds.
_WAYS_TO_TENSORS = {
    "model": {7: "graph", 25: "function"},
    "graph": {1: "node", 5: "tensor"},
    "function": {7: "node", 11: "attribute"},
    "node": {5: "attribute"},
    "attribute": {5: "tensor", 6: "graph"},
}


class Message:
    """A protobuf message, whose fields are named by their numbers in onnx.proto."""

    def __init__(self, data: memoryview) -> None:
        self._data = data

    def messages(self, field: int) -> list["Message"]:
        return [Message(value) for value in self._values(field) if isinstance(value, memoryview)]

    def text(self, field: int) -> str:
        texts = self.messages(field)
        return str(texts[-1]._data, "utf-8", "backslashreplace") if texts else ""

    def integer(self, field: int, default: int) -> int:
        return next((value for value in self._values(field) if isinstance(value, int)), default)

    def dictionary(self, field: int) -> dict[str, str]:
        return {entry.text(1): entry.text(2) for entry in self.messages(field)}

    def _values(self, field: int) -> Iterator[int | memoryview]:
        position = 0
        while position < len(self._data):
            tag, position = self._varint(position)
            number, wire_type = divmod(tag, 8)
            if wire_type in _WIDTHS:
                position += _WIDTHS[wire_type]
                continue
            value, start = self._varint(position)
            position = start if wire_type == 0 else start + value
            if number == field:
                yield value if wire_type == 0 else self._data[start:position]

    def _varint(self, start: int) -> tuple[int, int]:
        value = 0
        for index, byte in enumerate(self._data[start : start + 10]):
            value |= (byte & 0x7F) << (7 * index)
            if byte < 0x80:
                return value, start + index + 1
        raise Error("the model begins as an ONNX file, but is cut short or damaged")


def model_message(contents: memoryview) -> Message:
    """The file's ModelProto. That of another format has no fields."""
    starts_with_version = len(contents) > 1 and contents[0] == 8 and contents[1] > 0
    return Message(contents if starts_with_version else contents[:0])


def external_files(contents: memoryview) -> set[str]:
    """The files that hold the model's weights, relative to its folder."""
    tensors = _tensors(model_message(contents))
    return {tensor.dictionary(13).get("location", "") for tensor in tensors} - {""}


def _tensors(model: Message) -> Iterator[Message]:
    pending = [("model", model)]
    while pending:
        kind, message = pending.pop()
        if kind == "tensor":
            yield message
        for field, inner_kind in _WAYS_TO_TENSORS.get(kind, {}).items():
            pending += [(inner_kind, inner) for inner in message.messages(field)]
