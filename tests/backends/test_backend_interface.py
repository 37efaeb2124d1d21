"""treadle/backend_api.h, through a small backend in C whose faults are scripted."""

import ctypes.util
import json
import re
import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose

import treadle

MODEL = "(float[n] x) => (float[n] y) {a = Exp(x) b = Neg(a) y = Sin(b)}"


@pytest.fixture(scope="module")
def library(build_backend):
    return build_backend("scripted_backend.c")


@pytest.fixture
def open_session(library, write_model):
    def open_with(own=None, model=MODEL, **options):
        options = {"backends": ["scripted", "cpu"], "backend_libraries": [library], **options}
        own_options = {"scripted": own} if own else None
        return treadle.Session(write_model(model), backend_options=own_options, **options)

    return open_with


def check_run(session, size=5):
    x = np.linspace(-1, 1, size, dtype=np.float32)
    assert_allclose(session.run({"x": x})["y"], np.sin(-np.exp(x)), atol=1e-6)


def places(session):
    steps = session.plan()["steps"]
    return {n["name"]: (step["backend"], n["reason"]) for step in steps for n in step["nodes"]}


def test_it_runs_what_it_claims_at_any_size_and_the_plan_has_its_reason_for_the_rest(open_session):
    session = open_session()
    for size in (5, 9, 300, 1, 9):
        check_run(session, size)
    assert places(session) == {
        "a": ("cpu", "scripted only negates"),
        "b": ("scripted", "first in order"),
        "y": ("cpu", "scripted only negates"),
    }


@pytest.mark.parametrize(
    ("milliseconds", "backend"), [(0, "scripted"), (1000, "cpu"), ("nan", "cpu"), (-1, "cpu")]
)
def test_its_estimates_decide_the_plan(open_session, milliseconds, backend):
    model = "(float[1000000] x) => (float[1000000] b) {b = Neg(x)}"
    session = open_session({"milliseconds": milliseconds}, model, backends=None, tuning="none")
    assert places(session)["b"][0] == backend


def test_a_claim_that_its_step_does_not_bear_out_is_passed_on_quietly(open_session, caplog):
    session = open_session({"fault": "dependent"})
    check_run(session)
    assert places(session)["b"] == ("cpu", "scripted needs the node before")
    assert not caplog.text


@pytest.mark.parametrize(
    ("fault", "words"), [("compile", "its compiler is away"), ("misread", "the value 1000")]
)
def test_a_failure_moves_the_step_with_a_warning(open_session, caplog, fault, words):
    session = open_session({"fault": fault})
    check_run(session)
    assert places(session)["b"][0] == "cpu"
    assert words in places(session)["b"][1]
    assert re.search(f"moves from scripted to cpu: .*{words}", caplog.text)


def test_a_claim_that_misreads_the_graph_gets_no_node(open_session):
    session = open_session({"fault": "claim"})
    check_run(session)
    assert places(session)["b"] == ("cpu", "scripted has asked for the node -1 of 3")


def test_it_reads_attributes_by_name(open_session, tmp_path):
    model = """(float[1,4,9,9] x, float[6,2,3,2] w) => (float[1,6,m,n] y) {
        a = Conv<strides = [2,1], dilations = [1,3], pads = [1,0,2,4], group = 2>(x, w)
        b = MaxPool<kernel_shape = [2,2]>(a)
        s = Constant<value = float[1] {2}>()
        y = LayerNormalization<epsilon = 0.25, axis = 1>(b, s)
    }"""
    open_session({"trace": tmp_path / "trace"}, model).plan()
    assert set((tmp_path / "trace").read_text().splitlines()) >= {
        *("Conv window=3,2,", "Conv strides=2,1,", "Conv dilations=1,3,", "Conv groups=2,"),
        *("Conv pads_before=1,0,", "Conv pads_after=2,4,", "Pool reduction=maximum"),
        *("Norm epsilon=0.25", "Norm axes=1,2,3,", "Norm centered=1,"),
        "Elementwise function=multiply",
    }


@pytest.mark.parametrize(
    ("own", "options", "message"),
    [
        ({"fault": "create"}, {}, "'scripted' does not start: it is unplugged"),
        ({"falt": "x"}, {}, "no scripted option 'falt' .did you mean 'fault'"),
        (None, {"backends": ["scripted:2"]}, r"matches '2'; there is scripted:0 \(First\), "),
        (None, {"backends": ["scripted"]}, "cannot run Exp .*scripted only negates"),
        (None, {"backend_libraries": []}, "no backend 'scripted'"),
    ],
)
def test_mistakes_are_named(open_session, own, options, message):
    with pytest.raises(treadle.Error, match=message):
        check_run(open_session(own, **options))


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("-DVERSION=2", "is for version 2 of the interface, and this is version 1"),
        ("-Dtreadle_backend=other", "is no backend"),
        ("-DRUN=NULL", "lacks a function"),
        ('-DNAME="cpu"', "bears the name of another, 'cpu'"),
        ('-DNAME="a:b"', "needs a name of small letters"),
    ],
)
def test_a_library_that_is_no_backend_of_this_version_is_named(
    open_session, build_backend, flag, message
):
    path = build_backend("scripted_backend.c", flag)
    with pytest.raises(treadle.Error, match=f"'{path}' {message}"):
        open_session(backend_libraries=[path])


def test_a_bare_name_is_a_file_in_the_working_folder_and_is_never_searched_for(
    open_session, library, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    system_library = ctypes.util.find_library("m")
    with pytest.raises(treadle.Error, match=f"'{system_library}' cannot be loaded"):
        open_session(backend_libraries=[system_library])
    shutil.copy(library, "libmine.so")
    check_run(open_session(backend_libraries=["libmine.so", tmp_path / "libmine.so"]))
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    with pytest.raises(treadle.Error, match="cannot be loaded"):
        open_session(backend_libraries=["libmine.so"])


def test_the_tool_lists_its_devices_and_verifies_one(tool, library, write_model):
    listed = json.loads(tool.output("devices", "--json", "--backend-libraries", library))
    assert [device["id"] for device in listed][:2] == ["scripted:0", "scripted:1"]
    assert [device["id"] for device in listed][-2:] == ["cpu", "reference"]
    flags = "--shape", "7", "--backend-libraries", library, "--backends", "scripted:second,cpu"
    assert "on scripted:1: Second" in tool.output("verify", write_model(MODEL), *flags)
