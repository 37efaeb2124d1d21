"""Models that once overflowed an integer, converted a NaN or took minutes to load.

An ordinary build shows only that each is refused. seeds.py keeps them, so that the fuzzers replay
them under the sanitizers.
"""

import numpy as np
import pytest
from onnx import parser

import treadle
from flatbuffer_models import Model

LARGEST = 2**63 - 1


def onnx_model(inputs, body):
    text = f'<ir_version: 10, opset_import: ["": 21]> g ({inputs}) => (float[?] y) {{{body}}}'
    return parser.parse_model(text).SerializeToString()


def tflite_model(name, operands, options=None, **fields):
    """One operator on an input [4] and some constants."""
    model = Model()
    inputs = [model.main.input("float32", [4]), *map(model.main.constant, operands)]
    outputs = [model.main.tensor("float32")]
    model.main.table.outputs = model.main.add(name, inputs, outputs, options, **fields)
    return model.content()


def large_variable():
    model = Model()
    state = model.main.tensor("float32", [2**14, 2**16], variable=True)
    model.main.table.outputs = model.main.add("NEG", [state], [model.main.tensor("float32")])
    return model.content()


def long_transposed_convolution():
    model = Model()
    main = model.main
    empty = main.add(
        "RESHAPE",
        [main.input("float32", [0]), main.constant(np.int64([0, 2**44, 1, 1]))],
        [main.tensor("float32")],
    )
    weights = main.constant(np.ones((1, 1, 1, 1), np.float32))
    inputs = [main.constant([0, 1, 1, 1]), weights, *empty]
    main.table.outputs = main.add(
        "TRANSPOSE_CONV",
        inputs,
        [main.tensor("float32")],
        "TransposeConv",
        strideH=2**24,
        strideW=1,
    )
    return model.content()


def slice_from_far_away():
    starts, lengths, steps = np.int64([[LARGEST], [1], [0]])
    return tflite_model("STRIDED_SLICE", [starts, lengths, steps], "StridedSlice", offset=True)


FINDINGS = {
    "a variable of 4 GiB": (large_variable, "lists and names"),
    "a transposed convolution's length": (long_transposed_convolution, "too large"),
    "a slice's end": (slice_from_far_away, "step cannot be 0"),
    "a count of segments": (
        lambda: tflite_model("UNSORTED_SEGMENT_SUM", [[0] * 4, np.int64(LARGEST)]),
        "segments",
    ),
    "the last segment": (
        lambda: tflite_model("SEGMENT_SUM", [np.int64([0, 0, 0, LARGEST])]),
        "segments",
    ),
    "an unpooled length": (
        lambda: onnx_model(
            f"float[0, 1, {2**44}] x, int64[0, 1, {2**44}] i",
            f"y = MaxUnpool <kernel_shape = [1], strides = [{2**24}]> (x, i)",
        ),
        "too large",
    ),
    "groups of offsets": (
        lambda: onnx_model(
            "float[2, 1, 1, 1] x, float[1, 1, 1, 1] w",
            f"y = DeformConv <offset_group = {LARGEST}> (x, w, x)",
        ),
        "too large",
    ),
    "an infinite half as a size": (
        lambda: onnx_model(
            "float[1] x", "s = Constant <value = float16[1] {31744}> () y = Expand(x, s)"
        ),
        "too large",
    ),
}


@pytest.mark.parametrize("finding", FINDINGS)
def test_a_finding_is_refused(finding):
    build, message = FINDINGS[finding]
    with pytest.raises(treadle.Error, match=message):
        treadle.Session(build(), backends=["cpu"])
