"""Seeded damage to a model file, aimed at its structure more often than at its bytes."""

import math
import random
import struct
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import onnx
from ai_edge_litert import schema_py_generated as schema

EDGES = [0, 1, -1, 2, 3, -2, 7, 64, 255, 1000, 65536, 2**24, 2**31 - 1, -(2**31)]
WIDE_EDGES = [*EDGES, 2**32, 2**48, 2**62, 2**63 - 1, -(2**63)]
REAL_EDGES = [0.0, -1.0, 0.5, 1e-38, 1e-9, 1e4, 3e38, math.inf, -math.inf, math.nan]

# A tensor of up to this many bytes is likely to hold sizes, axes or scales, and not weights.
SMALL = 64

Mutator = Callable[[random.Random], bytes]


def mutator_of(content: bytes) -> Mutator:
    """Each call of the result gives another damaged copy."""
    structural = None
    if content[4:8] == b"TFL3":
        structural = _tflite_mutator(content)
    elif content[0] == 8:
        structural = _onnx_mutator(content)

    def mutate(chance: random.Random) -> bytes:
        if structural and chance.random() < 0.8:
            return structural(chance)
        return _damage_bytes(content, chance)

    return mutate


def _damage_bytes(content: bytes, chance: random.Random) -> bytes:
    if chance.random() < 0.1:
        return content[: chance.randrange(len(content))]
    # Weights lie in the middle, and the rest at one end or the other.
    damaged = bytearray(content)
    for _ in range(chance.choice([1, 2, 8])):
        distance = chance.randrange(min(len(content), chance.choice([2000, 30_000, len(content)])))
        damaged[chance.choice([distance, -1 - distance])] = chance.randrange(256)
    return bytes(damaged)


def _other_integer(old: int, chance: random.Random, edges: list[int]) -> int:
    if chance.random() < 0.5:
        return chance.choice(edges)
    near = chance.choice([old + 1, old - 1, old * 2, old // 2, -old, old + chance.randint(-9, 9)])
    return max(min(edges), min(near, max(edges)))


def _tflite_mutator(content: bytes) -> Mutator:
    """Overwrites numbers in place: a kind of number is drawn first, and then one of that kind."""
    places: dict[str, list[tuple[int, str]]] = {}
    for kind, offset, code in _tflite_numbers(content):
        places.setdefault(kind, []).append((offset, code))

    def mutate(chance: random.Random) -> bytes:
        damaged = bytearray(content)
        for _ in range(chance.choice([1, 1, 1, 2, 4])):
            offset, code = chance.choice(chance.choice(list(places.values())))
            [old] = struct.unpack_from(code, damaged, offset)
            if code == "<f":
                struct.pack_into(code, damaged, offset, chance.choice(REAL_EDGES))
            else:
                edges = {"<b": [*range(20), -128, 127], "<i": EDGES, "<q": WIDE_EDGES}[code]
                struct.pack_into(code, damaged, offset, _other_integer(old, chance, edges))
        return bytes(damaged)

    return mutate


def _tflite_numbers(content: bytes) -> Iterator[tuple[str, int, str]]:
    """The kind, the offset and the format of each number that describes the graph."""
    start = np.frombuffer(content, np.uint8).ctypes.data

    def entries(kind: str, array: Any, code: str) -> Iterator[tuple[str, int, str]]:
        size = struct.calcsize(code)
        if isinstance(array, np.ndarray) and array.nbytes >= size:
            first = array.ctypes.data - start
            yield kind + " count", first - 4, "<i"
            yield from (
                (kind, first + at * size, code) for at in range(min(array.nbytes // size, 16))
            )

    def fields(kind: str, table: Any, count: int = 12) -> Iterator[tuple[str, int, str]]:
        for offset in filter(None, (table.Offset(4 + 2 * field) for field in range(count))):
            yield kind, table.Pos + offset, "<b"
            if (table.Pos + offset) % 4 == 0:
                yield kind, table.Pos + offset, "<i"

    model = schema.Model.GetRootAs(content)
    for index in range(model.OperatorCodesLength()):
        yield from fields("operator code", model.OperatorCodes(index)._tab)
    for buffer in map(model.Buffers, range(model.BuffersLength())):
        if buffer.DataLength() <= SMALL:
            yield from entries("small constant", buffer.DataAsNumpy(), "<i")
    for graph in map(model.Subgraphs, range(model.SubgraphsLength())):
        yield from entries("ends", graph.InputsAsNumpy(), "<i")
        yield from entries("ends", graph.OutputsAsNumpy(), "<i")
        for tensor in map(graph.Tensors, range(graph.TensorsLength())):
            yield from fields("tensor", tensor._tab)
            yield from entries("shape", tensor.ShapeAsNumpy(), "<i")
            if quantization := tensor.Quantization():
                yield from entries("scale", quantization.ScaleAsNumpy(), "<f")
                yield from entries("zero point", quantization.ZeroPointAsNumpy(), "<q")
        for tensor in map(graph.Tensors, map(graph.Inputs, range(graph.InputsLength()))):
            yield from entries("input shape", tensor.ShapeAsNumpy(), "<i")
        for operator in map(graph.Operators, range(graph.OperatorsLength())):
            yield from fields("operator", operator._tab, count=1)
            yield from entries("operand", operator.InputsAsNumpy(), "<i")
            yield from entries("operand", operator.OutputsAsNumpy(), "<i")
            if options := operator.BuiltinOptions():
                yield from fields(f"option {operator.BuiltinOptionsType()}", options)


def _onnx_mutator(content: bytes) -> Mutator:
    def mutate(chance: random.Random) -> bytes:
        model = onnx.load_from_string(content)
        graphs = list(_graphs_in(model.graph))
        for _ in range(chance.choice([1, 1, 1, 2, 4])):
            change = chance.choice(
                [_change_attribute, _change_constant, _change_node, _change_input]
            )
            change(chance.choice(graphs), chance)
        return bytes(model.SerializeToString())

    return mutate


def _graphs_in(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from _graphs_in(attribute.g)


def _change_list(numbers: Any, chance: random.Random) -> None:
    if not numbers or chance.random() < 0.1:
        numbers.append(chance.choice(EDGES))
    elif chance.random() < 0.1:
        numbers.pop()
    else:
        index = chance.randrange(len(numbers))
        numbers[index] = _other_integer(numbers[index], chance, WIDE_EDGES)


def _change_attribute(graph: onnx.GraphProto, chance: random.Random) -> None:
    numeric = (onnx.AttributeProto.INT, onnx.AttributeProto.INTS, onnx.AttributeProto.FLOAT)
    attributes = [each for node in graph.node for each in node.attribute if each.type in numeric]
    if not attributes:
        _change_constant(graph, chance)
    elif (attribute := chance.choice(attributes)).type == attribute.INTS:
        _change_list(attribute.ints, chance)
    elif attribute.type == attribute.INT:
        attribute.i = _other_integer(attribute.i, chance, WIDE_EDGES)
    else:
        attribute.f = chance.choice(REAL_EDGES)


def _change_constant(graph: onnx.GraphProto, chance: random.Random) -> None:
    tensors = [each.t for node in graph.node for each in node.attribute if each.HasField("t")]
    tensors += graph.initializer
    small = [tensor for tensor in tensors if 0 < len(tensor.raw_data) <= SMALL]
    small = [tensor for tensor in small if tensor.data_type in (tensor.FLOAT, tensor.INT64)]
    if small and chance.random() < 0.7:
        tensor = chance.choice(small)
        is_real = tensor.data_type == tensor.FLOAT
        values = np.frombuffer(tensor.raw_data, "f4" if is_real else "i8").copy()
        at = chance.randrange(len(values))
        values[at] = (
            chance.choice(REAL_EDGES)
            if is_real
            else _other_integer(int(values[at]), chance, WIDE_EDGES)
        )
        tensor.raw_data = values.tobytes()
    elif tensors and chance.random() < 0.5:
        _change_list(chance.choice(tensors).dims, chance)
    elif tensors:
        chance.shuffle(chance.choice(tensors).dims)


def _change_node(graph: onnx.GraphProto, chance: random.Random) -> None:
    if not graph.node:
        return
    node, other = chance.choice(graph.node), chance.choice(graph.node)
    names = [*other.input, *other.output, ""]
    match chance.randrange(5):
        case 0:
            node.op_type = other.op_type
        case 1:
            node.op_type = chance.choice(onnx.defs.get_all_schemas()).name
            node.ClearField("attribute")
        case 2 if node.output:
            node.output[0] = chance.choice(names)
        case 3 if node.input:
            node.input[chance.randrange(len(node.input))] = chance.choice(names)
        case _:
            chance.shuffle(node.input)


def _change_input(graph: onnx.GraphProto, chance: random.Random) -> None:
    if not graph.input:
        return
    declared = chance.choice(graph.input).type.tensor_type
    if chance.random() < 0.3:
        del declared.shape.dim[: chance.randint(1, 4)]
    elif declared.shape.dim and chance.random() < 0.8:
        axis = chance.choice(declared.shape.dim)
        axis.dim_value = _other_integer(axis.dim_value, chance, WIDE_EDGES)
    else:
        declared.elem_type = chance.randrange(1, 14)
