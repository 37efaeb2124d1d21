"""Operators of which ONNX's own cases are few or none, against ONNX Runtime or their definition."""

import numpy as np
import pytest
from onnx import TensorProto, helper

import treadle
from graphs import BACKENDS, HOST_BACKENDS, Graph, assert_agree, run

REGIONS = np.float32([[0, 0, 15, 11], [3.2, 1.5, 7.9, 20], [-4, 6, 2, 6.3], [30, 30, 40, 40]])


@pytest.mark.parametrize("samples", [0, 2])
@pytest.mark.parametrize("coordinates", ["half_pixel", "output_half_pixel"])
def test_roi_align(coordinates, samples):
    graph = Graph()
    inputs = [graph.input(2, 3, 7, 9), graph.given(REGIONS), graph.given([1, 0, 1, 0])]
    options = {"coordinate_transformation_mode": coordinates, "sampling_ratio": samples}
    result = graph.RoiAlign(*inputs, output_height=2, output_width=3, spatial_scale=0.5, **options)
    graph.check(result, backends=HOST_BACKENDS if samples else BACKENDS)


def test_max_roi_pool():
    graph = Graph()
    regions = graph.given(np.float32(np.column_stack([[1, 0, 1, 0], REGIONS])))
    graph.check(
        graph.MaxRoiPool(graph.input(2, 3, 7, 9), regions, pooled_shape=[2, 3], spatial_scale=0.5)
    )


def test_deformed_convolution_with_groups():
    graph = Graph()
    inputs = [graph.input(2, 6, 7, 6), graph.normal(4, 3, 3, 2), graph.input(2, 36, 4, 5)]
    inputs += [graph.normal(4), graph.input(2, 18, 4, 5)]
    window = {"strides": [2, 1], "dilations": [1, 2], "pads": [1, 0, 1, 1]}
    graph.check(graph.DeformConv(*inputs, group=2, offset_group=3, **window))


def test_col2im_with_a_batch_and_channels():
    graph = Graph()
    window = {"strides": [2, 1], "dilations": [1, 2], "pads": [1, 0, 1, 1]}
    graph.check(graph.Col2Im(graph.input(2, 18, 20), [7, 6], [3, 2], **window))


def test_max_unpool_undoes_max_pool():
    graph = Graph()
    window = {"kernel_shape": [2, 3], "strides": [2, 3]}
    even, odd = (graph.MaxPool(graph.input(2, 3, rows, 6), outputs=2, **window) for rows in (4, 5))
    graph.check(graph.MaxUnpool(*even, **window), graph.MaxUnpool(*odd, [2, 3, 5, 6], **window))


def test_determinants_that_need_pivots_or_are_zero():
    graph = Graph()
    matrices = graph.normal(4, 5, 5)
    matrices[0, 0, 0] = matrices[1, :, 2] = 0
    graph.check(graph.Det(graph.given(matrices)))


@pytest.mark.parametrize("is_sorted", [0, 1])
@pytest.mark.parametrize("axis", [{}, {"axis": 1}])
def test_unique(axis, is_sorted):
    graph = Graph()
    x = graph.given(graph.random.integers(-1, 1, (2, 30, 2)))
    graph.check(*graph.Unique(x, outputs=4, sorted=is_sorted, **axis))


def test_mel_weights_with_narrow_and_wide_bands():
    graph = Graph()
    graph.check(graph.MelWeightMatrix(40, 128, 16000, np.float32(20), np.float32(7600)))


def test_a_mode_of_attention_on_which_releases_disagree_is_refused():
    def scores(opset):
        graph = Graph(opset)
        inputs = [graph.input(1, 2, 3, 4) for _ in range(3)]
        outputs = graph.Attention(*inputs, graph.input(3, 3), outputs=4, qk_matmul_output_mode=1)
        return run(graph.model(outputs[3]), graph.feed)[0], list(graph.feed.values())

    with pytest.raises(treadle.Error, match="qk_matmul_output_mode = 1 is not supported before"):
        scores(24)
    result, (query, key, *_) = scores(25)
    np.testing.assert_allclose(result, query @ key.swapaxes(-1, -2) / 2, atol=1e-5)


@pytest.mark.parametrize(("opset", "seen"), [(23, 3), (24, 1)])
def test_a_mask_of_one_column_broadcasts_only_before_opset_24(opset, seen):
    graph = Graph(opset)
    inputs = [graph.input(1, 2, 3, 4) for _ in range(3)]
    model = graph.model(graph.Attention(*inputs, graph.normal(3, 1)))
    query, key, value = graph.feed.values()
    weights = np.exp(query @ key[:, :, :seen].swapaxes(-1, -2) / 2)
    expected = weights / weights.sum(-1, keepdims=True) @ value[:, :, :seen]
    for backend in HOST_BACKENDS:
        assert_agree(run(model, graph.feed, backend), [expected])


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_cast_through_bfloat16(backend):
    graph = Graph()
    upper = np.arange(0x80, 0x7F80, 13, dtype=np.uint32)[:, None] << 16
    numbers = (upper | np.uint32([0, 0x7FFF, 0x8000, 0x8001])).view(np.float32).ravel()
    x = graph.given(np.float32([*numbers, *-numbers, 0, 3.4e38, -np.inf, np.nan]))
    through = graph.Cast(graph.Cast(x, to=TensorProto.BFLOAT16), to=TensorProto.FLOAT)
    graph.check(through, backends=[backend], tolerance=0)


def test_weights_in_bfloat16_and_a_cast_to_their_type():
    graph = Graph()
    weights = helper.make_tensor("w", TensorProto.BFLOAT16, [40], graph.normal(40))
    constant = graph.Constant(value=weights)
    rounded = graph.CastLike(graph.input(40), constant)
    graph.check(*(graph.Cast(x, to=TensorProto.FLOAT) for x in (constant, rounded)), tolerance=0)


@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_scatter_takes_the_mean(dtype):
    graph = Graph(29)
    data = graph.random.uniform(-128, 128, (5, 3)).astype(dtype)
    updates = graph.random.uniform(-128, 128, (9, 3)).astype(dtype)
    rows = graph.random.integers(0, 4, (9, 1))
    inputs = [graph.given(data), graph.given(rows), graph.given(updates)]
    by_rows = graph.ScatterND(*inputs, reduction="mean")
    inputs[1] = graph.given(rows.repeat(3, 1))
    model = graph.model(by_rows, graph.ScatterElements(*inputs, reduction="mean"))
    means = np.stack([np.vstack([data[n], updates[rows[:, 0] == n]]).mean(0) for n in range(5)])
    expected = means if dtype == "float32" else np.floor(means).astype(dtype)
    for backend in HOST_BACKENDS:
        assert_agree(run(model, graph.feed, backend), [expected] * 2)


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_reductions_of_integers_that_float32_would_round(dtype):
    graph = Graph()
    x = graph.given(dtype([[2**24 + 1, 0], [30_000_003, 40_000_004]]))
    graph.check(graph.ReduceL2(x, [1]), graph.ReduceLogSumExp(x, [1]))
