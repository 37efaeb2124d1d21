"""Operators of which ONNX's own cases are few or none, against ONNX Runtime or their definition."""

import math

import numpy as np
import pytest
from onnx import TensorProto

import treadle
from graphs import BACKENDS, HOST_BACKENDS, Graph, load, run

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


@pytest.mark.parametrize("backend", BACKENDS)
def test_random_numbers_have_their_distributions_and_are_new_in_each_run(backend):
    count, graph = 100_000, Graph()
    x = graph.given(np.full(count, 0.3, np.float32))
    outputs = [
        graph.RandomNormalLike(x, mean=1.0, scale=2.0),
        graph.RandomNormal(shape=[count], mean=1.0, scale=2.0),
        graph.RandomUniformLike(x, low=-1.0, high=3.0, seed=7.0),
        graph.RandomUniform(shape=[count]),
        graph.Bernoulli(x, dtype=TensorProto.BOOL),
    ]
    session = load(graph.model(*outputs), backend)
    first, second = (list(session.run(graph.feed).values()) for _ in range(2))

    # Kolmogorov's bound on the distance from the true distribution, which one in 1000 exceeds.
    normal = np.vectorize(lambda x: (1 + math.erf((x - 1) / (2 * math.sqrt(2)))) / 2)
    for shares in [normal(first[0]), normal(first[1]), (first[2] + 1) / 4, first[3]]:
        assert np.abs(np.sort(shares) - np.arange(count) / count).max() < 1.95 / math.sqrt(count)
    assert first[4].mean() == pytest.approx(0.3, abs=0.005)
    correlations = np.corrcoef([*first, *second, np.roll(first[3], 1)]) - np.eye(11)
    assert np.abs(correlations).max() < 4.5 / math.sqrt(count)
    session.reset_state()
    np.testing.assert_array_equal(session.run(graph.feed)[outputs[0]], first[0])
