"""The layers that have weights, in each way in which TFLite stores them, against LiteRT."""

import numpy as np
import pytest
from flatbuffers import flexbuffers

from flatbuffer_models import Model

STRIDES = {"strideH": 2, "strideW": 1}
DILATED = {**STRIDES, "dilationHFactor": 1, "dilationWFactor": 2, "fusedActivationFunction": 3}

# The operator, its options, the weights' shape and the axis of their filters.
LAYERS = [
    ("CONV_2D", "Conv2D", DILATED, (5, 3, 2, 4), 0),
    ("CONV_2D", "Conv2D", {**STRIDES, "padding": 1}, (5, 2, 3, 4), 0),
    ("DEPTHWISE_CONV_2D", "DepthwiseConv2D", {**DILATED, "depthMultiplier": 2}, (1, 3, 3, 8), 3),
    ("FULLY_CONNECTED", "FullyConnected", {"fusedActivationFunction": 1}, (5, 24), 0),
    ("FULLY_CONNECTED", "FullyConnected", {"keepNumDims": True}, (5, 4), 0),
    ("TRANSPOSE_CONV", "TransposeConv", STRIDES, (5, 3, 4, 4), 0),
    ("TRANSPOSE_CONV", "TransposeConv", {**STRIDES, "padding": 1}, (5, 3, 4, 4), 0),
]


@pytest.mark.parametrize("dtype", ["float32", "uint8", "int8"])
@pytest.mark.parametrize(("name", "options", "fields", "shape", "axis"), LAYERS)
def test_layer(name, options, fields, shape, axis, dtype):
    random = np.random.default_rng(0)
    model = Model()
    main = model.main
    x = random.uniform(-100, 100, (2, 8, 6, 4))
    weights, bias = random.uniform(-100, 100, shape), random.uniform(-2000, 2000, shape[axis])
    if dtype == "float32":
        inputs = [
            main.input(dtype, x.shape),
            *(main.constant(np.float32(w / 999)) for w in (weights, bias)),
        ]
        output = main.tensor(dtype)
    else:
        middle = 128 if dtype == "uint8" else 0
        scale = 0.004 if dtype == "uint8" else random.uniform(0.002, 0.004, shape[axis])
        x += middle
        inputs = [
            main.input(dtype, x.shape, scale=0.02, zero_point=middle - 9),
            main.constant(
                (weights + middle).astype(dtype), scale=scale, zero_point=middle, axis=axis
            ),
            main.constant(np.int32(bias), scale=scale * 0.02),
        ]
        output = main.tensor(dtype, scale=0.03, zero_point=middle + 7)
    if name == "TRANSPOSE_CONV":
        size = [2, 17, 9, 5] if "padding" in fields else [2, 15, 6, 5]
        inputs = [main.constant(size), inputs[1], inputs[0], inputs[2]]
    main.table.outputs = main.add(name, inputs, [output], options, **fields)
    model.check([x.astype(dtype)])


@pytest.mark.parametrize("variant", range(16))
@pytest.mark.parametrize("steps", ["one", "time_major", "batch_major"])
def test_lstm(steps, variant):
    coupled, peepholes, projected, normalised = (bool(variant >> bit & 1) for bit in range(4))
    random = np.random.default_rng(variant)
    model = Model()
    main = model.main
    batch, features, cells, units = 2, 3, 6, 4 if projected else 6
    shape = {"one": (batch,), "time_major": (5, batch), "batch_major": (batch, 5)}[steps]

    def weights(*size, present=True):
        return main.constant(np.float32(random.uniform(-1, 1, size))) if present else -1

    def gates(*size, count=4, present=True):
        return [weights(*size, present=present and not (coupled and g == 0)) for g in range(count)]

    inputs = [
        main.input("float32", (*shape, features)),
        *gates(cells, features),
        *gates(cells, units),
        *gates(cells, count=3, present=peepholes),
        *gates(cells),
        weights(units, cells, present=projected),
        weights(units, present=projected),
        main.tensor("float32", (batch, units), variable=True),
        main.tensor("float32", (batch, cells), variable=True),
        *gates(cells, present=normalised),
    ]
    fields = {"fusedActivationFunction": 4, "cellClip": 0.8, "projClip": 0.9}
    name, options = "LSTM", "LSTM"
    if steps != "one":
        name, options = "UNIDIRECTIONAL_SEQUENCE_LSTM", "UnidirectionalSequenceLSTM"
        fields["timeMajor"] = steps == "time_major"
    main.table.outputs = main.add(name, inputs, [main.tensor("float32")], options, **fields)
    model.check(*([random.standard_normal((*shape, features), np.float32)] for _ in range(3)))


@pytest.mark.parametrize(
    ("name", "options", "fields", "shape"),
    [
        ("RNN", "RNN", {}, (2, 3)),
        ("UNIDIRECTIONAL_SEQUENCE_RNN", "SequenceRNN", {}, (2, 5, 3)),
        ("UNIDIRECTIONAL_SEQUENCE_RNN", "SequenceRNN", {"timeMajor": True}, (5, 2, 3)),
    ],
)
def test_rnn(name, options, fields, shape):
    random = np.random.default_rng(0)
    model = Model()
    main = model.main
    weights = [main.constant(random.random(size, np.float32) - 0.5) for size in [(4, 3), (4, 4), 4]]
    inputs = [main.input("float32", shape), *weights, main.tensor("float32", (2, 4), variable=True)]
    outputs = [main.tensor("float32")]
    main.table.outputs = main.add(
        name, inputs, outputs, options, fusedActivationFunction=4, **fields
    )
    model.check(*([random.standard_normal(shape, np.float32)] for _ in range(3)))


@pytest.mark.parametrize(("by_class", "classes_per_box"), [(False, 1), (False, 2), (True, 1)])
def test_detection_post_process(by_class, classes_per_box):
    random = np.random.default_rng(0)
    model = Model()
    main = model.main
    options = {
        **{"y_scale": 10.0, "x_scale": 9.0, "h_scale": 5.0, "w_scale": 4.0},
        **{"num_classes": 3, "max_detections": 8, "max_classes_per_detection": classes_per_box},
        **{"nms_score_threshold": 0.3, "nms_iou_threshold": 0.2, "use_regular_nms": by_class},
    }
    inputs = [
        main.input("float32", (1, 200, 4)),
        main.input("float32", (1, 200, 4)),
        main.constant(random.random((200, 4), np.float32)),
    ]
    outputs = [main.tensor("float32") for _ in range(4)]
    custom = bytes(flexbuffers.Dumps(options))
    main.table.outputs = main.add("TFLite_Detection_PostProcess", inputs, outputs, custom=custom)
    model.check([random.random((1, 200, 4), np.float32) for _ in range(2)])
