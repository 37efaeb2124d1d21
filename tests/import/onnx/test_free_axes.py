"""One Session on shape after shape, with sizes computed as exporters write them."""

import numpy as np
import pytest
from onnxruntime.capi import onnxruntime_pybind11_state as peer

import treadle
from graphs import HOST_BACKENDS, Graph, assert_agree, load, parse, run_onnxruntime

SHAPES = [
    (4, 4),
    (6, 6),
    (5, 8),
    (8, 5),
    (1, 7),
    (7, 1),
    (2, 2),
    (9, 33),
    (16, 17),
    (3, 32),
    (4, 4),
]


def size(graph, x, axis):
    return graph.Gather(graph.Shape(x), [axis])


def flattened(graph, x):
    count = graph.Mul(size(graph, x, 2), size(graph, x, 3))
    return graph.Reshape(
        graph.Transpose(x, perm=[0, 2, 3, 1]), graph.Concat([0], count, [-1], axis=0)
    )


def expanded(graph, x):
    wanted = graph.Concat([-1], [3], size(graph, x, 2), [-1], axis=0)
    shape = graph.Where(graph.Equal(wanted, [-1]), [1], wanted)
    return graph.Expand(graph.ReduceMax(x, [1, 2]), shape)


def causal_mask(graph, x):
    steps = graph.Range(0, graph.Squeeze(size(graph, x, 3)), 1)
    ones = graph.ConstantOfShape(graph.Concat(size(graph, x, 3), size(graph, x, 3), axis=0))
    mask = graph.Trilu(graph.Add(ones, graph.Cast(steps, to=1)), upper=0)
    return graph.MatMul(x, mask)


def float_range(graph, x):
    end = graph.Cast(graph.Squeeze(size(graph, x, 3)), to=1)
    return graph.Mul(x, graph.Sin(graph.Range(np.float32(0), end, np.float32(1))))


def scaled_sizes(graph, x):
    floats = graph.Cast(graph.Slice(graph.Shape(x), [2], [4]), to=1)
    sizes = graph.Cast(graph.Floor(graph.Mul(floats, np.float32([2, 1.7]))), to=7)
    return graph.Resize(x, "", "", graph.Concat([1, 3], sizes, axis=0), mode="linear")


def scaled(graph, x):
    return graph.Resize(x, "", np.float32([1, 1, 2, 1.4]), mode="cubic")


def padded_to_windows(graph, x):
    extra = graph.Mod(graph.Sub([4], graph.Mod(size(graph, x, 3), [4])), [4])
    padded = graph.Pad(x, graph.Concat([0] * 7, extra, axis=0))
    return graph.Softmax(graph.Reshape(padded, [0, 0, 0, -1, 4]))


def same_padding(graph, x):
    features = graph.Conv(x, graph.normal(4, 3, 3, 3), strides=[2, 2], auto_pad="SAME_UPPER")
    return graph.AveragePool(
        features, kernel_shape=[2, 2], pads=[1] * 4, strides=[2, 2], ceil_mode=1
    )


def halves(graph, x):
    first, second = graph.Split(graph.Tile(x, [1, 1, 1, 2]), axis=3, num_outputs=2, outputs=2)
    last = graph.Gather(x, graph.Sub(size(graph, x, 2), [1]), axis=2)
    return graph.Mul(graph.Slice(first, [-1], [-100], [3], [-1]), graph.Add(second, last))


def position_table(graph, x):
    return graph.Add(x, graph.Slice(graph.normal(32), [0], size(graph, x, 3)))


def mean_by_count(graph, x):
    count = graph.Cast(graph.ReduceProd(graph.Shape(x)), to=1)
    return graph.Div(graph.ReduceSum(x), graph.Sqrt(count))


def detections(graph, x):
    places = graph.Transpose(graph.NonZero(graph.Greater(x, np.float32(1))))
    found = graph.GatherND(x, places)
    return graph.Concat(graph.Cast(graph.Shape(found), to=1), graph.Tanh(found), axis=0)


def best_few(graph, x):
    return graph.TopK(x, graph.Min(size(graph, x, 3), [6]), outputs=2)[0]


def recurrent(graph, x):
    steps = graph.Transpose(graph.Squeeze(x, [0]), perm=[2, 1, 0])
    weights = graph.normal(2, 20, 3), graph.normal(2, 20, 5)
    return graph.LSTM(steps, *weights, hidden_size=5, direction="bidirectional")


BUILDERS = [
    flattened, expanded, causal_mask, float_range, scaled_sizes, scaled, padded_to_windows,
    same_padding, halves, position_table, mean_by_count, detections, best_few, recurrent,
]  # fmt: skip


def check_series(model, feeds, backend):
    session = load(model, backend)
    for feed in feeds:
        try:
            expected = run_onnxruntime(model, feed)
        except (peer.Fail, peer.InvalidArgument):
            with pytest.raises(treadle.Error):
                session.run(feed)
        else:
            assert_agree(session.run(feed).values(), expected, tolerance=1e-4)


@pytest.mark.parametrize("backend", HOST_BACKENDS)
@pytest.mark.parametrize("build", BUILDERS)
def test_each_shape_gives_the_peers_result(build, backend):
    graph = Graph()
    x = graph.input(1, 3, 4, 4)
    output = build(graph, x)
    model = graph.model(output)
    for axis, name in [(2, "height"), (3, "width")]:
        model.graph.input[0].type.tensor_type.shape.dim[axis].dim_param = name
    check_series(model, [{x: graph.normal(1, 3, *shape)} for shape in SHAPES], backend)


def test_a_range_from_data_to_a_fraction_of_a_size():
    model = parse("""(float[n] x, float start) => (float[m] y) <float half = {0.5}> {
        count = Size(x)
        real = Cast<to = 1>(count)
        end = Mul(real, half)
        y = Range(start, end, half)
    }""")
    feeds = [{"x": np.ones(n, "f4"), "start": np.array(-9, "f4")} for n in (3, 5, 7)]
    check_series(model, feeds, "cpu")


def test_a_branch_reads_a_value_that_folds_only_for_a_constant_size():
    model = parse("""(float[n] x, int64[1] columns, bool c) => (float[p, q] y)
                     <int64[1] one = {1}> {
        y = If(c) <then_branch = t () => (float[p, q] table) {
            shape = Shape(x)
            ones = ConstantOfShape<value = int64[1] {1}>(shape)
            rows = ReduceSum(ones)
            list = ConstantOfShape(rows)
            row = ConstantOfShape(columns)
            column = Unsqueeze(list, one)
            table = Add(column, row)
        }, else_branch = e () => (float[p, q] other) {other = Unsqueeze(x, one)}>
    }""")
    feeds = [
        {"x": np.ones(n, "f4"), "columns": np.array([columns]), "c": np.array(True)}
        for n, columns in [(3, 2), (5, 2), (6, 4), (3, 4), (3, 7), (1, 3), (1, 5), (3, 9)]
    ]
    check_series(model, feeds, "cpu")


@pytest.mark.parametrize("start", ["Identity(x)", "Div(two, real)"])
def test_a_loop_whose_first_iteration_is_unrolled_only_for_constant_sizes(start):
    model = parse(f"""(float[n] x, float limit) => (float[m] y)
                      <bool go = {{1}}, float two = {{2}}> {{
        count = Size(x)
        real = Cast<to = 1>(count)
        first = {start}
        last, y = Loop("", go, first) <body = b (int64 i, bool c, before) => (on, after, total) {{
            after = Mul(before, two)
            total = ReduceSum<keepdims = 0>(after)
            on = Less(total, limit)
        }}>
    }}""")
    feeds = [
        {"x": np.ones(n, "f4"), "limit": np.array(limit, "f4")}
        for n, limit in [(3, 50), (5, 50), (6, 200), (3, 200), (3, 900), (1, 50), (3, 5000)]
    ]
    check_series(model, feeds, "cpu")
