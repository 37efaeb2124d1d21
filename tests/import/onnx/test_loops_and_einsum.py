"""Loops and Einsum, beyond the cases that ONNX publishes."""

import numpy as np
import onnx
import pytest

import treadle
from graphs import BACKENDS, Graph, assert_agree, run, run_onnxruntime

GROWING = """(float[1] x, float limit, int64 most) => (float[?] grown, float[?] totals) {
    start = Constant <value = bool {1}> ()
    grown, totals = Loop(most, start, x) <
        body = b (int64 turn, bool go, float[?] list) => (bool on, float[?] next, float total) {
            next = Concat <axis = 0> (list, x)
            total = ReduceSum <keepdims = 0> (next)
            on = Less(total, limit)}>}"""

NESTED = """(float[1] x, float limit, int64 most) => (float[1] y) {
    count = Constant <value = int64 {COUNT}> ()
    y = Loop(count, , x) <body = outer (int64 i, bool go, float[1] a) => (bool on, float[1] d) {
        on = Identity(go)
        inner_count = Min(i, most)
        d = Loop(inner_count, , a) <
          body = inner (int64 j, bool g, float[1] b) => (bool o, float[1] c) {
            o = Identity(g)
            c = Add(b, limit)}>}>}"""

COUNTED = """(float[1] x, float limit, int64 most) => (float[1] y, float[?, 1] all) {
    count = Constant <value = int64 {COUNT}> ()
    y, all = Loop(count, , x) <
        body = b (int64 i, bool go, float[1] a) => (bool on, float[1] c, float[1] d) {
            on = Identity(go)  c = Add(a, limit)  d = Neg(a)}>}"""


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("text", [GROWING, NESTED.replace("COUNT", "4")], ids=["growing", "nested"])
def test_loops_that_depend_on_data(text, backend, write_model):
    path = write_model(text)
    session = treadle.Session(path, backends=[backend])
    for limit, most in [(7, 100), (7, 2), (0, 1), (7, 0)]:
        feed = {"x": np.float32([2]), "limit": np.array(limit, np.float32), "most": np.array(most)}
        assert_agree(session.run(feed).values(), run_onnxruntime(onnx.load(path), feed))


@pytest.mark.parametrize("count", [0, 3, 300])
def test_counted_loops_short_and_long(count, write_model):
    model = onnx.load(write_model(COUNTED.replace("COUNT", str(count))))
    feed = {"x": np.float32([2]), "limit": np.array(1, np.float32), "most": np.array(0)}
    expected = [np.float32([2 + count]), -np.arange(2, 2 + count, dtype=np.float32)[:, None]]
    assert_agree(run(model, feed), expected)


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("bhqd,bhkd->bhqk", [(2, 3, 4, 5), (2, 3, 6, 5)]),
        ("...ij,...jk", [(2, 1, 3, 4), (5, 4, 2)]),
        ("ij,jk,kl->li", [(2, 3), (3, 4), (4, 5)]),
        ("iij,k->kj", [(3, 3, 2), (4,)]),
        ("cba", [(2, 3, 4)]),
        ("ij,ij->", [(2, 3), (1, 3)]),
    ],
)
def test_einsum(equation, shapes):
    graph = Graph()
    result = graph.Cast(graph.Einsum(*(graph.input(*s) for s in shapes), equation=equation), to=1)
    expected = np.asarray(np.einsum(equation, *graph.feed.values()))
    assert_agree(run(graph.model(result), graph.feed), [expected])


def test_einsum_refuses_the_diagonal_of_a_row():
    graph = Graph()
    result = graph.Cast(graph.Einsum(graph.input(1, 3), equation="ii->i"), to=1)
    with pytest.raises(treadle.Error, match="sizes 1 and 3 have no diagonal"):
        run(graph.model(result), graph.feed)
