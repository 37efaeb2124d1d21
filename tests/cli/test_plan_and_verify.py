"""`treadle plan`, `treadle verify` and `treadle bench --trace`."""

import json
import re

import onnx
import pytest

# OpenCL has no kernel for the middle node.
SPLIT = """(float[1,1,n,2,2,1] x) => (float[1,1,m,1,1,1] y) {
    shifted = Abs(x)
    chosen = MaxPool<kernel_shape = [2,2,1,1], strides = [1,2,2,1]>(shifted)
    y = Neg(chosen)
}"""

SMOOTH = "(float[64,64] x) => (float[64,64] y) {a = Neg(x) b = MatMul(a, a) y = Abs(b)}"


@pytest.fixture
def plan(tool, write_model):
    shapes = "--shape", "x=1,1,5,2,2,1"
    model = write_model(SPLIT)
    return lambda *flags: tool.output("plan", model, *shapes, "--backends", "opencl,cpu", *flags)


def test_the_table_has_steps_transfers_estimates_and_reasons(plan):
    text = plan()
    assert re.search(r"step 1: opencl \(.+\), about [\d.e-]+ ms\n  uploads 1 tensor, 80 B", text)
    assert re.search(
        r"1  MaxPool .* opencl slides windows over at most three axes .* chosen\n", text
    )


def test_the_json_has_the_documented_fields(plan):
    parsed = json.loads(plan("--json"))
    assert [step["backend"] for step in parsed["steps"]][:2] == ["opencl", "cpu"]
    assert parsed["scratch_bytes"] > 0
    assert parsed["estimated_ms"] == pytest.approx(sum(s["estimated_ms"] for s in parsed["steps"]))
    [node] = parsed["steps"][1]["nodes"]
    assert (node["name"], node["op"]) == ("chosen", "MaxPool")
    assert parsed["steps"][2]["nodes"][0]["inputs"] == ["chosen"]


def test_the_picture_is_coloured_by_device(plan):
    text = plan("--dot")
    colours = dict(re.findall(r'(n\d+) \[label=.*fillcolor="(#\w+)"', text))
    assert colours["n0"] != colours["n2"]  # The pool's change of layout lies between them.
    assert "n2 -> n3;" in text


def test_names_stay_text(tool, write_model):
    path = write_model(SMOOTH)
    model = onnx.load(path)
    model.graph.node[1].name = 'a"];\n\x1b[2J\\'
    onnx.save(model, path)
    assert "\x1b" not in tool.output("plan", path)
    assert r'label="a\"];\\x0a\\x1b[2J\\\nMatMul' in tool.output("plan", path, "--dot")


@pytest.mark.parametrize(("value", "tolerance"), [("true", "0.05"), ("false", "0.001")])
def test_verify_allows_for_one_backends_fast_math(tool, write_model, value, tolerance):
    flags = "--backends", "cpu", "--backend-option", f"cpu.fast_math={value}"
    assert f"within {tolerance}\n" in tool.output("verify", write_model(SMOOTH), *flags)


@pytest.mark.parametrize("backend", ["cpu", "opencl"])
def test_verify_passes_and_else_names_the_first_node_that_differs(tool, write_model, backend):
    command = "verify", write_model(SMOOTH), "--backends", backend
    assert "the outputs agree" in tool.output(*command)
    # Only the product rounds, and `reference` sums in double precision.
    result = tool.run(*command, "--tolerance", "1e-12")
    assert result.returncode == 1
    assert "first difference: node 'b' (MatMul)" in result.stdout
    assert f"it runs on {backend}" in result.stdout


@pytest.mark.parametrize("backend", ["cpu", "opencl"])
def test_a_trace_has_the_kernels_one_after_another(tool, write_model, tmp_path, backend):
    tool.output(
        "bench", write_model(SMOOTH), "--backends", backend, "--runs", 1, "--trace", "t.json"
    )
    events = json.loads((tmp_path / "t.json").read_text())["traceEvents"]
    first, second = [event for event in events if event["ph"] == "X"]
    assert (first["name"], second["name"]) == ("a", "b")
    assert 0 <= first["ts"] < first["ts"] + first["dur"] <= second["ts"] + 1e-3


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--preference", "speed"], "'latency', 'throughput', 'low_power'"),
        (["--deadline", "soon"], "a positive number"),
        (["--backend-option", "threads=1"], "BACKEND.NAME=VALUE"),
        (["--json", "--dot"], "excludes"),
    ],
)
def test_a_wrong_flag_is_a_usage_error(tool, write_model, flags, message):
    assert message in tool.error("plan", write_model(SMOOTH), *flags, status=2)


def test_a_backend_option_reaches_its_backend(tool, write_model):
    flags = "--backends", "cpu", "--backend-option", "cpu.threads=many"
    assert "'threads' must be an integer" in tool.error("plan", write_model(SMOOTH), *flags)


def test_both_sides_of_a_comparison_draw_the_same_random_numbers(tool, write_model):
    model = write_model("(float[64] x) => (float[64] y) {y = RandomUniformLike(x)}")
    assert "the outputs agree" in tool.output("verify", model, "--backends", "cpu")
    printed = tool.output("execute-network", "-m", model, "-c", "CpuAcc", "-B", "CpuRef")
    assert "Root mean square error: 0 " in printed
