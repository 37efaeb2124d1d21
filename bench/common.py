"""What the benchmarks share. It imports no runtime, so that one's memory can be measured alone."""

import statistics
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]
Feed = Mapping[str, Array]

ROOT = Path(__file__).resolve().parents[1]
CACHE = ROOT / ".cache" / "bench"
TRAINED_MODELS = ROOT.parent / "shared" / "models"


def comma_list(text: str) -> list[str]:
    return text.split(",")


def stored_feed(path: Path) -> Feed:
    """The inputs of the first case in a .npz file that lies beside a trained model."""
    with np.load(path) as stored:
        return {key.removeprefix("0/in/"): stored[key] for key in stored if key.startswith("0/in/")}


def smallest_shape(declared: Sequence[int | str | None] | None) -> list[int]:
    """Each free axis is 1."""
    return [size if isinstance(size, int) else 1 for size in declared or ()]


def relative_error(actual: Array, expected: Array) -> float:
    """In the L2 norm. It is infinite for another shape."""
    if actual.shape != expected.shape:
        return float("inf")
    expected = expected.astype(np.float64)
    return float(np.linalg.norm(actual - expected) / np.linalg.norm(expected))


def summarise(results: Sequence[float | None]) -> int:
    """Prints the mean of the ratios, unless a wrong output has left one out. Returns the status."""
    ratios = [ratio for ratio in results if ratio is not None]
    if len(ratios) < len(results):
        return 1
    print(f"geometric mean {statistics.geometric_mean(ratios):.2f}, worst {max(ratios):.2f}")
    return 0


def peak_mebibytes() -> float:
    """The most memory that this process has held."""
    status = Path("/proc/self/status").read_text(encoding="utf-8")
    return int(status.split("VmHWM:")[1].split()[0]) / 1024


def onnx_runtime_session(path: Path, threads: int) -> Any:
    """With all optimisations, and its fastest 8-bit kernels, although those can saturate."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
