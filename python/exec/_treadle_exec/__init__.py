"""Puts a program's ONNX Runtime and LiteRT models on treadle, at the time that it imports those.

This runs in the program's own interpreter: Python 3.8 or later, perhaps without treadle's package.
Each Python process pays for what this file imports, so all else waits until a runtime is wanted.
"""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType

ONNXRUNTIME = "onnxruntime"
LITERT_PACKAGES = ("ai_edge_litert", "tflite_runtime")
INTERPRETERS = (
    *(f"{package}.interpreter" for package in LITERT_PACKAGES),
    "tensorflow.lite.python.interpreter",
)


class RuntimeFinder:
    """Comes first on sys.meta_path, and answers only for the runtimes' modules."""

    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in (ONNXRUNTIME, *LITERT_PACKAGES, *INTERPRETERS):
            return None
        from _treadle_exec.importing import find_runtime

        return find_runtime(name, path)


def install() -> None:
    if RuntimeFinder in sys.meta_path:  # One `treadle exec` within another.
        return
    sys.meta_path.insert(0, RuntimeFinder)
    for name in sys.modules.keys() & {ONNXRUNTIME, *INTERPRETERS}:  # By a .pth file.
        from _treadle_exec.importing import adapt

        adapt(sys.modules[name])
