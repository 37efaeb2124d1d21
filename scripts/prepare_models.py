"""Has the first OpenCL device build the default kernels of models, with and without fp16.

A model with free sizes takes them from its first stored run, in the file MODEL.npz.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

import treadle

FIRST_INPUTS = "0/in/"


def stored_shapes(model: Path) -> dict[str, tuple[int, ...]]:
    path = Path(f"{model}.npz")
    if not path.exists():
        return {}
    with np.load(path) as case:
        keys = [key for key in case if key.startswith(FIRST_INPUTS)]
        return {key.removeprefix(FIRST_INPUTS): case[key].shape for key in keys}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path, metavar="MODEL")
    # An empty cache, so that each kernel is built, but each variant has only one trial.
    with tempfile.TemporaryDirectory() as cache:
        for model in parser.parse_args().models:
            for fp16 in (False, True):
                session = treadle.Session(
                    model, backends=["opencl", "cpu"], fp16=fp16, tuning="none", cache_dir=cache
                )
                session.prepare(stored_shapes(model))


if __name__ == "__main__":
    main()
