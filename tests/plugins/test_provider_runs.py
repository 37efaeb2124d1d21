"""Running through the provider for ONNX Runtime: memory, threads, options and failures."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import numpy_helper
from onnxruntime import OrtValue
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument

import provider
import treadle
from graphs import assert_agree, parse, run_onnxruntime
from processes import python
from provider import open_session, report

RANDOM = np.random.default_rng(0)
WEIGHTS = RANDOM.standard_normal((32, 32), np.float32)


def rows(count):
    return RANDOM.standard_normal((count, 32), np.float32)


def product(weights=WEIGHTS, inputs=""):
    model = parse(f"(float[n,{len(weights)}] x{inputs}) => (float[n,m] y) {{y = MatMul(x, w)}}")
    model.graph.initializer.append(numpy_helper.from_array(weights, "w"))
    return model


@pytest.mark.parametrize("backends", ["cpu", "opencl,cpu"])
def test_a_free_axis_takes_any_size(backends):
    session = open_session(product(), backends=backends)
    inputs = [rows(count) for count in (2, 5, 0, 1, 5)]
    outputs = [session.run(None, {"x": x})[0] for x in inputs]
    assert_agree(outputs, [x @ WEIGHTS for x in inputs])


def test_outputs_whose_sizes_depend_on_data():
    session = open_session(parse("(float[4] x) => (int64[1,n] y) {y = NonZero(x)}"))
    for x in np.float32([[1, 0, 2, 0], [0, 0, 0, 0], [1, 2, 3, 0]]):
        assert_agree(session.run(None, {"x": x}), [np.stack(x.nonzero())])


def test_outputs_that_no_kernel_writes():
    model = parse("""(float[n] x) => (float[n] same, float[n] again, int64[1] size) {
        same = Identity(x)  again = Identity(same)  size = Shape(x)}""")
    session = open_session(model, optimise=False)
    for feed in ({"x": np.arange(size, dtype=np.float32)} for size in (2, 3, 4)):
        assert_agree(session.run(None, feed), run_onnxruntime(model, feed))


def test_an_input_that_is_not_aligned():
    x = np.frombuffer(bytearray(1 + 4 * 32), np.float32, offset=1).reshape(1, 32)
    x[:] = rows(1)
    assert_agree(open_session(product()).run(None, {"x": x}), [x @ WEIGHTS])


def test_external_weights_are_not_needed_after_loading(tmp_path):
    path = tmp_path / "model.onnx"
    onnx.save(product(), path, save_as_external_data=True, location="weights")
    session = open_session(path)
    (tmp_path / "weights").write_bytes(b"")
    x = rows(3)
    assert_agree(session.run(None, {"x": x}), [x @ WEIGHTS])


def test_external_weights_that_the_program_gives_in_memory(tmp_path):
    path, own = tmp_path / "model.onnx", 2 * WEIGHTS
    onnx.save(product(), path, save_as_external_data=True)
    settings, value = onnxruntime.SessionOptions(), OrtValue.ortvalue_from_numpy(own)
    settings.add_external_initializers(["w"], [value])
    x = rows(3)
    assert_agree(open_session(path, settings).run(None, {"x": x}), [x @ own])


def test_weights_that_are_listed_as_inputs_are_constants_until_a_run_overrides_them(capfd):
    model, x = product(inputs=", float[32,32] w"), rows(3)
    assert_agree(open_session(model).run(None, {"x": x}), [x @ WEIGHTS])

    session, own = open_session(model, whole=False), WEIGHTS.copy()
    for factor in (1, 2, 3):
        own *= factor
        assert_agree(session.run(None, {"x": x, "w": own}), [x @ own])
        assert_agree(session.run(None, {"x": x}), [x @ WEIGHTS])


def bound_run(session, x, y):
    binding = session.io_binding()
    binding.bind_ortvalue_input("x", OrtValue.ortvalue_from_numpy(x))
    binding.bind_output("y", "cpu", 0, y.dtype, y.shape, y.ctypes.data)
    session.run_with_iobinding(binding)


def test_io_binding_writes_to_the_memory_of_the_program():
    session, x, y = open_session(product()), rows(3), rows(3)
    bound_run(session, x, y)
    assert_agree([y], [x @ WEIGHTS])


def test_one_array_may_be_bound_as_input_and_output():
    session, x = open_session(product()), rows(64)
    expected = x @ WEIGHTS
    bound_run(session, x, x)
    assert_agree([x], [expected])


def test_a_bound_output_of_another_shape_is_an_error_and_is_left_alone():
    session, y = open_session(product(), whole=False), np.zeros((2, 32), np.float32)
    with pytest.raises(RuntimeError, match="shape"):
        bound_run(session, rows(3), y)
    assert not y.any()


def test_threads_that_share_a_session_get_their_own_results():
    session, inputs = open_session(product()), [rows(1 + index % 7) for index in range(400)]
    with ThreadPoolExecutor(8) as threads:
        outputs = list(threads.map(lambda x: session.run(None, {"x": x})[0], inputs))
    assert_agree(outputs, [x @ WEIGHTS for x in inputs])


def test_a_run_that_is_terminated_does_not_start():
    options = onnxruntime.RunOptions()
    options.terminate = True
    with pytest.raises(Fail, match="terminate"):
        open_session(product()).run(None, {"x": rows(1)}, options)


def test_the_options_of_the_provider_override_the_environment(monkeypatch, capfd):
    monkeypatch.setenv("TREADLE_OPTIONS", "backends=cpu fp16=true")
    open_session(product(), backends="reference")
    assert report() == "1 of 1 nodes on reference"
    assert "fp16 is ignored" in capfd.readouterr().err


def test_the_report_names_the_devices():
    open_session(product(), backends="opencl,cpu")
    assert report() == f"1 of 1 nodes on {treadle.devices()[0].name} and cpu"


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("thread", "2", "'thread'"),
        ("fp16", "maybe", "'maybe'"),
        ("backends", "cuda", "'cuda'"),
        ("backends", "opencl:99", "matches '99'"),
        ("cpu.threads", "many", "'many'"),
    ],
)
def test_a_wrong_option_fails_the_session(name, value, cause):
    with pytest.raises(Exception, match=f"INVALID_ARGUMENT.*{cause}"):
        open_session(product(), whole=False, **{name: value})


def test_a_wrong_variable_fails_the_session(monkeypatch):
    monkeypatch.setenv("TREADLE_OPTIONS", "thread=2")
    with pytest.raises(Exception, match=r"INVALID_ARGUMENT.*TREADLE_OPTIONS"):
        open_session(product())


@pytest.mark.parametrize("whole", [False, True])
def test_wrong_inputs_fail_their_own_run_alone(whole):
    model = parse("(float[3] x, int64[n] i) => (float[n] y) {y = Gather(x, i)}")
    session, x = open_session(model, whole=whole), np.float32([4, 5, 6])
    with pytest.raises(InvalidArgument):
        session.run(None, {"x": x, "i": np.int64([7])})
    assert session.run(None, {"x": x, "i": np.int64([2])})[0].tolist() == [6]


def test_a_limit_of_treadle_is_not_escaped_by_falling_back():
    endless = parse("""(float[1] x) => (float[1] y) <bool yes = {1}> {
        y = Loop("", yes, x) <body = turn (int64 i, bool go, float[1] a) => (bool on, float[1] b) {
            b = Abs(a) zero = Constant<value = float[1] {0}>() on = GreaterOrEqual(b, zero)}>}""")
    with pytest.raises(Fail, match="loop"):
        open_session(endless, whole=False, loop_timeout="0.05").run(None, {"x": np.float32([1])})


MEASURING = f"""
    import ctypes, os, sys, numpy as np
    sys.path.append({str(Path(provider.__file__).parent)!r})
    from provider import open_session

    class Heap(ctypes.Structure):
        _fields_ = [("field%d" % index, ctypes.c_size_t) for index in range(10)]

    library = ctypes.CDLL(None)
    library.mallinfo2.restype = Heap

    def allocated():
        heap = library.mallinfo2()
        return heap.field4 + heap.field7

    def resident():
        library.malloc_trim(0)
        return int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
"""


def test_a_thousand_sessions_leave_memory_flat(tmp_path):
    onnx.save(product(), tmp_path / "model.onnx")
    source = """
    for count in (100, 1000):
        before = allocated(), len(os.listdir("/proc/self/task"))
        for turn in range(count):
            open_session(sys.argv[1], threads="2").run(None, {"x": np.ones((2, 32), "f")})
    print(allocated() - before[0], len(os.listdir("/proc/self/task")) - before[1])
    """
    heap_bytes, threads = map(int, python(MEASURING + source, tmp_path / "model.onnx").split())
    assert heap_bytes < 16 * 1000  # The smallest block has 32.
    assert threads <= 1  # One that has been joined may be listed for a moment more.


@pytest.mark.parametrize("is_external", [False, True])
def test_one_copy_of_the_weights_stays(is_external, tmp_path):
    weights = RANDOM.standard_normal((4096, 4096), np.float32)
    onnx.save(product(weights), tmp_path / "large.onnx", save_as_external_data=is_external)
    onnx.save(product(), tmp_path / "small.onnx")
    source = """
    open_session(sys.argv[1] + "/small.onnx").run(None, {"x": np.ones((2, 32), "f")})
    before = resident()
    session = open_session(sys.argv[1] + "/large.onnx")
    session.run(None, {"x": np.ones((2, 4096), "f")})
    print(resident() - before)
    """
    assert int(python(MEASURING + source, tmp_path)) < 1.2 * weights.nbytes


def test_a_run_takes_no_memory_for_copies_of_its_inputs_and_outputs(write_model):
    source = """
    session = open_session(sys.argv[1])
    x, y = np.ones((2, 1 << 23), "f")
    binding = session.io_binding()
    binding.bind_cpu_input("x", x)
    binding.bind_output("y", "cpu", 0, y.dtype, y.shape, y.ctypes.data)
    before = resident()
    session.run_with_iobinding(binding)
    peak = int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) * 1024
    print((peak - before) / y.nbytes, y.max())
    """
    model = write_model("(float[n] x) => (float[n] y) {y = Neg(x)}")
    copies, largest = map(float, python(MEASURING + source, model).split())
    assert largest == -1
    assert copies < 0.5
