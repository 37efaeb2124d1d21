#!/usr/bin/env python3
"""Checks treadle's outputs against its peers' on nine standard models, and times both.

The peer is a PyTorch CUDA graph where treadle computes on a GPU and PyTorch sees one, and
otherwise ONNX Runtime on the CPU. With --half, that graph comes from torch.compile. A ratio
below 1 means that treadle is the faster.
"""

import argparse
import os
import statistics
import sys
from pathlib import Path

import torch

import treadle
from common import CACHE, Array, comma_list, relative_error
from models import MODELS, Model
from runners import OnnxRuntime, Runner, Treadle, fastest_cuda_graph
from timing import median_milliseconds

TOLERANCE = 5e-4

# With --half: this, or twice the error of PyTorch's own float16 run.
HALF_TOLERANCE = 5e-3

# Two inputs must give outputs this far apart, or agreeing within the tolerance proves nothing.
LEAST_SENSITIVITY = 100 * TOLERANCE

ROW = "{:<16} {:>15} {:>11} {:>9} {:>6}  {}"


class CheckError(Exception):
    """treadle's outputs are not shown to be right."""


def check(model: Model, arguments: argparse.Namespace, ours: Runner, peers: list[Runner]) -> str:
    """Holds treadle to the first peer on two inputs. Returns its error, and the last peer's."""

    def outputs(runner: Runner) -> list[Array]:
        return [runner.bind(model.inputs(arguments.batch, seed))().copy() for seed in (1, 2)]

    expected = outputs(peers[0])
    error = max(map(relative_error, outputs(ours), expected))
    peer_error = max(map(relative_error, outputs(peers[-1]), expected)) if len(peers) > 1 else 0
    tolerance = max(HALF_TOLERANCE, 2 * peer_error) if arguments.half else TOLERANCE
    if not error <= tolerance:
        raise CheckError(f"the output differs from that of {peers[0].name} by {error:.1e}")
    if not peer_error <= (LEAST_SENSITIVITY if arguments.half else TOLERANCE):
        raise CheckError(f"the peers differ from each other by {peer_error:.1e}")
    if relative_error(expected[0], expected[1]) < LEAST_SENSITIVITY:
        raise CheckError("the output hardly depends on the input")
    return f"{error:.1e} ({peer_error:.0e})" if len(peers) > 1 else f"{error:.1e}"


def compare(model: Model, arguments: argparse.Namespace) -> float | None:
    """Prints the model's row. Returns the ratio of the times, if they were taken."""
    path = model.export(arguments.batch, arguments.cache)
    inputs = model.inputs(arguments.batch, seed=1)
    ours = Treadle(path, arguments.backends, arguments.threads, arguments.half)
    peers: list[Runner] = [OnnxRuntime(path, arguments.threads)]
    devices = ours.devices()
    if any(device.kind == "gpu" for device in devices) and torch.cuda.is_available():
        peers.append(fastest_cuda_graph(model.network(), inputs, arguments.half))

    error = check(model, arguments, ours, peers)
    setting = f"{' + '.join(device.name for device in devices)}; {peers[-1].name}"
    if arguments.check_only:
        print(ROW.format(model.name, error, "", "", "", setting), flush=True)
        return None
    runs = [ours.bind(inputs), peers[-1].bind(inputs)]
    our_time, peer_time = median_milliseconds(runs, arguments.seconds)
    ratio = our_time / peer_time
    figures = f"{our_time:.3f}", f"{peer_time:.3f}", f"{ratio:.2f}"
    print(ROW.format(model.name, error, *figures, setting), flush=True)
    return ratio


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--models", type=comma_list, default=list(MODELS), help=f"some of {','.join(MODELS)}")
    add("--backends", type=comma_list, default=[], help="such as cpu or opencl (treadle's choice)")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)), help="for both (%(default)s)")
    add("--batch", type=int, default=1, help="inputs in each run (%(default)s)")
    add("--half", action="store_true", help="fp16 and fast_math, against PyTorch in float16")
    add("--seconds", type=float, default=3, help="time for each side and model (%(default)s)")
    add("--check-only", action="store_true", help="compare the outputs, and time nothing")
    add("--cache", type=Path, default=CACHE, help="the folder for the exports (%(default)s)")
    arguments = parser.parse_args()
    if unknown := set(arguments.models) - set(MODELS):
        parser.error(f"no model is named {', '.join(unknown)}; there are {', '.join(MODELS)}")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    print(f"treadle {treadle.__version__}, batch {arguments.batch}, threads {arguments.threads}")
    print(ROW.format("model", "error (peer's)", "treadle ms", "peer ms", "ratio", "device; peer"))
    ratios = []
    failed = False
    for name in arguments.models:
        try:
            if ratio := compare(MODELS[name], arguments):
                ratios.append(ratio)
        except (CheckError, treadle.Error) as error:
            print(f"{name:<16} FAILED: {error}", flush=True)
            failed = True
    if ratios and not failed:
        mean = statistics.geometric_mean(ratios)
        print(ROW.format("geometric mean", "", "", "", f"{mean:.2f}", "").rstrip())
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
