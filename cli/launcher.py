#!python
"""Starts the tool, which a wheel keeps in the package, beside the library that it needs."""

import os
import signal
import sys
from importlib.util import find_spec

# Importing the package would load NumPy, which takes longer than most commands do.
package = find_spec("treadle")
if package is None or package.origin is None:
    sys.exit(f"treadle: the package is not installed for {sys.executable}")

# Python ignores these, and the tool would inherit that.
for number in (signal.SIGPIPE, signal.SIGXFSZ):
    signal.signal(number, signal.SIG_DFL)
os.execv(package.origin.removesuffix("__init__.py") + "_prefix/bin/treadle", sys.argv)
