#!/usr/bin/env python3
"""How several Sessions share the processor, each with a thread for every core.

Prints the runs a second of one Session alone, and of each when several run at once.
"""

import argparse
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import treadle
from common import Feed, feed_for


def runs_per_second(session: treadle.Session, feed: Feed, seconds: float) -> float:
    runs, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < seconds:
        session.run(feed)
        runs += 1
    return runs / elapsed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--sessions", type=int, nargs="+", default=[2, 4], help="%(default)s")
    parser.add_argument("--seconds", type=float, default=2, help="for each count (%(default)s)")
    arguments = parser.parse_args()

    most = max(arguments.sessions)
    sessions = [treadle.Session(arguments.model, backends=["cpu"]) for _ in range(most)]
    feed = feed_for(arguments.model, sessions[0])
    rate_of = partial(runs_per_second, feed=feed, seconds=arguments.seconds)
    for count in arguments.sessions:
        alone = rate_of(sessions[0])
        with ThreadPoolExecutor(count) as threads:
            rates = list(threads.map(rate_of, sessions[:count]))
        print(
            f"alone {alone:.0f}; {count} at once {sum(rates) / alone:.2f} times that in all,",
            f"each from {min(rates):.0f} to {max(rates):.0f}",
        )


if __name__ == "__main__":
    main()
