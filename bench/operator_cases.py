"""Each of ONNX's operators alone, at a size that a real model would give it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from onnx import ModelProto, TensorProto, helper, numpy_helper

from common import Array

OPSET = 23
RANDOM = np.random.default_rng(0)

PICTURE = (1, 64, 56, 56)
TOKENS = (1, 256, 768)


class Fed(NamedTuple):
    """An input of the model. Any other operand is a constant, or is left out if it is None."""

    array: Array


@dataclass
class OperatorCase:
    name: str  # The operator's, perhaps with more words after it.
    operands: tuple[Any, ...]
    attributes: dict[str, Any] = field(default_factory=dict)

    @property
    def operator(self) -> str:
        return self.name.split()[0]

    def feed(self) -> dict[str, Array]:
        return {f"x{at}": x.array for at, x in enumerate(self.operands) if isinstance(x, Fed)}

    def model(self) -> ModelProto:
        attributes = dict(self.attributes)
        outputs = [f"y{at}" for at in range(attributes.pop("outputs", 1))]
        opset = attributes.pop("opset", OPSET)
        names = ["" if x is None else f"x{at}" for at, x in enumerate(self.operands)]
        inputs = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in self.feed().items()
        ]
        constants = [
            numpy_helper.from_array(np.asarray(x), name)
            for name, x in zip(names, self.operands, strict=True)
            if name and not isinstance(x, Fed)
        ]
        node = helper.make_node(self.operator, names, outputs, **attributes)
        results = [helper.make_empty_tensor_value_info(name) for name in outputs]
        graph = helper.make_graph([node], self.operator, inputs, results, constants)
        opsets = [helper.make_opsetid("", opset)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def case(name: str, *operands: Any, **attributes: Any) -> OperatorCase:
    """Two more attributes are the number of `outputs` and the `opset`."""
    return OperatorCase(name, operands, attributes)


def floats(numbers: ArrayLike) -> Array:
    return np.asarray(numbers, np.float32)


def weights(*shape: int) -> Array:
    return RANDOM.standard_normal(shape, np.float32) / np.float32(np.sqrt(np.prod(shape[1:])))


def normal(*shape: int) -> Fed:
    return Fed(RANDOM.standard_normal(shape, np.float32))


def uniform(low: float, high: float, *shape: int) -> Fed:
    return Fed(RANDOM.uniform(low, high, shape).astype(np.float32))


def integers(end: int, *shape: int, dtype: type = np.int64) -> Fed:
    return Fed(RANDOM.integers(0, end, shape).astype(dtype))


def flags(*shape: int) -> Fed:
    return Fed(RANDOM.random(shape) < 0.3)


def elementwise_cases() -> Iterator[OperatorCase]:
    x, y, positive = normal(*PICTURE), normal(*PICTURE), uniform(1, 9, *PICTURE)
    of_any = (
        "Abs Asinh Atan Ceil Celu Cos Cosh Elu Erf Exp Floor Gelu HardSigmoid HardSwish Identity"
        " IsInf IsNaN LeakyRelu Mish Neg Reciprocal Relu Round Selu Shrink Sigmoid Sign Sin Sinh"
        " Softplus Softsign Tan Tanh ThresholdedRelu Dropout"
    )
    yield from (case(name, x) for name in of_any.split())
    yield from (case(name, uniform(-0.99, 0.99, *PICTURE)) for name in ["Acos", "Asin", "Atanh"])
    yield from (case(name, positive) for name in ["Acosh", "Log", "Sqrt"])
    of_two = "Add Div Equal Greater GreaterOrEqual Less LessOrEqual Max Mean Min Mul Sub Sum"
    yield from (case(name, x, y) for name in of_two.split())
    truths, others = flags(*PICTURE), flags(*PICTURE)
    yield from (case(name, truths, others) for name in ["And", "Or", "Xor"])
    words = integers(1 << 20, *PICTURE, dtype=np.int32)
    yield from (case(name, words, words) for name in ["BitwiseAnd", "BitwiseOr", "BitwiseXor"])
    yield case("BitwiseNot", words)
    yield case("BitShift", integers(999, *PICTURE, dtype=np.uint32), np.uint32(3), direction="LEFT")
    yield case("Not", truths)
    yield case("Add of int64", integers(999, *PICTURE), integers(999, *PICTURE))
    yield case("Mod", integers(999, *PICTURE), 7)
    yield case("Pow", positive, np.float32(0.3))
    yield case("Where", truths, x, y)
    yield case("Clip", x, np.float32(0), np.float32(6))
    yield case("PRelu", x, weights(64, 1, 1))
    yield case("Gelu with tanh", x, approximate="tanh")
    yield case("Cast to halves", x, to=TensorProto.FLOAT16)
    yield case("Cast of bytes", integers(256, *PICTURE, dtype=np.uint8), to=TensorProto.FLOAT)
    yield case("CastLike", positive, np.int64(0))


def movement_cases() -> Iterator[OperatorCase]:
    x, tokens = normal(*PICTURE), normal(*TOKENS)
    yield case("Reshape", x, [1, 64, -1])
    yield case("Flatten", x)
    yield case("Squeeze", x, [0])
    yield case("Unsqueeze", x, [0])
    yield case("Transpose", x, perm=[0, 2, 3, 1])
    yield case("Concat", x, x, axis=1)
    yield case("Split", tokens, axis=2, num_outputs=3, outputs=3)
    yield case("Slice", x, [0, 0], [56, 56], [2, 3], [2, 2])
    yield case("Pad", x, [0, 0, 1, 1, 0, 0, 1, 1])
    yield case("Pad by reflection", x, [0, 0, 1, 1, 0, 0, 1, 1], mode="reflect")
    yield case("CenterCropPad", x, [48, 64], axes=[2, 3])
    yield case("Expand", normal(1, 1, 768), list(TOKENS))
    yield case("Tile", normal(1, 64, 28, 28), [1, 1, 2, 2])
    yield case("DepthToSpace", x, blocksize=2, mode="CRD")
    yield case("SpaceToDepth", x, blocksize=2)
    yield case("Trilu", normal(512, 512))
    yield case("ReverseSequence", normal(200, 4, 256), Fed(np.array([200, 150, 99, 7])))
    yield case("Col2Im", normal(1, 144, 54 * 54), [56, 56], [3, 3])


def indexing_cases() -> Iterator[OperatorCase]:
    table, matrix = normal(8400, 84), normal(256, 768)
    rows = Fed(RANDOM.permutation(8400)[:300, None])
    yield case("Gather", weights(30000, 384), integers(30000, 1, 256))
    yield case("GatherElements", matrix, integers(768, 256, 300), axis=1)
    yield case("GatherND", table, rows)
    yield case("ScatterND", table, rows, normal(300, 84))
    places = Fed(RANDOM.permuted(np.tile(np.arange(768), (256, 1)), axis=1)[:, :300].copy())
    yield case("ScatterElements", matrix, places, normal(256, 300), axis=1)
    yield case("Compress", table, flags(8400), axis=0)
    yield case("NonZero", flags(1, 640, 640))
    yield case("OneHot", integers(1000, 256), 1000, floats([0, 1]))
    yield case("Unique", integers(5000, 20000), outputs=4)
    yield case("TopK", normal(1, 24000), [300], outputs=2)
    yield case("TopK of a few", normal(64, 1000), [5], outputs=2)
    corners = RANDOM.uniform(0, 600, (1, 8400, 2))
    boxes = np.concatenate([corners, corners + RANDOM.uniform(10, 200, corners.shape)], -1)
    scores = Fed(RANDOM.random((1, 20, 8400), np.float32) ** 40)
    limits = [100], floats([0.45]), floats([0.25])
    yield case("NonMaxSuppression", Fed(boxes.astype(np.float32)), scores, *limits)


def reduction_cases() -> Iterator[OperatorCase]:
    x, tokens, positive = normal(*PICTURE), normal(*TOKENS), uniform(0.9, 1.1, *TOKENS)
    kinds = "L1 L2 LogSum LogSumExp Max Mean Min Prod Sum SumSquare"
    yield from (case(f"Reduce{kind}", positive, [-1]) for kind in kinds.split())
    yield from (case(name, tokens, axis=-1) for name in ["ArgMax", "ArgMin", "Hardmax"])
    yield from (case(name, tokens) for name in ["Softmax", "LogSoftmax", "LpNormalization"])
    yield from (case(name, x) for name in ["GlobalAveragePool", "GlobalMaxPool"])
    yield case("ArgMax over channels", x, axis=1)
    yield case("ReduceMean over channels", x, [1])
    yield case("CumSum", tokens, 2)
    yield case("CumSum on a middle axis", tokens, 1)
    yield case("GlobalLpPool", x, opset=21)
    yield case("LayerNormalization", tokens, weights(768), weights(768))
    yield case("RMSNormalization", tokens, weights(768))
    yield case("BatchNormalization", x, *(weights(64) for _ in range(3)), weights(64) ** 2)
    yield case("InstanceNormalization", x, weights(64), weights(64))
    yield case("GroupNormalization", x, weights(64), weights(64), num_groups=8)
    yield case("MeanVarianceNormalization", x)
    yield case("LRN", x, size=5)
    yield case("SoftmaxCrossEntropyLoss", normal(256, 1000), integers(1000, 256))
    yield case("NegativeLogLikelihoodLoss", normal(256, 1000), integers(1000, 256))


def spatial_cases() -> Iterator[OperatorCase]:
    x, same = normal(*PICTURE), [1] * 4
    window = {"kernel_shape": [3, 3], "strides": [2, 2], "pads": same}
    yield case("Conv", x, weights(64, 64, 3, 3), pads=same)
    yield case("Conv depthwise", x, weights(64, 1, 3, 3), pads=same, group=64)
    wide = {"dilations": [24, 24], "pads": [24] * 4}
    yield case("Conv dilated", normal(1, 256, 32, 32), weights(128, 256, 3, 3), **wide)
    yield case("ConvTranspose", x, weights(64, 32, 4, 4), strides=[2, 2], pads=same)
    yield from (case(name, x, **window) for name in ["AveragePool", "LpPool", "MaxPool"])
    places = Fed(np.arange(0, 4 * x.array.size, 4).reshape(PICTURE))
    yield case("MaxUnpool", x, places, kernel_shape=[2, 2], strides=[2, 2])
    for mode in ("nearest", "linear", "cubic"):
        yield case(f"Resize {mode}", x, None, floats([1, 1, 2, 2]), mode=mode)
    yield case("GridSample", x, uniform(-1, 1, 1, 56, 56, 2))
    yield case("GridSample of a photo", normal(1, 3, 256, 256), uniform(-1, 1, 1, 256, 256, 2))
    yield case("AffineGrid", normal(1, 2, 3), [1, 3, 256, 256])
    corners = RANDOM.uniform(0, 30, (100, 2))
    regions = floats(np.concatenate([corners, corners + RANDOM.uniform(4, 25, (100, 2))], 1))
    grid = {"output_height": 7, "output_width": 7, "sampling_ratio": 2}
    yield case("RoiAlign", x, Fed(regions), integers(1, 100), **grid, opset=21)
    yield case(
        "MaxRoiPool", x, Fed(np.pad(regions, [(0, 0), (1, 0)])), pooled_shape=[7, 7], opset=21
    )
    yield case("DeformConv", x, weights(64, 64, 3, 3), normal(1, 18, 56, 56), pads=same)


def layer_cases() -> Iterator[OperatorCase]:
    tokens, heads = normal(*TOKENS), normal(1, 12, 256, 64)
    yield case("MatMul", tokens, weights(768, 768))
    yield case("MatMul of doubles", Fed(RANDOM.random((256, 256))), RANDOM.random((256, 256)))
    yield case("Gemm", normal(1, 2048), weights(1000, 2048), weights(1000), transB=1)
    yield case("Einsum", heads, heads, equation="bhqd,bhkd->bhqk")
    yield case("Det", normal(2000, 3, 3))
    yield case("Attention", heads, heads, heads)
    yield case("RotaryEmbedding", heads, weights(512, 32), weights(512, 32), integers(512, 1, 256))
    for name, gates in [("RNN", 1), ("GRU", 3), ("LSTM", 4)]:
        matrices = weights(1, gates * 256, 80), weights(1, gates * 256, 256)
        yield case(name, normal(200, 1, 80), *matrices, hidden_size=256)
    yield case("DFT", normal(100, 512, 1), onesided=1)
    yield case("STFT", normal(1, 48000, 1), 160, np.hanning(512).astype(np.float32))


def quantised_cases() -> Iterator[OperatorCase]:
    x, pixels = normal(*PICTURE), integers(256, *PICTURE, dtype=np.uint8)
    tokens = integers(256, *TOKENS, dtype=np.uint8)
    matrix = RANDOM.integers(-63, 64, (768, 768), np.int8)
    filters = RANDOM.integers(-63, 64, (64, 64, 3, 3), np.int8)
    unsigned, signed = (np.float32(0.02), np.uint8(128)), (np.float32(0.001), np.int8(0))
    yield case("QuantizeLinear", x, *unsigned)
    yield case("DequantizeLinear", pixels, *unsigned)
    yield case("DynamicQuantizeLinear", x, outputs=3)
    yield case("MatMulInteger", tokens, matrix, np.uint8(128))
    yield case("QLinearMatMul", tokens, *unsigned, matrix, *signed, *unsigned)
    yield case("ConvInteger", pixels, filters.view(np.uint8), np.uint8(128))
    yield case("QLinearConv", pixels, *unsigned, filters, *signed, *unsigned)


def all_cases() -> list[OperatorCase]:
    kinds = [elementwise_cases, movement_cases, indexing_cases, reduction_cases, spatial_cases]
    return [each for kind in [*kinds, layer_cases, quantised_cases] for each in kind()]
