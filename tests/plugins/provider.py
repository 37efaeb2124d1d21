"""Making ONNX Runtime's sessions with treadle's provider."""

import ctypes
import functools
import re

import onnx
import onnxruntime

import treadle

NAME = "TreadleExecutionProvider"


@functools.cache
def devices():
    onnxruntime.register_execution_provider_library(
        "treadle", treadle.plugins.onnxruntime_library()
    )
    return [device for device in onnxruntime.get_ep_devices() if device.ep_name == NAME]


def open_session(model, settings=None, *, whole=True, optimise=True, **options):
    """With `whole`, it is an error if ONNX Runtime itself would run any node, at any time."""
    settings = settings or onnxruntime.SessionOptions()
    settings.add_provider_for_devices(devices(), {"backends": "cpu", **options})
    settings.add_session_config_entry("session.disable_cpu_ep_fallback", str(int(whole)))
    settings.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    if not optimise:
        settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else model
    # Else Python hides a provider's failure by starting again without it.
    return onnxruntime.InferenceSession(source, settings, enable_fallback=False)


def partitions(session):
    """The operators of each of treadle's partitions, as ONNX Runtime has recorded them."""
    return [
        sorted(node.op_type for node in subgraph.get_nodes())
        for subgraph in session.get_provider_graph_assignment_info()
        if subgraph.ep_name == NAME
    ]


def report():
    function = ctypes.CDLL(treadle.plugins.onnxruntime_library()).treadle_onnxruntime_report
    function.restype = ctypes.c_char_p
    return function().decode()


def nodes_taken_and_all():
    return tuple(map(int, re.match(r"(\d+) of (\d+) nodes", report()).groups()))
