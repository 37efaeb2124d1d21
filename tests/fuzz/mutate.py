"""Loads and runs damaged copies of models, and reports any that give neither result nor error.

    python tests/fuzz/mutate.py ../shared/models --count 10000

A finding is a crash, a hang, an exception that is no treadle.Error, or an internal error.
"""

import argparse
import collections
import multiprocessing
import random
import resource
import signal
import sys
import time
from collections.abc import Iterator
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import treadle
from mutations import mutator_of

DEADLINE_SECONDS = 10
MOST_SECONDS = 20
MOST_BYTES = 4 << 30
FINDING = "finding"


class Batch(NamedTuple):
    """Some mutations of one model. Each depends only on its name, the seed and a number."""

    model: Path
    seed: int
    numbers: range

    def chance(self, number: int) -> random.Random:
        return random.Random(f"{self.model.name} {self.seed} {number}")


def inputs_for(session: treadle.Session, stored: dict[str, Any]) -> dict[str, Any]:
    """The stored inputs of the undamaged model where they still fit, and else zeros."""
    inputs = {}
    for info in session.inputs:
        known = stored.get(f"0/in/{info.name}", np.zeros(()))
        declared = known.shape if info.shape is None else info.shape
        usual = known.shape if known.ndim == len(declared) else (2,) * len(declared)
        shape = tuple(a if isinstance(a, int) else b for a, b in zip(declared, usual, strict=True))
        fits = (known.shape, known.dtype) == (shape, info.dtype)
        inputs[info.name] = known if fits else np.zeros(shape, info.dtype)
    return inputs


def outcome_of(content: bytes, stored: dict[str, Any], backend: str) -> str:
    try:
        session = treadle.Session(content, backends=[backend], threads=1, deadline=DEADLINE_SECONDS)
        try:
            inputs = inputs_for(session, stored)
        except (MemoryError, ValueError):
            return "inputs too large to make"
        session.run(inputs)
    except treadle.Error as error:
        return f"{FINDING}: {error}" if error.code == "internal" else f"error {error.code}"
    return "result"


def work(batch: Batch, backend: str, outcomes: Connection) -> None:
    resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    beside = batch.model.with_name(batch.model.name + ".npz")
    stored = dict(np.load(beside)) if beside.exists() else {}
    mutate = mutator_of(batch.model.read_bytes())
    for number in batch.numbers:
        content = mutate(batch.chance(number))
        start = time.monotonic()
        signal.alarm(MOST_SECONDS)
        outcomes.send((outcome_of(content, stored, backend), time.monotonic() - start))


def outcomes_of(batch: Batch, backend: str) -> Iterator[tuple[str, float]]:
    """From a worker process. One that dies is replaced."""
    while batch.numbers:
        receiver, sender = multiprocessing.Pipe(duplex=False)
        worker = multiprocessing.get_context("fork").Process(
            target=work, args=(batch, backend, sender)
        )
        worker.start()
        sender.close()
        for _ in batch.numbers:
            batch = batch._replace(numbers=batch.numbers[1:])
            try:
                yield receiver.recv()
            except EOFError:
                worker.join()
                yield f"{FINDING}: the worker ended with status {worker.exitcode}", 0
                break
        worker.join()


def models_in(paths: list[Path]) -> list[Path]:
    files = [file for path in paths for file in (path.iterdir() if path.is_dir() else [path])]
    return sorted(file for file in files if file.suffix in (".onnx", ".tflite", ".armnn"))


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("paths", nargs="+", type=Path, help="models, or folders of them")
    parser.add_argument("--count", type=int, default=1000, help="mutations of all models together")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--backend", default="cpu")
    parser.add_argument("--keep", type=Path, default=Path("build/findings"), help="for findings")
    arguments = parser.parse_args()

    models = models_in(arguments.paths)
    totals: collections.Counter[str] = collections.Counter()
    slowest = (0.0, "")
    for index, model in enumerate(models):
        batch = Batch(model, arguments.seed, range(index, arguments.count, len(models)))
        outcomes = outcomes_of(batch, arguments.backend)
        for number, (outcome, seconds) in zip(batch.numbers, outcomes, strict=True):
            name = f"{arguments.seed}-{number}-{model.name}"
            totals[outcome.partition(":")[0]] += 1
            slowest = max(slowest, (seconds, name))
            if outcome.startswith(FINDING):
                arguments.keep.mkdir(parents=True, exist_ok=True)
                content = mutator_of(model.read_bytes())(batch.chance(number))
                (arguments.keep / name).write_bytes(content)
                print(f"{arguments.keep / name}: {outcome}", flush=True)
    for outcome, count in totals.most_common():
        print(f"{count:6} {outcome}")
    print(f"slowest: {slowest[1]}, {slowest[0]:.1f} s")
    return int(totals[FINDING] > 0)


if __name__ == "__main__":
    sys.exit(main())
