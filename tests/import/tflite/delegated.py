"""LiteRT's interpreter, with treadle as its delegate."""

import ctypes

from ai_edge_litert.interpreter import Interpreter, load_delegate

import treadle


def report():
    """What this thread's last delegate has taken."""
    function = ctypes.CDLL(treadle.plugins.litert_library()).treadle_litert_report
    function.restype = ctypes.c_char_p
    return function().decode()


def takes_all(line):
    taken, _, total = line.split()[:3]
    return taken == total != "0"


def delegated(content, **options):
    """It is on `cpu`, unless the options say otherwise."""
    delegate = load_delegate(treadle.plugins.litert_library(), {"backends": "cpu", **options})
    return Interpreter(model_content=content, experimental_delegates=[delegate])


def invoke(interpreter, inputs):
    for details, array in zip(interpreter.get_input_details(), inputs, strict=True):
        interpreter.set_tensor(details["index"], array)
    interpreter.invoke()
    return [interpreter.get_tensor(each["index"]) for each in interpreter.get_output_details()]


def resize(interpreter, inputs):
    """LiteRT keeps its variable tensors if no shape changes."""
    for details, array in zip(interpreter.get_input_details(), inputs, strict=True):
        interpreter.resize_tensor_input(details["index"], array.shape)
    interpreter.allocate_tensors()


def invoke_by_name(interpreter, feed):
    inputs = [feed[details["name"]] for details in interpreter.get_input_details()]
    resize(interpreter, inputs)
    return invoke(interpreter, inputs)
