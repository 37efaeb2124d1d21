"""Fills a folder for each fuzzer with small files.

The models are those that the operators' tests and the tests of findings build. The tests run, but
their verdicts are ignored. Changing a model's bytes blindly seldom leaves one that parses, so each
comes with some copies whose shapes, attributes or operands are damaged.
"""

import argparse
import hashlib
import io
import random
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import treadle
from mutations import mutator_of
from nnapi_seeds import nnapi_seeds

LARGEST = 4096
# Weights stay in blocks of few bits only from 65,536 on.
LARGEST_WITH_BLOCKS = 100_000
TESTS = Path(__file__).resolve().parents[1]


def keep(folder: Path, kind: str, content: bytes) -> None:
    (folder / kind).mkdir(parents=True, exist_ok=True)
    (folder / kind / f"{hashlib.sha1(content).hexdigest()[:12]}.{kind}").write_bytes(content)


def kind_of(model: bytes) -> str:
    return "tflite" if model[4:8] == b"TFL3" else "onnx" if model[0] == 8 else "armnn"


def keep_models(folder: Path, mutations: int) -> None:
    load = treadle.Session
    sound: set[bytes] = set()

    def keep_and_load(model: Any, **options: Any) -> treadle.Session:
        content = model if isinstance(model, bytes) else Path(model).read_bytes()
        has_blocks = b"NBits" in content or b"BlockQuantized" in content
        is_small = 0 < len(content) <= (LARGEST_WITH_BLOCKS if has_blocks else LARGEST)
        if is_small:
            keep(folder, kind_of(content), content)
        session = load(model, **{**options, "backends": ["cpu"]})
        if is_small:
            sound.add(content)
        return session

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(treadle, "Session", keep_and_load)
        tests = [str(TESTS / "import"), str(TESTS / "fuzz" / "test_findings.py")]
        useful = "not (damaged or real or opencl or whole_table)"
        pytest.main([*tests, "-q", "--tb=no", "-rN", "-k", useful])

    for content in sound:
        mutate, chance = mutator_of(content), random.Random(content)
        for _ in range(mutations):
            keep(folder, kind_of(content), mutate(chance))


def keep_arrays(folder: Path) -> None:
    table = np.arange(6).reshape(2, 3)
    for array in (table.astype("f2"), table.astype(">i4"), table.T, table > 2, np.zeros(())):
        for save in (np.save, np.savez, np.savez_compressed):
            stream = io.BytesIO()
            save(stream, array)
            keep(folder, "array", stream.getvalue())


def keep_texts(folder: Path) -> None:
    for text in ("1 2.5 -3e2 4", "x: 1,2;3\r\n4", '[["1", 2], [nan, inf]]', "0,5 1,5"):
        for encoding in ("utf-8", "utf-8-sig", "utf-16"):
            keep(folder, "text", text.encode(encoding))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--mutations", type=int, default=10, help="damaged copies of each model")
    arguments = parser.parse_args()

    keep_arrays(arguments.folder)
    keep_texts(arguments.folder)
    keep(arguments.folder, "cache", b"treadle1" + (4).to_bytes(8, "little") + bytes(32) + b"data")
    for content in nnapi_seeds():
        if len(content) <= LARGEST:
            keep(arguments.folder, "nnapi", content)
    keep_models(arguments.folder, arguments.mutations)


if __name__ == "__main__":
    main()
