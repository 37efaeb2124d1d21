"""Real programs give the same results under `treadle exec` as without it.

They download some gigabytes, so only `pytest -m slow` runs them. They are installed into
build/programs, unless TREADLE_PROGRAMS_PYTHON names a Python that has
scripts/requirements/programs.txt.
"""

import os
import re
import subprocess
import venv
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
WITH_OWN_MODELS = ["nudenet", "rapidocr"]
OTHERS = ["fastembed", "insightface", "onnx_asr", "optimum", "piper", "ultralytics"]


@pytest.fixture(scope="module")
def python():
    if named := os.environ.get("TREADLE_PROGRAMS_PYTHON"):
        return named
    venv.create(ROOT / "build/programs", with_pip=True)
    python = ROOT / "build/programs/bin/python"
    requirements = ROOT / "scripts/requirements/programs.txt"
    subprocess.run([python, "-m", "pip", "install", "--requirement", requirements], check=True)
    return python


@pytest.fixture(autouse=True)
def no_telemetry(monkeypatch, tmp_path):
    for name in ("HF_HUB_DISABLE_TELEMETRY", "ORT_DISABLE_TELEMETRY", "YOLO_OFFLINE"):
        monkeypatch.setenv(name, "1")
    monkeypatch.setenv("YOLO_AUTOINSTALL", "false")
    monkeypatch.setenv("YOLO_CONFIG_DIR", str(tmp_path))


def assert_agree(name, got, want):
    assert want.size > 0, name
    assert got.shape == want.shape, name
    if want.dtype.kind == "f":
        error = np.linalg.norm(got - want) / np.linalg.norm(want)
        print(f"{name}: relative error {error:.1e}")
        assert error <= 1e-3, name
    else:
        np.testing.assert_array_equal(got, want, name)


@pytest.mark.parametrize("program", sorted(WITH_OWN_MODELS + OTHERS))
def test_the_usual_results_come_from_treadle(tool, python, tmp_path, program):
    if program in OTHERS:
        subprocess.run([python, HERE / "program_models.py", program], cwd=tmp_path, check=True)
    command = [python, HERE / "programs.py", program]
    subprocess.run([*command, "usual.npz"], cwd=tmp_path, check=True)
    result = tool.run("exec", "--", *command, "ours.npz", timeout=1200)
    assert result.returncode == 0, result.stderr

    # Any other mention of treadle is a warning, such as that ONNX Runtime has taken a part back.
    lines = [line for line in result.stderr.splitlines() if re.search("treadle:", line, re.I)]
    print(*lines, sep="\n")
    assert lines
    for line in lines:
        counts = re.match(r"treadle: .+: (\d+) of (\d+) nodes on ", line)
        assert counts, line
        assert int(counts[1]) >= 0.95 * int(counts[2]), line
    with np.load(tmp_path / "usual.npz") as usual, np.load(tmp_path / "ours.npz") as ours:
        for name, want in usual.items():
            assert_agree(name, ours[name], want)
