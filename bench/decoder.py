#!/usr/bin/env python3
"""Generates greedy tokens with distilgpt2 and a key/value cache, beside ONNX Runtime.

Each token is a new input shape, and no shape is met twice in a session, so planning is timed too.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import treadle
from common import CACHE, comma_list, onnx_runtime_session

PROMPT = [464, 3139, 286, 4881, 318, 257, 1748, 326]  # "The capital of France is a city that"
TOKENS = 64
LAYERS, HEADS, HEAD_SIZE = 6, 12, 64
KEYS_AND_VALUES = [f"{layer}.{kind}" for layer in range(LAYERS) for kind in ("key", "value")]

Step = Callable[[dict[str, Any]], dict[str, Any]]


def export(path: Path) -> None:
    """Traces transformers' own model, so the graph has the shape arithmetic of a usual export."""
    import torch
    import transformers

    class Decoder(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = transformers.AutoModelForCausalLM.from_pretrained(
                "distilbert/distilgpt2", attn_implementation="eager"
            )

        def forward(self, tokens: Any, positions: Any, *past: Any) -> tuple[Any, ...]:
            cache = transformers.DynamicCache()
            for layer in range(LAYERS):
                cache.update(past[2 * layer], past[2 * layer + 1], layer)
            seen = torch.arange(past[0].shape[2] + tokens.shape[1])
            mask = torch.where(seen <= positions[:, None, :, None], 0.0, torch.finfo().min)
            logits = self.model(
                tokens, past_key_values=cache, attention_mask=mask, position_ids=positions
            ).logits
            return logits, *(x for layer in cache.layers for x in (layer.keys, layer.values))

    past = [torch.zeros(1, HEADS, 3, HEAD_SIZE) for _ in KEYS_AND_VALUES]
    inputs = ["tokens", "positions", *(f"past.{name}" for name in KEYS_AND_VALUES)]
    path.parent.mkdir(parents=True, exist_ok=True)
    torch.onnx.export(
        Decoder().eval(),
        (torch.tensor([PROMPT[:2]]), torch.tensor([[3, 4]]), *past),
        path,
        input_names=inputs,
        output_names=["logits", *(f"present.{name}" for name in KEYS_AND_VALUES)],
        dynamic_axes={name: {2: "past"} if "." in name else {1: "new"} for name in inputs},
        opset_version=17,
        dynamo=False,
    )


def generate(step: Step) -> tuple[list[int], float, list[Any]]:
    """The tokens, the seconds that they took after the prompt, and the last cache."""
    tokens = list(PROMPT)
    past: list[Any] = [np.zeros((1, HEADS, 0, HEAD_SIZE), np.float32) for _ in KEYS_AND_VALUES]
    times = []
    while len(tokens) < len(PROMPT) + TOKENS:
        known = past[0].shape[2]
        feed = {f"past.{name}": tensor for name, tensor in zip(KEYS_AND_VALUES, past, strict=True)}
        feed["tokens"] = np.array([tokens[known:]])
        feed["positions"] = np.arange(known, len(tokens))[None]
        start = time.perf_counter()
        outputs = step(feed)
        times.append(time.perf_counter() - start)
        tokens.append(int(outputs["logits"][0, -1].argmax()))
        past = [outputs[f"present.{name}"] for name in KEYS_AND_VALUES]
    return tokens[len(PROMPT) :], sum(times[1:]), past


def load_treadle(path: Path, arguments: argparse.Namespace) -> Step:
    session = treadle.Session(path, backends=arguments.backends, threads=arguments.threads)
    execution = session.execution()
    for name in KEYS_AND_VALUES:
        execution.keep_on_device(f"present.{name}")
    return execution.run


def load_peer(path: Path, arguments: argparse.Namespace) -> Step:
    session = onnx_runtime_session(path, arguments.threads)
    names = [output.name for output in session.get_outputs()]
    return lambda feed: dict(zip(names, session.run(None, feed), strict=True))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backends", type=comma_list, default=["cpu"])
    parser.add_argument("--threads", type=int, default=1, help="for both (%(default)s)")
    parser.add_argument("--rounds", type=int, default=3, help="of both sides (%(default)s)")
    default = CACHE / "distilgpt2.onnx"
    parser.add_argument("--model", type=Path, default=default, help="exported if it is missing")
    arguments = parser.parse_args()
    if not arguments.model.exists():
        export(arguments.model)

    ratios = []
    for _ in range(arguments.rounds):
        tokens, ours, past = generate(load_treadle(arguments.model, arguments))
        expected, peers, _ = generate(load_peer(arguments.model, arguments))
        if tokens != expected:
            print(f"FAILED: the tokens are {tokens}, and ONNX Runtime's {expected}")
            return 1
        ratios.append(ours / peers)
        each = 1000 / (TOKENS - 1)
        print(f"treadle {ours * each:.2f} ms a token, ONNX Runtime {peers * each:.2f}")
    place = "device" if all(isinstance(x, treadle.DeviceTensor) for x in past) else "host"
    print(f"the same {TOKENS} tokens; cache on the {place}; ratio {statistics.median(ratios):.2f}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
