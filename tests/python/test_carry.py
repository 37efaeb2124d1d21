"""State that an Execution carries from run to run, against ONNX Runtime or its definition."""

import numpy as np
import onnxruntime
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from onnx import parser

import treadle

# A token that is out of range fails the run only after the cache has been written.
CONCATENATING = """(float[batch, 2, new, 4] x, float[batch, 2, known, 4] past, int64[1] token)
        => (float[batch, 2, ?, 4] y, float[batch, 2, total, 4] present) {
    present = Concat <axis = 2> (past, x)
    mixed = Attention(x, present, present)
    y = Gather <axis = 2> (mixed, token)}"""

GROUPED = """(T[1, new, 64] x, T[1, 1, known, size] keys, T[1, 1, known, size] values,
         int64[1, total] mask)
        => (T[1, new, 32] y, T[1, 1, total, size] next_keys, T[1, 1, total, size] next_values) {
    one = Constant <value = int64[1] {1}> ()
    count = ReduceSum <keepdims = 0> (mask, one)
    last = Sub(count, one)
    last32 = Cast <to = 6> (last)
    length = Shape <start = 1> (mask)
    length32 = Cast <to = 6> (length)
    y, next_keys, next_values = com.microsoft.GroupQueryAttention
        <num_heads = 2, kv_num_heads = 1> (x, "", "", keys, values, last32, length32)}"""

SUMMING = """(float[batch, 3] x, float[2, ?, 3] state) => (float[2, ?, 3] y, float[2, ?, 3] next) {
    next = Add(state, x)
    y = Neg(state)}"""

FIRST = np.int64([0])


def model_of(graph):
    opsets = '["": 23, "com.microsoft": 1]'
    return parser.parse_model(
        f"<ir_version: 10, opset_import: {opsets}> g {graph}"
    ).SerializeToString()


@pytest.fixture(params=["cpu", "opencl", "reference"])
def backend(request):
    return request.param


@pytest.fixture
def random():
    return np.random.default_rng(0)


def carrying(graph, backend="cpu", **pairs):
    execution = treadle.Session(model_of(graph), backends=[backend]).execution()
    for output, name in pairs.items():
        execution.carry(output, name)
    return execution


class Peer:
    """Runs CONCATENATING, and hands its cache back by hand."""

    def __init__(self, past):
        self._session = onnxruntime.InferenceSession(model_of(CONCATENATING))
        self._past = past

    def step(self, x):
        y, self._past = self._session.run(None, {"x": x, "past": self._past, "token": FIRST})
        return y


def test_a_cache_grows_past_its_first_capacity(backend, random):
    execution = carrying(CONCATENATING, backend, present="past")
    peer = Peer(np.zeros((3, 2, 0, 4), np.float32))
    for new in [250, *[1] * 9, 4, 1]:
        x = random.standard_normal((3, 2, new, 4), np.float32)
        outputs = execution.run({"x": x, "token": FIRST})
        assert list(outputs) == ["y"]
        assert_allclose(outputs["y"], peer.step(x), atol=1e-5)


def test_a_run_that_fails_leaves_the_state_as_it_was(backend, random):
    execution = carrying(CONCATENATING, backend, present="past")
    peer = Peer(np.zeros((1, 2, 0, 4), np.float32))
    for given in [{}, {}, {"past": np.ones((1, 2, 5, 4), np.float32)}, {}]:
        x, junk = random.standard_normal((2, 1, 2, 1, 4), np.float32)
        with pytest.raises(treadle.Error, match="out of range"):
            execution.run({"x": junk * np.nan, "token": np.int64([5]), **given})
        assert_allclose(execution.run({"x": x, "token": FIRST})["y"], peer.step(x), atol=1e-5)


def test_an_input_that_is_given_replaces_the_state_and_is_never_written(random):
    execution = carrying(CONCATENATING, present="past")
    x = random.standard_normal((1, 2, 1, 4), np.float32)
    memory = random.standard_normal(100, np.float32)
    before, past = memory.copy(), memory[:24].reshape(1, 2, 3, 4)
    for _ in range(2):
        peer = Peer(past)
        for given in [{"past": past}, {}, {}]:
            assert_allclose(
                execution.run({"x": x, "token": FIRST, **given})["y"], peer.step(x), atol=1e-5
            )
    assert_array_equal(memory, before)


@pytest.mark.parametrize(("kind", "tolerance"), [("float", 1e-5), ("float16", 4e-3)])
def test_group_query_attention_gives_what_one_prompt_does(backend, random, kind, tolerance):
    graph = GROUPED.replace("T[", f"{kind}[")
    x = random.standard_normal((1, 9, 64)).astype({"float": np.float32}.get(kind, kind))
    empty = np.zeros((1, 1, 0, 16), x.dtype)
    feed = {"x": x, "keys": empty, "values": empty, "mask": np.ones((1, 9), np.int64)}
    expected = onnxruntime.InferenceSession(model_of(graph)).run(None, feed)[0]

    execution = carrying(graph, backend, next_keys="keys", next_values="values")
    for first, end in [(0, 5), (5, 6), (6, 7), (7, 9)]:
        y = execution.run({"x": x[:, first:end], "mask": np.ones((1, end), np.int64)})["y"]
        assert_allclose(y, expected[:, first:end], atol=tolerance)


def test_one_buffer_serves_as_a_past_and_its_present(backend, random):
    model = model_of(GROUPED.replace("T[", "float["))
    execution, peer = (
        treadle.Session(model, backends=[backend]).execution(),
        onnxruntime.InferenceSession(model),
    )
    caches = {name: np.zeros((1, 1, 12, 16), np.float32) for name in ("keys", "values")}
    for name, cache in caches.items():
        execution.bind(name, cache)
        execution.bind(f"next_{name}", cache)
    for new, total in [(3, 3), (1, 4), (1, 5)]:
        feed = {
            "x": random.standard_normal((1, new, 64), np.float32),
            "mask": np.ones((1, total), np.int64),
        }
        expected = peer.run(None, feed | caches)
        for got, want in zip([execution.run(feed)["y"], *caches.values()], expected, strict=True):
            assert_allclose(got, want, atol=1e-5)


def test_a_state_of_one_shape_starts_as_zeros_for_the_batch_and_can_be_reset():
    execution = carrying(SUMMING, next="state")
    x = np.ones((5, 3), np.float32)
    for _ in range(2):
        held = [execution.run({"x": x})["y"] for _ in range(3)]
        assert_array_equal(held, [np.full((2, 5, 3), -count) for count in range(3)])
        execution.reset_state()


def test_the_plan_shows_no_transfer_of_what_is_carried():
    graph = """(float[4] x, float[4] state) => (float[4] y, float[4] next) {
        next = Add(state, x)
        y = Neg(next)}"""
    session = treadle.Session(model_of(graph), backends=["opencl"])
    execution = session.execution()
    execution.carry("next", "state")
    execution.run({"x": np.ones(4, np.float32)})
    [step] = session.plan()["steps"]
    assert [each["direction"] for each in step["transfers"]] == ["upload", "download"]


def test_a_cache_grows_behind_a_branch():
    graph = """(float[1, 1] x, float[1, known] past, bool doubles)
            => (float[1, ?] y, float[1, ?] present) {
        present = If(doubles) <
            then_branch = t () => (float[1, ?] a) {
                twice = Add(x, x) a = Concat <axis = 1> (past, twice)},
            else_branch = e () => (float[1, ?] b) {b = Concat <axis = 1> (past, x)}>
        y = Neg(present)}"""
    execution = carrying(graph, present="past")
    for step in range(1, 6):
        y = execution.run({"x": np.float32([[step]]), "doubles": np.array(step % 2 == 0)})["y"]
    assert_array_equal(y, [[-1, -4, -3, -8, -5]])


def test_an_empty_output_does_not_replace_a_state():
    graph = """(float[n] x, float[?] state) => (float[?] y, float[n] next) {
        next = Neg(x)
        y = Neg(state)}"""
    execution = carrying(graph, next="state")
    execution.run({"x": np.float32([1, 2])})
    with pytest.raises(treadle.Error, match="'next' is empty"):
        execution.run({"x": np.float32([])})
    assert_array_equal(execution.run({"x": np.float32([3])})["y"], [1, 2])


@pytest.mark.parametrize(
    ("output", "name", "message"),
    [
        ("presents", "past", "no output.*'presents'"),
        ("y", "pasts", "no input.*'pasts'"),
        ("y", "past", "'past' is carried already"),
        ("present", "x", "'present' is carried already"),
        ("y", "token", "'y' is float32, and cannot be carried to 'token'"),
    ],
)
def test_a_wrong_pair_is_refused(output, name, message):
    with pytest.raises(treadle.Error, match=message):
        carrying(CONCATENATING, present="past").carry(output, name)


def test_a_carried_output_cannot_be_bound():
    with pytest.raises(treadle.Error, match="'present' is carried"):
        carrying(CONCATENATING, present="past").bind("present", np.zeros(9, np.float32))
