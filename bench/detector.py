#!/usr/bin/env python3
"""Runs YOLO11n with its non-maximum suppression, beside ONNX Runtime on the CPU.

The model comes from ultralytics, with random weights, and is also quantised by ONNX Runtime's
defaults. Boxes with like scores change places, so the sorted scores are what is compared.
"""

import argparse
import os
import sys
from pathlib import Path

import numpy as np

import treadle
from common import CACHE, Array, Feed, comma_list, onnx_runtime_session, relative_error
from timing import median_milliseconds

SIDE = 640
SCORE = 4  # Its place in a detection, after the box.


def picture(seed: int) -> Feed:
    """Squares of colour under noise."""
    random = np.random.default_rng(seed)
    squares = random.random((1, 3, 10, 10)).repeat(SIDE // 10, 2).repeat(SIDE // 10, 3)
    return {"images": (0.8 * squares + 0.2 * random.random(squares.shape)).astype(np.float32)}


def export(path: Path) -> None:
    os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="false", YOLO_CONFIG_DIR=str(path.parent))
    import torch
    from ultralytics import YOLO

    torch.manual_seed(0)
    detector = YOLO("yolo11n.yaml")
    for layer in detector.model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1  # With the default statistics, the signal dies out.
            layer.bias.data.fill_(2)  # Around zero, SiLU magnifies rounding in each layer.
    with torch.no_grad():
        detector.model.train()(torch.from_numpy(picture(0)["images"]))
        for classifier in detector.model.model[-1].cv3:
            classifier[-1].bias.fill_(-3)  # So that some scores pass the threshold.
    detector.model.eval()
    Path(detector.export(format="onnx", nms=True, simplify=False)).replace(path)


def quantise(source: Path, path: Path) -> None:
    """The defaults give boxes and scores one scale, in which all scores round to zero. So the last
    convolution's result becomes a further output, to be compared in their place."""
    import onnx
    from onnxruntime.quantization import quantize_static

    class Pictures:
        seeds = iter(range(4))

        def get_next(self) -> Feed | None:
            return next(map(picture, self.seeds), None)

    model = onnx.shape_inference.infer_shapes(onnx.load(source))
    last = [node for node in model.graph.node if node.op_type == "Conv"][-1].output[0]
    model.graph.output.extend(info for info in model.graph.value_info if info.name == last)
    quantize_static(model, path, Pictures())


def essence(outputs: list[Array]) -> Array:
    return outputs[1] - outputs[1].mean() if outputs[1:] else np.sort(outputs[0][0, :, SCORE])


def compare(path: Path, tolerance: float, arguments: argparse.Namespace) -> bool:
    feed = picture(9)
    session = treadle.Session(path, backends=arguments.backends, threads=arguments.threads)
    peer = onnx_runtime_session(path, arguments.threads)
    error = relative_error(essence([*session.run(feed).values()]), essence(peer.run(None, feed)))
    own, other = median_milliseconds([lambda: session.run(feed), lambda: peer.run(None, feed)], 2)
    used = ",".join(sorted({step["backend"] for step in session.plan()["steps"]}))
    print(f"{path.stem:12} {own:8.2f} {other:8.2f} {own / other:6.2f} {error:8.1e} {used}")
    return error <= tolerance


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backends", type=comma_list, default=["cpu"])
    parser.add_argument("--threads", type=int, default=1, help="for both (%(default)s)")
    parser.add_argument("--cache", type=Path, default=CACHE, help="the folder for the exports")
    arguments = parser.parse_args()

    arguments.cache.mkdir(parents=True, exist_ok=True)
    exact, quantised = (arguments.cache / name for name in ("yolo11n.onnx", "yolo11n_qdq.onnx"))
    if not exact.exists():
        export(exact)
    if not quantised.exists():
        quantise(exact, quantised)
    print(f"{'model':12} {'ms':>8} {'peer':>8} {'ratio':>6} {'error':>8} backends")
    return 0 if all([compare(exact, 1e-3, arguments), compare(quantised, 0.1, arguments)]) else 1


if __name__ == "__main__":
    sys.exit(main())
