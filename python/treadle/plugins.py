"""Where the libraries are through which other runtimes use treadle."""

from pathlib import Path as _Path

__all__ = ["litert_library", "nnapi_library", "onnxruntime_library"]


def onnxruntime_library() -> str:
    """The path of the provider, for ONNX Runtime's `register_execution_provider_library`."""
    return _library("libonnxruntime_providers_treadle.so", "ONNX Runtime")


def litert_library() -> str:
    """The path of the external delegate, for LiteRT's or TFLite's `load_delegate`."""
    return _library("libtreadle_delegate.so", "LiteRT")


def nnapi_library() -> str:
    """The path of NNAPI's `libneuralnetworks.so`, which is alone in its folder."""
    return _library("treadle-nnapi/libneuralnetworks.so", "NNAPI")


def _library(name: str, host: str) -> str:
    path = _Path(__file__).absolute().with_name("_prefix") / "lib" / name
    if not path.is_file():
        raise FileNotFoundError(f"this treadle was built without its plug-in for {host}: no {path}")
    return str(path)
