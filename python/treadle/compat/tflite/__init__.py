"""The TFLite Interpreter's interface: `import treadle.compat.tflite as tflite`."""

from treadle.compat.tflite._delegate import Delegate, load_delegate
from treadle.compat.tflite._interpreter import Interpreter, OpResolverType, SignatureRunner

__all__ = ["Delegate", "Interpreter", "OpResolverType", "SignatureRunner", "load_delegate"]
