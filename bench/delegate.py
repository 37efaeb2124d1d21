"""Times TFLite models through LiteRT's interpreter with the delegate, and on treadle alone."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter, load_delegate

import treadle
from timing import median_milliseconds

ROW = "{:40} {:>10} {:>10} {:>10}"


def loaded_interpreter(path: Path, backends: str, feed: dict[str, Any]) -> Any:
    """LiteRT keeps its inputs from run to run, so they are set once."""
    delegate = load_delegate(treadle.plugins.litert_library(), {"backends": backends})
    interpreter = Interpreter(str(path), experimental_delegates=[delegate])
    for details in interpreter.get_input_details():
        interpreter.resize_tensor_input(details["index"], feed[details["name"]].shape)
    interpreter.allocate_tensors()
    for details in interpreter.get_input_details():
        interpreter.set_tensor(details["index"], feed[details["name"]])
    return interpreter


def measure(path: Path, backends: str, seconds: float) -> None:
    case = np.load(f"{path}.npz")
    feed = {key.removeprefix("0/in/"): case[key] for key in case if key.startswith("0/in/")}
    session = treadle.Session(path, backends=backends.split(","))
    runs = [lambda: session.run(feed), loaded_interpreter(path, backends, feed).invoke]
    own, delegated = (1000 * time for time in median_milliseconds(runs, seconds))
    print(ROW.format(path.name, f"{own:.1f}", f"{delegated:.1f}", f"{1.05 * own + 20:.1f}"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path, help="each with its inputs in MODEL.npz")
    parser.add_argument("--backends", default="cpu")
    parser.add_argument("--seconds", type=float, default=1)
    arguments = parser.parse_args()
    print(ROW.format("µs", "treadle", "delegate", "allowed"))
    for path in arguments.models:
        measure(path, arguments.backends, arguments.seconds)


if __name__ == "__main__":
    main()
