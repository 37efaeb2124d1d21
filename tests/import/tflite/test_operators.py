"""Each TFLite operator alone, in float and quantised, against LiteRT."""

from dataclasses import dataclass, field, replace

import numpy as np
import pytest

import treadle
from flatbuffer_models import OPTIMISED, Model, run, type_code

random = np.random.default_rng(0)


@dataclass
class Real:
    """An input of the model, which is quantised when the test is."""

    shape: tuple
    least: float = -2


@dataclass
class Given:
    """An input of the model with this content."""

    array: np.ndarray


@dataclass
class Case:
    name: str
    inputs: list  # What is neither Real nor Given is a constant.
    options: str | None = None
    fields: dict = field(default_factory=dict)
    outputs: tuple = ("real",)
    quantised: dict | None = None  # The quantisation of the outputs, if there is a test of it.
    only_quantised: bool = False


SAME = {"scale": 1 / 64, "zero_point": 3}
WIDER = {"scale": 1 / 25, "zero_point": -5}
UNIT = {"scale": 1 / 256, "zero_point": -128}

IMAGE = Real((2, 7, 6, 4))
POSITIVE = Real((3, 5), 0.1)
MASK = Given(random.random((2, 7, 6, 4)) < 0.5)
WHOLE = Given(random.integers(-50, 50, (3, 5), np.int32))
DIVISORS = np.int32([1, -3, 7, 2, -1])
POOL = {"filterHeight": 3, "filterWidth": 2, "strideH": 2, "strideW": 1}
WEIGHTS_3D = random.standard_normal((2, 3, 2, 3, 5), np.float32)


def each(names, *arguments, **keywords):
    return [Case(name, *arguments, **keywords) for name in names.split()]


def strided(starts, ends, steps, **masks):
    return Case(
        "STRIDED_SLICE", [IMAGE, starts, ends, steps], "StridedSlice", masks, quantised=SAME
    )


CASES = [
    *each("CEIL COS FLOOR NEG ROUND SIGN SIN SQUARE ZEROS_LIKE", [IMAGE]),
    Case("LOG_SOFTMAX", [IMAGE], quantised={"scale": 1 / 16, "zero_point": 127}),
    *each("ABS ELU EXP HARD_SWISH RELU RELU6 RELU_0_TO_1 RELU_N1_TO_1", [IMAGE], quantised=WIDER),
    *each("LOG RSQRT SQRT", [POSITIVE], quantised=WIDER),
    Case("LOGISTIC", [IMAGE], quantised=UNIT),
    Case("TANH", [IMAGE], quantised={"scale": 1 / 128}),
    Case("SOFTMAX", [IMAGE], "Softmax", {"beta": 1.5}, quantised=UNIT),
    Case("LEAKY_RELU", [IMAGE], "LeakyRelu", {"alpha": 0.3}, quantised=WIDER),
    *[
        Case("GELU", [IMAGE], "Gelu", {"approximate": flag}, quantised=WIDER)
        for flag in (False, True)
    ],
    *[
        Case(
            name.upper(),
            [IMAGE, Real((6, 1))],
            name,
            {"fusedActivationFunction": code},
            quantised=WIDER,
        )
        for code, name in enumerate(["Add", "Sub", "Mul", "Add"])
    ],
    Case("DIV", [Real((5,)), POSITIVE], "Div", quantised=WIDER),
    *each("MAXIMUM MINIMUM", [IMAGE, Real((4,))], quantised=SAME),
    *each("SQUARED_DIFFERENCE PRELU", [IMAGE, Real((1, 1, 4))], quantised=WIDER),
    *each("ATAN2 POW FLOOR_DIV FLOOR_MOD", [POSITIVE, Real((3, 5))]),
    *each("FLOOR_DIV FLOOR_MOD BITWISE_XOR", [WHOLE, DIVISORS], outputs=("int32",)),
    Case("RIGHT_SHIFT", [WHOLE, abs(DIVISORS)], outputs=("int32",)),
    Case("RIGHT_SHIFT", [WHOLE, np.int32([-1, -40, 31, 32, 40])], outputs=("int32",)),
    Case("RIGHT_SHIFT", [Given(np.uint8([200] * 3)), np.uint8([7, 8, 9])], outputs=("uint8",)),
    *each("EQUAL NOT_EQUAL LESS LESS_EQUAL GREATER GREATER_EQUAL", [WHOLE, 7], outputs=("bool",)),
    *each(
        "LOGICAL_AND LOGICAL_OR", [MASK, np.array([True, False, True, False])], outputs=("bool",)
    ),
    *each("LESS GREATER_EQUAL", [IMAGE, Real((4,))], outputs=("bool",), quantised=SAME),
    Case("LOGICAL_NOT", [MASK], outputs=("bool",)),
    Case("ADD_N", [IMAGE] * 3),
    *[Case("CAST", [IMAGE], outputs=(dtype,)) for dtype in ("int32", "bool")],
    Case("DEQUANTIZE", [Given(np.float16([1.5, -3]))]),
    *[
        Case(name, [IMAGE], "Pool2D", {**POOL, "padding": padding}, quantised=quantised)
        for name, quantised in [
            ("AVERAGE_POOL_2D", SAME),
            ("MAX_POOL_2D", SAME),
            ("L2_POOL_2D", None),
        ]
        for padding in (0, 1)
    ],
    *[
        Case(name, [IMAGE, size], options, flags, quantised=SAME)
        for name, options in [
            ("RESIZE_BILINEAR", "ResizeBilinear"),
            ("RESIZE_NEAREST_NEIGHBOR", "ResizeNearestNeighbor"),
        ]
        for size in ([13, 4], [3, 12])
        for flags in ({}, {"alignCorners": True}, {"halfPixelCenters": True})
    ],
    Case(
        "CONV_3D",
        [Real((1, 5, 6, 7, 3)), WEIGHTS_3D],
        "Conv3D",
        {"strideD": 1, "strideH": 2, "strideW": 3, "dilationDFactor": 2},
    ),
    Case(
        "BATCH_MATMUL",
        [IMAGE, Real((7, 5, 6))],
        "BatchMatMul",
        {"adjX": True, "adjY": True},
        quantised=WIDER,
    ),
    Case("L2_NORMALIZATION", [IMAGE], "L2Norm", quantised={"scale": 1 / 128}),
    Case(
        "LOCAL_RESPONSE_NORMALIZATION",
        [IMAGE],
        "LocalResponseNormalization",
        {"radius": 1, "bias": 2, "alpha": 0.5, "beta": 0.7},
    ),
    *each("MEAN SUM", [IMAGE, [1, -2, 1]], "Reducer", quantised=WIDER),
    Case(
        "MEAN", [Given(np.int32([[2**30, 2**30 + 2], [-3, -4]])), 1], "Reducer", outputs=("int32",)
    ),
    *each("REDUCE_MAX REDUCE_MIN", [IMAGE, [0, 3]], "Reducer", {"keepDims": True}, quantised=SAME),
    Case("REDUCE_PROD", [IMAGE, 3], "Reducer", quantised=WIDER),
    *each("REDUCE_ALL REDUCE_ANY", [MASK, 0], "Reducer", outputs=("bool",)),
    Case("ARG_MAX", [IMAGE, [2]], "ArgMax", {"outputType": type_code("int64")}, ("int64",), SAME),
    Case("ARG_MIN", [IMAGE, [-1]], "ArgMin", {"outputType": type_code("int32")}, ("int32",), SAME),
    Case("TOPK_V2", [IMAGE, 3], outputs=("real", "int32"), quantised=SAME),
    Case("CUMSUM", [IMAGE, 1], "Cumsum", {"exclusive": True, "reverse": True}),
    Case(
        "CONCATENATION", [IMAGE, Real((2, 7, 1, 4))], "Concatenation", {"axis": -2}, quantised=SAME
    ),
    Case("RESHAPE", [IMAGE, [-1, 8]], quantised=SAME),
    Case("RESHAPE", [IMAGE], "Reshape", {"newShape": [14, -1]}),
    *[
        Case("SQUEEZE", [Real((1, 3, 1))], "Squeeze", {"squeezeDims": axes}, quantised=SAME)
        for axes in ([], [2])
    ],
    Case("EXPAND_DIMS", [IMAGE, -2], quantised=SAME),
    Case("TRANSPOSE", [IMAGE, [3, 0, 2, 1]], quantised=SAME),
    Case("REVERSE_V2", [IMAGE, [1, 2]], quantised=SAME),
    Case("SLICE", [IMAGE, [1, 2, 0, 1], [1, -1, 3, 2]], quantised=SAME),
    strided([0, 5, 1, 0], [2, 0, 9, -1], [1, -2, 2, 1], beginMask=8, endMask=1),
    strided([-1, 3, 0, 0], [0, 0, 0, 0], [1, -1, -1, 1], shrinkAxisMask=1, endMask=14, beginMask=4),
    strided([1, 0, 0, 1], [2, 0, 0, 3], [1, 1, 1, 1], ellipsisMask=2, newAxisMask=4),
    strided([0, 2, 1, 1], [1, 3, 2, 2], [1, 1, 1, 1], offset=True),
    Case("SPLIT", [2, IMAGE], "Split", {"numSplits": 3}, ("real",) * 3, SAME),
    Case(
        "SPLIT_V", [IMAGE, [2, -1, 1], 1], "SplitV", {"numSplits": 3}, ("real",) * 3, quantised=SAME
    ),
    Case("PACK", [IMAGE] * 2, "Pack", {"valuesCount": 2, "axis": 2}, quantised=SAME),
    Case("UNPACK", [IMAGE], "Unpack", {"num": 4, "axis": -1}, ("real",) * 4, quantised=SAME),
    Case("PAD", [IMAGE, [[0, 0], [1, 2], [3, 0], [0, 1]]], quantised=SAME),
    Case("PADV2", [POSITIVE, [[1, 0], [2, 3]], np.float32(9)]),
    *[
        Case("MIRROR_PAD", [POSITIVE, [[1, 2], [3, 0]]], "MirrorPad", {"mode": m}, quantised=SAME)
        for m in (0, 1)
    ],
    Case("DILATE", [IMAGE, [1, 3, 2, 1], Real(())], quantised=SAME),
    Case("SQUEEZE", [Real((1, 3, 1))], "Squeeze", {"squeezeDims": [2, -1]}),
    Case("TILE", [POSITIVE, [2, 3]], quantised=SAME),
    Case("BROADCAST_TO", [Real((3, 1)), [2, 3, 4]], quantised=SAME),
    Case("BROADCAST_ARGS", [[3, 1], [2, 1, 4]], outputs=("int32",)),
    Case("SPACE_TO_BATCH_ND", [IMAGE, [2, 3], [[1, 0], [2, 1]]], quantised=SAME),
    Case("BATCH_TO_SPACE_ND", [Real((12, 3, 2, 2)), [2, 3], [[1, 0], [0, 2]]], quantised=SAME),
    Case("SPACE_TO_DEPTH", [Real((2, 4, 6, 3))], "SpaceToDepth", {"blockSize": 2}, quantised=SAME),
    Case("DEPTH_TO_SPACE", [Real((2, 3, 2, 8))], "DepthToSpace", {"blockSize": 2}, quantised=SAME),
    Case("GATHER", [IMAGE, Given(np.int32([[5, 0, 1]]))], "Gather", {"axis": 2}, quantised=SAME),
    Case("GATHER", [IMAGE, [[3, 0, 1], [2, 2, 1]]], "Gather", {"axis": 3, "batchDims": 1}),
    Case("GATHER_ND", [IMAGE, Given(np.int32([[1, 6], [0, 2]]))], quantised=SAME),
    Case("EMBEDDING_LOOKUP", [Given(np.int32([2, 0])), POSITIVE], quantised=SAME),
    Case("SCATTER_ND", [Given(np.int32([[3], [0], [3]])), POSITIVE, [4, 5]]),
    Case(
        "ONE_HOT",
        [Given(np.int32([[2, -1, 0]])), 3, np.float32(5), np.float32(1)],
        "OneHot",
        {"axis": 1},
    ),
    Case("REVERSE_SEQUENCE", [IMAGE, [3, 6]], "ReverseSequence", {"seqDim": 2}),
    Case("SELECT", [np.array([False, True]), IMAGE, IMAGE], quantised=SAME),
    Case("SELECT_V2", [MASK, IMAGE, Real((4,))], quantised=SAME),
    Case("WHERE", [MASK], outputs=("int64",)),
    Case("SHAPE", [IMAGE], "Shape", {"outType": type_code("int32")}, ("int32",)),
    Case("RANK", [IMAGE], outputs=("int32",)),
    Case("FILL", [[2, 3], Real(())], quantised=SAME),
    Case("RANGE", [Given(np.array(9, np.int32)), 1, -3], outputs=("int32",)),
    Case("QUANTIZE", [IMAGE], quantised=WIDER, only_quantised=True),
    Case("FAKE_QUANT", [IMAGE], "FakeQuant", {"min": -1.1, "max": 1.7, "numBits": 5}),
    *[
        Case("FAKE_QUANT", [IMAGE], "FakeQuant", {"min": -most, "max": most, "numBits": bits})
        for most in (0.3, 1, 1.7)
        for bits in (4, 8)
    ],
    *[Case("BITCAST", [WHOLE], outputs=(dtype,)) for dtype in ("uint32", "int16")],
    Case("BITCAST", [IMAGE], outputs=("int32",)),
    Case("BITCAST", [Given(np.int16([[1, -2], [3, 4]]))], outputs=("int32",)),
    Case("BUCKETIZE", [WHOLE], "Bucketize", {"boundaries": [-20, 0.5, 7, 31]}, ("int32",)),
    Case("UNIQUE", [Given(np.int32([4, 1, 4, 9, 1, 0]))], "Unique", outputs=("int32", "int32")),
    Case("SEGMENT_SUM", [POSITIVE, Given(np.int32([0, 1, 1]))]),
    *each(
        "UNSORTED_SEGMENT_SUM UNSORTED_SEGMENT_PROD UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_MIN",
        [Real((2, 3, 4)), Given(np.int32([[2, 0, -1], [2, 1, 1]])), 3],
    ),
    Case(
        "SPARSE_TO_DENSE",
        [Given(np.int32([[0, 1], [2, 3]])), [3, 4], Real((2,)), np.float32(9)],
        "SparseToDense",
    ),
    Case(
        "SPARSE_TO_DENSE", [Given(np.int32([1, 3])), [5], Real(()), np.float32(9)], "SparseToDense"
    ),
    Case("MATRIX_DIAG", [POSITIVE]),
    *[Case("MATRIX_SET_DIAG", [Real(shape), Real((2, 3))]) for shape in [(2, 3, 5), (2, 5, 3)]],
    Case(
        "DYNAMIC_UPDATE_SLICE",
        [IMAGE, Real((2, 3, 2, 4)), Given(np.int32([0, 6, 1, -2]))],
        quantised=SAME,
    ),
    *[
        Case(
            "CONV_3D_TRANSPOSE",
            [shape, WEIGHTS_3D, Real((1, 3, 3, 2, 5)), np.float32([1, 2, 3])],
            "Conv3D",
            {"strideD": 1, "strideH": 2, "strideW": 3, "dilationDFactor": 2, "padding": padding},
        )
        for padding, shape in enumerate([[1, 3, 6, 5, 3], [1, 5, 7, 5, 3]])
    ],
    *[
        Case(
            "NON_MAX_SUPPRESSION_V4",
            [Real((60, 4)), Real((60,)), count, np.float32(0.2), np.float32(0.1)],
            outputs=("int32", "int32"),
        )
        for count in (5, 70)
    ],
    *[
        Case(
            "NON_MAX_SUPPRESSION_V5",
            [Real((60, 4)), Real((60,)), 30, *np.float32([0.4, 0.1, sigma])],
            outputs=("int32", "real", "int32"),
        )
        for sigma in (0, 0.1)
    ],
]


def build(case, dtype):
    """A model of the case, and its inputs."""
    model, feed = Model(), []
    quantised = dtype != "float32"

    def steps(quantisation):
        """Those of int16 are finer, and have no zero point."""
        return {"scale": quantisation["scale"] / 256} if dtype == "int16" else quantisation

    def add_input(value):
        if isinstance(value, Real) and quantised:
            own, limits = steps(SAME), np.iinfo(dtype)
            least = max(limits.min, round(value.least / own["scale"]) + own.get("zero_point", 0))
            feed.append(random.integers(least, limits.max + 1, value.shape, dtype))
            return model.main.input(dtype, value.shape, **own)
        if isinstance(value, Real):
            value = Given(np.asarray(random.uniform(value.least, 2, value.shape), np.float32))
        if not isinstance(value, Given):
            return model.main.constant(value)
        feed.append(value.array)
        return model.main.input(value.array.dtype, value.array.shape)

    def add_output(kind):
        if kind == "real" and quantised:
            return model.main.tensor(dtype, **steps(case.quantised))
        return model.main.tensor("float32" if kind == "real" else kind)

    inputs, outputs = list(map(add_input, case.inputs)), list(map(add_output, case.outputs))
    model.main.table.outputs = model.main.add(
        case.name, inputs, outputs, case.options, **case.fields
    )
    return model, feed


def check(case, dtype="float32"):
    model, feed = build(case, dtype)
    # LiteRT's reference kernel leaves out the window's last channel, against the definition.
    is_lrn = case.name == "LOCAL_RESPONSE_NORMALIZATION"
    model.check(feed, kernels=OPTIMISED if is_lrn else "BUILTIN_REF")


@pytest.mark.parametrize(
    "case", [c for c in CASES if not c.only_quantised], ids=lambda case: case.name
)
def test_plain(case):
    check(case)


@pytest.mark.parametrize(
    "case", [c for c in CASES if c.name in {"SLICE", "STRIDED_SLICE"}], ids=lambda case: case.name
)
@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_slices_whose_bounds_are_inputs(case, dtype):
    """LiteRT crashes on some of these, so its model has the bounds as constants."""
    constant, feed = build(case, dtype)
    peer = constant.interpreter()
    peer.set_tensor(constant.main.table.inputs[0], feed[0])
    peer.invoke()
    x, first, second, *rest = case.inputs
    bounds = [np.int32(first), np.int32(second)]
    model, _ = build(replace(case, inputs=[x, *map(Given, bounds), *rest]), dtype)
    [result] = run(treadle.Session(model.content(), backends=["cpu"]), feed + bounds)
    expected = peer.get_tensor(constant.main.table.outputs[0])
    np.testing.assert_array_equal(result, expected, strict=True)


@pytest.mark.parametrize("given", [np.int32, lambda bounds: Given(np.int32(bounds))])
@pytest.mark.parametrize(("start", "size"), [(-1, 1), (4, -1), (2, 2), (1, 3), (0, -2)])
def test_a_slice_outside_its_input_is_an_error(start, size, given):
    model, feed = build(Case("SLICE", [Real((3,)), given([start]), [size]]), "float32")
    with pytest.raises(treadle.Error, match=r"outside its input|is no size"):
        run(treadle.Session(model.content(), backends=["cpu"]), feed)


@pytest.mark.parametrize("case", [c for c in CASES if c.quantised], ids=lambda case: case.name)
def test_quantised(case):
    check(case, "int8")


# Those that LiteRT computes exactly in int16. It approximates others, by more than a step.
INT16 = """ABS ADD AVERAGE_POOL_2D BATCH_MATMUL CONCATENATION GATHER LEAKY_RELU MAX_POOL_2D MAXIMUM
    MEAN MUL PAD QUANTIZE RELU RESIZE_NEAREST_NEIGHBOR STRIDED_SLICE SUB TRANSPOSE"""


@pytest.mark.parametrize(
    "case",
    [c for c in CASES if c.quantised and c.name in INT16.split()],
    ids=lambda case: case.name,
)
def test_sixteen_bits(case):
    check(case, "int16")


# Those whose inputs' scales LiteRT neither checks nor heeds.
SCALE_BLIND = """AVERAGE_POOL_2D BROADCAST_TO DEPTH_TO_SPACE DILATE DYNAMIC_UPDATE_SLICE
    EMBEDDING_LOOKUP GATHER GATHER_ND MATRIX_DIAG MATRIX_SET_DIAG MAX_POOL_2D MAXIMUM MINIMUM PAD
    RESHAPE RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR REVERSE_V2 SCATTER_ND SELECT SELECT_V2 SLICE
    SPACE_TO_DEPTH SPLIT SPLIT_V SQUEEZE STRIDED_SLICE TILE TOPK_V2 TRANSPOSE"""


def check_with_other_scales(case, dtype):
    """No two quantised tensors have the same scale."""
    model, feed = build(replace(case, quantised=WIDER if dtype == "int8" else SAME), dtype)
    for index, tensor in enumerate(model.main.table.tensors):
        if tensor.quantization:
            tensor.quantization.scale[0] *= 1.3**index
    model.check(feed, steps=int(case.name in ("AVERAGE_POOL_2D", "RESIZE_BILINEAR")))


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
@pytest.mark.parametrize(
    "case", [c for c in CASES if c.name in SCALE_BLIND.split()], ids=lambda case: case.name
)
def test_stored_integers_move_whatever_their_scales(case, dtype):
    check_with_other_scales(case, dtype)


def test_only_eight_bit_parts_are_rescaled_as_they_are_joined():
    [case] = [c for c in CASES if c.name == "CONCATENATION"]
    check_with_other_scales(case, "int16")
    model, feed = build(replace(case, quantised={"scale": 1 / 25, "zero_point": 9}), "uint8")
    model.check(feed)


@pytest.mark.parametrize("name", ["Add", "Mul"])
def test_int32_arithmetic_is_plain_whatever_its_scales(name):
    model = Model()
    main = model.main
    inputs = [main.input("int32", (5,), scale=scale) for scale in (0.5, 0.1)]
    main.table.outputs = main.add(name.upper(), inputs, [main.tensor("int32", scale=3)], name)
    model.check([DIVISORS * 99_999, DIVISORS], steps=0)
