"""The test cases that ONNX publishes for its operators."""

import functools
import re
import warnings

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper
from onnx.backend.test.loader import load_model_tests

NUMERIC = {*range(TensorProto.FLOAT, TensorProto.UINT64 + 1)} - {TensorProto.STRING}

LEFT_OUT = re.compile(
    # Their results are random.
    "training_dropout|bernoulli"
    # Their results are at odds with the operator's definition, and with ONNX Runtime.
    "|downsample_scales_(linear|cubic)_align_corners|maxunpool_export_with_output_shape"
    "|3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"
)


@functools.cache
def numeric_cases():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Some overflow on purpose as they compute their results.
        all_cases = load_model_tests(kind="node")

    def is_numeric(graph):
        return all(x.type.tensor_type.elem_type in NUMERIC for x in [*graph.input, *graph.output])

    return [c for c in all_cases if is_numeric(c.model.graph) and not LEFT_OUT.search(c.name)]


def as_array(value):
    return (
        numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.asarray(value)
    )


def check_case(case, run):
    """`run` takes the inputs by name, and gives the outputs in order."""
    names = [value.name for value in case.model.graph.input]
    for inputs, outputs in case.data_sets:
        feed = dict(zip(names, map(as_array, inputs), strict=True))
        for got, want in zip(run(feed), map(as_array, outputs), strict=True):
            if want.dtype.kind != "f":
                np.testing.assert_array_equal(got, want, strict=True)
                continue
            relative, absolute = (1e-2, 1e-3) if want.dtype == np.float16 else (case.rtol, 1e-5)
            largest = float(np.abs(want[np.isfinite(want)]).max(initial=1))
            np.testing.assert_allclose(got, want, relative, absolute * largest, strict=True)
