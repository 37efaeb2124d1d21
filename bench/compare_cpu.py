#!/usr/bin/env python3
"""Times the `cpu` backend beside ONNX Runtime, OpenVINO and LiteRT, in milliseconds.

The ratio is treadle's time over that of the fastest peer that can run the file.
"""

import argparse
import sys
from pathlib import Path

from common import CACHE, TRAINED_MODELS, relative_error, summarise
from cpu_cases import CASES, Case, Folders
from cpu_runners import LOADERS, PEERS, Run
from timing import median_milliseconds

ROW = "{:<20} {:>9} {:>13} {:>9} {:>9} {:>6} {:>8}"


def load_all(case: Case, threads: int, peers: list[str]) -> dict[str, Run]:
    """treadle first, then the format's own runtime, then those other peers that take the file."""
    own, *others = PEERS[case.path.suffix]
    runs = {name: LOADERS[name](case.path, case.feed, threads) for name in ("treadle", own)}
    for name in set(others) & set(peers):
        try:
            run = LOADERS[name](case.path, case.feed, threads)
            run()
            runs[name] = run
        except RuntimeError as error:
            print(f"{name} cannot run {case.path.name}: {str(error)[-300:]}", file=sys.stderr)
    return runs


def compare(name: str, case: Case, arguments: argparse.Namespace) -> float | None:
    """Prints the model's row. Returns the ratio, unless treadle's output is wrong."""
    runs = load_all(case, arguments.threads, arguments.peers)
    run_ours, run_own, *_ = runs.values()
    error = relative_error(run_ours()[case.output], run_own()[case.output])
    if not error <= case.tolerance:
        print(f"{name:<20} FAILED: the output differs from the peer's by {error:.1e}")
        return None
    # With one thread there is no pool that could still be spinning.
    pause = arguments.pause if arguments.threads > 1 else 0
    ours, *peers = times = median_milliseconds(list(runs.values()), arguments.seconds, pause)
    cells = {runner: f"{time:.3f}" for runner, time in zip(runs, times, strict=True)}
    ratio = ours / min(peers)
    figures = [cells.get(runner, "-") for runner in LOADERS]
    print(ROW.format(name, *figures, f"{ratio:.2f}", f"{error:.0e}"), flush=True)
    return ratio


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--models", nargs="+", choices=CASES, default=list(CASES), metavar="NAME")
    add("--peers", nargs="*", choices=["OpenVINO"], default=["OpenVINO"], help="the optional ones")
    add("--threads", type=int, default=1, help="for each runtime (%(default)s)")
    add("--seconds", type=float, default=2, help="for each runtime and model (%(default)s)")
    add("--pause", type=float, default=0.25, help="seconds for a pool to stop (%(default)s)")
    add("--cache", type=Path, default=CACHE, help="the folder for the exports (%(default)s)")
    add("--trained", type=Path, default=TRAINED_MODELS, help="of the trained models (%(default)s)")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    folders = Folders(arguments.cache, arguments.trained)
    print(ROW.format(f"threads: {arguments.threads}", *LOADERS, "ratio", "error"))
    results = [compare(name, CASES[name](folders), arguments) for name in arguments.models]
    return summarise(results)


if __name__ == "__main__":
    sys.exit(main())
