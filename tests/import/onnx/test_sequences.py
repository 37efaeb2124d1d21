"""Sequences and optionals within a graph, against ONNX Runtime."""

import numpy as np
import pytest

import treadle
from graphs import BACKENDS, Graph, assert_agree, check, load, parse, run_onnxruntime

BUILT_BY_A_LOOP = """(float[2] x, int64 count) => (float[?, 2] rows, int64 length, float[2] last) {
    none = SequenceEmpty <dtype = 1> ()
    list, y = Loop(count, , none, x) <body = b (int64 i, bool go, seq(float[2]) before, float[2] a)
                                             => (bool on, seq(float[2]) after, float[2] next) {
        on = Identity(go)
        next = Add(a, x)
        after = SequenceInsert(before, next)}>
    rows = ConcatFromSequence <axis = 0, new_axis = 1> (list)
    length = SequenceLength(list)
    end = Constant <value = int64 {-1}> ()
    last = SequenceAt(list, end)}"""

PERHAPS = """(float[2] x, bool has) => (float[2] y) {
    maybe = If(has) <
        then_branch = t () => (optional(float[2]) some) {some = Optional(x)},
        else_branch = e () => (optional(float[2]) none) {none = Optional <type = float[2]> ()}>
    is_there = OptionalHasElement(maybe)
    y = If(is_there) <
        then_branch = u () => (float[2] a) {inner = OptionalGetElement(maybe) a = Neg(inner)},
        else_branch = v () => (float[2] b) {b = Abs(x)}>}"""


@pytest.mark.parametrize(
    ("split", "attributes"),
    [([], {"keepdims": 0}), ([], {}), ([np.int64(2)], {}), ([np.int64([1, 4])], {})],
    ids=["unbound", "kept", "chunks", "pieces"],
)
def test_splitting_and_joining(split, attributes):
    graph = Graph()
    parts = graph.SplitToSequence(graph.input(3, 5, 2), *split, axis=-2, **attributes)
    graph.check(
        graph.SequenceAt(parts, np.int64(-1)),
        graph.SequenceAt(parts, graph.given(np.int32(1))),
        graph.SequenceLength(parts),
        graph.ConcatFromSequence(parts, axis=1),
    )


def test_editing_a_list_of_different_shapes():
    graph = Graph()
    parts = graph.SequenceConstruct(
        graph.input(2, 3), graph.input(2, 3), graph.input(2, 0), graph.input(4)
    )
    parts = graph.SequenceInsert(graph.Identity(parts), graph.input(2, 1), np.int64(1))
    parts = graph.SequenceErase(graph.SequenceErase(parts), np.int64(0))
    graph.check(graph.ConcatFromSequence(parts, axis=-1), backends=BACKENDS)


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_list_that_a_loop_builds(backend):
    model = parse(BUILT_BY_A_LOOP)
    session = load(model, backend)
    for count in [1, 3, 40, 2]:
        feed = {"x": np.float32([1, -2]), "count": np.array(count)}
        assert_agree(session.run(feed).values(), run_onnxruntime(model, feed))


def test_mapping():
    model = parse("""(float[3, 2] x, float[2] z) => (float[2, 3] y) {
        rows = SplitToSequence <keepdims = 0> (x)
        sums = SequenceMap(rows, z) <body = b (float[2] a, float[2] c) => (float[2] d) {
            d = Add(a, c)}>
        y = ConcatFromSequence <axis = -1, new_axis = 1> (sums)}""")
    check(model, {"x": np.float32([[1, 2], [3, 4], [5, 6]]), "z": np.float32([10, 20])})


@pytest.mark.parametrize("has", [False, True])
def test_an_optional_that_a_branch_gives(has):
    check(parse(PERHAPS), {"x": np.float32([1, -2]), "has": np.array(has)})


def test_an_optional_sequence_whose_type_has_a_denotation():
    model = parse("""(float[2] x, bool has) => (bool y) {
        maybe = If(has) <
            then_branch = t () => (optional(seq(float[2])) some) {
                list = SequenceConstruct(x)  some = Optional(list)},
            else_branch = e () => (optional(seq(float[2])) none) {
                none = Optional <type = seq(float[2])> ()}>
        y = OptionalHasElement(maybe)}""")
    model.graph.node[0].attribute[1].g.node[0].attribute[0].tp.denotation = "TENSOR"
    check(model, {"x": np.float32([1, -2]), "has": np.array(False)})


def test_a_position_outside_the_list_is_an_error():
    graph = Graph()
    element = graph.SequenceAt(graph.SplitToSequence(graph.input(3)), graph.given(np.int64(3)))
    with pytest.raises(treadle.Error, match="a sequence of 3 has no position 3"):
        load(graph.model(element)).run(graph.feed)


@pytest.mark.parametrize(
    "graph",
    [
        "(seq(float[2]) list) => (int64 y) {y = SequenceLength(list)}",
        "(float[2] x) => (seq(float[1]) y) {y = SplitToSequence(x)}",
        "(float[2] x) => (float[2] y) {list = SplitToSequence(x) y = Neg(list)}",
    ],
    ids=["input", "output", "operand"],
)
def test_a_sequence_where_a_tensor_must_be_is_refused(graph):
    with pytest.raises(treadle.Error, match=r"sequence.*not supported"):
        load(parse(graph))
