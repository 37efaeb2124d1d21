"""libneuralnetworks.so through ctypes, with the signatures and the constants of its header."""

import ctypes
import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np

import treadle.plugins

ROOT = Path(__file__).resolve().parents[2]
HEADER = (ROOT / "include/treadle/nnapi/android/NeuralNetworks.h").read_text()
C_TYPES = {
    "void": None,
    "bool": ctypes.c_bool,
    "float": ctypes.c_float,
    "int": ctypes.c_int,
    "int32_t": ctypes.c_int32,
    "int64_t": ctypes.c_int64,
    "size_t": ctypes.c_size_t,
    "uint32_t": ctypes.c_uint32,
    "uint64_t": ctypes.c_uint64,
    "ANeuralNetworksOperationType": ctypes.c_int32,
}


def declared_functions():
    library = ctypes.CDLL(treadle.plugins.nnapi_library())
    for result, name, parameters in re.findall(
        r"^(\w+) ANeuralNetworks(\w+)\((.*?)\);", HEADER, re.MULTILINE | re.DOTALL
    ):
        function = library["ANeuralNetworks" + name]
        function.restype = C_TYPES[result]
        function.argtypes = [
            ctypes.c_void_p if "*" in parameter else C_TYPES[parameter.split()[0]]
            for parameter in parameters.split(",")
            if parameter != "void"
        ]
        yield name.lstrip("_"), function


FUNCTIONS = dict(declared_functions())
CONSTANTS = {
    name: int(value) for name, value in re.findall(r"ANEURALNETWORKS_(\w+) = (\d+)", HEADER)
}
nn = SimpleNamespace(**FUNCTIONS, **CONSTANTS)

TENSOR_CODES = {
    "float32": nn.TENSOR_FLOAT32,
    "float16": nn.TENSOR_FLOAT16,
    "int32": nn.TENSOR_INT32,
    "uint8": nn.TENSOR_QUANT8_ASYMM,
    "bool": nn.TENSOR_BOOL8,
}
SCALARS = {bool: (nn.BOOL, "bool"), int: (nn.INT32, "int32"), float: (nn.FLOAT32, "float32")}


class OperandType(ctypes.Structure):
    _fields_ = (
        ("code", ctypes.c_int32),
        ("rank", ctypes.c_uint32),
        ("dimensions", ctypes.POINTER(ctypes.c_uint32)),
        ("scale", ctypes.c_float),
        ("zero_point", ctypes.c_int32),
    )


def counted(numbers, kind=ctypes.c_uint32):
    return len(numbers), (kind * len(numbers))(*numbers)


def operand_type(code, shape=(), scale=0, zero_point=0):
    rank, dimensions = counted(shape)
    code = TENSOR_CODES.get(code, code)
    return ctypes.pointer(OperandType(code, rank, dimensions if rank else None, scale, zero_point))


def buffer(array):
    return (None, 0) if array is None else (array.ctypes.data, array.nbytes)


def ok(result):
    assert result == nn.NO_ERROR


def get(function, *arguments, kind=ctypes.c_void_p):
    """What a function gives through its last parameter."""
    value = kind()
    ok(function(*arguments, ctypes.byref(value)))
    return value.value


def refusal(function, *arguments):
    """The result of a function that should make no handle."""
    handle = ctypes.c_void_p(1)
    result = function(*arguments, ctypes.byref(handle))
    assert handle.value is None
    return result


def devices():
    count = get(nn.getDeviceCount, kind=ctypes.c_uint32)
    handles = [get(nn.getDevice, index) for index in range(count)]
    return {get(nn.Device_getName, each, kind=ctypes.c_char_p).decode(): each for each in handles}


def device_list(*names):
    return counted([devices()[name] for name in names], ctypes.c_void_p)[::-1]


class Operand(int):
    """An index, as opposed to a scalar parameter."""


class Model:
    def __init__(self):
        self.handle, self.count = get(nn.Model_create), 0

    def operand(self, *declaration):
        ok(nn.Model_addOperand(self.handle, operand_type(*declaration)))
        self.count += 1
        return Operand(self.count - 1)

    def constant(self, value, *quantization):
        if isinstance(value, Model):
            index = self.operand(nn.MODEL)
            ok(nn.Model_setOperandValueFromModel(self.handle, index, value.handle))
            return index
        code, dtype = SCALARS.get(type(value)) or (value.dtype.name, value.dtype)
        array = np.array(value, dtype, order="C")
        index = self.operand(code, array.shape, *quantization)
        ok(nn.Model_setOperandValue(self.handle, index, *buffer(array)))
        return index

    def try_to_add(self, name, inputs, outputs):
        indices = [x if isinstance(x, Operand) else self.constant(x) for x in inputs]
        return nn.Model_addOperation(
            self.handle, CONSTANTS[name], *counted(indices), *counted(outputs)
        )

    def add(self, name, inputs, *declaration):
        output = self.operand(*declaration)
        ok(self.try_to_add(name, inputs, [output]))
        return output

    def identify(self, inputs, outputs):
        return nn.Model_identifyInputsAndOutputs(self.handle, *counted(inputs), *counted(outputs))

    def finish(self, inputs, outputs):
        ok(self.identify(inputs, outputs))
        ok(nn.Model_finish(self.handle))
        return self

    def compilation(self, device=None):
        if device is None:
            return get(nn.Compilation_create, self.handle)
        return get(nn.Compilation_createForDevices, self.handle, *device_list(device))

    def compile(self, device=None):
        compilation = self.compilation(device)
        ok(nn.Compilation_finish(compilation))
        return compilation


def bind(execution, inputs, outputs):
    """The caller keeps the arrays alive."""
    for position, array in enumerate(inputs):
        declared = None if array is None else operand_type(array.dtype.name, array.shape)
        is_quantised = array is not None and array.dtype == np.uint8
        ok(
            nn.Execution_setInput(
                execution, position, None if is_quantised else declared, *buffer(array)
            )
        )
    for position, array in enumerate(outputs):
        ok(nn.Execution_setOutput(execution, position, None, *buffer(array)))
    return execution


def output_shape(execution, position):
    rank = get(nn.Execution_getOutputOperandRank, execution, position, kind=ctypes.c_uint32)
    _, dimensions = counted([0] * rank)
    ok(nn.Execution_getOutputOperandDimensions(execution, position, dimensions))
    return tuple(dimensions)


def check(compilation, inputs, expected, tolerance=1e-5):
    outputs = [np.full_like(array, 77, order="C") for array in expected]
    execution = bind(get(nn.Execution_create, compilation), inputs, outputs)
    ok(nn.Execution_compute(execution))
    for position, (actual, wanted) in enumerate(zip(outputs, expected, strict=True)):
        assert output_shape(execution, position) == wanted.shape
        np.testing.assert_allclose(actual.astype(float), wanted, atol=tolerance)
    nn.Execution_free(execution)


def doubling(shape=(2, 3)):
    model = Model()
    x = model.operand("float32", shape)
    return model.finish([x], [model.add("ADD", [x, x, nn.FUSED_NONE], "float32", shape)])
