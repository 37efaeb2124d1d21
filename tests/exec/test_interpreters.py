"""Programs that use LiteRT or TFLite, under `treadle exec`."""

import re

import pytest

from flatbuffer_models import Model

PRELUDE = """
    import numpy as np

    def show(interpreter):
        interpreter.allocate_tensors()
        interpreter.set_tensor(0, np.float32([1, -2]))
        interpreter.invoke()
        print(*interpreter.get_tensor(2))
"""
LITERT = "from ai_edge_litert.interpreter import Interpreter, load_delegate"
ALL_TAKEN = r"treadle: model\.tflite: 2 of 2 nodes on \w.*"


@pytest.fixture(autouse=True)
def model(tmp_path):
    model = Model()
    graph = model.main
    negated = graph.add("NEG", [graph.input("float32", [2])], [graph.tensor("float32", [2])])
    graph.table.outputs = graph.add("ABS", negated, [graph.tensor("float32", [2])])
    (tmp_path / "model.tflite").write_bytes(model.content())


def test_each_interpreter_gets_the_delegate(under_exec):
    outcome = under_exec(
        PRELUDE,
        LITERT,
        """
        class Own(Interpreter):
            def __init__(self):
                super().__init__(model_path="model.tflite", num_threads=2)

        delegates = []
        show(Interpreter("model.tflite", None, delegates))
        show(Own())
        show(Interpreter(model_content=open("model.tflite", "rb").read()))
        print(delegates)
        """,
        flags=["--backends", "reference"],
    )
    assert outcome.printed == ["1.0 2.0"] * 3 + ["[]"]
    names = ["model.tflite", "model.tflite", "a model in memory"]
    for name, line in zip(names, outcome.lines, strict=True):
        assert re.fullmatch(f"treadle: {name}: 2 of 2 nodes on .*reference.*", line)


def test_the_programs_own_delegate_comes_first(under_exec):
    """A copy of treadle's stands for another maker's. Treadle's itself is not added twice."""
    outcome = under_exec(
        PRELUDE,
        LITERT,
        """
        import shutil
        import treadle.plugins

        library = treadle.plugins.litert_library()
        for path in (shutil.copy(library, "./other.so"), library):
            own = load_delegate(path, {"backends": "reference"})
            show(Interpreter("model.tflite", experimental_delegates=[own]))
        """,
    )
    assert outcome.printed == ["1.0 2.0"] * 2
    behind_another, alone = outcome.lines
    assert behind_another.startswith("treadle: model.tflite: 0 of ")
    assert alone == "treadle: model.tflite: 2 of 2 nodes on reference"


def test_a_program_that_reads_intermediate_tensors_runs_as_before(under_exec):
    outcome = under_exec(
        PRELUDE,
        LITERT,
        """
        interpreter = Interpreter("model.tflite", experimental_preserve_all_tensors=True)
        show(interpreter)
        print(*interpreter.get_tensor(1))
        """,
    )
    assert outcome.printed == ["1.0 2.0", "-1.0 2.0"]
    [line] = outcome.lines
    assert re.match(r"treadle: model\.tflite: 0 nodes.*intermediate", line)


def test_errors_are_those_that_the_program_expects(under_exec):
    outcome = under_exec(
        LITERT,
        """
        for keywords in [{"model_path": "missing"}, {}, {"path": "model.tflite"}]:
            try:
                Interpreter(**keywords)
            except Exception as error:
                print(type(error).__name__)
        """,
    )
    assert outcome.printed == ["ValueError", "ValueError", "TypeError"]
    assert not outcome.lines


def test_a_missing_package_stands_for_the_one_that_is_installed(under_exec):
    source = "import tflite_runtime.interpreter as t; show(t.Interpreter('model.tflite'))"
    outcome = under_exec(PRELUDE, source, "print(t.__name__)")
    assert outcome.printed == ["1.0 2.0", "ai_edge_litert.interpreter"]
    [line] = outcome.lines
    assert re.fullmatch(ALL_TAKEN, line)


@pytest.mark.parametrize(
    "statement",
    ["import tflite_runtime.interpreter as t", "from ai_edge_litert import interpreter as t"],
)
def test_treadle_compat_stands_in_where_none_is(under_exec, other_python, statement):
    source = "show(t.Interpreter('model.tflite'))"
    outcome = under_exec(PRELUDE, statement, source, python=other_python())
    assert outcome.printed == ["1.0 2.0"]
    [line] = outcome.lines
    assert re.fullmatch(ALL_TAKEN + ", through treadle.compat", line)
