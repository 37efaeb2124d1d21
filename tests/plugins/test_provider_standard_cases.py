"""ONNX's own cases, through the provider for ONNX Runtime."""

from functools import partial

import onnxruntime
import pytest
from onnxruntime.capi import onnxruntime_pybind11_state as errors

from provider import nodes_taken_and_all, open_session
from standard_cases import check_case, numeric_cases

REFUSALS = (errors.Fail, errors.InvalidGraph, errors.NotImplemented)


def test_no_standard_case_is_wrong_and_nearly_all_are_taken_whole():
    loaded, whole, failures = 0, 0, []
    for case in numeric_cases():
        try:
            session = open_session(case.model, whole=False)
        except REFUSALS:  # Such as of an opset that is newer than ONNX Runtime.
            with pytest.raises(REFUSALS):
                onnxruntime.InferenceSession(case.model.SerializeToString())
            continue
        taken, total = nodes_taken_and_all()
        loaded, whole = loaded + 1, whole + (taken == total)
        try:
            check_case(case, partial(session.run, None))
        except AssertionError:
            failures.append(case.name)
    assert failures == []
    assert whole > 0.98 * loaded > 1000
