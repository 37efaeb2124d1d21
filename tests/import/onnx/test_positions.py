"""Where a position's last bit chooses a pixel or a size, the choice is ONNX Runtime's."""

import numpy as np
import pytest

import treadle
from graphs import BACKENDS, Graph, run

SIZES = range(1, 65)
SCALES = [0.1, 1 / 7, 0.2, 0.3, 1 / 3, 0.4, 0.5, 0.6, 2 / 3, 0.7]
SCALES += [0.9, 1.1, 1.2, 4 / 3, 1.5, 1.7, 2, 7 / 3, 3, 10 / 3]
COORDINATES = [
    "align_corners",
    "asymmetric",
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "tf_half_pixel_for_nn",
]
ROUNDINGS = ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]


def ramps(graph):
    """For each size, an input whose elements are their own positions."""
    return {size: graph.given(np.arange(size, dtype=np.float32)) for size in SIZES}


def check_exactly(graph, results):
    """A resize becomes a table of indices, which is the same for every backend."""
    graph.check(graph.Concat(*results, axis=0), backends=["reference"], tolerance=0)


@pytest.mark.parametrize("rounding", ROUNDINGS)
@pytest.mark.parametrize("coordinates", COORDINATES)
def test_nearest_by_scales(coordinates, rounding):
    graph = Graph(11 if coordinates == "tf_half_pixel_for_nn" else 19)
    mode = {"coordinate_transformation_mode": coordinates, "nearest_mode": rounding}
    region = graph.Identity(np.float32([]))
    scales = [graph.Identity(np.float32([scale])) for scale in SCALES]
    inputs = ramps(graph).values()
    check_exactly(graph, [graph.Resize(x, region, s, **mode) for x in inputs for s in scales])


@pytest.mark.parametrize(
    ("coordinates", "rounding"),
    [
        ("asymmetric", "floor"),
        ("half_pixel", "round_prefer_floor"),
        ("pytorch_half_pixel", "round_prefer_ceil"),
        ("align_corners", "ceil"),
    ],
)
def test_nearest_by_sizes(coordinates, rounding):
    graph = Graph()
    mode = {"coordinate_transformation_mode": coordinates, "nearest_mode": rounding}
    sizes = [graph.Identity([size]) for size in SIZES]
    inputs = ramps(graph).values()
    check_exactly(graph, [graph.Resize(x, "", "", s, **mode) for x in inputs for s in sizes])


@pytest.mark.parametrize("rounding", ROUNDINGS)
def test_nearest_within_a_region(rounding):
    graph = Graph()
    mode = {"coordinate_transformation_mode": "tf_crop_and_resize", "nearest_mode": rounding}
    results = [
        graph.Resize(x, np.float32(region), "", [outputs], extrapolation_value=-1.0, **mode)
        for size, x in ramps(graph).items()
        for region in ([0.1, 0.7], [-0.2, 1], [0.4, 1.2])
        for outputs in {1, 7, 31} - {size}  # ONNX Runtime forgets the region if the size stays.
    ]
    check_exactly(graph, results)


@pytest.mark.parametrize(("operator", "opset"), [("Upsample", 9), ("Resize", 10)])
def test_nearest_in_older_opsets(operator, opset):
    graph = Graph(opset)
    scales = [np.float32([scale]) for scale in SCALES if scale >= 1 or operator == "Resize"]
    inputs = ramps(graph).values()
    check_exactly(graph, [getattr(graph, operator)(x, s) for x in inputs for s in scales])


@pytest.mark.parametrize("policy", ["not_larger", "not_smaller"])
def test_sizes_that_keep_the_aspect_ratio(policy):
    graph = Graph()
    pictures = [graph.input(rows, columns) for rows in range(6, 30, 4) for columns in range(3, 30)]
    resized = [graph.Resize(x, "", "", [13, 21], keep_aspect_ratio_policy=policy) for x in pictures]
    graph.check(*resized, backends=["reference"], tolerance=0)


def test_scales_that_change_no_size():
    graph = Graph()
    x = graph.input(3, 4)
    graph.check(*(graph.Resize(x, "", np.float32([rows, 1.2]), mode="linear") for rows in (1, 2)))


@pytest.mark.parametrize("align_corners", [0, 1])
@pytest.mark.parametrize("outside", ["zeros", "border", "reflection"])
def test_nearest_samples_midway_between_pixels(outside, align_corners):
    graph, results = Graph(), []
    for size in (7, 10, 23):
        pixels = np.arange(-2 * size, 4 * size) / 2
        x = 2 * pixels / (size - 1) - 1 if align_corners else (2 * pixels + 1) / size - 1
        grid = graph.given(np.float32(np.stack([x, x[::-1]], -1)[None, None]))
        mode = {"mode": "nearest", "padding_mode": outside, "align_corners": align_corners}
        results.append(graph.GridSample(graph.input(1, 1, size, size), grid, **mode))
    graph.check(*results, **({"backends": BACKENDS} if outside == "zeros" else {}))


def test_sampling_a_picture_without_pixels_is_an_error():
    graph = Graph()
    model = graph.model(graph.GridSample(graph.input(1, 2, 0, 4), graph.input(1, 3, 3, 2)))
    with pytest.raises(treadle.Error, match="no pixels"):
        run(model, graph.feed)


def whole_regions(graph, count):
    """Their sizes, once scaled, are often a whole number of bins but for rounding."""
    starts = graph.random.integers(0, 40, (count, 2))
    return np.float32(np.hstack([starts, starts + 5 * graph.random.integers(1, 13, (count, 2))]))


@pytest.mark.parametrize("scale", [0.1, 0.3, 1 / 3])
@pytest.mark.parametrize("coordinates", ["half_pixel", "output_half_pixel"])
def test_samples_in_a_bin_of_roi_align(coordinates, scale):
    graph = Graph()
    inputs = [graph.input(1, 1, 20, 20), graph.given(whole_regions(graph, 300)), [0] * 300]
    options = {"coordinate_transformation_mode": coordinates, "spatial_scale": scale}
    graph.check(graph.RoiAlign(*inputs, output_height=3, output_width=5, **options))


@pytest.mark.parametrize("scale", [0.1, 0.3, 0.7])
def test_edges_of_a_bin_of_max_roi_pool(scale):
    graph = Graph()
    regions = graph.given(np.pad(whole_regions(graph, 300), [(0, 0), (1, 0)]))
    x = graph.input(1, 1, 70, 70)
    graph.check(graph.MaxRoiPool(x, regions, pooled_shape=[7, 6], spatial_scale=scale))


def test_lengths_of_ranges():
    graph = Graph()
    bounds = [
        (s, s + n * d, d) for s in (0, 0.1, -1.3) for d in (0.1, 0.3, -0.7) for n in range(20)
    ]
    graph.check(*(graph.Range(*np.float32(each)) for each in bounds), backends=["reference"])
