#!/usr/bin/env python3
"""What a run costs inside ONNX Runtime or LiteRT, beside the same run on treadle alone.

An .onnx file goes through the provider, and a .tflite file through the delegate. The inputs are
those in MODEL.npz, if there is one. It fails if the outputs differ, or if a plug-in takes more than
1.05 times treadle's own time plus 20 microseconds.
"""

import argparse
import sys
from pathlib import Path

import treadle
from common import Feed, feed_for, relative_error
from cpu_runners import Run, interpreter_run
from timing import median_milliseconds

Options = dict[str, str]

ALLOWED_RATIO = 1.05
ALLOWED_MILLISECONDS = 0.02

# The two sides may tune other kernels, and ONNX Runtime folds some weights beforehand.
TOLERANCE = 2e-2


def through_provider(path: Path, feed: Feed, options: Options) -> Run:
    import onnxruntime

    name = "TreadleExecutionProvider"
    if all(device.ep_name != name for device in onnxruntime.get_ep_devices()):
        library = treadle.plugins.onnxruntime_library()
        onnxruntime.register_execution_provider_library("treadle", library)
    devices = [device for device in onnxruntime.get_ep_devices() if device.ep_name == name]
    settings = onnxruntime.SessionOptions()
    settings.log_severity_level = 3
    settings.add_provider_for_devices(devices, options)
    session = onnxruntime.InferenceSession(path, settings, enable_fallback=False)
    return lambda: session.run(None, feed)


def through_delegate(path: Path, feed: Feed, options: Options) -> Run:
    from ai_edge_litert.interpreter import Interpreter, load_delegate

    delegate = load_delegate(treadle.plugins.litert_library(), options)
    return interpreter_run(Interpreter(str(path), experimental_delegates=[delegate]), feed)


def compare(path: Path, backends: str, threads: int, seconds: float) -> bool:
    """Prints a row, and returns whether the plug-in passes."""
    session = treadle.Session(path, backends=backends.split(","), threads=threads)
    feed = feed_for(path, session)
    through = through_delegate if path.suffix == ".tflite" else through_provider
    hosted = through(path, feed, {"backends": backends, "threads": str(threads)})
    pairs = zip(hosted(), session.run(feed).values(), strict=True)
    is_right = all(relative_error(actual, expected) <= TOLERANCE for actual, expected in pairs)

    own, inside = median_milliseconds([lambda: session.run(feed), hosted], seconds)
    is_quick = inside <= ALLOWED_RATIO * own + ALLOWED_MILLISECONDS
    verdict = "WRONG" if not is_right else "ok" if is_quick else "SLOW"
    times = f"{own:9.3f} {inside:9.3f} {inside / own:6.2f} {1000 * (inside - own):+8.0f}"
    print(f"{path.name:36} {times}  {verdict}", flush=True)
    return is_right and is_quick


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--backends", default="cpu", help="%(default)s")
    parser.add_argument("--threads", type=int, default=0, help="by default, one for each core")
    parser.add_argument("--seconds", type=float, default=1, help="for each side (%(default)s)")
    arguments = parser.parse_args()

    print(f"{'model':36} {'own, ms':>9} {'plug-in':>9} {'ratio':>6} {'more, us':>8}")
    passes = [
        compare(path, arguments.backends, arguments.threads, arguments.seconds)
        for path in arguments.models
    ]
    return 0 if all(passes) else 1


if __name__ == "__main__":
    sys.exit(main())
