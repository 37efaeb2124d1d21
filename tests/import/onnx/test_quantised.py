"""Models from ONNX Runtime's quantiser, against ONNX's reference evaluator."""

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator
from onnxruntime import quantization

import treadle
from graphs import BACKENDS, Graph, run


class Calibration(quantization.CalibrationDataReader):
    def __init__(self, feed):
        self._feeds = iter([feed])

    def get_next(self):
        return next(self._feeds, None)


@pytest.mark.parametrize("form", ["QDQ", "QOperator", "dynamic"])
@pytest.mark.parametrize("operator", ["Conv", "MatMul"])
def test_a_quantised_layer_is_within_one_step(operator, form, tmp_path):
    graph = Graph()
    x = graph.input(2, 4, 7, 9)
    if operator == "Conv":
        y = graph.Conv(x, graph.normal(6, 2, 3, 3), graph.normal(6), group=2, pads=[1, 0, 1, 2])
    else:
        y = graph.MatMul(x, graph.normal(9, 5))
    source, target = tmp_path / "float.onnx", tmp_path / "quantised.onnx"
    onnx.save(graph.model(y), source)
    if form == "dynamic":
        quantization.quantize_dynamic(source, target)
    else:
        options = {"quant_format": quantization.QuantFormat[form], "per_channel": True}
        quantization.quantize_static(source, target, Calibration(graph.feed), **options)

    model = onnx.load(target)
    assert any("Quantize" in node.op_type for node in model.graph.node)
    [expected] = ReferenceEvaluator(model).run(None, graph.feed)
    step = np.ptp(expected) / 255
    for backend in BACKENDS:
        [actual] = run(model, graph.feed, backend)
        np.testing.assert_allclose(actual, expected, 0, 1e-5 if form == "dynamic" else 1.01 * step)
        assert np.mean(np.abs(actual - expected) > step / 2) < 0.01
    for backend in ("cpu", "opencl"):
        [plan] = treadle.Session(target, backends=[backend]).plan()["steps"]
        [method] = [node["method"] for node in plan["nodes"] if operator in node["op"]]
        assert "integer" in method


@pytest.mark.parametrize(
    ("opset", "dtype", "attributes"),
    [(21, "f2", {}), (23, "f2", {}), (23, "f2", {"precision": 1}), (23, "f4", {"precision": 10})],
)
def test_the_precision_of_the_quotient(opset, dtype, attributes):
    graph = Graph(opset)
    x = graph.given(graph.random.uniform(0, 200, 4000).astype(dtype))
    graph.check(graph.QuantizeLinear(x, np.array(1.37, dtype), **attributes))


def test_equal_offsets_broadcast_the_bytes_that_they_are_taken_from():
    graph = Graph()
    x = graph.Cast(graph.given(np.uint8([[1], [130], [255]])), to=1)
    graph.check(graph.Sub(x, np.full((1, 4), 128, "f4")))
