"""Fills a folder for each fuzzer with small files: python tests/fuzz/seeds.py FOLDER

The models are those that the operators' tests build. The tests run, but their verdicts are ignored.
"""

import hashlib
import io
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import treadle

LARGEST = 4096
TESTS = Path(__file__).resolve().parents[1]


def keep(folder: Path, kind: str, content: bytes) -> None:
    (folder / kind).mkdir(parents=True, exist_ok=True)
    (folder / kind / f"{hashlib.sha1(content).hexdigest()[:12]}.{kind}").write_bytes(content)


def keep_models(folder: Path) -> None:
    load = treadle.Session

    def load_and_keep(model: Any, **options: Any) -> treadle.Session:
        session = load(model, **{**options, "backends": ["cpu"]})
        content = model if isinstance(model, bytes) else Path(model).read_bytes()
        kind = "tflite" if content[4:8] == b"TFL3" else "onnx" if content[0] == 8 else "armnn"
        if len(content) <= LARGEST:
            keep(folder, kind, content)
        return session

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(treadle, "Session", load_and_keep)
        folders = [str(TESTS / kind) for kind in ("onnx", "tflite", "armnn")]
        pytest.main([*folders, "-q", "--tb=no", "-rN", "-k", "not (damaged or real or opencl)"])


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


if __name__ == "__main__":
    [target] = map(Path, sys.argv[1:])
    keep_arrays(target)
    keep_texts(target)
    keep(target, "cache", b"treadle1" + (4).to_bytes(8, "little") + bytes(32) + b"data")
    keep_models(target)
