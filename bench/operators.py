#!/usr/bin/env python3
"""Times ONNX's operators, each alone, on one thread beside ONNX Runtime, in milliseconds.

Left out are those that only make constants, shapes or random numbers, those of sequences, strings
and control flow, and those that ONNX Runtime lacks.
"""

import argparse
import re
import statistics
import sys
import tempfile
from functools import partial
from pathlib import Path

import onnx

import treadle
from common import onnx_runtime_session, relative_error
from operator_cases import OperatorCase, all_cases
from timing import median_milliseconds

TOLERANCE = 1e-3
ROW = "{:<28} {:>8} {:>13} {:>6}"


def compare(case: OperatorCase, path: Path, arguments: argparse.Namespace) -> float | None:
    """Returns the ratio of the times, unless an output is wrong."""
    onnx.save(case.model(), path)
    ours = partial(treadle.Session(path, backends=[arguments.backend], threads=1).run, case.feed())
    peer = partial(onnx_runtime_session(path, threads=1).run, None, case.feed())
    for actual, expected in zip(ours().values(), peer(), strict=True):
        if relative_error(actual, expected) > TOLERANCE:
            print(f"{case.name:<28} FAILED: an output differs from ONNX Runtime's")
            return None
    own, peers = median_milliseconds([ours, peer], arguments.seconds, pause=0)
    if own / peers > arguments.above:
        print(ROW.format(case.name, f"{own:.3f}", f"{peers:.3f}", f"{own / peers:.2f}"), flush=True)
    return own / peers


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("pattern", nargs="?", default="", help="a regular expression that chooses cases")
    add("--backend", default="cpu")
    add("--seconds", type=float, default=0.2, help="for each side and case (%(default)s)")
    add("--above", type=float, default=0, help="show only ratios above this")
    arguments = parser.parse_args()
    cases = [case for case in all_cases() if re.search(arguments.pattern, case.name)]
    if not cases:
        parser.error("no case has such a name")

    print(ROW.format("", "treadle", "ONNX Runtime", "ratio"))
    with tempfile.TemporaryDirectory() as folder:
        results = [compare(case, Path(folder) / "case.onnx", arguments) for case in cases]
    ratios = [ratio for ratio in results if ratio is not None]
    if len(ratios) < len(results):
        return 1
    slow = sum(ratio > 2 for ratio in ratios)
    mean = statistics.geometric_mean(ratios)
    print(
        f"{len(ratios)} cases: geometric mean {mean:.2f}, worst {max(ratios):.2f}, {slow} above 2"
    )
    return 0


if __name__ == "__main__":
    sys.exit(main())
