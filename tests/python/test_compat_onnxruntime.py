"""treadle.compat.onnxruntime, beside ONNX Runtime itself."""

import dataclasses
import pickle

import numpy as np
import onnx
import onnxruntime as peer
import pytest
from numpy.testing import assert_array_equal

import treadle
from treadle.compat import onnxruntime as ours

FEED = {"a": np.float32([[1, 2], [3, 4]]), "b": np.int64([5])}
CPU = "CPUExecutionProvider"


@pytest.fixture
def model(write_model):
    return write_model("""(float[batch,?] a, int64[1] b) => (double[batch,?] c, bool[1] d, float e)
        {c = Cast<to = 11>(a) d = Cast<to = 9>(b) e = ReduceSum<keepdims = 0>(a)}""")


def fields(thing, like):
    return {field.name: getattr(thing, field.name) for field in dataclasses.fields(like)}


def test_inputs_and_outputs(model):
    mine, theirs = ours.InferenceSession(model), peer.InferenceSession(model)
    for method in ("get_inputs", "get_outputs"):
        expected = [fields(arg, ours.NodeArg) for arg in getattr(theirs, method)()]
        assert [dataclasses.asdict(arg) for arg in getattr(mine, method)()] == expected


@pytest.mark.parametrize("is_described", [False, True])
def test_metadata(model, is_described):
    proto = onnx.load(model)
    if is_described:
        proto.producer_name, proto.domain, proto.doc_string = "maker", "org.example", "what"
        proto.model_version, proto.graph.doc_string = 300, "how"
        onnx.helper.set_model_props(proto, {"character": "é\n字\n" * 99, "empty": ""})
    content = proto.SerializeToString()
    expected = fields(peer.InferenceSession(content).get_modelmeta(), ours.ModelMetadata)
    assert dataclasses.asdict(ours.InferenceSession(content).get_modelmeta()) == expected


@pytest.mark.parametrize("names", [None, [], ["e", "c"], ["d"]])
@pytest.mark.parametrize("feed", [FEED, {"a": [[1, 2]], "b": [0]}])
def test_run(model, names, feed):
    results = [r.InferenceSession(model).run(names, feed, r.RunOptions()) for r in (ours, peer)]
    for got, expected in zip(*results, strict=True):
        assert_array_equal(got, expected, strict=True)


def test_the_options_have_the_same_names_and_defaults():
    names = [field.name for field in dataclasses.fields(ours.SessionOptions) if field.init]
    for name in names:
        expected = getattr(peer.SessionOptions(), name)
        assert getattr(ours.SessionOptions(), name) == getattr(expected, "value", expected)
    for kind in (ours.GraphOptimizationLevel, ours.ExecutionMode):
        members = getattr(peer, kind.__name__).__members__
        assert kind.__members__ == {name: member.value for name, member in members.items()}
    with pytest.raises(AttributeError):
        ours.SessionOptions().intra_op_threads = 1


def test_the_number_of_threads_reaches_the_session(model):
    with pytest.raises(treadle.Error, match="threads"):
        ours.InferenceSession(model, ours.SessionOptions(intra_op_num_threads=10**6))


def test_a_file_that_will_not_be_written_is_warned_of(model, caplog):
    ours.InferenceSession(model, ours.SessionOptions(optimized_model_filepath="out.onnx"))
    assert "optimized_model_filepath is ignored" in caplog.text


def test_providers(model):
    session = ours.InferenceSession(model, providers=[(CPU, {"arena_extend_strategy": "x"})])
    assert session.get_providers() == [CPU]
    session.set_providers(["CUDAExecutionProvider", CPU])
    assert session.get_providers() == ours.get_available_providers()
    assert session.run(["e"], FEED) == [10]

    forced = ours.InferenceSession(model, providers=[CPU], backends=["opencl"])
    assert forced.get_providers()[0] == "OpenCLExecutionProvider"
    assert pickle.loads(pickle.dumps(forced)).run(["e"], FEED) == [10]
    with pytest.raises(ValueError, match="expected providers"):
        ours.InferenceSession(model, providers=["cuda"])


@pytest.mark.parametrize(
    ("names", "feed", "message"),
    [
        (["f"], FEED, "no output 'f'"),
        (None, {"a": FEED["a"]}, r"\['b'\] are missing"),
        (None, {**FEED, "a": np.ones((1, 1))}, "float32"),
        (None, {**FEED, "a": [[1], []]}, "not an array"),
    ],
)
def test_mistakes_are_named(model, names, feed, message):
    with pytest.raises(treadle.Error, match=message):
        ours.InferenceSession(model).run(names, feed)
