"""How ONNX files are read: the ways to store weights, functions, and files that are wrong."""

import os

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, parser

import treadle
from damage import assert_results_or_errors, damaged_copies
from graphs import Graph, assert_agree, load, run


def dense_layer():
    """A model, its feed and its result."""
    graph = Graph()
    x, weights = graph.input(2, 30), graph.normal(30, 20)
    return (
        graph.model(graph.Relu(graph.MatMul(x, weights))),
        graph.feed,
        [np.maximum(graph.feed[x] @ weights, 0)],
    )


@pytest.fixture
def external(tmp_path):
    """The path of the dense layer, saved with its weights in "weights.bin"."""
    path = tmp_path / "model" / "model.onnx"
    path.parent.mkdir()
    onnx.save(dense_layer()[0], path, save_as_external_data=True, location="weights.bin")
    return path


def assert_is_dense_layer(path):
    _, feed, expected = dense_layer()
    assert_agree(treadle.Session(path).run(feed).values(), expected)


@pytest.mark.parametrize("padding", range(4))
def test_weights_at_any_alignment(padding, tmp_path):
    model = dense_layer()[0]
    model.producer_name = "x" * (padding + 1)
    onnx.save(model, tmp_path / "model.onnx")
    assert_is_dense_layer(tmp_path / "model.onnx")


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i1", "i4", "i8", "u2", "u4", "u8", "?"])
def test_weights_in_typed_fields(dtype):
    values = np.array([0, 1, -2, 100]).astype(dtype)
    code = helper.np_dtype_to_tensor_dtype(values.dtype)
    graph = Graph()
    model = graph.model(graph.Constant(value=helper.make_tensor("t", code, [4], values)))
    assert_agree(run(model, {}), [values], tolerance=0)


def test_external_data(external):
    assert_is_dense_layer(external)


def test_external_data_linked_as_in_the_hugging_face_cache(external, tmp_path):
    snapshot = tmp_path / "snapshot"
    snapshot.mkdir()
    for name, blob in {"model.onnx": "0a1b", "weights.bin": "2c3d"}.items():
        (snapshot / name).symlink_to((external.parent / name).rename(external.parent / blob))
    assert_is_dense_layer(snapshot / "model.onnx")


def test_a_tensor_that_is_no_longer_external_is_read_from_the_model(external):
    model = onnx.load(external, load_external_data=False)
    data = external.with_name("weights.bin")
    model.graph.initializer[0].raw_data = data.read_bytes()
    model.graph.initializer[0].data_location = TensorProto.DEFAULT
    external.write_bytes(model.SerializeToString())
    data.write_bytes(bytes(data.stat().st_size))
    assert_is_dense_layer(external)


def test_external_data_that_is_missing_or_short(external):
    data = external.with_name("weights.bin")
    data.write_bytes(data.read_bytes()[:-1])
    with pytest.raises(treadle.Error, match=r"'weights\.bin' is cut short"):
        treadle.Session(external)
    data.unlink()
    with pytest.raises(treadle.Error, match=r"weights\.bin.*No such file"):
        treadle.Session(external)
    with pytest.raises(treadle.Error, match="load the model by its path"):
        treadle.Session(external.read_bytes())


@pytest.mark.parametrize("how", ["relative", "absolute", "link", "detour"])
def test_external_data_stays_in_the_models_folder(how, external, tmp_path):
    outside = external.with_name("weights.bin").rename(tmp_path / "outside.bin")
    external.with_name("link.bin").symlink_to(outside)
    model = onnx.load(external, load_external_data=False)
    [entry] = [e for e in model.graph.initializer[0].external_data if e.key == "location"]
    entry.value = {
        "relative": "../outside.bin",
        "absolute": str(outside),
        "link": "link.bin",
        "detour": "missing/../link.bin",
    }[how]
    external.write_bytes(model.SerializeToString())
    message = "No such file" if how == "detour" else "outside the model's folder"
    with pytest.raises(treadle.Error, match=message):
        treadle.Session(external)


def test_external_data_in_a_pipe_is_not_waited_for(external):
    external.with_name("weights.bin").unlink()
    os.mkfifo(external.with_name("weights.bin"))
    with pytest.raises(treadle.Error, match="no regular file"):
        treadle.Session(external)


def test_an_output_that_is_only_a_name():
    model, feed, [expected] = dense_layer()
    model.graph.output.add(name="MatMul0_0")
    assert_agree([np.maximum(output, 0) for output in run(model, feed)], [expected] * 2)


def test_nodes_out_of_order():
    model, feed, expected = dense_layer()
    model.graph.node.reverse()
    assert_agree(run(model, feed), expected)


FUNCTIONS = """<ir_version: 10, opset_import: ["": 17, "own": 1]>
    g (float[2] x) => (float[2] y) {a = own.Leak <slope = 0.5> (x)  y = own.Leak(a)}
    <domain: "own", opset_import: ["": 17, "own": 1]>
    Leak <slope: float = 0.25> (i) => (o) {BODY}"""


def test_functions_take_attributes_and_defaults():
    model = parser.parse_model(
        FUNCTIONS.replace("BODY", "o = LeakyRelu <alpha: float = @slope> (i)")
    )
    assert_agree(run(model, {"x": np.float32([-8, 3])}), [np.float32([-1, 3])])


@pytest.mark.parametrize(("inputs", "factor"), [("x, n", 8), ('x, "", go', 16)])
def test_an_input_that_a_call_omits_is_omitted_within_the_function(inputs, factor):
    model = parser.parse_model(f"""<ir_version: 10, opset_import: ["": 17, "own": 1]>
        g (float x) => (float y) <int64 n = {{3}}, bool go = {{1}}> {{y = own.Double({inputs})}}
        <domain: "own", opset_import: ["": 17]>
        Double (start, count, enters, least) => (end) {{
          end = Loop(count, enters, start) <body = b (int64 i, bool c, float v) => (on, w) {{
            ten = Constant <value_float = 10.0> ()
            twice = Add(v, v)  w = Clip(twice, least)  on = Less(w, ten)}}>}}""")
    assert_agree(run(model, {"x": np.array(1, np.float32)}), [np.array(factor, np.float32)])


def test_a_call_may_have_an_attribute_that_a_tool_left():
    model = parser.parse_model(FUNCTIONS.replace("BODY", "o = Relu(i)"))
    model.graph.node[0].attribute.append(helper.make_attribute("__origin", "a tool"))
    assert_agree(run(model, {"x": np.float32([-8, 3])}), [np.float32([0, 3])])


def test_a_function_that_calls_itself_is_refused():
    with pytest.raises(treadle.Error, match=r"'o' \(own.Leak\): its function calls itself"):
        load(parser.parse_model(FUNCTIONS.replace("BODY", "o = own.Leak(i)")))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("a = Frob(x)  b = my.Op(a)  y = Twist(b)", "not supported: Frob, Twist, my.Op$"),
        (
            "a = Relu <slope = 2> (x)  y = Frob(a)",
            "Frob, Relu .*attribute 'slope' is not supported",
        ),
        ('y = Pad <mode = "mirror"> (x)', "mode = mirror is not supported"),
        ("y = Softmax <axis = 1.5> (x)", "'axis' has the wrong type"),
        ("y = Concat(x, x)", "'axis' is missing"),
        ("y = Softmax <axis = 4> (x)", r"'y' \(Softmax\): a tensor of rank 4 has no axis 4"),
        ("y = Add(x)", "an input that it needs is missing"),
        ("y = Add(x, z)", "nothing is named 'z'"),
        ("y = Neg(x)  y = Relu(x)", "two values are named 'y'"),
        ("a = Neg(y)  y = Relu(a)", r"'a' \(Neg\): it depends on a cycle"),
        ("y = MaxPool <kernel_shape = [2, 2], strides = [0, 1]> (x)", r"strides \[0, 1\]"),
        ("y = MaxPool <kernel_shape = [9, 9]> (x)", "does not fit"),
        ("y = Conv <group = 0> (x, x)", "0 groups"),
        ("y = Transpose <perm = [0, 1, 2, 2]> (x)", "no permutation"),
    ],
)
def test_a_wrong_graph_is_refused_at_load(body, message, write_model):
    with pytest.raises(treadle.Error, match=message):
        treadle.Session(write_model(f"(float[1, 2, 4, 4] x) => (float[?] y) {{{body}}}"))


@pytest.mark.parametrize("scale", [0, np.inf, np.nan])
def test_a_bad_scale_is_refused_at_load(scale):
    graph = Graph()
    model = graph.model(graph.QuantizeLinear(graph.input(2, 3), np.float32([1, scale, 1])))
    with pytest.raises(treadle.Error, match=f"'QuantizeLinear0'.*scale of {scale}"):
        load(model)


def test_weights_shorter_than_their_shape():
    model = dense_layer()[0]
    model.graph.initializer[0].dims[0] += 1
    with pytest.raises(treadle.Error, match=r"tensor 'constant0'.*needs 2480 bytes, but has 2400"):
        load(model)


def test_an_input_of_strings_is_named():
    model = dense_layer()[0]
    model.graph.input[0].type.tensor_type.elem_type = TensorProto.STRING
    with pytest.raises(treadle.Error, match="'input0': strings"):
        load(model)


def test_every_truncation_is_refused():
    model = dense_layer()[0]
    del model.opset_import[1:]  # Cutting off one that no node uses leaves a whole model.
    whole = model.SerializeToString()
    for size in range(2, len(whole) - 2):
        with pytest.raises(treadle.Error, match="cut short"):
            treadle.Session(whole[:size])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"<!DOCTYPE html><html>", "web page"),
        (b"\xef\xbb\xbf\r\n\r\n<HTML><title>403 Forbidden</title>", "web page"),
        (b'<?xml version="1.0"?><Error><Code>AccessDenied</Code></Error>', "web page"),
        (b"\x80\x02\x8a\x0al\xfc\x9cF\xf9 j\xa8P\x19.", "PyTorch checkpoint; export it"),
        (b"PK\x03\x04archive/data.pkl", "PyTorch checkpoint"),
        (b"PK\x03\x04...PK\x01\x02hand_detector.tflite", r"MediaPipe \.task; unzip it"),
        (b"\0\0PK\x03\x04...PK\x01\x02hand_detector.tflite", r"MediaPipe \.task; unzip it"),
        (b"\x14\0\0\0ORTM\0\0\0\0", r"\.ort format; use the \.onnx file"),
        (b"some notes\n", "not a model"),
    ],
)
def test_other_files_are_recognised(content, message):
    with pytest.raises(treadle.Error, match=message):
        treadle.Session(content)


def test_damaged_bytes_give_results_or_errors():
    graph = Graph()
    x = graph.Conv(graph.input(1, 2, 6, 6), graph.normal(4, 2, 3, 3), pads=[1] * 4, strides=[2, 2])
    x = graph.Reshape(graph.AveragePool(x, kernel_shape=[2, 2]), [2, -1])
    whole = graph.model(graph.Softmax(x, axis=1)).SerializeToString()
    assert_results_or_errors(
        damaged_copies(whole),
        lambda content: treadle.Session(content, backends=["cpu"]).run(graph.feed),
    )
