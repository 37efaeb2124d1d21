"""treadle and its peers on the CPU. Each loads a file, and gives a function that runs it once."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from common import Array, Feed, onnx_runtime_session

Run = Callable[[], Sequence[Array]]

# Each runtime is imported only when it is used, so that a process can measure one's memory alone.


def load_treadle(path: Path, feed: Feed, threads: int) -> Run:
    import treadle

    session = treadle.Session(path, backends=["cpu"], threads=threads)
    return lambda: list(session.run(feed).values())


def load_onnx_runtime(path: Path, feed: Feed, threads: int) -> Run:
    session = onnx_runtime_session(path, threads)
    return lambda: session.run(None, feed)


def load_openvino(path: Path, feed: Feed, threads: int) -> Run:
    """Compiled for the feed's shapes and for latency. Its float arithmetic is held to float32."""
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # Else it reports home.
    import openvino

    core = openvino.Core()
    model = core.read_model(path)
    model.reshape({name: list(array.shape) for name, array in feed.items()})
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
        "INFERENCE_PRECISION_HINT": "f32",
    }
    request = core.compile_model(model, "CPU", settings).create_infer_request()
    return lambda: request.infer(feed, share_inputs=True, share_outputs=True).to_tuple()


def load_litert(path: Path, feed: Feed, threads: int) -> Run:
    """With XNNPACK, which is its default."""
    from ai_edge_litert.interpreter import Interpreter

    return interpreter_run(Interpreter(str(path), num_threads=threads), feed)


def interpreter_run(interpreter: Any, feed: Feed) -> Run:
    inputs = [(info["index"], feed[info["name"]]) for info in interpreter.get_input_details()]
    outputs = [info["index"] for info in interpreter.get_output_details()]
    for index, array in inputs:
        interpreter.resize_tensor_input(index, array.shape)
    interpreter.allocate_tensors()

    def run() -> list[Array]:
        for index, array in inputs:
            interpreter.set_tensor(index, array)
        interpreter.invoke()
        return [interpreter.get_tensor(index) for index in outputs]

    return run


LOADERS = {
    "treadle": load_treadle,
    "ONNX Runtime": load_onnx_runtime,
    "OpenVINO": load_openvino,
    "LiteRT": load_litert,
}

# The first of each list is the format's own runtime, whose outputs count as right.
PEERS = {".onnx": ["ONNX Runtime", "OpenVINO"], ".tflite": ["LiteRT", "OpenVINO"]}
