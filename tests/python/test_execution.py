"""Runs on bound memory, tensors on a device, and ending a run early."""

import gc
import threading

import numpy as np
import pytest

import treadle

SIZE = 8192  # Large enough to be used in place by a device that shares the host's memory.

ENDLESS = """(float[1] x) => (float[1] y) {
    go = Constant<value = bool {1}>()
    y = Loop<body = turn (int64 i, bool c, float[1] a) => (bool again, float[1] b) {
        b = Abs(a)
        zero = Constant<value = float {0}>()
        positive = Greater(b, zero)
        again = Squeeze(positive)
    }>("", go, x)
}"""


@pytest.fixture(params=["cpu", "opencl"])
def backend(request):
    return request.param


@pytest.fixture
def session(write_model, backend):
    model = write_model("(float[n] x) => (float[n] y, float[n] z) {y = Add(x, x) z = Neg(y)}")
    return treadle.Session(model, backends=[backend])


def counting(size=SIZE):
    return np.arange(size, dtype=np.float32)


def test_bound_memory_is_read_and_written_by_each_run(session):
    execution = session.execution()
    x, y = counting(), np.zeros(SIZE, np.float32)
    execution.bind("x", x)
    execution.bind("y", y)
    for turn in range(3):
        x += 1
        outputs = execution.run()
        assert np.shares_memory(outputs["y"], y)
        np.testing.assert_array_equal(y, 2 * (counting() + turn + 1))
        np.testing.assert_array_equal(outputs["z"], -y)


def test_allocated_and_plain_memory_may_take_turns(session):
    execution = session.execution()
    for turn in range(4):
        if turn % 2 == 0:
            x, y = execution.allocate("x", [SIZE]), execution.allocate("y", [SIZE])
        else:
            x, y = np.empty(SIZE + 1, np.float32)[1:], np.empty(SIZE + 1, np.float32)[1:]
            execution.bind("x", x)
            execution.bind("y", y)
        x[:] = counting() + turn
        execution.run()
        np.testing.assert_array_equal(y, 2 * (counting() + turn))


def test_memory_outlives_all_that_made_it(write_model, backend):
    session = treadle.Session(
        write_model("(float[9] x) => (float[9] y) {y = Neg(x)}"), backends=[backend]
    )
    execution = session.execution()
    del session
    execution.bind("x", counting(9))
    gc.collect()
    y = execution.allocate("y")
    execution.run()
    del execution
    gc.collect()
    np.testing.assert_array_equal(y, -counting(9))


def test_later_runs_leave_earlier_outputs_alone(session):
    execution = session.execution()
    for run in (execution.run, session.run):
        outputs = [run({"x": counting() + turn})["y"] for turn in range(12)]
        for turn, y in enumerate(outputs):
            np.testing.assert_array_equal(y, 2 * (counting() + turn))


def test_an_output_may_be_bound_to_its_own_input(write_model, backend):
    model = write_model("(float[64,64] x) => (float[64,64] y) {y = Transpose(x)}")
    execution = treadle.Session(model, backends=[backend]).execution()
    both = counting(64 * 64).reshape(64, 64)
    execution.bind("x", both)
    execution.bind("y", both)
    execution.run()
    np.testing.assert_array_equal(both, counting(64 * 64).reshape(64, 64).T)


def test_an_empty_output_shares_no_memory_wherever_it_points(write_model, backend):
    model = write_model(
        "(float[n] x, float[m] w) => (float[n] y, float[m] z) {y = Neg(x) z = Neg(w)}"
    )
    execution = treadle.Session(model, backends=[backend]).execution()
    y = np.zeros(8, np.float32)
    execution.bind("y", y)
    execution.bind("z", y[2:][:0])
    outputs = execution.run({"x": counting(8), "w": counting(0)})
    np.testing.assert_array_equal(y, -counting(8))
    assert outputs["z"].shape == (0,)


def test_a_bound_output_must_be_large_enough_for_what_the_data_gives(write_model, backend):
    model = write_model("(float[5] x) => (int64[1,n] y) {y = NonZero(x)}")
    execution = treadle.Session(model, backends=[backend]).execution()
    execution.bind("y", np.zeros(3, np.int64))
    assert execution.run({"x": np.float32([0, 1, 0, 1, 0])})["y"].tolist() == [[1, 3]]
    assert execution.run({"x": np.zeros(5, np.float32)})["y"].shape == (1, 0)
    with pytest.raises(treadle.Error, match=r"'y' has the shape \[1, 5\]"):
        execution.run({"x": np.ones(5, np.float32)})
    execution.bind("y", np.zeros((1, 5), np.int64))
    assert execution.run()["y"].tolist() == [[0, 1, 2, 3, 4]]


def test_one_models_device_output_feeds_another(write_model, session):
    first = treadle.Session(
        write_model("(float[n] x) => (float[n] y) {y = Neg(x)}"), backends=["opencl"]
    )
    execution = first.execution()
    execution.keep_on_device("y")
    y = execution.run({"x": counting()})["y"]
    del first, execution
    assert isinstance(y, treadle.DeviceTensor)
    assert (y.shape, y.dtype) == ((SIZE,), np.float32)
    np.testing.assert_array_equal(session.run({"x": y})["z"], 2 * counting())
    second = session.execution()
    second.bind("z", y)
    second.run({"x": counting() + 1})
    np.testing.assert_array_equal(y.numpy(), -2 * (counting() + 1))


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda e: e.run(), "input 'x' is missing"),
        (lambda e: e.bind("X", counting()), "no input or output 'X'"),
        (lambda e: e.bind("x", np.zeros(3)), r"should be float32\[n\], not float64"),
        (lambda e: e.bind("y", np.zeros(3)), "cannot be bound to a float64"),
        (lambda e: e.bind("x", counting()[::2]), "contiguous"),
        (lambda e: e.bind("y", np.frombuffer(bytes(4), np.float32)), "read-only"),
        (lambda e: e.bind("x", [1.0]), "not list"),
        (lambda e: e.bind(0, counting()), "the name"),
        (lambda e: e.bind("\udc80", counting()), "the name"),
        (lambda e: e.run({"\udc80": counting()}), "input names"),
        (lambda e: e.allocate("x"), "needs a shape"),
        (lambda e: e.allocate("x", [-1]), "negative|should be"),
        (lambda e: e.keep_on_device("x"), "no output 'x'"),
        (lambda e: e.run({"y": counting()}), "'y' is an output"),
        (lambda e: (e.bind("z", e.allocate("y", [3])), e.run({"x": counting(3)})), "same memory"),
    ],
)
def test_misuse_is_explained(session, misuse, message):
    with pytest.raises(treadle.Error, match=message):
        misuse(session.execution())


@pytest.mark.parametrize(
    ("option", "code"), [("loop_timeout", "timeout"), ("deadline", "deadline")]
)
def test_a_limit_ends_a_run_with_its_own_code(write_model, backend, option, code):
    session = treadle.Session(write_model(ENDLESS), backends=[backend], **{option: 2})
    with pytest.raises(treadle.Error, match=option) as raised:
        session.run({"x": np.ones(1, np.float32)})
    assert raised.value.code == code
    assert session.run({"x": np.zeros(1, np.float32)})["y"] == 0


def test_another_thread_may_cancel_and_do_nothing_else(write_model, backend):
    execution = treadle.Session(write_model(ENDLESS), backends=[backend]).execution()
    codes = []

    def run():
        while not codes:
            try:
                execution.run({"x": np.ones(1, np.float32)})
            except treadle.Error as error:
                if "another thread" not in str(error):
                    codes.append(error.code)

    def meddle():
        while thread.is_alive():
            execution.reset_state()

    thread = threading.Thread(target=run)
    thread.start()
    with pytest.raises(treadle.Error, match="another thread"):
        meddle()
    while thread.is_alive():
        execution.cancel()
        thread.join(0.01)
    assert codes == ["cancelled"]
    assert execution.run({"x": np.zeros(1, np.float32)})["y"] == 0


def test_an_observer_sees_tensors_that_would_be_fused_away(write_model, backend):
    model = write_model("(float[3] x) => (float[3] y) {a = Neg(x) b = Add(a, a) y = Abs(b)}")
    session = treadle.Session(model, backends=[backend])
    seen = {}
    assert session.observe({"x": counting(3)}, seen.__setitem__)["y"].tolist() == [0, 2, 4]
    assert {name: array.tolist() for name, array in seen.items()} == {
        "a": [0, -1, -2],
        "b": [0, -2, -4],
        "y": [0, 2, 4],
    }
    seen.clear()
    session.observe({"x": counting(3)}, seen.__setitem__, iter(["b"]))
    assert list(seen) == ["b"]
    with pytest.raises(treadle.Error, match="gives 'c'"):
        session.observe({"x": counting(3)}, seen.__setitem__, ["c"])


@pytest.mark.parametrize(
    ("observer", "names", "message"),
    [(None, [], "must be a function"), (print, None, "a list of"), (print, "y", "a list of")],
)
def test_a_wrong_way_to_observe_is_explained(session, observer, names, message):
    with pytest.raises(treadle.Error, match=message):
        session.observe({"x": counting()}, observer, names)
