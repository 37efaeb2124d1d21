"""Programs that use ONNX Runtime, under `treadle exec`."""

import re

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import numpy_helper

TREADLE, CPU = "TreadleExecutionProvider", "CPUExecutionProvider"
ALL_TAKEN = r"treadle: model\.onnx: (\d+) of \1 nodes on \w.*"
PRELUDE = f"""
    import numpy as np
    import onnxruntime as ort

    CPU = "{CPU}"

    def show(session):
        [y] = session.run(None, {{"x": np.float32([1, -2])}})
        print(*y, *session.get_providers())
"""
ON_TREADLE = f"1.0 2.0 {TREADLE} {CPU}"


@pytest.fixture(autouse=True)
def model(write_model):
    return write_model("(float[n] x) => (float[n] y) {a = Neg(x) y = Abs(a)}")


def assert_all_taken(outcome, count):
    assert len(outcome.lines) == count, outcome.stderr
    assert all(re.fullmatch(ALL_TAKEN, line) for line in outcome.lines), outcome.stderr


def test_treadle_goes_ahead_of_the_cpu_however_that_is_named(under_exec):
    outcome = under_exec(
        PRELUDE,
        """
        arena = {"arena_extend_strategy": "kSameAsRequested"}
        show(ort.InferenceSession("model.onnx"))
        show(ort.InferenceSession("model.onnx", providers=[CPU]))
        show(ort.InferenceSession("model.onnx", providers=[(CPU, arena)]))
        show(ort.InferenceSession("model.onnx", None, [CPU], [arena]))
        options = ort.SessionOptions()
        options.add_provider(CPU, {})
        show(ort.InferenceSession("model.onnx", options))
        """,
    )
    assert outcome.printed == [ON_TREADLE] * 5
    assert_all_taken(outcome, 5)
    assert outcome.stderr.splitlines() == outcome.lines


def test_it_goes_behind_another_provider_that_works(under_exec):
    outcome = under_exec(
        PRELUDE,
        """
        for other in ("AzureExecutionProvider", "CUDAExecutionProvider"):
            show(ort.InferenceSession("model.onnx", providers=[other, CPU]))
        """,
    )
    assert outcome.printed == [f"1.0 2.0 AzureExecutionProvider {TREADLE} {CPU}", ON_TREADLE]
    assert_all_taken(outcome, 2)


def test_a_session_that_replaces_an_initializer_runs_as_before(under_exec, write_model):
    write_model("(float[2] x) => (float[2] y) <float[2] w = {1, 1}> {y = Mul(x, w)}")
    outcome = under_exec(
        PRELUDE,
        """
        options, weights = ort.SessionOptions(), np.float32([3, 4])
        value = ort.OrtValue.ortvalue_from_numpy(weights)
        options.add_initializer("w", value)
        show(ort.InferenceSession("model.onnx", options, [CPU]))
        """,
    )
    assert outcome.printed == [f"3.0 -8.0 {CPU}"]
    [line] = outcome.lines
    assert "add_initializer" in line


def test_shared_options_subclasses_and_set_providers(under_exec):
    outcome = under_exec(
        PRELUDE,
        """
        class Own(ort.InferenceSession):
            def __init__(self, options):
                super().__init__("model.onnx", options)

        options = ort.SessionOptions()
        first, second = Own(options), Own(options)
        second.set_providers([CPU])
        third = ort.InferenceSession("model.onnx", options, ort.get_available_providers()[1:])
        for session in (first, second, third):
            show(session)
        print(options.has_providers())
        """,
    )
    assert outcome.printed == [ON_TREADLE] * 3 + ["False"]
    assert_all_taken(outcome, 4)


def test_a_program_may_add_the_provider_itself(under_exec):
    outcome = under_exec(
        PRELUDE,
        f"""
        import treadle.plugins

        show(ort.InferenceSession("model.onnx"))
        ort.register_execution_provider_library("treadle", treadle.plugins.onnxruntime_library())
        devices = [each for each in ort.get_ep_devices() if each.ep_name == "{TREADLE}"]
        options = ort.SessionOptions()
        options.add_provider_for_devices(devices[:1], {{"backends": "reference"}})
        show(ort.InferenceSession("model.onnx", options))
        """,
    )
    assert outcome.printed == [ON_TREADLE] * 2
    assert_all_taken(outcome, 2)
    assert ["reference" in line for line in outcome.lines] == [False, True]


def test_children_and_threads(under_exec):
    outcome = under_exec(
        PRELUDE,
        """
        import multiprocessing
        from concurrent.futures import ThreadPoolExecutor

        def work(_=None):
            return ort.InferenceSession("model.onnx")

        if __name__ == "__main__":
            with ThreadPoolExecutor(4) as pool:
                for session in pool.map(work, range(4)):
                    show(session)
            for method in ("spawn", "fork"):
                child = multiprocessing.get_context(method).Process(target=work)
                child.start()
                child.join()
        """,
    )
    assert outcome.printed == [ON_TREADLE] * 4
    assert_all_taken(outcome, 6)


def test_flags_reach_a_program_in_another_environment(under_exec, other_python):
    outcome = under_exec(
        PRELUDE,
        "show(ort.InferenceSession(open('model.onnx', 'rb').read()))",
        python=other_python("onnxruntime"),
        flags=["--backends", "reference"],
    )
    assert outcome.printed == [ON_TREADLE]
    [line] = outcome.lines
    assert re.fullmatch("treadle: a model in memory: 2 of 2 nodes on .*reference.*", line)


def test_a_model_that_treadle_cannot_take_runs_as_before(under_exec, write_model):
    write_model("""(string[2] x) => (string[2] y)
        {y = StringNormalizer<case_change_action = "UPPER", locale = "C">(x)}""")
    outcome = under_exec(
        PRELUDE,
        """
        options = ort.SessionOptions()
        options.optimized_model_filepath = "optimised.onnx"
        session = ort.InferenceSession("model.onnx", options)
        print(*session.run(None, {"x": ["a", "b"]})[0])
        print(session.get_session_options().optimized_model_filepath)
        """,
    )
    assert outcome.printed == ["A B", "optimised.onnx"]
    [line] = outcome.lines
    assert re.match(r"treadle: model\.onnx: 0 of 1 nodes.*StringNormalizer", line)


@pytest.mark.parametrize(
    ("obstacle", "reason"),
    [
        ("ort.__version__ = '1.22.0'", "1.25.* 1.22.0"),
        ("import os; os.environ['TREADLE_OPTIONS'] = 'backends=opencl:99'", "matches '99'"),
    ],
)
def test_a_session_that_cannot_have_treadle_runs_as_before(under_exec, obstacle, reason):
    outcome = under_exec(PRELUDE, obstacle, "show(ort.InferenceSession('model.onnx'))")
    assert [line.split()[:2] for line in outcome.printed] == [["1.0", "2.0"]]
    [line] = outcome.lines
    assert re.match(rf"treadle: model\.onnx: 0 .*{reason}", line)


def test_errors_are_those_that_the_program_expects(under_exec):
    outcome = under_exec(
        PRELUDE,
        """
        for arguments in [("missing.onnx",), (b"no model",), ("model.onnx", None, [CPU], [])]:
            try:
                ort.InferenceSession(*arguments, enable_fallback=0)
            except Exception as error:
                print(type(error).__name__)
        """,
    )
    assert outcome.printed == ["NoSuchFile", "InvalidProtobuf", "ValueError"]
    assert not outcome.lines


@pytest.mark.parametrize("has_data_file", [False, True])
def test_an_optimised_model_loads_on_treadle_and_without_it(
    under_exec, write_model, tmp_path, has_data_file
):
    """On its own, ONNX Runtime would store this one with operators of its private NCHWc layout."""
    path = write_model("""(float[1,16,8,8] x) => (float[1,16,6,4] y)
        {a = Conv(x, w) b = Relu(a) y = MatMul(b, m)}""")
    random = np.random.default_rng(0)
    model = onnx.load(path)
    for name, shape in {"w": (16, 16, 3, 3), "m": (6, 4)}.items():
        model.graph.initializer.append(numpy_helper.from_array(random.random(shape, "f"), name))
    onnx.save(model, path)
    feed = {"x": random.random((1, 16, 8, 8), "f")}
    np.savez(tmp_path / "feed.npz", **feed)

    outcome = under_exec(
        PRELUDE,
        f"""
        options = ort.SessionOptions()
        options.optimized_model_filepath = "optimised.onnx"
        if {has_data_file}:
            for key, value in [
                ("optimized_model_external_initializers_file_name", "optimised.data"),
                ("optimized_model_external_initializers_min_size_in_bytes", "16"),
                ("save_external_prepacked_constant_initializers", "1"),
            ]:
                options.add_session_config_entry("session." + key, value)
        sessions = [ort.InferenceSession("model.onnx", options)]
        sessions.append(ort.InferenceSession("optimised.onnx"))
        np.save("results", [each.run(None, dict(np.load("feed.npz")))[0] for each in sessions])
        print(options.optimized_model_filepath, options.graph_optimization_level.name)
        """,
    )
    assert outcome.printed == ["optimised.onnx ORT_ENABLE_ALL"]
    assert [line.split(": ")[2][:12] for line in outcome.lines] == ["3 of 3 nodes"] * 2
    assert (tmp_path / "optimised.data").exists() == has_data_file
    [expected] = onnxruntime.InferenceSession(path).run(None, feed)
    [without] = onnxruntime.InferenceSession(tmp_path / "optimised.onnx").run(None, feed)
    for result in (without, *np.load(tmp_path / "results.npy")):
        np.testing.assert_allclose(result, expected, rtol=1e-5)


def test_treadle_compat_stands_in_where_the_runtime_is_missing(under_exec, other_python):
    outcome = under_exec(
        PRELUDE,
        """
        from onnxruntime.capi import _pybind_state
        from onnxruntime.capi.onnxruntime_pybind11_state import NoSuchFile

        show(ort.InferenceSession("model.onnx", providers=[CPU]))
        try:
            ort.InferenceSession("missing.onnx")
        except NoSuchFile:
            print(_pybind_state.NoSuchFile is NoSuchFile)
        """,
        python=other_python(),
        flags=["--backends", "opencl,cpu"],
    )
    assert outcome.printed == [f"1.0 2.0 OpenCLExecutionProvider {CPU}", "True"]
    assert_all_taken(outcome, 1)
    assert outcome.lines[0].endswith(" and cpu, through treadle.compat")
