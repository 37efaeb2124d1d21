"""Running Python in a process of its own, for tests that measure it, signal it or fork it."""

import subprocess
import sys
import textwrap

# Not a measure of speed: it only turns a hang into a failure.
PATIENCE = 120


def command(source, *arguments):
    return [sys.executable, "-c", textwrap.dedent(source), *map(str, arguments)]


def python(source, *arguments):
    """What a program that must succeed prints."""
    result = subprocess.run(
        command(source, *arguments), capture_output=True, text=True, timeout=PATIENCE, check=False
    )
    assert result.returncode == 0, result.stderr
    return result.stdout
