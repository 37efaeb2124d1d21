"""Fixtures for the tool's tests."""

import numpy as np
import pytest


@pytest.fixture
def identity(write_model):
    """Writes a model that passes on its input `x`, of a type such as "float[1,3]", as `y`."""
    return lambda declared: write_model(f"({declared} x) => ({declared} y) {{y = Identity(x)}}")


@pytest.fixture
def received(tool, identity, tmp_path):
    """The tensor that an input of the declared type receives from a file."""

    def receive(declared, file, *flags):
        tool.output("run", identity(declared), "--input", file, "--output", "out.npz", *flags)
        with np.load(tmp_path / "out.npz") as outputs:
            return outputs["y"]

    return receive


@pytest.fixture
def save(tmp_path):
    """Saves an array as a .npy file."""

    def write(array, name="x.npy"):
        np.save(tmp_path / name, array)
        return tmp_path / name

    return write
