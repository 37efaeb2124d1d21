"""Recurrent layers and Scan, beyond the cases that ONNX publishes."""

import numpy as np
import pytest
from onnx import numpy_helper

import treadle
from graphs import BACKENDS, Graph, assert_agree, check, load, parse, run, run_onnxruntime

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}


@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
@pytest.mark.parametrize(
    ("operator", "gates", "attributes"),
    [
        ("RNN", 1, {"clip": 0.7}),
        ("GRU", 3, {}),
        ("GRU", 3, {"linear_before_reset": 1, "clip": 0.7}),
        ("LSTM", 4, {"clip": 0.7}),
        ("LSTM", 4, {"input_forget": 1}),
    ],
)
def test_recurrent_layers_with_lengths(operator, gates, attributes, direction):
    graph = Graph()
    count, units = 1 + (direction == "bidirectional"), 5
    inputs = [
        graph.input(6, 4, 4),
        graph.normal(count, gates * units, 4) / 2,
        graph.normal(count, gates * units, units) / 2,
        graph.normal(count, 2 * gates * units),
        graph.given(np.int32([6, 1, 0, 4])),
        graph.input(count, 4, units),
    ]
    if operator == "LSTM":
        inputs += [graph.input(count, 4, units), graph.normal(count, 3 * units)]
    attributes = {**attributes, "direction": direction, "hidden_size": units}
    graph.check(*getattr(graph, operator)(*inputs, outputs=2 + (operator == "LSTM"), **attributes))


def test_recurrent_activations_take_their_parameters_in_order():
    graph = Graph()
    inputs = [graph.input(4, 2, 3), graph.normal(1, 20, 3), graph.normal(1, 20, 5)]
    attributes = {
        "activations": ["HardSigmoid", "ScaledTanh", "LeakyRelu"],
        "activation_alpha": [0.3, 0.9, 0.1],
        "activation_beta": [0.4, 0.8],
    }
    graph.check(*graph.LSTM(*inputs, hidden_size=5, outputs=2, **attributes))


def layer_of_any_length(operator, units, features=3):
    """A bidirectional layer and what follows it. The steps and the batch are free."""
    graph = Graph()
    rows = GATES[operator] * units
    weights = [graph.normal(2, rows, size) / np.float32(size**0.5) for size in (features, units)]
    every, last = getattr(graph, operator)(
        graph.input(1, 1, features),
        *weights,
        graph.normal(2, 2 * rows),
        direction="bidirectional",
        hidden_size=units,
        outputs=2,
    )
    model = graph.model(graph.Neg(every), last)
    steps, batch, _ = model.graph.input[0].type.tensor_type.shape.dim
    steps.dim_param, batch.dim_param = "steps", "batch"
    return model


def sequence(steps, batch=1, features=3):
    random = np.random.default_rng(steps)
    return {"input0": random.standard_normal((steps, batch, features), np.float32)}


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(("operator", "units"), [("RNN", 5), ("GRU", 8), ("LSTM", 7), ("GRU", 430)])
def test_one_session_takes_any_length(operator, units, backend):
    model = layer_of_any_length(operator, units)
    session = load(model, backend)
    for steps, batch in [(5, 1), (2, 1), (8, 2), (1, 1), (5, 1)]:
        feed = sequence(steps, batch)
        assert_agree(session.run(feed).values(), run_onnxruntime(model, feed))


@pytest.mark.parametrize("backend", ["cpu", "opencl"])
@pytest.mark.parametrize("operator", GATES)
def test_a_long_sequence_is_one_scan(operator, backend):
    model = layer_of_any_length(operator, 4)
    session = load(model, backend)
    feed = sequence(100_000)
    assert_agree(session.run(feed).values(), run_onnxruntime(model, feed))
    methods = [node["method"] for step in session.plan()["steps"] for node in step["nodes"]]
    assert methods[0].startswith("scan in one work-group" if backend == "opencl" else "scan: ")


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("units", [4, 430])
def test_a_deadline_ends_a_long_sequence(units, backend):
    session = load(layer_of_any_length("GRU", units), backend, deadline=0.01)
    feed = sequence(10_000_000 // units)
    session.prepare({"input0": feed["input0"].shape})
    with pytest.raises(treadle.Error, match="deadline"):
        session.run(feed)


def scan(step, attributes="", element="float"):
    """Over `x`, from the state `start`. `step` makes `next` and `shown` of `state` and `entry`."""
    typed = "{0}[?] {1}, {0}[?] {2}".format
    return parse(
        f"""({element}[?] start, {element}[?, ?] x) => ({element}[?] last, {element}[?, ?] all) {{
        last, all = Scan <num_scan_inputs = 1, {attributes} body = b
            ({typed(element, "state", "entry")}) => ({typed(element, "next", "shown")}) {{{step}}}
        > (start, x)}}"""
    )


def square(dtype=np.float32):
    x = np.random.default_rng(0).standard_normal((6, 6)).astype(dtype)
    return {"start": x[0], "x": x}


SUMS = "next = Add(state, entry)  shown = Neg(next)"
STEPS = {
    "sums": SUMS,
    "passing on": "next = Identity(entry)  shown = Identity(state)",
    "outer values": "next = Identity(start)  twice = Add(start, start)  shown = Mul(twice, state)",
    "a constant": "next = Add(state, entry)  shown = Constant <value = float[2] {1, 2}> ()",
    "a softmax": "sum = Add(state, entry)  next = Softmax(sum)  shown = Identity(next)",
    "a branch on data": """
        total = ReduceSum <keepdims = 0> (entry)  zero = Constant <value = float {0}> ()
        is_low = Less(total, zero)  shown = Identity(state)
        next = If(is_low) <
            then_branch = t () => (float[?] a) {a = Add(state, entry)},
            else_branch = e () => (float[?] b) {b = Mul(state, entry)}>""",
    "another scan": """
        shown = Identity(state)
        next = Scan <num_scan_inputs = 1, body = c (float[?] s, float e) => (float[?] n) {
            n = Add(s, e)}> (state, entry)""",
}


@pytest.mark.parametrize("step", STEPS.values(), ids=STEPS)
def test_what_a_scans_step_may_do(step):
    check(scan(step), square(), BACKENDS)


@pytest.mark.parametrize("input_axis", [0, 1])
@pytest.mark.parametrize("output_axis", [0, -1])
@pytest.mark.parametrize("directions", [(0, 1), (1, 0), (1, 1)])
def test_a_scans_axes_and_directions(input_axis, output_axis, directions):
    attributes = f"""scan_input_axes = [{input_axis}], scan_output_axes = [{output_axis}],
        scan_input_directions = [{directions[0]}], scan_output_directions = [{directions[1]}],"""
    check(scan(SUMS, attributes), square())


def test_what_nothing_reads_is_not_collected():
    model = scan(SUMS)
    del model.graph.output[1]
    feed = {"start": np.zeros(100, np.float32), "x": np.ones((1000, 100), np.float32)}
    session = load(model)
    assert_agree(session.run(feed).values(), run_onnxruntime(model, feed))
    assert session.plan()["scratch_bytes"] < feed["x"].nbytes / 10


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("steps", [3, 20_000])
def test_a_scan_of_constants(steps, backend):
    model = scan(SUMS)
    constants = {"start": np.zeros(4, np.float32), "x": np.ones((steps, 4), np.float32)}
    del model.graph.input[:]
    model.graph.initializer.extend(numpy_helper.from_array(x, n) for n, x in constants.items())
    assert_agree(run(model, {}, backend), run_onnxruntime(model, {}))


@pytest.mark.parametrize("units", [16, 430])
def test_a_recurrent_layer_in_half_precision(units):
    model, feed = layer_of_any_length("LSTM", units), sequence(100)
    outputs = load(model, "opencl", fp16=True).run(feed).values()
    assert_agree(outputs, run_onnxruntime(model, feed), tolerance=5e-3)


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_state_of_halves_is_not_rounded_at_each_step(backend):
    feed = {"start": np.float16([2048]), "x": np.ones((100, 1), np.float16)}
    totals = 2048 + np.arange(1, 101, dtype=np.float32)[:, None]
    expected = [np.float16([2148]), -totals.astype(np.float16)]
    assert_agree(run(scan(SUMS, element="float16"), feed, backend), expected, tolerance=0)


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_division_by_zero_in_a_late_step_fails_the_run(backend):
    model = scan("next = Div(state, entry)  shown = Identity(state)", element="int32")
    feed = {"start": np.int32([1000]), "x": np.int32([[2], [5], [0], [1]])}
    with pytest.raises(treadle.Error, match="by zero"):
        run(model, feed, backend)
