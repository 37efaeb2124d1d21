#!/usr/bin/env python3
"""Times models with no options, beside `cpu` alone and `opencl,cpu`.

The planner does well if it is within 1.15 times the better of the two, plus 20 microseconds.
"""

import argparse
import sys
from functools import partial
from pathlib import Path

import treadle
from common import feed_for
from timing import median_milliseconds

ROW = "{:<36} {:>8} {:>8} {:>8} {:>6}  {}"


def compare(path: Path, seconds: float) -> bool:
    sessions = [
        treadle.Session(path, backends=names) for names in (None, ["cpu"], ["opencl", "cpu"])
    ]
    runs = [partial(session.run, feed_for(path, session)) for session in sessions]
    for run in runs:
        run()
    plan = sessions[0].plan()  # It waits for the chosen plan; until then, runs are on the CPU.
    times = median_milliseconds(runs, seconds, pause=0.002)
    best = min(times[1:])
    is_good = times[0] <= 1.15 * best + 0.02
    steps = " ".join(step["backend"] for step in plan["steps"][:8])
    figures = *(f"{time:.3f}" for time in times), f"{times[0] / best:.2f}"
    print(ROW.format(path.name, *figures, steps + ("" if is_good else "  SLOW")), flush=True)
    return is_good


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--seconds", type=float, default=0.5, help="for each (%(default)s)")
    arguments = parser.parse_args()
    print(ROW.format("model", "chosen", "cpu", "opencl", "ratio", "steps"))
    outcomes = [compare(path, arguments.seconds) for path in arguments.models]
    return int(not all(outcomes))


if __name__ == "__main__":
    sys.exit(main())
