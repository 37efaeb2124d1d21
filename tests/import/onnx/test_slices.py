"""Slices whose bounds come from data, against ONNX Runtime."""

import itertools

import numpy as np
import pytest

from graphs import BACKENDS, HOST_BACKENDS, Graph, assert_agree, check, load, parse, run_onnxruntime

ONE_AXIS = """(float[2, 4] x, int64[1] start, int64[1] end, int64[1] step) => (float[2, ?] y) {
    axes = Constant <value_ints = [-1]> ()
    y = Slice(x, start, end, axes, step)}"""

CROP = """(float[5, 3, 6] x, int32[3] starts, int32[3] ends) => (float[?, ?, ?] y) {
    y = Slice(x, starts, ends)}"""

# Sums the windows of three rows, of which the last two are cut short.
WINDOWS = """(float[?, 2] x, int64 count) => (float[2] y) {
    zero = Constant <value_floats = [0.0, 0.0]> ()
    y = Loop(count, , zero) <body = b (int64 i, bool go, float[2] sum) => (bool on, float[2] next) {
        on = Identity(go)
        first = Constant <value_ints = [0]> ()
        three = Constant <value_ints = [3]> ()
        start = Unsqueeze(i, first)
        end = Add(start, three)
        window = Slice(x, start, end, first)
        total = ReduceSum <keepdims = 0> (window, first)
        next = Add(sum, total)}>}"""


@pytest.mark.parametrize("backend", HOST_BACKENDS)
@pytest.mark.parametrize("step", [1, 2, 7, -1, -3])
def test_all_bounds_along_one_axis(step, backend):
    model = parse(ONE_AXIS)
    session = load(model, backend)
    x = np.arange(8, dtype=np.float32).reshape(2, 4)
    for start, end in itertools.product([-(2**63), *range(-5, 6), 2**62], repeat=2):
        feed = {
            "x": x,
            "start": np.int64([start]),
            "end": np.int64([end]),
            "step": np.int64([step]),
        }
        assert_agree(session.run(feed).values(), run_onnxruntime(model, feed))


@pytest.mark.parametrize("is_known", [False, True])
@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_the_largest_integer_is_an_open_end_in_either_direction(dtype, is_known):
    graph = Graph()
    ends = dtype([np.iinfo(dtype).max] * 2)
    bounds = [dtype([1, -2]), ends if is_known else graph.given(ends)]
    graph.check(graph.Slice(graph.input(3, 5), *bounds, dtype([0, 1]), dtype([1, -1])))


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_crop_that_moves(backend):
    model = parse(CROP)
    session = load(model, backend)
    x = np.arange(90, dtype=np.float32).reshape(5, 3, 6)
    for corner in [(0, 0, 0), (2, 0, 1), (-4, 0, 3), (4, 1, 5), (5, 0, 0)]:
        feed = {"x": x, "starts": np.int32(corner), "ends": np.int32(np.add(corner, [2, 9, 3]))}
        assert_agree(session.run(feed).values(), run_onnxruntime(model, feed))


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_loop_that_slices_by_its_counter(backend):
    x = np.arange(200, dtype=np.float32).reshape(100, 2)
    check(parse(WINDOWS), {"x": x, "count": np.array(100)}, [backend])
