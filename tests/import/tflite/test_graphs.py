"""TFLite's control flow and state, and files that are wrong."""

import numpy as np
import pytest

import treadle
from damage import assert_results_or_errors, damaged_copies
from flatbuffer_models import Model, Subgraph, run

BACKENDS = ("reference", "cpu", "opencl")


def doubling_loop():
    """Doubles a list until its sum reaches a limit."""
    model = Model()
    condition, body = Subgraph(model), Subgraph(model)
    for graph in (model.main, condition, body):
        x, limit = graph.input("float32", [3]), graph.input("float32", [])
    [total] = condition.add(
        "SUM", [x, condition.constant(0)], [condition.tensor("float32")], "Reducer"
    )
    condition.table.outputs = condition.add("LESS", [total, limit], [condition.tensor("bool")])
    body.table.outputs = [*body.add("ADD", [x, x], [body.tensor("float32", [3])], "Add"), limit]
    results = [model.main.tensor("float32", [3]), model.main.tensor("float32")]
    subgraphs = {"condSubgraphIndex": condition.index, "bodySubgraphIndex": body.index}
    model.main.table.outputs = model.main.add("WHILE", [x, limit], results, "While", **subgraphs)
    return model


def test_while_turns_as_often_as_the_data_says():
    runs = [[np.float32([1, 2, 3]), np.array(limit, np.float32)] for limit in (1000, 0, 7)]
    doubling_loop().check(*runs, backends=BACKENDS)


def unfused_recurrence(steps):
    """As Keras leaves a recurrent layer that the converter does not fuse: all is in the state."""
    model = Model()
    condition, body = Subgraph(model), Subgraph(model)
    types = [("int32", []), ("float32", [4]), ("float32", [steps, 4]), ("int32", [])]
    for graph in (condition, body):
        time, state, x, length = (graph.input(*each) for each in types)
    condition.table.outputs = condition.add("LESS", [time, length], [condition.tensor("bool")])
    [later] = body.add("ADD", [time, body.constant(1)], [body.tensor("int32")], "Add")
    [row] = body.add("GATHER", [x, time], [body.tensor("float32", [4])], "Gather")
    [total] = body.add("ADD", [state, row], [body.tensor("float32", [4])], "Add")
    [following] = body.add("TANH", [total], [body.tensor("float32", [4])])
    body.table.outputs = [later, following, x, length]

    main = model.main
    first = [main.constant(0), *(main.input(*each) for each in types[1:3]), main.constant(steps)]
    subgraphs = {"condSubgraphIndex": condition.index, "bodySubgraphIndex": body.index}
    results = main.add("WHILE", first, [main.tensor(*each) for each in types], "While", **subgraphs)
    main.table.outputs = results[:2]
    return model


def test_a_while_that_only_counts_is_one_kernel():
    random = np.random.default_rng(0)
    model = unfused_recurrence(1000)
    inputs = [random.standard_normal(shape, np.float32) for shape in [(4,), (1000, 4)]]
    model.check(inputs, backends=BACKENDS)
    plan = treadle.Session(model.content(), backends=["opencl"]).plan()
    assert "scan in one work-group" in str(plan)


def test_an_endless_loop_times_out_and_the_session_lives_on():
    session = treadle.Session(doubling_loop().content(), loop_timeout=0.2)
    with pytest.raises(treadle.Error, match="loop_timeout"):
        run(session, [np.zeros(3, np.float32), np.array(1, np.float32)])
    assert run(session, [np.ones(3, np.float32), np.array(5, np.float32)])[0].tolist() == [2, 2, 2]


def test_if():
    model = Model()
    branches = [Subgraph(model), Subgraph(model)]
    for branch, name in zip(branches, ["NEG", "EXP"], strict=True):
        x = branch.input("float32", [3])
        branch.table.outputs = branch.add(name, [x], [branch.tensor("float32", [3])])
    main = model.main
    inputs = [main.input("bool", [1]), main.input("float32", [3])]
    outputs = [main.tensor("float32", [3])]
    main.table.outputs = main.add(
        "IF", inputs, outputs, "If", thenSubgraphIndex=1, elseSubgraphIndex=2
    )
    main.constant(0)  # Through this, the delegate finds the file and so its subgraphs.
    model.check(*([np.array([flag]), np.float32([1, 2, 3])] for flag in (True, False)))


def running_total():
    """Adds to a resource variable, which starts at 100, the entry of a table that it is given."""
    model = Model()
    main, start = model.main, Subgraph(model)
    start.add("ASSIGN_VARIABLE", [start.handle("total"), start.constant(np.float32([100]))], [])
    main.add("CALL_ONCE", [], [], "CallOnce", initSubgraphIndex=start.index)
    variable = main.handle("total")
    [before] = main.add("READ_VARIABLE", [variable], [main.tensor("float32", [1])])
    table = [main.constant(np.float32([1, 10])), main.input("int32", [1])]
    [step] = main.add("GATHER", table, [main.tensor("float32", [1])], "Gather")
    main.table.outputs = main.add("ADD", [before, step], [main.tensor("float32", [1])], "Add")
    main.add("ASSIGN_VARIABLE", [variable, *main.table.outputs], [])
    return model


@pytest.mark.parametrize("backend", BACKENDS)
def test_state_lasts_until_it_is_reset_and_survives_a_failed_run(backend):
    session = treadle.Session(running_total().content(), backends=[backend])

    def add(index):
        return run(session, [np.int32([index])])[0].item()

    assert [add(0), add(1)] == [101, 111]
    with pytest.raises(treadle.Error, match="out of range"):
        add(2)
    assert add(0) == 112
    session.reset_state()
    assert add(1) == 110


def test_a_resource_variable_against_litert():
    running_total().check([np.int32([1])], [np.int32([0])])


def start_count(model):
    start = Subgraph(model)
    start.add("ASSIGN_VARIABLE", [start.handle("count"), start.constant(np.float32([1]))], [])
    model.main.add("CALL_ONCE", [], [], "CallOnce", initSubgraphIndex=start.index)


def read(graph, handle):
    return graph.add("READ_VARIABLE", [handle], [graph.tensor("float32", [1])])[0]


def double(graph, handle):
    doubled = graph.add("ADD", [read(graph, handle)] * 2, [graph.tensor("float32", [1])], "Add")
    graph.add("ASSIGN_VARIABLE", [handle, *doubled], [])


def test_a_variable_starts_with_the_last_value_that_it_is_given():
    model = Model()
    main, start = model.main, Subgraph(model)
    for value in np.float32([[1], [2]]):
        start.add("ASSIGN_VARIABLE", [start.handle("count"), start.constant(value)], [])
    main.add("CALL_ONCE", [], [], "CallOnce", initSubgraphIndex=start.index)
    inputs = [read(main, main.handle("count")), main.input("float32", [1])]
    main.table.outputs = main.add("ADD", inputs, [main.tensor("float32", [1])], "Add")
    model.check([np.float32([10])])


def test_a_variable_that_one_branch_changes():
    model = Model()
    main, changes, leaves = model.main, Subgraph(model), Subgraph(model)
    start_count(model)
    double(changes, changes.handle("count"))
    for branch in (changes, leaves):
        x = branch.input("float32", [1])
        branch.table.outputs = branch.add("NEG", [x], [branch.tensor("float32", [1])])
    inputs = [main.input("bool", [1]), main.input("float32", [1])]
    indices = {"thenSubgraphIndex": changes.index, "elseSubgraphIndex": leaves.index}
    main.table.outputs = main.add("IF", inputs, [main.tensor("float32", [1])], "If", **indices)
    main.table.outputs = [*main.table.outputs, read(main, main.handle("count"))]
    model.check(*([np.array([flag]), np.float32([3])] for flag in (True, False, True)))


def test_a_variable_whose_handle_passes_through_a_loop():
    model = Model()
    main, condition, body = model.main, Subgraph(model), Subgraph(model)
    start_count(model)
    for graph in (condition, body):
        graph.table.inputs.append(graph.resource())
        graph.input("float32", [1])
    handle, limit = condition.table.inputs
    verdict = [condition.tensor("bool", [1])]
    condition.table.outputs = condition.add("LESS", [read(condition, handle), limit], verdict)
    double(body, body.table.inputs[0])
    body.table.outputs = body.table.inputs
    inputs = [main.handle("count"), main.input("float32", [1])]
    indices = {"condSubgraphIndex": condition.index, "bodySubgraphIndex": body.index}
    results = main.add(
        "WHILE", inputs, [main.resource(), main.tensor("float32", [1])], "While", **indices
    )
    main.table.outputs = [read(main, results[0])]
    model.check(*([np.float32([limit])] for limit in (5, 2, 100)), backends=BACKENDS)


def test_a_variable_tensor_within_a_loop():
    model = Model()
    main, condition, body = model.main, Subgraph(model), Subgraph(model)
    for graph in (main, condition, body):
        x = graph.input("float32", [1, 1])
    bound = condition.constant(np.float32(20))
    [scalar] = condition.add("SQUEEZE", [x], [condition.tensor("float32")], "Squeeze")
    condition.table.outputs = condition.add("LESS", [scalar, bound], [condition.tensor("bool")])
    weights = [body.constant(np.float32(w)) for w in ([[1]], [[0.25]], [1])]
    inputs = [x, *weights, body.tensor("float32", [1, 1], variable=True)]
    body.table.outputs = body.add("RNN", inputs, [body.tensor("float32", [1, 1])], "RNN")
    indices = {"condSubgraphIndex": condition.index, "bodySubgraphIndex": body.index}
    main.table.outputs = main.add(
        "WHILE", [x], [main.tensor("float32", [1, 1])], "While", **indices
    )
    model.check([np.float32([[0]])])  # One run, as LiteRT clears a body's tensors after each.


def test_a_composite_runs_as_its_subgraph():
    model = Model()
    main, inner = model.main, Subgraph(model)
    inner.table.outputs = inner.add(
        "EXP", [inner.input("float32", [3])], [inner.tensor("float32", [3])]
    )
    fields = {
        "name": "odml.exp",
        "decompositionSubgraphIndex": inner.index,
        "compositeAttributes": [0],
    }
    ends = [main.input("float32", [3])], [main.tensor("float32", [3])]
    main.table.outputs = main.add("STABLEHLO_COMPOSITE", *ends, "StableHLOComposite", **fields)
    main.constant(0)  # Through this, the delegate finds the file and so its subgraphs.
    model.check([np.float32([1, 2, 3])])


def negation():
    model = Model()
    x = model.main.input("int8", [1, 2], scale=0.5, zero_point=3)
    model.main.table.tensors[x].shapeSignature = [-1, 2]
    model.main.table.outputs = model.main.add("NEG", [x], [model.main.tensor("float32", [1, 2])])
    return model


def test_inputs_have_free_axes_and_quantisation():
    session = treadle.Session(negation().content())
    [info] = session.inputs
    assert (info.dtype, tuple(info.shape), info.scale, info.zero_point) == (
        np.int8,
        (None, 2),
        0.5,
        3,
    )
    assert run(session, [np.int8([[3, 5], [1, 13]])])[0].tolist() == [[0, -1], [1, -5]]


def test_a_buffer_outside_the_flatbuffer():
    model = Model()
    weights = np.float32([1, 2, 3])
    x = model.main.constant(weights)
    model.main.table.outputs = model.main.add("NEG", [x], [model.main.tensor("float32")])
    buffer = model.table.buffers[-1]
    buffer.data, buffer.offset, buffer.size = None, 1001, weights.nbytes
    content = model.content().ljust(1001, b"\0") + weights.tobytes()
    assert run(treadle.Session(content), [])[0].tolist() == [-1, -2, -3]
    with pytest.raises(treadle.Error, match="cut short"):
        treadle.Session(content[:-1])


def test_all_unsupported_operators_are_listed():
    model = negation()
    main = model.main
    main.add("SKIP_GRAM", [0], [main.tensor("float32")])
    main.add("Mystery", [0], [main.tensor("float32")], custom=b"?")
    main.add("FULLY_CONNECTED", [0, 0], [main.tensor("float32")], "FullyConnected", weightsFormat=1)
    with pytest.raises(
        treadle.Error, match=r"FULLY_CONNECTED .*weights_format = 1.*, Mystery, SKIP_GRAM$"
    ):
        treadle.Session(model.content())


def test_an_edge_tpu_model_is_recognised():
    model = negation()
    model.main.add("edgetpu-custom-op", [0], [model.main.tensor("float32")], custom=b"?")
    with pytest.raises(treadle.Error, match="compiled for the Edge TPU"):
        treadle.Session(model.content())


def test_a_scalar_has_no_channels_to_normalise():
    model = Model()
    ends = [model.main.input("float32", [])], [model.main.tensor("float32")]
    name = "LOCAL_RESPONSE_NORMALIZATION"
    model.main.table.outputs = model.main.add(name, *ends, "LocalResponseNormalization", radius=1)
    with pytest.raises(treadle.Error, match=f"{name}.*rank 0"):
        treadle.Session(model.content())


def test_a_subgraph_that_calls_itself_is_refused():
    model = doubling_loop()
    model.main.table.operators[0].builtinOptions.bodySubgraphIndex = 0
    with pytest.raises(treadle.Error, match="calls itself"):
        treadle.Session(model.content())


@pytest.mark.parametrize("build", [doubling_loop, running_total])
def test_damaged_bytes_give_results_or_errors(build):
    whole = build().content()
    cut_short = [whole[:size] for size in range(len(whole))]
    assert_results_or_errors([*cut_short, *damaged_copies(whole)])
