"""Timing several functions so that each meets the same conditions and none disturbs another."""

import statistics
import time
from collections.abc import Callable, Sequence

ROUNDS = 8

# A thread pool spins for a while after its last task, on the cores that the next block needs.
PAUSE_SECONDS = 0.25


def median_milliseconds(
    functions: Sequence[Callable[[], object]], seconds: float, pause: float = PAUSE_SECONDS
) -> list[float]:
    """Times each function for about `seconds`, in blocks that take turns so that drift cancels."""
    samples: list[list[float]] = [[] for _ in functions]
    for _ in range(ROUNDS):
        for function, times in zip(functions, samples, strict=True):
            time.sleep(pause)
            _repeat(function, seconds / ROUNDS / 4)  # Wakes threads, clocks and caches.
            times += _repeat(function, seconds / ROUNDS)
    return [1000 * statistics.median(times) for times in samples]


def _repeat(function: Callable[[], object], seconds: float) -> list[float]:
    """Calls `function` until `seconds` have passed, and at least once. Returns each call's time."""
    times: list[float] = []
    end = time.perf_counter() + seconds
    while (start := time.perf_counter()) < end or not times:
        function()
        times.append(time.perf_counter() - start)
    return times
