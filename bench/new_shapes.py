#!/usr/bin/env python3
"""Runs models on a new shape in every call, beside ONNX Runtime's CPU provider.

The first call is left out. Times are the mean milliseconds of a call. "new" is the median of a
call's time over that of the next call, which has the same shape. That pass has no peer, and each
call's input is made just before it, so both find the processor's caches alike. "new, same data"
gives the second call the very same arrays, which are then in those caches. Peak memory is measured
in fresh processes, in MiB.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from common import (
    CACHE,
    TRAINED_MODELS,
    Array,
    Feed,
    comma_list,
    in_fresh_process,
    onnx_runtime_session,
    peak_mebibytes,
    relative_error,
    summarise,
)
from cpu_cases import Folders
from shape_workloads import WORKLOADS, Workload

Call = Callable[[Feed], Sequence[Array]]
Loader = Callable[[Path, argparse.Namespace], Call]

ROW = "{:<15} {:>8} {:>13} {:>6} {:>6} {:>15} {:>7} {:>7} {:>7}"


def load_treadle(path: Path, arguments: argparse.Namespace) -> Call:
    import treadle

    session = treadle.Session(path, backends=arguments.backends, threads=arguments.threads)
    return lambda feed: list(session.run(feed).values())


def load_peer(path: Path, arguments: argparse.Namespace) -> Call:
    session = onnx_runtime_session(path, arguments.threads)
    return lambda feed: session.run(None, feed)


def timed(call: Call, feed: Feed) -> tuple[float, Sequence[Array]]:
    start = time.perf_counter()
    outputs = call(feed)
    return 1000 * (time.perf_counter() - start), outputs


def peak_of(load: Loader, workload: Workload, arguments: argparse.Namespace) -> float:
    call = load(workload.path, arguments)
    for feed in workload.feeds(arguments.shapes + 1):
        call(feed)
    return peak_mebibytes()


def slowdowns(workload: Workload, arguments: argparse.Namespace) -> list[float]:
    """Over a call with a fresh input, and over one with the same arrays."""
    call = load_treadle(workload.path, arguments)
    count = arguments.shapes + 1
    again = workload.feeds(count)
    samples = []
    for feed in workload.feeds(count):
        new = timed(call, feed)[0]
        same_data = timed(call, feed)[0]
        samples.append((new / timed(call, next(again))[0], new / same_data))
    return [statistics.median(ratios) for ratios in zip(*samples[1:], strict=True)]


def compare(name: str, workload: Workload, arguments: argparse.Namespace) -> float | None:
    """Prints the model's row. Returns the ratio of the times, unless an output is wrong."""
    ours, peer = load_treadle(workload.path, arguments), load_peer(workload.path, arguments)
    samples = []
    worst = 0.0
    for feed in workload.feeds(arguments.shapes + 1):
        peers_time, expected = timed(peer, feed)
        time_new, actual = timed(ours, feed)
        samples.append((time_new, peers_time))
        for error in map(relative_error, actual, expected):
            if not error <= workload.tolerance:
                shapes = [array.shape for array in feed.values()]
                print(f"{name:<15} FAILED: an output differs by {error:.1e} for {shapes}")
                return None
            worst = max(worst, error)
    own_times, peers_times = zip(*samples[1:], strict=True)
    own, peers = statistics.mean(own_times), statistics.mean(peers_times)
    figures = [f"{x:.2f}" for x in (own, peers, own / peers, *slowdowns(workload, arguments))]
    for load in (load_treadle, load_peer):
        peak = arguments.memory and in_fresh_process(peak_of, load, workload, arguments)
        figures.append(f"{peak:.0f}" if peak else "-")
    print(ROW.format(name, *figures, f"{worst:.0e}"), flush=True)
    return float(own / peers)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--models", nargs="+", choices=WORKLOADS, default=list(WORKLOADS), metavar="NAME")
    add("--backends", type=comma_list, default=["cpu"], help="treadle's (cpu)")
    add("--threads", type=int, default=1, help="for both (%(default)s)")
    add("--shapes", type=int, default=100, help="how many, at most 100 (%(default)s)")
    add("--memory", action=argparse.BooleanOptionalAction, default=True, help="measure it")
    add("--cache", type=Path, default=CACHE, help="the folder for the exports (%(default)s)")
    add("--trained", type=Path, default=TRAINED_MODELS, help="of the trained models (%(default)s)")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    folders = Folders(arguments.cache, arguments.trained)
    titles = ["ONNX Runtime", "ratio", "new", "new, same data", "peak", "peer's", "error"]
    print(ROW.format("", "treadle", *titles))
    results = [compare(name, WORKLOADS[name](folders), arguments) for name in arguments.models]
    return summarise(results)


if __name__ == "__main__":
    sys.exit(main())
