"""The check of the include direction, on trees of two files."""

import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts" / "check_includes.py"


@pytest.fixture
def check(tmp_path):
    def run(source, included, header):
        for name, text in ((header, ""), (source, f"// A file.\n#include {included}\n")):
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        command = [sys.executable, SCRIPT, tmp_path]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    return run


@pytest.mark.parametrize(
    ("source", "included", "header"),
    [
        ("src/ir/a.cpp", '"base/b.h"', "src/base/b.h"),
        ("src/base/a.cpp", '"treadle/b.h"', "include/treadle/b.h"),
        ("src/base/a.cpp", "<vector>", "src/runtime/b.h"),
        ("src/plan/a.cpp", '"backend/b.h"', "src/backend/b.h"),
        ("src/backend/cpu/a.cpp", '"backend/b.h"', "src/backend/b.h"),
        ("src/backend/cpu/a.cpp", '"backend/cpu/kernels/b.h"', "src/backend/cpu/kernels/b.h"),
        ("src/backend/registry.cpp", '"backend/cpu/b.h"', "src/backend/cpu/b.h"),
        ("cli/commands/a.cpp", '"support/b.h"', "cli/support/b.h"),
    ],
)
def test_allowed(check, source, included, header):
    result = check(source, included, header)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


@pytest.mark.parametrize(
    ("source", "included", "header"),
    [
        ("src/base/a.cpp", '"ir/b.h"', "src/ir/b.h"),
        ("src/base/a.h", "<ir/b.h>", "src/ir/b.h"),
        ("src/ir/a.cpp", '"../eval/b.h"', "src/eval/b.h"),
        ("src/import/a.cpp", '"passes/b.h"', "src/passes/b.h"),
        ("src/backend/a.cpp", '"plan/b.h"', "src/plan/b.h"),
        ("src/backend/cpu/a.cpp", '"backend/opencl/b.h"', "src/backend/opencl/b.h"),
        ("src/backend/a.cpp", '"cpu/b.h"', "src/backend/cpu/b.h"),
        ("src/runtime/a.cpp", '"backend/cpu/b.h"', "src/backend/cpu/b.h"),
        ("src/extras/a.cpp", '"base/b.h"', "src/base/b.h"),
        ("src/runtime/a.cpp", '"../../cli/b.h"', "cli/b.h"),
        ("include/treadle/a.h", '"base/b.h"', "src/base/b.h"),
        ("cli/a.cpp", '"base/b.h"', "src/base/b.h"),
        ("python/native/a.cpp", '"../../src/ir/b.h"', "src/ir/b.h"),
    ],
)
def test_refused(check, source, included, header):
    result = check(source, included, header)
    assert result.returncode == 1
    assert result.stdout.startswith(f"{source}:2: includes {header}, but ")
