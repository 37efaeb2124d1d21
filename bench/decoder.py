#!/usr/bin/env python3
"""Times decoders with a key/value cache, beside ONNX Runtime, llama.cpp and a CUDA graph.

Each takes 64 tokens of prompt and then 200 more, one at a time. The tokens are those that the
float32 model chooses in ONNX Runtime, so all sides see the same, and their logits can be compared.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

import decoder_models
from common import (
    Array,
    comma_list,
    in_fresh_process,
    onnx_runtime_session,
    peak_mebibytes,
    relative_error,
)
from decoder_runners import CudaGraph, Decoder, LlamaCpp, OnnxRuntime, Treadle

PROMPT, GENERATED = 64, 200
SHORT_CONTEXT, LONG_CONTEXT = 100, 2000
HALF_TOLERANCE = 5e-2  # As in `treadle verify --fp16`. The peer stays in float32.
TEXT = (
    "A treadle is a lever that the foot works, to drive a loom, a lathe or a potter's wheel. " * 4
)


@dataclass(frozen=True)
class Case:
    path: Callable[[], Path]
    exact: Callable[[], Path]  # The float32 model.


CASES = {
    "genai": Case(decoder_models.genai, decoder_models.optimum),
    "float32": Case(decoder_models.optimum, decoder_models.optimum),
    "dynamic": Case(decoder_models.optimum_dynamic, decoder_models.optimum),
    "nbits": Case(decoder_models.optimum_nbits, decoder_models.optimum),
    "whisper": Case(decoder_models.whisper, decoder_models.whisper),
}


@cache
def encoded_sound(path: Path) -> Array | None:
    encoder = path.with_name("encoder_model.onnx")
    if not encoder.exists():
        return None
    features = np.random.default_rng(0).standard_normal((1, 80, 3000), np.float32)
    return np.asarray(onnx_runtime_session(encoder, 0).run(None, {"input_features": features})[0])


def load(side: str, name: str, arguments: argparse.Namespace) -> Decoder:
    path, threads = CASES[name].path(), arguments.threads
    if side == "treadle":
        options = {"backends": arguments.backends, "threads": threads, "fp16": arguments.half}
        return Treadle(path, encoded_sound(path), **options)
    if side == "llama.cpp":
        return LlamaCpp(decoder_models.gguf_q4_0(), threads, PROMPT + GENERATED)
    if side == "CUDA graph":
        from transformers import AutoModelForCausalLM

        model = AutoModelForCausalLM.from_pretrained(decoder_models.chat_checkpoint())
        return CudaGraph(model, PROMPT + GENERATED)
    capacity = PROMPT + GENERATED if name == "genai" else 0
    return OnnxRuntime(path, encoded_sound(path), threads, capacity)


@cache
def greedy(path: Path) -> tuple[list[int], Array]:
    """The prompt with the tokens that follow it, and the logits from which those were chosen."""
    from tokenizers import Tokenizer

    tokens = Tokenizer.from_file(str(path.with_name("tokenizer.json"))).encode(TEXT).ids[:PROMPT]
    decoder = OnnxRuntime(path, encoded_sound(path), 0, 0)
    logits = [decoder.step(tokens)]
    while len(tokens) < PROMPT + GENERATED:
        tokens.append(int(logits[-1].argmax()))
        logits.append(decoder.step(tokens[-1:]))
    return tokens, np.stack(logits)


def steps_of(tokens: Sequence[int]) -> list[Sequence[int]]:
    return [tokens[:PROMPT], *([token] for token in tokens[PROMPT:])]


def timed(decoder: Decoder, steps: Sequence[Sequence[int]]) -> tuple[list[float], Array]:
    """The milliseconds and the logits of each step."""
    decoder.reset()
    times, logits = [], []
    for tokens in steps:
        start = time.perf_counter()
        result = decoder.step(tokens)
        times.append(1000 * (time.perf_counter() - start))
        logits.append(result.astype(np.float32))
    return times, np.stack(logits)


def peak_of(side: str, name: str, arguments: argparse.Namespace, tokens: list[int]) -> float:
    decoder = load(side, name, arguments)
    for step in steps_of(tokens):
        decoder.step(step)
    return peak_mebibytes()


def compare(name: str, arguments: argparse.Namespace) -> bool:
    """Prints a line for each side. Returns whether treadle's logits are as good as the peer's."""
    tokens, exact = greedy(CASES[name].exact())
    sides = ["treadle", "ONNX Runtime"] + ["llama.cpp"] * (name == "genai")
    sides += ["CUDA graph"] * (arguments.cuda and name != "whisper")
    decoders = {side: load(side, name, arguments) for side in sides}
    rounds: dict[str, list[list[float]]] = {side: [] for side in sides}
    logits = {}
    for _ in range(1 + arguments.rounds):
        for side, decoder in decoders.items():
            time.sleep(0.25)  # The other side's threads stop spinning.
            times, logits[side] = timed(decoder, steps_of(tokens))
            rounds[side].append(times)

    for side, (first, *later) in rounds.items():
        prompt = statistics.median(times[0] for times in later)
        token = statistics.median(statistics.mean(times[1:]) for times in later)
        peak = in_fresh_process(peak_of, side, name, arguments, tokens)
        error = "" if side == "llama.cpp" else f"{relative_error(logits[side], exact):.2e}"
        figures = f"{prompt:8.1f} {token:8.2f} {sum(first):8.0f} {peak:6.0f} {error:>9}"
        print(f"{name:8} {side:13} {figures}")

    own, peer = (relative_error(logits[side], exact) for side in sides[:2])
    if CASES[name].path is not CASES[name].exact:
        return own <= 1.1 * peer
    if arguments.half:
        return own <= HALF_TOLERANCE
    return bool((logits["treadle"].argmax(1) == exact.argmax(1)).all())


def compare_contexts(name: str, arguments: argparse.Namespace) -> None:
    decoder = load("treadle", name, arguments)
    for length in (SHORT_CONTEXT, LONG_CONTEXT):
        steps = [[1] * (length - 25), *[[1]] * 50]
        token = statistics.median(timed(decoder, steps)[0][1:])
        print(f"{name}: a token takes {token:.2f} ms after {length}")


def read_bandwidth() -> float:
    """In GB/s, on one thread, for far more than a cache holds."""
    words = np.ones(1 << 26, np.uint64)
    times = []
    for _ in range(5):
        start = time.perf_counter()
        words.max()
        times.append(time.perf_counter() - start)
    return words.nbytes / min(times) / 1e9


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=comma_list, default=list(CASES), help="of %(default)s")
    parser.add_argument("--backends", type=comma_list, default=["cpu"])
    parser.add_argument("--half", action="store_true", help="give treadle the option fp16")
    parser.add_argument("--cuda", action="store_true", help="time PyTorch's CUDA graph too")
    parser.add_argument("--threads", type=int, default=1, help="for all (%(default)s)")
    parser.add_argument("--rounds", type=int, default=3, help="after a first one (%(default)s)")
    parser.add_argument("--contexts", action="store_true", help="time a short and a long context")
    arguments = parser.parse_args()
    if arguments.contexts:
        for name in arguments.models:
            if name != "whisper":  # It has only 448 positions.
                compare_contexts(name, arguments)
        return 0

    print(f"one thread reads {read_bandwidth():.1f} GB/s; times are in ms, and peaks in MiB")
    print(f"{'':22} {'prompt':>8} {'token':>8} {'at first':>8} {'peak':>6} {'error':>9}")
    failed = [name for name in arguments.models if not compare(name, arguments)]
    if failed:
        print(f"FAILED: the logits of {', '.join(failed)} are worse than ONNX Runtime's")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
