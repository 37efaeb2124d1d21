"""treadle.compat.tflite, beside LiteRT's own Interpreter."""

import inspect

import numpy as np
import pytest
from ai_edge_litert import interpreter as peer
from ai_edge_litert import schema_py_generated as schema
from numpy.testing import assert_equal

import treadle
from flatbuffer_models import Model, Subgraph
from treadle.compat import tflite as ours

STORED = np.uint8([[3, 9, 200]])


def dequantiser(signature=None):
    model = Model()
    model.main.tensor("int32")  # So that no index is a position.
    x = model.main.input("uint8", [1, 3], scale=0.5, zero_point=7)
    [y] = model.main.add("DEQUANTIZE", [x], [model.main.tensor("float32", [1, 3])])
    [z] = model.main.add("NEG", [y], [model.main.tensor("float32", [1, 3])])
    model.main.table.outputs = [z, y]
    for index in (x, y, z):
        model.main.table.tensors[index].shapeSignature = signature
    return model


def with_signatures():
    model = dequantiser()
    other = Subgraph(model)
    a, b = other.input("float32", [2]), other.input("float32", [2])
    other.table.outputs = other.add("SUB", [a, b], [other.tensor("float32", [2])], "Sub")

    def named(**indices):
        return [schema.TensorMapT(name, index) for name, index in indices.items()]

    model.table.signatureDefs = [
        schema.SignatureDefT(named(x=1), named(real=2, negated=3), "decode", 0),
        schema.SignatureDefT(named(second=b, first=a), named(rest=2), "subtract", 1),
    ]
    return model


def agree(model, script):
    """`script` takes an Interpreter, and yields whatever it sees."""
    seen = [list(script(each.Interpreter(model_content=model.content()))) for each in (ours, peer)]
    assert seen[0]
    assert repr(seen[0]) == repr(seen[1])


def ends(interpreter):
    return interpreter.get_input_details(), interpreter.get_output_details()


@pytest.mark.parametrize("signature", [None, [-1, 3]])
def test_details_and_a_run(signature):
    def script(interpreter):
        yield ends(interpreter)
        interpreter.allocate_tensors()
        given = STORED.copy()
        interpreter.set_tensor(1, given)
        given[:] = 0
        interpreter.invoke()
        interpreter.get_tensor(3)[:] = 0
        yield [interpreter.get_tensor(index) for index in (1, 2, 3)]

    agree(dequantiser(signature), script)


def test_the_details_of_all_tensors():
    model = with_signatures()
    model.main.constant(np.int8([[1, 2, 3]]), scale=[0.5, 0.25, 2], axis=1)

    def script(interpreter):
        yield [interpreter.get_tensor_details(subgraph) for subgraph in (0, 1)]
        with pytest.raises(ValueError, match="subgraph"):
            interpreter.get_tensor_details(2)

    agree(model, script)


@pytest.mark.parametrize("subgraphs", [1, 2])
def test_the_details_outlast_the_file(tmp_path, subgraphs):
    model = with_signatures() if subgraphs > 1 else dequantiser()
    path, content = tmp_path / "m.tflite", model.content()
    path.write_bytes(content)
    interpreters = ours.Interpreter(path), peer.Interpreter(model_content=content)
    path.unlink()
    for subgraph in range(subgraphs):
        actual, expected = (each.get_tensor_details(subgraph) for each in interpreters)
        assert repr(actual) == repr(expected)


@pytest.mark.parametrize(("content", "code"), [(None, "file"), (b"no model", "invalid_model")])
def test_a_file_that_cannot_be_loaded_is_named(tmp_path, content, code):
    if content:
        (tmp_path / "m.tflite").write_bytes(content)
    with pytest.raises(treadle.Error, match=r"m\.tflite") as raised:
        ours.Interpreter(tmp_path / "m.tflite")
    assert raised.value.code == code


@pytest.mark.filterwarnings("ignore:.*experimental_preserve_all_tensors")
def test_intermediate_tensors_are_preserved_on_request():
    model = dequantiser()
    model.main.table.outputs = [3]
    for runtime in (peer, ours):
        interpreter = runtime.Interpreter(
            model_content=model.content(), experimental_preserve_all_tensors=True
        )
        interpreter.allocate_tensors()
        interpreter.set_tensor(1, STORED)
        interpreter.invoke()
        assert interpreter.get_tensor(2).tolist() == [[-2, 1, 96.5]]


def test_each_of_literts_keywords_is_taken_in_its_place(caplog):
    theirs = list(inspect.signature(peer.Interpreter).parameters)
    assert list(inspect.signature(ours.Interpreter).parameters)[:-1] == theirs
    ours.Interpreter(None, dequantiser().content(), experimental_disable_delegate_clustering=True)
    assert "experimental_disable_delegate_clustering is ignored" in caplog.text


def test_tensor_gives_the_memory_itself():
    def script(interpreter):
        interpreter.allocate_tensors()
        given, result = interpreter.tensor(1), interpreter.tensor(2)
        for value in (9, 11):
            given()[0] = value
            interpreter.invoke()
            yield result().copy()

    agree(dequantiser(), script)


@pytest.mark.parametrize(
    ("signature", "strict"), [(None, False), ([-1, -1], True), ([-1, 3], False)]
)
def test_resizing(signature, strict):
    def script(interpreter):
        for shape in ([4, 3], [2, 5], [1, 3]):
            interpreter.resize_tensor_input(1, shape, strict=strict)
            interpreter.allocate_tensors()
            yield ends(interpreter)
            interpreter.set_tensor(1, np.resize(STORED, shape))
            interpreter.invoke()
            yield interpreter.get_tensor(3)

    agree(dequantiser(signature), script)


def test_signature_runners():
    def script(interpreter):
        yield interpreter.get_signature_list()
        yield sorted(interpreter.get_signature_runner("decode")(x=STORED).items())
        subtract = interpreter.get_signature_runner("subtract")
        yield sorted(subtract.get_input_details().items()), subtract.get_output_details()
        for size in (2, 3):
            yield subtract(first=np.ones(size, "f"), second=np.arange(size, dtype="f"))

    agree(with_signatures(), script)


def test_the_tool_runs_another_subgraph(tool, tmp_path):
    (tmp_path / "m").write_bytes(with_signatures().content())
    (tmp_path / "a").write_text("5 7")
    (tmp_path / "b").write_text("1 2")
    printed = tool.output("execute-network", "-m", "m", "-x", 1, "-d", "a,b")
    assert printed.startswith("t2: 4.000000 5.000000 \n")
    assert "no subgraph 2" in tool.error("execute-network", "-m", "m", "-x", 2)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda it: it.set_tensor(1, np.int8(STORED)), r"must be uint8 \[1, 3\], not int8"),
        (lambda it: it.set_tensor(1, STORED[0]), r"not uint8 \[3\]"),
        (lambda it: it.get_tensor(9), "neither an input"),
        (lambda it: it.resize_tensor_input(2, [1, 3]), "not among the inputs"),
        (lambda it: it.resize_tensor_input(1, [2, 3], strict=True), "only the free axes"),
        (lambda it: it.get_signature_runner(), r"one of \['decode', 'subtract'\]"),
        (lambda it: it.get_signature_runner("decode")(y=STORED), r"the inputs are \['x'\]"),
        (lambda _: ours.Interpreter(), "model_path or model_content"),
        (lambda _: ours.load_delegate("libedgetpu.so.1"), "Edge TPU"),
        (lambda _: ours.load_delegate("armnn.so", {"enable-fast-math": "y"}), "true or false"),
    ],
)
def test_mistakes_are_value_errors_as_they_are_in_litert(mistake, message):
    with pytest.raises(ValueError, match=message) as raised:
        mistake(ours.Interpreter(model_content=with_signatures().content()))
    assert isinstance(raised.value, treadle.Error)


def test_the_backends_of_arm_nns_delegate_are_used(caplog):
    def load(backends):
        options = {"backends": backends, "logging-severity": "info", "enable-fast-math": "true"}
        delegates = [ours.load_delegate("libarmnnDelegate.so", options)]
        return ours.Interpreter(None, dequantiser().content(), delegates)

    interpreter = load("EthosNAcc, GpuAcc, CpuAcc")
    interpreter.set_tensor(1, STORED)
    interpreter.invoke()
    assert interpreter.get_tensor(2).tolist() == [[-2, 1, 96.5]]
    assert all(name in caplog.text for name in ("EthosNAcc", "logging-severity", "libarmnn"))
    assert "enable-fast-math" not in caplog.text
    with pytest.raises(treadle.Error, match="EthosN"):
        load("EthosN")


@pytest.mark.parametrize("is_saved", [False, True])
def test_the_delegates_cached_network_is_written_on_request(tmp_path, is_saved):
    options = {"backends": "GpuAcc,CpuAcc", "cached-network-filepath": tmp_path / "kept"}
    if is_saved:
        options["save-cached-network"] = "true"
    ours.Interpreter(None, dequantiser().content(), [ours.load_delegate("armnn.so", options)])
    assert (tmp_path / "kept").exists() == is_saved


def test_an_option_that_another_overrides_is_reported(caplog):
    ours.Interpreter(model_content=dequantiser().content(), num_threads=2, threads=1)
    assert "num_threads is ignored" in caplog.text


def test_the_details_of_real_models(shared):
    paths = sorted(shared.glob("models/*.tflite"))
    assert paths
    for path in paths:
        both = [each.Interpreter(str(path)) for each in (ours, peer)]
        for interpreter in both:
            interpreter.allocate_tensors()
        assert_equal(*map(ends, both), err_msg=path.name)
        assert both[0].get_signature_list() == both[1].get_signature_list()


def test_a_real_model_keeps_its_state_until_it_is_reset(shared):
    interpreter = ours.Interpreter(shared / "models/mnist_lstm_f32.tflite")
    run = interpreter.get_signature_runner()
    picture = np.random.default_rng(0).random((1, 28, 28), np.float32) / 4
    first, second = (run(fixed_input=picture)["sequential"] for _ in range(2))
    interpreter.reset_all_variables()
    assert not np.array_equal(first, second)
    assert_equal(run(fixed_input=picture)["sequential"], first)
