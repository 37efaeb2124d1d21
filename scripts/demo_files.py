"""Writes the demo's files into a folder: a trained ResNet-18 as ONNX, its labels and a photo."""

import json
import sys
from pathlib import Path
from typing import Any

import numpy.typing as npt
import onnx
import skimage.data
import skimage.io
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

WEIGHTS = ("timm/resnet18.a1_in1k", "model.safetensors")
LABELS = ("microsoft/resnet-50", "config.json")  # The same ImageNet classes, with their names.


class ResNetWriter:
    """Lays out ResNet-18 as ONNX nodes around weights that have timm's names."""

    def __init__(self, weights: dict[str, npt.NDArray[Any]]) -> None:
        self._weights = weights
        self._nodes: list[onnx.NodeProto] = []

    def model(self) -> onnx.ModelProto:
        x = self._node("Relu", [self._convolve("image", "conv1", "bn1", stride=2)])
        x = self._node("MaxPool", [x], kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
        for stage in (1, 2, 3, 4):
            x = self._block(x, f"layer{stage}.0", stride=1 if stage == 1 else 2)
            x = self._block(x, f"layer{stage}.1", stride=1)
        x = self._node("Flatten", [self._node("GlobalAveragePool", [x])])
        x = self._node("Gemm", [x, "fc.weight", "fc.bias"], transB=1)
        self._nodes.append(helper.make_node("Softmax", [x], ["probabilities"]))

        used = {name for node in self._nodes for name in node.input}
        graph = helper.make_graph(
            self._nodes,
            "resnet18",
            [helper.make_tensor_value_info("image", TensorProto.FLOAT, [1, 3, 224, 224])],
            [helper.make_tensor_value_info("probabilities", TensorProto.FLOAT, [1, 1000])],
            [numpy_helper.from_array(w, name) for name, w in self._weights.items() if name in used],
        )
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)

    def _block(self, x: str, name: str, stride: int) -> str:
        y = self._node("Relu", [self._convolve(x, f"{name}.conv1", f"{name}.bn1", stride)])
        y = self._convolve(y, f"{name}.conv2", f"{name}.bn2", stride=1)
        if stride != 1:
            x = self._convolve(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
        return self._node("Relu", [self._node("Add", [x, y])])

    def _convolve(self, x: str, convolution: str, norm: str, stride: int) -> str:
        kernel = f"{convolution}.weight"
        padding = self._weights[kernel].shape[-1] // 2
        x = self._node("Conv", [x, kernel], strides=[stride] * 2, pads=[padding] * 4)
        parts = ("weight", "bias", "running_mean", "running_var")
        return self._node("BatchNormalization", [x, *(f"{norm}.{part}" for part in parts)])

    def _node(self, operator: str, inputs: list[str], **attributes: Any) -> str:
        name = f"{operator}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [name], name, **attributes))
        return name


def write_model(path: Path) -> None:
    onnx.save(ResNetWriter(load_file(hf_hub_download(*WEIGHTS))).model(), path)


def write_labels(path: Path) -> None:
    names = json.loads(Path(hf_hub_download(*LABELS)).read_bytes())["id2label"]
    path.write_text("".join(f"{names[str(i)]}\n" for i in range(len(names))), encoding="utf-8")


def write_photo(path: Path) -> None:
    skimage.io.imsave(path, skimage.data.chelsea())


def write_files(folder: Path) -> None:
    """Writes those of the files that are missing."""
    folder.mkdir(parents=True, exist_ok=True)
    writers = {"resnet18.onnx": write_model, "labels.txt": write_labels, "cat.png": write_photo}
    for name, write in writers.items():
        if not (folder / name).exists():
            partial = folder / f"partial.{name}"
            write(partial)
            partial.rename(folder / name)


if __name__ == "__main__":
    write_files(Path(sys.argv[1]))
