"""The example of a backend from outside, against ONNX Runtime and the stored outputs."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import onnxruntime

import treadle
from stored_outputs import check_model

ROOT = Path(__file__).parents[2]


def with_example(library):
    return {"backend_libraries": [library], "backends": ["onednn", "cpu"], "placement": "order"}


def check_resnet(session, model):
    feed = {"image": np.random.default_rng(0).normal(size=(1, 3, 224, 224)).astype(np.float32)}
    [actual] = session.run(feed).values()
    [expected] = onnxruntime.InferenceSession(model).run(None, feed)
    assert np.linalg.norm(actual - expected) < 1e-4 * np.linalg.norm(expected)


def nodes_on(backend, session):
    steps = session.plan()["steps"]
    return [node for step in steps if step["backend"] == backend for node in step["nodes"]]


def test_it_is_short():
    assert len((ROOT / "examples/onednn/backend.cpp").read_text().splitlines()) < 400


def test_it_takes_the_layers_and_says_why_it_leaves_the_rest(onednn, demo):
    session = treadle.Session(demo / "resnet18.onnx", **with_example(onednn))
    check_resnet(session, demo / "resnet18.onnx")
    assert [node["op"] for node in nodes_on("onednn", session)].count("Conv") == 20
    [pool] = [node for node in nodes_on("cpu", session) if node["op"] == "MaxPool"]
    assert pool["reason"].startswith("onednn takes only convolutions and matrix products")


def test_its_option_takes_effect(onednn, demo):
    own = {"onednn": {"min_results": 64 * 112 * 112}}
    session = treadle.Session(demo / "resnet18.onnx", **with_example(onednn), backend_options=own)
    check_resnet(session, demo / "resnet18.onnx")
    assert [node["op"] for node in nodes_on("onednn", session)].count("Conv") == 1


def test_without_estimates_it_is_timed_and_planned_by_cost(onednn, demo, caplog):
    session = treadle.Session(demo / "resnet18.onnx", backend_libraries=[onednn])
    reasons = [node["reason"] for step in session.plan()["steps"] for node in step["nodes"]]
    check_resnet(session, demo / "resnet18.onnx")
    assert any(" than on " in reason for reason in reasons)
    assert not caplog.text


def test_a_failure_in_mid_run_moves_that_step_alone(onednn, build_backend, demo, caplog):
    failing = build_backend("failing_backend.c", f'-DWRAPPED="{onednn}"')
    session = treadle.Session(demo / "resnet18.onnx", **with_example(failing))
    check_resnet(session, demo / "resnet18.onnx")
    assert "moves from onednn to cpu: onednn: the device is lost" in caplog.text
    assert 15 < [node["op"] for node in nodes_on("onednn", session)].count("Conv") < 20


def test_a_profile_has_its_kernels(onednn, demo, tool):
    flags = "--backend-libraries", onednn, "--backends", "onednn,cpu", "--runs", "1"
    report = json.loads(tool.output("bench", demo / "resnet18.onnx", *flags, "--profile", "--json"))
    own = [kernel for kernel in report["kernels"] if kernel["backend"] == "onednn"]
    assert len(own) == 21
    assert all(kernel["median_ms"] > 0 for kernel in own)


def test_the_differential_test_can_be_pointed_at_it(onednn):
    program = ROOT / os.environ.get("TREADLE_BUILD_DIR", "build/test") / "tests/unit/unit_tests"
    command = [program, "--gtest_filter=*/library_0_*convolution*:*/library_0_*gemm*"]
    environment = {**os.environ, "TREADLE_TEST_BACKEND": str(onednn)}
    assert "[       OK ]" in subprocess.check_output(command, env=environment, text=True)


def test_trained_models_agree_with_their_stored_outputs(onednn, shared, caplog):
    cases = sorted((shared / "models").glob("*.npz"))
    assert cases
    for case in cases:
        check_model(case.with_suffix(""), **with_example(onednn))
    assert not caplog.text
