"""A model's names are only ever text, wherever they are shown or written."""

import json
import os
import re

import numpy as np
import pytest
from onnx import TensorProto, helper

import treadle

MARK = "marked"
NAME = f'../{MARK}"*/ #error \\ \x1b[2J\x9b\x07\r{{}} %n'
CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f]")


@pytest.fixture
def write(tmp_path):
    """Saves a model of one node, in which all that can be named has such a name."""

    def save(operator="Softmax"):
        x, y = (
            helper.make_tensor_value_info(NAME + end, TensorProto.FLOAT, [NAME, 4]) for end in "xy"
        )
        node = helper.make_node(operator, [x.name], [y.name], NAME)
        model = helper.make_model(helper.make_graph([node], NAME, [x], [y]))
        (tmp_path / "m.onnx").write_bytes(model.SerializeToString())
        np.save(tmp_path / "x.npy", np.ones((1, 4), np.float32))
        return tmp_path / "m.onnx"

    return save


@pytest.mark.parametrize(
    "command",
    [
        "info m.onnx",
        "plan m.onnx",
        "plan m.onnx --dot",
        "plan m.onnx --json",
        "run m.onnx",
        "run m.onnx --input x.npy",
        "run m.onnx --input x.npy --json",
        "bench m.onnx --runs 1 --profile --shape 1,4",
        "verify m.onnx --tolerance 0.1 --input x.npy",
        "execute-network -m m.onnx -c CpuAcc -d x.npy",
        "execute-network -m m.onnx -c CpuAcc -d x.npy -N -p -e",
    ],
)
def test_no_control_character_reaches_the_terminal(command, tool, write):
    write()
    result = tool.run(*command.split())
    assert MARK in result.stdout + result.stderr or command.startswith("verify"), result.stderr
    assert not CONTROLS.search(result.stdout + result.stderr)


def test_nor_through_an_error(write):
    with pytest.raises(treadle.Error, match=MARK) as refusal:
        treadle.Session(write(operator=NAME))
    assert not CONTROLS.search(str(refusal.value))


def test_json_and_traces_give_the_name_back(tool, write, tmp_path):
    [step] = json.loads(tool.output("plan", write(), "--json"))["steps"]
    assert step["nodes"][0]["name"] == NAME
    tool.output("bench", write(), "--runs", 1, "--shape", "1,4", "--trace", "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert NAME in {event["name"] for event in events}


def test_a_name_chooses_no_file(tool, write, tmp_path):
    folder = tmp_path / "dumps"
    folder.mkdir()
    flags = ["-m", write(), "-c", "CpuAcc", "-d", "x.npy", "-F"]
    tool.run("execute-network", *flags, env={**os.environ, "TMPDIR": str(folder)})
    [dump] = tmp_path.rglob(f"*{MARK}*")
    assert dump.parent.parent == folder
    assert re.fullmatch(r"\w+\.npy", dump.name)


def test_no_name_reaches_opencl_source(tool, write, tmp_path):
    """PoCL can be told to keep each source that it compiles."""
    keep = {"POCL_CACHE_DIR": str(tmp_path / "pocl"), "POCL_LEAVE_KERNEL_COMPILER_TEMP_FILES": "1"}
    flags = ["--input", "x.npy", "--backends", "opencl:pocl", "--no-cache"]
    assert tool.run("run", write(), *flags, env={**os.environ, **keep}).returncode == 0
    sources = "".join(path.read_text() for path in (tmp_path / "pocl").rglob("*.cl"))
    assert "softmax" in sources
    assert MARK not in sources
