#!/usr/bin/env python3
"""What a model costs on the CPU besides its time: loading, peak memory, and a larger batch.

Loading lasts until the first run has ended, less the time of a later run. Each runtime is measured
in fresh processes, which have imported it already.
"""

import argparse
import importlib
import statistics
import time
from functools import partial
from pathlib import Path

from common import CACHE, TRAINED_MODELS, in_fresh_process, peak_mebibytes
from cpu_cases import EXPORTED, Case, Folders, exported
from cpu_runners import LOADERS
from timing import median_milliseconds

MODULES = {"treadle": "treadle", "ONNX Runtime": "onnxruntime"}
REPEATS = 3
LARGER_BATCH = 10


def load(runtime: str, case: Case, threads: int) -> tuple[float, float]:
    """The milliseconds that loading takes, and the MiB by which the peak rises."""
    importlib.import_module(MODULES[runtime])
    before = peak_mebibytes()
    start = time.perf_counter()
    run = LOADERS[runtime](case.path, case.feed, threads)
    run()
    loaded = time.perf_counter()
    run()
    run_seconds = time.perf_counter() - loaded
    return 1000 * (loaded - start - run_seconds), peak_mebibytes() - before


def compare_loading(name: str, case: Case, threads: int) -> None:
    samples: dict[str, list[tuple[float, float]]] = {runtime: [] for runtime in MODULES}
    for _ in range(REPEATS):
        for runtime, results in samples.items():
            results.append(in_fresh_process(load, runtime, case, threads))
    for runtime, results in samples.items():
        milliseconds, mebibytes = map(statistics.median, zip(*results, strict=True))
        print(f"{name}: {runtime} loads in {milliseconds:.0f} ms, and peaks at {mebibytes:.0f} MiB")


def compare_batches(name: str, cases: list[Case], threads: int) -> None:
    import treadle

    sessions = [treadle.Session(case.path, backends=["cpu"], threads=threads) for case in cases]
    runs = [partial(session.run, case.feed) for session, case in zip(sessions, cases, strict=True)]
    small, large = median_milliseconds(runs, seconds=1, pause=0)
    less, more = (session.plan()["scratch_bytes"] for session in sessions)
    print(
        f"{name}: at {LARGER_BATCH} times the batch, {large / small:.1f} times the time"
        f" and {more / less:.1f} times the scratch memory"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--load", nargs="*", choices=EXPORTED, default=["resnet50", "bert_base"], metavar="MODEL")
    add("--batch", nargs="*", choices=EXPORTED, default=["resnet50", "bert_base"], metavar="MODEL")
    add("--threads", type=int, default=1, help="for each runtime (%(default)s)")
    add("--cache", type=Path, default=CACHE, help="the folder for the exports (%(default)s)")
    arguments = parser.parse_args()
    folders = Folders(arguments.cache, TRAINED_MODELS)
    for name in arguments.load:
        compare_loading(name, exported(name, folders), arguments.threads)
    for name in arguments.batch:
        cases = [exported(name, folders, batch) for batch in (1, LARGER_BATCH)]
        compare_batches(name, cases, arguments.threads)


if __name__ == "__main__":
    main()
