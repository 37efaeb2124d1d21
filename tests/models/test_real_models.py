"""Trained models, against the outputs of a peer."""

import subprocess
import sys

import numpy as np
import onnxruntime
import pytest
from huggingface_hub import hf_hub_download

import treadle

# PoCL takes a second to compile each kernel, so it gets one model of each kind.
ON_OPENCL = [
    "fastestdet_coco.onnx",
    "kws_dscnn_i8.tflite",
    "mnist_cntk.onnx",
    "silero_vad.onnx",
    "ultraface_rfb_320.onnx",
    "wakeword_okay_nabu_i8.tflite",
    "yunet_n_dynamic.onnx",
]


@pytest.mark.parametrize(
    ("backend", "names"), [("reference", []), ("cpu", []), ("opencl", ON_OPENCL)]
)
def test_models_agree_with_their_stored_outputs(backend, names, shared):
    paths = [shared / "models" / name for name in names]  # Without any, it checks them all.
    command = [sys.executable, shared / "check_models.py", *paths, "--backends", backend]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize("name", ["ultraface_rfb_320.onnx", "yunet_n_dynamic.onnx"])
def test_layout_changes_and_shape_arithmetic_cost_nothing(name, shared):
    case = np.load(shared / "models" / f"{name}.npz")
    session = treadle.Session(shared / "models" / name, backends=["reference"])
    session.prepare({info.name: case[f"0/in/{info.name}"].shape for info in session.inputs})
    [step] = session.plan()["steps"]
    operators = {node["op"] for node in step["nodes"]}
    assert "Conv" in operators
    assert not operators & {"BatchNormalization", "Gather", "Shape", "Transpose", "Unsqueeze"}


@pytest.mark.parametrize(
    ("backend", "pattern"), [("cpu", "*_[iu]8.tflite"), ("opencl", "kws_dscnn_i8.tflite")]
)
def test_quantised_layers_run_in_integers(backend, pattern, shared):
    paths = list((shared / "models").glob(pattern))
    assert paths
    for path in paths:
        steps = treadle.Session(path, backends=[backend]).plan()["steps"]
        layers = {"CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED"}
        nodes = {node["name"]: node for step in steps for node in step["nodes"]}
        # A kernel that does several layers lists their methods, under the first.
        methods = [
            method
            for node in nodes.values()
            if node["op"] in layers
            for kernel in [nodes.get(node["method"].removeprefix("fused into "), node)["method"]]
            for method in (kernel.split(", ") if kernel.startswith("depth first") else [kernel])
        ]
        assert methods
        assert [method for method in methods if "integer" not in method] == [], path.name


@pytest.mark.parametrize("backend", ["cpu", "opencl"])
def test_minilm_at_several_lengths(backend):
    path = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    session = treadle.Session(path, backends=[backend])
    peer = onnxruntime.InferenceSession(path)
    random = np.random.default_rng(0)
    for batch, length in [(1, 7), (3, 32), (1, 128)]:
        tokens = random.integers(1000, 30000, (batch, length))
        mask = np.ones_like(tokens)
        mask[-1, -2:] = 0
        feed = {"input_ids": tokens, "attention_mask": mask, "token_type_ids": 0 * tokens}
        [actual], [expected] = session.run(feed).values(), peer.run(None, feed)
        assert np.linalg.norm(actual - expected) <= 5e-4 * np.linalg.norm(expected)
