"""Where a session's model comes from: the Hugging Face Hub, and pickles."""

import pickle
import subprocess
import sys

import huggingface_hub
import numpy as np
import onnx
import onnxruntime
import pytest
from numpy.testing import assert_allclose

import treadle

X = {"x": np.float32([1, 2])}


@pytest.fixture
def model(write_model):
    return write_model("(float[2] x) => (float[2] y) <float[2] w = {3, 4}> {y = Mul(x, w)}")


PRODUCT = "{w = Constant <value = float[2] {3, 4}> () y = Mul(x, w)}"
PLACES_OF_WEIGHTS = {
    "initializer": (
        "<float[2] w = {3, 4}> {y = Mul(x, w)}",
        lambda proto: proto.graph.initializer[0],
    ),
    "branch": (
        f"""<bool yes = {{1}}> {{y = If(yes) <then_branch = t () => (float[2] y) {PRODUCT},
            else_branch = e () => (float[2] z) {{z = Neg(x)}}>}}""",
        lambda proto: proto.graph.node[0].attribute[0].g.node[0].attribute[0].t,
    ),
    "function": (
        f'{{y = own.F(x)}} <domain: "own", opset_import: ["": 17]> F (x) => (y) {PRODUCT}',
        lambda proto: proto.functions[0].node[0].attribute[0].t,
    ),
}


@pytest.fixture(params=PLACES_OF_WEIGHTS)
def split_model(request, tmp_path):
    """Its weights are in a file beside it."""
    body, find_weights = PLACES_OF_WEIGHTS[request.param]
    header = '<ir_version: 10, opset_import: ["": 17, "own": 1]> g (float[2] x) => (float[2] y) '
    proto = onnx.parser.parse_model(header + body)
    weights = find_weights(proto)
    weights.ClearField("float_data")
    weights.data_location = onnx.TensorProto.EXTERNAL
    weights.external_data.add(key="location", value="w.bin")
    np.float32([3, 4]).tofile(tmp_path / "w.bin")
    path = tmp_path / "model.onnx"
    path.write_bytes(proto.SerializeToString())
    return path


def run_elsewhere(pickled):
    code = """import pickle, sys, numpy
session = pickle.load(sys.stdin.buffer)
print(session.run({"x": numpy.float32([1, 2])})["y"], session.plan()["steps"][0]["backend"])"""
    return subprocess.check_output([sys.executable, "-c", code], input=pickled, cwd="/").decode()


@pytest.mark.parametrize("read", [str, lambda path: bytearray(path.read_bytes())])
def test_a_pickle_carries_the_model_and_the_options(model, read):
    pickled = pickle.dumps(treadle.Session(read(model), backends=["reference"]))
    model.unlink()
    assert run_elsewhere(pickle.dumps(pickle.loads(pickled))) == "[3. 8.] reference\n"


def test_a_model_with_external_weights_is_pickled_by_its_path(split_model, monkeypatch):
    monkeypatch.chdir(split_model.parent)
    session = treadle.Session(split_model.name, backends=["cpu"])
    assert run_elsewhere(pickle.dumps(session)) == "[3. 8.] cpu\n"


def test_a_file_that_was_replaced_is_not_pickled_in_silence(model):
    session = treadle.Session(model)
    model.rename(model.with_name("old"))
    model.write_bytes(b"other")
    with pytest.raises(treadle.Error, match="as it was when it was loaded"):
        pickle.dumps(session)


def test_a_model_from_the_hub():
    session = treadle.Session("hf://Xenova/all-MiniLM-L6-v2/onnx/model.onnx")
    ids = np.int64([[101, 7592, 2088, 102]])
    feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
    path = huggingface_hub.hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    [expected] = onnxruntime.InferenceSession(path).run(None, feed)
    assert_allclose(session.run(feed)["last_hidden_state"], expected, atol=1e-3)


def test_external_weights_come_from_the_same_revision(split_model, monkeypatch):
    asked = []

    def download(repository, file, revision):
        asked.append((repository, file, revision))
        return split_model.parent / file.removeprefix("onnx/")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    session = treadle.Session("hf://owner/name@v2/onnx/model.onnx")
    assert asked == [("owner/name", "onnx/model.onnx", "v2"), ("owner/name", "onnx/w.bin", "v2")]
    assert pickle.loads(pickle.dumps(session)).run(X)["y"].tolist() == [3, 8]
    assert len(asked) == 4


def test_a_failed_download_is_explained(monkeypatch):
    def download(*_, **__):
        raise OSError("404")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    with pytest.raises(treadle.Error, match="cannot download 'm' of a/b: 404") as raised:
        treadle.Session("hf://a/b/m")
    assert raised.value.code == "file"


@pytest.mark.parametrize(
    ("address", "message"),
    [("hf://a/b", "hf://OWNER/NAME"), ("hf://a/b/m.onnx", "pip install huggingface_hub")],
)
def test_what_a_hub_address_needs(monkeypatch, address, message):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(treadle.Error, match=message):
        treadle.Session(address)
