"""Python imports this as it starts, since `treadle exec` has put its folder on PYTHONPATH.

Any Python that the command starts may come by here, so this file keeps to the oldest syntax.
"""

import sys

if sys.version_info >= (3, 8):  # noqa: UP036
    import _treadle_exec

    _treadle_exec.install()

# The program gets its usual sys.path, and the sitecustomize that this one has hidden.
_folder = __file__.rpartition("/")[0]
sys.path[:] = [entry for entry in sys.path if entry != _folder]
_this = sys.modules.pop("sitecustomize")
try:
    __import__("sitecustomize")
except ImportError as error:
    if "sitecustomize" not in str(error):
        raise
finally:
    sys.modules.setdefault("sitecustomize", _this)
