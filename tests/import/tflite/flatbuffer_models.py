"""Building small TFLite models, and holding treadle's results against LiteRT's."""

from functools import partial

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

import treadle
from delegated import delegated, invoke, report, takes_all

# What LiteRT runs where its delegate declines an operator.
OPTIMISED = "BUILTIN_WITHOUT_DEFAULT_DELEGATES"


def type_code(dtype):
    return getattr(schema.TensorType, np.dtype(dtype).name.upper())


class Subgraph:
    """Tensors are named by their index, as in the file."""

    def __init__(self, model):
        self._model = model
        self.index = len(model.table.subgraphs)
        self.table = schema.SubGraphT()
        self.table.tensors, self.table.operators = [], []
        self.table.inputs, self.table.outputs = [], []
        model.table.subgraphs.append(self.table)

    def tensor(self, dtype, shape=(), scale=None, zero_point=0, axis=0, variable=False):
        tensor = schema.TensorT()
        tensor.name = f"t{len(self.table.tensors)}"
        tensor.type, tensor.shape, tensor.isVariable = type_code(dtype), list(shape), variable
        if scale is not None:
            tensor.quantization = schema.QuantizationParametersT()
            tensor.quantization.scale = np.atleast_1d(scale).tolist()
            tensor.quantization.zeroPoint = [zero_point] * np.size(scale)
            tensor.quantization.quantizedDimension = axis
        self.table.tensors.append(tensor)
        return len(self.table.tensors) - 1

    def input(self, dtype, shape, **quantization):
        self.table.inputs.append(self.tensor(dtype, shape, **quantization))
        return self.table.inputs[-1]

    def constant(self, array, **quantization):
        """Python's integers become int32."""
        array = array if isinstance(array, np.ndarray | np.generic) else np.int32(array)
        index = self.tensor(array.dtype, array.shape, **quantization)
        self.table.tensors[index].buffer = len(self._model.table.buffers)
        self._model.table.buffers.append(schema.BufferT())
        self._model.table.buffers[-1].data = np.frombuffer(array.tobytes(), np.uint8)
        return index

    def resource(self):
        index = self.tensor("int32")
        self.table.tensors[index].type = schema.TensorType.RESOURCE
        return index

    def handle(self, name):
        """That of the resource variable with this name."""
        return self.add("VAR_HANDLE", [], [self.resource()], "VarHandle", sharedName=name)[0]

    def add(self, name, /, inputs, outputs, options=None, custom=None, **fields):
        """`options` names the table that holds `fields`, such as "Conv2D". Returns `outputs`."""
        code, operator = schema.OperatorCodeT(), schema.OperatorT()
        code.builtinCode = getattr(schema.BuiltinOperator, "CUSTOM" if custom else name)
        code.version = 2 if name == "BROADCAST_TO" else 1  # It never had a first.
        code.deprecatedBuiltinCode = min(code.builtinCode, 127)
        if custom:
            code.customCode, operator.customOptions = name, np.frombuffer(custom, np.uint8)
        if options == "StableHLOComposite":  # The newer ones are in a second union.
            operator.builtinOptions2Type = schema.BuiltinOptions2.StableHLOCompositeOptions
            operator.builtinOptions2 = schema.StableHLOCompositeOptionsT(**fields)
        elif options:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, f"{options}Options")
            operator.builtinOptions = getattr(schema, f"{options}OptionsT")(**fields)
        operator.opcodeIndex = len(self._model.table.operatorCodes)
        operator.inputs, operator.outputs = inputs, outputs
        self._model.table.operatorCodes.append(code)
        self.table.operators.append(operator)
        return outputs


class Model:
    def __init__(self):
        self.table = schema.ModelT()
        self.table.version = 3
        self.table.operatorCodes, self.table.subgraphs = [], []
        self.table.buffers = [schema.BufferT()]
        self.main = Subgraph(self)

    def content(self):
        builder = flatbuffers.Builder()
        builder.Finish(self.table.Pack(builder), b"TFL3")
        return bytes(builder.Output())

    def interpreter(self, kernels="BUILTIN_REF"):
        peer = Interpreter(
            model_content=self.content(),
            experimental_op_resolver_type=getattr(OpResolverType, kernels),
        )
        peer.allocate_tensors()
        return peer

    def check(
        self, *runs, backends=("reference", "cpu"), kernels="BUILTIN_REF", twin=None, steps=1
    ):
        """Each run is a list of inputs. Quantised results may be so many `steps` off.

        LiteRT runs the `twin` in this model's place, if there is one. If not, the model also goes
        through the delegate, which must take all of it.
        """
        peer = (twin or self).interpreter(kernels)
        sessions = [treadle.Session(self.content(), backends=[name]) for name in backends]
        subjects = [partial(run, session) for session in sessions]
        if twin is None:
            subjects.append(partial(invoke, self.delegated_whole()))
        for inputs in runs:
            expected = invoke(peer, inputs)
            for subject in subjects:
                results = zip(subject(inputs), expected, sessions[0].outputs, strict=True)
                for got, want, info in results:
                    assert_agree(got, want, 0 if info.scale is None else steps)

    def delegated_whole(self):
        interpreter = delegated(self.content())
        assert takes_all(line := report()), line
        interpreter.allocate_tensors()
        return interpreter


def run(session, inputs):
    return list(
        session.run({i.name: x for i, x in zip(session.inputs, inputs, strict=True)}).values()
    )


def assert_agree(got, want, steps):
    got, want = (np.stack([x.real, x.imag], -1) if x.dtype.kind == "c" else x for x in (got, want))
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    largest = float(np.abs(want).max(initial=1))
    tolerance = 1e-5 * largest if want.dtype.kind == "f" else steps
    np.testing.assert_allclose(got.astype(np.float64), want, rtol=0, atol=tolerance)
