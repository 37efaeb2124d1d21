"""Operators that must compute in a wider type than that of their operands."""

import numpy as np

from graphs import Graph


def test_a_float_power_of_an_integer_is_exact():
    graph = Graph()
    exponents = graph.given(np.float32([20, 10, 2, 1]))
    graph.check(graph.Pow(graph.given([3, 7, 5, 2**24 + 1]), exponents))


def test_a_power_of_halves_does_not_round_its_exponent():
    graph = Graph()
    exponents = graph.given(np.float32([2049, 1.3333]))
    result = graph.Pow(graph.given(np.float16([-1, 1000])), exponents)
    graph.check(result, tolerance=0, step=1)


def test_the_sum_in_a_mean_of_integers_does_not_wrap():
    graph = Graph()
    x = graph.given(np.int32([[2**30] * 3, [2**31 - 1, 2**31 - 1, 5], [-(2**31), -(2**31), 0]]))
    graph.check(graph.ReduceMean(x, [1]))


def test_a_range_of_integers_that_no_double_holds():
    graph = Graph()
    start = 1_700_000_000_000_000_001
    fed = graph.Range(graph.given(start), graph.given(start + 5), 1)
    graph.check(fed, graph.Range(start, start + 1000, 100), graph.Range(start, start - 7, -2))


def test_a_grid_of_halves_samples_a_wide_picture():
    graph = Graph()
    stripes = np.float16(np.arange(4099) % 2).reshape(1, 1, 1, -1)
    grid = np.float16([[[[0.3, 0], [0.9, 0], [-0.55, 0]]]])
    graph.check(graph.GridSample(graph.given(stripes), graph.given(grid)), tolerance=2e-3)


def test_a_wide_affine_grid_of_halves():
    graph = Graph()
    identity = graph.given(np.float16([[[1, 0, 0], [0, 1, 0]]]))
    graph.check(graph.AffineGrid(identity, [1, 1, 2, 70000]), tolerance=2e-3)


def test_the_squared_deviations_of_halves_do_not_overflow():
    graph = Graph()
    x = graph.given(np.float16([300, -300, 600, -600]).reshape(1, 1, 2, 2))
    graph.check(graph.MeanVarianceNormalization(x), tolerance=2e-3)
