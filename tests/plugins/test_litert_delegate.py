"""The external delegate inside LiteRT's interpreter, against that interpreter without it.

Its operators are tested with the importer's, by `Model.check` in tests/import/tflite.
"""

import ctypes
import gc
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, load_delegate

import treadle
from delegated import delegated, invoke, report, resize
from flatbuffer_models import OPTIMISED, Model, Subgraph, assert_agree

LIBRARY = treadle.plugins.litert_library()
WEIGHTS = np.random.default_rng(0).standard_normal((4, 4)).astype(np.float32)


def numbers(*shape):
    return np.random.default_rng(shape).standard_normal(shape).astype(np.float32)


def dense(graph, x, weights=None):
    inputs = [x, graph.constant(WEIGHTS) if weights is None else weights, -1]
    results = [graph.tensor("float32", [2, 4])]
    return graph.add("FULLY_CONNECTED", inputs, results, "FullyConnected", keepNumDims=True)[0]


def swap_rows(graph, x):
    """By an operator that treadle lacks."""
    inputs = [graph.constant([1, 0]), graph.constant([0, 1]), x]
    results = [graph.tensor("float32", [2, 4]), graph.tensor("uint8", [2])]
    return graph.add("HASHTABLE_LOOKUP", inputs, results)[0]


def chain(*layers):
    model = Model()
    x = model.main.input("float32", [2, 4])
    for layer in layers:
        x = layer(model.main, x)
    model.main.table.outputs = [x]
    return model


def compare(model, *runs, **options):
    """Resizes the inputs for each run where need be. Returns the delegate's report."""
    ours, line = delegated(model.content(), **options), report()
    theirs = model.interpreter(OPTIMISED)
    for inputs in runs:
        resize(ours, inputs)
        resize(theirs, inputs)
        for got, want in zip(invoke(ours, inputs), invoke(theirs, inputs), strict=True):
            assert_agree(got, want, 0)
    return line


def kernel_count(interpreter):
    """LiteRT lists the nodes that delegates have added after the model's own."""
    return sum(node["op_name"] == "DELEGATE" for node in interpreter._get_ops_details())


@pytest.mark.parametrize("backends", ["cpu", "opencl", "opencl,cpu", "CpuRef"])
def test_it_takes_a_whole_model(backends):
    line = compare(chain(dense, dense), [numbers(2, 4)], backends=backends)
    assert re.fullmatch(r"2 of 2 nodes on [^;]+", line)


def test_it_needs_no_options():
    interpreter = Interpreter(
        model_content=chain(dense).content(), experimental_delegates=[load_delegate(LIBRARY)]
    )
    interpreter.allocate_tensors()
    assert report().startswith("1 of 1 nodes on ")
    assert_agree(*invoke(interpreter, [numbers(2, 4)]), numbers(2, 4) @ WEIGHTS.T, 0)


def test_treadle_runs_on_both_sides_of_an_operator_that_it_lacks():
    model = chain(dense, dense, swap_rows, dense)
    line = compare(model, [numbers(2, 4)], [numbers(2, 4) + 1])
    assert line == "3 of 4 nodes on cpu; left to LiteRT: HASHTABLE_LOOKUP (not supported)"
    assert kernel_count(delegated(model.content())) == 2


def test_a_model_that_it_cannot_take_runs_as_before():
    assert compare(chain(swap_rows), [numbers(2, 4)]).startswith("0 of 1 nodes; left to LiteRT: ")


def test_a_node_that_fails_only_when_it_is_compiled_is_left():
    def wide(graph, x):
        bias = graph.constant(np.ones((8, 1, 1), np.float32))
        return graph.add("ADD", [x, bias], [graph.tensor("float32", [8, 2, 4])], "Add")[0]

    line = compare(chain(wide), [numbers(2, 4)], memory_limit="100")
    assert re.match(r"0 of 1 nodes; left to LiteRT: ADD \(.*memory", line)


@pytest.mark.parametrize("is_an_output", [False, True])
def test_half_weights_serve_several_partitions(is_an_output):
    model = Model()
    main = model.main
    halves = [main.constant(WEIGHTS.astype(np.float16))]
    [weights] = main.add("DEQUANTIZE", halves, [main.tensor("float32", [4, 4])])
    first = dense(main, main.input("float32", [2, 4]), weights)
    main.table.outputs = [dense(main, swap_rows(main, first), weights)] + [weights] * is_an_output
    assert compare(model, [numbers(2, 4)]).startswith("3 of 4 nodes")


@pytest.mark.parametrize("layers", [(dense, dense), (dense, swap_rows, dense)])
def test_inputs_are_resized(layers):
    shapes = [(2, 3, 4), (2, 5, 4), (2, 4), (2, 1, 4), (2, 70, 4), (2, 3, 4)]
    compare(chain(*layers), *([numbers(*shape)] for shape in shapes))


def test_a_model_whose_free_axes_start_too_small_is_taken():
    model = Model()
    main = model.main
    x = main.input("float32", [1, 1, 1, 1])
    main.table.tensors[x].shapeSignature = [1, -1, -1, 1]
    ends = [x, main.constant([-1, 4])], [main.tensor("float32", [1, 4])]
    main.table.outputs = [dense(main, *main.add("RESHAPE", *ends))]
    interpreter = delegated(model.content())
    assert report() == "2 of 2 nodes on cpu"
    resize(interpreter, [picture := numbers(1, 2, 6, 1)])
    assert_agree(*invoke(interpreter, [picture]), picture.reshape(3, 4) @ WEIGHTS.T, 0)


def test_output_shapes_are_known_before_a_run():
    interpreter = delegated(chain(dense, dense).content())
    for rows in (7, 0, 3):
        interpreter.resize_tensor_input(0, [rows, 4])
        interpreter.allocate_tensors()
        assert interpreter.get_output_details()[0]["shape"].tolist() == [rows, 4]
        assert invoke(interpreter, [numbers(rows, 4)])[0].shape == (rows, 4)


def test_a_size_that_the_data_decides_reaches_later_nodes():
    model = Model()
    main = model.main
    [places] = main.add("WHERE", [main.input("bool", [2, 3])], [main.tensor("int64", [1, 2])])
    [floats] = main.add("CAST", [places], [main.tensor("float32", [1, 2])])
    [columns] = main.add("TRANSPOSE", [floats, main.constant([1, 0])], [main.tensor("float32")])
    main.table.outputs = main.add("NEG", [swap_rows(main, columns)], [main.tensor("float32")])
    runs = [[np.arange(6).reshape(2, 3) < count] for count in (2, 6, 1, 6)]
    assert compare(model, *runs).startswith("4 of 5 nodes")


def test_wrong_shapes_are_the_hosts_kind_of_error_and_leave_it_usable():
    interpreter = delegated(chain(dense).content())
    interpreter.resize_tensor_input(0, [2, 5])
    with pytest.raises(RuntimeError, match=r"treadle: .*\[2, 5\]"):
        interpreter.allocate_tensors()
    interpreter.resize_tensor_input(0, [2, 4])
    interpreter.allocate_tensors()
    assert_agree(*invoke(interpreter, [numbers(2, 4)]), numbers(2, 4) @ WEIGHTS.T, 0)


def test_a_failed_run_is_the_hosts_kind_of_error_and_leaves_it_usable():
    model = Model()
    main = model.main
    inputs = [main.constant(np.float32([1, 10])), main.input("int32", [1])]
    main.table.outputs = main.add("GATHER", inputs, [main.tensor("float32", [1])], "Gather")
    interpreter = delegated(model.content())
    interpreter.allocate_tensors()
    with pytest.raises(RuntimeError, match=r"treadle: .*out of range"):
        invoke(interpreter, [np.int32([2])])
    assert invoke(interpreter, [np.int32([1])])[0].tolist() == [10]


def add_signature(model, key, graph):
    def entries(name, indices):
        return [schema.TensorMapT(name=name, tensorIndex=index) for index in indices]

    ends = entries("x", graph.table.inputs), entries("y", graph.table.outputs)
    signature = schema.SignatureDefT(*ends, signatureKey=key, subgraphIndex=graph.index)
    model.table.signatureDefs = [*(model.table.signatureDefs or []), signature]


def test_each_signature_runs_on_treadle():
    model = chain(dense)
    other = Subgraph(model)
    other.table.outputs = [dense(other, dense(other, other.input("float32", [2, 4])))]
    add_signature(model, "once", model.main)
    add_signature(model, "twice", other)
    interpreter = delegated(model.content())
    assert report() == "3 of 3 nodes on cpu"
    for x in (numbers(2, 4), numbers(5, 4)):
        assert_agree(interpreter.get_signature_runner("once")(x=x)["y"], x @ WEIGHTS.T, 0)
        twice = interpreter.get_signature_runner("twice")(x=x)["y"]
        assert_agree(twice, x @ WEIGHTS.T @ WEIGHTS.T, 0)


def accumulate(graph, x):
    """Adds `x` to a resource variable, and gives the sum."""
    total = graph.handle("total")
    [before] = graph.add("READ_VARIABLE", [total], [graph.tensor("float32", [2, 4])])
    [after] = graph.add("ADD", [before, x], [graph.tensor("float32", [2, 4])], "Add")
    graph.add("ASSIGN_VARIABLE", [total, after], [])
    return after


def with_total(*layers):
    model = chain(*layers)
    start = Subgraph(model)
    start.add("ASSIGN_VARIABLE", [start.handle("total"), start.constant(numbers(2, 4))], [])
    model.main.add("CALL_ONCE", [], [], "CallOnce", initSubgraphIndex=start.index)
    model.main.table.operators.insert(0, model.main.table.operators.pop())
    return model


def test_resource_variables_outlast_a_resize():
    runs = [[numbers(*shape)] for shape in [(2, 4), (2, 4), (1, 4), (2, 1), (2, 4)]]
    assert compare(with_total(accumulate), *runs) == "7 of 7 nodes on cpu"


def test_resource_variables_that_both_sides_might_use_stay_with_the_host():
    runs = [[numbers(*shape)] for shape in [(2, 4), (2, 4), (2, 1), (2, 4)]]
    line = compare(with_total(accumulate, swap_rows, accumulate), *runs)
    assert line.startswith("2 of 12 nodes")


def test_signatures_share_their_resource_variables():
    model = with_total(accumulate)
    other = Subgraph(model)
    other.table.outputs = [accumulate(other, other.input("float32", [2, 4]))]
    add_signature(model, "first", model.main)
    add_signature(model, "second", other)
    interpreter, ones = delegated(model.content()), np.ones((2, 4), np.float32)
    for count, key in enumerate(["first", "second", "second", "first"], 1):
        assert_agree(interpreter.get_signature_runner(key)(x=ones)["y"], numbers(2, 4) + count, 0)


def test_the_host_sees_sets_and_resets_a_variable_tensor():
    model = Model()
    main = model.main
    x, state = main.input("float32", [1, 1]), main.tensor("float32", [1, 1], variable=True)
    weights = [main.constant(np.float32(w)) for w in ([[1]], [[1]], [0])]
    main.table.outputs = main.add("RNN", [x, *weights, state], [main.tensor("float32")], "RNN")
    interpreter = delegated(model.content())
    assert report() == "1 of 1 nodes on cpu"
    interpreter.allocate_tensors()

    def add(value):
        return invoke(interpreter, [np.float32([[value]])])[0].item()

    assert [add(1), add(2), interpreter.get_tensor(state).item()] == [1, 3, 3]
    interpreter.reset_all_variables()
    assert add(5) == 5
    interpreter.set_tensor(state, np.float32([[100]]))
    assert add(1) == 101


def test_the_body_of_a_loop_that_stays_with_the_host_runs_on_treadle():
    model = Model()
    main, condition, body = model.main, Subgraph(model), Subgraph(model)
    for graph in (main, condition, body):
        count, x = graph.input("int32", [1]), graph.input("float32", [2, 4])
    verdict = [condition.tensor("bool", [1])]
    condition.table.outputs = condition.add("GREATER", [count, condition.constant(0)], verdict)
    [fewer] = body.add("SUB", [count, body.constant(1)], [body.tensor("int32", [1])], "Sub")
    body.table.outputs = [fewer, swap_rows(body, dense(body, x))]
    results = [main.tensor("int32", [1]), main.tensor("float32", [2, 4])]
    indices = {"condSubgraphIndex": condition.index, "bodySubgraphIndex": body.index}
    main.table.outputs = main.add("WHILE", [count, x], results, "While", **indices)
    runs = [[np.int32([turns]), numbers(2, size, 4)] for turns, size in [(3, 1), (0, 1), (2, 5)]]
    assert compare(model, *runs).startswith("3 of 5 nodes")


def test_a_seed_keeps_giving_the_hosts_numbers():
    model = Model()
    ends = [model.main.input("int32", [1])], [model.main.tensor("float32")]
    model.main.table.outputs = model.main.add("RANDOM_UNIFORM", *ends, "Random", seed=1, seed2=2)
    compare(model, [np.int32([5])])


def test_a_reshape_whose_second_input_has_no_data():
    def flatten(graph, x):
        inputs = [x, graph.tensor("int32")]
        return graph.add("RESHAPE", inputs, [graph.tensor("float32")], "Reshape", newShape=[8])[0]

    compare(chain(dense, flatten), [numbers(2, 4)])


@pytest.mark.filterwarnings("ignore:.*experimental_preserve_all_tensors")
def test_every_tensor_can_be_preserved():
    model = chain(dense, dense)
    interpreter = Interpreter(
        model_content=model.content(),
        experimental_delegates=[load_delegate(LIBRARY, {"backends": "cpu"})],
        experimental_preserve_all_tensors=True,
    )
    interpreter.allocate_tensors()
    invoke(interpreter, [numbers(2, 4)])
    between = model.main.table.operators[0].outputs[0]
    assert_agree(interpreter.get_tensor(between), numbers(2, 4) @ WEIGHTS.T, 0)


def test_it_leaves_what_an_earlier_delegate_has_taken():
    delegates = [load_delegate(LIBRARY, {"backends": "cpu"}) for _ in range(2)]
    interpreter = Interpreter(
        model_content=chain(dense).content(), experimental_delegates=delegates
    )
    assert report().endswith("DELEGATE (another delegate has it)")
    interpreter.allocate_tensors()
    assert_agree(*invoke(interpreter, [numbers(2, 4)]), numbers(2, 4) @ WEIGHTS.T, 0)


def test_interpreters_on_many_threads_share_one_delegate():
    delegate = load_delegate(LIBRARY, {"backends": "cpu"})
    content = chain(dense, swap_rows, dense).content()

    def work(shift):
        interpreter = Interpreter(model_content=content, experimental_delegates=[delegate])
        interpreter.allocate_tensors()
        x = numbers(2, 4) + shift
        assert_agree(*invoke(interpreter, [x]), (x @ WEIGHTS.T)[::-1] @ WEIGHTS.T, 0)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(32)))


def test_the_options_of_arm_nn(tmp_path, capfd):
    options = {
        "backends": "GpuAcc,CpuAcc",
        "logging-severity": "info",
        "enable-fast-math": False,
        "number-of-threads": 2,
        "gpu-tuning-level": 0,
        "cached-network-filepath": tmp_path / "kernels",
        "save-cached-network": True,
        "serialize-to-dot": tmp_path / "graph.dot",
    }
    line = compare(chain(dense, swap_rows, dense), [numbers(2, 4)], **options)
    assert f"on {treadle.devices()[0].name} and cpu" in line
    assert [path.name for path in tmp_path.iterdir()] == ["kernels"]
    [warning] = re.findall(r"treadle: .*", capfd.readouterr().err)
    assert "'serialize-to-dot' is ignored" in warning


def test_a_machine_without_a_gpu_skips_gpuacc(tmp_path, monkeypatch):
    monkeypatch.setenv("OCL_ICD_VENDORS", str(tmp_path))
    program = f"""from ai_edge_litert.interpreter import load_delegate
load_delegate({LIBRARY!r}, dict(backends="GpuAcc,CpuAcc"))"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    assert b"'GpuAcc' is ignored" in result.stderr


def test_the_fallback_can_be_disabled():
    options = {"disable-tflite-runtime-fallback": True}
    compare(chain(dense), [numbers(2, 4)], **options)
    with pytest.raises(RuntimeError, match="HASHTABLE_LOOKUP would need it"):
        delegated(chain(dense, swap_rows).content(), **options)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("fp61", "true", "fp61"),
        ("backends", "npu", "npu"),
        ("threads", "5000", "5000"),
        ("cpu.colour", "red", "colour"),
        ("disable-tflite-runtime-fallback", "maybe", "true or false"),
    ],
)
def test_a_wrong_option_fails_to_load(name, value, message):
    with pytest.raises(ValueError, match=message):
        load_delegate(LIBRARY, {name: value})


def test_the_environment_sets_what_the_options_leave_out(monkeypatch):
    def device(**options):
        delegate = load_delegate(LIBRARY, options)
        Interpreter(model_content=chain(dense).content(), experimental_delegates=[delegate])
        return report().removeprefix("1 of 1 nodes on ")

    monkeypatch.setenv("TREADLE_OPTIONS", "backends=reference")
    assert [device(), device(backends="cpu")] == ["reference", "cpu"]
    monkeypatch.setenv("TREADLE_OPTIONS", "speed=11")
    with pytest.raises(ValueError, match="TREADLE_OPTIONS"):
        device()


def heap_bytes():
    class Heap(ctypes.Structure):
        _fields_ = [(f"field{index}", ctypes.c_size_t) for index in range(10)]

    gc.collect()  # Each `load_delegate` makes classes, which only this frees.
    measure = ctypes.CDLL(None).mallinfo2
    measure.restype = Heap
    heap = measure()
    return heap.field4 + heap.field7  # Mapped blocks, and the others that are in use.


def test_a_thousand_interpreters_leave_memory_flat():
    content, x = chain(dense, swap_rows, dense).content(), numbers(2, 4)

    def growth(count):
        before = heap_bytes()
        for _ in range(count):
            interpreter = delegated(content)
            interpreter.allocate_tensors()
            invoke(interpreter, [x])
        del interpreter
        return heap_bytes() - before

    # Python's own caches and tables grow now and then. A leak would show in every batch.
    assert min(growth(250) for _ in range(6)) < 32 * 250  # No block is smaller than 32 bytes.


def test_the_one_that_cmake_installs_finds_the_library_beside_it(installed):
    [delegate] = installed.rglob("libtreadle_delegate.so")
    needed = subprocess.check_output(["ldd", delegate], text=True)
    assert f"libtreadle.so.0 => {delegate.parent}/libtreadle.so.0" in needed


def test_it_exports_only_its_entry_points():
    listing = ["nm", "--dynamic", "--defined-only", "--just-symbols", LIBRARY]
    assert subprocess.check_output(listing, text=True).split() == [
        "tflite_plugin_create_delegate",
        "tflite_plugin_destroy_delegate",
        "treadle_litert_report",
    ]
