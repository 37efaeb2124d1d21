"""`treadle exec` leaves a command as it is, but for its models."""

import json
import os
import signal
import subprocess
import sys

import pytest


def test_arguments_and_streams_are_the_commands(tool):
    words = ["--fp16", "--", "[a,b]", "", "{}", "two words", "-h"]
    source = "import json, sys; print(json.dumps([input(), *sys.argv[1:]]))"
    result = tool.run("exec", "--", sys.executable, "-c", source, *words, input="typed\n")
    assert (json.loads(result.stdout), result.stderr) == (["typed", *words], "")


@pytest.mark.parametrize(
    ("script", "status"), [("exit 0", 0), ("exit 42", 42), ("kill -PIPE $$", -signal.SIGPIPE)]
)
def test_the_status_is_the_commands(tool, script, status):
    assert tool.run("exec", "--", "sh", "-c", script).returncode == status


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("", 2, "a command is needed"),
        ("--fp16 --", 2, "a command is needed"),
        ("python -m app", 2, "put '--' before the command"),
        ("--threads many -- true", 2, "'threads' must be"),
        ("--fp61 -- true", 2, "did you mean '--fp16'?"),
        ("-- no-such-program", 127, "cannot run 'no-such-program'"),
        ("-- /dev/null", 126, "cannot run '/dev/null'"),
    ],
)
def test_mistakes_are_named(tool, arguments, status, message):
    assert message in tool.error("exec", *arguments.split(), status=status)


def test_a_wrong_variable_stops_the_command_before_it_starts(tool, monkeypatch):
    monkeypatch.setenv("TREADLE_OPTIONS", "treads=2")
    assert "TREADLE_OPTIONS" in tool.error("exec", "--", "echo", "started")


def test_flags_follow_what_the_variable_holds(tool, tmp_path, monkeypatch):
    monkeypatch.setenv("TREADLE_OPTIONS", "seed=1")
    flags = ["--backends", "opencl", "--backends", "cpu", "--fp16", "--no-cache"]
    flags += ["--cache-dir", "my cache", "--backend-option", "cpu.threads=1"]
    assert tool.output("exec", *flags, "--", "printenv", "TREADLE_OPTIONS") == (
        "seed=1 backends=opencl,cpu fp16=true cache=false "
        f'cache_dir="{tmp_path}/my cache" cpu.threads=1\n'
    )


def test_python_starts_as_usual_and_loads_only_the_hook(tool):
    source = "import sys; print(sys.path); print(*sys.modules)"
    usual = subprocess.check_output([sys.executable, "-c", source], text=True).splitlines()
    ours = tool.output("exec", "--", sys.executable, "-c", source).splitlines()
    assert ours[0] == usual[0]
    added = set(ours[1].split()) - set(usual[1].split())
    assert added <= {"__future__", "_treadle_exec", "sitecustomize"}


@pytest.mark.parametrize("is_nested", [False, True])
def test_the_programs_own_sitecustomize_runs_once(under_exec, tmp_path, is_nested):
    (tmp_path / "own").mkdir()
    (tmp_path / "own/sitecustomize.py").write_text("print('customised'); VALUE = 7")
    outcome = under_exec(
        "import sitecustomize; print(sitecustomize.VALUE)",
        flags=["--", "treadle", "exec"] if is_nested else [],
        env={**os.environ, "PYTHONPATH": "own"},
    )
    assert outcome.printed == ["customised", "7"]


def test_the_tool_that_cmake_installs_finds_its_hook(installed, write_model):
    model = write_model("(float[2] x) => (float[2] y) {y = Neg(x)}")
    source = f"import onnxruntime; onnxruntime.InferenceSession('{model}')"
    command = [installed / "bin/treadle", "exec", "--", sys.executable, "-c", source]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert f"treadle: {model}: 1 of 1 nodes on " in result.stderr
