"""NNAPI models in the format of nnapi_fuzzer.cpp, from cases as ../shared/nnapi has them."""

import json
import lzma
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

CASES = Path(__file__).resolve().parents[3] / "shared" / "nnapi" / "cases.jsonl.xz"
# By the codes of the operands' types.
DTYPES = "f4 i4 u4 f4 i4 u1 u1 i2 f2 u1 f2 i1 u2 i1 i1 u1".split()  # noqa: SIM905
ROLES = {"temporary": 0, "input": 1, "output": 2, "constant": 3, "omitted": 3, "model": 4}

DOUBLING = {
    "operands": [
        {"type": 3, "dimensions": [2], "role": "input", "values": [1, 2]},
        {"type": 1, "dimensions": [], "role": "constant", "values": [0]},
        {"type": 3, "dimensions": [2], "role": "output", "values": [2, 4]},
    ],
    "operations": [{"type": 0, "inputs": [0, 0, 1], "outputs": [2]}],
    "inputs": [0],
    "outputs": [2],
}


def counted(numbers: list[Any], kind: str = "I") -> bytes:
    return struct.pack(f"<I{len(numbers)}{kind}", len(numbers), *numbers)


def operand_bytes(operand: dict[str, Any], model_count: int) -> bytes:
    values = operand.get("values", [])
    if operand["role"] == "model":
        values = [model_count - 2 - values[0]]  # They are written in reverse.
    value = np.array(values).astype(DTYPES[operand["type"]]).tobytes()
    scales = operand.get("channel_scales", [])
    return b"".join(
        [
            struct.pack("<I", operand["type"]) + counted(operand["dimensions"]),
            struct.pack("<fi", operand.get("scale", 0), operand.get("zero_point", 0)),
            counted(scales, "f") + (struct.pack("<I", operand["channel_axis"]) if scales else b""),
            struct.pack("<II", ROLES[operand["role"]], len(value)) + value,
        ]
    )


def case_bytes(models: list[dict[str, Any]]) -> bytes:
    parts = [struct.pack("<I", len(models) - 1)]
    for model in reversed(models):
        parts.append(struct.pack("<I", len(model["operands"])))
        parts += [operand_bytes(operand, len(models)) for operand in model["operands"]]
        parts.append(struct.pack("<I", len(model["operations"])))
        for each in model["operations"]:
            parts += [
                struct.pack("<I", each["type"]),
                counted(each["inputs"]),
                counted(each["outputs"]),
            ]
        parts += [counted(model["inputs"]), counted(model["outputs"])]
    return b"".join(parts)


def nnapi_seeds() -> Iterator[bytes]:
    """If the cases are there, one for each combination of operations, types and their count."""
    yield case_bytes([DOUBLING])
    seen = set()
    for line in lzma.decompress(CASES.read_bytes()).splitlines() if CASES.exists() else ():
        models = json.loads(line)["models"]
        operations = tuple((each["type"], len(each["inputs"])) for each in models[0]["operations"])
        if (kind := (operations, models[0]["operands"][0]["type"])) not in seen:
            seen.add(kind)
            yield case_bytes(models)
