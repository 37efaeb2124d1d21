"""Inputs that could take a kernel out of bounds or into a trap, and results that must repeat."""

import numpy as np
import pytest

import treadle
from graphs import BACKENDS, Graph, assert_agree, load, run, run_onnxruntime

INDEXING = {
    "GatherElements": lambda g, i: g.GatherElements(g.input(5, 1), i),
    "GatherND": lambda g, i: g.GatherND(g.input(5, 3), i),
    "ScatterElements": lambda g, i: g.ScatterElements(g.input(5, 1), i, g.input(2, 1)),
    "ScatterND": lambda g, i: g.ScatterND(g.input(5, 3), i, g.input(2, 3), reduction="add"),
    # An embedding, whose table stays in bytes.
    "Gather": lambda g, i: g.Gather(
        g.DequantizeLinear(np.int8(g.normal(5, 8) * 20), np.float32(0.5)), i
    ),
}


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("operator", INDEXING)
def test_indices_out_of_range_are_errors_that_name_the_node(operator, backend):
    graph = Graph()
    indices = graph.given(np.int64([[4], [-5]]))
    model = graph.model(INDEXING[operator](graph, indices))
    session = load(model, backend)
    for bad in (5, -6, 2**32, 2**63 - 1, -(2**63)):
        with pytest.raises(treadle.Error, match=rf"\({operator}\): index .* out of range"):
            session.run({**graph.feed, indices: np.int64([[0], [bad]])})
    assert_agree(session.run(graph.feed).values(), run_onnxruntime(model, graph.feed))


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("rows", [5, 2**20 + 1])
def test_an_index_is_held_to_its_own_axis(rows, backend):
    graph = Graph()
    indices = graph.given(np.int64([[rows - 1, -2], [-rows, 1]]))
    model = graph.model(graph.GatherND(graph.input(rows, 2), indices))
    session = load(model, backend)
    for bad in ([0, 2], [1, -3], [rows, -2], [-rows - 1, 0], [2**32, 0]):
        with pytest.raises(treadle.Error, match="out of range"):
            session.run({**graph.feed, indices: np.int64([[0, 0], bad])})
    assert_agree(session.run(graph.feed).values(), run_onnxruntime(model, graph.feed))


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_the_one_quotient_that_does_not_fit_wraps(dtype, backend):
    least = np.iinfo(dtype).min
    graph = Graph()
    a, b = np.array([[7, least], [-1, -1]], dtype)
    x, y = graph.given(a), graph.given(b)
    model = graph.model(graph.Div(x, y), graph.Mod(x, y, fmod=1), graph.Div(x, b), graph.Div(a, b))
    quotients, remainders = np.array([[-7, least], [0, 0]], dtype)
    assert_agree(run(model, graph.feed, backend), [quotients, remainders, quotients, quotients])


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("dtype", ["int32", "uint8", "int64"])
@pytest.mark.parametrize(("operator", "options"), [("Div", {}), ("Mod", {}), ("Mod", {"fmod": 1})])
def test_an_integer_divisor_of_zero_fails_the_run(operator, options, dtype, backend):
    graph = Graph()
    a, b = graph.given(np.arange(9, 46, dtype=dtype)), graph.given(np.full(37, 4, dtype))
    model = graph.model(getattr(graph, operator)(a, b, **options))
    session = load(model, backend)
    bad = {**graph.feed, b: np.array([4] * 36 + [0], dtype)}
    with pytest.raises(Exception, match="by zero"):
        run_onnxruntime(model, bad)
    with pytest.raises(treadle.Error, match=rf"\({operator}\): an integer is divided by zero"):
        session.run(bad)
    assert_agree(session.run(graph.feed).values(), run_onnxruntime(model, graph.feed))


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_session_gives_the_same_bits_whatever_it_ran_before(backend):
    """Sums that are split among threads, and scratch memory that another run has left NaN in."""
    graph = Graph()
    x = graph.input(1, 5, 33, 31)
    features = graph.Relu(graph.Conv(x, graph.normal(19, 5, 3, 3), pads=[1] * 4))
    rows = graph.Reshape(features, [19, -1])
    product = graph.Softmax(graph.MatMul(rows, graph.normal(33 * 31, 7) / 99))
    repeated = graph.given(graph.random.integers(3, size=(19, 1)))
    sums = graph.ScatterND(np.zeros((3, 7), np.float32), repeated, product, reduction="add")
    model = graph.model(sums, graph.ReduceSum(features)).SerializeToString()
    session = treadle.Session(model, backends=[backend], threads=3)

    results = set()
    for _ in range(20):
        results.add(b"".join(output.tobytes() for output in session.run(graph.feed).values()))
        session.run({**graph.feed, x: np.full_like(graph.feed[x], np.nan)})
    [bits] = results
    assert np.isfinite(np.frombuffer(bits, np.float32)).all()
