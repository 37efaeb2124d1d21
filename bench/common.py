"""What the benchmarks share. It imports no runtime, so that one's memory can be measured alone."""

import math
import multiprocessing
import os
import statistics
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]
Feed = Mapping[str, Array]
Result = TypeVar("Result")

ROOT = Path(__file__).resolve().parents[1]
CACHE = ROOT / ".cache" / "bench"
TRAINED_MODELS = ROOT.parent / "shared" / "models"

os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", ORT_DISABLE_TELEMETRY="1")


def comma_list(text: str) -> list[str]:
    return text.split(",")


def stored_feed(path: Path) -> Feed:
    """The inputs of the first case in a .npz file that lies beside a trained model."""
    with np.load(path) as stored:
        return {key.removeprefix("0/in/"): stored[key] for key in stored if key.startswith("0/in/")}


def feed_for(path: Path, session: Any) -> Feed:
    """The inputs that are stored beside the model, or else random ones whose free axes are 1."""
    if (beside := Path(f"{path}.npz")).exists():
        return stored_feed(beside)
    random = np.random.default_rng(0)
    feed = {}
    for info in session.inputs:
        shape = [size if isinstance(size, int) else 1 for size in info.shape or ()]
        feed[info.name] = random.uniform(0, 2, shape).astype(info.dtype)
    return feed


def relative_error(actual: Array, expected: Array) -> float:
    """In the L2 norm. It is infinite for another shape, and for NaN, which `max` would skip."""
    if actual.shape != expected.shape:
        return math.inf
    if np.array_equal(actual, expected):  # Even if all are zeros.
        return 0.0
    expected = expected.astype(np.float64)
    error = float(np.linalg.norm(actual - expected) / np.linalg.norm(expected))
    return math.inf if math.isnan(error) else error


def summarise(results: Sequence[float | None]) -> int:
    """Prints the mean of the ratios, unless a wrong output has left one out. Returns the status."""
    ratios = [ratio for ratio in results if ratio is not None]
    if len(ratios) < len(results):
        return 1
    print(f"geometric mean {statistics.geometric_mean(ratios):.2f}, worst {max(ratios):.2f}")
    return 0


def in_fresh_process(function: Callable[..., Result], *arguments: object) -> Result:
    """Returns once that process has ended."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        result = pool.apply(function, arguments)
        pool.close()
        pool.join()
    return result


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
