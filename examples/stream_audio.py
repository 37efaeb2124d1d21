"""Streams a recording through Silero's voice detector, and prints when someone speaks.

python stream_audio.py MODEL RECORDING.wav
"""

import sys
import wave
from collections.abc import Iterator

import numpy as np

import treadle

RATE = 16000
BLOCK = 512  # New samples in each step.
CONTEXT = 64  # Old ones that the model sees again.


def speech_in_blocks(model: str, recording: wave.Wave_read) -> Iterator[bool]:
    execution = treadle.Session(model).execution()
    window = execution.allocate("input", (1, CONTEXT + BLOCK))
    window[:] = 0
    execution.bind("sr", np.array(RATE, np.int64))
    # This model hands its state out, and takes it back at the next step. One that keeps variables
    # needs no such help: they stay in the Execution.
    execution.bind("state", np.zeros((2, 1, 128), np.float32))

    while len(samples := np.frombuffer(recording.readframes(BLOCK), "<i2")) == BLOCK:
        window[0] = np.concatenate([window[0, -CONTEXT:], samples / 32768])
        probability, state = execution.run().values()
        execution.bind("state", state)
        yield np.asarray(probability).item() > 0.5


def main(model: str, path: str) -> None:
    with wave.open(path) as recording:
        if recording.getparams()[:3] != (1, 2, RATE):
            sys.exit(f"{path} must have one channel of 16-bit samples at {RATE} Hz")
        was_speech = False
        for step, is_speech in enumerate(speech_in_blocks(model, recording)):
            if is_speech != was_speech:
                print(f"{step * BLOCK / RATE:.2f} s", "speech" if is_speech else "silence")
            was_speech = is_speech


if __name__ == "__main__":
    main(*sys.argv[1:])
