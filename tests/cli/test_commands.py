"""`info`, `devices`, and what all commands share: usage errors and bad model files."""

import dataclasses
import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

import treadle


def test_version(tool):
    assert tool.output("--version") == f"treadle {treadle.__version__}\n"


COMMANDS = ["exec", "run", "bench", "plan", "verify", "info", "devices", "execute-network"]


@pytest.mark.parametrize("command", COMMANDS)
def test_the_manual_has_every_flag(tool, command):
    page = "execute-network.md" if command == "execute-network" else "tool.md"
    manual = (Path(__file__).parents[2] / "docs" / page).read_text(encoding="utf-8")
    flags = set(re.findall(r"--[a-z0-9-]+", tool.output(command, "--help")))
    assert flags
    assert flags <= set(re.findall(r"--[a-z0-9-]+", manual))


@pytest.mark.parametrize("command", COMMANDS)
def test_the_help_shows_flags_as_they_are_typed(tool, command):
    assert not re.search(r"--[a-z0-9-]+\{", tool.output(command, "--help"))


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_the_help_ends_with_examples(tool, command):
    last_part = tool.output(*command.split(), "--help").strip().split("\n\n")[-1].strip()
    assert re.match(r"Examples?:\n  (treadle|ExecuteNetwork) ", last_part)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "a command is needed"),
        ("walk", "'walk' is not a command"),
        ("bnech m", "'bnech' is not a command (did you mean 'bench'?)"),
        ("run m --fastmath", "(did you mean '--fast-math'?)"),
        ("plan m --backend=cpu", "(did you mean '--backends'?)"),
        ("run", "MODEL is required"),
        ("run m --fast", "--fast"),
        ("run m --top 0", "--top: '0' is not a positive number"),
        ("run m --top 1.5", "--top"),
        ("run m --labels l", "--labels requires --top"),
        ("run m --threads -1", "'threads' must be"),
        ("run m --std 1,0,1", "--std: '0' is not a positive number"),
        ("run m --scale 1/255", "--scale"),
        ("run m --scale 0,5", "--scale"),
        ("run m --mean nan", "--mean"),
        ("bench m --runs 0", "--runs"),
        ("info m extra", "not expected: extra"),
    ],
)
def test_usage_errors(tool, arguments, message):
    assert message in tool.error(*arguments.split(), status=2)


@pytest.mark.parametrize("command", ["run", "bench", "info"])
@pytest.mark.parametrize("damage", ["missing", "folder", "empty", "cut short", "text", "array"])
def test_a_bad_model_file_is_named(tool, identity, save, tmp_path, command, damage):
    contents = {
        "empty": b"",
        "cut short": identity("float[1]").read_bytes()[:-12],
        "text": b"Not Found\n",
        "array": save(np.ones(9)).read_bytes(),
    }
    if damage in contents:
        (tmp_path / "bad.onnx").write_bytes(contents[damage])
    elif damage == "folder":
        (tmp_path / "bad.onnx").mkdir()
    assert "bad.onnx" in tool.error(command, "bad.onnx")


def test_unsupported_operators_are_listed_together(tool, write_model):
    model = write_model("(float[1] x) => (float[1] z) {y = Frobnicate(x) z = Twiddle(y)}")
    message = tool.error("bench", model)
    assert "Frobnicate" in message
    assert "Twiddle" in message


def test_info(tool, write_model):
    model = write_model("""(float[batch,?,2] x) => (int64[batch,?,2] z) <float[2] w = {1, 2}>
                           {a = Add(x, w) b = Add(a, w) z = Cast<to = 7>(b)}""")
    assert tool.output("info", model).split("\n\n") == [
        "ONNX opset 17, 0.00 MB of weights",
        "inputs\n  x  float32  [batch, ?, 2]",
        "outputs\n  z  int64  [batch, ?, 2]",
        "operators\n  Add   2\n  Cast  1\n",
    ]


def test_devices_are_those_of_the_library(tool):
    devices = treadle.devices()
    listed = json.loads(tool.output("devices", "--json"))
    assert [list(entry) for entry in listed] == [list(dataclasses.asdict(d)) for d in devices]
    assert [(entry["id"], entry["name"]) for entry in listed] == [(d.id, d.name) for d in devices]
    rows = tool.output("devices").splitlines()[1:]
    assert [row.split()[:2] for row in rows] == [[device.id, device.kind] for device in devices]


def test_a_devices_self_test_reports_each_operation(tool):
    report = json.loads(tool.output("devices", "--check", "cpu", "--json"))
    assert (report["id"], report["untried"]) == ("cpu", 0)
    assert {check["failure"] for check in report["checks"]} == {""}
    text = tool.output("devices", "--check", "cpu")
    assert all(check["operation"] in text for check in report["checks"])
    assert any("4-bit" in check["method"] for check in report["checks"])


def test_the_self_test_of_an_unknown_device_names_it(tool):
    result = tool.run("devices", "--check", "opencl:99")
    assert result.returncode == 1
    assert "opencl:99" in result.stderr


def test_without_a_driver_the_cpu_is_listed_with_a_hint(tool, tmp_path):
    no_drivers = {**os.environ, "OCL_ICD_VENDORS": str(tmp_path), "OCL_ICD_FILENAMES": ""}
    result = tool.run("devices", "--json", env=no_drivers)
    assert [device["id"] for device in json.loads(result.stdout)] == ["cpu", "reference"]
    assert result.returncode == 0
    assert "RUSTICL_ENABLE" in result.stderr


def test_a_full_disk_is_a_failure(tool, identity):
    with Path("/dev/full").open("w") as full:
        result = tool.run("info", identity("float[1]"), stdout=full)
    assert (result.returncode, result.stderr) == (1, "treadle: cannot write to standard output\n")


def test_the_tool_needs_only_system_libraries(installed):
    dynamic = subprocess.check_output(["readelf", "-d", installed / "bin/treadle"], text=True)
    needed = set(re.findall(r"NEEDED.*\[(lib[^.]+)", dynamic))
    assert {"libc"} <= needed <= {"libc", "libm", "libgcc_s", "libstdc++"}
