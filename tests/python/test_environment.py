"""TREADLE_OPTIONS, in Python and in the tool."""

import json

import numpy as np
import pytest

import treadle


@pytest.fixture
def model(write_model):
    return write_model("(float[2] x) => (float[2] y) {y = Neg(x)}")


@pytest.fixture
def variable(monkeypatch):
    return lambda text: monkeypatch.setenv("TREADLE_OPTIONS", text)


def backend_of(plan):
    [step] = plan["steps"]
    return step["backend"]


@pytest.mark.parametrize(
    ("text", "given", "backend"),
    [
        ("", {}, "cpu"),
        (" backends=reference \t threads=1\n", {}, "reference"),
        ("backends=reference", {"backends": None, "threads": 1}, "reference"),
        ("backends=reference", {"backends": ["cpu"]}, "cpu"),
        ("backends=cpu backends=reference", {}, "reference"),
        ("backends=reference backends= threads=1", {}, "cpu"),
    ],
)
def test_it_sets_what_the_program_leaves_out(model, variable, text, given, backend):
    variable(text)
    assert backend_of(treadle.Session(model, **given).plan()) == backend


def test_the_program_may_give_an_option_its_default(model, variable, caplog):
    variable("backends=reference fp16=true")
    treadle.Session(model, fp16=False)
    assert caplog.text == ""
    treadle.Session(model)
    assert "fp16 is ignored" in caplog.text


def test_options_for_one_backend_are_merged_by_name(model, variable, caplog):
    variable("backends=reference cpu.threads=1")
    treadle.Session(model, backend_options={"cpu": {"fast_math": True}})
    assert "'cpu.threads' is ignored" in caplog.text
    assert "'cpu.fast_math' is ignored" in caplog.text


def test_a_value_in_quotes_may_have_spaces(model, variable, tmp_path):
    variable(f'cache_dir="{tmp_path}/my \\"own\\" folder" backends=opencl')
    treadle.Session(model).run({"x": np.float32([1, 2])})
    assert any((tmp_path / 'my "own" folder').iterdir())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("thread=2", "'thread'"),
        ("fp16=maybe", "'maybe'"),
        ("fp16", "'fp16' should be NAME=VALUE"),
        ("fp16 = true", "'fp16' should be NAME=VALUE"),
        ('cache_dir="open', "closing quote"),
        ("backends=cuda", "'cuda'"),
        ("threads=5000", "'5000'"),
        ("cpu.threads=many", "'many'"),
        ("opencl.threads=1", "'threads'"),
        ("npu.threads=1", "'npu'"),
        ("backend_libraries=libmine.so", "'backend_libraries'"),
    ],
)
def test_a_mistake_is_an_error_that_names_the_variable(model, variable, text, cause):
    variable(text)
    with pytest.raises(treadle.Error, match=f"^TREADLE_OPTIONS: .*{cause}"):
        treadle.Session(model, backends=["cpu"])


def test_the_flags_of_the_tool_come_first(model, variable, tool):
    variable("backends=reference")
    assert backend_of(json.loads(tool.output("plan", model, "--json"))) == "reference"
    plan = tool.output("plan", model, "--json", "--backends", "cpu")
    assert backend_of(json.loads(plan)) == "cpu"


def test_a_mistake_stops_only_the_commands_that_take_options(model, variable, tool):
    variable("fp16=maybe")
    assert "TREADLE_OPTIONS: " in tool.error("run", model)
    assert "TREADLE_OPTIONS: " in tool.error("execute-network", "-m", model)
    assert "TREADLE_OPTIONS: " in tool.error("exec", "--", "true")
    assert "Neg" in tool.output("info", model)
