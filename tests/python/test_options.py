"""The options that address one backend, in treadle's spelling and in Arm NN's."""

import os

import numpy as np
import pytest

import treadle


@pytest.fixture
def model(write_model):
    return write_model("(float[2] x) => (float[2] y) {y = Neg(x)}")


def backends_of(session):
    return [step["backend"] for step in session.plan()["steps"]]


@pytest.mark.parametrize(
    ("name", "backend"), [("GpuAcc", "opencl"), ("CpuAcc", "cpu"), ("CpuRef", "reference")]
)
def test_arm_names_stand_for_the_backends(model, name, backend):
    assert backends_of(treadle.Session(model, backends=[name])) == [backend]


def test_by_default_an_opencl_device_that_is_the_cpu_is_left_out(model):
    plan = treadle.Session(model).plan()
    gpus = [device for device in treadle.devices() if device.kind != "cpu"]
    assert [step["backend"] for step in plan["steps"]] == ["cpu"]
    assert ("opencl" in plan["steps"][0]["nodes"][0]["reason"]) == bool(gpus)


def test_by_cost_a_tiny_model_stays_on_the_cpu(model):
    session = treadle.Session(model, backends=["opencl", "cpu"], placement="cost")
    [step] = session.plan()["steps"]
    assert step["backend"] == "cpu"
    assert step["estimated_ms"] > 0
    assert "ms cheaper than on opencl" in step["nodes"][0]["reason"]


def test_the_figures_for_low_power_can_be_overridden(model):
    options = {"backends": ["opencl", "cpu"], "placement": "cost", "preference": "low_power"}
    session = treadle.Session(model, **options, backend_options={"opencl": {"watts": 1e-9}})
    assert backends_of(session) == ["opencl"]
    assert session.run({"x": np.float32([1, 2])})["y"].tolist() == [-1, -2]


@pytest.mark.parametrize(
    ("backend", "options", "name"),
    [
        ("cpu", {"backend_options": {"GpuAcc": {"nonsense": 1}}}, "'GpuAcc.nonsense'"),
        ("opencl", {"backend_options": {"opencl:7": {"tuning": "none"}}}, "'opencl:7.tuning'"),
        ("opencl", {"backend_options": {"GpuAcc": {"KernelProfilingEnabled": 1}}}, "Profiling"),
        ("opencl", {"backend_options": {"GpuAcc": {"CachedFileDescriptor": 2**30}}}, "Descriptor"),
        ("cpu", {"backend_options": {"cpu": {"watts": 3}}}, "watts"),
        ("reference", {"fp16": True}, "fp16"),
        ("cpu", {"cache": False, "cache_file": "kept"}, "cache_file"),
        ("cpu", {"cache_dir": "kept", "cache_file": os.devnull}, "cache_dir"),
    ],
)
def test_an_option_without_effect_is_reported(model, caplog, backend, options, name):
    assert backends_of(treadle.Session(model, backends=[backend], **options)) == [backend]
    [message] = caplog.messages
    assert name in message


@pytest.mark.parametrize("name", ["cache_file", "CachedNetworkFilePath", "TuningFile"])
@pytest.mark.parametrize(
    ("contents", "is_cache"),
    [
        (b"", True),
        (b"trea", True),
        (b"treadle0 of an earlier version", True),
        (b"treadle run model.onnx", False),
        (b"ktun: another runtime's cache", False),
    ],
)
def test_only_a_cache_is_replaced_by_a_cache(model, tmp_path, caplog, name, contents, is_cache):
    path = tmp_path / "file"
    path.write_bytes(contents)
    own = {name: path} if name == "cache_file" else {"backend_options": {"GpuAcc": {name: path}}}
    session = treadle.Session(model, backends=["opencl", "cpu"], **own)
    assert backends_of(session) == ["opencl"]
    assert (path.read_bytes() != contents) == is_cache
    assert [name in message for message in caplog.messages] == ([] if is_cache else [True])


@pytest.mark.parametrize(
    ("mode", "contents", "is_cache"),
    [
        ("r+b", b"", True),
        ("r+b", b"treadle0 of an earlier version", True),
        ("r+b", b"another runtime's cache", False),
        ("ab", b"", True),
        ("ab", b"what cannot be read may be anything", False),
    ],
)
def test_only_a_cache_is_written_by_descriptor(model, tmp_path, caplog, mode, contents, is_cache):
    path = tmp_path / "file"
    path.write_bytes(contents)
    with path.open(mode) as file:
        options = {"GpuAcc": {"CachedFileDescriptor": file.fileno()}}
        session = treadle.Session(model, backends=["opencl", "cpu"], backend_options=options)
        assert backends_of(session) == ["opencl"]
    assert (path.read_bytes() != contents) == is_cache
    assert ["Descriptor" in message for message in caplog.messages] == ([] if is_cache else [True])


@pytest.mark.parametrize("option", ["cache_dir", "cache_file"])
def test_a_cache_stays_put_when_the_working_folder_changes(model, tmp_path, monkeypatch, option):
    first, later = tmp_path / "first", tmp_path / "later"
    first.mkdir()
    later.mkdir()
    monkeypatch.chdir(first)
    session = treadle.Session(model, backends=["cpu"], **{option: "kept"})
    monkeypatch.chdir(later)
    session.plan()  # It measures the device, and stores the speeds.
    assert (first / "kept").exists()
    assert not (later / "kept").exists()


def test_a_cache_file_that_a_descriptor_displaces_is_reported(model, tmp_path, caplog):
    with (tmp_path / "open").open("w+b") as file:
        own = {"CachedFileDescriptor": file.fileno(), "CachedNetworkFilePath": tmp_path / "named"}
        treadle.Session(model, backends=["opencl"], backend_options={"GpuAcc": own})
    [message] = caplog.messages
    assert str(tmp_path / "named") in message


def test_options_for_an_absent_device_are_reported_among_several(model, caplog):
    options = {"opencl:0": {"tuning": "none"}, "opencl:7": {"tuning": "none"}}
    treadle.Session(model, backends=["opencl", "opencl:0"], backend_options=options)
    [message] = caplog.messages
    assert "'opencl:7.tuning'" in message


def test_each_of_arm_nns_options_is_understood(model, tmp_path):
    options = {
        "FastMathEnabled": True,
        "SaveCachedNetwork": True,
        "CachedNetworkFilePath": tmp_path / "kernels",
        "CachedFileDescriptor": -1,
        "TuningLevel": 1,
        "TuningFile": tmp_path / "tuning",
        "KernelProfilingEnabled": False,
    }
    session = treadle.Session(
        model,
        backends=["GpuAcc", "CpuAcc"],
        backend_options={"GpuAcc": options, "CpuAcc": {"NumberOfThreads": 1}},
    )
    assert backends_of(session) == ["opencl"]
    assert (tmp_path / "tuning").stat().st_size > 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"backend_options": {"npu": {}}}, "no backend 'npu'.*'opencl', 'cpu', 'reference'"),
        ({"backend_options": {"cpu": {"thread": 1}}}, "did you mean 'threads'.*'NumberOfThreads'"),
        ({"backend_options": {"cpu": {"TuningLevel": 1}}}, "no cpu option 'TuningLevel'"),
        ({"backend_options": {"CpuAcc": {"NumberOfThreads": -1}}}, "from 0 to 1024, not '-1'"),
        ({"backend_options": {"cpu": {"fast_math": "maybe"}}}, "true or false"),
        ({"backend_options": {"cpu": {"watts": "inf"}}}, "at most a million, not 'inf'"),
        ({"backend_options": {"cpu": 2}}, "a dict of dicts"),
        ({"placement": "best"}, "one of 'cost', 'order', not 'best'"),
        ({"preference": 1}, "a string"),
        ({"deadline": 0}, "positive"),
        ({"fastmath": True}, "did you mean 'fast_math'"),
        ({"backends": ["opnecl"]}, "did you mean 'opencl'"),
    ],
)
def test_what_is_not_understood_is_an_error_that_lists_what_is(model, options, message):
    with pytest.raises(treadle.Error, match=message):
        treadle.Session(model, **{"backends": ["cpu"], **options})
