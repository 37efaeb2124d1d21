"""Fixtures for all of the Python tests."""

import os
import subprocess
import sys
from pathlib import Path

import onnx
import pytest
from onnx import parser

ROOT = Path(__file__).resolve().parents[1]

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ.pop("TREADLE_OPTIONS", None)


@pytest.fixture(scope="session")
def shared():
    """The folder of real models and inputs beside the checkout. Without it, a test is skipped."""
    folder = ROOT.parent / "shared"
    if not (folder / "models").is_dir():
        pytest.skip("needs the real models and inputs in ../shared")
    return folder


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The folder of the demo's files: resnet18.onnx, labels.txt and cat.png."""
    folder = tmp_path_factory.mktemp("demo")
    subprocess.run([sys.executable, ROOT / "scripts" / "demo_files.py", folder], check=True)
    return folder


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """Where `cmake --install` has put build/test, or the build that TREADLE_BUILD_DIR names."""
    prefix = tmp_path_factory.mktemp("prefix")
    build = ROOT / os.environ.get("TREADLE_BUILD_DIR", "build/test")
    subprocess.run(["cmake", "--install", build, "--prefix", prefix, "--strip"], check=True)
    return prefix


@pytest.fixture
def write_model(tmp_path):
    """Saves a graph in ONNX's text form, such as "(float[2] x) => (float[2] y) {y = Neg(x)}"."""

    def write(graph):
        path = tmp_path / "model.onnx"
        onnx.save(parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> g {graph}'), path)
        return path

    return write


class Tool:
    """Runs the `treadle` on PATH in a folder, and holds it to its rules for status and streams."""

    def __init__(self, folder):
        self._folder = folder

    def run(self, *arguments, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 300, **options}
        command = ["treadle", *map(str, arguments)]
        return subprocess.run(command, cwd=self._folder, encoding="utf-8", check=False, **options)

    def output(self, *arguments):
        """What a command that must succeed prints."""
        result = self.run(*arguments)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def error(self, *arguments, status=1):
        """The one line that a command that must fail prints."""
        result = self.run(*arguments)
        assert (result.returncode, result.stdout) == (status, ""), result.stderr
        [line] = result.stderr.splitlines()
        assert line.startswith("treadle: ")
        return line


@pytest.fixture
def tool(tmp_path):
    return Tool(tmp_path)


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Keeps the tests out of the user's kernel cache."""
    with pytest.MonkeyPatch.context() as patch:
        home = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
        for name, folder in {"HF_HOME": "huggingface", "POCL_CACHE_DIR": "pocl/kcache"}.items():
            patch.setenv(name, os.environ.get(name, str(home / folder)))
        # Else PoCL compiles each kernel twice: once to launch it, and once to give its binary.
        patch.setenv("POCL_WORK_GROUP_SPECIALIZATION", "0")
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield
