"""treadle.compat.onnxruntime, beside ONNX Runtime itself."""

import dataclasses
import pickle
from concurrent.futures import ThreadPoolExecutor, wait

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


def test_settings_without_effect_are_reported_by_name(model, caplog):
    ours.InferenceSession(model, ours.SessionOptions(intra_op_num_threads=1), [CPU])
    assert not caplog.messages

    options = ours.SessionOptions(optimized_model_filepath="out.onnx", enable_mem_pattern=False)
    options.add_session_config_entry("session.use_env_allocators", "1")
    session = ours.InferenceSession(model, options, [CPU], [{"arena": 1}], ["NchwcTransformer"])
    run_options = ours.RunOptions(logid="request")
    run_options.add_run_config_entry("memory.shrink", "cpu:0")
    assert run_options.get_run_config_entry("memory.shrink") == "cpu:0"
    for _ in range(2):
        session.run(None, FEED, run_options)
    names = """optimized_model_filepath enable_mem_pattern session.use_env_allocators
        memory.shrink 'arena' disabled_optimizers RunOptions.logid"""
    assert [caplog.text.count(name) for name in names.split()] == [1] * 7


@pytest.mark.parametrize("provider", ["CUDAExecutionProvider", "OpenCLExecutionProvider"])
def test_device_id_chooses_the_device(model, provider, caplog):
    last = sum(device.backend == "opencl" for device in treadle.devices()) - 1
    session = ours.InferenceSession(model, providers=[(provider, {"device_id": last}), CPU])
    assert session.get_provider_options()["OpenCLExecutionProvider"] == {"device_id": str(last)}
    assert session.run(["e"], FEED) == [10]
    assert not caplog.messages

    session.set_providers([provider], [{"device_id": str(last + 1)}])
    assert session.get_providers() == [CPU]
    assert f"device_id {last + 1} is ignored" in caplog.text

    ours.InferenceSession(model, providers=[(provider, {"device_id": last})], backends=["cpu"])
    assert "device_id" in caplog.messages[-1]
    with pytest.raises(ValueError, match="2 providers, but options for 1"):
        session.set_providers([provider, CPU], [{}])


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


def terminated(runtime):
    options = runtime.RunOptions()
    options.terminate = True
    return options


@pytest.mark.parametrize(
    ("mistake", "kind"),
    [
        (lambda r, model: r.InferenceSession(model.with_name("missing")), "NoSuchFile"),
        (lambda r, model: r.InferenceSession(model.read_bytes()[:-9]), "InvalidProtobuf"),
        (lambda r, model: r.InferenceSession(model).run(["f"], FEED), "InvalidArgument"),
        (
            lambda r, model: r.InferenceSession(model).run(None, {**FEED, "b": FEED["a"]}),
            "InvalidArgument",
        ),
        (lambda r, model: r.InferenceSession(model).run(None, FEED, terminated(r)), "Fail"),
    ],
)
def test_errors_have_the_same_classes(model, mistake, kind):
    for runtime in (peer, ours):
        with pytest.raises(getattr(runtime.capi.onnxruntime_pybind11_state, kind)) as raised:
            mistake(runtime, model)
    assert isinstance(raised.value, treadle.Error)


def test_terminate_ends_a_run_from_another_thread(write_model):
    path = write_model("""(bool go, float x) => (float y) {y = Loop("", go, x) <body =
        b (int64 i, bool c, float v) => (bool d, float w) {d = Identity(c) w = Neg(v)}>}""")
    session, options = ours.InferenceSession(path), ours.RunOptions()
    with ThreadPoolExecutor() as pool:
        feed = {"go": np.array(True), "x": np.float32(3)}
        endless = [pool.submit(session.run, None, feed, options) for _ in range(2)]
        assert not wait(endless, timeout=0.2).done
        options.terminate = True
        assert [run.exception().code for run in endless] == ["cancelled"] * 2
    options.terminate = False
    assert session.run(None, {**feed, "go": np.array(False)}, options) == [3]


def test_a_free_dimension_is_overridden(write_model):
    path = write_model("(float[batch,length] x) => (float[batch,length] y) {y = Neg(x)}")
    for runtime in (peer, ours):
        options = runtime.SessionOptions()
        options.add_free_dimension_override_by_name("batch", 2)
        session = runtime.InferenceSession(path, options)
        assert [arg.shape for arg in session.get_inputs() + session.get_outputs()] == [
            [2, "length"]
        ] * 2
        assert_array_equal(session.run(None, {"x": FEED["a"]})[0], -FEED["a"])
        with pytest.raises(runtime.capi.onnxruntime_pybind11_state.InvalidArgument):
            session.run(None, {"x": FEED["a"][:1]})


def agree(script):
    """`script` takes a runtime, and yields whatever it sees."""
    seen = [[repr(each) for each in script(runtime)] for runtime in (ours, peer)]
    assert seen[0]
    assert seen[0] == seen[1]


def test_ort_values(model):
    def script(runtime):
        array = FEED["a"].copy()
        shared = runtime.OrtValue.ortvalue_from_numpy(array)
        shared.update_inplace(array * 2)
        yield array, shared.data_ptr() == array.ctypes.data
        feed = {"a": shared, "b": runtime.OrtValue.ortvalue_from_numpy(FEED["b"])}
        session = runtime.InferenceSession(model)
        yield session.run(None, feed)
        results = session.run_with_ort_values(None, feed)
        yield [value.numpy() for value in results]
        empty = [runtime.OrtValue.ortvalue_from_shape_and_type([2, 0], t) for t in (np.int8, 7)]
        for value in results + empty:
            yield value.shape(), value.data_type(), value.element_type(), value.device_name()
            yield value.is_tensor(), value.has_value(), value.tensor_size_in_bytes()

    agree(script)


def test_a_binding_reads_and_writes_the_callers_memory(model):
    def script(runtime):
        session = runtime.InferenceSession(model)
        a, c, e = FEED["a"].copy(), np.zeros((2, 2)), np.zeros((), np.float32)
        binding = session.io_binding()
        binding.bind_input("a", "cpu", 0, np.float32, a.shape, a.ctypes.data)
        binding.bind_cpu_input("b", FEED["b"])
        binding.bind_ortvalue_output("e", runtime.OrtValue.ortvalue_from_numpy(e))
        binding.bind_output("d")
        binding.bind_output("c", "cpu", 0, np.float64, c.shape, c.ctypes.data)
        for _ in range(2):
            a += 1
            session.run_with_iobinding(binding)
            binding.synchronize_outputs()
            yield c, e, binding.copy_outputs_to_cpu()
        binding.clear_binding_outputs()
        binding.bind_output("c")
        binding.bind_cpu_input("a", a[:1])
        session.run_with_iobinding(binding)
        yield [value.numpy() for value in binding.get_outputs()]

    agree(script)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda b: b.bind_cpu_input("z", FEED["a"]), "no input 'z'"),
        (lambda b: b.bind_output("c", "cuda"), "not on 'cuda'"),
        (lambda b: b.bind_input("a", "cpu", 0, np.float32, [2, 2], 0), "at address 0"),
        (lambda b: b.bind_cpu_input("a", np.array(["text"])), "not supported"),
        (lambda b: b.clear_binding_inputs(), "are missing"),
        (lambda b: b.clear_binding_outputs(), "no output is bound"),
        (lambda b: b.bind_ortvalue_output("c", ours.OrtValue(np.zeros(4))), "cannot hold"),
    ],
)
def test_mistakes_in_a_binding_are_named(model, mistake, message):
    def run():
        session = ours.InferenceSession(model)
        binding = ours.IOBinding(session)
        for name, array in FEED.items():
            binding.bind_cpu_input(name, array)
        binding.bind_output("c")
        mistake(binding)
        session.run_with_iobinding(binding)

    with pytest.raises(treadle.Error, match=message):
        run()
