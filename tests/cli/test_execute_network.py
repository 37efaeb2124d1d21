"""`treadle execute-network`, with Arm NN's flags, files and printed output."""

import json
import os
import re
import subprocess

import numpy as np
import pytest

from flatbuffer_models import Model

TIME = r"Info: Inference time: \d+\.\d\d ms\n"


@pytest.fixture
def network(tool, write_model, tmp_path):
    """The flags that run a model of two inputs and two outputs."""
    ends = "(float[N, 2] a, float[2] b) => (float[N, 2] y, int32[2] z)"
    write_model(ends + " {y = Sub(a, b) z = Cast<to=6>(b)}")
    for name, text in {"a": "1 2.5 3 4", "b": "1 2", "c": "5 7"}.items():
        (tmp_path / f"{name}.txt").write_text(text)
    return ["execute-network", "-m", "model.onnx", "-c", "CpuAcc"]


def results(output):
    return [line for line in output.splitlines() if not line.startswith("Info: ")]


def test_outputs_are_printed_as_arm_nn_prints_them(tool, network):
    output = tool.output(*network, "-d", "a.txt,b.txt")
    assert re.fullmatch(r"y: 0.000000 0.500000 2.000000 2.000000 \nz: 1 2 \n" + TIME, output)


@pytest.mark.usefixtures("network")
def test_it_runs_under_arm_nns_name_with_its_usual_flags(tmp_path):
    flags = """-f onnx-binary -m model.onnx -c GpuAcc -c CpuAcc,CpuRef -y float,float -z float
        -T parser --enable-fast-math --fp16-turbo-mode --number-of-threads 1 -R --infer-output-shape
        --tuning-level 1 --tuning-path tuned --save-cached-network --cached-network-filepath kept"""
    command = ["ExecuteNetwork", *flags.split(), "-d", "c.txt,b.txt", "-o", "y"]
    output = subprocess.run(
        command, cwd=tmp_path, stdout=subprocess.PIPE, text=True, check=True
    ).stdout
    assert results(output) == ["y: 4.000000 5.000000 "]
    assert (tmp_path / "kept").stat().st_size > 0


def test_an_absent_backend_is_skipped_unless_all_are(tool, network, tmp_path, monkeypatch):
    monkeypatch.setenv("OCL_ICD_VENDORS", str(tmp_path))
    monkeypatch.setenv("OCL_ICD_FILENAMES", "")
    command = [*network[:3], "-d", "c.txt,b.txt", "-o", "z"]
    result = tool.run(*command, "-c", "EthosNAcc,GpuAcc, CpuAcc", "-B", "GpuAcc,CpuRef")
    assert (result.returncode, results(result.stdout)) == (0, ["z: 1 2 "])
    assert re.findall(r"warning: (-.) skips (\w+)", result.stderr) == [
        ("-c", "EthosNAcc"),
        ("-c", "GpuAcc"),
        ("-B", "GpuAcc"),
    ]
    assert "has (EthosNAcc, GpuAcc)" in tool.error(*command, "-c", "EthosNAcc,GpuAcc")


def test_an_empty_list_is_no_list(tool, network):
    output = tool.output(*network, "-d", "", "-i", "", "-s", "", "-w", "", "-o", "z")
    assert results(output) == ["z: 0 0 "]


@pytest.mark.parametrize(
    ("declared", "values", "written"),
    [
        ("float[2]", "0.5 -1e-7", b"y, Float32 : 0.5 -1e-07 "),
        ("int32[2]", "70000 -3", b"y, Signed32 : 70000 -3 "),
        ("uint8[2]", "200 7", b"y, QAsymmU8 : 200 7 "),
        ("uint8[2]", "1 7", b"y, QAsymmU8 : 1 7 "),
        ("uint8[4]", "200 0 32 10", b"y, QAsymmU8 : \xc8 \0   \n "),
        ("int8[2]", "-56 49", b"y, QAsymmS8 : \xc8 1 "),
    ],
)
def test_arm_nns_own_output_files_are_read(tool, identity, tmp_path, declared, values, written):
    (tmp_path / "x").write_text(values)
    (tmp_path / "y").write_bytes(written)
    output = tool.output("execute-network", "-m", identity(declared), "-d", "x", "-C", "y")
    assert float(re.search(r"square error: (\S+)", output)[1]) == pytest.approx(0, abs=1e-12)


def test_names_fix_the_order_and_missing_data_is_zeros(tool, network):
    output = tool.output(*network, "-i", "b,a", "-d", "c.txt,b.txt", "-o", "z,y")
    assert results(output) == ["z: 5 7 ", "y: -4.000000 -5.000000 "]
    assert results(tool.output(*network, "-s", "3,2:2", "-o", "y")) == ["y: " + "0.000000 " * 6]


@pytest.mark.parametrize("manner", [[], ["-n"], ["-P", 2]])
def test_iterations_take_the_sets_of_files_in_turn(manner, tool, network, tmp_path):
    flags = ["-d", "a.txt,b.txt,a.txt,c.txt", "-o", "z", "-I", 3, "-w", "first,second"]
    output = tool.output(*network, *flags, *manner)
    assert results(output) == ["z: 1 2 ", "z: 5 7 ", "z: 1 2 "]
    assert len(re.findall(TIME, output)) == 3
    assert (tmp_path / "second").read_text() == "z: 5 7 \n"


def test_outputs_are_compared_with_files_and_with_other_backends(tool, network):
    assert re.fullmatch(TIME, tool.output(*network, "-d", "a.txt,b.txt", "-w", "y,z", "-N"))
    output = tool.output(*network, "-d", "a.txt,c.txt", "-C", "y,z", "-B", "CpuRef")
    errors = [float(error) for error in re.findall(r"Root mean square error: (\S+)", output)]
    assert errors == pytest.approx([np.sqrt((4**2 + 5**2) / 2)] * 2 + [0, 0], 1e-5)


def test_quantised_tensors_are_stored_integers_unless_asked(tool, tmp_path):
    model = Model()
    x = model.main.input("uint8", [3], scale=0.5, zero_point=100)
    model.main.table.outputs = model.main.add("NEG", [x], [model.main.tensor("int8", [3], scale=2)])
    (tmp_path / "model").write_bytes(model.content())
    (tmp_path / "whole").write_text("104 92 255")
    (tmp_path / "real").write_text("2.1 -4 1000")
    network = ["execute-network", "-m", "model"]
    assert results(tool.output(*network, "-d", "whole")) == ["t1: -1 2 -39 "]
    assert results(tool.output(*network, "-d", "real", "-q", "-l")) == [
        "t1: -2.000000 4.000000 -78.000000 "
    ]
    assert re.search("real: number 1 is 2.1.* -q", tool.error(*network, "-d", "real"))


@pytest.mark.parametrize(
    "content",
    [
        b"1.5\r\n-20\r\n\r\n",
        b"\xef\xbb\xbf1.5\t-20",
        "1.5\n-20\n".encode("utf-16"),
        b"[[+1.5e+00, -2.0E1]]",
        b"1.5:-20,",
        b"# shape 1, 2\n# made by hand\n1.5 -20\n",
        b'"1.5";"-20"',
        b"a: 1.500000 -20.000000 \n",
    ],
)
def test_text_as_people_save_it(content, tool, network, tmp_path):
    (tmp_path / "mes données.TXT").write_bytes(content)
    output = tool.output(*network, "-d", "mes données.TXT,b.txt", "-o", "y")
    assert results(output) == ["y: 0.500000 -22.000000 "]


def test_a_file_of_one_digit(tool, identity, tmp_path):
    (tmp_path / "x").write_text("7")
    output = tool.output("execute-network", "-m", identity("int32[1]"), "-d", "x")
    assert results(output) == ["y: 7 "]


def test_an_input_may_be_a_numpy_file(tool, network, tmp_path):
    np.save(tmp_path / "a.npy", [[3.0, 4.0]])
    assert results(tool.output(*network, "-d", "a.npy,b.txt", "-o", "y")) == [
        "y: 2.000000 2.000000 "
    ]
    message = tool.error(*network, "-d", "a.npy,b.txt", "-s", "3,2:2")
    assert "a.npy: it has the shape [1, 2], but [3, 2] is needed" in message


def test_large_integers_are_printed_exactly(tool, write_model):
    ends = f"(int64[1] x) => (int64[1] y) <int64[1] large = {{{2**62 + 1}}}>"
    output = tool.output("execute-network", "-m", write_model(ends + " {y = Add(x, large)}"))
    assert results(output) == [f"y: {2**62 + 1} "]


@pytest.mark.parametrize(
    ("files", "content", "message"),
    [
        ("a.txt,bad", "1\n2x\n", "bad: line 2: '2x' is not a number"),
        ("a.txt,bad", "1 +-2", r"'\+-2' is not a number"),
        ("a.txt,bad", "\xff\xfe\0\0\0\0x\xfex\0\0\0", "bad: it is not a text file"),
        ("a.txt,bad", "1 (2)", r"'\(2\)' is not a number"),
        ("a.txt,bad", "1 2 3", "bad: it has 3 numbers, but 2 are needed$"),
        ("a.txt,bad", "1\n2,5", "3 numbers, but 2 .* line 2 is a decimal comma"),
        ("bad,b.txt", "1,5\n2,5", "two ways.* line 1 is a decimal comma"),
        ("bad,b.txt", "1 2 3", "3 numbers do not settle the shape of input 'a'"),
        ("bad", "1 2", "-d gives 1 files, but the model has 2 inputs"),
    ],
)
def test_text_that_is_wrong_or_in_doubt_is_refused(
    files, content, message, tool, network, tmp_path
):
    (tmp_path / "bad").write_text(content, encoding="latin-1")
    assert re.search(message, tool.error(*network, "-d", files))


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (["-a"], 2, "--enable-external-profiling does not apply.* use -e"),
        (["--MLGOTuningFilePath", "file"], 2, "--MLGOTuningFilePath .* use --tuning-level"),
        (["-b", "folder"], 2, "--dynamic-backends-path"),
        (["-T", "tflite"], 2, "--tflite-executor"),
        (["-c", "GpuAcc", "--tuning-level", 7], 1, "TuningLevel"),
        (["-s", "1x2:2"], 2, "not '1x2'"),
        (["-o", "w"], 1, "no output 'w'; it has 'y', 'z'"),
        (["-w", "y"], 1, "-w gives 1 files, but there are 2 outputs"),
    ],
)
def test_flags_that_cannot_apply_are_refused_by_name(flags, status, message, tool, network):
    assert re.search(message, tool.error(*network, *flags, status=status))


def test_a_run_over_the_threshold_fails(tool, network):
    assert tool.run(*network, "-r", 1e5).returncode == 0
    result = tool.run(*network, "-r", 1e-6)
    assert (result.returncode, "over the threshold" in result.stderr) == (1, True)


def test_profile_graph_and_intermediate_layers(tool, network, tmp_path):
    flags = [*network, "-d", "c.txt,b.txt", "-N"]
    profile = json.loads("".join(results(tool.output(*flags, "-e", "-v"))))
    assert {kernel["node"] for kernel in profile["kernels"]} == {"y", "z"}
    assert (tmp_path / "model.dot").read_text().startswith("digraph")

    layers = [json.loads(line) for line in results(tool.output(*flags, "-p"))]
    assert layers[0] == {"layerName": "y", "shape": [1, 2], "min": 4, "max": 5, "data": [4, 5]}
    assert tool.run(*flags, "-F", env={**os.environ, "TMPDIR": str(tmp_path)}).returncode == 0
    assert np.load(tmp_path / "ArmNNIntermediateLayerOutputs" / "0000_y.npy").tolist() == [[4, 5]]


def test_an_array_of_large_integers_is_read_exactly(tool, identity, save):
    values = [2**63 - 1, -(2**53) - 1]
    flags = ["-m", identity("int64[1,2]"), "-c", "CpuAcc", "-d", save(np.int64(values))]
    assert results(tool.output("execute-network", *flags)) == [f"y: {values[0]} {values[1]} "]
