"""Loading a model, its options and plan, and running it from many threads."""

import importlib.metadata
import importlib.resources
import os
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import treadle
from treadle import _native, _options

GRAPH = """(float[rows,?] a, float[?,2] b) => (float[rows,2] product, float[?,2] negated)
           {product = MatMul(a, b) negated = Neg(b)}"""
INPUTS = {"b": np.float32([[1, 2], [3, 4]]), "a": np.float32([[1, 10]])}


@pytest.fixture
def model(write_model):
    return write_model(GRAPH)


@pytest.mark.parametrize("backend", ["reference", "cpu", "opencl"])
def test_outputs_come_in_the_models_order_from_the_chosen_backend(model, backend):
    session = treadle.Session(model, backends=[backend], threads=1)
    outputs = session.run(INPUTS)
    assert list(outputs) == ["product", "negated"]
    assert_array_equal(outputs["product"], [[31, 42]])
    assert_array_equal(outputs["negated"], -INPUTS["b"])
    steps = session.plan()["steps"]
    assert {step["backend"] for step in steps} == {backend}
    assert {node["op"] for step in steps for node in step["nodes"]} == {"MatMul", "Neg"}


@pytest.mark.parametrize("name", ["modèle 1.ONNX", os.fsdecode(b"latin-1 \xe8")])
@pytest.mark.parametrize("kind", [str, lambda path: path])
def test_any_path(model, name, kind):
    path = model.rename(model.with_name(name))
    assert_array_equal(treadle.Session(kind(path)).run(INPUTS)["product"], [[31, 42]])


@pytest.mark.parametrize("kind", [bytes, bytearray, memoryview])
def test_bytes_may_change_after_loading(write_model, kind):
    graph = "(float[N] x) => (float[N] y) <float[1] w = {3}> {y = Mul(x, w)}"
    contents = bytearray(write_model(graph).read_bytes())
    session = treadle.Session(contents if kind is bytearray else kind(contents))
    contents[:] = bytes(len(contents))
    assert_array_equal(session.run({"x": np.float32([2])})["y"], [6])


def test_inputs_and_outputs_are_described(model):
    session = treadle.Session(model, backends=None, threads=None)
    assert session.inputs == [
        treadle.TensorInfo("a", np.dtype(np.float32), ("rows", None), None, None),
        treadle.TensorInfo("b", np.dtype(np.float32), (None, 2), None, None),
    ]
    assert [output.name for output in session.outputs] == ["product", "negated"]


def test_prepare_decides_the_plan(write_model):
    graph = "(float[N,N] x) => (float[N,N] z) {y = MatMul(x, x) z = MatMul(y, y)}"
    session = treadle.Session(write_model(graph), backends=("cpu",))
    before = session.plan()["scratch_bytes"]
    session.prepare({"x": (np.int64(100), 100)})
    assert before < 4 * 100 * 100 <= session.plan()["scratch_bytes"]


def test_threads_may_share_a_session(model):
    session = treadle.Session(model)

    def check(seed):
        a, b = np.random.default_rng(seed).random((2, 2 + seed % 5, 2), np.float32)
        assert_allclose(session.run({"a": a.T, "b": b})["product"], a.T @ b, rtol=1e-5)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(check, range(100)))


def test_run_releases_the_gil(model):
    session = treadle.Session(model, backends=["reference"])
    inputs = {"a": np.ones((1000, 1000), np.float32), "b": np.ones((1000, 2), np.float32)}
    stop, gave_up = threading.Event(), threading.Event()

    def work():
        for _ in range(200):
            session.run(inputs)
            if stop.is_set():
                return
        gave_up.set()

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # Now this thread resumes only if the worker lets go or ends.
    try:
        worker = threading.Thread(target=work)
        worker.start()
        stop.set()
        worker.join()
    finally:
        sys.setswitchinterval(interval)
    assert not gave_up.is_set()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"thread": 2}, "there is no option 'thread' .*; the options are backends, placement"),
        ({"threads": "2"}, "'threads' must be an integer, not '2'"),
        ({"threads": 2**40}, "'threads' must be an integer"),
        ({"threads": -1}, "threads"),
        ({"backends": "cpu"}, "'backends' must be a list of names"),
        ({"backends": ["cuda"]}, "cuda.*reference"),
    ],
)
def test_a_wrong_option_is_explained(model, options, message):
    with pytest.raises(treadle.Error, match=message):
        treadle.Session(model, **options)


def test_every_option_has_a_type():
    names = {name for name in vars(_native.Options) if not name.startswith("_")}
    assert set(_options.Options.__annotations__) == names


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("absent.onnx", "absent.onnx"),
        (os.fsdecode(b"absent \xe8"), "absent"),
        ("nul\0.onnx", "null character"),
        (b"", "empty"),
        (b"Not Found\n", "not a model"),
        (7, "the model must be a path or bytes, not int"),
    ],
    ids=ascii,
)
def test_a_wrong_model_is_explained(source, message):
    with pytest.raises(treadle.Error, match=message):
        treadle.Session(source)


@pytest.mark.parametrize(
    ("method", "argument", "message"),
    [
        ("run", {"a": INPUTS["a"]}, "'b'"),
        ("run", {**INPUTS, "c": INPUTS["a"]}, "'c'"),
        ("run", list(INPUTS.values()), "a dict from input names to arrays"),
        ("run", {0: INPUTS["a"]}, "a dict from input names to arrays"),
        ("prepare", {"a": (1, 2), "b": (2, 3)}, "'b'"),
        ("prepare", {"a": (1, None)}, "a sequence of integers"),
        ("prepare", (1, 2), "a dict from input names to shapes"),
    ],
)
def test_a_wrong_call_is_explained_and_does_no_harm(model, method, argument, message):
    session = treadle.Session(model)
    with pytest.raises(treadle.Error, match=message):
        getattr(session, method)(argument)
    assert_array_equal(session.run(INPUTS)["product"], [[31, 42]])


def test_an_error_can_cross_processes():
    error = pickle.loads(pickle.dumps(treadle.Error("cause")))
    assert (type(error), str(error)) == (treadle.Error, "cause")


def test_each_device_can_be_chosen_by_its_id(model):
    devices = treadle.devices()
    assert [device.id for device in devices[-2:]] == ["cpu", "reference"]
    for device in devices:
        steps = treadle.Session(model, backends=[device.id]).plan()["steps"]
        assert {step["device"] for step in steps} == {device.name}


def test_the_installed_package_is_typed_and_needs_only_numpy():
    assert importlib.metadata.version("treadle") == treadle.__version__
    assert importlib.metadata.requires("treadle") == ["numpy"]
    assert (importlib.resources.files("treadle") / "py.typed").is_file()
