"""Fixtures for the tests of `treadle exec`."""

import sys
import textwrap
import venv
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest


@dataclass
class Outcome:
    printed: list[str]
    lines: list[str]
    """All of standard error that is treadle's."""
    stderr: str


@pytest.fixture
def under_exec(tool, tmp_path):
    """Runs Python source that must succeed."""

    def run(*sources, flags=(), python=sys.executable, **options):
        (tmp_path / "program.py").write_text("\n".join(map(textwrap.dedent, sources)))
        result = tool.run("exec", *flags, "--", python, "program.py", **options)
        assert result.returncode == 0, result.stderr
        lines = [line for line in result.stderr.splitlines() if line.startswith("treadle:")]
        return Outcome(result.stdout.splitlines(), lines, result.stderr)

    return run


@pytest.fixture
def other_python(tmp_path):
    """Makes an environment that has NumPy and these packages of ours, but not treadle."""

    def create(*packages):
        venv.create(tmp_path / "other", symlinks=True)
        [target] = tmp_path.glob("other/lib/*/site-packages")
        for name in ("numpy", "numpy.libs", *packages):
            (target / name).symlink_to(Path(np.__file__).parents[1] / name)
        return tmp_path / "other/bin/python"

    return create
