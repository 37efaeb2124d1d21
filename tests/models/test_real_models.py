"""Trained models, against the outputs of a peer."""

from functools import partial

import numpy as np
import onnxruntime
import pytest
from huggingface_hub import hf_hub_download

import treadle
from delegated import delegated, invoke_by_name, report, takes_all
from provider import open_session, partitions
from stored_outputs import check_model, check_runs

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

# These magnify rounding, as much in NumPy as here. basic_pitch takes logarithms of quiet bands. The
# recogniser is so undecided on its first picture that noise of 2^-11 in float32 moves it by 0.25.
HALF_TOLERANCES = {"basic_pitch.onnx": 3e-2, "ppocr_en_rec.onnx": 0.2}


@pytest.mark.parametrize("backend", ["reference", "cpu", "opencl"])
def test_models_agree_with_their_stored_outputs(backend, shared):
    every_name = sorted(path.stem for path in (shared / "models").glob("*.npz"))
    assert set(every_name) > set(ON_OPENCL)
    for name in ON_OPENCL if backend == "opencl" else every_name:
        check_model(shared / "models" / name, backends=[backend])


@pytest.mark.parametrize("backends", ["cpu", pytest.param("opencl,cpu", marks=pytest.mark.slow)])
def test_the_delegate_takes_whole_models_and_agrees(backends, shared):
    paths = sorted((shared / "models").glob("*.tflite"))
    assert paths
    for path in paths:
        interpreter = delegated(path.read_bytes(), backends=backends, tuning="none")
        assert takes_all(line := report()), (path.name, line)
        check_runs(path, partial(invoke_by_name, interpreter))


@pytest.mark.parametrize("backends", ["cpu", pytest.param("opencl,cpu", marks=pytest.mark.slow)])
def test_the_provider_takes_whole_models_and_agrees(backends, shared):
    paths = sorted((shared / "models").glob("*.onnx"))
    assert paths
    for path in paths:
        session = open_session(path, backends=backends)
        assert len(partitions(session)) == 1, path.name
        check_runs(path, partial(session.run, None))


@pytest.mark.posed
@pytest.mark.filterwarnings("error")  # A step that falls back to the CPU brings a warning.
@pytest.mark.parametrize("fp16", [False, True])
def test_models_agree_on_a_posing_driver(fp16, shared):
    assert treadle.devices()[0].kind == "gpu"
    options = {"backends": ["opencl", "cpu"], "fp16": fp16, "tuning": "none", "cache": False}
    for case in sorted((shared / "models").glob("*.npz")):
        tolerance = HALF_TOLERANCES.get(case.stem, 2e-2) if fp16 else 0
        check_model(case.with_suffix(""), tolerance, **options)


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
