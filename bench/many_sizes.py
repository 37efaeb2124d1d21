#!/usr/bin/env python3
"""Runs a picture model once on each of many sizes, beside ONNX Runtime.

Shows the total times, how the memory grows, and on which runs OpenCL built kernels.
"""

import argparse
import random
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import treadle
from common import comma_list, onnx_runtime_session

TOLERANCE = 1e-3


def resident_megabytes() -> float:
    fields = Path("/proc/self/status").read_text(encoding="utf-8").split()
    return int(fields[fields.index("VmRSS:") + 1]) * 1024 / 1e6


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="with one input [1, 3, height, width]")
    parser.add_argument("--backends", type=comma_list, default=["cpu"])
    parser.add_argument("--threads", type=int, default=1, help="for both (%(default)s)")
    parser.add_argument("--sizes", type=int, default=300, help="how many (%(default)s)")
    arguments = parser.parse_args()

    sides = range(32, 641, 32)
    sizes = random.Random(0).sample([(h, w) for h in sides for w in sides], arguments.sizes)
    pixels = np.random.default_rng(0).uniform(0, 255, (1, 3, sides[-1], sides[-1]))
    peer = onnx_runtime_session(arguments.model, arguments.threads)

    with tempfile.TemporaryDirectory() as cache:
        session = treadle.Session(
            arguments.model, backends=arguments.backends, threads=arguments.threads, cache_dir=cache
        )
        ours = peers = 0.0
        entries, builds, memory = 0, [], []
        for index, (height, width) in enumerate(sizes):
            feed = {session.inputs[0].name: pixels[..., :height, :width].astype(np.float32)}
            start = time.perf_counter()
            actual = session.run(feed)
            middle = time.perf_counter()
            expected = peer.run(None, feed)
            ours, peers = ours + middle - start, peers + time.perf_counter() - middle
            for got, want in zip(actual.values(), expected, strict=True):
                if not np.abs(got - want).max() <= TOLERANCE * max(np.abs(want).max(), 1):
                    print(f"FAILED: the outputs differ at {height}x{width}")
                    return 1
            if entries != (entries := len(list(Path(cache).iterdir()))):
                builds.append(index + 1)
            memory.append(resident_megabytes())

    print(f"treadle {ours:.2f} s, ONNX Runtime {peers:.2f} s, ratio {ours / peers:.2f}")
    print("resident MB after each sixth:", *(f"{x:.0f}" for x in memory[:: -len(sizes) // 6][::-1]))
    print("runs that built kernels:", *builds)
    return 0


if __name__ == "__main__":
    sys.exit(main())
