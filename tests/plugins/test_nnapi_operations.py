"""NNAPI's operations against their definitions, and a sample of Android's conformance cases."""

import itertools
import subprocess
import sys

import numpy as np
import pytest

import treadle.plugins
from nnapi import Model, check, nn


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def check_operation(name, inputs, *expected, device=None):
    """The first input is fed, and the outputs' shapes are left open."""
    model = Model()
    x = model.operand(inputs[0].dtype.name, inputs[0].shape)
    outputs = [model.operand(array.dtype.name) for array in expected]
    assert model.try_to_add(name, [x, *inputs[1:]], outputs) == nn.NO_ERROR
    check(model.finish([x], outputs).compile(device), inputs[:1], expected)


def windows(x, size, pads, strides, dilations=(1, 1)):
    """[batch, rows, columns, channels, height, width]"""
    extent = [(count - 1) * step + 1 for count, step in zip(size, dilations, strict=True)]
    padded = np.pad(x, [(0, 0), *pads, (0, 0)])
    view = np.lib.stride_tricks.sliding_window_view(padded, extent, (1, 2))
    return view[:, :: strides[0], :: strides[1], :, :: dilations[0], :: dilations[1]]


X = normal(2, 5, 6, 4)
MATRIX = normal(3, 4)


@pytest.mark.parametrize("device", [None, "nnapi-reference", "treadle-opencl:0"])
def test_a_convolution_names_the_width_first(device):
    weights, bias = normal(3, 2, 3, 4), normal(3)
    taps = windows(X, (2, 3), [(2, 0), (0, 1)], (2, 1), (1, 2))
    y = np.clip(np.einsum("nyxchw,fhwc->nfyx", taps, weights) + bias[:, None, None], 0, 6)
    planes = X.transpose(0, 3, 1, 2).copy()
    parameters = [0, 1, 2, 0, 1, 2, nn.FUSED_RELU6, True, 2, 1]
    check_operation("CONV_2D", [planes, weights, bias, *parameters], y, device=device)


def test_a_depthwise_convolution_with_same_padding():
    weights, bias = normal(1, 3, 3, 8), normal(8)
    taps = windows(X, (3, 3), [(1, 1), (0, 1)], (2, 2)).repeat(2, axis=3)
    y = np.einsum("nyxchw,hwc->nyxc", taps, weights[0]) + bias
    check_operation("DEPTHWISE_CONV_2D", [X, weights, bias, nn.PADDING_SAME, 2, 2, 2, 0], y)


def test_a_quantised_bias_counts_in_the_steps_of_the_product():
    x, weights = np.uint8([[3, 9, 20]]), np.uint8([[1, 5, 9], [8, 2, 4]])
    bias = np.int32([40, -16])
    model = Model()
    fed = model.operand("uint8", x.shape, 0.5, 4)
    constants = [model.constant(weights, 0.25, 3), model.constant(bias, 0.125)]
    y = model.add("FULLY_CONNECTED", [fed, *constants, 0], "uint8", (1, 2), 0.125, 50)
    expected = (x - 4.0) @ (weights - 3.0).T + bias + 50
    check(model.finish([fed], [y]).compile(), [x], [np.uint8(expected)])


@pytest.mark.parametrize(
    ("name", "inputs", "expected"),
    [
        ("SUB", [MATRIX, MATRIX[0], nn.FUSED_RELU1], np.clip(MATRIX - MATRIX[0], -1, 1)),
        ("DIV", [np.int32([7, -7, 7]), np.int32([2, 2, 0]), 0], np.int32([3, -4, 0])),
        ("CAST", [np.float32([-1.9, 2.9])], np.int32([-1, 2])),
        ("GREATER", [MATRIX, np.float32([0])], MATRIX > 0),
        ("MEAN", [MATRIX, np.int32([0, -1, 0]), 0], MATRIX.mean().reshape(1)),
        ("ARGMAX", [MATRIX, 0], np.int32(MATRIX.argmax(0))),
        ("SOFTMAX", [MATRIX, 2.0, 0], np.exp(2 * MATRIX) / np.exp(2 * MATRIX).sum(0)),
        (
            "PAD_V2",
            [MATRIX, np.int32([[1, 0], [0, 2]]), 9.0],
            np.pad(MATRIX, [(1, 0), (0, 2)], constant_values=9),
        ),
        ("STRIDED_SLICE", [MATRIX, *np.int32([[1, 3], [2, 0], [1, -2]]), 0, 2, 1], MATRIX[1, ::-2]),
        ("CHANNEL_SHUFFLE", [MATRIX, 2, -1], MATRIX[:, [0, 2, 1, 3]]),
        ("RESIZE_NEAREST_NEIGHBOR", [X, 2.0, 1.0, False], X.repeat(2, axis=2)),
        (
            "AVERAGE_POOL_2D",
            [X, nn.PADDING_VALID, 3, 1, 3, 2, 0],
            windows(X, (2, 3), [(0, 0)] * 2, (1, 3)).mean((4, 5)),
        ),
        (
            "ROI_POOLING",
            [X, np.float32([[4, 2, 12, 6]]), np.int32([1]), 1, 1, 2.0, 4.0, False],
            X[1:, 1:4, 1:4].max((1, 2), keepdims=True),
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_operation(name, inputs, expected):
    check_operation(name, inputs, expected)


@pytest.mark.parametrize(
    ("name", "parameters", "declared"),
    [
        ("STRIDED_SLICE", [*np.int32([[0, 0], [2, 4], [1, 1]]), 0, 0, 1], ()),
        ("PAD", [np.int32([[0, -1], [0, 0]])], ()),
        ("ADD", [MATRIX, 4], ()),
        ("ABS", [], (4, 3)),
    ],
)
def test_what_android_refuses_is_refused(name, parameters, declared):
    model = Model()
    x = model.operand("float32", MATRIX.shape)
    model.finish([x], [model.add(name, [x, *parameters], "float32", declared)])
    assert nn.Compilation_finish(model.compilation()) == nn.BAD_DATA


def test_an_rnn_gives_its_last_state():
    x, weights, recurrent, bias = normal(2, 5, 3), normal(4, 3), normal(4, 4) / 2, normal(4)
    states = [normal(2, 4)]
    for step in range(5):
        states.append(np.maximum(x[:, step] @ weights.T + states[-1] @ recurrent.T + bias, 0))
    inputs = [x, weights, recurrent, bias, states[0], nn.FUSED_RELU, 0]
    check_operation("UNIDIRECTIONAL_SEQUENCE_RNN", inputs, np.stack(states[1:], 1), states[-1])


def overlap(a, b):
    shared = np.maximum(np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2]), 0).prod()
    return shared / ((a[2:] - a[:2]).prod() + (b[2:] - b[:2]).prod() - shared)


def suppress_softly(scores, boxes, candidates):
    """Pairs of a score and a box's number, with a Gaussian kernel of sigma 0.5."""
    left = {number: scores[number] for number in candidates if scores[number] > 0.3}
    while left:
        best = max(left, key=left.get)
        yield left.pop(best), best
        for number in list(left):
            left[number] *= np.exp(-(overlap(boxes[number], boxes[best]) ** 2) / 0.5)
            if left[number] < 0.25:
                del left[number]


def test_soft_suppression_on_a_series_of_inputs():
    count, classes, limit = 12, 3, 6
    images = np.int32([0] * 7 + [1] * 5)
    model = Model()
    inputs = [model.operand("float32", (count, width)) for width in (classes, 4 * classes)]
    outputs = [model.operand(dtype) for dtype in ("float32", "float32", "int32", "int32")]
    parameters = [images, 0.3, limit, 2, 0.4, 0.5, 0.25]
    assert model.try_to_add("BOX_WITH_NMS_LIMIT", inputs + parameters, outputs) == nn.NO_ERROR
    compilation = model.finish(inputs, outputs).compile()

    for random in map(np.random.default_rng, range(6)):
        scores = random.random((count, classes), np.float32)
        boxes = random.random((count, classes, 4), np.float32) + np.float32([0, 0, 1, 1])
        rows = []
        for image in range(2):
            own = np.flatnonzero(images == image)
            found = [
                (score, boxes[number, label], label, image)
                for label in range(1, classes)
                for score, number in suppress_softly(scores[:, label], boxes[:, label], own)
            ]
            best = sorted(found, key=lambda row: -row[0])[:limit]
            rows.append(sorted(best, key=lambda row: row[2]))
        columns = zip(*itertools.chain(*rows), strict=True)
        expected = list(map(np.array, columns, ["f4", "f4", "i4", "i4"]))
        check(compilation, [scores, boxes.reshape(count, -1)], expected)


def test_a_sample_of_the_conformance_cases(shared):
    checker = [sys.executable, shared / "check_nnapi.py", treadle.plugins.nnapi_library()]
    subprocess.run([*checker, "--every", "23", "--least", "0.98"], check=True)
