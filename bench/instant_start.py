#!/usr/bin/env python3
"""Measures a Session without options against one on `cpu` alone, each in a fresh process.

"first" is the time from loading a model to its first result. "shapes" brings a new shape in every
call, until 100 calls after a GPU has taken over. Treadle's cache and the driver's start empty.

Asking for the plan would wait for it. So the takeover is seen in the results: `cpu` always gives
the same bits for the same inputs, and a GPU rounds differently.
"""

import argparse
import hashlib
import itertools
import os
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

import treadle
from common import Array, Feed, Result, feed_for, in_fresh_process, relative_error
from shape_workloads import SERIES, Series

Options = dict[str, Any]

CALLS_AFTER_TAKEOVER = 100
CALLS_IN_A_ROW = 10  # So many on a GPU are a takeover; fewer may be shapes that it has met before.
MAX_TAKEOVER_SECONDS = 30
MAX_PERCENTILE_RATIO = 3
FIRST_RESULT_SECONDS, FIRST_RESULT_RATIO = 0.1, 1.5
CACHE_VARIABLES = ("XDG_CACHE_HOME", "CUDA_CACHE_PATH", "POCL_CACHE_DIR", "MESA_SHADER_CACHE_DIR")
CPU: Options = {"backends": ["cpu"]}


def with_empty_caches(function: Callable[..., Result], *arguments: object) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(dict.fromkeys(CACHE_VARIABLES, folder))
        return in_fresh_process(function, *arguments)


def verdict(is_met: bool) -> str:
    return "met" if is_met else "MISSED"


def first_result_seconds(path: Path, feed: Feed, options: Options) -> float:
    start = time.perf_counter()
    session = treadle.Session(path, **options)
    session.run(feed)
    return time.perf_counter() - start


def compare_first_results(path: Path, options: Options, repeats: int) -> bool:
    feed = feed_for(path, treadle.Session(path, **CPU))
    pairs = [
        [with_empty_caches(first_result_seconds, path, feed, each) for each in (options, CPU)]
        for _ in range(repeats)
    ]
    chosen, alone = (float(statistics.median(times)) for times in zip(*pairs, strict=True))
    limit = FIRST_RESULT_SECONDS + FIRST_RESULT_RATIO * alone
    print(
        f"{path.name}: first result after {chosen:.3f} s, on cpu alone {alone:.3f} s; "
        f"the limit of {limit:.3f} s is {verdict(chosen <= limit)}"
    )
    return chosen <= limit


def digest(outputs: Mapping[str, Array]) -> bytes:
    return hashlib.sha256(b"".join(array.tobytes() for array in outputs.values())).digest()


def shuffled_feeds(series: Series, count: int) -> list[Feed]:
    """They are made beforehand, so that the worker finds no pauses between the calls."""
    sizes = random.Random(0).sample(series.sizes, min(count, len(series.sizes)))
    return [series.feed(size) for size in sizes]


@dataclass
class Calls:
    """The first call is left out of `milliseconds`, as it includes packing the weights."""

    milliseconds: list[float] = field(default_factory=list)
    takeover_seconds: float | None = None
    on_gpu: int = 0
    devices: str = ""
    error: float = 0

    def describe(self) -> str:
        median, high, most = np.percentile(self.milliseconds, [50, 99, 100])
        count = f"{len(self.milliseconds)} calls, {self.on_gpu} on a GPU"
        return f"{count}, median {median:.2f} ms, p99 {high:.2f} ms, longest {most:.1f} ms"


def timed_run(session: treadle.Session, feed: Feed, calls: Calls) -> dict[str, Array]:
    start = time.perf_counter()
    outputs = session.run(feed)
    calls.milliseconds.append(1000 * (time.perf_counter() - start))
    return outputs


def run_on_cpu(path: Path, series: Series, count: int) -> tuple[Calls, list[bytes]]:
    feeds, calls = shuffled_feeds(series, count), Calls()
    session = treadle.Session(path, **CPU)
    digests = [digest(timed_run(session, feed, calls)) for feed in feeds]
    del calls.milliseconds[0]
    return calls, digests


def run_until_taken_over(
    path: Path, series: Series, digests: list[bytes], options: Options
) -> Calls:
    """If the series is too short, it begins again."""
    feeds, calls = shuffled_feeds(series, len(digests)), Calls()
    start = time.perf_counter()
    session = treadle.Session(path, **options)
    calls_left = CALLS_AFTER_TAKEOVER
    last_on_gpu = None
    streak = 0
    for feed, on_cpu in itertools.cycle(zip(feeds, digests, strict=True)):
        outputs = timed_run(session, feed, calls)
        seconds = time.perf_counter() - start
        if calls.takeover_seconds is not None:
            calls_left -= 1
        streak = streak + 1 if digest(outputs) != on_cpu else 0
        if streak > 0:
            calls.on_gpu += 1
            last_on_gpu = feed, outputs
        if streak == CALLS_IN_A_ROW and calls.takeover_seconds is None:
            calls.takeover_seconds = seconds
        if calls_left == 0 or (calls.takeover_seconds is None and seconds > MAX_TAKEOVER_SECONDS):
            break
    del calls.milliseconds[0]
    calls.devices = ", ".join(sorted({step["device"] for step in session.plan()["steps"]}))
    feed, outputs = last_on_gpu or (feed, outputs)
    expected = treadle.Session(path, **CPU).run(feed)
    calls.error = max(map(relative_error, outputs.values(), expected.values()))
    return calls


def compare_percentiles(name: str, path: Path, options: Options, count: int) -> bool:
    series = SERIES[name]
    alone, digests = with_empty_caches(run_on_cpu, path, series, count)
    chosen = with_empty_caches(run_until_taken_over, path, series, digests, options)
    ratio = float(np.percentile(chosen.milliseconds, 99) / np.percentile(alone.milliseconds, 99))
    seconds = chosen.takeover_seconds
    checks = {
        f"ratio of the p99s {ratio:.2f}": ratio <= MAX_PERCENTILE_RATIO,
        "no takeover" if seconds is None else f"takeover after {seconds:.1f} s": (
            seconds is not None and seconds <= MAX_TAKEOVER_SECONDS
        ),
        f"an error of {chosen.error:.0e}": chosen.error <= series.tolerance,
    }
    print(f"{name}, with its final plan on {chosen.devices}")
    print(f"  cpu alone:  {alone.describe()}\n  no options: {chosen.describe()}")
    for text, is_met in checks.items():
        print(f"  {text}: {verdict(is_met)}", flush=True)
    return all(checks.values())


def named_path(text: str) -> tuple[str, Path]:
    name, _, path = text.partition("=")
    if name not in SERIES or not path:
        raise argparse.ArgumentTypeError(f"give NAME=PATH, with one of {', '.join(SERIES)}")
    return name, Path(path)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--first", type=Path, nargs="+", default=[], metavar="PATH", help="such as ResNet-50")
    add("--shapes", type=named_path, nargs="+", default=[], metavar="NAME=PATH")
    add("--repeats", type=int, default=5, help="of each first result (%(default)s)")
    add("--count", type=int, default=500, help="of shapes, at most (%(default)s)")
    add("--placement", choices=["cost", "order"], help="'order' takes even a GPU that is slower")
    arguments = parser.parse_args()
    if not arguments.first and not arguments.shapes:
        parser.error("give --first or --shapes")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    options = {"placement": arguments.placement} if arguments.placement else {}
    results = [compare_first_results(path, options, arguments.repeats) for path in arguments.first]
    for name, path in arguments.shapes:
        results.append(compare_percentiles(name, path, options, arguments.count))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
