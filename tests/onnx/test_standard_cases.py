"""The test cases that ONNX publishes for its operators."""

import re
import warnings

import numpy as np
import onnx
import pytest
from onnx import TensorProto, numpy_helper
from onnx.backend.test.loader import load_model_tests

import treadle
from graphs import HOST_BACKENDS, load

NUMERIC = {*range(TensorProto.FLOAT, TensorProto.UINT64 + 1)} - {TensorProto.STRING}

LEFT_OUT = re.compile(
    # Their results are random.
    "training_dropout|bernoulli"
    # Their results are at odds with the operator's definition, and with ONNX Runtime.
    "|downsample_scales_(linear|cubic)_align_corners|maxunpool_export_with_output_shape"
    "|3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"
)

# A case may be refused only when it is loaded, and only for a feature that treadle says it lacks.
KNOWN_GAP = re.compile("cannot load.*(not supported|oldest that is supported)")
LEAST_SHARE = 0.87


@pytest.fixture(scope="module")
def cases():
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


def check(case, backend):
    session = load(case.model, backend)
    for inputs, outputs in case.data_sets:
        feed = {info.name: as_array(x) for info, x in zip(session.inputs, inputs, strict=True)}
        for got, want in zip(session.run(feed).values(), map(as_array, outputs), strict=True):
            if want.dtype.kind != "f":
                np.testing.assert_array_equal(got, want, strict=True)
                continue
            relative, absolute = (1e-2, 1e-3) if want.dtype == np.float16 else (case.rtol, 1e-5)
            largest = float(np.abs(want[np.isfinite(want)]).max(initial=1))
            np.testing.assert_allclose(got, want, relative, absolute * largest, strict=True)


@pytest.mark.parametrize("backend", HOST_BACKENDS)
def test_each_case_passes_or_is_refused_at_load(backend, cases):
    failures, refusals = [], 0
    for case in cases:
        try:
            check(case, backend)
        except (AssertionError, treadle.Error) as error:
            if KNOWN_GAP.match(str(error)):
                refusals += 1
            else:
                failures.append(f"{case.name}: {' '.join(str(error).split())[:200]}")
    assert not failures, "\n".join(failures)
    assert 1 - refusals / len(cases) >= LEAST_SHARE
