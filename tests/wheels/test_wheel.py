"""Each part of an installed wheel runs a model. scripts/test_wheels also runs these under QEMU."""

import os
import re
import subprocess
import sys
from importlib.metadata import files
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

import treadle
from flatbuffer_models import Model

pytestmark = pytest.mark.wheel

GRAPH = "(float[2, 3] x) => (float[2, 2] y) {t = Transpose(x) p = MatMul(x, t) y = Sqrt(p)}"
X = np.float32([[1, 2, 3], [4, 5, 6]])
Y = np.sqrt(X @ X.T)


def run_tool(*arguments):
    command = [Path(sys.executable).with_name("treadle"), *arguments]
    if qemu := os.environ["TREADLE_TEST_EMULATOR"]:  # The launcher's shell is not emulated.
        finder = [qemu, sys.executable, command[0].with_name(".treadle-path")]
        tool = subprocess.check_output(finder, text=True).strip()
        command = ["env", f"QEMU_EXECVE={qemu}", qemu, tool, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True)


def test_all_parts_share_one_copy_of_the_library():
    binaries = [
        path.locate()
        for path in files("treadle")
        if ".so" in path.suffixes or path.match("_prefix/bin/*")
    ]
    [library] = [path for path in binaries if path.name.startswith("libtreadle.")]
    assert len(binaries) == 6
    for path in set(binaries) - {library}:
        assert f"[{library.name}]" in subprocess.check_output(["readelf", "-d", path], text=True)


def test_the_package(write_model):
    np.testing.assert_allclose(treadle.Session(write_model(GRAPH)).run({"x": X})["y"], Y, 1e-6)
    with pytest.raises(treadle.Error, match="empty"):
        treadle.Session(b"")


def test_the_tool(write_model, tmp_path):
    np.save(tmp_path / "x.npy", X)
    run_tool("run", write_model(GRAPH), tmp_path / "x.npy", "--output", tmp_path / "y.npz")
    np.testing.assert_allclose(np.load(tmp_path / "y.npz")["y"], Y, 1e-6)


def test_the_provider(write_model):
    onnxruntime.register_execution_provider_library("wheel", treadle.plugins.onnxruntime_library())
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    devices = [each for each in onnxruntime.get_ep_devices() if each.ep_name.startswith("Treadle")]
    options.add_provider_for_devices(devices[:1], {})
    session = onnxruntime.InferenceSession(write_model(GRAPH), options)
    np.testing.assert_allclose(session.run(None, {"x": X})[0], Y, 1e-6)


def test_the_delegate():
    model = Model()
    inputs = [model.main.input("float32", [2, 3]), model.main.constant(X), -1]
    outputs = [model.main.tensor("float32", [2, 2])]
    model.main.table.outputs = model.main.add("FULLY_CONNECTED", inputs, outputs, "FullyConnected")
    model.check([X])


def test_exec(write_model):
    program = "import sys, onnxruntime; onnxruntime.InferenceSession(sys.argv[1])"
    result = run_tool("exec", "--", sys.executable, "-c", program, write_model(GRAPH))
    assert re.search(r"^treadle: .* (\d) of \1 nodes on cpu", result.stderr, re.MULTILINE)
