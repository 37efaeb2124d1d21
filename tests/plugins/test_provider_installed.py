"""The provider that `cmake --install` gives, under a C program."""

import os
import re
import subprocess
from pathlib import Path

import onnxruntime

ROOT = Path(__file__).resolve().parents[2]


def headers():
    """The folder in which the build has found ONNX Runtime's."""
    cache = ROOT / os.environ.get("TREADLE_BUILD_DIR", "build/test") / "CMakeCache.txt"
    return re.search(r"^ONNXRUNTIME_HEADERS:\w+=(.*)$", cache.read_text(), re.MULTILINE)[1]


def test_a_c_program_loads_it_uses_it_and_unloads_it(installed, write_model, tmp_path):
    [host] = Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.so.*")
    (tmp_path / "libonnxruntime.so.1").symlink_to(host)
    source, program = Path(__file__).with_name("provider_host.c"), tmp_path / "provider_host"
    flags = ["-Wall", "-Werror", "-isystem", headers(), host, f"-Wl,-rpath,{tmp_path}"]
    subprocess.run(["cc", source, *flags, "-o", program], check=True)

    [library] = installed.rglob("libonnxruntime_providers_treadle.so")
    model = write_model("(float[2] x) => (float[2] y) {y = Neg(x)}")
    assert subprocess.check_output([program, library, model], text=True, timeout=60) == "-1 2\n" * 2
