"""Backends from outside, built against the installed headers."""

import shutil
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def build_backend(installed, tmp_path_factory):
    def build(source, *flags):
        library = tmp_path_factory.mktemp("backend") / "libbackend.so"
        command = ["cc", "-std=c99", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", *flags]
        headers = installed / "include"
        subprocess.run([*command, "-I", headers, HERE / source, "-o", library], check=True)
        return library

    return build


@pytest.fixture(scope="session")
def onednn(installed, tmp_path_factory):
    """The example, as a CMake project outside the checkout."""
    project = tmp_path_factory.mktemp("project") / "onednn"
    shutil.copytree(HERE.parents[1] / "examples" / "onednn", project)
    build = project / "build"
    prefix = f"-DCMAKE_PREFIX_PATH={installed}"
    subprocess.run(["cmake", "-S", project, "-B", build, "-GNinja", prefix], check=True)
    subprocess.run(["cmake", "--build", build], check=True)
    return build / "libtreadle_onednn.so"
