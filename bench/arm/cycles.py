#!/usr/bin/env python3
"""Models the inner loops of the matrix kernels for Arm with llvm-mca, which knows no caches.

It needs Debian's g++-aarch64-linux-gnu and llvm-22.
"""

import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
# llvm-mca has no model of the A76. The N1 is the same core.
CORES = {"A53": "cortex-a53", "A55": "cortex-a55", "A76": "neoverse-n1"}
CORES |= {"A510": "cortex-a510", "N2": "neoverse-n2"}
ITERATIONS = 200


class Tile(NamedTuple):
    """A function whose inner loop has an instruction that the cores before `first_core` lack."""

    name: str
    function: str
    instruction: str
    first_core: str


def tiles() -> Iterator[Tile]:
    for instruction, arithmetic, first_core in [
        ("fmla", "FloatArithmetic", "A53"),
        ("sdot", "IntegerArithmetic<DotOfBytes>", "A55"),
        ("smmla", "IntegerArithmetic<DotOfSquares>", "A510"),
    ]:
        for vectors in (4, 3, 2):
            rows = f"max_tile_rows<{arithmetic}>({vectors})"
            function = f"multiply_tile<{arithmetic}, {rows}, {vectors}>"
            yield Tile(f"{instruction}, {4 * vectors} columns", function, instruction, first_core)
    yield Tile("fmla of halves", "multiply_half_tile<4>", "fmla", "A55")


def assembly_of(function: str) -> str:
    source = f"""
        #include "backend/cpu/microkernels/float_gemm.h"
        #include "backend/cpu/microkernels/integers/integer_gemm.h"
        #include "backend/cpu/microkernels/neon/half_gemm.h"
        using namespace treadle::cpu::HWY_NAMESPACE;
        auto tile = &{function};
    """
    folders = [f"-I{ROOT / folder}" for folder in ("src", "include", "common")]
    command = ["aarch64-linux-gnu-g++", "-std=c++20", "-O2", *folders, "-xc++", "-S", "-o-", "-"]
    return subprocess.run(
        command, input=source, text=True, stdout=subprocess.PIPE, check=True
    ).stdout


def inner_loop(assembly: str, instruction: str) -> list[str]:
    """Of the loops that hold no other label, the one with the most multiply-adds."""
    loops = re.findall(r"^(\.L\d+):\n((?:(?!\.L\d+:).*\n)*?\tb\w+\t\1\n)", assembly, re.MULTILINE)
    body = max((text for _, text in loops), key=lambda text: text.count(instruction))
    return [line for line in body.splitlines() if re.match(r"\t[a-z]", line)]


def cycles_of(loop: list[str], core: str) -> float:
    with tempfile.NamedTemporaryFile("w", suffix=".s") as file:
        print(*loop, sep="\n", file=file, flush=True)
        command = ["llvm-mca-22", "-mtriple=aarch64", f"-mcpu={core}", f"-iterations={ITERATIONS}"]
        report = subprocess.check_output([*command, file.name], text=True)
    return int(re.findall(r"Total Cycles: +(\d+)", report)[0]) / ITERATIONS


def main() -> int:
    print("cycles for each vector multiply-add")
    print(f"{'':20}", *(f"{core:>5}" for core in CORES))
    uses_stack = False
    for name, function, instruction, first_core in tiles():
        loop = inner_loop(assembly_of(function), instruction)
        count = sum(instruction in line for line in loop)
        lacking = list(CORES).index(first_core)
        figures = [cycles_of(loop, model) / count for model in list(CORES.values())[lacking:]]
        print(f"{name:20}", *["    -"] * lacking, *(f"{figure:5.2f}" for figure in figures))
        uses_stack |= any("sp" in re.split(r"\W+", line) for line in loop)
    if uses_stack:
        print("FAILED: a loop uses the stack")
    return 1 if uses_stack else 0


if __name__ == "__main__":
    sys.exit(main())
