"""`treadle bench`: its figures, and the inputs that it makes up."""

import json

import numpy as np
import pytest

import treadle


@pytest.fixture
def model(write_model):
    return write_model("(float[M,64] a, float[64,N] b) => (float[M,N] y) {y = MatMul(a, b)}")


@pytest.fixture
def bench(tool):
    return lambda *arguments: json.loads(tool.output("bench", *arguments, "--runs", 3, "--json"))


def test_json_has_the_figures_and_the_device(bench, model):
    report = bench(model, "--backends", "cpu")
    assert report["devices"] == [device.name for device in treadle.devices() if device.id == "cpu"]
    assert report["runs"] == 3
    assert 0 < report["median_ms"] <= report["p90_ms"]
    assert report["load_ms"] > 0
    assert 1 < report["peak_memory_mb"] < 1000
    assert "kernels" not in report


@pytest.mark.parametrize(
    ("flags", "rows", "columns"),
    [
        ([], 1, 1),
        (["--shape", "b=64,7"], 1, 7),
        (["--shape", "64,7", "--shape", "a=5,64"], 5, 7),
        (["--input", "x.npy", "--shape", "64,2"], 9, 2),
    ],
)
def test_the_profile_counts_the_work_of_the_shapes(bench, model, save, flags, rows, columns):
    save(np.ones((9, 64), np.float32))
    kernels = bench(model, *flags, "--profile", "--backends", "reference")["kernels"]
    [kernel] = kernels
    elements = rows * 64 + 64 * columns + rows * columns
    assert kernel["gflop_per_s"] * kernel["median_ms"] * 1e6 == pytest.approx(128 * rows * columns)
    assert kernel["gb_per_s"] * kernel["median_ms"] * 1e6 == pytest.approx(4 * elements)


def test_the_text_has_a_profile_and_a_summary(tool, model):
    profile, summary = tool.output("bench", model, "--profile").split("\n\n")
    header, *_, total = map(str.split, profile.splitlines())
    assert header == ["ms", "share", "GFLOP/s", "GB/s", "backend", "method", "node"]
    assert (total[1], total[-1]) == ("100.0%", "total")
    assert [line.split()[0] for line in summary.splitlines()[:2]] == ["device", "median"]


def test_random_integers_are_valid_in_a_table_of_two(bench, write_model):
    model = write_model("""(int64[1000] ids) => (float[1000] y) <float[2] table = {1, 2}>
                           {y = Gather(table, ids)}""")
    assert bench(model, "--backends", "reference")["runs"] == 3


@pytest.mark.parametrize(
    ("shape", "status", "message"),
    [
        ("a=1x64", 2, "--shape needs sizes like 1,3,224,224, not '1x64'"),
        ("a=-1,64", 2, "--shape needs sizes"),
        ("c=1,64", 1, "the model has no input 'c'; it has 'a', 'b'"),
        ("a=1,65", 1, "[1, 65]"),
        ("a=99999999999,99999999999", 1, "large"),
    ],
)
def test_a_wrong_shape_is_refused(tool, model, shape, status, message):
    assert message in tool.error("bench", model, "--shape", shape, status=status)
