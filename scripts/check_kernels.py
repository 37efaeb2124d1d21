"""Compiles generated OpenCL kernels with Intel's and AMD's compilers, and judges their code.

FOLDER holds the programs that tests/driver/posing_layer.cpp has written while posing as that GPU.
No kernel may spill or keep an array in memory. A matrix kernel also needs two waves on AMD's GPUs,
and the instructions that its arithmetic is meant for. Their share of its inner loop is reported.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

# For each pose, the compiler's name for that GPU.
INTEL = {"xe": "adl-n", "gen9": "skl"}
AMD = {"vega": "gfx90c", "rdna": "gfx1103"}
OPTIONS = ["-w", "-cl-fp32-correctly-rounded-divide-sqrt", "-DDIVIDES_EXACTLY"]
KERNEL_START = "#define KERNEL_NAME "
MIN_WAVES = 2
GOOD_SHARE = 0.7
BATCH_SIZE = 12  # A compiler takes as long to start as to compile a kernel.

# The multiply-adds of each arithmetic, in Intel's assembly and in AMD's.
MULTIPLY_ADDS = {
    "float": r"mad \(.*:f\b|v_(dual_)?(fma|fmac|mac)_f32",
    "half": r"mad \(.*:hf\b|v_pk_fmac?_f16",
    "dot": r"dp4a|v_dot4",
    "integer": r"(mad|mul) \(.*:u?[dw]\b|v_mad_[iu]",
}


@dataclass(frozen=True)
class Kernel:
    name: str
    common: str  # What its program starts with.
    text: str

    def macro(self, name: str) -> str:
        found = re.search(rf"#define {name} (.*)", self.text)
        return found[1] if found else ""

    @property
    def arithmetic(self) -> str | None:
        """That of a matrix kernel."""
        if not self.name.startswith("gemm"):
            return None
        if self.macro("IS_INTEGER") == "1":
            return {"uint": "dot", "float": "float"}.get(self.macro("Operand"), "integer")
        return "half" if self.macro("Operand") == "half" else "float"

    def describe(self) -> str:
        if not self.arithmetic:
            return self.name
        tile, item = (
            "x".join(self.macro(f"{part}_{axis}") for axis in ("ROWS", "COLUMNS"))
            for part in ("TILE", "ITEM")
        )
        steps = f"staged {self.macro('STAGED_K')}, local split {self.macro('LOCAL_SPLIT_K')}"
        if self.macro("SUBGROUP_SIZE"):
            steps += ", subgroups"
        return f"{self.name}: {self.arithmetic} {tile} of {item}, {steps}"


@dataclass(frozen=True)
class Code:
    assembly: str
    memory_bytes: int  # Spilt, or for arrays.
    waves: int | None = None


def kernels_in(folder: Path) -> list[Kernel]:
    found = {}
    for path in sorted(folder.glob("*.cl")):
        common, *parts = path.read_text().split(KERNEL_START)
        for part in parts:
            name = part.split(maxsplit=1)[0]
            found[name] = Kernel(name, common, KERNEL_START + part)
    return [found[name] for name in sorted(found)]


def number_after(label: str, text: str) -> int:
    found = re.search(rf"{label}\D*(\d+)", text)
    return int(found[1]) if found else 0


def compile_for_intel(source: Path, device: str) -> dict[str, Code]:
    """ocloc may compile a kernel several times. It keeps the last."""
    folder = source.parent
    dumps = {"IGC_ShaderDumpEnable": "1", "IGC_DumpToCustomDir": str(folder)}
    command = ["ocloc", "compile", "-q", "-file", source.name, "-device", device]
    command += ["-options", " ".join(OPTIONS)]
    subprocess.run(command, cwd=folder, env=os.environ | dumps, check=True)
    codes = {}
    for path in sorted(folder.glob("*.asm"), key=lambda path: path.stat().st_mtime_ns):
        text = path.read_text()
        memory = number_after("spill size", text) + number_after("private memory size", text)
        codes[text.split(maxsplit=2)[1]] = Code(text, memory)
    return codes


def compile_for_amd(source: Path, device: str) -> dict[str, Code]:
    command = ["clang-22", "-x", "cl", "-target", "amdgcn-amd-amdhsa", f"-mcpu={device}", "-O3"]
    command += [f"--rocm-device-lib-path={os.environ['ROCM_DEVICE_LIBS']}", *OPTIONS]
    result = subprocess.run([*command, "-S", "-o", "-", source], stdout=subprocess.PIPE, check=True)
    return {
        text.split(maxsplit=1)[0]: Code(
            text, number_after("; ScratchSize", text), number_after("; Occupancy", text)
        )
        for text in result.stdout.decode().split("-- Begin function ")[1:]
    }


def loops_of(assembly: str) -> Iterator[list[str]]:
    """The instructions from each label to a later jump back to it."""
    instructions: list[str] = []
    labels = {}
    for line in assembly.splitlines():
        code = re.split(r"//|; ", line)[0].strip()
        if code.endswith(":"):
            labels[code[:-1]] = len(instructions)
        elif code and not code.startswith((".", ";")):
            instructions += code.split(" :: ")  # RDNA issues pairs.
            for word in code.split()[1:]:
                if word in labels:
                    yield instructions[labels[word] :]


def multiplying_share(kernel: Kernel, code: Code) -> float | None:
    """In the loop with the most multiply-adds, or None if the compiler has left no such loop."""
    pattern = re.compile(MULTIPLY_ADDS[kernel.arithmetic or ""])
    loops = [
        (sum(bool(pattern.search(line)) for line in loop), -len(loop))
        for loop in loops_of(code.assembly)
    ]
    count, length = max(loops, default=(0, 0))
    return count / -length if count > 0 else None


def faults_of(kernel: Kernel, code: Code) -> Iterator[str]:
    if code.memory_bytes > 0:
        yield f"has {code.memory_bytes} bytes in memory"
    if kernel.arithmetic and code.waves is not None and code.waves < MIN_WAVES:
        yield f"has {code.waves} wave"
    if kernel.arithmetic in ("half", "dot") and not re.search(
        MULTIPLY_ADDS[kernel.arithmetic], code.assembly
    ):
        yield "lacks the instructions of its arithmetic"


def compile_together(kernels: Sequence[Kernel], pose: str) -> list[Code]:
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "kernels.cl")
        source.write_text(kernels[0].common + "".join(kernel.text for kernel in kernels))
        if pose in INTEL:
            codes = compile_for_intel(source, INTEL[pose])
        else:
            codes = compile_for_amd(source, AMD[pose])
    return [codes[kernel.name] for kernel in kernels]


def compile_all(kernels: Sequence[Kernel], pose: str) -> Iterator[Code]:
    batches = [kernels[at : at + BATCH_SIZE] for at in range(0, len(kernels), BATCH_SIZE)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for codes in pool.map(lambda batch: compile_together(batch, pose), batches):
            yield from codes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pose", choices=[*INTEL, *AMD])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--verbose", action="store_true", help="list each matrix kernel")
    arguments = parser.parse_args()
    kernels = kernels_in(arguments.folder)
    codes = compile_all(kernels, arguments.pose)

    faults = 0
    shares: dict[str, list[float]] = {}
    for kernel, code in zip(kernels, codes, strict=True):
        for fault in faults_of(kernel, code):
            print(f"FAILED {kernel.describe()} {fault}")
            faults += 1
        if kernel.arithmetic and (share := multiplying_share(kernel, code)):
            shares.setdefault(kernel.arithmetic, []).append(share)
            if arguments.verbose:
                print(f"{kernel.describe()}: {share:.0%}, {code.waves or '-'} waves")
    print(f"{arguments.pose}: {faults} faults in {len(kernels)} kernels")
    for arithmetic, found in sorted(shares.items()):
        spread = (
            f"{min(found):.0%} to {max(found):.0%}, median {sorted(found)[len(found) // 2]:.0%}"
        )
        enough = f"{sum(share >= GOOD_SHARE for share in found)} reach {GOOD_SHARE:.0%}"
        print(f"  multiply-adds in {len(found)} inner loops of {arithmetic}: {spread}; {enough}")
    return 1 if faults or not kernels else 0


if __name__ == "__main__":
    sys.exit(main())
