#!python
"""Prints the path of the tool. The installer turns the line above into the package's Python."""

import sys
from importlib.util import find_spec

# Importing the package would load NumPy, which takes longer than most commands do.
package = find_spec("treadle")
if package is None or package.origin is None:
    sys.exit(f"treadle: the package is not installed for {sys.executable}")
print("\n" + package.origin.removesuffix("__init__.py") + "_prefix/bin/treadle")
