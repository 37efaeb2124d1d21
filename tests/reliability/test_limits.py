"""Models that are past a limit, or just within one. docs/reliability.md states the figures."""

import functools
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, parser

import treadle
from flatbuffer_models import Model, Subgraph
from graphs import BACKENDS, Graph, assert_agree, run
from processes import python


def parsed(text):
    header = '<ir_version: 10, opset_import: ["": 17, "own": 1]> g '
    return parser.parse_model(header + text).SerializeToString()


def functions(depth, calls):
    """Each function calls the next that often, and the last one negates."""
    text = "(float[2] x) => (float[2] y) {y = own.F0(x)}"
    for level in range(depth):
        callee = f"own.F{level + 1}" if level + 1 < depth else "Neg"
        body = " ".join(f"v{call + 1} = {callee}(v{call})" for call in range(calls))
        text += f'<domain: "own", opset_import: ["": 17]> F{level} (v0) => (v{calls}) {{{body}}}'
    return parsed(text)


def subgraphs(depth, calls):
    """The same in TFLite. The main graph calls the innermost first, so importing never nests."""
    model = Model()
    graphs = [Subgraph(model) for _ in range(depth)]

    def call_all(graph, callees):
        x = [graph.input("float32", [2])]
        for callee in callees:
            y = [graph.tensor("float32", [2])]
            fields = {"name": "call", "decompositionSubgraphIndex": callee.index}
            x = graph.add("STABLEHLO_COMPOSITE", x, y, "StableHLOComposite", **fields)
        graph.table.outputs = x

    for level, graph in enumerate(graphs):
        call_all(graph, [graphs[level - 1]] * calls if level > 0 else [])
    call_all(model.main, graphs)
    return model.content()


def of_shape(shape, body, declared="(float[1] x) => (float[?] y)"):
    """A model with an int64 constant `s`."""
    return parsed(f"{declared} {{s = Constant <value_ints = {list(shape)}> () {body}}}")


def variable(shape):
    model = Model()
    state = model.main.tensor("float32", shape, variable=True)
    model.main.table.outputs = model.main.add("NEG", [state], [model.main.tensor("float32")])
    return model.content()


def long_scan(length):
    """A Scan that holds another is unrolled."""
    return parsed(
        f"""(float x) => (float y) {{
        shape = Constant <value = int64[2] {{{length}, 2}}> ()
        rows = Expand(x, shape)
        y = Scan <num_scan_inputs = 1, body = outer (float a, float[2] row) => (float d) {{
            d = Scan <num_scan_inputs = 1, body = inner (float b, float e) => (float c) {{
                c = Add(b, e)}}> (a, row)}}> (x, rows)}}"""
    )


def sparse_pool(side):
    window = f"kernel_shape = [{side}, {side}], pads = {[side] * 4}"
    return parsed(f"(float[1, 1, 1, 1] x) => (float[?] y) {{y = MaxPool <{window}> (x)}}")


def many_nodes(count):
    node = helper.make_graph([helper.make_node("Neg", [], [])], "g", [], []).SerializeToString()
    size = len(node) * count
    length = bytes(size >> shift & 127 | (128 if shift < 28 else 0) for shift in range(0, 35, 7))
    return b"\x08\x0a\x3a" + length + node * count


EXPAND = "y = Expand(x, s)"
PAST_A_LIMIT = {
    "declared rank": (
        lambda: parsed(f"(float{[1] * 65} x) => (float[?] y) {{y = Neg(x)}}"),
        "axes",
    ),
    "computed rank": (lambda: of_shape([1] * 65, EXPAND), r"\(Expand\).*64 axes"),
    "nested functions": (lambda: functions(65, 1), "64 levels"),
    "nested subgraphs": (lambda: subgraphs(66, 1), "64 levels"),
    "nodes": (lambda: many_nodes(1_000_001), "1000000 nodes"),
    "multiplying functions": (lambda: functions(40, 2), "1000000 nodes"),
    "multiplying subgraphs": (lambda: subgraphs(40, 2), "1000000 nodes"),
    "unrolled steps": (lambda: long_scan(2_000_000), r"\(Scan\).*1000000 values"),
    "unrolled steps' values": (lambda: long_scan(300_000), r"\(Scan\).*1000000 values"),
    "taps of a pool's indices": (
        lambda: parsed(
            "(float[1, 1, 500, 500] x) => (int64[?] i) "
            "{y, i = MaxPool <kernel_shape = [500, 500]> (x)}"
        ),
        r"\(MaxPool\).*1000000 values",
    ),
    "list": (
        lambda: of_shape([10**8], "n = ConstantOfShape(s) y = Reshape(x, n)"),
        r"\(Reshape\).*1000000 numbers",
    ),
    "folded constant": (
        lambda: of_shape([2**30 + 1], "b = Constant <value = bool {1}> () y = Expand(b, s)"),
        r"\(Expand\).*1073741824 elements",
    ),
    "variable": (lambda: variable([2**16, 2**15]), r"\(NEG\).*1073741824 elements"),
    "resize": (
        lambda: of_shape([2**24], 'y = Resize <mode = "cubic"> (x, , , s)'),
        r"\(Resize\).*16777216 taps",
    ),
    "steps": (lambda: sparse_pool(5000), r"\(MaxPool\).*steps in one node"),
    "table of taps": (lambda: sparse_pool(4000), "window's taps.*memory_limit"),
    "overflowing size": (lambda: of_shape([2**32, 2**32], EXPAND), r"\(Expand\).*too large"),
    "negative size": (lambda: of_shape([-2], EXPAND), r"\(Expand\).*negative"),
    "memory": (lambda: of_shape([2**46], EXPAND), r"\(Expand\).*memory_limit"),
}


@pytest.mark.parametrize("case", PAST_A_LIMIT)
def test_past_a_limit_a_model_is_refused_without_the_allocation(case, tmp_path):
    build, message = PAST_A_LIMIT[case]
    (tmp_path / "model").write_bytes(build())
    assert re.search(message, refusal_with_little_memory(tmp_path / "model", memory_limit=2**40))


def shared_operands():
    """Ten thousand operators that all are one table, which has a hundred thousand inputs."""
    model = Model()
    x = model.main.input("float32", [1])
    model.main.table.outputs = model.main.add(
        "ADD_N", [x] * 100_000, [model.main.tensor("float32")]
    )
    [operator] = model.main.table.operators
    operator.Pack = functools.cache(operator.Pack)
    model.main.table.operators *= 10_000
    return model.content()


def multiplied_attribute():
    """A list of a hundred thousand numbers, in a function that is called 2^16 times."""
    model = onnx.load_from_string(functions(16, 2))
    constant = helper.make_node("Constant", [], ["unused"], value_ints=range(100_000))
    model.functions[-1].node.append(constant)
    return model.SerializeToString()


@pytest.mark.parametrize("build", [shared_operands, multiplied_attribute])
def test_a_small_file_cannot_stand_for_gigabytes_of_lists(build):
    with pytest.raises(treadle.Error, match="bytes of lists and names"):
        treadle.Session(build(), backends=["cpu"])


def test_loops_within_loops_are_not_all_written_out():
    """Written out, these 200 * 200 * 20 turns would be past the limit on values."""
    body = "w0 = Add(v0, one)"
    for level, turns in enumerate([20, 200, 200]):
        body = f"""
            n{level} = Constant <value_int = {turns}> ()
            w{level + 1} = Loop(n{level}, , v{level + 1}) <body = b
                (int64 i{level}, bool c{level}, float[1] v{level})
                => (bool d{level}, float[1] w{level}) {{d{level} = Identity(c{level}) {body}}}>"""
    model = parsed(
        f"(float[1] v3) => (float[1] w3) {{one = Constant <value_float = 1.0> () {body}}}"
    )
    assert_agree(run_bytes(model, np.float32([0])), [np.float32([800_000])])


def test_what_a_loop_collects_is_held_to_the_memory_limit():
    model = parsed("""(float[1000] x) => (float[?, 1000] y) {
        go = Constant <value = bool {1}> ()
        y = Loop(, go) <body = b (int64 i, bool c) => (bool d, float[1000] w) {
            d = Identity(c)  w = Neg(x)}>}""")
    session = treadle.Session(model, backends=["cpu"], memory_limit=8 << 20)
    with pytest.raises(treadle.Error, match="what a loop collects"):
        session.run({"x": np.ones(1000, np.float32)})


def test_the_default_memory_limit_follows_the_process(write_model):
    path = write_model("(float[1000000, 1000] x) => (float[?] y) {y = Neg(x)}")
    assert "memory_limit is" in refusal_with_little_memory(path, memory_limit=None)


def refusal_with_little_memory(path, memory_limit):
    """From a process that can allocate only 64 MiB more."""
    source = f"""
        import resource, sys, treadle
        pages = int(open("/proc/self/statm").read().split()[0])
        resource.setrlimit(resource.RLIMIT_AS, [pages * resource.getpagesize() + 2**26] * 2)
        try:
            treadle.Session(sys.argv[1], backends=["cpu"], threads=1, memory_limit={memory_limit})
        except treadle.Error as error:
            print(error)
        """
    return python(source, path)


def test_nesting_up_to_the_limit_runs_on_a_small_stack():
    x = np.float32([1, 2])
    assert_agree(on_small_stack(lambda: run_bytes(functions(64, 1), x)), [-x])
    assert_agree(on_small_stack(lambda: run_bytes(subgraphs(64, 1), x)), [x])


def run_bytes(model, x):
    session = treadle.Session(model, backends=["cpu"])
    return session.run({session.inputs[0].name: x}).values()


def on_small_stack(work):
    """Half a megabyte, as threads have on some systems."""
    usual = threading.stack_size(512 << 10)
    try:
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(work).result()
    finally:
        threading.stack_size(usual)


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_rank_of_32_runs(backend):
    graph = Graph()
    x = graph.input(*[1, 2, 1, 1] * 8)
    model = graph.model(graph.Add(graph.Transpose(x), x))
    assert_agree(run(model, graph.feed, backend), [graph.feed[x].T + graph.feed[x]])


def chain(length, operators):
    nodes = [
        helper.make_node(operators[at % len(operators)], [f"v{at}"], [f"v{at + 1}"])
        for at in range(length)
    ]
    ends = [
        [helper.make_tensor_value_info(f"v{at}", TensorProto.FLOAT, [1, 1])] for at in (0, length)
    ]
    return helper.make_model(
        helper.make_graph(nodes, "g", *ends),
        ir_version=10,
        opset_imports=[helper.make_opsetid("", 17)],
    ).SerializeToString()


@pytest.mark.parametrize(
    ("operators", "expected"), [(["Neg"], 3), (["Neg", "Transpose", "Softmax", "Identity"], 1)]
)
def test_a_long_chain_takes_linear_time_and_little_stack(operators, expected):
    def seconds(length):
        model = chain(length, operators)
        start = time.thread_time()
        session = treadle.Session(model, backends=["cpu"], threads=1)
        [result] = session.run({"v0": np.float32([[3]])}).values()
        del session
        assert result.item() == expected
        return time.thread_time() - start

    # Twenty times the nodes would take 400 times as long if anything were quadratic.
    assert on_small_stack(lambda: seconds(100_000) / max(seconds(5_000), 0.02)) < 100


@pytest.mark.parametrize("backend", BACKENDS)
def test_memory_limit_covers_a_runs_tensors_together(backend):
    graph = Graph()
    x = graph.input(512, 512)
    model = graph.model(graph.Neg(x), graph.Abs(x), graph.Relu(x)).SerializeToString()
    with pytest.raises(treadle.Error, match="memory_limit is 2500000") as refusal:
        treadle.Session(model, backends=[backend], memory_limit=2_500_000)
    assert refusal.value.code == "out_of_memory"
    outputs = treadle.Session(model, backends=[backend], memory_limit=8 << 20).run(graph.feed)
    assert_agree(
        outputs.values(), [f(graph.feed[x]) for f in (np.negative, abs, lambda v: v.clip(0))]
    )


LARGE_TABLES = {
    "a resize's taps": of_shape([4_000_000], 'y = Resize <mode = "cubic"> (x, , , s)'),
    "a window's taps": parsed(
        "(float[1, 1, 2000, 1] x) => (y)"
        " {y = MaxPool <kernel_shape = [2000, 1], pads = [1999, 0, 1999, 0]> (x)}"
    ),
}


@pytest.mark.parametrize("table", LARGE_TABLES)
def test_memory_limit_covers_a_table_that_outgrows_the_tensors(table):
    with pytest.raises(treadle.Error, match=f"table of {table}"):
        treadle.Session(LARGE_TABLES[table], backends=["cpu"], memory_limit=32 << 20)


def test_memory_limit_covers_the_constants_together():
    graph = Graph()
    x = graph.input(1, 512)
    for _ in range(3):
        x = graph.Relu(graph.MatMul(x, graph.normal(512, 512)))
    with pytest.raises(treadle.Error, match="constants would take"):
        treadle.Session(graph.model(x).SerializeToString(), memory_limit=2_500_000)


def test_a_size_from_the_data_is_held_to_the_limit_and_the_session_lives_on(write_model):
    path = write_model("(float[1] x, int64[1] s) => (float[?] y) {y = Expand(x, s)}")
    session = treadle.Session(path, memory_limit=1 << 20)
    with pytest.raises(treadle.Error, match=r"'y' \(Expand\): float32\[300000\] would take"):
        session.run({"x": np.float32([7]), "s": np.int64([300_000])})
    assert session.run({"x": np.float32([7]), "s": np.int64([2])})["y"].tolist() == [7, 7]


def test_a_result_just_within_the_memory_limit_is_computed(write_model):
    path = write_model("(float[n] x) => (float[n] y) {y = Neg(x)}")
    session = treadle.Session(path, backends=["cpu"], threads=1, memory_limit=1_000_000)
    x = np.arange(247_000, dtype=np.float32)
    np.testing.assert_array_equal(session.run({"x": x})["y"], -x)


def test_the_tool_takes_the_limit_with_a_unit(tool, write_model):
    path = write_model("(float[1000] x) => (float[?] y) {y = Neg(x)}")
    assert "memory_limit is 2048" in tool.error("plan", path, "--memory-limit", "2K")
    assert "Neg" in tool.output("plan", path, "--memory-limit", "1M")
    assert "512M" in tool.error("plan", path, "--memory-limit", "lots", status=2)
