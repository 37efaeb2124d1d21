"""What `cmake --install` gives. tests/examples builds a CMake project against it."""

import os
import re
import shlex
import subprocess

import pytest


@pytest.fixture(scope="module")
def library(installed):
    [path] = installed.rglob("libtreadle.so")
    return path


def test_the_stripped_library_is_under_6_mb(library):
    assert library.stat().st_size < 6e6


def test_the_library_needs_only_the_cpp_runtime(library):
    dynamic = subprocess.check_output(["readelf", "--dynamic", library], text=True)
    needed = set(re.findall(r"NEEDED.*\[(lib[^.]+)", dynamic))
    assert {"libc"} <= needed <= {"libc", "libm", "libgcc_s", "libstdc++"}
    assert "[libtreadle.so.0]" in dynamic


def test_the_exported_names_are_those_of_the_headers(library, installed):
    listing = ["nm", "--dynamic", "--defined-only", "--demangle", "--just-symbols", library]
    symbols = subprocess.check_output(listing, text=True).splitlines()
    names = {re.sub(r"^(typeinfo|typeinfo name|vtable) for |[(\[].*", "", s) for s in symbols}
    headers = "".join(path.read_text() for path in installed.glob("include/treadle/*.h"))
    public = "".join(line for line in headers.splitlines(True) if "TREADLE_HIDDEN" not in line)
    words = set(re.findall(r"\w+", public))
    assert [name for name in names if not name.startswith("treadle")] == []
    assert [name for name in names if not set(re.findall(r"\w+", name)) <= words] == []

    c_functions = set(re.findall(r"TREADLE_API[^;(]*\b(treadle_\w+)\(", headers))
    builder = (installed / "include/treadle/builder.h").read_text()
    layers = {f"treadle::Builder::{name}" for name in re.findall(r"\n  Operands? (\w+)\(", builder)}
    assert min(len(c_functions), len(layers)) > 30  # Else a pattern above has stopped matching.
    assert c_functions | layers | {"treadle::Error", "treadle::Operand::shape"} <= names


def test_the_tool_runs_under_both_names(installed, write_model):
    model = write_model("(float[2] x) => (float[2] y) {y = Exp(x)}")
    assert "Exp" in subprocess.check_output([installed / "bin/treadle", "info", model], text=True)
    printed = subprocess.check_output([installed / "bin/ExecuteNetwork", "-m", model], text=True)
    assert printed.startswith("y: 1.000000 1.000000 \n")


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("treadle ", "exec run bench plan verify info devices execute-network"),
        ("treadle be", "bench"),
        ("treadle run m --fa", "--fast-math"),
        ("treadle plan m --d", "--deadline --dot"),
        ("treadle bench m --tuning ", "none quick full"),
        ("treadle run ", ""),
        ("ExecuteNetwork --enable", "--enable-fast-math"),
        ("ExecuteNetwork -c G", "GpuAcc"),
    ],
)
def test_completion(installed, line, offered):
    words = line.split(" ")
    completion = installed / "share/bash-completion/completions" / words[0]
    script = f"""source {shlex.quote(str(completion))}
        COMP_WORDS=({shlex.join(words)}) COMP_CWORD={len(words) - 1}
        _treadle; echo "${{COMPREPLY[*]}}" """
    path = {**os.environ, "PATH": f"{installed / 'bin'}:{os.environ['PATH']}"}
    assert subprocess.check_output(["bash", "-c", script], env=path, text=True) == f"{offered}\n"
