"""The C interface, from a C program that pkg-config builds against the installed library."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

import treadle
from flatbuffer_models import Model, Subgraph


@pytest.fixture(scope="module")
def check(installed, tmp_path_factory):
    """Runs one case of c_api_test.c, and gives what it prints."""
    [description] = installed.rglob("treadle.pc")
    query = ["pkg-config", "--cflags", "--libs", "treadle"]
    found_there = {**os.environ, "PKG_CONFIG_PATH": str(description.parent)}
    flags = subprocess.check_output(query, env=found_there, text=True).split()
    flags += ["-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-pthread"]
    flags += [f"-Wl,-rpath,{description.parents[1]}"]
    program = tmp_path_factory.mktemp("c") / "c_api_test"
    source = Path(__file__).with_name("c_api_test.c")
    subprocess.run(["cc", source, *flags, "-o", program], check=True)
    return lambda case, model: subprocess.check_output(
        [program, case, model], text=True, timeout=60
    )


@pytest.fixture
def difference(write_model):
    return write_model("""(float[n,2] a, float[n,2] b) => (float[n,2] rest, bool[n,2] less)
                          {rest = Sub(a, b) less = Less(a, b)}""")


def saved(model, folder):
    (folder / "model.tflite").write_bytes(model.content())
    return folder / "model.tflite"


def test_version(check):
    assert check("version", "") == f"{treadle.__version__}\n"


def test_what_a_model_declares(check, difference):
    expected = ["a 0 0 0: -1 2", "b 0 0 0: -1 2", "rest 0 0 0: -1 2", "less 11 0 0: -1 2"]
    assert check("describe", difference).splitlines() == expected


def test_quantisation(check, tmp_path):
    model = Model()
    x = model.main.input("uint8", [3], scale=0.5, zero_point=7)
    model.main.table.outputs = model.main.add(
        "DEQUANTIZE", [x], [model.main.tensor("float32", [3])]
    )
    assert check("describe", saved(model, tmp_path)).splitlines() == [
        "t0 7 0.5 7: 3",
        "t1 0 0 0: 3",
    ]


def test_a_run_follows_the_options(check, difference):
    assert [step["backend"] for step in json.loads(check("run", difference))["steps"]] == [
        "reference"
    ]


def test_the_environment_sets_what_the_program_leaves_out(check, difference, monkeypatch):
    monkeypatch.setenv("TREADLE_OPTIONS", "backends=reference")
    plans = map(json.loads, check("defaults", difference).split("\f")[:-1])
    assert [plan["steps"][0]["backend"] for plan in plans] == ["reference", "reference", "cpu"]


def test_an_output_is_carried(check, difference):
    check("carry", difference)


def test_bound_memory(check, difference):
    assert check("bind", difference) == ""


def test_each_mistake_gives_a_status_and_a_message(check, difference):
    assert check("refuse", difference) == ""


def test_state_is_kept_until_it_is_reset(check, tmp_path):
    model = Model()
    main = model.main
    step, total, before = (
        main.input("float32", [1, 2]),
        *(main.tensor("float32", [1, 2]) for _ in "ab"),
    )
    setup = Subgraph(model)
    setup.add("ASSIGN_VARIABLE", [setup.handle("total"), setup.constant(np.zeros((1, 2), "f"))], [])
    main.add("CALL_ONCE", [], [], "CallOnce", initSubgraphIndex=setup.index)
    handle = main.handle("total")
    main.add("READ_VARIABLE", [handle], [before])
    main.table.outputs = main.add("ADD", [before, step], [total], "Add")
    main.add("ASSIGN_VARIABLE", [handle, total], [])
    assert check("state", saved(model, tmp_path)) == ""


def test_another_thread_can_cancel(check, write_model):
    endless = write_model("""(float[1] x) => (float[1] y) <bool yes = {1}> {
        y = Loop("", yes, x) <body = turn (int64 i, bool go, float[1] a) => (bool on, float[1] b) {
            b = Abs(a) zero = Constant<value = float[1] {0}>() on = GreaterOrEqual(b, zero)}>}""")
    assert check("cancel", endless) == ""
