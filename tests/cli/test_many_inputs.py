"""`treadle run` over many files, and the progress bar."""

import contextlib
import json
import os
import pty
import subprocess

import numpy as np
import pytest
from numpy.testing import assert_array_equal


@pytest.fixture
def folder(save, tmp_path):
    (tmp_path / "in/sub").mkdir(parents=True)
    (tmp_path / "in/.cache").mkdir()
    for name in ("in/.DS_Store", "in/.cache/junk"):
        (tmp_path / name).write_text("junk")
    arrays = {'in/a "é".npy': [1, 2], "in/b.npy": [4, 3], "in/sub/c.npy": [5, 6]}
    for name, values in arrays.items():
        save(np.float32(values), name)
    return arrays


@pytest.fixture
def lines(tool):
    return lambda *arguments: list(map(json.loads, tool.output("run", *arguments).splitlines()))


@pytest.mark.parametrize("words", ["--input in", "--input x=in", "in", "--input FILES", "FILES"])
def test_each_file_gets_a_line(lines, identity, folder, words):
    arguments = [each for word in words.split() for each in (folder if word == "FILES" else [word])]
    expected = [{"input": name, "outputs": {"y": values}} for name, values in folder.items()]
    assert lines(identity("float[2]"), *arguments) == expected


def test_one_file_gets_a_line_on_request(lines, identity, folder):
    assert lines(identity("float[2]"), "in/b.npy", "--json") == [
        {"input": "in/b.npy", "outputs": {"y": [4, 3]}}
    ]


@pytest.mark.parametrize("inputs", [("a=in", "in/b.npy"), ("in", "b=in/b.npy")])
def test_the_other_inputs_are_the_same_for_each(lines, write_model, folder, inputs):
    model = write_model("(float[2] a, float[2] b) => (float[2] y) {y = Sub(a, b)}")
    assert [line["outputs"]["y"] for line in lines(model, *inputs)] == [[-3, -1], [0, 0], [1, 3]]


def test_best_classes(lines, identity, folder, tmp_path):
    (tmp_path / "labels.txt").write_text("dog\ncat\n")
    found = lines(identity("float[2]"), "in", "--top", 1, "--labels", "labels.txt")
    assert found[0]["top"] == [{"row": 0, "index": 1, "score": 2, "label": "cat"}]
    assert [line["top"][0]["label"] for line in found] == ["cat", "dog", "cat"]


@pytest.mark.parametrize(
    ("declared", "array"),
    [
        ("float[2,1,2]", np.float32([[[0.1, 1e-40]], [[3e38, -1 / 3]]])),
        ("double[1]", np.float64([np.float32(0.1)])),
        ("int64[2]", np.int64([2**63 - 1, -(2**53) - 1])),
        ("bool[2]", np.array([True, False])),
        ("float", np.float32(2)),
        ("float[2,0]", np.zeros((2, 0), np.float32)),
    ],
)
def test_values_read_back_exactly(lines, identity, save, declared, array):
    [line] = lines(identity(declared), save(array), "--json")
    assert_array_equal(np.array(line["outputs"]["y"], array.dtype), array, strict=True)


def test_what_json_cannot_hold_is_null(lines, identity, save):
    [line] = lines(identity("float[2]"), save(np.float32([np.nan, np.inf])), "--json")
    assert line["outputs"]["y"] == [None, None]


def test_no_result_depends_on_the_files_before_it(lines, write_model, folder):
    model = write_model("(float[2] x) => (float[2] y) {y = RandomUniformLike<seed = 1.0>(x)}")
    first, *others = (line["outputs"] for line in lines(model, "in"))
    assert others == [first, first]


def test_a_bad_file_is_reported_and_the_others_still_run(tool, identity, folder, save, tmp_path):
    (tmp_path / "in/0.txt").write_text("notes")
    save(np.float32([1]), "in/1.npy")
    result = tool.run("run", identity("float[2]"), "in")
    text, short, *good = map(json.loads, result.stdout.splitlines())
    assert (text["input"], short["input"]) == ("in/0.txt", "in/1.npy")
    assert "not a .npy" in text["error"]
    assert "[2]" in short["error"]
    assert [line["outputs"]["y"] for line in good] == list(folder.values())
    assert (result.returncode, "2 of 5 inputs failed" in result.stderr) == (1, True)


def test_a_file_without_classes_does_not_stop_the_others(tool, identity, folder, save):
    save(np.float32([]), "in/0.npy")
    result = tool.run("run", identity("float[N]"), "in", "--top", 1)
    empty, *good = map(json.loads, result.stdout.splitlines())
    assert "has no best classes" in empty["error"]
    assert [line["top"][0]["index"] for line in good] == [1, 0, 1]
    assert (result.returncode, "1 of 4 inputs failed" in result.stderr) == (1, True)


def test_what_cannot_be_a_series_is_refused(tool, write_model, folder, tmp_path):
    model = write_model("(float[2] a, float[2] b) => (float[2] y) {y = Sub(a, b)}")
    (tmp_path / "empty").mkdir()
    assert "has no files" in tool.error("run", model, "empty")
    assert "only one input can take a folder" in tool.error("run", model, "a=in", "b=in")
    assert "--output" in tool.error("run", model, "in", "--output", "o.npz", status=2)


def on_terminal(*arguments):
    """What the tool writes to a terminal that is its standard error, and to its standard output."""
    screen, terminal = pty.openpty()
    with subprocess.Popen(["treadle", *arguments], stdout=subprocess.PIPE, stderr=terminal) as tool:
        os.close(terminal)
        output, shown = tool.stdout.read(), b""
        with os.fdopen(screen, "rb", 0) as file, contextlib.suppress(OSError):
            while more := file.read(4096):
                shown += more
    return shown, output


def test_long_work_shows_a_bar_on_a_terminal_and_removes_it(identity):
    shown, output = on_terminal("bench", identity("float[2]"), "--json")
    assert b"timing [#" in shown
    assert shown.endswith(b"\r\x1b[K")
    assert json.loads(output)["runs"] > 0


def test_short_work_shows_none(identity):
    assert on_terminal("bench", identity("float[2]"), "--runs", "1")[0] == b""
