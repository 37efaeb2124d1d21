"""Which nodes the provider for ONNX Runtime takes, and what becomes of the others."""

import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, numpy_helper, parser
from onnxruntime import quantization
from onnxruntime.capi.onnxruntime_pybind11_state import Fail

from graphs import Graph, assert_agree, run_onnxruntime
from provider import nodes_taken_and_all, open_session, partitions, report

X = {"x": np.float32([[1, -2], [-3, 4]])}

# An operator that treadle lacks.
BINARIZE = "ai.onnx.ml.Binarizer"


def parse(graph, functions=""):
    opsets = '["": 21, "ai.onnx.ml": 3, "com.microsoft": 1, "local": 1]'
    return parser.parse_model(f"<ir_version: 10, opset_import: {opsets}> g {graph} {functions}")


def check(model, *feeds, **options):
    """Gives the session, once it has agreed with ONNX Runtime alone."""
    session = open_session(model, **options)
    for feed in feeds:
        assert_agree(session.run(None, feed), run_onnxruntime(model, feed))
    return session


@pytest.mark.parametrize("backends", ["cpu", "opencl,cpu"])
def test_treadle_runs_both_sides_of_an_operator_that_it_lacks(backends):
    model = parse(f"""(float[n,2] x) => (float[n,2] y) {{
        a = Neg(x)  b = {BINARIZE}(a)  c = Add(b, a)  y = Exp(c)}}""")
    session = check(model, X, {"x": X["x"][:1]}, whole=False, backends=backends)
    assert partitions(session) == [["Neg"], ["Add", "Exp"]]
    assert nodes_taken_and_all() == (3, 4)
    assert report().endswith(f"cpu; left to ONNX Runtime: {BINARIZE} (not supported)")


def test_parallel_branches_share_their_partitions():
    model = parse(f"""(float[2,2] x) => (float[2,2] y) {{
        a = Neg(x)  b = {BINARIZE}(a)  c = Sin(b)
        d = Abs(x)  e = {BINARIZE}(d)  f = Cos(e)  y = Sub(c, f)}}""")
    assert partitions(check(model, X, whole=False)) == [["Abs", "Neg"], ["Cos", "Sin", "Sub"]]


def test_weights_are_dequantised_in_the_partition_that_reads_them():
    model = parse(f"""(float[2,2] x) => (float[2,2] y) <int8[2] q = {{1, 2}}, float s = {{0.5}}> {{
        w = DequantizeLinear(q, s)  a = Neg(x)  b = {BINARIZE}(a)  y = Mul(b, w)}}""")
    assert partitions(check(model, X, whole=False)) == [["Neg"], ["DequantizeLinear", "Mul"]]


def test_a_model_of_which_treadle_takes_nothing_runs_as_before():
    model = parse("(string[2] x) => (string[2] y) {y = StringConcat(x, x)}")
    session = open_session(model, whole=False)
    assert session.run(None, {"x": np.array(["a", "b"])})[0].tolist() == ["aa", "bb"]
    assert report() == "0 of 1 nodes; left to ONNX Runtime: StringConcat (not supported)"


def test_a_type_that_treadle_lacks_stays_with_the_host():
    model = parse("""(float[2,2] x) => (string[2,2] y) {
        a = Cast<to = 7>(x)  b = Cast<to = 8>(a)  y = Identity(b)}""")
    session = open_session(model, whole=False, optimise=False)
    assert session.run(None, X)[0].tolist() == [["1", "-2"], ["-3", "4"]]
    assert partitions(session) == [["Cast"]]
    assert "strings" in report()


def test_a_sequence_within_a_partition_is_taken():
    model = parse("""(float[2,2] x) => (float[4,2] y) {
        a = Neg(x)  s = SequenceConstruct(x, a)  y = ConcatFromSequence<axis = 0>(s)}""")
    check(model, X)


@pytest.mark.parametrize(
    "graph",
    [
        "(float[2,2] x) => (seq(float[2,2]) y) {a = Neg(x)  y = SequenceConstruct(x, a)}",
        f"""(float[2,2] x) => (float[4,2] y) <int64 first = {{0}}> {{
            a = Neg(x)  s = SequenceConstruct(a)  b = SequenceAt(s, first)  c = {BINARIZE}(b)
            t = SequenceInsert(s, c)  y = ConcatFromSequence<axis = 0>(t)}}""",
    ],
)
def test_a_sequence_that_would_leave_a_partition_stays_with_the_host(graph):
    session = open_session(parse(graph), whole=False)
    np.testing.assert_array_equal(session.run(None, X), run_onnxruntime(parse(graph), X))
    assert partitions(session) == [["Neg"]]


def test_bfloat16_never_crosses_to_the_host():
    model = parse("""(float[2,2] x) => (float[2,2] y, int64[2] shape) {
        a = Exp(x)  b = Cast<to = 16>(a)  y = Cast<to = 1>(b)  shape = Shape(b)}""")
    check(model, X, optimise=False)


def test_the_body_of_a_function_is_taken():
    function = '<domain: "local", opset_import: ["": 21]> F (a) => (c) {b = Neg(a) c = Exp(b)}'
    model = parse("(float[2,2] x) => (float[2,2] y) {a = local.F(x)  y = Sin(a)}", function)
    assert partitions(check(model, X)) == [["Exp", "Neg", "Sin"]]
    assert report() == "3 of 3 nodes on cpu"


def branches(operator):
    return parse(f"""(float[2,2] x, bool flag) => (float[2,2] y) <float two = {{2}}> {{
        a = Exp(x)
        y = If(flag) <then_branch = t () => (float[2,2] c) {{b = Sub(a, two) c = {operator}(b)}},
                      else_branch = e () => (float[2,2] d) {{d = Mul(a, x)}}>}}""")


BOTH_WAYS = [{**X, "flag": np.array(flag)} for flag in (True, False)]


def test_an_if_is_taken_whole_with_the_values_that_it_captures():
    assert partitions(check(branches("Neg"), *BOTH_WAYS)) == [["Exp", "If"]]
    assert nodes_taken_and_all() == (5, 5)


def test_the_branches_of_an_if_that_is_left_are_partitioned():
    session = check(branches(BINARIZE), *BOTH_WAYS, whole=False)
    assert sorted(partitions(session)) == [["Exp"], ["Mul"], ["Sub"]]
    assert nodes_taken_and_all() == (3, 5)


@pytest.mark.parametrize(("operator", "counts"), [("Neg", (6, 6)), (BINARIZE, (4, 6))])
def test_a_loop_with_captures_and_collected_outputs(operator, counts):
    model = parse(f"""(float[2,2] x, int64 n) => (float[2,2] y, float[n,2,2] all) {{
        a = Exp(x)
        y, all = Loop(n, "", x) <body = turn (int64 i, bool go, float[2,2] s)
                                 => (bool on, float[2,2] t, float[2,2] each) {{
            on = Identity(go)  b = {operator}(s)  t = Add(b, a)  each = Mul(t, x)}}>}}""")
    feeds = [{**X, "n": np.array(n)} for n in (3, 1)]
    check(model, *feeds, whole=operator == "Neg", optimise=False)
    assert nodes_taken_and_all() == counts


def test_a_scan_with_a_capture():
    model = parse("""(float[2,2] x, float[2] first) => (float[2] y, float[2,2] all) {
        step = Cos(first)
        y, all = Scan(first, x) <num_scan_inputs = 1, body = turn (float[2] s, float[2] row)
                                 => (float[2] t, float[2] each) {
            t = Add(s, row)  each = Mul(t, step)}>}""")
    assert partitions(check(model, {**X, "first": np.float32([5, 6])})) == [["Cos", "Scan"]]


def test_a_loop_that_fills_a_sequence_is_taken_whole():
    model = parse("""(float[2,2] x, int64 n) => (float[m,2] y) {
        none = SequenceEmpty()
        all = Loop(n, "", none) <body = turn (int64 i, bool go, seq(float) s)
                                 => (bool on, seq(float) t) {
            on = Identity(go)  k = Cast<to = 1>(i)  a = Mul(x, k)  t = SequenceInsert(s, a)}>
        y = ConcatFromSequence<axis = 0>(all)}""")
    assert len(partitions(check(model, {**X, "n": np.array(3)}))) == 1


def test_the_operators_that_the_optimisers_of_the_host_put_in():
    g = Graph(opset=17)
    x = g.Add(g.MatMul(g.input(2, 8), g.normal(8, 8)), g.normal(8))
    half, one = np.float32(0.5), np.float32(1)
    x = g.Mul(g.Mul(x, g.Add(g.Erf(g.Div(x, np.float32(2**0.5))), one)), half)
    centred = g.Sub(x, g.ReduceMean(x, axes=[-1]))
    variance = g.ReduceMean(g.Pow(centred, np.float32(2)), axes=[-1])
    x = g.Div(centred, g.Sqrt(g.Add(variance, np.float32(1e-5))))
    [operators] = partitions(check(g.model(g.Add(g.Mul(x, g.normal(8)), g.normal(8))), g.feed))
    assert {"Gemm", "LayerNormalization"} < set(operators)


@pytest.mark.parametrize("form", ["QDQ", "QOperator", "dynamic"])
def test_quantised_models_are_taken_whole(form, tmp_path):
    g = Graph(opset=17)
    x = g.Conv(g.input(1, 8, 6, 6), g.normal(16, 8, 3, 3), g.normal(16))
    x = g.GlobalAveragePool(g.Add(g.Sigmoid(x), x))
    model, path = g.model(g.MatMul(g.Flatten(x), g.normal(16, 4))), tmp_path / "model.onnx"
    if form == "dynamic":
        quantization.quantize_dynamic(model, path, weight_type=quantization.QuantType.QUInt8)
    else:

        class Reader(quantization.CalibrationDataReader):
            feeds = iter([g.feed])

            def get_next(self):
                return next(self.feeds, None)

        quantization.quantize_static(model, path, Reader(), quantization.QuantFormat[form])
    [expected] = onnxruntime.InferenceSession(path).run(None, g.feed)
    session = open_session(path)
    assert_agree(session.run(None, g.feed), [expected], tolerance=2 / 255)
    [operators] = partitions(session)
    assert any("QuantizeLinear" in operator for operator in operators)


def refused_late(rows):
    """treadle imports the Dropout, but refuses to train. This ratio drops nothing."""
    model = parse(f"""(float[{rows},32] x, bool flag) => (float[{rows},32] y)
                      <float ratio = {{1e-30}}, bool training = {{1}}> {{
        a = MatMul(x, outer)  b, mask = Dropout(a, ratio, training)
        y = If(flag) <then_branch = t () => (float[{rows},32] c) {{c = MatMul(b, inner)}},
                      else_branch = e () => (float[{rows},32] d) {{d = MatMul(b, inner)}}>}}""")
    random = np.random.default_rng(0)
    graphs = [model.graph, *(branch.g for branch in model.graph.node[-1].attribute)]
    for graph, name in zip(graphs, ["outer", "inner", "inner"], strict=True):
        graph.initializer.append(numpy_helper.from_array(random.random((32, 32), np.float32), name))
    x = random.random((4, 32), np.float32)
    return model, [{"x": x, "flag": np.array(flag)} for flag in (True, False)]


@pytest.mark.parametrize("rows", ["4", "n"])
def test_the_host_runs_what_is_refused_once_shapes_are_known(rows, capfd):
    model, feeds = refused_late(rows)
    check(model, *feeds, whole=False, optimise=False)
    assert capfd.readouterr().err.count("training mode is not supported") == 1


def test_it_does_not_if_the_program_forbids_the_cpu_provider():
    model, feeds = refused_late("n")
    session = open_session(model, optimise=False)
    with pytest.raises(Exception, match=r"NOT_IMPLEMENTED.*training mode"):
        session.run(None, feeds[0])


def test_a_stale_note_of_a_shape_is_not_held_against_a_partition(capfd):
    model = parse(f"(float[n,2] x) => (float[m,2] y) {{a = {BINARIZE}(x)  y = Neg(a)}}")
    note = model.graph.value_info.add(name="a").type.tensor_type
    note.elem_type = TensorProto.FLOAT
    for size in (7, 2):
        note.shape.dim.add(dim_value=size)
    check(model, X, whole=False)
    assert "treadle" not in capfd.readouterr().err


def test_a_model_that_needs_the_host_is_refused_if_the_program_forbids_it():
    with pytest.raises(Fail, match="fallback to CPU EP has been explicitly disabled"):
        open_session(parse(f"(float[2] x) => (float[2] y) {{y = {BINARIZE}(x)}}"))
