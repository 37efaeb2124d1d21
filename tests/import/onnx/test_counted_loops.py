"""Loops whose condition and slices follow from counters. Those that can be are one Scan."""

import itertools

import numpy as np
import pytest

from graphs import HOST_BACKENDS, assert_agree, load, parse, run_onnxruntime

# `j` starts at START and is UPDATE'd; `n` is the length of x. The body has to give `on` and `row`.
LOOP = """(float[steps, 4] x) => (int64 end, float[4] last, float[?, 4] all) {
    zero = Constant <value_int = 0> ()
    one = Constant <value_int = 1> ()
    two = Constant <value_int = 2> ()
    seven = Constant <value_int = 7> ()
    axes = Constant <value_ints = [0]> ()
    first = Constant <value_floats = [1.0, 2.0, 3.0, 4.0]> ()
    shape = Shape(x)
    n = Gather(shape, zero)
    top = Sub(n, one)
    start = Identity(START)
    end, last, all = Loop(LIMIT, , start, first) <
      body = b (int64 i, bool go, int64 j, float[4] state)
          => (bool on, int64 k, float[4] next, float[4] shown) {
        above = Add(j, one)
        k = UPDATE
        BODY
        sum = Add(state, row)
        next = Tanh(sum)
        shown = Neg(next)}>}"""

GATHER = "row = Gather(x, j)"
WINDOW = """from = Unsqueeze(j, axes)  after = Add(j, WIDTH)  to = Unsqueeze(after, axes)
    rows = Slice(x, from, to, axes)  row = ReduceSum <keepdims = 0> (rows, axes)"""


def loop(body, limit="n", start="zero", update="Identity(above)"):
    text = LOOP.replace("BODY", body).replace("LIMIT", limit).replace("START", start)
    return parse(text.replace("UPDATE", update))


def window(width):
    return WINDOW.replace("WIDTH", width)


COUNTED = {
    "up to a limit": loop(f"on = Identity(go) {GATHER}"),
    "while less": loop(f"on = Less(k, n) {GATHER}", limit='""'),
    "while at most": loop(f"on = LessOrEqual(k, top) {GATHER}", '""', update="Add(j, two)"),
    "until equal": loop(f"same = Equal(k, n) on = Not(same) {GATHER}", limit='""'),
    "downwards": loop(f"on = GreaterOrEqual(k, zero) {GATHER}", "n", "top", "Sub(j, one)"),
    "a slice": loop(f"on = Identity(go) {window('one')}"),
    "overlapping windows": loop(f"on = Less(k, top) {window('two')}"),
    "a counter that is none": loop("on = Identity(go) row = Gather(x, i)", update="Add(j, i)"),
    "from the end": loop("on = Identity(go) back = Sub(j, n) row = Gather(x, back)"),
}

# In each, the first two iterations suggest something that a later one belies.
NOT_COUNTED = {
    "windows that are cut short": loop(f"on = Identity(go) {window('seven')}"),
    "a slice that wraps": loop(
        "on = Identity(go) j2 = Sub(j, seven) " + window("one").replace("(j,", "(j2,")
    ),
    "doubling": loop(f"on = Less(k, n) {GATHER}", "n", "one", "Mul(j, two)"),
    "squares": loop(f"square = Mul(k, k) on = Less(square, n) {GATHER}"),
    "a counter that saturates": loop(
        "on = Less(k, n) row = Gather(x, i)", update="Min(above, seven)"
    ),
    "either of two": loop(f"a = Less(k, seven) b = Less(k, top) on = Or(a, b) {GATHER}"),
    "a branch at one step": loop(
        """on = Identity(go)  is = Equal(j, seven)
        row = If(is) <then_branch = t () => (float[4] y) {y = Neg(first)},
                      else_branch = e () => (float[4] z) {z = Gather(x, j)}>"""
    ),
    "a condition on data": loop(
        f"{GATHER} peak = ReduceMax <keepdims = 0> (row) bar = Constant <value_float = 2.0> ()"
        " on = Less(peak, bar)"
    ),
}


def feed(length):
    return {"x": np.random.default_rng(length).standard_normal((length, 4), np.float32)}


@pytest.mark.parametrize(
    ("name", "backend"),
    [
        *itertools.product([*COUNTED, *NOT_COUNTED], HOST_BACKENDS),
        *itertools.product(["downwards", "overlapping windows", "a condition on data"], ["opencl"]),
    ],
)
def test_any_length(name, backend):
    model = (COUNTED | NOT_COUNTED)[name]
    session = load(model, backend)
    for length in (40, 41, 3, 2, 8, 300, 7, 18):
        assert_agree(session.run(feed(length)).values(), run_onnxruntime(model, feed(length)))


@pytest.mark.parametrize("name", COUNTED)
def test_a_counted_loop_is_one_kernel_for_all_lengths(name):
    session = load(COUNTED[name])
    for length in (40, 50, 5000):
        session.run(feed(length))
        assert "scan: " in str(session.plan())


def test_a_short_cell_that_slices_takes_one_launch():
    session = load(COUNTED["a slice"], "opencl")
    session.prepare({"x": (500, 4)})
    assert "scan in one work-group" in str(session.plan())
