"""The test cases that ONNX publishes for its operators."""

import re
import zlib

import pytest

import treadle
from graphs import HOST_BACKENDS, load
from standard_cases import check_case, numeric_cases

# The starts of the names of the cases that are refused, and what the refusal names.
REFUSED = {
    "test_adagrad": "training.Adagrad",
    "test_adam": "training.Adam",
    "test_ai_onnx_ml_array_feature_extractor": "ml.ArrayFeatureExtractor",
    "test_ai_onnx_ml_binarizer": "ml.Binarizer",
    "test_ai_onnx_ml_tree_ensemble": "ml.TreeEnsemble",
    "test_attention_3d_with_past_and_present_qk_matmul_softcap": "qk_matmul_output_mode = 1",
    "test_attention_4d_with_qk_matmul_softcap": "qk_matmul_output_mode = 1",
    "test_flexattention": "preview.FlexAttention",
    "test_image_decoder": "ImageDecoder",
    "test_momentum": "training.Momentum",
    "test_nesterov_momentum": "training.Momentum",
    "test_tfidfvectorizer": "TfIdfVectorizer",
}

OPENCL_SAMPLE = 16  # PoCL takes about a second to compile each kernel.


@pytest.fixture(scope="module")
def cases():
    return numeric_cases()


def check(case, backend):
    session = load(case.model, backend)
    check_case(case, lambda feed: session.run(feed).values())


def expected_refusal(case):
    """None for a case that must pass, as one does whose operator is written out in others."""
    if "_expanded" in case.name:
        return None
    return next((word for start, word in REFUSED.items() if case.name.startswith(start)), None)


def assert_all_pass(cases, backend):
    failures = []
    for case in cases:
        try:
            check(case, backend)
        except (AssertionError, treadle.Error) as error:
            failures.append(f"{case.name}: {' '.join(str(error).split())[:200]}")
    assert not failures, "\n".join(failures)


@pytest.mark.parametrize("backend", HOST_BACKENDS)
def test_each_case_passes(backend, cases):
    assert_all_pass([case for case in cases if not expected_refusal(case)], backend)


def test_a_sample_passes_on_opencl(cases):
    """They are drawn by a hash of their names, so new cases leave most of the sample as it is."""
    runnable = [c for c in cases if not expected_refusal(c) and len(c.model.graph.node) == 1]
    runnable.sort(key=lambda case: zlib.crc32(case.name.encode()))
    assert_all_pass(runnable[:OPENCL_SAMPLE], "opencl")


def test_the_other_cases_are_refused_by_name_at_load(cases):
    refused = [case for case in cases if expected_refusal(case)]
    assert set(map(expected_refusal, refused)) == set(REFUSED.values())
    for case in refused:
        with pytest.raises(
            treadle.Error, match=f"cannot load.*{re.escape(expected_refusal(case))}"
        ):
            load(case.model)
